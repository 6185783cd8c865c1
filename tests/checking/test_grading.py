"""With settled_only, garbage never passes, and a device that only answers an open question otherwise does."""

import json
from xml.etree import ElementTree

import numpy as np
import pytest

import ascend_sim as sim
from ascend_sim.chips.designs import KNOWN_DESIGNS
from ascend_sim.cocotb import ModelScoreboard, SetScoreboard
from ascend_sim.datapath.codec import encode
from ascend_sim.numbers.formats import format_named
from tests.checking.dumping import write_dump
from tests.commands import command
from tests.random_calls import knowing_nothing

FLOATS = ["bfloat16", "float16", "e4m3", "e5m2", "hifloat8"]
# No family of this profile is measured, or known to keep more than the fewest bits.
UNKNOWN = knowing_nothing(sim.load_chip("ascend950"))
GARBAGE = {
    "zeros": np.zeros_like,
    "nan": lambda y: np.full_like(y, np.nan),
    "huge": lambda y: np.full_like(y, 1e30),
    "random": lambda y: np.random.default_rng(0).integers(0, 2**32, y.shape, np.uint32).view(np.float32),
    "negated": np.negative,
    "previous_row": lambda y: np.roll(y, 1, 0),
    "next_row": lambda y: np.roll(y, -1, 0),
    "rows_reversed": lambda y: y[::-1],
    "previous_column": lambda y: np.roll(y, 1, 1),
}


def tensor(values, dtype):
    return encode(values, format_named(dtype)).view(sim.dtype(dtype))


def operands(dtype, k, data="normal", m=16, n=32):
    rng = np.random.default_rng(k)
    a, b = (rng.uniform(0.5, 1, s) if data == "positive" else rng.normal(size=s) for s in ((m, k), (k, n)))
    if data == "one_settled_row":
        a[0] = np.arange(k) == 0
    if data == "mostly_zero":
        a[1:] = 0
    return {"a": tensor(a, dtype), "b": tensor(b, dtype)}


def judged(inputs, y):
    return sim.check_op("mmad", inputs, got={"y": y}, settled_only=True, chip=UNKNOWN)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("k", [8, 128, 400, 4096])
@pytest.mark.parametrize("data", ["normal", "positive", "one_settled_row", "mostly_zero"])
def test_garbage_never_passes(dtype, k, data):
    inputs = operands(dtype, k, data, m=32 if data == "mostly_zero" else 8, n=8)
    y = sim.mmad(**inputs, chip=UNKNOWN)
    for name, spoil in GARBAGE.items():
        garbage = np.ascontiguousarray(spoil(y))
        if data == "one_settled_row":
            garbage[0] = y[0]
        assert judged(inputs, garbage).exit_code in (1, 2), name
    report = judged(inputs, y)
    assert (report.exit_code, report.exact, report.bounded, report.unjudged) == (0, y.size, 0, 0)


@pytest.mark.parametrize("design", ["hopper_fp8", "exact_sum", "float32_fma_chain"])
def test_another_design_passes_while_the_bounds_are_narrow(design):
    inputs = operands("float16", 32)
    report = judged(inputs, sim.mmad(**inputs, chip=UNKNOWN.with_accumulators(float16=KNOWN_DESIGNS[design])))
    assert report.exit_code == 0
    assert report.bounded > 4 * report.unjudged
    assert report.exact + report.bounded + report.unjudged == 16 * 32


def test_outside_its_bounds_is_wrong_though_nothing_is_settled():
    report = judged(operands("e4m3", 128), np.full((16, 32), 1e30, np.float32))
    assert (report.exit_code, report.elements) == (1, 0)


@pytest.fixture
def two_cases(tmp_path):
    """A settled case, and a sum whose dump is off, though by less than its wide bounds."""
    (tmp_path / "spec.toml").write_text(
        """
        [[case]]
        name = "word"
        op = "trans_quant_param_v2"
        inputs.scale = { dtype = "float32", shape = [1] }
        [[case]]
        name = "sum"
        op = "mmad"
        inputs.a = { dtype = "bfloat16", shape = [16, 4096] }
        inputs.b = { dtype = "bfloat16", shape = [4096, 32] }
        """
    )
    golden = sim.gen(tmp_path / "spec.toml", tmp_path / "set", chip=UNKNOWN)
    word, total = golden.cases
    write_dump(tmp_path / "got", word, {})
    return golden, total, write_dump(tmp_path / "got", total, {"y": total.outputs["y"] + np.float32(1)})


def test_another_case_lends_nothing_and_every_report_says_how_to_get_a_verdict(two_cases, tmp_path):
    golden, _, got = two_cases
    files = {kind: tmp_path / f"report.{kind}" for kind in ("json", "junit", "html")}
    options = [word for kind, path in files.items() for word in (f"--{kind}", path)]
    result = command("check", golden.folder, "--got", got, "--settled-only", *options)
    assert result.exit_code == 2
    for text in (result.output, files["junit"].read_text(), files["html"].read_text()):
        assert "accumulators.float16 with `probe` and `fit`" in text
    counts = [(c["exact"], c["bounded"], c["unjudged"]) for c in json.loads(files["json"].read_text())["cases"]]
    word, (exact, bounded, unjudged) = counts
    assert (word, exact, bounded + unjudged) == ((1, 0, 0), 0, 512)
    assert unjudged > bounded
    assert ElementTree.parse(files["junit"]).getroot().get("errors") == "1"


def test_a_wrong_element_outranks_an_undecided_output(two_cases):
    golden, _, got = two_cases
    (got / "word" / "y.bin").write_bytes(bytes(8))
    assert sim.check(golden.folder, got, settled_only=True).exit_code == 1


def test_assert_case_gives_the_same_verdict(two_cases):
    _, case, _ = two_cases
    with pytest.raises(AssertionError, match="cannot be judged"):
        sim.testing.assert_case(case, case.outputs["y"] + np.float32(1), settled_only=True)
    assert sim.testing.assert_case(case, case.outputs["y"], settled_only=True).exact == 512


@pytest.mark.parametrize(("result", "passes"), [(0x7BFF, True), (0x7C00, True), (0, False), (0xFBFF, False)])
def test_a_scoreboard_judges_what_is_not_settled(tmp_path, result, passes):
    dtypes = {"acc": "int32", "scale": "uint64"}
    board = ModelScoreboard("fixpipe", dtypes, out=tmp_path / "set", dump=tmp_path / "got", settled_only=True)
    try:
        with board:
            board.expect({"acc": 70000, "scale": 0x3F800000}, dtype="float16")
            board.observe(result)
    except AssertionError:
        pass
    assert board.report.passed == passes


@pytest.mark.parametrize("value", ["0", "false", 1, None])
def test_a_flag_takes_a_bool(two_cases, tmp_path, value):
    golden, case, got = two_cases
    x = {"x": np.float32([1])}
    routes = [
        lambda: sim.check(golden.folder, got, settled_only=value),
        lambda: sim.check_op("cast", x, {"dtype": 1, "saturate": True}, got={"y": np.float16([1])}, settled_only=value),
        lambda: sim.testing.assert_case(case, case.outputs["y"], settled_only=value),
        lambda: sim.sweep("cast", {"dtype": 1, "saturate": True}, last=1, settled_only=value),
        lambda: SetScoreboard(golden.folder, "trans_quant_param_v2", dump=tmp_path / "d", settled_only=value),
        lambda: ModelScoreboard("cast", {"x": 0}, out=tmp_path / "o", dump=tmp_path / "d", settled_only=value),
    ]
    for route in routes:
        with pytest.raises(sim.InvalidArgument, match="settled_only"):
            route()
