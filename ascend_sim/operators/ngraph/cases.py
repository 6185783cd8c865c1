"""Directed cases of nGraph's Quantize and Dequantize. Inputs on which the source is undefined are left out."""

import functools
import itertools
import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from ascend_sim.chips.chip import Chip
from ascend_sim.datapath.codec import encode
from ascend_sim.numbers.dtypes import Array, Shape, code_dtype, from_codes
from ascend_sim.numbers.formats import INT32, Format
from ascend_sim.numbers.rounding import largest_finite, nearest, quietly
from ascend_sim.numbers.values import decode, integer_codes, sign_bit
from ascend_sim.operators.ngraph import model as ngraph
from ascend_sim.operators.ngraph.model import NGRAPH_ROUND_MODES
from ascend_sim.operators.ngraph.operator import NGRAPH_DEQUANTIZE, NGRAPH_QUANTIZE, QUANTIZED_TYPES, REAL_TYPES
from ascend_sim.operators.shlo.cases import (
    code_of,
    dequantize_inputs,
    dequantize_parameters,
    special_numbers,
    with_neighbours,
)
from ascend_sim.operators.shlo.undefined import outside
from ascend_sim.stimulus import corners as patterns
from ascend_sim.stimulus.given import given_recipe
from ascend_sim.stimulus.recipe import Recipe
from ascend_sim.stimulus.stream import Stream

_ROW = 23  # odd, so that rows start in every lane
_DIVISORS = 12
_TO_EVEN = "ROUND_NEAREST_TOWARD_EVEN"
# Equal sizes let a wrong axis pass validation; unequal ones show a wrong stride.
_LAYOUTS: tuple[tuple[Shape, tuple[int, ...]], ...] = (
    ((), ()),
    ((19,), (0,)),
    ((5, 5), (1,)),
    ((3, 5, 7), (1,)),
    ((3, 3, 3), (0, 1)),
    ((3, 4, 5), (0, 2)),
    ((3, 67), (1,)),
    ((2, 3, 2, 3), (1, 3)),
    ((2, 3, 1, 5, 3), (1, 2, 3, 4)),
)


class Channel(NamedTuple):
    """Codes of x that share a scale's code and a zero point."""

    scale: int
    zero_point: int
    x: Array


def cases(chip: Chip) -> Iterator[Recipe]:
    pairs = list(itertools.product(REAL_TYPES, QUANTIZED_TYPES))
    for real, quantized in pairs:
        yield from _layout_cases(real, quantized, (7,), (), "plain")
    for (shape, axes), (real, quantized) in zip(_LAYOUTS, itertools.cycle(pairs)):
        purpose = f"shape-{'x'.join(map(str, shape)) or 'scalar'}-axes-{'-'.join(map(str, axes)) or 'none'}"
        yield from _layout_cases(real, quantized, shape, axes, purpose)
    for (real, quantized), mode in itertools.product(pairs, NGRAPH_ROUND_MODES):
        channels = (_defined(channel, real, quantized, mode) for channel in _quantize_channels(real, quantized, mode))
        yield _case(real, quantized, mode, "boundaries", *_as_rows(channels), (0,))
    for real, quantized in pairs:
        yield _case(real, quantized, None, "corners", *_as_rows(_dequantize_channels(real, quantized)), (0,))


def _layout_cases(real: Format, quantized: Format, shape: Shape, axes: tuple[int, ...], purpose: str) -> list[Recipe]:
    """Exact arithmetic, with a scale and a zero point of its own at each coordinate, so only addressing is tested."""
    sizes = tuple(shape[axis] for axis in axes)
    index = np.arange(math.prod(sizes)).reshape(sizes)
    scales, zero_points = (index + 2) / 4, _middle(quantized) + index * 7 % 71 - 30
    steps = (np.arange(math.prod(shape)) * 13 % 41 * 2 - 39).reshape(shape)
    x = steps * ngraph.spread_over_axes(scales, shape, axes).reshape(shape)
    stored = integer_codes(np.asarray(steps + _middle(quantized)), quantized)
    parameters = encode(scales, real), np.asarray(zero_points), axes
    return [
        _case(real, quantized, _TO_EVEN, purpose, encode(x, real), *parameters),
        _case(real, quantized, None, purpose, stored, *parameters),
    ]


def _middle(quantized: Format) -> int:
    return (sum(quantized.integer_range) + 1) // 2


