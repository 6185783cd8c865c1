"""The bins of quant_conv3d: its geometry, each operand type's sums, and each dtype row's scale and rounding."""

import numpy as np

from ascend_sim.calls.call import Call
from ascend_sim.calls.settling import bound_pieces
from ascend_sim.chips.chip import Chip
from ascend_sim.datapath.convert.model import nearest_mode
from ascend_sim.numbers.axes import LAYOUTS
from ascend_sim.numbers.dtypes import Array, codes_of, from_codes
from ascend_sim.numbers.formats import FLOAT32, FLOAT64
from ascend_sim.numbers.rounding import quietly
from ascend_sim.numbers.scale_word import OFFSET, SCALE, SHIFT_COUNT, SHIFT_ENABLE, SIGNED, Field
from ascend_sim.numbers.values import decode
from ascend_sim.operators.mmad.sum_bins import operand_hit, operand_reachable, sums_hit, sums_reachable
from ascend_sim.operators.quant_conv3d.geometry import ConvPlan
from ascend_sim.operators.quant_conv3d.geometry_bins import geometry_hit, geometry_reachable
from ascend_sim.operators.quant_conv3d.model import Convolution
from ascend_sim.operators.quant_conv3d.operator import CONV_TARGETS, operands
from ascend_sim.stimulus.rounding_bins import rounding_hit, rounding_reachable

_OPERANDS = ("x", "filter")
_IGNORED_FIELDS = {
    "bits 12:0": Field(0, SCALE.lowest_bit),
    "the shift field": Field(SHIFT_COUNT.lowest_bit, SHIFT_COUNT.width + SHIFT_ENABLE.width),
    "the offset field": OFFSET,
    "bits 63:47": Field(SIGNED.lowest_bit + 1, 63 - SIGNED.lowest_bit),
}
_CALL_CORNERS = ("with a bias", "without a bias", "several batches", "padding", "groups", *LAYOUTS)
_OFFSET_INPUT, _SIGNED_WORDS = "a non-zero offset input", "scale words as int64"


def reachable(chip: Chip) -> list[str]:
    if not chip.features.quant_conv3d:
        return []
    names = [*geometry_reachable(chip.features.unified_buffer_bytes), _OFFSET_INPUT, _SIGNED_WORDS]
    for operand, targets in CONV_TARGETS.items():
        codes = [f"{side} is {kind}" for side in _OPERANDS for kind in operand_reachable(operand)]
        names += [f"{operand}: {corner}" for corner in (*_CALL_CORNERS, *codes, *sums_reachable(operand))]
        for target in targets:
            # A bias times a scale is longer than any output and passes both ends of its range, as a float64 does.
            rounding = rounding_reachable(FLOAT64, target, nearest_mode(target))
            words = _word_corners(np.zeros(0, np.uint64), np.zeros(0))
            names += [f"{operand} to {target}: {corner}" for corner in (*words, *rounding)]
    return names


@quietly
def hit(call: Call[ConvPlan]) -> set[str]:
    plan, words, bias = call.plan, call.codes("scale"), call.optional_codes("bias")
    found = geometry_hit(call)
    if "offset" in call.inputs and decode(call.codes("offset"), FLOAT32).any():
        found.add(_OFFSET_INPUT)
    if call.inputs["scale"].dtype.kind == "i":
        found.add(_SIGNED_WORDS)
    met = [bias is not None, bias is None, len(call.inputs["x"]) > 1, any(plan.pads), plan.groups > 1]
    met += [call.attrs["data_format"] == layout for layout in LAYOUTS]
    of_operand = {name for name, is_met in zip(_CALL_CORNERS, met, strict=True) if is_met}
    of_operand |= {f"{side} is {kind}" for side in _OPERANDS for kind in operand_hit(call.codes(side), plan.operand)}
    biases = np.zeros(len(words)) if bias is None else decode(bias, plan.fixpipe.source)
    of_row = {name for name, channels in _word_corners(words, biases).items() if channels.any()}
    for piece in bound_pieces(call):
        of_operand |= _sums(piece.call)
        of_row |= _rounding(piece.call)
    found |= {f"{plan.operand}: {corner}" for corner in of_operand}
    return found | {f"{plan.operand} to {plan.fixpipe.target}: {corner}" for corner in of_row}


def _scales(words: Array) -> Array:
    return decode(SCALE.place(SCALE.read(words)).astype(np.uint32), FLOAT32)


def _word_corners(words: Array, biases: Array) -> dict[str, Array]:
    scales = _scales(words)
    return {
        "bias before a scale that is not 1": (biases != 0) & (scales != 1),
        "negative scale": scales < 0,
        "scale that uses its last bit": SCALE.read(words) % 2 == 1,
        "bit 46 set": SIGNED.read(words) == 1,
        "bit 46 clear": SIGNED.read(words) == 0,
        **{f"junk in {name} of the scale word": field.read(words) != 0 for name, field in _IGNORED_FIELDS.items()},
    }


def _sums(call: Call[ConvPlan]) -> set[str]:
    batches = Convolution.of(call.plan, *operands(call), call.optional_codes("bias")).batches(call.chip)
    return {name for _, matrices in batches for name in sums_hit(matrices)}


def _rounding(call: Call[ConvPlan]) -> set[str]:
    """Of the exact product, which float64 holds: at most 31 bits times 11."""
    fixpipe, acc = call.plan.fixpipe, from_codes(call.op.taps(call)["acc"].run()["y"], call.plan.fixpipe.source)
    sums = decode(np.moveaxis(codes_of(acc), LAYOUTS[call.attrs["data_format"]].data[1], -1), fixpipe.source)
    return rounding_hit(sums * _scales(call.codes("scale")), fixpipe.target, nearest_mode(fixpipe.target))
