import re
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ascend_sim as sim
from ascend_sim.numbers.dtypes import codes_of
from ascend_sim.numbers.formats import FORMATS
from ascend_sim.vectors import hex_file, hex_words
from ascend_sim.vectors.hex_file import Bus
from tests.commands import command, refusal
from tests.random_calls import generators, tensor

HALVES = np.uint16([0x3C00, 0x00AB, 0xFBFF, 0x0001, 0x7000])
LINES = "3c00\n00ab\nfbff\n0001\n7000\n"


@pytest.fixture
def golden(tmp_path):
    x = HALVES.view(np.float16).astype(np.float32)
    return sim.run(
        "cast", {"x": x}, {"dtype": "float16", "saturate": True}, out=tmp_path / "set", formats="memh"
    ).folder


def check(golden, text, *options):
    (golden.parent / "got" / "cast").mkdir(parents=True, exist_ok=True)
    (golden.parent / "got" / "cast" / "y.hex").write_bytes(text.encode())
    return command("check", golden, "--got", golden.parent / "got", *options)


def test_words_are_fixed_width_and_lower_case(golden):
    assert (golden / "cast" / "y.hex").read_text() == LINES


@given(st.sampled_from(FORMATS), st.integers(1, 70), st.integers(1, 9), st.sampled_from(["low", "high"]), generators)
def test_a_word_is_the_sum_of_its_shifted_lanes(tmp_path_factory, fmt, size, lanes, first_lane, rng):
    codes, path = codes_of(tensor(rng, fmt, (size,))), tmp_path_factory.getbasetemp() / "word.hex"
    path.write_bytes(b"".join(hex_file.encode(codes, fmt, Bus(lanes, first_lane))))
    shifts = range(0, lanes * fmt.bits, fmt.bits)[:: 1 if first_lane == "low" else -1]
    words = [sum(c << s for c, s in zip(codes[at:].tolist(), shifts, strict=False)) for at in range(0, size, lanes)]
    assert path.read_text() == "".join(f"{word:0{lanes * fmt.bits // 4}x}\n" for word in words)
    loaded = sim.load_tensor(path, fmt.name, [size], lanes=lanes, first_lane=first_lane)
    np.testing.assert_array_equal(codes_of(loaded), codes)


@pytest.mark.parametrize(
    "text",
    [
        "// 0x00000000\n" + LINES,
        "\ufeff" + LINES.upper().replace("\n", "\r\n").rstrip(),
        "3c_00 ab/* 注释\n */fbff\t1// 7\n\n\n00007000",
        "@3 1 7000 @0 3c00 ffff @1 ab fbff",
        "@00000000\n" + LINES + "@00000005\n",
        "0x3c00 0x00ab 0xfbff 0x0001 0X7000",
    ],
)
def test_what_simulators_dump_is_read(golden, text):
    assert check(golden, text).exit_code == 0


@pytest.mark.parametrize("word", ["xxxx", "00aX", "Z0ab", "x", "0x"])
def test_an_unknown_digit_is_a_mismatch_of_its_own_kind(golden, word, tmp_path):
    options = "--settled-only", "--explain", "--html", tmp_path / "page.html"
    result = check(golden, LINES.replace("00ab", word), *options)
    assert result.exit_code == 1
    assert "y[1]: expected 0x00AB" in result.output
    assert "0 settled, 0 unsettled, 1 with x or z digits" in result.output
    assert 'got</td><td class="mono">x or z digits</td>' in (tmp_path / "page.html").read_text()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("// nothing\n", "empty"),
        (LINES[5:], "too short: 4 words"),
        (LINES + "0\n", "too long: 6 words"),
        ("@0 3c00 ab @3 1 7000 @4 7000", "no word for address 0x2"),
        ("@1 " + LINES, "line 5: too long"),
        ("@ 0 " + LINES, "needs a hex address"),
        (LINES.replace("00ab", "100ab"), "line 2: a word is wider than 16 bits"),
        ("/*\n*/" + LINES.replace("fbff", "16'hfbff"), 'line 4: "\'" is no hex digit'),
        (LINES.replace("00ab", "0z00ab"), "line 2: a word is wider than 16 bits"),
        (LINES + "/* more\n1234\n", "line 6: a /* comment is never closed"),
        (LINES.replace("00ab", "0@ab"), "an @ inside a word"),
    ],
)
def test_a_file_that_cannot_be_compared_is_undecided(golden, text, message):
    result = check(golden, text)
    assert result.exit_code == 2
    assert message in result.output


def test_the_sets_lanes_apply_to_its_masks_and_to_dumps(tmp_path):
    inputs = {"acc": np.int32([[70000, 1, 2]]), "scale": np.uint64([0x3F800000])}
    golden = sim.run(
        "fixpipe", inputs, {"dtype": "float16"}, out=tmp_path / "set", name="cast", formats="memh", lanes=2
    )
    assert (golden.folder / "cast" / "y.settled.hex").read_text() == "0100\n0001\n"
    assert check(golden.folder, "3c007bff\nxxxx4000\n").exit_code == 0
    assert check(golden.folder, "7bff 3c00 4000").exit_code == 2
    assert check(golden.folder, "7bff 3c00 4000", "--lanes", 1).exit_code == 0