def _quantize_channels(real: Format, quantized: Format, mode: str) -> Iterator[Channel]:
    low, high = quantized.integer_range
    one, sign, middle = code_of(1, real), sign_bit(real), _middle(quantized)
    nearest_mode = "NEAREST" in mode
    specials = special_numbers(real)
    yield Channel(one, middle, _quotients(real, quantized, nearest_mode))
    yield from _divisions(real, quantized, nearest_mode)
    # An odd zero point shows whether it is added before the rounding, and one past 2^24 that the sum is a float.
    wide = [side * (2**24 + 1) for side in (1, -1)] if quantized == INT32 else []
    for zero_point in (middle + 1, middle - 3, low, high, *wide):
        ends = [end - zero_point + halves / 2 for end in (low, high) for halves in range(-3, 4)]
        yield Channel(one, zero_point, encode(np.array([*ends, *np.arange(-4, 4.5, 0.5) * 1.5]), real))
    infinity, subnormal = code_of(math.inf, real), (1 << real.fraction_bits - 3) + 1
    for scale in (one, one | sign, 0, sign, infinity, code_of(2, real), code_of(largest_finite(real), real)):
        yield Channel(scale, middle + 1, specials)
    yield Channel(2, middle, patterns.both_signs(range(1, 12), real))
    yield Channel(subnormal, middle, patterns.both_signs((subnormal * n // 2 for n in range(1, 12)), real))
    yield Channel(code_of(-0.5, real), middle + 1, encode(np.arange(-_ROW, _ROW, 2) / 8 + 1 / 8, real))


@functools.cache
def _quotients(real: Format, quantized: Format, nearest_mode: bool) -> Array:
    """Each place where the mode steps, with its neighbours; for int32, a few such places in each binade."""
    reach = 2 ** (quantized.bits - 1)
    if quantized.bits == 8:
        wholes = np.arange(reach + 2.0)
    else:
        starts = (int(factor * 2**bit) for bit in range(1, quantized.bits) for factor in (1, 1.3))
        wholes = np.array([0, *(start + step for start in starts for step in (-1, 0, 1))], float)
    steps, others = (wholes + 0.5, wholes) if nearest_mode else (wholes, wholes + 0.5)
    # A lone bit at each position past a step, from an even and from an odd whole number.
    bases = encode(np.array([0.5, 1.5, 2.5] if nearest_mode else [1.0, 2.0]), real).tolist()
    sticky = (base + (1 << bit) for base in bases for bit in range(real.fraction_bits - 1))
    exponents = [-1, -2, -3, -8, -real.fraction_bits, -64, *range(quantized.bits, 36, 3), 63, 64, 100]
    rest = encode(np.array([*others[:8], *others[8::5], 1.25, 2.75, *np.ldexp(1.0, exponents)]), real).tolist()
    halves = with_neighbours(encode(np.array([0.5, 1.5]), real), real)
    return patterns.joined(
        with_neighbours(encode(steps, real), real), halves, patterns.both_signs([*sticky, *rest], real)
    )


@functools.cache
@quietly
def _divisions(real: Format, quantized: Format, nearest_mode: bool) -> list[Channel]:
    """Quotients within a last place of a step. Those that a product with the reciprocal gets wrong come first."""
    stream = Stream.named("ngraph", real.name, quantized.name)
    drawn = nearest(1 + stream.fractions(np.arange(_DIVISORS, dtype=np.uint64)), real)
    scales = [3.0, 7.0, 49.0, *np.ldexp(drawn, np.arange(_DIVISORS) * 5 - 30) * np.resize([1, 1, -1], _DIVISORS)]
    steps = np.arange(1, 120) + nearest_mode / 2
    channels = []
    for scale in scales:
        x = with_neighbours(encode(steps * scale, real), real)
        x = x[np.argsort(stream.fork("order").bits(np.arange(len(x), dtype=np.uint64)), kind="stable")]
        values = decode(x, real)
        true, rough = nearest(values / scale, real), by_reciprocal(values, np.array([scale]), real)
        on_step, rough_on_step = np.isin(np.abs(true), steps), np.isin(np.abs(rough), steps)
        order = np.argsort(-2 * (on_step != rough_on_step) - on_step, kind="stable")
        channels.append(Channel(code_of(scale, real), _middle(quantized), x[order[:_ROW]]))
    return channels


def by_reciprocal(x: Array, scale: Array, real: Format) -> Array:
    return nearest(x * nearest(1 / scale, real), real)


@quietly
def _defined(channel: Channel, real: Format, quantized: Format, mode: str) -> Channel:
    quotient = ngraph.divide(channel.x, np.array([channel.scale], code_dtype(real)), real)
    moved = ngraph.add_zero_point(
        ngraph.round_quotient(quotient, mode, real), np.array([channel.zero_point * 1.0]), real
    )
    clamped = ngraph.clamp(moved, quantized, real)
    return channel._replace(x=channel.x[~np.isnan(clamped) & ~outside(clamped, INT32)])


def _dequantize_channels(real: Format, quantized: Format) -> Iterator[Channel]:
    middle = _middle(quantized)
    nonzero = integer_codes(middle + np.array([-2, -1, 1, 2]), quantized)
    for scale in (0, sign_bit(real), code_of(math.inf, real), 1):
        yield Channel(scale, middle, nonzero)
    for parameters in reversed(dequantize_parameters(quantized, real)):
        yield Channel(parameters.scale, parameters.zero_point, dequantize_inputs(quantized, real, parameters))


def _as_rows(channels: Iterable[Channel]) -> tuple[Array, Array, Array]:
    """x as rows with a scale and a zero point each. A channel fills its last row by starting again."""
    rows = [(c, row) for c in channels for row in np.resize(c.x, (-(-len(c.x) // _ROW), _ROW))]
    rows += rows[-1:] * (1 - len(rows) % 2)  # An odd size leaves a partial vector at the end.
    scales = np.array([channel.scale for channel, _ in rows], np.uint64)
    return np.stack([row for _, row in rows]), scales, np.array([channel.zero_point for channel, _ in rows])


def _case(
    real: Format,
    quantized: Format,
    mode: str | None,
    purpose: str,
    x: Array,
    scales: Array,
    zero_points: Array,
    axes: tuple[int, ...],
) -> Recipe:
    """A case of Quantize, or without a mode of Dequantize."""
    inputs = {
        "x": from_codes(x, real if mode else quantized),
        "scale": from_codes(scales.astype(code_dtype(real)), real),
        "zero_point": from_codes(integer_codes(zero_points, quantized), quantized),
    }
    if mode is None:
        name = f"ngraph.dequantize-{quantized}-to-{real}-{purpose}"
        return given_recipe(name, NGRAPH_DEQUANTIZE, inputs, {"axes": list(axes)}, settled=True)
    name = f"ngraph.quantize-{real}-to-{quantized}-{mode.removeprefix('ROUND_').lower().replace('_', '-')}-{purpose}"
    return given_recipe(name, NGRAPH_QUANTIZE, inputs, {"axes": list(axes), "round_mode": mode}, settled=True)
