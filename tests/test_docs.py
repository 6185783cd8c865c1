"""The examples in the README and under docs/ run, and their relative links lead somewhere."""

import doctest
import re
from pathlib import Path
from urllib.parse import SplitResult, unquote, urlsplit

import pytest

from ascend_sim.chips.questions import QUESTION_NAMES, QUESTIONS

ROOT = Path(__file__).resolve().parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
INDEX = ROOT / "docs" / "README.md"
MANUAL_PAGES = [page for page in PAGES if page.parent.name in {"operators", "formats"} or page.stem == "concepts"]

PYCON_FENCE = re.compile(r"^ *```pycon$", re.MULTILINE)
CODE = re.compile(r"^ *```.*?^ *```$|`[^`\n]*`", re.MULTILINE | re.DOTALL)
LINK_TARGET = re.compile(r"\]\(([^)\s]+)")


def page_id(page: Path) -> str:
    return page.relative_to(ROOT).as_posix()


def has_example(page: Path) -> bool:
    return bool(PYCON_FENCE.search(page.read_text(encoding="utf-8")))


def links_of(page: Path) -> list[SplitResult]:
    prose = CODE.sub("", page.read_text(encoding="utf-8"))
    return [link for link in map(urlsplit, LINK_TARGET.findall(prose)) if not link.scheme and not link.netloc]


def anchors_of(page: Path) -> set[str]:
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def broken_links(page: Path) -> list[str]:
    paths = [unquote(link.path) for link in links_of(page)]
    return [path for path in paths if not (page.parent / path).exists()]


@pytest.mark.parametrize("page", [page for page in PAGES if has_example(page)], ids=page_id)
def test_examples_print_what_the_page_shows(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # An example may write files.
    results = doctest.testfile(str(page), module_relative=False, encoding="utf-8", verbose=False)
    assert results.attempted > 0
    assert results.failed == 0


@pytest.mark.parametrize("page", MANUAL_PAGES, ids=page_id)
def test_manual_page_has_an_example(page):
    assert has_example(page)


@pytest.mark.parametrize("page", PAGES, ids=page_id)
def test_relative_links_resolve(page):
    assert broken_links(page) == []


@pytest.mark.parametrize("page", PAGES, ids=page_id)
def test_links_to_sections_name_a_heading(page):
    for link in links_of(page):
        if link.fragment:
            assert link.fragment in anchors_of(page.parent / link.path if link.path else page), link.geturl()


def test_link_check_finds_a_missing_file_and_skips_code_and_urls(tmp_path):
    page = tmp_path / "page.md"
    page.write_text("[a](page.md#top) [`b`](gone.md) [c](https://example.com/x) `f[0](x)`\n```\ng[0](y)\n```\n")
    assert broken_links(page) == ["gone.md"]


def test_the_index_links_every_page():
    linked = {INDEX.parent / link.path for link in links_of(INDEX)}
    assert [page_id(page) for page in PAGES[1:] if page not in {INDEX, *linked}] == []


def test_the_evidence_page_has_every_question_and_reading():
    rows = (ROOT / "docs" / "evidence.md").read_text().splitlines()
    for name in QUESTION_NAMES:
        (row,) = (row for row in rows if row.startswith("|") and f"`{name}`" in row.split("|")[1])
        assert name not in QUESTIONS or row.endswith(", ".join(f"`{r}`" for r in QUESTIONS[name].readings) + " |")