def test_lanes_without_hex_files_are_refused(tmp_path):
    assert "need the format memh" in refusal("gen", "smoke", "--lanes", 4, "-o", tmp_path / "set")


def test_testfloat_lines_are_operand_then_result(tmp_path):
    x, attrs = np.uint32([0xC07F3FFF, 0]).view(np.float32), {"dtype": "float16", "saturate": False}
    sim.run("cast", {"x": x}, attrs, out=tmp_path / "set", formats="testfloat")
    assert (tmp_path / "set" / "cast" / "testfloat.txt").read_text() == "C07F3FFF C3FA\n00000000 0000\n"


@given(st.binary(max_size=40) | st.text("01aFxz@_/* \n", max_size=40).map(str.encode), st.integers(1, 3))
def test_any_bytes_give_a_tensor_or_a_clear_error(tmp_path_factory, data, lanes):
    path = tmp_path_factory.getbasetemp() / "fuzzed.hex"
    path.write_bytes(data)
    try:
        outcome = sim.load_tensor(path, "uint8", [3], lanes=lanes).shape
    except sim.InvalidFile as error:
        outcome = str(error).partition(": ")[0]
    assert outcome in ((3,), str(path))


@pytest.mark.parametrize("block", range(1, 9))
def test_where_a_block_ends_changes_nothing(tmp_path, monkeypatch, block):
    monkeypatch.setattr(hex_words, "_BLOCK_BYTES", block)
    text, path = "@3 1 7_000 // a /* b\n@0 3c00/*/ c **\n*/ffff/**/@1 ab\r\nfbff", tmp_path / "y.hex"
    path.write_text(text)
    assert sim.load_tensor(path, "uint16", [5]).tolist() == HALVES.tolist()
    for ending, message in [("\n/* a\n*/ /* b\n\n*", "line 6: a /* comment"), ("\n/", "line 5: '/' is no hex digit")]:
        path.write_text(text + ending)
        with pytest.raises(sim.InvalidFile, match=re.escape(message)):
            sim.load_tensor(path, "uint16", [5])


def test_a_large_file_takes_less_memory_than_its_size(tmp_path):
    (tmp_path / "y.hex").write_bytes(b"0123abcd\n" * 2**21)
    tracemalloc.start()
    tensor = sim.load_tensor(tmp_path / "y.hex", "uint32", [2**21])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 9 * 2**21
    assert (tensor == 0x0123ABCD).all()


def test_an_endless_word_is_refused(golden):
    assert "line 2: a word has more than 131,072 digits" in check(golden, "1\n" + "0" * 10**6).output


@pytest.mark.parametrize("shape", [None, [2], [4]])
@pytest.mark.parametrize(
    ("text", "dtype"),
    [
        ("3F800000 08\n40000000 10\n", "float32"),
        ("3F800000 08\n40000000 10\n", "hifloat8"),
        ("\ufeff// x y\r\n3f800000\t08\r\n\r\n40000000  10", "float32"),
        ("08 3F800000\n10 40000000\n", "float32"),
        ("3C00 1\n4000 2\n4200 3\n", "float16"),
        ("3F800000 38\n", "float32"),
        ("C07F3FFF C3FA 01\n00000000 0000 00\n", "float32"),
        ("3C00 3C00 4000 00\n", "float16"),
        ("3F800000 08 00\n", "float32"),
    ],
)
def test_testfloat_lines_are_no_tensor(tmp_path, text, dtype, shape):
    (path := tmp_path / "x.hex").write_bytes(text.encode())
    if (text, shape) == ("3F800000 38\n", [2]):  # Only the shape says that this is a short word.
        assert codes_of(sim.load_tensor(path, dtype, shape)).tolist() == [0x3F800000, 0x38]
    else:
        with pytest.raises(sim.InvalidFile, match="TestFloat"):
            sim.load_tensor(path, dtype, shape)


def test_testfloat_lines_are_no_dump(golden):
    result = check(golden, LINES.replace("\n", " 01\n"))
    assert (result.exit_code, "TestFloat" in result.output) == (2, True)


@pytest.mark.parametrize(
    ("text", "dtype"),
    [
        ("3F800000 40000000\n00000008 00000010\n", "float32"),
        ("3f800000 8\n0 40000000\n", "float32"),
        ("3f800000 08\n40000000\n", "float32"),
        ("3c00 1 2 3\n4000 4 5 6\n", "float16"),
        ("1 10\n2 20\n", "uint8"),
        ("1000 10\n2000 20\n", "uint32"),
    ],
)
def test_several_words_on_a_line_are_read(tmp_path, text, dtype):
    (path := tmp_path / "x.hex").write_text(text)
    assert codes_of(sim.load_tensor(path, dtype)).tolist() == [int(word, 16) for word in text.split()]
