"""The guides' commands run, and print what the guides show."""

import pytest

from tests.commands import REPOSITORY
from tests.guides import follow_guide


@pytest.mark.parametrize("page", ["README.md", "docs/vector-sets.md", "docs/checking.md"])
def test_a_guide_runs_as_shown(page, tmp_path):
    follow_guide(REPOSITORY / page, tmp_path)
