"""The pairs and round modes that cast takes on each chip. float4, float8_e8m0 and float64 casts are not modelled."""

import numpy as np
import pytest

import ascend_sim as sim
from ascend_sim.operators import bind

FIVE = ("rint", "floor", "ceil", "round", "trunc")
MODES = (*FIVE, "odd", "hybrid")
EXACT = ()  # nothing is rounded, so the pair has no modes of its own
TYPES = (
    *("float32", "float16", "bfloat16", "float8_e4m3fn", "float8_e5m2", "hifloat8"),
    *("int4", "int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64"),
)

ON_BOTH_CHIPS = [
    ("float32", "float16", (*FIVE, "odd")),
    ("float32", "bfloat16 int16 int32 int64 float32", FIVE),
    ("float16", "int4 int8 uint8 int16 int32", FIVE),
    ("float16 bfloat16", "float32", EXACT),
    ("bfloat16", "int32", FIVE),
    ("int4 int8 uint8", "float16", EXACT),
    ("int16", "float16", FIVE),
    ("int16", "float32", EXACT),
    ("int32 int64", "float32", FIVE),
    ("int32", "int16 int64", EXACT),
    ("int64", "int32", EXACT),
]
ON_THE_950_ONLY = [
    ("float32", "float8_e4m3fn float8_e5m2", ("rint",)),
    ("float32 float16", "hifloat8", ("round", "hybrid")),
    ("float16", "bfloat16", FIVE),
    ("bfloat16", "float16", FIVE),
    ("float8_e4m3fn float8_e5m2 hifloat8", "float32", EXACT),
    ("hifloat8", "float16", EXACT),
    ("int4", "int16 bfloat16", EXACT),
    ("int8", "int16 int32", EXACT),
    ("uint8", "uint16 uint32", EXACT),
    ("int16", "int4 uint8 int32 uint32", EXACT),
    ("uint16", "uint8 uint32", EXACT),
    ("int32", "uint8 uint16", EXACT),
    ("uint32", "uint8 int16 uint16", EXACT),
    # Kernels reach these by widening to float32 first.
    ("float16 bfloat16", "float8_e4m3fn float8_e5m2", ("rint",)),
    ("bfloat16", "hifloat8", ("round", "hybrid")),
]
LEGAL = {
    (chip, source, target): modes
    for chip, rows in {"ascend950": ON_BOTH_CHIPS + ON_THE_950_ONLY, "ascend910b": ON_BOTH_CHIPS}.items()
    for sources, targets, modes in rows
    for source in sources.split()
    for target in targets.split()
}


def zeros(dtype, shape=(2,)):
    return np.zeros(shape, sim.dtype(dtype))


@pytest.mark.parametrize(("chip", "source", "target"), LEGAL)
def test_a_listed_pair_takes_its_round_modes_and_the_default(chip, source, target):
    for mode in (None, "none", *(LEGAL[chip, source, target] or ["rint"])):
        y = sim.cast(zeros(source), target, round_mode=mode, saturate=True, chip=chip)
        assert (y.dtype, y.shape) == (sim.dtype(target), (2,))


@pytest.mark.parametrize(("chip", "source", "target"), [key for key, modes in LEGAL.items() if modes != EXACT])
def test_a_pair_that_rounds_refuses_every_other_mode(chip, source, target):
    for mode in MODES:
        if mode not in LEGAL[chip, source, target]:
            with pytest.raises(sim.InvalidArgument, match=f"^round_mode is '{mode}'"):
                sim.cast(zeros(source), target, round_mode=mode, saturate=True, chip=chip)


@pytest.mark.parametrize("source", TYPES)
@pytest.mark.parametrize("chip", ["ascend950", "ascend910b"])
def test_every_other_pair_is_refused(chip, source):
    unlisted = [target for target in TYPES if (chip, source, target) not in LEGAL]
    culprit = "the dtype of x" if len(unlisted) == len(TYPES) else "dtype"
    for target in unlisted:
        with pytest.raises(sim.InvalidArgument, match=f"^{culprit} is .*{chip}"):
            sim.cast(zeros(source), target, saturate=True, chip=chip)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"x": [1.0]}, "^x has type list"),
        ({"x": 1.0}, "^x has type float"),
        ({"x": None}, "input x"),
        ({"x": np.zeros(2, bool)}, "^the dtype of x "),
        ({"dtype": "float17"}, "^dtype "),
        ({"dtype": None}, "^dtype "),
        ({"dtype": 5}, "^dtype "),
        ({"dtype": 28}, "^dtype "),
        ({"dtype": -1}, "^dtype "),
        ({"round_mode": "nearest"}, "^round_mode "),
        ({"round_mode": ""}, "^round_mode "),
        ({"saturate": None}, "^saturate "),
        ({"saturate": "false"}, "^saturate "),
        ({"chip": "ascend310"}, "chip"),
        ({"backend": "fortran"}, "backend"),
    ],
)
def test_a_bad_argument_is_named(change, message):
    with pytest.raises(sim.InvalidArgument, match=message):
        sim.cast(**{"x": zeros("float32"), "dtype": "float16", "saturate": True} | change)


def test_saturate_has_no_default():
    with pytest.raises(sim.InvalidArgument, match="attribute saturate"):
        bind("cast", {"x": zeros("float32")}, {"dtype": "float16"})


@pytest.mark.parametrize("shape", [(), (0,), (2, 0, 3)], ids=str)
def test_scalars_and_empty_tensors_are_accepted(shape):
    assert sim.cast(zeros("float32", shape), "float16", saturate=False).shape == shape
