"""The k lane whose products account for the size of the errors. It needs no right element, so dense data will do."""

import functools
import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ascend_sim.checking.locating.operands import Operands
from ascend_sim.checking.locating.positions import LEAST_REPEATS, ODD_WIDTHS, Lane
from ascend_sim.checking.locating.product_rules import searched
from ascend_sim.checking.locating.sampling import Sample
from ascend_sim.checking.locating.significance import GREATEST_CHANCE, tail_bound
from ascend_sim.numbers.dtypes import Array
from ascend_sim.numbers.formats import Format
from ascend_sim.numbers.rounding import smallest_normal, spacing

_SCREENED, _FINALISTS, _SEARCHED_PRODUCTS, _AT_ONCE = 16, 32, 1 << 17, 1 << 19
_DEEPEST_FOR_BITS = 1024
_CLEAR_OF_ROUNDING = 2
_LEAST_SHARE = 0.6
_VARIED, _MOST_BELIED = 8, 0.25
_PAIRINGS = 4096
# What each adds to the sum, as a multiple of the product.
FACTORS = {"is dropped": -1.0, "is doubled": 1.0, "has the wrong sign": -2.0, "is halved": -0.5}
_RUNS = (2, 4, 8, 16, 32)


class _Side:
    """One operand, taken apart into bits that keep their weight and sign."""

    def __init__(self, values: Array, fmt: Format) -> None:
        self.values, self.format = np.where(np.isfinite(values), values, 0.0), fmt
        self.sign = np.where(np.signbit(self.values), -1.0, 1.0)
        self.unit = self.sign * spacing(self.values, fmt) if fmt.is_float else np.ones(values.shape)
        self.integers = (self.values / self.unit).astype(np.int64)
        self.is_subnormal = (self.values != 0) & (np.abs(self.values) < (smallest_normal(fmt) if fmt.is_float else 0))
        self.bit = functools.cache(lambda at: self.weight(at) * (self.integers >> at & 1))

    def weight(self, at: int) -> Array:
        return self.unit * 2.0**at * (-1 if not self.format.is_float and at == self.format.bits - 1 else 1)


def _width(fmt: Format) -> int:
    return (fmt.fraction_bits or 3) + 1 if fmt.is_float else fmt.bits


class Slip(NamedTuple):
    """A way to get one product wrong."""

    text: str
    error: Callable[[_Side, _Side], Array]
    is_of_any_product: bool = False


class Account(NamedTuple):
    """A slip in a lane. A period of 1 stands for every lane."""

    slip: Slip
    lane: Lane

    @property
    def where(self) -> str:
        return str(self.lane) if self.lane.period > 1 else f"in any lane, {self.slip.text}"

    def lanes(self, depth: int) -> Array:
        return np.flatnonzero(self.lane.holds({"k": np.arange(depth)}))

    def effects(self, operands: Operands) -> Array:
        """(elements, lanes)"""
        return self.slip.error(*_sides(operands))[:, self.lanes(operands.depth)]


def _sides(operands: Operands) -> tuple[_Side, _Side]:
    return _Side(operands.a, operands.formats[0]), _Side(operands.b, operands.formats[1])


def _slips(formats: tuple[Format, Format], with_bits: bool) -> Iterator[Slip]:
    """Of two that account for as much, the earlier is named."""
    for verb, by in FACTORS.items():
        yield Slip(f"the product {verb}", functools.partial(_scaled, by, lambda a, b: np.array(True)), True)
    gates: dict[str, Callable[[_Side, _Side], Array]] = {
        "a or b is subnormal": lambda a, b: a.is_subnormal | b.is_subnormal,
        "a is subnormal": lambda a, b: a.is_subnormal,
        "b is subnormal": lambda a, b: b.is_subnormal,
        "it is negative": lambda a, b: a.sign != b.sign,
        "it is positive": lambda a, b: a.sign == b.sign,
        "a is negative": lambda a, b: a.sign < 0,
        "b is negative": lambda a, b: b.sign < 0,
        "a and b are negative": lambda a, b: (a.sign < 0) & (b.sign < 0),
    }
    for (when, gate), (verb, by) in itertools.product(gates.items(), FACTORS.items()):
        yield Slip(f"the product {verb} if {when}", functools.partial(_scaled, by, gate))
    for side, fmt in enumerate(formats):
        for text, change in _misreadings("ab"[side], fmt, with_bits):
            yield Slip(text, functools.partial(_misread, side, change))
    if with_bits:
        yield from _bit_slips(_width(formats[0]), _width(formats[1]), formats[0].is_float)


