"""Conditions of the form "some product in this k lane is of this class", for a bug whose effect is not known."""

from collections.abc import Iterator, Sequence

import numpy as np

from ascend_sim.checking.locating.conditions import Condition, packed
from ascend_sim.checking.locating.operands import Operands
from ascend_sim.checking.locating.positions import Lane
from ascend_sim.checking.locating.sampling import Sample, balanced
from ascend_sim.checking.locating.significance import gain
from ascend_sim.datapath.accumulate.model import K0
from ascend_sim.numbers.dtypes import Array
from ascend_sim.numbers.formats import Format
from ascend_sim.numbers.rounding import leading_power, smallest_normal, spacing

_PERIODS = (1, 2, 4, 8, 16, 32, 64, 128)
_MOST_CLASSES = 4
_SEARCHED_PRODUCTS, _SEARCHED_DEPTH = 1 << 17, 256
_LEAST_SHARE = 0.6
_POWERS = 256  # that an adder's limit may be, times the other families of conditions
_LEAD = 1.5  # of the best lane over the next
_SHIFTS = (1, 2, 4, 8, 12, 16, 20, 24, 28)


def searched(samples: Sequence[Sample], products: int) -> list[Sample]:
    """A part of the samples that is small enough to search. Short sums tell more, so long ones are left out."""
    depths = [sample.operands.depth for sample in samples if sample.operands]
    depth = max([each for each in depths if each <= _SEARCHED_DEPTH] or [min(depths)])
    chosen = [sample for sample in samples if sample.operands and sample.operands.depth <= depth]
    sizes, room = sorted(len(sample.flat) for sample in chosen), max(products // depth, 64)
    # What the small ones do not need goes to the others.
    share = max((room - sum(sizes[:at])) // (len(sizes) - at) for at in range(len(sizes)))
    return [sample.take(np.flatnonzero(balanced(sample.wrong, max(share, 6)))) for sample in chosen]


def product_conditions(samples: Sequence[Sample]) -> Iterator[Condition]:
    """For each period, the lane and the classes that fit best. A period of 1 stands for any lane."""
    few = searched(samples, _SEARCHED_PRODUCTS)
    wrong = np.concatenate([sample.wrong for sample in few])
    if wrong.all():
        return
    classes = dict(_classes(Operands.joined([sample.operands for sample in few if sample.operands])))
    names, words = list(classes), _words(list(classes.values()))
    best = [(period, *rule) for period in _PERIODS if period <= words.shape[2] for rule in _best(words, wrong, period)]
    # The same classes may fit as well in a shorter period, or in any lane.
    rules = sorted({(p, lane % p, tuple(chosen)) for period, lane, chosen in best for p in _PERIODS if p <= period})
    wanted = {names[at] for _, _, chosen in rules for at in chosen}
    holds: list[list[Array]] = [[] for _ in rules]
    for sample in samples if rules else ():
        assert sample.operands is not None
        found = {name: marks for name, marks in _classes(sample.operands) if name in wanted}
        for parts, (period, residue, chosen) in zip(holds, rules, strict=True):
            parts.append(np.all([found[names[at]][:, residue::period] for at in chosen], axis=0).any(axis=1))
    for parts, (period, residue, chosen) in zip(holds, rules, strict=True):
        lane, text = Lane("k", period, residue), " and ".join(names[at] for at in chosen)
        tried = len(_PERIODS) * _MOST_CLASSES * period * len(names) ** sum(at > 0 for at in chosen)
        where = f"{lane} and there {text}" if period > 1 else f"in any lane, {text}"
        yield Condition(where, packed(np.concatenate(parts)), tried, lane if period > 1 else None)


def adder_conditions(samples: Sequence[Sample]) -> Iterator[Condition]:
    """Where the sum of some neighbouring products is large, as it is when an adder of the tree is too narrow."""
    wrong = np.concatenate([sample.wrong for sample in samples])
    sides = [sample.operands for sample in samples if sample.operands]
    block, is_float = K0 // sides[0].formats[0].itemsize, sides[0].formats[0].is_float
    blocks = [np.pad(x.a * x.b, ((0, 0), (0, -x.depth % block))).reshape(len(x.a), -1, block) for x in sides]
    if is_float:
        blocks = [np.nan_to_num(each / leading_power(each).max(axis=2, keepdims=True)) for each in blocks]
    unit = " times its block's top power of two" * is_float
    for run in (run for run in _PERIODS if 1 < run <= block):
        sums = np.concatenate([np.abs(x.reshape(*x.shape[:2], -1, run).sum(axis=3)).max(axis=1) for x in blocks])
        lanes = [Lane("k", block, first, run) for first in range(0, block, run)] * (run < block)
        for lane, sizes in ((None, sums.max(axis=1)), *zip(lanes, sums.T, strict=False)):
            if len(struck := sizes[wrong & (sizes > 0)]) >= _LEAST_SHARE * wrong.sum():
                power = int(np.frexp(np.quantile(struck, 0.05, method="lower"))[1]) - 1
                reach = sums >= 2.0**power
                gains = gain(reach[wrong].sum(axis=0), reach[~wrong].sum(axis=0), wrong.sum(), (~wrong).sum())
                if lane and not _stands_out(lane.residue // run, gains):
                    continue
                text = f"the sum of {run} neighbouring products reaches 2^{power}{unit}"
                where = f"{lane} and there {text}" if lane else text
                yield Condition(where, packed(sizes >= 2.0**power), _POWERS * block * (len(lanes) if lane else 1), lane)


def _words(marks: list[Array]) -> Array:
    """(words, elements, k), with a bit for each class."""
    words = np.zeros((-(-len(marks) // 64), *marks[0].shape), "<u8")
    for at, each in enumerate(marks):
        words[at // 64] |= each.astype(np.uint64) << np.uint64(at % 64)
    return words


def _best(words: Array, wrong: Array, period: int) -> Iterator[tuple[int, list[int]]]:
    """Every lane at once takes the class that tells most, then another. Gives the best lane after each turn.

    Elements share their rows of A and columns of B, so some lane fits by accident. The best must stand out.
    """
    folded = words.reshape(len(words), len(wrong), -1, period)
    fits, lanes = np.ones(folded.shape[1:], bool), np.arange(period)
    chosen, reached, outstanding = [], np.zeros(period), set()
    for _ in range(_MOST_CLASSES):
        seen = np.ascontiguousarray(np.moveaxis(np.bitwise_or.reduce(folded * fits, axis=2), 0, -1), "<u8")
        bits = np.unpackbits(seen.view(np.uint8), axis=-1, bitorder="little")
        wrong_in, right_in = (bits[side].sum(axis=0, dtype=np.int32).astype(float) for side in (wrong, ~wrong))
        gains = gain(wrong_in, right_in, int(wrong.sum()), int((~wrong).sum())).round(6)
        gains *= wrong_in >= _LEAST_SHARE * wrong.sum()
        chosen.append(best := gains.argmax(axis=1))
        lane = int(gains.max(axis=1).argmax())
        if gains.max() <= reached.max():
            return
        reached = gains[lanes, best]
        outstanding |= {lane} if _stands_out(lane, reached) else set()
        if lane in outstanding:
            yield lane, sorted({int(each[lane]) for each in chosen})
        fits &= np.moveaxis(folded[best // 64, :, :, lanes], 0, -1) >> (best % 64).astype(np.uint64) & np.uint64(1) > 0


def _stands_out(lane: int, gains: Array) -> bool:
    return bool(gains[lane] > _LEAD * np.delete(gains, lane).max(initial=0))


def _classes(operands: Operands) -> Iterator[tuple[str, Array]]:
    """Of two that fit alike, the earlier is named."""
    a, b, (a_format, b_format) = operands.a, operands.b, operands.formats
    products = a * b
    yield "the product is not zero", (nonzero := products != 0)
    yield "the product is negative", products < 0
    yield "the product is positive", products > 0
    yield "a equals b", nonzero & (a == b)
    if a_format.is_float:
        tiny = (np.abs(a) < smallest_normal(a_format)) | (np.abs(b) < smallest_normal(b_format))
        yield "an operand is subnormal", nonzero & tiny
        yield "the significands' product is 2 or more", leading_power(products) > leading_power(a) * leading_power(b)
        yield "the product needs more bits than an operand has", products % spacing(products, a_format) > 0
        powers = leading_power(products).reshape(len(a), -1, min(operands.depth, K0 // a_format.itemsize))
        shifts = np.frexp(powers.max(axis=2, keepdims=True) / powers)[1].reshape(a.shape) - 1
        yield "the product has its block's top exponent", nonzero & (shifts == 0)
        for shift in _SHIFTS:
            yield f"the product lies {shift} or more binades below its block's largest", nonzero & (shifts >= shift)
        for shift in range(1, _SHIFTS[-1]):
            yield f"the product's alignment shift is {shift}", nonzero & (shifts == shift)
        yield from _bits("the product's alignment shift", np.where(nonzero, shifts, 0), 5, nonzero)
    yield from _operand_classes("a", a, a_format)
    yield from _operand_classes("b", b, b_format)
    if not a_format.is_float:
        yield from _bits("the product", products, 2 * a_format.bits, nonzero)


def _operand_classes(name: str, values: Array, fmt: Format) -> Iterator[tuple[str, Array]]:
    sizes, nonzero = np.abs(values), values != 0
    yield f"{name} is negative", values < 0
    yield f"{name} is positive", values > 0
    yield f"{name} is zero", ~nonzero
    yield f"{name} is not zero", nonzero
    if not fmt.is_float:
        yield from ((f"{name} is {end}", values == end) for end in (*fmt.integer_range, -1))
        yield from _bits(name, values, fmt.bits - 1, nonzero)
        return
    finite = np.where(np.isfinite(sizes), sizes, 0.0)
    significands, width = finite / spacing(finite, fmt), fmt.fraction_bits or 3
    yield f"{name} is subnormal", nonzero & (sizes < smallest_normal(fmt))
    yield f"{name} is not finite", ~np.isfinite(sizes)
    yield f"the fraction of {name} is all ones", significands == 2 ** (width + 1) - 1
    yield from _bits(f"the fraction of {name}", significands, width, nonzero)
    if fmt.exponent_bits:
        field = np.maximum(np.frexp(finite)[1] - 1 + fmt.bias, 0) * nonzero
        yield from _bits(f"the exponent field of {name}", field, fmt.exponent_bits, nonzero)


def _bits(name: str, whole_numbers: Array, width: int, counts: Array) -> Iterator[tuple[str, Array]]:
    integers = whole_numbers.astype(np.int32)
    for bit in range(width):
        yield f"bit {bit} of {name} is set", (is_set := integers & 1 << bit != 0)
        yield f"bit {bit} of {name} is clear", counts & ~is_set
