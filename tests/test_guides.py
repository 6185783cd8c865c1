"""The guides' commands run, and print what the guides show."""

import pytest

from tests.commands import REPOSITORY
from tests.guides import follow_guide


@pytest.mark.parametrize("name", ["generate-vectors", "check-a-dump", "regression-in-ci"])
def test_a_guide_runs_as_shown(name, tmp_path):
    follow_guide(REPOSITORY / "docs" / "guides" / f"{name}.md", tmp_path)
