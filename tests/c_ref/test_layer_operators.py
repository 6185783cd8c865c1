"""The layer operators through the C interface alone: worked examples, functions of one element, and refusals."""

from dataclasses import replace

import numpy as np
import pytest

from ascend_sim.chips.chip import ASCEND910B, ASCEND950
from ascend_sim.native._c_ref import ffi, lib
from ascend_sim.native.binding import constant, profile_struct
from tests import layer_requests as c
from tests.c_ref import layer_examples
from tests.c_ref.layer_examples import EXAMPLES, f32, i8


def test_the_worked_examples_as_arrays_and_element_by_element():
    singly = set()
    for request, outputs in layer_examples.requests():
        if one := c.element_by_element(request):
            assert c.served_singly(one) == outputs[0].ravel().tolist()
            singly.add(one.function)
    assert len(singly) == 5


def test_the_worked_examples_from_a_finished_sum():
    for request, (y,) in layer_examples.finished_sums():
        assert c.served_singly(request) == y, request.config


@pytest.mark.parametrize(
    ("sizes", "order"),
    [
        ((1, 256, 64, 64), "scales_first"),
        ((1, 257, 64, 64), "acc_first"),
        ((1, 16, 13000, 1500), "acc_first"),
        ((1, 16, 18944, 1500), "acc_first"),
        *((sizes, "scales_first") for sizes in [(2, 16, 13000, 1500), (1, 17, 13000, 1500), (1, 16, 13000, 1499)]),
        *((sizes, "scales_first") for sizes in [(1, 16, 12999, 1500), (1, 16, 18945, 1500)]),
    ],
)
def test_the_shape_decides_the_order_on_a2(sizes, order):
    (request,) = c.quant_batch_matmul(ASCEND910B, i8([[1]]), i8([[1]]), f32([1]), pertoken_scale=f32([1]), dtype=1)
    assert c.route(ASCEND910B, request.config, *sizes) == [lib.ASIM_PATH_VECTOR, constant("scale_order", order)]
    assert c.route(ASCEND950, request.config, *sizes) == [lib.ASIM_PATH_VECTOR, lib.ASIM_SCALE_ORDER_ACC_FIRST]


@pytest.mark.parametrize(("reading", "code"), [("positive", 0), ("signed", 8)])
def test_a_negative_nan_as_a_4_bit_float(reading, code):
    config = c.config_of("cast_with", [lib.ASIM_BFLOAT16, lib.ASIM_FLOAT4_E2M1FN, lib.ASIM_RINT, 0])
    profile, y = profile_struct(ASCEND950.with_readings(float4_nan=reading)), ffi.new("uint64_t *")
    assert (lib.asim_cast_one_with(profile, config, 0xFFC0, y), y[0]) == (lib.ASIM_OK, code)


def first_example(function):
    return next(request for request, _ in EXAMPLES if request.function == function)


def assert_refused(request, status):
    got, outputs = c.attempt(request)
    assert got == constant(status)
    assert all((y.view(np.uint8) == 0xA5).all() for y in outputs)


@pytest.mark.parametrize(
    ("function", "changes", "status"),
    [
        ("dynamic_quant", {"source": "float32"}, "bad_dtype"),
        ("dynamic_quant", {"target": "hifloat8", "chip": ASCEND910B}, "bad_dtype"),
        ("dynamic_quant", {"quant_mode": 1, "chip": ASCEND910B}, "bad_mode"),
        ("dynamic_quant", {"has_smooth_scales": 1}, "null_pointer"),
        *(("dynamic_quant", {"dst_type_max": code}, "bad_value") for code in (0x47000001, 0x7FC00000, 0xBF800000)),
        ("ascend_quant_v2", {"round_mode": "round"}, "bad_mode"),
        ("ascend_quant_v2", {"target": "uint8"}, "bad_dtype"),
        ("quantize", {"zero_point_dtype": "float16"}, "bad_dtype"),
        ("quantize", {"has_zero_points": 0}, "bad_mode"),
        ("ascend_anti_quant_v2", {"source": "hifloat8", "sqrt_mode": 1}, "bad_mode"),
        ("dequant_bias", {"target": "float32"}, "bad_dtype"),
        *(
            (function, {"chip": ASCEND910B}, "bad_dtype")
            for function in ("dynamic_mx_quant", "anti_mx_quant", "mmad_mx")
        ),
        *(("dynamic_mx_quant", {"blocksize": size}, "bad_size") for size in (0, 48, 1056)),
        ("dynamic_mx_quant", {"scale_alg": 1}, "bad_mode"),
        ("dynamic_mx_quant", {"scale_alg": 2, "blocksize": 64}, "bad_mode"),
        ("dynamic_mx_quant", {"dst_type_max": 0x40A00000}, "bad_value"),
        ("dynamic_mx_quant", {"max_low_bound": 0x3F800000}, "bad_value"),
        ("mmad_mx", {"b_dtype": "float4_e2m1fn"}, "bad_dtype"),
        ("quant_batch_matmul", {"chip": ASCEND910B}, "bad_dtype"),
        ("quant_batch_matmul", {"has_bias": 1}, "bad_dtype"),
        ("quant_batch_matmul", {"x2_dtype": "hifloat8"}, "bad_dtype"),
        ("quant_batch_matmul", {"group_m": 64}, "bad_size"),
        ("quant_batch_matmul", {"scale_order": 1}, "bad_mode"),
        ("quant_batch_matmul", {"path": "path_merged", "group_m": 0, "per_channel": 1}, "bad_mode"),
    ],
)
def test_a_bad_config_gives_a_status_and_writes_nothing(function, changes, status):
    request = first_example(function)
    names = [name for name, _ in ffi.typeof(c.config_of(function, [])).item.fields]
    fields = dict(zip(names, request.config, strict=True)) | changes
    config = [constant(fields[name]) if isinstance(fields[name], str) else fields[name] for name in names]
    assert_refused(replace(request, config=config, chip=fields.get("chip", request.chip)), status)


@pytest.mark.parametrize("function", sorted({request.function for request, _ in EXAMPLES}))
def test_a_missing_input_or_kernel_is_refused(function):
    request = first_example(function)
    assert c.attempt(request, kernel=3)[0] == lib.ASIM_BAD_KERNEL
    for at, codes in enumerate(request.inputs):
        if codes is not None:
            inputs = [*request.inputs[:at], None, *request.inputs[at + 1 :]]
            assert_refused(replace(request, inputs=inputs), "null_pointer")
