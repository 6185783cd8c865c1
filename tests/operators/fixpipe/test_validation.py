"""The modes that fixpipe has on each chip, and the shapes that it takes."""

import numpy as np
import pytest

import ascend_sim as sim

BOTH = ("ascend950", "ascend910b")
ONLY_950 = ("ascend950",)
TYPES = (
    *("float32", "float16", "bfloat16", "float8_e4m3fn", "float8_e5m2", "hifloat8"),
    *("int4", "int8", "uint8", "int16", "int32", "int64"),
)
MODES = [
    ("int32", "scaled", "float16", BOTH),
    ("int32", "scaled", "int8", BOTH),
    ("int32", "scaled", "uint8", BOTH),
    ("int32", "scaled", "bfloat16", ONLY_950),
    ("float32", "scaled", "int8", BOTH),
    ("float32", "scaled", "uint8", BOTH),
    ("float32", "scaled", "float16", ONLY_950),
    ("float32", "scaled", "bfloat16", ONLY_950),
    ("float32", "scaled", "float32", ONLY_950),
    ("float32", "scaled", "float8_e4m3fn", ONLY_950),
    ("float32", "scaled", "hifloat8", ONLY_950),
    ("float32", "unscaled", "float16", BOTH),
    ("float32", "unscaled", "bfloat16", BOTH),
    ("float32", "unscaled", "float32", BOTH),
    ("int32", "unscaled", "int32", BOTH),
]
LEGAL = [(chip, acc, scaling, dtype) for acc, scaling, dtype, chips in MODES for chip in chips]


def words(shape):
    return np.full(shape, 0x3F80_0000, np.uint64)


def run(chip, acc, scaling, dtype, **attrs):
    scale = words(3) if scaling == "scaled" else None
    return sim.fixpipe(np.zeros((2, 3), acc), scale, dtype=dtype, chip=chip, **attrs)


@pytest.mark.parametrize(("chip", "acc", "scaling", "dtype"), LEGAL)
def test_a_listed_mode_is_accepted(chip, acc, scaling, dtype):
    y = run(chip, acc, scaling, dtype)
    assert (y.dtype, y.shape) == (sim.dtype(dtype), (2, 3))


@pytest.mark.parametrize("scaling", ["scaled", "unscaled"])
@pytest.mark.parametrize("acc", ["int32", "float32"])
@pytest.mark.parametrize("chip", BOTH)
def test_every_other_output_type_is_refused(chip, acc, scaling):
    for dtype in TYPES:
        if (chip, acc, scaling, dtype) not in LEGAL:
            with pytest.raises(sim.InvalidArgument, match=f"^dtype is .*{chip}"):
                run(chip, acc, scaling, dtype)


@pytest.mark.parametrize("round_mode", [None, "round", "hybrid"])
def test_hifloat8_has_two_round_modes(round_mode):
    assert run("ascend950", "float32", "scaled", "hifloat8", round_mode=round_mode).dtype == sim.dtype("hifloat8")


@pytest.mark.parametrize(("chip", "acc", "scaling", "dtype"), LEGAL)
def test_no_other_rounding_can_be_selected(chip, acc, scaling, dtype):
    foreign = ["rint"] if dtype == "hifloat8" else ["round", "hybrid"]
    for round_mode in [*foreign, "floor", "ceil", "trunc", "odd", "nearest"]:
        with pytest.raises(sim.InvalidArgument, match=f"^round_mode is '{round_mode}'"):
            run(chip, acc, scaling, dtype, round_mode=round_mode)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"acc": np.zeros((2, 3), np.int8)}, "^the dtype of acc "),
        ({"acc": np.zeros((2, 3), np.uint32)}, "^the dtype of acc "),
        ({"acc": np.zeros((2, 3), np.int64)}, "^the dtype of acc "),
        ({"acc": np.zeros((2, 3), np.float16)}, "^the dtype of acc "),
        ({"acc": np.zeros((2, 3), np.float64)}, "^the dtype of acc "),
        ({"acc": np.zeros((), np.int32)}, "^the shape of acc "),
        ({"acc": np.zeros(3, np.int32)}, "^the shape of acc "),
        ({"acc": np.zeros((1, 2, 3), np.int32)}, "^the shape of acc "),
        ({"scale": 0x3F80_0000}, "^scale "),
        ({"scale": np.ones(3, np.float32)}, "^the dtype of scale "),
        ({"scale": np.ones(3, np.float64)}, "^the dtype of scale "),
        ({"scale": np.ones(3, np.uint32)}, "^the dtype of scale "),
        ({"scale": words(())}, "^the shape of scale "),
        ({"scale": words(0)}, "^the shape of scale "),
        ({"scale": words(2)}, "^the shape of scale "),
        ({"scale": words(4)}, "^the shape of scale "),
        ({"scale": words((1, 3))}, "^the shape of scale "),
        ({"scale": words((2, 3))}, "^the shape of scale "),
        ({"dtype": "float17"}, "^dtype "),
        ({"relu": 0.1}, "^relu "),
        ({"relu": "false"}, "^relu "),
        ({"saturate": None}, "^saturate "),
        ({"saturate": "false"}, "^saturate "),
    ],
)
def test_a_bad_argument_is_named(change, message):
    with pytest.raises(sim.InvalidArgument, match=message):
        sim.fixpipe(**{"acc": np.zeros((2, 3), np.int32), "scale": words(3), "dtype": "float16"} | change)


@pytest.mark.parametrize(("m", "n", "count"), [(2, 3, 1), (2, 3, 3), (0, 3, 1), (0, 3, 3), (2, 0, 1), (2, 0, 0)])
def test_one_word_or_one_for_each_column_is_accepted_even_when_empty(m, n, count):
    assert sim.fixpipe(np.zeros((m, n), np.int32), words(count), dtype="float16").shape == (m, n)


@pytest.mark.parametrize("word", [0x7F80_0000, 0x7FC0_0000, 0x0000_2000, 0, 2**64 - 1], ids=hex)
def test_the_contents_of_a_word_are_not_checked(word):
    assert sim.fixpipe(np.ones((1, 1), np.int32), np.array([word], np.uint64), dtype="float16").shape == (1, 1)
