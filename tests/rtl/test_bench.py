"""The generated bench: what it drives, its options, and every way in which it must fail."""

import shutil

import numpy as np
import pytest

import ascend_sim as sim
from tests.commands import contents
from tests.rtl.simulators import EXAMPLES, assert_fails, assert_passes, dump_folder

HYBRID = {"dtype": "hifloat8", "round_mode": "hybrid", "saturate": False}
UNSETTLED = 0x47203FFF  # hybrid rounding gives infinity or, under another reading, 32768
ALL_COMPARED = "40 elements compared in 1 of 1 cast cases"


def floats(*codes):
    return np.array(codes, np.uint32).view(np.float32)


def bench_set(folder, op, inputs, attrs, name="c"):
    return sim.run(op, inputs, attrs, out=folder, name=name, testbench=True).folder


@pytest.fixture
def small_set(tmp_path):
    """1, 2, 3, ... 39, and one unsettled element."""
    x = np.append(np.arange(1, 40, dtype=np.float32), floats(UNSETTLED))
    return bench_set(tmp_path / "set", "cast", {"x": x}, HYBRID)


@pytest.fixture
def bench(simulator, switchable):
    return switchable(simulator, "cast")


def shown_inputs(done):
    return [line.removeprefix("input ") for line in done.stdout.splitlines() if line.startswith("input ")]


@pytest.mark.parametrize(
    "options", [{}, {"stall": 0}, {"stall": 90, "timeout": 3}, {"seed": 7}, {"quirk": "slow"}], ids=str
)
def test_a_right_block_passes_at_any_pace(bench, small_set, options):
    assert_passes(bench(set=small_set, **options), ALL_COMPARED)


def test_paths_are_text_and_may_be_relative(bench, tmp_path):
    folder = bench_set(tmp_path / '%s %d "a" `b` $c\\n', "cast", {"x": floats(0x3F800000)}, HYBRID, name="0.end-module")
    dump = dump_folder(folder, tmp_path / "-%m dump")
    assert_passes(bench(set=folder.name, dump=dump.name, cwd=tmp_path), "1 elements compared in 1 of 1 cast cases")
    assert contents(dump) == {"0.end-module/y.hex": b"08\n"}


@pytest.mark.parametrize(
    ("x", "dtype", "inputs", "dumped"),
    [
        (np.int16([-2, 0x17]), "int4", ["fffe 1 0 6 29", "17 1 0 6 29"], b"e\n7\n"),
        (
            np.int64([-2, 1 << 40 | 5]),
            "int32",
            ["fffffffffffffffe 1 0 9 3", "10000000005 1 0 9 3"],
            b"fffffffe\n00000005\n",
        ),
        (np.int32([3, 9]), "int64", ["3 1 0 3 9", "9 1 0 3 9"], b"0000000000000003\n0000000000000009\n"),
    ],
    ids=["int4", "int32", "int64"],
)
def test_narrow_types_use_the_low_bits_of_wide_ports(bench, tmp_path, x, dtype, inputs, dumped):
    folder = bench_set(tmp_path / "set", "cast", {"x": x}, {"dtype": dtype, "saturate": False})
    done = bench("show", set=folder, dump=dump_folder(folder, tmp_path / "dump"), quirk="copy")
    assert_passes(done, "2 elements compared in 1 of 1 cast cases")
    assert shown_inputs(done) == inputs
    assert contents(tmp_path / "dump") == {"c/y.hex": dumped}


@pytest.mark.parametrize(
    ("scale", "attrs", "words", "modes"),
    [
        ([0xA, 0xB], {"dtype": "hifloat8", "round_mode": "hybrid", "relu": True}, "abab", "1 0 0 34 1 7"),
        ([0xA], {"dtype": "int8", "saturate": True}, "aaaa", "0 1 0 2 1 1"),
        (None, {"dtype": "bfloat16"}, "0000", "0 0 0 27 0 1"),
    ],
    ids=["per-channel", "scalar", "unscaled"],
)
def test_each_accumulator_comes_with_its_word(simulator, switchable, tmp_path, scale, attrs, words, modes):
    inputs = {"acc": floats(1, 2, 3, 4).reshape(2, 2), "scale": scale and np.uint64(scale)}
    done = switchable(simulator, "fixpipe")("show", set=bench_set(tmp_path / "set", "fixpipe", inputs, attrs))
    assert shown_inputs(done) == [f"{acc} {word} {modes}" for acc, word in zip("1234", words, strict=True)]


