"""The bins of special operands in each lane of k, and of special accumulators in each row and column of a tile."""

import itertools
from collections.abc import Iterator

import numpy as np

from ascend_sim.datapath.accumulate.model import N0, fractal_depth
from ascend_sim.numbers.dtypes import Array
from ascend_sim.numbers.formats import Format
from ascend_sim.operators.mmad.special_cases import special_values

_MEETINGS = ("infinite, by zero", "infinite, by a finite value", "infinite, and another product is its opposite")


def specials_reachable(fmt: Format) -> Iterator[str]:
    kinds = [kind for name in special_values(fmt) for kind in (_MEETINGS if name == "infinite" else [name])]
    yield from itertools.starmap(_operand_bin, itertools.product([fmt], range(fractal_depth(fmt)), "ab", kinds))
    starts = itertools.product([fmt], ("row", "column"), range(N0), _accumulators(np.zeros(0)))
    yield from itertools.starmap(_accumulator_bin, starts)


def specials_hit(fmt: Format, a: Array, b: Array, bias: Array) -> set[str]:
    """An operand counts if it meets a partner in an output where no other term hides it. `bias` has y's shape."""
    found = set()
    for side, sides in (("a", (a, b, bias)), ("b", (b.T, a.T, bias.T))):
        for kind, lanes in _operands(fmt, *sides):
            found |= {_operand_bin(fmt, lane, side, kind) for lane in _places(lanes, fractal_depth(fmt))}
    for (kind, where), (along, axis) in itertools.product(_accumulators(bias).items(), (("row", 1), ("column", 0))):
        found |= {_accumulator_bin(fmt, along, at, kind) for at in _places(np.asarray(where.any(axis)), N0)}
    return found


def _operands(fmt: Format, own: Array, other: Array, bias: Array) -> Iterator[tuple[str, Array]]:
    """For each kind, the values of k at which `own` shows it."""

    def count(left: Array, right: Array) -> Array:
        return left.astype(np.float32) @ right.astype(np.float32)

    def meets(left: Array, right: Array, outputs: Array) -> Array:
        return np.asarray(((count(left.T, outputs) > 0) & right).any(axis=1))

    specials, ordinary = special_values(fmt), np.isfinite(other) & (other != 0)
    not_finite = len(other) - count(np.isfinite(own), np.isfinite(other)) + ~np.isfinite(bias)
    alone = (not_finite == 0) & (count(own != 0, other != 0) == 1) & (bias == 0)
    for kind in ("the largest", "the smallest"):
        yield kind, meets(np.abs(own) == specials[kind], ordinary, alone)
    yield "-0", meets((own == 0) & np.signbit(own), ordinary, not_finite == 0)
    if not_finite.any():
        plus, minus = own == np.inf, own == -np.inf
        rising, falling = (count(up, other > 0) + count(down, other < 0) for up, down in ((plus, minus), (minus, plus)))
        yield "NaN", meets(np.isnan(own), ordinary, not_finite == 1)
        yield _MEETINGS[0], meets(plus | minus, other == 0, not_finite == 1)
        yield _MEETINGS[1], meets(plus | minus, ordinary, not_finite == 1)
        yield _MEETINGS[2], meets(plus | minus, ordinary, (not_finite == 2) & (rising == 1) & (falling == 1))


def _accumulators(bias: Array) -> dict[str, Array]:
    is_negative_zero = (bias == 0) & np.signbit(bias)
    return {"+inf": bias == np.inf, "-inf": bias == -np.inf, "NaN": np.isnan(bias), "-0": is_negative_zero}


def _places(where: Array, period: int) -> set[int]:
    return set((np.flatnonzero(where) % period).tolist())


def _operand_bin(fmt: Format, lane: int, side: str, kind: str) -> str:
    return f"{fmt}, lane {lane}: {side} is {kind}"


def _accumulator_bin(fmt: Format, along: str, at: int, kind: str) -> str:
    return f"{fmt}, {along} {at}: the sum starts from {kind}"