def _scaled(by: float, gate: Callable[[_Side, _Side], Array], a: _Side, b: _Side) -> Array:
    return np.asarray(by * a.values * b.values * gate(a, b))


def _misread(side: int, change: Callable[[_Side], Array], *sides: _Side) -> Array:
    return np.asarray(change(sides[side]) * sides[1 - side].values)


def _misreadings(name: str, fmt: Format, with_bits: bool) -> Iterator[tuple[str, Callable[[_Side], Array]]]:
    """Each with what it adds to the operand."""
    if fmt.is_float:
        yield f"a subnormal {name} gets a hidden bit", lambda x: x.is_subnormal * x.weight(_width(fmt) - 1)
    else:
        yield f"{name} is read as unsigned", lambda x: (x.values < 0) * 2.0**fmt.bits
    yield f"{name} comes from the lane before", lambda x: np.roll(x.values, 1, axis=1) - x.values
    yield f"{name} comes from the lane after", lambda x: np.roll(x.values, -1, axis=1) - x.values
    for at in range(_width(fmt) * with_bits):
        yield f"bit {at} of {name} is stuck at 0", functools.partial(_stuck, at, 0)
        yield f"bit {at} of {name} is stuck at 1", functools.partial(_stuck, at, 1)


def _stuck(at: int, level: int, x: _Side) -> Array:
    return np.asarray(level * x.weight(at) - x.bit(at))


def _bit_slips(a_width: int, b_width: int, is_float: bool) -> Iterator[Slip]:
    def partial_product(i: int, j: int, by: int, a: _Side, b: _Side) -> Array:
        return np.asarray(by * a.bit(i) * b.bit(j))

    def product_bit(at: int, level: int, a: _Side, b: _Side) -> Array:
        weight = 2.0**at * (-1 if not is_float and at == a_width + b_width - 1 else 1)
        return np.asarray((level - (a.integers * b.integers >> at & 1)) * weight * a.unit * b.unit)

    for (verb, by), i, j in itertools.product((("lost", -1), ("doubled", 1)), range(a_width), range(b_width)):
        text = f"the partial product of bit {i} of a and bit {j} of b is {verb}"
        yield Slip(text, functools.partial(partial_product, i, j, by))
    for at, level in itertools.product(range(a_width + b_width), (0, 1)):
        yield Slip(f"bit {at} of the product is stuck at {level}", functools.partial(product_bit, at, level))


class _Errors(NamedTuple):
    operands: Operands
    wrong: Array
    sizes: Array
    slack: Array

    @classmethod
    def of(cls, samples: Sequence[Sample]) -> "_Errors":
        sizes, slack = map(np.concatenate, zip(*(each.errors_of_sums() for each in samples), strict=True))
        operands = Operands.joined([each.operands for each in samples if each.operands])
        return cls(operands, np.concatenate([each.wrong for each in samples]), sizes, slack)

    @property
    def clear(self) -> Array:
        """An error that is as small as a rounding would fit any small product."""
        return np.asarray(np.isfinite(self.sizes) & (np.abs(self.sizes) > _CLEAR_OF_ROUNDING * self.slack))

    def fits(self, effects: Array) -> tuple[Array, Array]:
        """Where the error is that of all the products in the lanes, and where it is that or one product's."""
        whole = np.abs(effects.sum(axis=1) - self.sizes) <= self.slack
        return whole, whole | (np.abs(effects - self.sizes[:, np.newaxis]) <= self.slack[:, np.newaxis]).any(axis=1)


