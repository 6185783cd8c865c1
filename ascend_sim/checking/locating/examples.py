"""What the wrong elements under a clue have in common, and a few that differ from each other."""

from collections.abc import Iterator, Sequence
from typing import TypeAlias

import numpy as np

from ascend_sim.checking.locating.accounting import FACTORS
from ascend_sim.checking.locating.positions import Lane
from ascend_sim.checking.locating.quantities import Quantity
from ascend_sim.checking.locating.sampling import Sample
from ascend_sim.checking.results import Specimen
from ascend_sim.checking.spread import runs_of
from ascend_sim.numbers.describe import describe_code
from ascend_sim.numbers.dtypes import Array
from ascend_sim.numbers.scale_word import holds_scale_words
from ascend_sim.numbers.values import decode

_EXAMPLES, _CANDIDATES, _PRODUCTS = 3, 24, 6

_CLEAR_OF_ROUNDING = 16  # one element has no others to bear it out

Struck: TypeAlias = Sequence[tuple[Sample, Array]]  # with the rows of each


def effect_of(struck: Struck) -> Iterator[str]:
    expected = np.concatenate([sample.expected[rows].astype(np.uint64) for sample, rows in struck])
    got = np.concatenate([sample.got[rows].astype(np.uint64) for sample, rows in struck])
    raised, cleared = (int(np.bitwise_or.reduce(each)) for each in (got & ~expected, expected & ~got))
    bits = [bit for bit in range(64) if (raised | cleared) >> bit & 1]
    way = "" if raised and cleared else ", always 0 to 1" if raised else ", always 1 to 0"
    yield f"bit{'s' * (len(bits) > 1)} {runs_of(bits)} differ{'s' * (len(bits) == 1)}{way}"
    wanted = np.concatenate([decode(sample.expected[rows], sample.format) for sample, rows in struck])
    found = np.concatenate([decode(sample.got[rows], sample.format) for sample, rows in struck])
    if len(np.unique(got)) == 1:
        yield f"each is {describe_code(int(got[0]), struck[0][0].format)}"
    elif (np.maximum(got, expected) - np.minimum(got, expected) == 1).all():
        smaller = int((np.abs(found) < np.abs(wanted)).sum())
        yield f"each is one code off, {smaller:,} smaller and {len(got) - smaller:,} larger in magnitude"
    elif len(ratios := np.unique(found / wanted)) == 1 and np.isfinite(ratios[0]):
        yield f"each is {ratios[0]:g} times the expected value"
    elif len(errors := np.unique(found - wanted)) <= 2 and np.isfinite(errors).all():
        yield f"each is off by {' or '.join(f'{error:+.10g}' for error in errors)}"


def examples_of(struck: Struck, lane: Lane | None) -> tuple[Specimen, ...]:
    """The simplest first. Each next one is the least like those before it."""
    candidates = []
    for sample, rows in struck:
        terms = (sample.operands.a[rows] * sample.operands.b[rows] != 0).sum(axis=1) if sample.operands else 0 * rows
        order = np.argsort(terms, kind="stable")[: max(_EXAMPLES, _CANDIDATES // len(struck))]
        candidates += [(int(terms[at]), sample, int(rows[at])) for at in order]
    candidates.sort(key=lambda each: each[0])
    left = [_specimen(sample, row, lane) for _, sample, row in candidates[:_CANDIDATES]]
    chosen = [left.pop(0)]
    while left and len(chosen) < _EXAMPLES:
        unlike = [min(len(_traits(each) - _traits(other)) for other in chosen) for each in left]
        if not max(unlike):
            break
        chosen.append(left.pop(int(np.argmax(unlike))))
    return tuple(chosen)


def _traits(specimen: Specimen) -> set[object]:
    return {specimen.expected, specimen.got, *specimen.values.items(), *specimen.products}


def _specimen(sample: Sample, row: int, lane: Lane | None) -> Specimen:
    index = tuple(map(int, np.unravel_index(sample.flat[row], sample.shape)))
    expected, got = (describe_code(int(codes[row]), sample.format) for codes in (sample.expected, sample.got))
    names: dict[str, str] = {}  # A stage that hands its value on is left out.
    for quantity, values in sample.quantities.items():
        if quantity.is_shown and (quantity.kind != "rounding" or values[row] % 1):
            names.setdefault(_text(quantity, values[row]), quantity.name)
    stages = {name: text for text, name in names.items()}
    return Specimen(sample.case, sample.output, index, expected, got, stages, tuple(_products(sample, row, lane)))


def _text(quantity: Quantity, value: np.generic) -> str:
    if quantity.kind == "code" and quantity.format:
        code = int(value.item())
        return quantity.format.hex(code) if holds_scale_words(quantity.format) else describe_code(code, quantity.format)
    return f"{float(np.mod(value.item(), 1))!r} of a last place" if quantity.kind == "rounding" else repr(value.item())


def _products(sample: Sample, row: int, lane: Lane | None) -> Iterator[str]:
    """Those that are not zero. First come the lane's, and any that would account for the error by itself."""
    if sample.operands is None:
        return
    a, b = sample.operands.a[row], sample.operands.b[row]
    (error,), (slack,) = sample.take(np.array([row])).errors_of_sums()
    notes = {
        int(k): f"; the error is as if this product {verb}"
        for verb, by in FACTORS.items()
        for k in np.flatnonzero((np.abs(by * a * b - error) <= slack) & (abs(error) > _CLEAR_OF_ROUNDING * slack))
    }
    places = np.flatnonzero(a * b != 0)
    outside = ~lane.holds({"k": places}) if lane and lane.axis == "k" else np.ones(len(places), bool)
    for k in places[np.lexsort((~np.isin(places, list(notes)), outside))][:_PRODUCTS]:
        yield f"k = {k}: {a[k]:.9g} x {b[k]:.9g} = {a[k] * b[k]:.12g}{notes.get(k, '')}"
    if len(places) > _PRODUCTS:
        yield f"... and {len(places) - _PRODUCTS:,} more products that are not zero"
