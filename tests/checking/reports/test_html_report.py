import html
import re
from dataclasses import replace

import numpy as np
import pytest

from ascend_sim.checking.reports import charts, html_report
from ascend_sim.checking.results import Example, Mismatch, Report
from ascend_sim.numbers.formats import FORMATS, HIFLOAT8
from tests.checking.reports import samples


def page_of(*cases):
    return html_report.render(Report(list(cases)))


def text_of(page):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", "", page.partition("<body>")[2])).split())


def marked_bits(page):
    """Such as "0100000[1]", for each code on the page."""
    cells = re.findall(r'<td class="bits.*?</td>', page)
    return [re.sub(r"<[^>]*>", "", re.sub(r"<mark>(.)</mark>", r"[\1]", cell)) for cell in cells]


def shades_drawn(drawing):
    shades = np.zeros((drawing.grid_rows, drawing.grid_columns), int)
    for shade, path in drawing.paths.items():
        for command, along, down, length in re.findall(r"([Mm])(\d+) (\d+)(?:\.5)?h(\d+)", path):
            if command == "M":
                x, y = 0, int(down)
            x += int(along) + int(length)
            shades[y, x - int(length) : x] += shade
    return shades


@pytest.mark.parametrize(
    ("cases", "verdict"),
    [
        ([samples.passing()], "PASS"),
        ([samples.passing(), samples.failing()], "FAIL"),
        ([samples.altered()], "FAIL"),
        ([samples.failing(), samples.missing()], "UNDECIDED"),
        ([samples.empty()], "UNDECIDED"),
        ([samples.passing(), samples.unjudged()], "UNDECIDED"),
        ([samples.failing(), samples.unjudged()], "FAIL"),
        ([], "UNDECIDED"),
    ],
)
def test_the_heading_is_the_verdict(cases, verdict):
    assert re.findall("<h1>(.*)</h1>", page_of(*cases)) == [verdict]


def test_a_real_mismatch_shows_its_input_and_marks_the_bit(one_flipped_bit):
    page = html_report.render(one_flipped_bit)
    assert marked_bits(page) == ["0100000[0]", "0100000[1]"]
    for part in ("y[1, 0]", "0x41800000 (16.0)", "mantissa 1 + 1/4", "check --explain"):
        assert part in text_of(page)


@pytest.mark.parametrize("fmt", FORMATS, ids=str)
def test_every_format_shows_all_its_bits(fmt):
    page = page_of(samples.failing(format=fmt, first=(Mismatch((0, 0), 1, 1 << fmt.bits - 1),)))
    middle = "0" * (fmt.bits - 2)
    assert marked_bits(page) == [f"[0]{middle}[1]", f"[1]{middle}[0]"]


def test_each_hifloat8_code_has_its_own_field_widths():
    codes = charts.marked_codes(Mismatch((0,), 0x08, 0x40), HIFLOAT8)
    assert [[len(marked.digits) for marked in code.fields] for code in codes] == [[1, 4, 3], [1, 2, 3, 2]]


def test_every_operator_is_shown_and_scale_words_by_their_fields(smoke_all_wrong):
    for case in smoke_all_wrong.cases:
        page = page_of(case)
        assert page.count("<svg") == 2 * len(case.outputs)
        assert ('<span class="offset"' in page) == (case.op == "trans_quant_param_v2")


def test_an_explanation_comes_with_its_trace_marked_where_it_departs():
    page = page_of(samples.explained())
    assert "All 2 mismatches, and no others, follow from: sticky bit lost" in text_of(page)
    assert re.findall(r'<tr class="departs"><td class="mono">(\w+)', page) == ["round"]


def test_an_example_with_no_steps_is_shown_by_its_bits():
    case = replace(samples.explained(), example=Example("y", Mismatch((0, 3), 0x3C00, 0), ()))
    assert marked_bits(page_of(case))[0] == "00[1][1][1][1]0000000000"


def test_a_partial_explanation_says_so_and_keeps_the_pattern():
    partial = replace(samples.LOST_STICKY, explained=1, complete=False, question="block_divide")
    page = page_of(samples.explained(explanation=partial))
    assert re.findall(r'no known cause</td><td class="number">(\d+)', page) == ["1"]
    text = text_of(page)
    for part in ("1 of 2 mismatches follows from", "open question block_divide", "bits that differ: 0"):
        assert part in text


def test_finding_no_cause_differs_from_seeking_none():
    assert "No known bug" in page_of(samples.failing(explanations=[]))
    assert "No known bug" not in page_of(samples.failing())


def test_an_unsettled_mismatch_names_its_question_and_bounds():
    mismatch = replace(samples.MISMATCH, questions=("accumulator",), bounds="1 to 2", within_bounds=True)
    text = text_of(page_of(samples.failing(first=(mismatch,), questions={"accumulator": 2}, settled_mismatches=0)))
    assert "unsettled by accumulator; within the bounds 1 to 2" in text
    assert "Open questions" in text


def test_the_map_draws_every_cell_that_has_a_mismatch_and_no_other():
    grid = np.random.default_rng(0).choice([0, 0, 1, 500, 1000], (48, 128))
    drawing = charts.mismatch_map(replace(samples.SPREAD, grid=grid.tolist()), size=8)
    assert np.array_equal(shades_drawn(drawing), np.select([grid == 1, grid == 500, grid == 1000], [1, 2, 4]))


def test_one_mismatch_has_a_bar_beside_a_million():
    bars = charts.histogram(replace(samples.SPREAD, distances={"-1": 10**6, "+1": 1, "NaN": 0}))
    assert [bar.percent for bar in bars] == [100, 2, 0]


def test_a_bar_is_labelled_with_signed_ends():
    labels = [" ".join(charts.signed_range(label)).strip() for label in ("-257+", "-3-4", "+1", "+257+", "NaN")]
    assert [label.replace("\N{MINUS SIGN}", "-") for label in labels] == [
        *("-257 or less", "-3 to -4", "+1", "+257 and up", "NaN")
    ]


def test_1500_failing_cases_give_a_small_page_that_lists_them_all_and_details_each_cause():
    noise = replace(samples.SPREAD, grid=np.random.default_rng(0).integers(0, 5, (48, 128)).tolist())
    cases = [samples.failing(f"cast_number_{n}", [samples.LOST_STICKY], spread=noise) for n in range(1499)]
    cases.append(samples.explained("the_last", replace(samples.LOST_STICKY, description="carry lost")))
    page = page_of(*cases)
    assert len(page.encode()) < 450_000
    detailed = re.findall("<h3>(.*)</h3>", page)
    assert (len(detailed), detailed[-1]) == (html_report.DETAILED_CASES, "the_last")
    assert sorted(detailed + re.findall(r'<tr id="case-\d+"><td>(\w+)', page)) == sorted(case.name for case in cases)


def test_altered_files_do_not_crowd_out_a_mismatch():
    page = page_of(*(samples.altered(f"altered_{n}") for n in range(10)), samples.failing())
    assert "<h3>failing</h3>" in page


def test_the_page_refers_only_to_itself():
    page = html_report.render(samples.mixed_report())
    assert not re.search(r"<script|<link|<img|src=|url\(|@import|@font-face|://", page)
    links = set(re.findall('href="(.*?)"', page))
    assert links
    assert links <= {f"#{name}" for name in re.findall(' id="(.*?)"', page)}


def test_users_text_stays_text():
    page = html_report.render(samples.awkward_report())
    assert "<script" not in page
    assert page.replace("\n", "").isprintable()
    assert text_of(page).count(samples.AWKWARD_SHOWN) == 6
