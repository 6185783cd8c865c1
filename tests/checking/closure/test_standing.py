"""Waivers and baselines, from the command line."""

import json
import shutil
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

import ascend_sim as sim
from tests.checking.dumping import write_dump
from tests.commands import command, refusal
from tests.dump_files import write_call

X = np.arange(1, 65, dtype=np.float32)
ATTRS = {"dtype": "float16", "saturate": True}
WAIVER = '[[waiver]]\ncase = "on*"\nreason = "erratum <7>"\n'


@pytest.fixture(autouse=True)
def golden(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with sim.SetWriter("set") as writer:
        for name in ("one", "two"):
            writer.add("cast", {"x": X}, ATTRS, name=name)
    spoil()
    Path("w.toml").write_text(WAIVER)


def spoil(flip=1, **places):
    for case in sim.open_set("set").cases:
        y = X.astype(np.float16).view(np.uint16)
        y[places.get(case.name, [])] ^= flip
        write_dump(Path("got"), case, {"y": y})


def check(*more):
    result = command("check", "set", "--got", "got", "--json", "r.json", *more)
    return result, json.loads(Path("r.json").read_text())


def test_a_waived_failure_is_shown_everywhere_and_does_not_fail_the_run():
    spoil(one=[3])
    result, document = check("--waive", "w.toml", "--junit", "r.xml", "--html", "r.html")
    assert (result.exit_code, document["waived"], document["mismatches"]) == (0, ["one"], 1)
    assert "erratum <7>" in result.stdout
    assert "1 failing case waived" in result.stdout
    assert "erratum <7>" in ElementTree.parse("r.xml").find(".//testcase[@name='one']/skipped").get("message")
    assert "erratum &lt;7&gt;" in Path("r.html").read_text()


def test_another_failure_still_fails_and_is_the_one_reproduced():
    spoil(one=[3], two=[4])
    result, document = check("--waive", "w.toml", "--repro", "small")
    assert (result.exit_code, document["first_failure"]) == (1, "two")
    assert [case.name for case in sim.open_set("small").cases] == ["two"]


@pytest.mark.parametrize(
    ("extra", "exit_code"), [("max_mismatches = 2", 0), ("max_mismatches = 1", 1), ("op = 'mmad'", 1)]
)
def test_a_waiver_can_be_narrowed(extra, exit_code):
    spoil(one=[3, 4])
    Path("w.toml").write_bytes((WAIVER + extra).replace("\n", "\r\n").encode("utf-8-sig"))
    assert sim.check("set", "got", waive="w.toml").exit_code == exit_code


def test_a_waiver_that_covers_nothing_is_reported():
    result, document = check("--waive", "w.toml")
    assert (result.exit_code, document["unused_waivers"]) == (0, ["case 'on*'"])
    assert "covers nothing" in result.stderr


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("[[waiver]\n", "not valid TOML"),
        ('[[waiver]]\ncase = "one"', "no reason"),
        ('[[waiver]]\ncase = "one"\nreason = " "', "no reason"),
        ('[[waiver]]\nreason = "r"', "no name"),
        ('[[waiver]]\ncase = []\nreason = "r"', "a name or a pattern"),
        (WAIVER + 'bin = "b"', "case and bin"),
        (WAIVER + 'opp = "cast"', "did you mean 'op'"),
        (WAIVER + "op = 3", "operator"),
        (WAIVER + "max_mismatches = 0", "max_mismatches"),
        (WAIVER.replace("waiver", "waivers"), "did you mean 'waiver'"),
        ("waiver = 3", "[[waiver]]"),
    ],
)
def test_a_malformed_waiver_file_is_refused(text, words):
    Path("w.toml").write_text(text)
    assert words in refusal("check", "set", "--got", "got", "--waive", "w.toml")
    assert "w.toml" in refusal("coverage", "set", "--waive", "w.toml")


@pytest.mark.parametrize(
    "text", ["", "[]", "{}", "{", '{"verdict": "pass", "cases": [3]}', '{"verdict": 1, "cases": []}']
)
def test_a_malformed_baseline_is_refused(text):
    Path("old.json").write_text(text)
    assert "old.json" in refusal("check", "set", "--got", "got", "--baseline", "old.json")


@pytest.mark.parametrize("damage", ["missing", "short", "x digits", "altered set"])
def test_nothing_excuses_a_dump_that_was_not_read(damage):
    dump = Path("got/one/y.bin")
    dump.unlink() if damage in ("missing", "x digits") else dump.write_bytes(
        dump.read_bytes()[: -2 * (damage == "short") or None]
    )
    if damage == "x digits":
        dump.with_suffix(".hex").write_text("xxxx\n" * len(X))
    if damage == "altered set":
        Path("set/one/x.bin").write_bytes((X + 1).tobytes())
    before, _ = check()
    shutil.copy("r.json", "old.json")
    assert check("--waive", "w.toml", "--baseline", "old.json")[0].exit_code == before.exit_code != 0


