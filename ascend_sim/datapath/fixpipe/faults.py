"""Faults in the Fixpipe."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ascend_sim.dtypes import Array
from ascend_sim.formats import BFLOAT16, FLOAT16, FLOAT32, INT8, INT32, UINT8, Format
from ascend_sim.model import conversion
from ascend_sim.model import dequant as stages
from ascend_sim.model.packing import FP19
from ascend_sim.model.rounding import largest_finite, nearest, toward_zero
from ascend_sim.model.scale_word import OFFSET
from ascend_sim.model.values import decode
from ascend_sim.ops import Call
from ascend_sim.verify.faults.fault import (
    Fault,
    Replacements,
    Site,
    after,
    before,
    has,
    skipped,
    target,
    with_attrs,
    with_input,
    writes,
)

BOTH = ("fixpipe", "quant_conv3d")
_FIXPIPE = ("fixpipe",)
_BYTES = writes(INT8, UINT8)


def _scale(change: Callable[[Array], Array]) -> Replacements:
    """`change` takes the float32 in the word's low half."""
    return {stages.unpack_scale: lambda words, _: change(decode(words.astype(np.uint32), FLOAT32))}


def _product(change: Callable[[Array], Array]) -> Replacements:
    return after(stages.round_product, lambda product, *_: change(product))


def _via(fmt: Format) -> Fault:
    return Fault(
        f"product_via_{fmt}", f"product rounded via {fmt}", BOTH, _product(lambda p: nearest(p, fmt)), has("scale")
    )


def _offsets(site: Site) -> Array:
    return stages.unpack_offset.correct(site.piece.call.codes("scale"))


def _offset_before_rounding(site: Site) -> Replacements:
    return {
        **before(stages.round_to_integer, lambda p: p + _offsets(site)),
        **skipped(stages.add_offset),
        **skipped(stages.clamp_to_nine_bits),
    }


def _script_deqf16(site: Site) -> Replacements:
    return _product(lambda p: np.clip(np.rint(p), -256, 255) + OFFSET.read(site.piece.call.codes("scale")))


def _per_channel(call: Call[Any]) -> bool:
    return "scale" in call.inputs and call.inputs["scale"].size > 1


def _with_relu(call: Call[Any]) -> bool:
    return call.plan.relu


def _scaled_to_float(call: Call[Any]) -> bool:
    return "scale" in call.inputs and target(call).is_float


def _from_int32(call: Call[Any]) -> bool:
    return getattr(call.plan, "fixpipe", call.plan).source == INT32 and "scale" in call.inputs


def _clipped(values: Array, *_: object) -> Array:
    return np.clip(values, -largest_finite(FLOAT16), largest_finite(FLOAT16))


