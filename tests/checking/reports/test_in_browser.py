"""The HTML report as headless Chromium lays it out."""

import html
import json
import os
import re
import subprocess
import tempfile
from dataclasses import replace

import pytest

from ascend_sim.checking.reports import html_report
from ascend_sim.checking.results import Report
from tests.checking.reports import samples
from tests.tools import require_tool

OFFLINE_FLAGS = [
    *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"),
    *("--disable-component-update", "--disable-sync"),
]
LIGHT, DARK = (f"--blink-settings=preferredColorScheme={number}" for number in (1, 0))

MEASURE = """<script>
const boxes = selector => [...document.querySelectorAll(selector)].map(element => element.getBoundingClientRect());
const style = (selector, name) => getComputedStyle(document.querySelector(selector))[name];
const found = {
    title: document.title,
    text: document.body.innerText,
    scripts: document.scripts.length - 1,
    overflow: document.documentElement.scrollWidth - document.documentElement.clientWidth,
    height: document.documentElement.scrollHeight,
    colors: [style("body", "color"), style("body", "backgroundColor")],
    maps: boxes(".map svg"), cells: boxes(".map path"), bars: boxes(".histogram rect"), marks: boxes(".codes mark"),
};
document.body.innerHTML = "<pre id=found></pre>";
document.getElementById("found").textContent = JSON.stringify(found);
</script>"""


@pytest.fixture
def laid_out(tmp_path):
    chromium = require_tool("chromium")

    def measure(report, width=1200, scheme=LIGHT):
        # The page's own policy would stop the measuring script, and would hide any script that escaping let through.
        page, policies = re.subn('<meta http-equiv="Content-Security-Policy".*?>', "", html_report.render(report))
        assert policies == 1
        file = tmp_path / "report.html"
        file.write_text(page.replace("</body>", f"{MEASURE}</body>"), encoding="utf-8")
        flags = [*OFFLINE_FLAGS, f"--user-data-dir={tempfile.mkdtemp(dir=tmp_path)}", f"--window-size={width},900"]
        if os.geteuid() == 0:
            flags.append("--no-sandbox")
        dom = subprocess.run(
            [chromium, *flags, scheme, "--dump-dom", file.as_uri()], capture_output=True, timeout=120, check=True
        ).stdout.decode()
        return json.loads(html.unescape(re.search('<pre id="found">(.*)</pre>', dom)[1]))

    return measure


def brightness(color):
    return sum(map(int, re.findall(r"\d+", color))) / 3


def test_a_mismatch_is_drawn_in_its_place(laid_out, one_flipped_bit):
    found = laid_out(one_flipped_bit)
    assert "FAIL" in found["text"]
    (area,), (cell,), (bar,), (expected, got) = (found[name] for name in ("maps", "cells", "bars", "marks"))
    assert (cell["left"], cell["width"]) == pytest.approx((area["left"], area["width"] / 3), abs=1)
    assert area["top"] + area["height"] / 2 <= cell["top"] + cell["height"] / 2 < area["bottom"]
    assert bar["height"] > 100
    assert expected["left"] == got["left"]
    assert expected["bottom"] <= got["top"]


@pytest.mark.parametrize(("scheme", "sign"), [(LIGHT, -1), (DARK, 1)], ids=["light", "dark"])
def test_the_colors_follow_the_readers_scheme(laid_out, scheme, sign):
    text, background = map(brightness, laid_out(samples.mixed_report(), scheme=scheme)["colors"])
    assert sign * (text - background) > 150


def test_users_text_is_shown_and_not_run(laid_out):
    found = laid_out(samples.awkward_report())
    assert (found["scripts"], found["title"]) == (0, "UNDECIDED: ascend-sim check")
    assert samples.AWKWARD_SHOWN in found["text"]


@pytest.mark.parametrize("width", [500, 1200])
def test_1500_failing_cases_with_long_names_fit_the_window(laid_out, smoke_all_wrong, width):
    words = [case for case in smoke_all_wrong.cases if case.op == "trans_quant_param_v2"]
    kinds = [samples.explained(), samples.missing("a" * 300), words[0], *smoke_all_wrong.cases]
    found = laid_out(Report([replace(kinds[n % len(kinds)], name=f"{'long' * 30}{n}") for n in range(1500)]), width)
    assert found["overflow"] == 0
    assert found["height"] < 12_000
    assert "long1499" in found["text"]
