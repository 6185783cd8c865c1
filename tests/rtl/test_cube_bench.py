"""The benches for mmad and mmad_mx, and the example Cube."""

import re

import numpy as np
import pytest

import ascend_sim as sim
from ascend_sim.cocotb import SetScoreboard
from tests.rtl.simulators import EXAMPLES, HERE, assert_fails, assert_passes, dump_folder, succeed
from tests.rtl.test_bench import DAMAGE, bench_set, damage
from tests.tools import require_tool

CUBE = EXAMPLES / "cube_lane_group.sv"
TILE = ("-DROWS=2", "-DCOLUMNS=2", "-DTYPE_PORTS")
ALL_COMPARED = "21 elements compared in 1 of 1 mmad cases"


@pytest.fixture(scope="session")
def cube(build, cube_set):
    sources = cube_set.folder / "testbench/mmad_tb.sv", HERE / "switchable_cube.sv", CUBE
    tile = "-DROWS=2", "-DCOLUMNS=3", "-DTYPE_PORTS"
    options = {"icarus": tile, "verilator": (*tile, "--unroll-count", "1")}  # unrolled, the lanes compile slowly
    return lambda simulator: build(simulator, "-DDUT=switchable_cube", *options[simulator], *sources)


@pytest.fixture
def bench(simulator, cube):
    return cube(simulator)


@pytest.fixture
def small_set(tmp_path):
    """Tails in m, k and n, and a bias for each output."""
    draw = np.random.default_rng(0).integers
    inputs = {"a": draw(-128, 128, (3, 70), np.int8), "b": draw(-128, 128, (70, 7), np.int8)}
    return bench_set(tmp_path / "set", "mmad", inputs | {"bias": draw(-999, 999, (3, 7), np.int32)}, {})


def assert_passes_every_case(bench, vector_set, folder, **options):
    count, elements = len(vector_set.cases), sum(case.outputs["y"].size for case in vector_set.cases)
    done = bench(set=vector_set.folder, dump=dump_folder(vector_set.folder, folder), **options)
    assert_passes(done, f"{elements} elements compared in {count} of {count} mmad cases")
    assert sim.check(vector_set.folder, folder).passed


def test_the_example_passes_every_bringup_case_under_verilator(cube, cube_set, tmp_path):
    assert_passes_every_case(cube("verilator"), cube_set, tmp_path)


def test_the_example_passes_the_short_cases_under_icarus(cube, short_cube_set, tmp_path):
    names = {case.name for case in short_cube_set.cases}
    assert {"mmad-int8-overflow-open", "mmad-float16-inf-and-nan-open", "mmad-float16-inexact-sums-open"} <= names
    assert_passes_every_case(cube("icarus"), short_cube_set, tmp_path / "dump")


@pytest.mark.parametrize("chain", [0, 1])
def test_the_example_equals_the_model_on_sums_that_round(cube, tmp_path, chain):
    """Over each span of exponents, with a bias of any bits and one that nearly cancels the sum."""
    rng = np.random.default_rng(1)

    def operands(shape, low, high):
        codes = rng.integers(low << 10, high << 10, shape) | rng.integers(0, 2, shape) << 15
        return (codes * (rng.random(shape) < 0.8)).astype(np.uint16).view(np.float16)

    with sim.SetWriter(tmp_path / "set", testbench=True) as writer:
        for span in [(0, 1), (0, 4), (14, 16), (8, 22), (0, 31), (29, 32)]:
            for k in (3, 37):
                a, b = operands((16, k), *span), operands((k, 18), *span)
                bits = rng.integers(0, 1 << 32, (16, 18)) & rng.choice([0xFFFFFFFF, 0x80FFFFFF], (16, 18))
                for bias in (None, bits.astype(np.uint32).view(np.float32), -sim.mmad(a, b)):
                    writer.add("mmad", {"a": a, "b": b} | ({} if bias is None else {"bias": bias}))
    assert_passes_every_case(cube("verilator"), writer.written, tmp_path / "dump", chain=chain)


def test_the_example_is_clean_under_lint_in_its_bench(cube_set):
    lint = require_tool("verilator"), "--lint-only", "--timing", "-Wall", "-DDUT=cube_lane_group"
    assert succeed(*lint, *TILE, cube_set.folder / "testbench/mmad_tb.sv", CUBE) == ""


