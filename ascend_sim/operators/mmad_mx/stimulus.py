"""Default data for mmad_mx, and settled data: those of mmad, under scales that leave the sums exact."""

import math

import numpy as np

from ascend_sim.numbers.dtypes import Array, Shape
from ascend_sim.numbers.formats import E8M0, Format
from ascend_sim.operators.mmad.stimulus import bias_beside, exact_sizes, float_operands, unless_chosen
from ascend_sim.stimulus.defaults import Case, Stimuli, always
from ascend_sim.stimulus.recipe import Stimulus
from ascend_sim.stimulus.sizing import dot_product_rms
from ascend_sim.stimulus.source import Source
from ascend_sim.stimulus.stream import Stream


class BlockScales(Source, frozen=True):
    """Powers of two from 1 to 8. Where the `block_axes` of `shape` are all at 0 it is 1, so an odd sum stays odd."""

    shape: Shape = ()
    block_axes: Shape = ()

    def at(self, index: Array, stream: Stream, fmt: Format) -> Array:
        place = sum(index // math.prod(self.shape[axis + 1 :]) % self.shape[axis] for axis in self.block_axes)
        return (E8M0.bias + stream.below(index, 4) * (place > 0 if self.block_axes else 1)).astype(np.uint8)


def settled_sums(case: Case, lane_axes: dict[str, int], scales: tuple[str, ...], has_bias: bool) -> dict[str, Stimulus]:
    """Exact sums that are not zero. `scales` names each operand's MX scale, if they have them."""
    depth, formats = case.call.op.products_per_output(case.call), list(map(case.format, lane_axes))
    sizes = exact_sizes(depth, formats[0], formats[1], modulus=2)
    sources = float_operands(case, lane_axes, depth, sizes, None if has_bias else ())
    for name, (operand, axis) in zip(scales, lane_axes.items(), strict=False):
        shape, rank = case.call.inputs[name].shape, case.call.inputs[operand].ndim
        sources[name] = BlockScales(shape, (axis, *range(rank, len(shape))))
    return unless_chosen(case, {name: each for name, each in sources.items() if has_bias or name != "bias"})


def _settled(case: Case) -> dict[str, Stimulus]:
    if not len(case.call.inputs["b"]):
        return {}
    return settled_sums(case, {"a": 1, "b": 0}, ("a_scale", "b_scale"), "bias" in case.call.inputs)


def _bias(case: Case, fmt: Format) -> Source:
    products = dot_product_rms(case.moments("a"), case.moments("b"), len(case.call.inputs["b"]))
    return bias_beside(products * case.rms("a_scale") * case.rms("b_scale"), fmt)


STIMULI = Stimuli({"a_scale": always(BlockScales()), "b_scale": always(BlockScales()), "bias": _bias}, _settled)