def account_for(samples: Sequence[Sample]) -> tuple[Account, float] | None:
    """With its chance: that of so many fits if errors were paired with sums at random, times the accounts tried."""
    errors = _Errors.of(searched(samples, _SEARCHED_PRODUCTS))
    if len(clear := np.flatnonzero(errors.clear)) < max(2, errors.wrong.sum() // 10):
        return None
    slips = list(_slips(errors.operands.formats, errors.operands.depth <= _DEEPEST_FOR_BITS))
    screened = clear[np.linspace(0, len(clear) - 1, min(len(clear), _SCREENED)).astype(int)]
    if not (finalists := _screen(slips, errors, screened)):
        return None
    sides = _sides(errors.operands)
    effects_of = functools.lru_cache(1)(lambda slip: slip.error(*sides))

    def merit(account: Account) -> tuple[float, ...]:
        whole, any_one = errors.fits(effects_of(account.slip)[:, account.lanes(errors.operands.depth)])
        fitted, spared = any_one[clear].sum() + whole[clear].sum(), whole[~errors.wrong].sum()
        return fitted, spared, -slips.index(account.slip), -account.lane.run, -account.lane.choices

    best = max(sorted(finalists, key=lambda account: slips.index(account.slip)), key=merit)
    effects = best.effects(errors.operands)
    hits = int(errors.fits(effects)[1][clear].sum())
    # That every product is lost says no more than that the output is wrong.
    if hits < _LEAST_SHARE * len(clear) or (best.lane.period == 1 and best.slip.is_of_any_product):
        return None
    # One size of error fits some lane of a few rows by luck. Then the sums that are right must bear it out.
    belied = int((~errors.fits(effects)[0] & ~errors.wrong).sum())
    if len(np.unique(np.abs(errors.sizes[clear]))) < _VARIED and belied > _MOST_BELIED * hits:
        return None
    shifts = np.unique(np.linspace(1, len(effects) - 1, max(_PAIRINGS // len(clear), 16)).astype(int))
    own = errors._replace(sizes=errors.sizes[clear], slack=errors.slack[clear])
    by_luck = sum(int(own.fits(effects[clear - shift])[1].sum()) for shift in shifts)
    # The few plain slips get half of the chance that is allowed.
    tried = 2 * sum(slip.is_of_any_product == best.slip.is_of_any_product for slip in slips) * 4 * errors.operands.depth
    chance = tail_bound(hits, len(clear), min(len(clear), (by_luck + 1) / len(shifts))) * tried
    return (best, chance) if chance < GREATEST_CHANCE else None


def accounted(account: Account, sample: Sample) -> Array:
    """The wrong elements whose error it gives, and the right ones that it would have changed."""
    errors = _Errors.of([sample])
    effects = account.effects(errors.operands)
    shows = np.abs(effects.sum(axis=1)) > errors.slack
    gives = errors.wrong & (effects != 0).any(axis=1) & (errors.fits(effects)[1] | ~np.isfinite(errors.sizes))
    return np.asarray(gives | (shows & ~errors.wrong))


def _screen(slips: list[Slip], errors: _Errors, rows: Array) -> list[Account]:
    """Every slip in every lane, on a few elements."""
    sides, depth = _sides(errors.operands.take(rows)), errors.operands.depth
    sizes, slack = errors.sizes[rows, np.newaxis], errors.slack[rows, np.newaxis]
    found: list[tuple[int, Account]] = []

    def note(part: list[Slip], votes: Array, period: int, run: int) -> None:
        least = max(_LEAST_SHARE * len(rows), votes.max() - 2)
        for at, lane in np.argwhere(votes >= least)[: 4 * _FINALISTS].tolist():
            found.append((int(votes[at, lane]), Account(part[at], Lane("k", period, lane * run, run))))

    step = max(1, _AT_ONCE // (len(rows) * depth))
    for start in range(0, len(slips), step):
        part = slips[start : start + step]
        sums = np.stack([slip.error(*sides) for slip in part])
        single, period = np.abs(sums - sizes) <= slack, depth
        plain = sum(slip.is_of_any_product for slip in part)
        for odd in (odd for odd in ODD_WIDTHS if plain and LEAST_REPEATS * odd <= depth):
            lanes = np.pad(sums[:plain], ((0, 0), (0, 0), (0, -depth % odd))).reshape(plain, len(rows), -1, odd)
            note(part, 2 * (np.abs(lanes.sum(axis=2) - sizes) <= slack).sum(axis=1), odd, 1)
        while True:
            whole = np.abs(sums - sizes) <= slack
            note(part, whole.sum(axis=1) + (whole | single).sum(axis=1), period, 1)
            for run in (run for run in _RUNS if plain and run < period):
                runs = sums[:plain].reshape(plain, len(rows), -1, run).sum(axis=3)
                note(part, 2 * (np.abs(runs - sizes) <= slack).sum(axis=1), period, run)
            if not (period := period // 2):
                break
            sums, single = sums[..., :period] + sums[..., period:], single[..., :period] | single[..., period:]
    order = {slip: at for at, slip in enumerate(slips)}
    found.sort(key=lambda pair: (-pair[0], pair[1].lane.run, order[pair[1].slip]))
    return [account for _, account in found[:_FINALISTS]]