@pytest.mark.parametrize("files", [["cube_lane_group"], ["dequant_lanes", "dequant_i32_to_f16"]], ids=lambda f: f[0])
def test_yosys_takes_an_example_and_finds_no_latch(files):
    script = f"hierarchy -check -top {files[0]}; proc; check -assert; select -assert-none t:$dlatch"
    sources = (EXAMPLES / f"{name}.sv" for name in files)
    succeed(require_tool("yosys"), "-q", "-f", "verilog -sv -defer", "-p", script, *sources)


@pytest.mark.parametrize(
    ("bug", "a", "b", "got", "expected"),
    [
        (1, np.int8([0] * 20 + [-1]), np.int8([1] * 21), 0xFF, 0xFFFFFFFF),
        (2, np.float16([0] * 5 + [2**-24]), np.float16([1] * 6), 0, 0x33800000),
        (3, np.float16([4096, 1]), np.float16([4096, 1]), 0x4B800001, 0x4B800000),
    ],
)
def test_each_planted_bug_shows(build, tmp_path, bug, a, b, got, expected):
    """As a dot product, which is the bench's default tile."""
    folder = bench_set(tmp_path / "set", "mmad", {"a": a[np.newaxis], "b": b[:, np.newaxis]}, {})
    block = f"-DDUT=cube_lane_group #(.ROWS(1), .COLUMNS(1), .BUG({bug}))"
    done = build("icarus", block, "-DTYPE_PORTS", folder / "testbench/mmad_tb.sv", CUBE)(set=folder)
    assert_fails(done, "1 mismatches")
    assert f"MISMATCH c element [0, 0]: got {got:08x}, expected {expected:08x}\n" in done.stdout


@pytest.mark.parametrize(
    "options",
    [{"stall": 0}, {"stall": 90, "timeout": 3}, {"quirk": "slow"}, {"chain": 2}, {"chain": 1, "quirk": "stateless"}],
    ids=str,
)
def test_a_right_block_passes_at_any_pace(bench, small_set, options):
    assert_passes(bench(set=small_set, **options), ALL_COMPARED)


@pytest.mark.parametrize(
    ("quirk", "reason", "status"),
    [
        ("never_accepts", "c: block 0 of the tile at [0, 0] not accepted in 1000 cycles", 2),
        ("never_answers", "c: no result for the tile at [0, 0] in 1000 cycles", 2),
        ("answers_late", "an extra result, after the last case", 2),
        ("stateless", "an extra result", 2),
        ("ignores_valid", "an extra result", 2),
        ("ignores_ready", "no result for the tile", 2),
        ("no_bias", "21 mismatches", 1),
        ("late_bias", "mismatches", 1),
        ("never_first", "21 mismatches", 1),
    ],
)
def test_a_broken_block_fails_the_bench_and_its_dump(bench, small_set, tmp_path, quirk, reason, status):
    dump = dump_folder(small_set, tmp_path / "dump")
    assert_fails(bench(set=small_set, dump=dump, quirk=quirk, stall=50), reason)
    assert sim.check(small_set, dump).exit_code == status


def test_an_unknown_bit_fails_in_a_result_and_in_a_partial_sum(cube, small_set, tmp_path):
    dump = dump_folder(small_set, tmp_path / "dump")
    assert_fails(cube("icarus")("settled_only", set=small_set, dump=dump, quirk="x_data"), "4 mismatches")
    assert [output.unknown for output in sim.check(small_set, dump, explain=True).outputs] == [4]
    assert_fails(cube("icarus")(set=small_set, quirk="x_data", chain=1), "x or z in a partial sum")


@pytest.mark.parametrize("shape", [(2, 0, 4), (0, 3, 4), (2, 3, 0)], ids=str)
def test_no_k_gives_the_bias_and_no_output_checks_nothing(bench, tmp_path, shape):
    m, k, n = shape
    inputs = {"a": np.ones((m, k), np.int8), "b": np.ones((k, n), np.int8), "bias": np.arange(n, dtype=np.int32)}
    done = bench(set=bench_set(tmp_path / "set", "mmad", inputs, {}))
    if k:
        assert_fails(done, "nothing was checked")
    else:
        assert_passes(done, "8 elements compared in 1 of 1 mmad cases")


