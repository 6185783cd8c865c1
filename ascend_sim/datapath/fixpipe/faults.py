"""Faults in the Fixpipe."""

from collections.abc import Callable

import numpy as np

from ascend_sim.chips.questions import Readings
from ascend_sim.datapath.convert import model as conversion
from ascend_sim.datapath.fault import UnitFault, Use, after, before, runs, skipped
from ascend_sim.datapath.fixpipe import model as stages
from ascend_sim.datapath.scale.model import FP19
from ascend_sim.datapath.stages import Replacements
from ascend_sim.numbers.dtypes import Array
from ascend_sim.numbers.formats import BFLOAT16, FLOAT16, FLOAT32, Format
from ascend_sim.numbers.rounding import largest_finite, nearest, toward_zero
from ascend_sim.numbers.scale_word import OFFSET
from ascend_sim.numbers.values import decode

_SCALED, _BYTES = runs(stages.unpack_scale), runs(stages.to_byte)


def _writes(fmt: Format) -> Use:
    return runs(stages.choose_edges, lambda plan, _: plan.target == fmt)


def _offset_before_rounding(product: Array, words: Array, readings: Readings) -> Array:
    moved = stages.round_to_integer(product + stages.unpack_offset(words))
    return stages.write_byte(stages.clamp_to_byte(moved, stages.unpack_signed(words)), product, readings.byte_nan)


def _range_tested_first(codes: Array, product: Array, words: Array, _: Readings) -> Array:
    top, moved = np.where(stages.unpack_signed(words), 127, 255), product + stages.unpack_offset(words)
    carries = (moved < top + 1) & (stages.round_to_integer(product) + stages.unpack_offset(words) == top + 1)
    return codes + carries.astype(codes.dtype)


def _scale(change: Callable[[Array], Array]) -> Replacements:
    """`change` takes the float32 in the word's low half."""
    return {stages.unpack_scale: lambda words, _: change(decode(words.astype(np.uint32), FLOAT32))}


def _product(change: Callable[[Array], Array]) -> Replacements:
    return after(stages.round_product, lambda product, *_: change(product))


def _via(fmt: Format) -> UnitFault:
    return UnitFault(f"product_via_{fmt}", f"product rounded via {fmt}", _product(lambda p: nearest(p, fmt)), _SCALED)


def _clipped(values: Array, *_: object) -> Array:
    return np.clip(values, -largest_finite(FLOAT16), largest_finite(FLOAT16))


FAULTS = (
    UnitFault(
        "scale_not_cut",
        "scale not cut to fp19: all 32 low bits of the word are used, as in the vendor's script",
        _scale(lambda m: m),
    ),
    UnitFault("scale_dropped", "the scale dropped: the accumulator is multiplied by 1", _scale(np.ones_like)),
    UnitFault("scale_rounded", "scale rounded to fp19 instead of cut", _scale(lambda m: nearest(m, FP19))),
    UnitFault(
        "scale_cut_to_bfloat16",
        "scale cut to 7 fraction bits instead of 10",
        _scale(lambda m: toward_zero(m, BFLOAT16)),
    ),
    UnitFault(
        "scale_last_bit_lost",
        "bit 13 of the word, the scale's last, ignored",
        before(stages.unpack_scale, lambda words, _: words & ~np.uint64(1 << 13)),
    ),
    UnitFault(
        "scale_sign_ignored",
        "the scale's sign ignored",
        after(stages.unpack_scale, lambda m, *_: np.abs(m)),
    ),
    *map(_via, (FLOAT16, BFLOAT16)),
    UnitFault(
        "product_cut_to_fp19",
        "product keeps only 10 fraction bits",
        _product(lambda p: toward_zero(p, FP19)),
        _SCALED,
    ),
    UnitFault(
        "accumulator_via_fp19",
        "accumulator rounded to 11 bits before the scale",
        before(stages.multiply, lambda x, *_: nearest(x, FP19)),
        _SCALED,
    ),
    UnitFault(
        "accumulator_read_unsigned",
        "the int32 accumulator read as unsigned",
        before(stages.int_to_float, lambda x, _: x % 2**32),
    ),
    UnitFault("unsigned_offset", "the word's offset read as unsigned", {stages.unpack_offset: OFFSET.read}),
    UnitFault(
        "offset_8_bits",
        "the word's offset read as 8 bits instead of 9",
        after(stages.unpack_offset, lambda offsets, _: (offsets + 128) % 256 - 128),
    ),
    UnitFault("offset_ignored", "the word's offset ignored", skipped(stages.add_offset)),
    UnitFault("offset_subtracted", "the word's offset subtracted", {stages.add_offset: np.subtract}),
    UnitFault(
        "nine_bit_clamp_missing",
        "no 9-bit clamp before the offset",
        skipped(stages.clamp_to_nine_bits),
    ),
    UnitFault("offset_before_rounding", "offset added before rounding", {stages.to_byte: _offset_before_rounding}),
    UnitFault(
        "byte_clamp_before_offset",
        "clamped to 8 bits before the offset",
        {stages.clamp_to_nine_bits: lambda whole: whole.clip(-128, 127)},
    ),
    UnitFault("byte_wraps", "a byte wraps instead of clamping", skipped(stages.clamp_to_byte)),
    UnitFault(
        "byte_range_tested_before_rounding",
        "a byte's range tested before rounding, so that the rounding's carry wraps",
        after(stages.to_byte, _range_tested_first),
    ),
    UnitFault(
        "byte_symmetric_clamp",
        "a signed byte clamps at -127",
        after(stages.clamp_to_byte, lambda y, *_: np.maximum(y, -127)),
    ),
    UnitFault(
        "relu_after_scale",
        "ReLU applied after the scale",
        {stages.relu: lambda x, product, readings: stages.relu.correct(product, product, readings)},
    ),
    UnitFault(
        "relu_last",
        "ReLU applied last, after the offset",
        {stages.relu: lambda x, product, _: product, **before(stages.clamp_to_byte, lambda y, _: np.maximum(y, 0))},
        lambda steps: runs(stages.relu)(steps) and _BYTES(steps),
    ),
    UnitFault(
        "script_clips_bfloat16",
        "vendor's convolution script: bfloat16 clipped at 65504",
        before(conversion.round_value, _clipped),
        _writes(BFLOAT16),
    ),
    UnitFault(
        "script_clips_float16",
        "vendor's convolution script: float16 overflow clipped",
        before(conversion.round_value, _clipped),
        _writes(FLOAT16),
        question="finite_overflow",
    ),
)
