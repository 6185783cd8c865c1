from tests.commands import REPOSITORY
from tests.guides import follow_guide


def test_the_page_runs_as_shown(tmp_path):
    follow_guide(REPOSITORY / "docs" / "sign-off.md", tmp_path)