@pytest.mark.parametrize("file", ["a.hex", "b.hex", "bias.hex"])
@pytest.mark.parametrize("kind", ["missing", "short", "long", "unknown"])
def test_a_damaged_operand_fails(cube, small_set, file, kind):
    edit, reason = DAMAGE[kind]
    damage(small_set / "c" / file, edit)
    done = cube("verilator")(set=small_set)
    assert_fails(done, f"c/{file}: ")
    assert_fails(done, reason)


@pytest.fixture(scope="module")
def mixed_set(tmp_path_factory):
    with sim.SetWriter(tmp_path_factory.mktemp("mixed") / "set", testbench=True) as writer:
        for name, dtype, hf32 in zip(
            "pqrs", ["int8", "float16", "float32", "float32"], [*[None] * 3, "rint"], strict=True
        ):
            writer.add("mmad", {"a": np.ones((1, 2), dtype), "b": np.ones((2, 1), dtype)}, {"hf32": hf32}, name)
    return writer.written.folder


def test_cases_are_chosen_by_their_types_or_by_several_globs(bench, mixed_set):
    for options in ({"types": "int8,float16"}, {"case": "p,q*"}):
        assert_passes(bench(set=mixed_set, **options), "2 elements compared in 2 of 4 mmad cases")
    assert "MISMATCH s element" in bench(set=mixed_set, types="hf32").stdout
    assert_fails(bench(set=mixed_set, types="int4"), "no mmad case matches +case=* +types=int4")


@pytest.mark.parametrize(
    ("macros", "reason"),
    [
        ((), "q: float16 by float16 follows int8 by int8; build with -DTYPE_PORTS"),
        (("-DTYPE_PORTS", "-DK_BLOCK=32", "-DK_BITS=256"), "q: a block of float16 does not fit in K_BITS"),
    ],
    ids=["types", "width"],
)
def test_a_case_outside_the_blocks_scope_is_refused(build, mixed_set, macros, reason):
    bench = build("icarus", "-DDUT=cube_lane_group", *TILE[:2], *macros, mixed_set / "testbench/mmad_tb.sv", CUBE)
    assert_fails(bench(set=mixed_set), reason)


RESULTS = {
    "exact": lambda y, rng: y,
    "an-ulp-off": lambda y, rng: y + 1,
    "an-ulp-off-where-unsettled": lambda y, rng: y + 1,
    "some-off": lambda y, rng: y + (rng.random(y.shape) < 0.1) * rng.integers(-9, 9, y.shape),
    "zeros": lambda y, rng: y * 0,
    "nan": lambda y, rng: y | 0x7FFFFFFF,
    "negated": lambda y, rng: y ^ 1 << 31,
    "shifted": lambda y, rng: np.roll(y, 1, axis=1),
    "random": lambda y, rng: rng.integers(0, 1 << 32, y.shape),
}


@pytest.fixture(scope="module")
def open_set(tmp_path_factory):
    """Bounds that are narrow, wide and listed. Pieces of a few elements put the order of their lines to the test."""
    rng, e5m2 = np.random.default_rng(2), sim.dtype("e5m2")
    wide = np.hstack([np.tile([1024, -1024], (6, 1)), rng.normal(size=(6, 30))]), np.ones((32, 9))
    wide[1][2:] = rng.normal(size=(30, 9))
    cases = {
        "narrow": [rng.normal(size=shape).astype(e5m2) * e5m2.type(1) for shape in ((6, 300), (300, 9))],
        "wide": [(wide[0] * [1, 1, *[2**-16] * 30]).astype(e5m2), wide[1].astype(e5m2)],
        "nan": [np.float16([[np.nan], [1]]), np.float16([[1, 2, 3]])],
        "clamped": [np.full((2, 1), 127, np.int8), np.int8([[127, 1, -1]]), np.full(3, 2**31 - 200, np.int32)],
    }
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("ascend_sim.calls.operator.Operator.bound_piece_elements", 20)
        patch.setattr("ascend_sim.operators.mmad.operator.Mmad.shared_axis", lambda *_: 0)
        with sim.SetWriter(tmp_path_factory.mktemp("open") / "set", testbench=True) as writer:
            for name, tensors in cases.items():
                writer.add("mmad", dict(zip(("a", "b", "bias"), tensors, strict=False)), name=name)
    return writer.written


