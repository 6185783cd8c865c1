"""Directed cases for quant_conv3d: products, the scale and rounding, the geometry, and then the hardest sums."""

import itertools
import math
from collections.abc import Iterator

import numpy as np

from ascend_sim.chips.chip import Chip
from ascend_sim.datapath.accumulate.model import K0
from ascend_sim.numbers.axes import LAYOUTS
from ascend_sim.numbers.formats import BFLOAT16, FLOAT16, FLOAT32, INT8, Format
from ascend_sim.operators.mmad import float_cases as floats
from ascend_sim.operators.mmad import integer_cases as integers
from ascend_sim.operators.mmad.dots import Dots, each_lane, every_product, pick, short_values, tensor
from ascend_sim.operators.quant_conv3d import geometry_cases as geometry
from ascend_sim.operators.quant_conv3d import scaling_cases as scaling
from ascend_sim.operators.quant_conv3d.crossings import crossings
from ascend_sim.operators.quant_conv3d.operator import CONV_TARGETS
from ascend_sim.operators.quant_conv3d.rows import ROWS, Row, words_of
from ascend_sim.stimulus.recipe import Recipe
from ascend_sim.stimulus.stream import Stream

_INTEGER_ROW = Row(INT8, FLOAT16)
_FLOAT_OPERANDS = [operand for operand in CONV_TARGETS if operand.is_float]
# Ten bits, so that its product with a 14-bit sum is exact, and that with a cancelled bias alone is not.
_GAIN = 683 / 1024
# The largest sum of a channel lands below 2^this, in an output whose range cannot hold every sum.
_TOP_EXPONENT_BY_BITS = {16: 15, 8: 8}


def cases(chip: Chip) -> Iterator[Recipe]:
    if not chip.features.quant_conv3d:
        return
    for operand in CONV_TARGETS:
        yield from _products(operand)
    for row in ROWS:
        yield from _scaling(row)
    yield from _geometry(chip)
    yield from _integer_sums()
    for operand in _FLOAT_OPERANDS:
        yield from _float_sums(operand)
    yield from (_scaled(Row(_FLOAT_OPERANDS[0], FLOAT32), dots) for dots in floats.bias_alone())
    yield _open_padding()


def _products(operand: Format) -> Iterator[Recipe]:
    # bfloat16 holds any product of two 8-bit floats, in half the bytes of float32.
    row = Row(operand, BFLOAT16) if operand.is_float else _INTEGER_ROW
    yield _scaled(row, every_product(operand, operand))
    yield _scaled(row, each_lane(operand, operand))
    if operand.is_float:
        yield _scaled(row, floats.zero_operands(operand, operand))


def _scaling(row: Row) -> Iterator[Recipe]:
    dots = floats.long_bias(row.operand, row.operand) if row.operand.is_float else _cancelled_bias()
    yield _scaled(row, dots._replace(name="bias-before-scale"), _GAIN)
    yield scaling.rounding(row)
    yield scaling.scale_bits(row)
    yield scaling.junk(row)
    if row == _INTEGER_ROW:
        yield scaling.junk(row, signed_words=True)
    yield from scaling.open_products(row)


def _geometry(chip: Chip) -> Iterator[Recipe]:
    """int8 has every case. Addressing does not depend on the type, so the float rows that show one tap share them."""
    features = list(geometry.features())
    for shape in (*features, *geometry.channel_tails(list(range(K0))), *geometry.padding_values(), *geometry.limits()):
        yield shape.recipe(_INTEGER_ROW, chip)
    rows = [Row(operand, target) for target in (FLOAT32, FLOAT16) for operand in _FLOAT_OPERANDS]
    tails = [shape for shape in geometry.channel_tails([1, K0 - 1]) for _ in _FLOAT_OPERANDS]
    for shape, row in zip([*features, *tails], itertools.cycle(rows)):
        yield shape.recipe(row, chip)
    for shape, row in itertools.product(geometry.channel_tails(list(range(2, K0 - 1))), rows[: len(_FLOAT_OPERANDS)]):
        yield shape._replace(name=f"channel-tail-{shape.group_in % K0}-in", group_out=2).recipe(row, chip)
    for row, layout in itertools.product(ROWS, LAYOUTS):
        if layout == "NCDHW" or row.target in (FLOAT32, row.operand) or row == _INTEGER_ROW:  # each size of element
            yield geometry.everything(row, layout).recipe(row, chip)
    yield from (shape.recipe(row, chip) for shape, row in crossings(_INTEGER_ROW, rows))


