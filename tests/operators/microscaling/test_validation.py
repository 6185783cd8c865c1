"""What MX quantization and its casts refuse, by the argument's name."""

import numpy as np
import pytest

import ascend_sim as sim


def zeros(shape, dtype="bfloat16"):
    return np.zeros(shape, sim.dtype(dtype))


@pytest.mark.parametrize(
    ("x", "attrs", "named"),
    [
        (zeros(32), {"chip": "ascend910b"}, "chip"),
        (zeros(32, "int8"), {}, "the dtype of x"),
        (zeros(()), {}, "the shape of x"),
        (zeros((2,) * 8), {}, "the shape of x"),
        (zeros((0, 32)), {}, "the shape of x"),
        (zeros((32, 3)), {"axis": 0}, "the shape of x"),
        (zeros(30, "float32"), {}, "the shape of x"),
        (zeros((31, 2)), {"axis": 0, "scale_alg": 2}, "the shape of x"),
        (zeros(32), {"axis": 1}, "axis"),
        (zeros(32), {"dst_type": 34}, "dst_type"),
        (zeros(32), {"dst_type": 36, "round_mode": "floor"}, "round_mode"),
        (zeros(32), {"round_mode": "ceil"}, "round_mode"),
        *((zeros(32), {"blocksize": size}, "blocksize") for size in (0, 48, 1056)),
        (zeros(64, "float32"), {"blocksize": 64}, "blocksize"),
        (zeros(64), {"blocksize": 64, "scale_alg": 2}, "blocksize"),
        *((zeros(32), {"dst_type": to, "scale_alg": alg}, "scale_alg") for to, alg in ((40, 1), (41, 2), (35, 2))),
        *((zeros(32), {"dst_type_max": limit}, "dst_type_max") for limit in (5.9, 12.1, -6, np.nan, np.inf)),
        (zeros(32), {"max_low_bound": 1}, "max_low_bound"),
        *(
            (zeros(32), {"dst_type": 36, "scale_alg": 1, "max_low_bound": bound}, "max_low_bound")
            for bound in (-1, np.nan, 1e39)
        ),
    ],
)
def test_dynamic_mx_quant(x, attrs, named):
    with pytest.raises(sim.InvalidArgument, match=f"^{named} is .*allowed"):
        sim.dynamic_mx_quant(x, **attrs)


@pytest.mark.parametrize(
    ("changes", "named"),
    [
        ({"chip": "ascend910b"}, "chip"),
        ({"x": zeros((3, 96), "hifloat8")}, "the dtype of x"),
        ({"x": zeros((3, 95), "e1m2")}, "the shape of x"),
        ({"mxscale": zeros((3, 2, 2), "uint8")}, "the dtype of mxscale"),
        ({"mxscale": zeros((3, 3), "e8m0")}, "the shape of mxscale"),
        ({"axis": 0}, "axis"),
        ({"dst_type": 36}, "dst_type"),
    ],
)
def test_anti_mx_quant(changes, named):
    with pytest.raises(sim.InvalidArgument, match=f"^{named} is .*allowed"):
        sim.anti_mx_quant(**{"x": zeros((3, 96), "e4m3"), "mxscale": zeros((3, 2, 2), "e8m0")} | changes)


@pytest.mark.parametrize(
    ("source", "target", "chip"),
    [("float32", "e2m1", "ascend950"), ("float16", "e1m2", "ascend950"), ("bfloat16", "e8m0", "ascend910b")],
)
def test_casts_that_no_instruction_does(source, target, chip):
    with pytest.raises(sim.InvalidArgument, match=r"^dtype is"):
        sim.cast(zeros(2, source), target, saturate=True, chip=chip)
