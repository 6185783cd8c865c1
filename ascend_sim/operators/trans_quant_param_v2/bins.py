"""The bins of TransQuantParamV2, such as "scale, round_mode 1: tie above an odd value, negative"."""

import numpy as np

from ascend_sim.calls.call import Call
from ascend_sim.chips.chip import Chip
from ascend_sim.datapath.scale.model import FP19
from ascend_sim.numbers.dtypes import Array
from ascend_sim.numbers.formats import FLOAT32, INT32
from ascend_sim.numbers.rounding import quietly, smallest_normal
from ascend_sim.numbers.scale_word import SCALE
from ascend_sim.numbers.values import decode
from ascend_sim.operators.trans_quant_param_v2.cases import OFFSET_FORMAT
from ascend_sim.stimulus import rounding_bins as rounding
from ascend_sim.stimulus.corners import largest_magnitude

_PIECE_ELEMENTS = 1 << 16
_SCALE_MODES = ("trunc", "rint")
_SUBNORMAL = "subnormal"
_CUT_NAN = "NaN that the cut makes infinite"
_PAST_INT32 = "finite and past int32"
_NO_OFFSET, _EACH, _ONE_SCALE, _ONE_OFFSET = "no offset", "an offset for each scale", "one scale", "one offset"
_ROW, _GROUPS = "a row of scales", "groups of scales"


def reachable(chip: Chip) -> list[str]:
    names = []
    for mode, rule in enumerate(_SCALE_MODES):
        # Subnormal scales have a rule, and a bin, of their own.
        tiny = (rounding.SUBNORMAL, rounding.UNDERFLOW)
        corners = [c for c in rounding.rounding_reachable(FLOAT32, FP19, rule) if rounding.corner_of(c) not in tiny]
        corners += [f"{corner}, {sign}" for corner in (_SUBNORMAL, _CUT_NAN) for sign in rounding.SIGNS]
        names += [f"scale, round_mode {mode}: {corner}" for corner in corners]
    corners = rounding.rounding_reachable(FLOAT32, OFFSET_FORMAT, "rint")
    names += [f"offset: {corner}" for corner in (*corners, *(f"{_PAST_INT32}, {sign}" for sign in rounding.SIGNS))]
    shapes = [_NO_OFFSET, _EACH, _ONE_SCALE, _ONE_OFFSET, _ROW, *([_GROUPS] if chip.features.grouped_scales else [])]
    return names + [f"shape: {shape}" for shape in shapes]


@quietly
def hit(call: Call[int]) -> set[str]:
    mode = call.plan
    found = {f"shape: {shape}" for shape in _shapes(call.inputs["scale"], call.inputs.get("offset"))}
    for piece in call.pieces(_PIECE_ELEMENTS):
        found |= {f"scale, round_mode {mode}: {c}" for c in _scale_hit(piece.call.codes("scale").ravel(), mode)}
        if "offset" in call.inputs:
            found |= {f"offset: {corner}" for corner in _offset_hit(decode(piece.call.codes("offset"), FLOAT32))}
    return found


def _scale_hit(codes: Array, mode: int) -> set[str]:
    values, cut = decode(codes, FLOAT32), decode(codes >> SCALE.lowest_bit << SCALE.lowest_bit, FLOAT32)
    subnormal = (values != 0) & (np.abs(values) < smallest_normal(FLOAT32))
    found = rounding.by_sign({_SUBNORMAL: subnormal, _CUT_NAN: np.isnan(values) & np.isinf(cut)}, np.signbit(cut))
    return found | rounding.rounding_hit(values[~subnormal], FP19, _SCALE_MODES[mode])


def _offset_hit(values: Array) -> set[str]:
    huge = np.isfinite(values) & (np.abs(values) > largest_magnitude(INT32))
    return rounding.by_sign({_PAST_INT32: huge}, values < 0) | rounding.rounding_hit(values, OFFSET_FORMAT, "rint")


def _shapes(scale: Array, offset: Array | None) -> list[str]:
    shapes = [] if scale.ndim == 1 else [_GROUPS if len(scale) > 1 else _ROW]
    if offset is None:
        return [*shapes, _NO_OFFSET]
    return [*shapes, _EACH if scale.size == offset.size else _ONE_SCALE if scale.size == 1 else _ONE_OFFSET]