def test_settled_only_gives_the_counts_and_the_verdict_of_check(cube, open_set, tmp_path):
    dump, seen = dump_folder(open_set.folder, tmp_path / "dump"), set()
    for case in open_set.cases:
        for kind, results in RESULTS.items():
            expected = case.outputs["y"].view(np.uint32).astype(np.int64)
            y = results(expected, np.random.default_rng(3)) % 2**32
            y = y if kind == "an-ulp-off" else np.where(case.settled["y"], expected, y)
            tiles = y.reshape(-1, 2, y.shape[1] // 3, 3).swapaxes(1, 2).reshape(-1, 6)
            (tmp_path / "results").write_text(
                "".join(f"{tile[::-1].astype('>u4').tobytes().hex()}\n" for tile in tiles)
            )
            options = {"case": case.name, "dump": dump, "replay": tmp_path / "results"}
            done = cube("verilator")("settled_only", set=open_set.folder, **options)
            report = sim.check(open_set.folder, dump, case=case.name, settled_only=True)
            counts = re.findall(r"(\d+) bounded, (\d+) unjudged", done.stdout)[-1]
            (output,) = report.outputs
            assert tuple(map(int, counts)) == (output.bounded, output.unjudged), (case.name, kind)
            status = 0 if done.returncode == 0 else 2 if "cases undecided" in done.stdout else 1
            assert status == report.exit_code, (case.name, kind)
            seen.add((status, output.bounded > 0))
    assert {(0, False), (0, True), (1, False), (2, False)} <= seen


@pytest.mark.parametrize(
    ("block", "scales"),
    [({"k_bits": 256}, 2), ({"k_block": 16, "k_bits": 128, "chain": 3}, 1)],
    ids=["by-width", "half-a-scale"],
)
def test_the_bench_for_mmad_mx_sends_the_scoreboards_beats(build, tmp_path, block, scales):
    """Plain and paired scales, an odd number of blocks, both widths, and a bias."""
    rng, block = np.random.default_rng(4), dict(block)

    def drawn(dtype, *shape):
        return rng.integers(1, 16, shape).astype(np.uint8).view(sim.dtype(dtype))

    with sim.SetWriter(tmp_path / "set", testbench=True) as writer:
        for a, b, a_scale, b_scale in (("e4m3", "e5m2", (3, 3), (2, 4, 2)), ("e2m1", "e1m2", (3, 2, 2), (3, 4))):
            inputs = {"a": drawn(a, 3, 70), "b": drawn(b, 70, 4), "bias": np.float32([1, 2, 3, 4])}
            writer.add("mmad_mx", inputs | {"a_scale": drawn("e8m0", *a_scale), "b_scale": drawn("e8m0", *b_scale)})
    folder, expected = writer.written.folder, []

    def answer_with_zeros():
        with SetScoreboard(folder, "mmad_mx", dump=tmp_path / "dump") as scoreboard:
            for ports in scoreboard.stimulus(True, rows=2, columns=3, k_mask=True, **block):
                ports["in_acc"] *= ports["in_first"]
                expected.append(" ".join(f"{value:x}" for value in ports.values()))
                if ports["in_last"]:
                    scoreboard.observe(0)

    with pytest.raises(AssertionError, match="FAIL"):
        answer_with_zeros()
    chain = block.pop("chain", 0)
    macros = [f"-D{name.upper()}={value}" for name, value in block.items()] + ["-DROWS=2", "-DCOLUMNS=3"]
    macros += [f"-DDUT=beat_printer #(.SCALES({scales}))", "-DK_MASK_BITS=64", "-DTYPE_PORTS"]
    sources = folder / "testbench/mmad_mx_tb.sv", HERE / "beat_printer.sv"
    done = build("icarus", *macros, *sources)(set=folder, chain=chain)
    assert_fails(done, "24 mismatches")
    assert re.findall(r"^beat (.*)", done.stdout, re.MULTILINE) == expected
    succeed(require_tool("verilator"), "--lint-only", "--timing", *macros, *sources)
