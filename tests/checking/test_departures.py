"""The documents' and scripts' ways of computing a layer, written out in NumPy, are each named."""

import ml_dtypes
import numpy as np
import pytest

import ascend_sim as sim

BF16, E4M3 = ml_dtypes.bfloat16, ml_dtypes.float8_e4m3fn
RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(32, 32)).astype(np.float32)
A, B = (RANDOM.integers(-128, 128, (32, 32), np.int8) for _ in range(2))
SUMS, SCALES = A.astype(np.int32) @ B, (1 + RANDOM.random(32, np.float32)) / 1024


def to_int8(values):
    return np.rint(values).clip(-128, 127).astype(np.int8)


def chain(a, b):
    total = np.zeros((len(a), b.shape[1]), np.float32)
    for column, row in zip(a.T.astype(np.float32), b.astype(np.float32), strict=True):
        total = total + np.outer(column, row)
    return total


def script_scales_in_bfloat16():
    inputs = {"x1": A, "x2": B, "scale": SCALES.astype(BF16), "bias": X[0].astype(BF16)}
    return "quant_batch_matmul", inputs, {"dtype": "bfloat16"}, [SUMS.astype(BF16) * inputs["scale"] + inputs["bias"]]


def documented_offset_added():
    scales, offset = np.full(32, 2.0**-10, np.float32), np.rint(9 * X[0])
    inputs = {"x1": A, "x2": B, "scale": sim.trans_quant_param_v2(scales), "offset": offset}
    return "quant_batch_matmul", inputs, {"dtype": "int8"}, [to_int8(np.rint(SUMS / 1024) + offset)]


def script_chain_then_bias():
    a, b = (np.exp(3 * RANDOM.normal(size=shape)).clip(0, 400).astype(E4M3) for shape in ((8, 128), (128, 32)))
    ones = (np.full(shape, 127, np.uint8).view(ml_dtypes.float8_e8m0fnu) for shape in ((8, 4), (4, 32)))
    inputs = {"a": a, "b": b, "bias": 1000 * X[0]} | dict(zip(("a_scale", "b_scale"), ones, strict=True))
    return "mmad_mx", inputs, {}, [chain(a, b) + inputs["bias"]]


def script_divides_for_dynamic_scale_on_a2():
    x = X.astype(BF16).astype(np.float32)
    scale = np.abs(x).max(axis=1) / np.float32(127)
    return "dynamic_quant", {"x": x.astype(BF16)}, {}, [to_int8(x / scale[:, np.newaxis]), scale]


def older_drops_quant_mode():
    x = X.astype(BF16)
    return "dynamic_quant_v2", {"x": x}, {"quant_mode": "perchannel"}, sim.dynamic_quant_v2(x)


def older_drops_axis():
    return "ascend_quant_v2", {"x": X, "scale": 30 * X[0]}, {"axis": -2}, [to_int8(X * (30 * X[0]))]


def divides_by_scale():
    return "ascend_quant_v2", {"x": X, "scale": 16 * SCALES}, {}, [to_int8(X / (16 * SCALES))]


def multiplies_by_scale():
    return "quantize", {"x": X, "scales": 8192 * SCALES}, {"dtype": "int8"}, [to_int8(X * (8192 * SCALES))]


@pytest.mark.parametrize(
    "departure",
    [
        script_scales_in_bfloat16,
        documented_offset_added,
        script_chain_then_bias,
        script_divides_for_dynamic_scale_on_a2,
        older_drops_quant_mode,
        older_drops_axis,
        divides_by_scale,
        multiplies_by_scale,
    ],
)
def test_it_is_the_first_cause(departure):
    op, inputs, attrs, outputs = departure()
    chip = "ascend910b" if departure.__name__.endswith("_on_a2") else "ascend950"
    got = dict(zip(("y", "scale", "offset"), outputs, strict=False))
    first = sim.check_op(op, inputs, attrs, got=got, chip=chip, explain=True).cases[0].explanations[0]
    assert (first.name, first.complete) == (departure.__name__, True)


def test_a_fault_that_was_fitted_to_a_dump_gives_a_repro(tmp_path):
    x = np.ones((3, 32), np.float16)
    y, mxscale = sim.dynamic_mx_quant(x)
    mxscale.view(np.uint8)[1, 0, 1] = 1
    report = sim.check_op("dynamic_mx_quant", {"x": x}, got={"y": y, "mxscale": mxscale}, repro=tmp_path / "repro")
    assert report.exit_code == 1
    assert sim.check(tmp_path / "repro").exit_code == 0


@pytest.mark.parametrize(
    "change",
    [{"x2": np.zeros((32, 32), ml_dtypes.int4)}, {"scale": np.ones((2, 32), np.float32)}],
    ids=["int4", "blocks"],
)
def test_another_kernels_call_is_refused_as_not_modelled(change):
    with pytest.raises(sim.InvalidArgument, match="not modelled"):
        sim.quant_batch_matmul(**{"x1": A, "x2": B, "scale": SCALES} | change, dtype="bfloat16")


def test_a_bias_added_last_is_named_before_other_makers_designs():
    a = np.zeros((1, 32), np.float16)
    a[0, ::16] = 3
    inputs = {"a": a, "b": np.ones((32, 1), np.float16), "bias": np.float32([2**24])}
    report = sim.check_op("mmad", inputs, got={"y": np.uint32([[0x4B800003]])}, explain=True)
    assert "follows from: the bias added last" in str(report)
