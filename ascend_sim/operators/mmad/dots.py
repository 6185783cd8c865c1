"""Matrix products as plain numbers, which become cases of mmad and, with a scale, of the convolution."""

import functools
import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ascend_sim.calls.call import Tensors
from ascend_sim.chips.chip import ACCUMULATOR_FAMILY, HF32, Chip
from ascend_sim.chips.profiles import base_of
from ascend_sim.datapath.accumulate.model import accumulator_format, fractal_depth
from ascend_sim.datapath.codec import encode
from ascend_sim.numbers.dtypes import Array, Shape, from_codes
from ascend_sim.numbers.formats import E4M3, E5M2, FLOAT32, HIFLOAT8, Format, format_named
from ascend_sim.numbers.rounding import hifloat8_fraction_bits, smallest_normal
from ascend_sim.numbers.values import decode
from ascend_sim.stimulus.stream import Stream

EXACT_SUM_BITS = 14  # what every design of float accumulator keeps
LONGEST_INSTRUCTION = 4095  # a longer k is a chain of Mmad instructions

# Two bfloat16 operands this far from 1 still give a block of products that float32 holds.
_TAME_EXPONENT = 60
_LANE_VISITS = 8
_FAMILY_NAMED = {fmt.name: family for fmt, family in ACCUMULATOR_FAMILY.items()}


class Dots(NamedTuple):
    """bias + a (m, k) x b (k, n), in values that the formats hold. It is settled unless the name ends in "-open"."""

    name: str
    a: Array
    b: Array
    bias: Array | None = None

    @property
    def settled(self) -> bool:
        return not self.name.endswith("-open")


def pairings(chip: Chip) -> list[tuple[Format, Format]]:
    """Of the types whose every code can be listed. float32 has cases and bins of its own."""
    formats = [fmt for fmt in map(format_named, chip.features.mmad_operands) if fmt.bits <= 16]
    return [(a, b) for a in formats for b in formats if a == b or {a, b} == {E4M3, E5M2}]


def fraction_bits(fmt: Format) -> int:
    """At most."""
    return hifloat8_fraction_bits(0) if fmt == HIFLOAT8 else fmt.fraction_bits


def hf32_of(chip: Chip) -> Format:
    """The values of a float32 operand once it is rounded."""
    return replace(HF32, fraction_bits=chip.features.hf32_fraction_bits)


def settled_bits(chip: Chip, fmt: Format) -> int:
    """How far below a product's leading bit a settled sum can reach."""
    is_unknown = fmt.is_float and base_of(chip).is_open(f"accumulators.{_FAMILY_NAMED[fmt.name]}")
    return EXACT_SUM_BITS - 1 if is_unknown else FLOAT32.fraction_bits


def tensor(values: Array, fmt: Format) -> Array:
    return from_codes(encode(values, fmt), fmt)


def inputs_of(dots: Dots, a: Format, b: Format) -> Tensors:
    """As mmad takes them."""
    inputs = {"a": tensor(dots.a, a), "b": tensor(dots.b, b)}
    if dots.bias is not None:
        inputs["bias"] = tensor(dots.bias, accumulator_format(a))
    return inputs


def significant_bits(values: Array) -> Array:
    """From the leading to the last set bit of each finite value; 0 for a zero."""
    whole = np.ldexp(np.frexp(values)[0], 53).astype(np.int64)
    return np.where(whole == 0, 0, 54 - np.frexp(whole & -whole)[1])


def exponent_of(value: float) -> int:
    return math.frexp(value)[1] - 1


def indices(shape: Shape) -> Array:
    """What a Stream takes, to fill this shape."""
    return np.arange(math.prod(shape), dtype=np.uint64).reshape(shape)


def pick(stream: Stream, pool: Array, shape: Shape) -> Array:
    return pool[stream.below(indices(shape), len(pool))]


def column(values: Sequence[float] | Array) -> Array:
    return np.array(values, np.float64)[:, np.newaxis]


@functools.cache
def all_values(fmt: Format) -> Array:
    return decode(np.arange(2**fmt.bits), fmt)


@functools.cache
def settled_values(fmt: Format) -> Array:
    """Every integer, or every normal float: the operands that give a settled product on their own."""
    values = all_values(fmt)
    return values[np.isfinite(values) & (np.abs(values) >= smallest_normal(fmt))] if fmt.is_float else values


@functools.cache
def short_values(fmt: Format, bits: int = EXACT_SUM_BITS // 2) -> Array:
    """Non-zero operands, any two of which have a settled product. No 8-bit code is too long."""
    values = settled_values(fmt)
    tame = np.abs(np.frexp(values)[1]) <= _TAME_EXPONENT
    return values[(values != 0) & tame & (significant_bits(values) <= bits)]


def every_product(a: Format, b: Format) -> Dots:
    return Dots("every-product", column(settled_values(a)), column(settled_values(b)).T)


def each_lane(a: Format, b: Format) -> Dots:
    """A row has one non-zero lane, so a wrong row names the lane. Several rows each toggle all of its bits."""
    depth, stream = fractal_depth(a), Stream.named("each lane", a.name, b.name)
    rows = np.repeat(np.eye(depth), _LANE_VISITS, axis=0)
    data = pick(stream, short_values(a), rows.shape)
    return Dots("each-lane", np.where(rows, data, 0.0), pick(stream.fork("b"), short_values(b), (depth, _LANE_VISITS)))


def constant_rows(name: str, a: Sequence[float], b: Sequence[float], depth: int) -> Dots:
    return Dots(name, np.repeat(column(a), depth, axis=1), np.repeat(column(b), depth, axis=1).T)
