import pytest

from tests.commands import REPOSITORY
from tests.guides import follow_guide
from tests.tools import require_tool


def test_the_walk_through_runs_as_shown(tmp_path):
    require_tool("iverilog")
    follow_guide(REPOSITORY / "docs" / "rtl-benches.md", tmp_path)


def follow(session, folder):
    (folder / "page.md").write_text(f"```console\n{session}```\n")
    follow_guide(folder / "page.md", folder)


def test_a_guide_may_elide_output_and_show_a_status(tmp_path):
    follow("$ seq 8 \\\n  12; exit 3\n8\n...\n1...\n$ echo $?\n3\n", tmp_path)


@pytest.mark.parametrize(
    ("session", "reason"),
    [
        ("", "no command"),
        ("$ false\n", "exit status 1, not 0"),
        ("$ true\n$ echo $?\n1\n", "exit status 0, not 1"),
        ("$ seq 2\n1\n", "other output"),
        ("$ seq 3\n1...3\n", "other output"),
        ("$ seq 3\n...\n2\n", "other output"),
    ],
)
def test_a_guide_that_is_wrong_fails(session, reason, tmp_path):
    with pytest.raises(AssertionError, match=reason):
        follow(session, tmp_path)
