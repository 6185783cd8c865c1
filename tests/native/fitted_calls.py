"""Calls under fitted profiles, on data that the kernels take themselves and on which the readings disagree."""

import functools
import itertools
from dataclasses import replace

import numpy as np

from ascend_sim.calls.quantizers import float8_types, shape_along
from ascend_sim.calls.settling import derived_masks
from ascend_sim.chips.chip import ASCEND910B, ASCEND950
from ascend_sim.chips.questions import QUESTIONS
from ascend_sim.datapath.codec import encode
from ascend_sim.datapath.group.model import repeat
from ascend_sim.numbers.dtypes import code_dtype, from_codes
from ascend_sim.numbers.formats import BFLOAT16, E8M0, FLOAT16, FLOAT32, INT4, INT8, format_named
from ascend_sim.numbers.rounding import largest_finite
from ascend_sim.numbers.values import decode
from ascend_sim.operators import bind
from ascend_sim.operators.dequant.operator import BIASES, WEIGHT_SCALES
from ascend_sim.operators.dynamic_quant.operator import QUANT_MODES
from ascend_sim.operators.microscaling.operator import SCALE_ALGS, WIDE_TYPES, round_modes
from ascend_sim.operators.static_quant import operator as static
from ascend_sim.operators.static_quant.operator import ASCEND_QUANT_V2, QUANTIZE
from tests.native.elementwise_calls import BOTH, LENGTHS, block_quant_modes, cast_attributes, fixpipe_modes
from tests.random_calls import any_profile, assert_same_codes, choose, tensor, words


def under_a_fitted_profile(rng, call):
    """Any readings, of which none, a few or most are known."""
    share = choose(rng, [0, 0, 0.3, 0.8])
    chip = any_profile(rng, call.chip) if rng.random() < 0.8 else call.chip
    return call.under(replace(chip, measured=frozenset(name for name in QUESTIONS if rng.random() < share)))


def casts_at_the_edges(rng):
    for source in map(format_named, ("float32", "float16", "bfloat16", "hifloat8", "e5m2", "e4m3")):
        for attrs in cast_attributes(source):
            x = tensor(rng, source, (choose(rng, LENGTHS[5:-3]),))
            yield under_a_fitted_profile(rng, bind("cast", {"x": x}, attrs))


def accumulators_near_ties(rng, source, scales, rows):
    """Their products lie within a few ulps of a number that has 2 to 12 significant bits."""
    shape = rows, len(scales)
    ties = (rng.integers(1 << 11, 1 << 12, shape) >> rng.integers(0, 11, shape) | 1) * rng.choice([-1.0, 1.0], shape)
    values = ties * 2.0 ** rng.integers(-8, choose(rng, [2, 7]), shape) / scales
    codes = encode(values, source, saturate=True)
    return from_codes(codes + rng.integers(-2, 3, shape).astype(np.uint32) * (codes << 1 > 4), source)