@pytest.mark.parametrize("glob", ["*-plain", "cast-*-r?und-*-pl*n*", "cast-float32-to-hifloat8-round-saturate-plain"])
def test_a_glob_selects_cases(bench, example_set, glob):
    total = len(example_set.select("cast"))
    assert_passes(bench(set=example_set.folder, case=glob), f"14 elements compared in 1 of {total} cast cases")


def test_unsettled_elements_count_unless_settled_only(bench, small_set):
    exact = bench(set=small_set, quirk="never_infinite")
    assert_fails(exact, f"1 mismatches, {ALL_COMPARED}")
    assert "MISMATCH c element 39: got 6e, expected 6f (unsettled)\n" in exact.stdout
    verdict = f"{ALL_COMPARED}, 39 exact, 1 bounded, 0 unjudged"
    assert_passes(bench("settled_only", set=small_set, quirk="never_infinite"), verdict)


def test_a_settled_mismatch_fails_with_settled_only(bench, small_set):
    done = bench("settled_only", set=small_set, bug=2)
    assert_fails(done, f"mismatches, {ALL_COMPARED}")
    assert "MISMATCH c element 15: got 40, expected 41\n" in done.stdout  # hybrid rounding moves 16 up to 20


@pytest.mark.parametrize(
    ("quirk", "reason"),
    [
        ("never_accepts", "c: element 0 not accepted in 1000 cycles"),
        ("never_answers", "c: no result for element 0 in 1000 cycles"),
        ("loses_one", "c: no result for element 39"),
        ("always_answers", "an extra result"),
        ("answers_late", "an extra result, after the last case"),
        ("ignores_valid", "an extra result"),
        ("ignores_ready", "no result for element"),
        ("finishes", "the simulation ended before the bench did"),
    ],
)
def test_a_broken_handshake_fails_the_bench_and_its_dump(bench, small_set, tmp_path, quirk, reason):
    dump = dump_folder(small_set, tmp_path / "dump")
    assert_fails(bench(set=small_set, dump=dump, quirk=quirk), reason)
    assert sim.check(small_set, dump).exit_code == 2


@pytest.mark.parametrize("quirk", ["ignores_valid", "ignores_ready"])
def test_only_stalls_expose_a_block_that_ignores_them(bench, small_set, quirk):
    assert "MISMATCH" in bench(set=small_set, quirk=quirk).stdout
    assert "MISMATCH" not in bench(set=small_set, quirk=quirk, stall=0).stdout


def test_a_block_slower_than_the_timeout_fails(bench, small_set):
    assert_fails(bench(set=small_set, quirk="slow", timeout=10), "in 10 cycles")


@pytest.mark.parametrize("quirk", ["x_ready", "x_valid", "x_data"])
def test_an_unknown_output_fails(simulator, bench, small_set, quirk):
    four_state = "mismatches" if quirk == "x_data" else "x or z on the handshake"
    # Verilator has no x, so there the bit is 0 or 1 and fails as any wrong bit does.
    assert_fails(bench(set=small_set, quirk=quirk), four_state if simulator == "icarus" else "")


@pytest.mark.parametrize("digit", ["x", "z"])
def test_an_unknown_result_is_dumped_and_fails_even_where_unsettled(switchable, small_set, tmp_path, digit):
    dump = dump_folder(small_set, tmp_path / "dump")
    done = switchable("icarus", "cast")("settled_only", set=small_set, dump=dump, quirk=f"{digit}_data")
    assert_fails(done, "40 mismatches")
    assert (dump / "c" / "y.hex").read_text().startswith(f"{digit}8\n")
    assert [output.unknown for output in sim.check(small_set, dump).outputs] == [40]


DAMAGE = {
    "missing": (None, "missing"),
    "empty": (lambda lines: [], "too short"),
    "short": (lambda lines: lines[:-1], "too short"),
    "long": (lambda lines: [*lines, lines[-1]], "too long"),
    "cut": (lambda lines: [*lines[:-1], lines[-1][:-2]], "hex digits"),
    "unknown": (lambda lines: ["x" + lines[0][1:], *lines[1:]], "hex digits"),
}


def damage(file, edit):
    if edit is None:
        file.unlink()
    else:
        file.write_text("".join(edit(file.read_text().splitlines(keepends=True))))


