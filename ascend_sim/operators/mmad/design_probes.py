"""Probes of the float accumulator. Each operand type has a full series, so a dump of one type can stand alone.

Below, c is the bias, t_k the product in lane k, L a large power of two and s a small one. Operands are normal and
sums are finite, normal and not zero, except in the probes that are named for subnormals and zeros.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import numpy.typing as npt

from ascend_sim.chips.chip import ACCUMULATOR_FAMILY, HF32, Chip
from ascend_sim.chips.designs import DESIGN_CHOICES, MAX_ACCUMULATOR_BLOCK, UNCUT_JOINS, AccumulatorDesign
from ascend_sim.chips.equivalence import fraction_bits_of
from ascend_sim.numbers.dtypes import Array
from ascend_sim.numbers.formats import BFLOAT16, E4M3, E5M2, FLOAT16, FLOAT32, HIFLOAT8, Format
from ascend_sim.numbers.rounding import smallest_normal
from ascend_sim.operators.mmad.operator import MMAD
from ascend_sim.stimulus.probes import DesignFields, Dice, Probe, Sight, numbers

_DEPTH = 192  # whole blocks for most sizes, and the last lane is never in the first block
_HF32_BITS = 10  # which every chip keeps
_LANES = np.arange(1, MAX_ACCUMULATOR_BLOCK + 1)


def _any_join(design: DesignFields) -> DesignFields:
    return design if design["join"] in UNCUT_JOINS else design | {"join": "separate"}


def _first_two_lanes(design: DesignFields) -> DesignFields:
    return _any_join(design) | {"block": min(design["block"], 2)}


def _kept_bits(design: DesignFields) -> DesignFields:
    """A windowed design may leave c uncut, so its two widths count apart."""
    if design["join"] == "windowed":
        return design | {"fraction_bits": min(design["fraction_bits"], design["result_bits"])}
    kept = AccumulatorDesign(**design).kept_bits
    return {"join": "separate", "fraction_bits": kept, "result_bits": kept}


_WIDTH = Sight(("join", "fraction_bits", "result_bits"), _kept_bits)
_WINDOW = Sight(("join", "block", "fraction_bits"), _first_two_lanes)
_BLOCK = Sight(("join", "block"), _any_join)
_BLOCK_AND_WINDOW = Sight(("join", "block", "fraction_bits"), _any_join)
_NORMAL_RANGE = Sight(tuple(name for name in DESIGN_CHOICES if not name.startswith("subnormal")))
_OPERAND_FLUSH = Sight(("subnormal_operands",))
_JOIN = Sight(("join",))
_EVERYTHING = Sight(tuple(DESIGN_CHOICES))


@dataclass(frozen=True)
class _Series:
    """The probes of one operand type, whose exponents they keep from `low` to `high`."""

    fmt: Format
    low: int
    high: int

    def probes(self) -> Iterator[Probe]:
        yield from (self._window(), self._width())
        yield from self._blocks()
        yield self.random("random", -3, 2)
        yield self.random("wide", self.low, self.high - 1)
        yield from (self._cancelled_bias(), self._cancelled_products(), self._cancelling(), self._ties())
        yield from self._carries()
        yield from self._subnormals()
        yield self._negative_zero()

    @property
    def _bits(self) -> int:
        return _HF32_BITS if self.fmt == HF32 else fraction_bits_of(self.fmt)

    @property
    def stored(self) -> Format:
        return FLOAT32 if self.fmt == HF32 else self.fmt

    def _probe(
        self,
        kind: str,
        a: Array,
        b: Array,
        bias: npt.ArrayLike | None,
        sight: Sight = _NORMAL_RANGE,
        *,
        confirms: bool = False,
        b_format: Format | None = None,
    ) -> Probe:
        inputs = {"a": numbers(a, self.stored), "b": numbers(b, b_format or self.stored)}
        if bias is not None:
            inputs["bias"] = numbers(np.broadcast_to(bias, b.shape[1:]), FLOAT32)
        question = f"accumulators.{ACCUMULATOR_FAMILY[self.fmt]}"
        attrs = {"hf32": "rint"} if self.fmt == HF32 else {}
        return Probe(question, f"{self.fmt}-{kind}", MMAD, inputs, attrs, sight=sight, confirms=confirms)

    def _marked(self, rows: int, columns: int, sign: int = -1) -> tuple[Array, Array]:
        """Zeros, but for the least product in the last lane. It keeps a sum that cancels from being zero."""
        a, b = np.zeros((rows, _DEPTH)), np.zeros((_DEPTH, columns))
        a[:, -1], b[-1] = sign * 2.0**self.low, 2.0**self.low
        return a, b

    def _window(self) -> Probe:
        """c = L, t_0 = -L, t_1 = s: s survives if it lies within fraction_bits of L. The last lane repeats s."""
        top = 2.0**self.high
        lefts = np.ldexp(top, -np.arange(15))
        rights = [2.0 ** (self.high - gap) for gap in (7, 14, 21) if self.high - gap >= self.low]
        a, b = self._marked(len(lefts), len(rights))
        a[:, 0], b[0] = -top, top
        a[:, 1] = a[:, -1] = lefts
        b[1] = b[-1] = rights
        return self._probe("window", a, b, top * top, _WINDOW)

    def _width(self) -> Probe:
        """With no product, c = 1 + s keeps s if every cut and rounding does."""
        bias = 1 + np.ldexp(1.0, -np.arange(13, 24))
        return self._probe("width", np.zeros((1, 64)), np.ones((64, len(bias))), bias, _WIDTH)

    def _negative_zero(self) -> Probe:
        """c and every product are -0. Nothing else tells a chain of FMAs from exact blocks of one product."""
        return self._probe("negative_zero", np.zeros((1, 64)), -np.ones((64, 2)), [-0.0, 1], _JOIN)

    def _blocks(self) -> Iterator[Probe]:
        top, least = 2.0**self.high, 2.0**self.low

        def first_and_other(kind: str, first: float, other: float, sight: Sight) -> Probe:
            a, b = self._marked(len(_LANES), 1, sign=1)
            a[:, 0], b[0] = first, abs(first)
            a[_LANES - 1, _LANES], b[_LANES] = other, abs(other)
            return self._probe(kind, a, b, top * top, sight)

        beyond_every_window = 2 * (self.high - self.low) > int(DESIGN_CHOICES["fraction_bits"][-1])
        # c = L, t_0 = -L, t_k = s: s is lost inside the first block, and survives after it.
        yield first_and_other("block", -top, least, _BLOCK if beyond_every_window else _BLOCK_AND_WINDOW)
        if not beyond_every_window:
            # c = L, t_0 = s, t_k = -L: a window that holds s loses it only to the rounding between blocks.
            yield first_and_other("block_by_rounding", least, -top, _BLOCK_AND_WINDOW)

    def random(self, kind: str, low: int, high: int, b_format: Format | None = None) -> Probe:
        dice = Dice(self.fmt.name, kind)
        a, b = (dice.floats(self._bits, low, high, shape) for shape in ((16, _DEPTH), (_DEPTH, 16)))
        bias = dice.floats(23, 2 * high - 12, 2 * high + 8, (16,)) * (np.arange(16) % 4 != 0)
        return self._probe(kind, a, b, bias, confirms=True, b_format=b_format)

    def _cancelled_bias(self) -> Probe:
        """t_0 = -c lays bare what the window kept of three small products. At 1.5 x 1.5, c's exponent is the larger."""
        dice, rows, columns = Dice(self.fmt.name, "cancelled_bias"), 32, 16
        a, b = self._marked(rows, columns)
        a[:, 0], b[0] = 1.5 * 2.0 ** (self.high - 1), np.resize([1.5, -1.5, 1, -1], columns) * 2.0 ** (self.high - 1)
        exponents = max(self.low, self.high - 22), self.high - 5
        a[:, 1:4] = dice.floats(self._bits, *exponents, (rows, 3))
        a[::2, 2:4] = 0
        b[1:4] = dice.floats(self._bits, *exponents, (3, columns))
        return self._probe("cancelled_bias", a, b, -a[0, 0] * b[0])

    def _cancelled_products(self) -> Probe:
        """Two products that cancel lay bare what is left of a small c."""
        dice, gaps = Dice(self.fmt.name, "cancelled_products"), np.arange(4, 40).repeat(2)
        a, b = self._marked(4, len(gaps))
        b[:3] = 1.5 * 2.0 ** (self.high - 1)
        a[:, :3] = np.array([[1, -1, 0], [-1.5, 1.5, 0], [-1, 0, 1], [1.5, 0, -1.5]]) * 2.0 ** (self.high - 1)
        bias = np.ldexp(dice.significands(23, gaps.shape) * np.resize([1, -1], len(gaps)), 2 * self.high - 2 - gaps)
        return self._probe("cancelled_products", a, b, bias)

    def _cancelling(self) -> Probe:
        """Small products, among pairs of large ones that cancel at a different distance in each stretch of lanes."""
        dice, size = Dice(self.fmt.name, "cancelling"), 16
        small, large = (max(self.low, self.high - 20), self.high - 8), (self.high - 5, self.high - 1)
        a, b = (dice.floats(self._bits, *small, shape) for shape in ((size, _DEPTH), (_DEPTH, size)))
        for first, distance in zip(range(0, _DEPTH, 16), (1, 2, 3, 5, 75, 1, 9, 2, 33, 1, 13, 2), strict=True):
            a[:, first] = dice.floats(self._bits, *large, (size,)) * dice.integers(0, 1, (size,))
            b[first] = dice.floats(self._bits, *large, (size,))
            a[:, first + distance], b[first + distance] = -a[:, first], b[first]
        bias = dice.floats(23, 2 * small[0], 2 * small[1], (size,))
        return self._probe("cancelling", a, b, bias, confirms=True)

    def _ties(self) -> Probe:
        """One product, and a c of half its last place and one bit more. A block of one lane shows its window so."""
        lone_bits = [2.0**-gap for gap in range(12, 36)]
        ties = [2.0**-half + 2.0**-gap for half in range(13, 25) for gap in range(half + 1, 34)]
        bias = np.outer(lone_bits + ties, [1, -1]).ravel()
        a, b = np.zeros((4, 64)), np.zeros((64, len(bias)))
        a[:, 0], b[0] = (1, -1, 1.5, -1.5), 1.5
        return self._probe("ties", a, b, bias)

    def _carries(self) -> Iterator[Probe]:
        """A window narrower than the result hides result_bits, except in a last block whose sum carries far."""
        significand = 2 - 2.0**-self._bits
        counts = [math.ceil((2**carry - 1.99) / significand**2) for carry in range(2, 10)]
        counts = [count for count in counts if count <= MAX_ACCUMULATOR_BLOCK]
        yield self._carry("carry", _DEPTH, counts)
        # Where the block does not divide the depth above, these fill it far enough.
        if self.fmt not in (E5M2, BFLOAT16):
            yield from (self._carry(f"carry_k{count}", count, [count - 1, count]) for count in counts if count >= 4)

    def _carry(self, kind: str, depth: int, counts: list[int]) -> Probe:
        """The last `count` products are as large as their exponent allows; the one before may add low bits."""
        dice, significand = Dice(self.fmt.name, kind), 2 - 2.0**-self._bits
        exponent = 3 if self.fmt == HIFLOAT8 else 7
        rows = [(count, gap) for count in counts for gap in (0, 11, 12, 13) if not gap or count < depth]
        a = np.zeros((len(rows), depth))
        for row, (count, gap) in zip(a, rows, strict=True):
            row[depth - count :] = significand * 2.0**exponent
            if gap:
                row[depth - count - 1] = 2.0 ** (exponent - gap)
        # A c just under the products' next power of two helps them carry. Where they join later, the sum is
        # widest under a c far above them.
        level = 2 - np.ldexp(np.append([1, 0x555, 0xAAA, 0x333, 0x666], dice.integers(1, 0xFFF, (5,))), -23)
        above = np.ldexp(1 + dice.significands(22, (6,)) / 4, [10, 12, 14, 16, 18, 20])
        bias = np.ldexp(np.append(level, above), exponent)
        return self._probe(kind, a, np.full((depth, len(bias)), significand), bias)

    def _subnormals(self) -> Iterator[Probe]:
        dice, normal = Dice(self.fmt.name, "subnormals"), smallest_normal(self.fmt)
        # Each sum is 1, plus 1/2 unless the subnormal in a, or in b, is flushed.
        a, b = np.zeros((2, _DEPTH)), np.zeros((_DEPTH, 1))
        a[:, -1] = b[-1] = 1
        a[0, 0], b[0], a[1, 1], b[1] = normal / 2, 1 / normal, 1 / normal, normal / 2
        yield self._probe("subnormal_operands", a, b, None, _OPERAND_FLUSH)

        # A subnormal's stored exponent, not its leading bit, may place the window.
        a, b = (dice.floats(self._bits, -6, -2, shape) for shape in ((8, _DEPTH), (_DEPTH, 8)))
        a[:, ::5] = np.ldexp(normal, -dice.integers(1, 2, a[:, ::5].shape))
        b[::5] = dice.floats(self._bits, -3, -1, b[::5].shape) / normal
        bias = dice.floats(23, -8, 0, (8,))
        yield self._probe("subnormal_mix", a, b, bias, Sight((*_NORMAL_RANGE.fields, "subnormal_operands")))

        # These stay below 2^-126 however they are rounded. The last two places stand apart, as some benches
        # cannot load them.
        coarse = 4 * np.append(2**20, dice.integers(2**16, 2**20, (63,)) >> np.arange(63) % 16)
        for kind, units in (("subnormal_bias", coarse), ("subnormal_last_bits", np.arange(1, 8))):
            a, b = np.zeros((1, _DEPTH)), np.ones((_DEPTH, len(units)))
            yield self._probe(kind, a, b, np.ldexp(units, -149), _EVERYTHING)

        if self.stored in (BFLOAT16, FLOAT32):
            a, b = np.zeros((16, _DEPTH)), np.zeros((_DEPTH, 8))
            a[:, -1] = np.ldexp(dice.significands(self._bits, (16,)), -64 - np.arange(16))
            b[-1] = np.ldexp(dice.significands(self._bits, (8,)), -65 - np.arange(8))
            yield self._probe("subnormal_products", a, b, None, _EVERYTHING)


# In each family the type with the wider range comes first: its probes leave fewer designs to try.
_SERIES = (
    _Series(E5M2, -14, 15),
    _Series(E4M3, -6, 8),
    _Series(HIFLOAT8, -14, 15),
    _Series(FLOAT16, -14, 15),
    _Series(BFLOAT16, -14, 15),
    _Series(FLOAT32, -14, 15),
    _Series(HF32, -14, 15),
)


def accumulator_probes(chip: Chip) -> Iterator[Probe]:
    for series in _SERIES:
        if series.stored.name in chip.features.mmad_operands:
            yield from series.probes()
            if series.fmt == E4M3:
                yield series.random(f"by_{E5M2}", series.low, series.high - 1, b_format=E5M2)