def fixpipes_near_ties(rng):
    """A row's questions must be found in that row, since a long call would find them all by chance."""
    for (chip, mode, attrs), relu in itertools.product(fixpipe_modes(), BOTH):
        source, n = format_named(mode.source), choose(rng, LENGTHS[:12])
        scales = rng.integers(1 << 10, 1 << 11, n) * 2.0 ** rng.integers(-32, -12, n) if mode.scaled else np.ones(n)
        upper = words(rng, n) & np.uint64(0xFFFFFFEF00000000 if rng.random() < 0.7 else 0xFFFFFFFF00000000)
        acc = accumulators_near_ties(rng, source, scales, 1 + 1200 // n)
        acc.view(np.uint32)[rng.random(acc.shape) < 0.02] = choose(rng, [0, 1 << 31])
        inputs = {"acc": acc, "scale": upper | encode(scales, FLOAT32) if mode.scaled else None}
        call = bind("fixpipe", inputs, attrs | {"relu": relu, "saturate": choose(rng, BOTH)}, chip)
        call = under_a_fitted_profile(rng, call)
        yield call
        yield call.with_inputs({"acc": acc[:1]})


def beside(rng, values, fmt):
    """The nearest codes, some of which are moved by up to 3 ulps."""
    codes = encode(values, fmt, saturate=True)
    steps = rng.integers(-3, 4, codes.shape) * (rng.random(codes.shape) < choose(rng, [0, 0.5])) * (values != 0)
    return from_codes(codes + steps.astype(codes.dtype), fmt)


def ties_of(rng, target, shape):
    """The target's values and the ties between them. An integer's reach a little past its range."""
    if not target.is_float:
        reach = min(target.integer_range[1] + 2, 300)
        return rng.integers(-2 * reach, 2 * reach + 1, shape) / 2
    values = decode(np.arange(1 << target.bits).astype(code_dtype(target)), target)
    values = np.unique(values[np.isfinite(values)])
    return rng.choice(np.r_[values, (values[1:] + values[:-1]) / 2], shape)


def factors(rng, shape):
    """Long, short or a power of two; near 1, or near the ends of what the kernels take."""
    fractions = choose(rng, [rng.random(shape), rng.integers(0, 4, shape) / 4, rng.integers(-2, 3, shape) * 2.0**-23])
    return (1 + fractions) * 2.0 ** (rng.integers(-4, 2, shape) + choose(rng, [0, 0, 0, 0, -40, 38, -58]))


def blank(fmt, shape):
    return from_codes(np.zeros(shape, code_dtype(fmt)), fmt)


def grouped_quantizers(rng):
    """Calls on a stand-in for x, each with the shape of a group."""
    for chip, source, attrs in block_quant_modes():
        features = chip.features.block_quant
        group = choose(rng, features.row_block_sizes[:2]), choose(rng, features.col_block_sizes)
        attrs |= {"row_block_size": group[0], "col_block_size": group[1], "min_scale": choose(rng, [0, 0, 0.75, 3, 5])}
        x = blank(source, (3, choose(rng, LENGTHS[:-2])))
        yield bind("dynamic_block_quant", {"x": x}, attrs, chip), group
    for chip, mode, symmetric in itertools.product((ASCEND950, ASCEND910B), QUANT_MODES, BOTH):
        for target in (INT8, INT4, *float8_types(chip)):
            shape = choose(rng, [2, 5]), choose(rng, LENGTHS[:-2]) + (target == INT4)
            inputs = {"x": blank(choose(rng, [FLOAT16, BFLOAT16]), (shape[0], shape[1] & -(1 + (target == INT4))))}
            attrs = {"dst_type": target.name, "is_symmetrical": symmetric}
            attrs |= {"quant_mode": mode if chip == ASCEND950 else "pertoken"}
            attrs |= {"dst_type_max": choose(rng, [0, 15])} if target.kind == "tapered" else {}
            call = bind("dynamic_quant_v2", inputs, attrs, chip)
            yield call, call.plan.group(call.lead_type.shape)
    for source, (target, algs) in itertools.product(WIDE_TYPES, SCALE_ALGS.items()):
        for alg in algs:
            axis, size = choose(rng, [0, 1]), 32 if source == FLOAT32 or alg == 2 else choose(rng, [32, 96, 1024])
            attrs = {"dst_type": target.name, "scale_alg": alg, "axis": axis, "blocksize": size}
            attrs |= {"round_mode": choose(rng, round_modes(target)), "dst_type_max": choose(rng, [0, 9]) * (alg == 2)}
            shape = (3, 2 * choose(rng, LENGTHS[3:-3])) if axis else (choose(rng, [33, 65]), choose(rng, [2, 66]))
            call = bind("dynamic_mx_quant", {"x": blank(source, shape)}, attrs)
            yield call, call.plan.block(2)


def groups_near_ties(rng):
    for call, group in grouped_quantizers(rng):
        (target, shape), source = call.lead_type, call.plan.source
        top = getattr(call.plan, "full_scale", None) or largest_finite(target)
        ties = np.clip(ties_of(rng, target, shape), -top, top)
        ties[rng.random(shape) < 0.05] = -top - (not target.is_float and not getattr(call.plan, "symmetric", True))
        ties[:: group[0], :: group[1]] = top
        scales = repeat(factors(rng, [-(-size // step) for size, step in zip(shape, group, strict=True)]), shape, group)
        scales *= choose(rng, [1, 1, 1, 1, 2.0**-122])  # where a step may flush
        inputs = {"x": beside(rng, ties * scales, source)}
        if call.op.name == "dynamic_quant_v2" and rng.random() < 0.3:
            inputs["smooth_scales"] = beside(rng, np.full(shape[call.plan.long_axis(2)], factors(rng, ())), source)
        yield under_a_fitted_profile(rng, call.with_inputs(inputs))


def groups_of_any_range(rng):
    """Long rows whose elements lie far below their group's largest: as far as a quotient's underflow, or subnormal."""
    for call, group in grouped_quantizers(rng):
        source, (rows, columns) = call.plan.source, call.lead_type.shape
        if source == FLOAT16 or rng.random() < 0.5:
            continue
        shape = (2, choose(rng, [4608, 4226])) if group[0] == 1 and rng.random() < 0.5 else (rows, columns)
        top = choose(rng, [-118, -50, 0, 50, 127])
        depths = rng.choice(
            [0, 3, 10, choose(rng, [20, 126 + top, 130 + top]), *choose(rng, [[], range(116, 146)])], shape
        )
        values = rng.uniform(-2, 2, shape) * 2.0 ** (top - depths)
        values[:, : choose(rng, [0, 0, 256])] *= choose(rng, [0, 2.0 ** (-128 - top)])
        x = from_codes(encode(values, source, saturate=True), source)
        yield under_a_fitted_profile(rng, call.op.bind({"x": x}, call.attrs, call.chip))


def given_scales_near_ties(rng):
    for chip, op, has_offset in itertools.product((ASCEND950, ASCEND910B), (ASCEND_QUANT_V2, QUANTIZE), BOTH):
        for target, axis in itertools.product(static.targets(op, chip), (-1, -2)):
            shape = choose(rng, [1, 3, 9]), 2 * choose(rng, LENGTHS[:-5])
            along = shape_along(axis % 2, shape) if rng.random() < 0.8 else (1, 1)
            scale = np.float32(factors(rng, along) * rng.choice([-1, 1], along))
            offset = np.float32(rng.normal(size=along) * choose(rng, [1, 100, 2**21, 2**28]) * has_offset)
            if op is QUANTIZE:
                attrs, gain, offset = {"dtype": target.name}, 1 / np.float64(scale), offset.astype(np.int32)
            else:
                attrs = {"dst_type": target.name, "round_mode": choose(rng, static.round_modes(target))}
                attrs["sqrt_mode"] = choose(rng, BOTH)
                gain = np.float64(scale) ** (1 + attrs["sqrt_mode"])
            x = beside(rng, (ties_of(rng, target, shape) - offset) / gain, FLOAT32)
            inputs = dict(zip(op.input_names, (x, scale, offset if has_offset else None), strict=True))
            yield under_a_fitted_profile(rng, op.bind(inputs, attrs | {"axis": axis}, chip))


def dequantizers_near_ties(rng):
    """With an offset, fusing decides; without, the range of float16 does."""
    for chip, (target, weights), bias in itertools.product((ASCEND950, ASCEND910B), WEIGHT_SCALES.items(), BIASES):
        m, n = choose(rng, [1, 5]), choose(rng, LENGTHS[:-3])
        x, weight = (
            rng.integers(-(2**26), 2**26, (m, n)) >> rng.integers(0, 24, n),
            beside(rng, factors(rng, n), weights),
        )
        tokens = np.float32(factors(rng, m))
        products = x[0] * np.float64(weight) * tokens[0]
        ties = (2 * rng.integers(1 << target.fraction_bits, 2 << target.fraction_bits, n) + 1) * 2.0**-9
        inputs = {"x": np.int32(x), "weight_scale": weight, "activate_scale": tokens}
        inputs["bias"] = beside(rng, ties - products, bias)
        yield under_a_fitted_profile(rng, bind("dequant_bias", inputs, {"output_dtype": target.name}, chip))
        source = choose(rng, [INT8, *float8_types(chip)])
        inputs = {"x": tensor(rng, source, (m, n))} | {
            name: np.float32(factors(rng, n) * 300) for name in ("scale", "offset")
        }
        attrs = {"dst_type": target.name, "sqrt_mode": source == INT8 and choose(rng, BOTH)}
        yield under_a_fitted_profile(rng, bind("ascend_anti_quant_v2", inputs, attrs, chip))
    for source, target in itertools.product(SCALE_ALGS, WIDE_TYPES):
        n = 2 * choose(rng, LENGTHS[:-3])
        scales = from_codes(rng.choice(np.uint8([0, 1, 66, 100, 112, 127, 140, 254, 255]), (2, -(-n // 64), 2)), E8M0)
        inputs = {"x": tensor(rng, source, (2, n)), "mxscale": scales}
        yield under_a_fitted_profile(rng, bind("anti_mx_quant", inputs, {"dst_type": target.name}))


FITTED = (casts_at_the_edges, fixpipes_near_ties, groups_near_ties, groups_of_any_range)
FITTED += (given_scales_near_ties, dequantizers_near_ties)


@functools.cache
def fitted_samples():
    """Calls with the model's codes, and for each output a byte that says whether an element is settled."""
    rng = np.random.default_rng(17)
    return [
        (call, call.run("numpy"), {name: np.uint8(~mask.open) for name, mask in derived_masks(call, "numpy").items()})
        for family in FITTED
        for call in family(rng)
    ]


def assert_gives_fitted_codes(run):
    for call, codes, _ in fitted_samples():
        assert_same_codes(call, run(call), codes)


def assert_gives_fitted_masks(run):
    for call, _, settled in fitted_samples():
        assert_same_codes(call, run(call), settled)
