"""What the wrong values are: another place's result, a sum with the wrong terms, or the right value pushed one way.

A bug of control or transport strikes wherever the timing has it, so no condition on data or lanes finds it.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ascend_sim.base.phrases import count_of
from ascend_sim.checking.locating.examples import examples_of
from ascend_sim.checking.locating.operands import in_blocks
from ascend_sim.checking.locating.sampling import Sample
from ascend_sim.checking.locating.significance import GREATEST_CHANCE, tail_bound
from ascend_sim.checking.results import Clue
from ascend_sim.datapath.accumulate.model import fractal_depth
from ascend_sim.numbers.dtypes import Array
from ascend_sim.numbers.rounding import quietly, spacing
from ascend_sim.numbers.values import decode

_ELEMENTS, _ROWS = (*range(1, 65), 128, 256), (1, 2, 3, 4, 8, 16, 32)
_TILES = (1, 2, 4, 8, 16, 32)
_MOST_ROWS, _PAIRINGS, _LONGEST_STREAM = 256, 8, 1 << 20
_CLEAR = 4  # times the slack, and times the fits of chance
_LEAST_BY_CHANCE = 0.25  # fits; a few pairings cannot show that chance gives none
_MOST_CLUES, _LEAST_SHARE, _LEAST_TOTAL_SHARE = 4, 0.05, 0.25
_NEAR, _NEARLY_ALL = 2**-10, 0.9  # of a value's size, or one last place; of the errors


class Likeness(NamedTuple):
    """Some wrong elements of one output."""

    sample: Sample
    fits: dict[str, Array]  # the rows that each guess fits, if it fits any
    by_chance: dict[str, float]  # how many it fits when the rows are paired with each other's guesses


def likeness_of(sample: Sample, expected: Array, got: Array, is_accumulator: bool) -> Likeness:
    sample = sample.take(np.flatnonzero(sample.wrong)[:_MOST_ROWS])
    rows = np.arange(len(sample.flat))
    # The first pairing is the true one. A lone row is its own partner, and so shows nothing.
    pairings = (rows + np.arange(max(2, min(_PAIRINGS + 1, len(rows))))[:, np.newaxis]) % len(rows)
    tested = [*_moved_results(sample, expected, got, pairings)]
    tested += _wrong_terms(sample, got if is_accumulator else None, pairings) if sample.operands else ()
    fits = {text: marks[0] for text, marks in tested if marks[0].any()}
    by_chance = {text: float(marks[1:].sum(axis=1).mean()) for text, marks in tested}
    return Likeness(sample.bare(), fits, by_chance)


def _offsets(sample: Sample, elements: Sequence[int], rows: Sequence[int]) -> Iterator[tuple[str, int]]:
    yield from ((count_of(count, "element"), count) for count in elements)
    yield from ((count_of(count, "row"), count * sample.shape[-1]) for count in rows if len(sample.shape) > 1)


def _at(codes: Array, flat: Array) -> tuple[Array, Array]:
    """Also which of the places exist."""
    return codes.flat[np.clip(flat, 0, codes.size - 1)], (flat >= 0) & (flat < codes.size)


def _moved_results(sample: Sample, expected: Array, got: Array, pairings: Array) -> Iterator[tuple[str, Array]]:
    def fits(guess: Array, exists: Array) -> Array:
        # In a ramp, an error of one code is the next result too. So the errors are paired as well as the values.
        same_error = (guess - sample.expected)[pairings] == sample.got - sample.expected
        return np.asarray(exists[pairings] & ((guess[pairings] == sample.got) | same_error))

    for distance, step in _offsets(sample, _ELEMENTS, _ROWS):
        for side, flat in (("earlier", sample.flat - step), ("later", sample.flat + step)):
            yield f"the value is the right result of {distance} {side}", fits(*_at(expected, flat))
    if 2 < expected.size <= _LONGEST_STREAM:
        stream = expected.ravel()
        pairs, places = np.unique(_pair(stream[:-2], stream[1:-1]), return_index=True)
        before = _pair(*(_at(got, sample.flat - back)[0] for back in (2, 1)))
        at = np.searchsorted(pairs, before) % len(pairs)
        text = "the value is in a run of right results from another place, as after a skipped or repeated beat"
        yield text, fits(stream[places[at] + 2], pairs[at] == before)


def _pair(first: Array, second: Array) -> Array:
    return first.astype(np.uint64) << np.uint64(32) | second.astype(np.uint64)


def _wrong_terms(sample: Sample, sums: Array | None, pairings: Array) -> Iterator[tuple[str, Array]]:
    errors, slack = sample.errors_of_sums()
    is_clear = np.abs(errors) > _CLEAR * slack
    for text, guesses in _errors_of_terms(sample, sums):
        misses = np.abs(guesses.reshape(len(errors), -1)[pairings] - errors[:, np.newaxis])
        yield f"the sum {text}", is_clear & (misses <= slack[:, np.newaxis]).any(axis=2)


def _errors_of_terms(sample: Sample, sums: Array | None) -> Iterator[tuple[str, Array]]:
    """Each guess has one error for each row, or a choice of them."""
    assert sample.operands is not None
    bias, beat = sample.bias, fractal_depth(sample.operands.formats[0])
    yield "lacks its bias", -bias
    yield "has its bias twice", bias
    for size in (size for size in (beat, beat // 2, 2 * beat) if size < sample.operands.depth):
        blocks = in_blocks(sample.operands.a * sample.operands.b, size).sum(axis=2)
        first = np.cumsum(blocks, axis=1)[:, :-1]
        yield f"lacks one block of {size} products, as after a skipped beat", -blocks
        yield f"has one block of {size} products twice, as after a repeated beat", blocks
        yield f"has one block of {size} products in place of the next", -np.diff(blocks)
        yield f"has one block of {size} products in place of the one before", np.diff(blocks)
        yield f"lacks its first blocks of {size} products, as if it started again from its bias", -first
        yield f"lacks its bias and its first blocks of {size} products", -first - bias[:, np.newaxis]
        yield f"lacks its last blocks of {size} products", first - blocks.sum(axis=1, keepdims=True)
    if sums is not None:
        for distance, step in _offsets(sample, _TILES, _TILES):
            codes, exists = _at(sums, sample.flat - step)
            earlier = np.where(exists, decode(codes, sample.format), np.nan)
            yield f"starts from the output of {distance} earlier, which was not cleared", earlier - bias
            yield f"has the output of {distance} earlier added to it", earlier


@quietly
def likeness_clues(likenesses: Sequence[Likeness], op: str) -> list[Clue]:
    """Each is sought among the elements that those before it leave. Of two that fit alike, the earlier is named."""
    by_chance = Counter[str]()
    for each in likenesses:
        by_chance.update(each.by_chance)
    left = [np.ones(len(each.sample.flat), bool) for each in likenesses]
    total, clues = sum(map(len, left)), list[Clue]()
    while by_chance and len(clues) < _MOST_CLUES:
        counts = Counter[str]()
        for each, rows in zip(likenesses, left, strict=True):
            counts.update({text: int((marks & rows).sum()) for text, marks in each.fits.items()})
        text = max(by_chance, key=lambda text: counts[text] * (counts[text] >= _CLEAR * by_chance[text]))
        count, mean = counts[text], by_chance[text] + _LEAST_BY_CHANCE
        chance = tail_bound(count, total, mean) * len(by_chance)
        if count < max(_LEAST_SHARE * total, _CLEAR * mean) or chance >= GREATEST_CHANCE:
            break
        taken = [rows & each.fits.get(text, False) for each, rows in zip(likenesses, left, strict=True)]
        left = [rows & ~marks for rows, marks in zip(left, taken, strict=True)]
        description = (
            f"it is so for {count:,} of {total:,} wrong elements looked at, where chance gives {by_chance[text]:.1f}; "
            "that points to control or transport, and not to arithmetic"
        )
        clues.append(_clue(text, description, op, chance, [each.sample for each in likenesses], taken))
    return clues if sum(rows.sum() for rows in left) <= (1 - _LEAST_TOTAL_SHARE) * total else []


@quietly
def direction_clues(samples: Sequence[Sample], op: str) -> list[Clue]:
    """Small errors of a float output that go one way, whatever the value's sign. Equal errors count once."""
    if not all(sample.format.is_float for sample in samples):
        return []
    wrongs = [sample.take(np.flatnonzero(sample.wrong)) for sample in samples]
    pairs = [(decode(each.expected, each.format), decode(each.got, each.format), each.format) for each in wrongs]
    table = np.concatenate([np.column_stack([y, got - y, spacing(y, fmt)]) for y, got, fmt in pairs])
    values, errors, places = np.unique(table, axis=0).T
    is_near = np.abs(errors) <= np.maximum(_NEAR * np.abs(values), places)
    # An error that always goes away from zero, or toward it, must not pass for one where most values have one sign.
    has_both_signs = min((values[is_near] > 0).sum(), (values[is_near] < 0).sum()) > (1 - _NEARLY_ALL) * len(values)
    for side, sign in (("below", -1), ("above", 1)):
        count = int((is_near & (sign * errors > 0)).sum())
        chance = 2 * tail_bound(count, len(errors), len(errors) / 2)
        if has_both_signs and count >= _NEARLY_ALL * len(errors) and chance < GREATEST_CHANCE:
            sizes = (sign * errors / places)[is_near & (sign * errors > 0)]
            description = (
                f"it is so for {count:,} of {len(errors):,} different wrong elements looked at, of both signs; in last "
                f"places the median error is {sign * np.median(sizes):+g}, and the largest {sign * sizes.max():+g}. "
                f"Bits that are lost toward {'-' if sign < 0 else '+'}inf do that"
            )
            taken = [sign * (got - y) > 0 for y, got, _ in pairs]
            return [_clue(f"the value is just {side} the expected one", description, op, chance, wrongs, taken)]
    return []


def _clue(where: str, description: str, op: str, chance: float, samples: list[Sample], taken: list[Array]) -> Clue:
    hit = [(sample, np.flatnonzero(marks)) for sample, marks in zip(samples, taken, strict=True) if marks.any()]
    cases = tuple(sample.case for sample, _ in hit)
    return Clue(where, description, op, samples[0].output, chance, cases, examples_of(hit, None), is_condition=False)
