"""Default data for the convolution, and settled data, built as that of a matrix product is."""

import itertools
import math

import numpy as np

from ascend_sim.base.errors import InvalidArgument
from ascend_sim.numbers.axes import LAYOUTS
from ascend_sim.numbers.formats import E4M3, HIFLOAT8, INT8, Format
from ascend_sim.operators.mmad.dots import EXACT_SUM_BITS
from ascend_sim.operators.mmad.stimulus import (
    SIGMAS,
    bias_beside,
    exact_sizes,
    float_operands,
    mean_square,
    product_unit,
    unless_chosen,
)
from ascend_sim.operators.quant_conv3d.geometry import Axis
from ascend_sim.operators.quant_conv3d.operator import spatial_axes
from ascend_sim.stimulus.defaults import Case, Stimuli, always, scale_words
from ascend_sim.stimulus.distributions import Integers, Uniform
from ascend_sim.stimulus.recipe import Stimulus
from ascend_sim.stimulus.scale_words import ScaleWords
from ascend_sim.stimulus.sizing import dot_product_rms
from ascend_sim.stimulus.source import Source

_FLOAT32_BITS, _SCALE_BITS = 24, 11
_OUTPUT_RMS = {E4M3: 16.0, HIFLOAT8: 4.0}
_WIDE_OUTPUT_RMS = 500.0


def _settled(case: Case) -> dict[str, Stimulus]:
    call, operand = case.call, case.format("x")
    depth, layout = call.op.products_per_output(call), LAYOUTS[call.attrs["data_format"]]
    if operand == INT8:
        return _integer_conv(case, depth)
    marked, modulus = None, 2
    if "bias" not in call.inputs:
        taps, counts = zip(*map(_marker_taps, spatial_axes(call)), strict=True)
        seen = {math.prod(combination) for combination in itertools.product(*counts)}
        marked = tuple(zip(layout.filter[2:], taps, strict=True))
        modulus = next(m for m in itertools.count(2) if all(count % m for count in seen))
    sizes = exact_sizes(depth, operand, operand, modulus)
    lanes = call.inputs["filter"].shape[layout.filter[1]]
    sources = float_operands(case, {"x": layout.data[1], "filter": layout.filter[1]}, lanes, sizes, marked)
    words = _words(
        case, (sizes.rms + sizes.data) * product_unit(operand), _FLOAT32_BITS - EXACT_SUM_BITS, negative=0.25
    )
    return unless_chosen(case, {**sources, "scale": words})


def _integer_conv(case: Case, depth: int) -> dict[str, Stimulus]:
    """The sums are exact anyway. Short scales keep their products exact, and positive ones keep a zero +0."""
    data_rms = max(math.sqrt(mean_square(128)), abs(case.call.plan.offset_x))
    for weights in (128, 64, 32, 16, 8, 4, 2, 1):
        rms = data_rms * math.sqrt(depth * mean_square(weights))
        sum_bits = int(min((SIGMAS + 1) * rms, depth * 128 * weights + rms)).bit_length()
        if sum_bits < _FLOAT32_BITS:
            break
    sources = {
        "filter": Integers(-weights, min(weights, 127)),
        "bias": Integers(-int(rms), int(rms)),
        "scale": _words(case, rms, _FLOAT32_BITS - sum_bits, negative=0.0),
    }
    return unless_chosen(case, dict(sources))


def _words(case: Case, accumulator_rms: float, bits: int, negative: float) -> ScaleWords:
    gain = _OUTPUT_RMS.get(case.target, _WIDE_OUTPUT_RMS) / accumulator_rms
    return ScaleWords(gain / 2, gain * 2, negative, (0, 0), True, bits=min(max(bits, 1), _SCALE_BITS))


def _marker_taps(axis: Axis) -> tuple[tuple[int, ...], set[int]]:
    """The fewest taps of which every window sees one in real data, and how many of them a window may see."""
    starts = np.arange(axis.outputs) * axis.stride - axis.front
    first = np.maximum(-(starts // axis.dilation), 0)
    last = np.minimum((axis.size - 1 - starts) // axis.dilation, axis.kernel - 1)
    if (first > last).any():
        raise InvalidArgument("a window holds only padding, and its sum is a zero of open sign; give the case a bias")
    taps: list[int] = []
    for end, start in np.unique(np.stack([last, first], axis=1), axis=0).tolist():
        if not taps or taps[-1] < start:
            taps.append(end)
    return tuple(taps), set((np.searchsorted(taps, last, "right") - np.searchsorted(taps, first)).tolist())


def _products_rms(case: Case) -> float:
    return dot_product_rms(case.moments("x"), case.moments("filter"), case.call.op.products_per_output(case.call))


def _default_words(case: Case, fmt: Format) -> Source:
    products, bias = _products_rms(case), case.moments("bias").rms if "bias" in case.call.inputs else 0.0
    return scale_words(case, math.sqrt(products * products + bias * bias))


STIMULI = Stimuli(
    {
        "scale": _default_words,
        "bias": lambda case, fmt: bias_beside(_products_rms(case), fmt),
        "offset": always(Uniform()),
    },
    _settled,
)
