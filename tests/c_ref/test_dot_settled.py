"""asim_dot_settled never vouches for a sum that Python's mask leaves open, and agrees with it on nearly all."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings

import ascend_sim as sim
from ascend_sim.calls.settling import derived_masks
from ascend_sim.chips.chip import ACCUMULATOR_FAMILY, HF32
from ascend_sim.datapath.codec import encode
from ascend_sim.native._c_ref import ffi, lib
from ascend_sim.native.binding import constant, profile_struct, struct
from ascend_sim.numbers.dtypes import from_codes
from ascend_sim.numbers.formats import FLOAT32, format_named
from ascend_sim.operators import bind
from ascend_sim.operators.mmad_mx.operator import sums_of
from tests.operators.test_sum_masks import fitted, with_ordinary_data
from tests.random_calls import calls, generators


def _buffer(codes):
    return ffi.NULL if codes is None else ffi.from_buffer(np.ascontiguousarray(codes))


def settled_in_c(call):
    hf32, chip, is_scaled = call.attrs.get("hf32"), call.chip, "a_scale" in call.inputs
    config = struct("asim_mmad_config", a_dtype=call.plan.a, b_dtype=call.plan.b, hf32=constant(hf32) if hf32 else 0)
    family = ACCUMULATOR_FAMILY.get(HF32 if hf32 else call.plan.a)
    evidence = constant("design", chip.status(f"accumulators.{family}")), chip.least_fraction_bits.get(family, 0)
    a, b, found = call.codes("a"), call.codes("b"), np.zeros(call.lead_type.shape, bool)
    bias = np.broadcast_to(call.codes("bias") if "bias" in call.inputs else 0x80000000 * is_scaled, found.shape)
    sums, answer = sums_of(call) if is_scaled and a.size and b.size else None, ffi.new("int32_t *")
    for i, j in np.ndindex(found.shape):
        scales = (sums.a_scale[i], sums.b_scale[:, j]) if sums else [np.zeros(1)] * 2 if is_scaled else (None, None)
        buffers = map(_buffer, (a[i], b[:, j], *scales))
        assert not lib.asim_dot_settled(
            profile_struct(chip), config, *evidence, len(b), *buffers, int(bias[i, j]), answer
        )
        found[i, j] = answer[0]
    return found


@pytest.mark.parametrize("op", ["mmad", "mmad_mx"])
def test_it_is_sound_and_nearly_complete(op):
    seen = Counter()

    @settings(max_examples=2 * settings().max_examples)
    @given(calls(op), generators)
    def sound(call, rng):
        call = call.under(fitted(rng, call.chip))
        call = with_ordinary_data(rng, call) if rng.random() < 0.5 else call
        call = next(call.pieces(40)).call
        in_c, in_python = settled_in_c(call), ~derived_masks(call)["y"].open
        assert not (in_c & ~in_python).any()
        y = call.under(call.chip.with_readings(runtime_saturation="off")).results(None)[0]
        seen.update(zip(in_c[np.isfinite(y)].tolist(), in_python[np.isfinite(y)].tolist(), strict=True))

    sound()
    assert min(seen[True, True], seen[False, False]) > 100
    assert seen[False, True] <= seen[True, True] / 100


@pytest.mark.parametrize(
    ("operand", "hf32"),
    [("float16", None), ("bfloat16", None), ("e4m3", None), ("float32", None), ("float32", "round")],
)
def test_it_equals_the_mask_on_normal_data(operand, hf32):
    rng, fmt = np.random.default_rng(0), format_named(operand)
    shapes = {"a": (6, 200), "b": (200, 8)}
    inputs = {name: from_codes(encode(rng.normal(size=shape) * 8, fmt), fmt) for name, shape in shapes.items()}
    call = bind("mmad", inputs, {"hf32": hf32})
    in_python = sim.settled("mmad", *inputs.values(), hf32=hf32)["y"]
    assert in_python.any()
    np.testing.assert_array_equal(settled_in_c(call), in_python)


@pytest.mark.parametrize(
    ("status", "changes"),
    [
        ("bad_mode", {"design_status": 3}),
        ("bad_value", {"bits": 12}),
        ("bad_size", {"k": -1}),
        ("null_pointer", {"a": ffi.NULL}),
        ("null_pointer", {"profile": ffi.NULL}),
        ("bad_dtype", {"a_scale": ffi.from_buffer(bytes(2))}),
    ],
)
def test_a_bad_call_returns_a_status_and_writes_nothing(status, changes):
    one, answer = _buffer(np.ones(1, np.float32)), ffi.new("int32_t *", 7)
    config = struct("asim_mmad_config", a_dtype=FLOAT32, b_dtype=FLOAT32)
    arguments = {"profile": profile_struct(sim.load_chip("ascend950")), "config": config, "design_status": 0, "bits": 0}
    arguments |= {"k": 1, "a": one, "b": one, "a_scale": ffi.NULL, "b_scale": ffi.NULL}
    assert (lib.asim_dot_settled(*(arguments | changes).values(), 0, answer), answer[0]) == (constant(status), 7)
    assert (lib.asim_dot_settled(*arguments.values(), 0, answer), answer[0]) == (lib.ASIM_OK, 1)