@pytest.mark.parametrize("file", ["x.hex", "y.hex", "y.settled.hex"])
@pytest.mark.parametrize("kind", DAMAGE)
def test_a_damaged_hex_file_fails(bench, small_set, file, kind):
    edit, reason = DAMAGE[kind]
    damage(small_set / "c" / file, edit)
    done = bench(set=small_set)
    assert_fails(done, f"c/{file}: ")
    assert_fails(done, reason)


@pytest.mark.parametrize("words", [1, 2])
@pytest.mark.parametrize("kind", ["missing", "short", "long"])
def test_a_damaged_file_of_repeating_words_fails(simulator, switchable, tmp_path, words, kind):
    inputs = {"acc": np.int32([[1, 2], [3, 4]]), "scale": np.full(words, 0x3F800000, np.uint64)}
    folder = bench_set(tmp_path / "set", "fixpipe", inputs, {"dtype": "float16"})
    edit, reason = DAMAGE[kind]
    damage(folder / "c" / "scale.hex", edit)
    assert_fails(switchable(simulator, "fixpipe")(set=folder), f"scale.hex: {reason}")


@pytest.mark.parametrize("kind", ["missing", "empty", "short", "long"])
def test_a_damaged_table_fails(bench, small_set, kind):
    edit, reason = DAMAGE[kind]
    damage(small_set / "testbench" / "cast.cases", edit)
    assert_fails(bench(set=small_set), f"cast.cases: {reason}")


def test_comparing_nothing_fails(bench, small_set, tmp_path):
    assert_fails(bench(), "+set=FOLDER")
    assert_fails(bench(set=small_set, case="c?"), "no cast case matches")
    empty = bench_set(tmp_path / "empty", "cast", {"x": floats()}, HYBRID)
    assert_fails(bench(set=empty), "nothing was checked")
    assert_fails(bench("settled_only", set=empty), "nothing was checked")


@pytest.mark.parametrize(("option", "text"), [("stall", "100"), ("stall", "x"), ("timeout", "0"), ("seed", "1e3")])
def test_a_bad_number_fails(bench, small_set, option, text):
    assert_fails(bench(set=small_set, **{option: text}), f"+{option} is '{text}'; allowed")


def test_a_case_wider_than_the_ports_fails(build, small_set, tmp_path):
    narrow = build(
        "icarus", "-DDUT=f32_to_hifloat8", small_set / "testbench/cast_tb.sv", EXAMPLES / "f32_to_hifloat8.sv"
    )
    wide = bench_set(tmp_path / "wide", "cast", {"x": floats(0)}, {"dtype": "float16", "saturate": True})
    assert_fails(narrow(set=wide), "c: y has 16 bits, and Y_BITS is 8")


def test_a_dump_needs_its_folders_and_never_overwrites_the_set(bench, small_set, tmp_path):
    assert_fails(bench(set=small_set, dump=tmp_path / "dump"), "make_dump_folders.sh")
    before = contents(small_set)
    assert_fails(bench(set=small_set, dump=f"{small_set}/."), "+dump names a vector set")
    assert contents(small_set) == before


def test_a_run_that_stops_early_leaves_no_older_result(bench, example_set, tmp_path):
    last = example_set.select("cast")[-1].name
    dump = dump_folder(example_set.folder, tmp_path)
    shutil.copy(example_set.folder / last / "y.hex", dump / last)
    assert sim.check(example_set.folder, dump, case=last).passed
    assert_fails(bench(set=example_set.folder, dump=dump, quirk="never_answers"), "no result")
    assert sim.check(example_set.folder, dump, case=last).exit_code == 2


@pytest.mark.parametrize("option", [{"stall": 91}, {"settled_only": 0}], ids=str)
def test_a_refused_option_leaves_no_older_result(bench, small_set, tmp_path, option):
    dump = dump_folder(small_set, tmp_path / "dump")
    assert_passes(bench(set=small_set, dump=dump), ALL_COMPARED)
    assert_fails(bench(set=small_set, dump=dump, **option), f"+{next(iter(option))} ")
    assert sim.check(small_set, dump).exit_code == 2


def test_a_dump_option_with_no_folder_fails(bench, small_set):
    assert_fails(bench("dump", set=small_set), "+dump needs a folder")
    assert_passes(bench("dumpvars", set=small_set), ALL_COMPARED)
