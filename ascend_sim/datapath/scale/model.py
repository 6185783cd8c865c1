"""A float32 scale and offset, packed into the Fixpipe's word."""

from dataclasses import replace

import numpy as np

from ascend_sim.datapath.stages import stage
from ascend_sim.numbers.dtypes import Array
from ascend_sim.numbers.formats import FLOAT32
from ascend_sim.numbers.rounding import flush, nearest, patch, toward_zero
from ascend_sim.numbers.scale_word import OFFSET, OFFSET_RANGE, SCALE, SIGNED
from ascend_sim.numbers.values import decode, float_codes

FP19 = replace(FLOAT32, name="fp19", bits=SCALE.width, aliases=(), fraction_bits=10)


def pack_words(scale: Array, offset: Array | None, round_mode: int) -> Array:
    """From float32 codes of one shape. No open question concerns it."""
    scale_bits = write_scale(round_scale(decode(scale, FLOAT32), round_mode), scale)
    offsets = np.zeros(1, np.int64) if offset is None else clamp_offset(round_offset(decode(offset, FLOAT32)))
    return assemble_word(scale_bits, offsets)


@stage("packing.round_scale")
def round_scale(scales: Array, round_mode: int) -> Array:
    """To fp19. Mode 0 cuts and keeps subnormals; mode 1 flushes them, then rounds to nearest even."""
    return nearest(flush(scales, FLOAT32), FP19) if round_mode else toward_zero(scales, FP19)


@stage("packing.write_scale")
def write_scale(rounded: Array, scale_codes: Array) -> Array:
    """The low 32 bits of the word. A NaN is only cut, so one with a short payload becomes an infinity."""
    cut = SCALE.place(SCALE.read(scale_codes)).astype(np.uint32)
    return patch(float_codes(rounded, FLOAT32), np.isnan(rounded), cut)


@stage("packing.round_offset")
def round_offset(offsets: Array) -> Array:
    """To the nearest integer, ties to even. NaN gives 0."""
    return patch(np.rint(offsets), np.isnan(offsets), 0.0)


@stage("packing.clamp_offset")
def clamp_offset(offsets: Array) -> Array:
    """To nine bits."""
    return np.clip(offsets, *OFFSET_RANGE).astype(np.int64)


@stage("packing.assemble_word")
def assemble_word(scale_bits: Array, offsets: Array) -> Array:
    """The scale, the offset, and the bit that makes byte output signed."""
    return scale_bits.astype(np.uint64) + OFFSET.place(offsets) + SIGNED.place(np.array(1))
