"""TransQuantParamV2: a float32 scale and offset, packed into the Fixpipe's word."""

from dataclasses import replace

import numpy as np

from ascend_sim.dtypes import Array
from ascend_sim.formats import FLOAT32
from ascend_sim.model.rounding import flush, nearest, patch, quietly, toward_zero
from ascend_sim.model.scale_word import OFFSET, OFFSET_RANGE, SCALE, SIGNED
from ascend_sim.model.stages import Stage
from ascend_sim.model.values import decode, float_codes
from ascend_sim.plans import PackPlan

FP19 = replace(FLOAT32, name="fp19", bits=SCALE.width, aliases=(), fraction_bits=10)


@quietly
def trans_quant_param_v2(plan: PackPlan, scale: Array, offset: Array | None) -> Array:
    scale_codes = scale.ravel()
    scale_bits = write_scale(round_scale(decode(scale_codes, FLOAT32), plan.round_mode), scale_codes)
    offsets = np.zeros(scale.size) if offset is None else decode(offset.ravel(), FLOAT32)
    return assemble_word(scale_bits, clamp_offset(round_offset(offsets))).reshape(scale.shape)


@Stage
def round_scale(scales: Array, round_mode: int) -> Array:
    """To fp19. Mode 0 cuts and keeps subnormals; mode 1 flushes them, then rounds to nearest even."""
    return nearest(flush(scales, FLOAT32), FP19) if round_mode else toward_zero(scales, FP19)


@Stage
def write_scale(rounded: Array, scale_codes: Array) -> Array:
    """The low 32 bits of the word. A NaN is only cut, so one with a short payload becomes an infinity."""
    cut = SCALE.place(SCALE.read(scale_codes)).astype(np.uint32)
    return patch(float_codes(rounded, FLOAT32), np.isnan(rounded), cut)


@Stage
def round_offset(offsets: Array) -> Array:
    """To the nearest integer, ties to even. NaN gives 0."""
    return patch(np.rint(offsets), np.isnan(offsets), 0.0)


@Stage
def clamp_offset(offsets: Array) -> Array:
    """To nine bits."""
    return np.clip(offsets, *OFFSET_RANGE).astype(np.int64)


@Stage
def assemble_word(scale_bits: Array, offsets: Array) -> Array:
    """The scale, the offset, and the bit that makes byte output signed."""
    return scale_bits.astype(np.uint64) + OFFSET.place(offsets) + SIGNED.place(np.array(1))