def test_nothing_excuses_an_output_that_cannot_be_judged():
    rng = np.random.default_rng(0)
    inputs = {"a": rng.normal(size=(8, 4096)), "b": rng.normal(size=(4096, 8))}
    inputs = {name: sim.cast(each.astype(np.float32), "hifloat8", saturate=True) for name, each in inputs.items()}
    y = np.roll(sim.mmad(**inputs), 1)
    y[0, 0] = 1e30
    Path("w.toml").write_text(WAIVER.replace("on*", "*"))
    report = sim.check_op("mmad", inputs, got={"y": y}, settled_only=True)
    assert (report.exit_code, report.against(waive="w.toml").exit_code) == (1, 2)


@pytest.mark.parametrize("has_digest", [True, False])
@pytest.mark.parametrize(
    ("now", "new", "known", "fixed"),
    [
        ({"one": range(8)}, [], ["one"], []),
        ({}, [], [], ["one"]),
        ({"two": range(8)}, ["two"], [], ["one"]),
        ({"one": range(9)}, ["one"], [], []),
        ({"one": range(1, 9)}, ["one"], [], []),
        ({"one": range(8), "flip": 2}, ["one"], [], []),
    ],
)
def test_failures_are_new_known_or_fixed(has_digest, now, new, known, fixed):
    spoil(one=range(8))
    _, before = check()
    for case in [] if has_digest else before["cases"]:
        del case["outputs"][0]["digest"]
    Path("old.json").write_text(json.dumps(before))
    spoil(**now)
    result, document = check("--baseline", "old.json")
    assert [document["baseline"][kind] for kind in ("new", "known", "fixed")] == [new, known, fixed]
    assert result.exit_code == len(new)


def test_a_change_past_the_listed_mismatches_is_new():
    spoil(one=[*range(8), 20])
    Path("old.json").write_text(sim.check("set", "got").json())
    spoil(one=[*range(8), 21])
    assert sim.check("set", "got", baseline="old.json").changes["new"] == ["one"]


def test_the_baseline_is_never_overwritten():
    _, before = check()
    assert "reads that file" in refusal("check", "set", "--got", "got", "--json", "r.json", "--baseline", "r.json")
    assert json.loads(Path("r.json").read_text()) == before


def test_a_report_of_the_first_release_is_a_baseline():
    baseline = Path(__file__).parents[2] / "promises" / "0589cbc" / "report.json"
    spoil(one=range(8))
    assert sim.check("set", "got", baseline=baseline).changes == {"new": [], "known": ["one"], "fixed": []}


def test_a_trace_takes_both():
    write_call(Path("dumps"), "Cast", [X / 3], [sim.cast(X / 3, "int32", round_mode="floor", saturate=True)])
    trace = "trace", "dumps", "--attr", "cast.round_mode=rint"
    assert command(*trace, "--json", "old.json").exit_code == 1
    Path("w.toml").write_text(WAIVER.replace("on*", "Cast.*"))
    for excuse, word in ((("--waive", "w.toml"), "waived"), (("--baseline", "old.json"), "known")):
        result = command(*trace, *excuse, "--html", "r.html")
        assert (result.exit_code, word in result.stdout, word in Path("r.html").read_text()) == (0, True, True)


@pytest.mark.parametrize("excuse", ["--waive", "--baseline"])
@pytest.mark.parametrize(
    ("one", "two", "exit_code", "warnings", "last_words"),
    [
        (slice(None), slice(None), 2, 2, "every one is waived or known, and no better than a shuffle of its dump"),
        (slice(None), [3], 0, 1, "no case passed: every one is waived or known"),
        ([5], [3], 0, 0, "no case passed: every one is waived or known"),
        (slice(None), [], 0, 1, ""),
    ],
)
def test_excused_garbage_is_loud(excuse, one, two, exit_code, warnings, last_words):
    spoil(0x5555, one=one, two=two)
    command("check", "set", "--got", "got", "--json", "before.json")
    Path("w.toml").write_text('[[waiver]]\ncase = "*"\nreason = "all"\n')
    result, _ = check(excuse, "w.toml" if excuse == "--waive" else "before.json")
    last = result.stdout.splitlines()[-1]
    assert (result.exit_code, result.stderr.count("no better than a shuffle")) == (exit_code, warnings)
    assert last.endswith(last_words)
    assert ("no case passed" in last) == bool(last_words)
