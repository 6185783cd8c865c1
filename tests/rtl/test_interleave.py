"""+interleave: the same dumps and verdicts, from beats whose modes change all the time."""

import itertools

import numpy as np
import pytest

import ascend_sim as sim
from tests.commands import contents
from tests.rtl.simulators import EXAMPLES, assert_fails, assert_passes, dump_folder
from tests.rtl.test_bench import HYBRID, shown_inputs
from tests.rtl.test_cube_bench import CUBE, TILE
from tests.rtl.test_lanes import SOURCES, lanes_bench

NAN_WORD = 0x7FC00000


@pytest.fixture(scope="module")
def casts(tmp_path_factory):
    with sim.SetWriter(tmp_path_factory.mktemp("casts") / "set", testbench=True) as writer:
        for name, count, mode in (("long", 40, "hybrid"), ("empty", 0, "round"), ("short", 20, "round")):
            writer.add("cast", {"x": np.arange(1, count + 1, dtype=np.float32)}, HYBRID | {"round_mode": mode}, name)
    return writer.written.folder


@pytest.fixture(scope="module")
def nans(tmp_path_factory):
    with sim.SetWriter(tmp_path_factory.mktemp("nans") / "set", testbench=True) as writer:
        for saturate, width in ((False, 7), (True, 5)):
            inputs = {"acc": np.ones((4, width), np.int32), "scale": np.resize(np.uint64([NAN_WORD, 1 << 30]), width)}
            writer.add("fixpipe", inputs, {"dtype": "float16", "saturate": saturate})
    return writer.written.folder


@pytest.fixture
def bench(simulator, switchable):
    return switchable(simulator, "cast")


def test_the_same_beats_come_in_an_order_that_the_seed_decides(bench, casts):
    held = shown_inputs(bench("show", set=casts))
    mixed, again, other = (shown_inputs(bench("show", "interleave", set=casts, seed=seed)) for seed in (1, 1, 2))
    assert sorted(mixed) == sorted(other) == sorted(held)
    assert mixed == again != other
    changes = [len(list(itertools.groupby(beat.split()[1] for beat in beats))) - 1 for beats in (held, mixed)]
    assert changes[0] == 1
    assert changes[1] > 15


@pytest.mark.parametrize("options", [{}, {"bug": 2}, {"bug": 2, "case": "long", "stall": 0}], ids=str)
def test_the_dump_and_the_verdict_are_the_same(bench, casts, tmp_path, options):
    def outcome(*flags):
        dump = dump_folder(casts, tmp_path / str(len(flags)))
        lines = bench(*flags, set=casts, dump=dump, **options).stdout.splitlines()
        return [line for line in lines if line.startswith(("MISMATCH", "PASS", "FAIL"))], contents(dump)

    lines, dump = outcome("interleave")
    assert (lines, dump) == outcome()
    assert lines[-1].startswith("FAIL" if options else "PASS")


@pytest.mark.parametrize(
    ("quirk", "reason"),
    [
        ("never_accepts", "beat 0 not accepted"),
        ("loses_one", "no result after 59 results"),
        ("always_answers", "an extra result"),
        ("answers_late", "an extra result, after the last case"),
    ],
)
def test_a_broken_handshake_fails_the_bench_and_its_dump(bench, casts, tmp_path, quirk, reason):
    assert_fails(bench("interleave", set=casts, dump=dump_folder(casts, tmp_path), quirk=quirk), reason)
    assert sim.check(casts, tmp_path).exit_code == 2


def test_only_it_shows_a_mode_that_is_a_stage_early(build, nans, tmp_path):
    assert_passes(lanes_bench(build, nans, 4)("interleave", set=nans), "48 elements compared in 2 of 2 fixpipe cases")
    early = tmp_path / "early.sv"
    early.write_text((EXAMPLES / "dequant_i32_to_f16.sv").read_text().replace("= s2_saturate ?", "= s1_saturate ?"))
    buggy = build("icarus", "-DDUT=dequant_lanes", "-DLANES=4", nans / "testbench/fixpipe_tb.sv", SOURCES[0], early)
    assert buggy(set=nans).returncode == 0
    assert_fails(buggy("interleave", set=nans), "mismatches")


def test_the_cubes_tiles_stay_whole(build, tmp_path):
    draw = np.random.default_rng(0).integers
    with sim.SetWriter(tmp_path / "set", testbench=True) as writer:
        for dtype in (np.int8, np.float16):
            writer.add("mmad", {"a": draw(-9, 9, (3, 40)).astype(dtype), "b": draw(-9, 9, (40, 5)).astype(dtype)})
    folder = writer.written.folder
    cube = build("icarus", "-DDUT=cube_lane_group", *TILE, folder / "testbench/mmad_tb.sv", CUBE)
    done = cube("interleave", set=folder, dump=dump_folder(folder, tmp_path / "dump"))
    assert_passes(done, "30 elements compared in 2 of 2 mmad cases")
    assert sim.check(folder, tmp_path / "dump").passed
    assert_fails(cube("interleave", set=folder, chain=1), "do not go together")


def test_it_takes_no_value(bench, casts):
    assert_fails(bench(set=casts, interleave=0), "+interleave takes no value")


def test_a_failure_of_the_block_says_how_to_tell_control_from_arithmetic(bench, casts):
    def hints(*flags, **options):
        lines = bench(*flags, **{"set": casts} | options).stdout.splitlines()
        return [line.partition(":")[0] for line in lines if line.startswith("Rerun")]

    assert hints(bug=2) == hints(quirk="never_answers") == ["Rerun with +stall=0"]
    assert hints("interleave", bug=2, stall=0) == ["Rerun without +interleave"]
    assert hints() == hints(bug=2, stall=0) == hints(case="absent") == []