def _integer_sums() -> Iterator[Recipe]:
    for dots in (*integers.extremes(INT8), integers.carry_chains(INT8), integers.bias_at_the_ends(INT8)):
        yield _scaled(_INTEGER_ROW, dots)
    for bits in integers.round_trip_widths(INT8):
        yield _scaled(_INTEGER_ROW, integers.past(INT8, bits), _GAIN)
        yield _scaled(_INTEGER_ROW, integers.round_trip(INT8, bits), _GAIN)
    # A design may keep its partial sums more narrowly between taps than within one.
    across = integers.round_trip(INT8, integers.round_trip_widths(INT8)[-1])
    yield _scaled(_INTEGER_ROW, across._replace(name=f"{across.name}-across-taps"), _GAIN, (3, 3, 3))
    yield _scaled(_INTEGER_ROW, integers.past(INT8, integers.SUM_WIDTHS[-1]), _GAIN, (3, 3, 3))
    yield _scaled(_INTEGER_ROW, integers.overflow(INT8))


def _float_sums(operand: Format) -> Iterator[Recipe]:
    row = Row(operand, FLOAT32)
    sums = [build(operand, operand) for build in (floats.extremes, floats.full_width, floats.cancellation)]
    for dots in (*sums, *floats.open_sums(operand)):
        yield _scaled(row, dots)
    inputs = {
        "x": tensor(np.array([[math.nan, 2], [3, 5], [-1, 6]]).reshape(1, 3, 1, 1, 2), operand),
        "filter": tensor(np.ones((3, 1, 1, 1, 1)), operand),
        "scale": words_of(np.ones(3)),
    }
    yield row.recipe("nan-in-merged-group-open", inputs, {"groups": 3}, settled=False)


def _cancelled_bias() -> Dots:
    """Each bias is cancelled by one product, so that the bits which a narrowed bias would lose are all that is left."""
    data, weights = np.array([[127.0], [126], [-128], [0]]), pick(Stream.named("bias"), short_values(INT8), (1, 15))
    return Dots("", data, weights, np.arange(-7, 8) - data[0] * weights[0])


def _open_padding() -> Recipe:
    stream, pool = Stream.named("open padding"), short_values(INT8)
    weights = pick(stream.fork("filter"), pool, (2, 4, 2, 1, 2))
    weights[0, 1::2] = 0  # The question concerns odd channels, so this filter's outputs are settled in depth.
    inputs = {
        "x": tensor(pick(stream, pool, (1, 4, 2, 2, 3)), INT8),
        "filter": tensor(weights, INT8),
        "scale": words_of(np.full(2, 1 / 16)),
    }
    attrs = {"pads": [1, 1, 0, 0, 2, 0], "offset_x": -5}
    return _INTEGER_ROW.recipe("offset-x-below-minus-1-in-depth-open", inputs, attrs, settled=False)


def _scaled(row: Row, dots: Dots, gain: float = 1.0, kernel: tuple[int, int, int] = (1, 1, 1)) -> Recipe:
    """Each channel's scale is `gain`, times a power of two where the output's range needs one."""
    shifts = np.zeros(dots.b.shape[1], np.int64)
    if row.target.exponent_bits < FLOAT32.exponent_bits:
        sums = dots.a @ dots.b + (0 if dots.bias is None else dots.bias)  # exact in float64, in any order
        shifts = _TOP_EXPONENT_BY_BITS[row.target.bits] - np.frexp(np.abs(sums).max(axis=0))[1]
        shifts = shifts if row.operand.is_float else np.minimum(shifts, 0)
    return row.of_dots(dots, words_of(np.ldexp(gain, shifts)), kernel)