FAULTS = (
    Fault(
        "scale_not_cut",
        "scale not cut to fp19: all 32 low bits of the word are used, as in the vendor's script",
        BOTH,
        _scale(lambda m: m),
        has("scale"),
    ),
    Fault(
        "scale_rounded", "scale rounded to fp19 instead of cut", BOTH, _scale(lambda m: nearest(m, FP19)), has("scale")
    ),
    Fault(
        "scale_cut_to_bfloat16",
        "scale cut to 7 fraction bits instead of 10",
        BOTH,
        _scale(lambda m: toward_zero(m, BFLOAT16)),
        has("scale"),
    ),
    Fault(
        "scale_last_bit_lost",
        "bit 13 of the word, the scale's last, ignored",
        BOTH,
        applies=has("scale"),
        recall=with_input("scale", lambda words: words & ~np.uint64(1 << 13)),
    ),
    Fault(
        "scale_sign_ignored",
        "the scale's sign ignored",
        BOTH,
        after(stages.unpack_scale, lambda m, *_: np.abs(m)),
        has("scale"),
    ),
    Fault(
        "first_word_for_all",
        "the first channel's scale word used for every channel",
        BOTH,
        applies=_per_channel,
        recall=with_input("scale", lambda words: words[:1].repeat(len(words))),
    ),
    Fault(
        "word_of_previous_channel",
        "each channel takes the previous channel's scale word",
        BOTH,
        applies=_per_channel,
        recall=with_input("scale", lambda words: np.roll(words, 1)),
    ),
    Fault(
        "word_of_next_channel",
        "each channel takes the next channel's scale word",
        BOTH,
        applies=_per_channel,
        recall=with_input("scale", lambda words: np.roll(words, -1)),
    ),
    Fault(
        "words_repeat_every_16",
        "the scale words of the first 16 channels reused for the rest",
        BOTH,
        applies=_per_channel,
        recall=with_input("scale", lambda words: np.resize(words[:16], len(words))),
    ),
    *map(_via, (FLOAT16, BFLOAT16)),
    Fault(
        "product_cut_to_fp19",
        "product keeps only 10 fraction bits",
        BOTH,
        _product(lambda p: toward_zero(p, FP19)),
        has("scale"),
    ),
    Fault(
        "accumulator_via_fp19",
        "accumulator rounded to 11 bits before the scale",
        BOTH,
        before(stages.multiply, lambda x, *_: nearest(x, FP19)),
        has("scale"),
    ),
    Fault(
        "accumulator_read_unsigned",
        "the int32 accumulator read as unsigned",
        BOTH,
        before(stages.int_to_float, lambda x, _: x % 2**32),
        _from_int32,
    ),
    Fault(
        "unsigned_offset", "the word's offset read as unsigned", _FIXPIPE, {stages.unpack_offset: OFFSET.read}, _BYTES
    ),
    Fault(
        "offset_8_bits",
        "the word's offset read as 8 bits instead of 9",
        _FIXPIPE,
        after(stages.unpack_offset, lambda offsets, _: (offsets + 128) % 256 - 128),
        _BYTES,
    ),
    Fault("offset_ignored", "the word's offset ignored", _FIXPIPE, skipped(stages.add_offset), _BYTES),
    Fault("offset_subtracted", "the word's offset subtracted", _FIXPIPE, {stages.add_offset: np.subtract}, _BYTES),
    Fault(
        "nine_bit_clamp_missing",
        "no 9-bit clamp before the offset",
        _FIXPIPE,
        skipped(stages.clamp_to_nine_bits),
        _BYTES,
    ),
    Fault("offset_before_rounding", "offset added before rounding", _FIXPIPE, _offset_before_rounding, _BYTES),
    Fault(
        "byte_clamp_before_offset",
        "clamped to 8 bits before the offset",
        _FIXPIPE,
        {stages.clamp_to_nine_bits: lambda whole: whole.clip(-128, 127)},
        _BYTES,
    ),
    Fault(
        "offset_added_to_floats",
        "the word's offset added to a float output",
        BOTH,
        lambda site: _product(lambda p: np.where(_offsets(site) == 0, p, p + _offsets(site))),
        _scaled_to_float,
    ),
    Fault("byte_wraps", "a byte wraps instead of clamping", _FIXPIPE, skipped(stages.clamp_to_byte), _BYTES),
    Fault(
        "byte_symmetric_clamp",
        "a signed byte clamps at -127",
        _FIXPIPE,
        after(stages.clamp_to_byte, lambda y, *_: np.maximum(y, -127)),
        _BYTES,
    ),
    Fault(
        "sign_bit_ignored",
        "the output's type, not bit 46, decides a byte's range",
        _FIXPIPE,
        lambda site: {stages.unpack_signed: lambda _: np.array(target(site.whole) == INT8)},
        _BYTES,
    ),
    Fault("relu_ignored", "ReLU ignored", _FIXPIPE, applies=_with_relu, recall=with_attrs(relu=False)),
    Fault(
        "relu_after_scale",
        "ReLU applied after the scale",
        _FIXPIPE,
        {stages.relu: lambda x, product, readings: stages.relu.correct(product, product, readings)},
        _with_relu,
    ),
    Fault(
        "relu_last",
        "ReLU applied last, after the offset",
        _FIXPIPE,
        {stages.relu: lambda x, product, _: product, **before(stages.clamp_to_byte, lambda y, _: np.maximum(y, 0))},
        lambda call: _with_relu(call) and _BYTES(call),
    ),
    Fault(
        "script_clips_bfloat16",
        "vendor's convolution script: bfloat16 clipped at 65504",
        BOTH,
        before(conversion.round_value, _clipped),
        writes(BFLOAT16),
    ),
    Fault(
        "script_clips_float16",
        "vendor's convolution script: float16 overflow clipped",
        BOTH,
        before(conversion.round_value, _clipped),
        writes(FLOAT16),
        question="finite_overflow",
    ),
    Fault(
        "script_deqf16_as_integer",
        "vendor's Fixpipe example: DEQF16 rounds to an integer and adds the offset",
        _FIXPIPE,
        _script_deqf16,
        lambda call: call.plan.mode.name == "DEQF16",
    ),
    Fault(
        "shift_bits_honoured",
        "bits 36:32 of the word shift the accumulator, as on ascend910b",
        _FIXPIPE,
        lambda site: before(
            stages.int_to_float,
            lambda x, _: stages.shift_accumulator.correct(x, site.piece.call.codes("scale"), site.whole.chip.readings),
        ),
        lambda call: _from_int32(call) and not call.chip.features.fixpipe_shift,
        possible=lambda chip, op: not chip.features.fixpipe_shift,
    ),
)
