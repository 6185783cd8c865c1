"""A bounded, random sample of an output's wrong and right elements, with all that is known of each."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ascend_sim.calls.call import Call, Piece
from ascend_sim.checking.locating.operands import MOST_PRODUCTS, Operands, operands_at
from ascend_sim.checking.locating.positions import axes_of, positions_of
from ascend_sim.checking.locating.quantities import Quantities, Quantity, inputs_at, stages_at
from ascend_sim.numbers.boxes import Box, crop
from ascend_sim.numbers.chunks import flat_span, spans
from ascend_sim.numbers.dtypes import Array, Shape
from ascend_sim.numbers.formats import Format
from ascend_sim.numbers.rounding import largest_finite, spacing
from ascend_sim.numbers.values import decode

_PIECES, _PIECE_ELEMENTS, _PIECE_PRODUCTS = 48, 1 << 14, 1 << 24
_MOST_ROWS, _FEWEST_ROWS, _SAMPLE_PRODUCTS = 3072, 192, 1 << 18
_MOST_LOOKED_AT = 1 << 15  # of one piece, which may be a whole tensor that has one scale
_LUCKY_SHARE = 0.1


@dataclass(frozen=True)
class Sample:
    """Rows in random order, one for each element."""

    case: str
    output: str
    format: Format
    shape: Shape
    axes: dict[str, tuple[int, int]]
    is_garbage: bool  # its right elements are right by luck
    flat: Array
    expected: Array
    got: Array
    quantities: Quantities
    operands: Operands | None
    slope: Array  # of the output against its sum

    @property
    def wrong(self) -> Array:
        return np.asarray(self.expected != self.got)

    @property
    def positions(self) -> dict[str, Array]:
        return positions_of(self.axes, self.flat)

    @property
    def size(self) -> int:
        """In numbers held."""
        return len(self.flat) * (len(self.quantities) + (2 * self.operands.depth if self.operands else 0))

    @property
    def bias(self) -> Array:
        """The values that its sums start from."""
        return next(decode(x, key.format) for key, x in self.quantities.items() if key.name == "bias" and key.format)

    def bare(self) -> "Sample":
        """Small enough to keep for every case."""
        return replace(self, quantities={}, operands=None)

    def take(self, rows: Array) -> "Sample":
        return replace(
            self,
            flat=self.flat[rows],
            expected=self.expected[rows],
            got=self.got[rows],
            quantities={key: values[rows] for key, values in self.quantities.items()},
            operands=self.operands and self.operands.take(rows),
            slope=self.slope[rows],
        )

    def thinned(self, rows: int) -> "Sample":
        return self.take(np.flatnonzero(balanced(self.wrong, rows)))

    def errors_of_sums(self) -> tuple[Array, Array]:
        """How far each sum is off, or NaN where the output does not show it; and how much of that rounding may be."""
        assert self.operands is not None
        expected, got, fmt = decode(self.expected, self.format), decode(self.got, self.format), self.format
        larger = np.maximum(np.abs(expected), np.abs(got))
        lost = np.abs(self.operands.a * self.operands.b).sum(axis=1) * 2.0**-22 * self.operands.formats[0].is_float
        if fmt.bits == 32 and not fmt.is_float:
            return (self.got - self.expected).view(np.int32).astype(np.float64), lost
        is_clamped = larger >= (largest_finite(fmt) if fmt.is_float else fmt.integer_range[1])
        slack = spacing(larger, fmt) * (2 if fmt.bits == 32 else 1)
        return np.where(is_clamped, np.nan, got - expected) / self.slope, slack / np.abs(self.slope) + lost


def balanced(wrong: Array, rows: int) -> Array:
    """Marks the first of each kind, this many in all. The wrong ones get a third, and what the right ones leave."""
    room = max(rows // 3, rows - int((~wrong).sum()))
    return np.where(wrong, np.cumsum(wrong) <= room, np.cumsum(~wrong) <= rows - min(room, int(wrong.sum())))


def pieces_around(call: Call[Any], output: str, expected: Array, got: Array, most: int = _PIECES) -> list[Piece[Any]]:
    """All of a small call. Of a large one, pieces at random mismatches, and as many at random elements."""
    elements = max(1, min(_PIECE_ELEMENTS, _PIECE_PRODUCTS // max(1, call.op.products_per_output(call))))
    if call.lead_type.size <= most * elements:
        return list(call.pieces(elements))
    random, picks = np.random.RandomState(0), []
    for start, stop in spans(expected.size):
        wrong = np.flatnonzero(flat_span(expected, start, stop) != flat_span(got, start, stop))
        picks.append(start + (wrong[random.randint(len(wrong), size=most)] if len(wrong) > most else wrong))
    places = [*random.permutation(np.concatenate(picks))[: most // 2], *random.randint(expected.size, size=most // 2)]
    found = (call.around(output, tuple(map(int, np.unravel_index(at, expected.shape))), elements) for at in places)
    return list({repr(piece.boxes): piece for piece in found}.values())


def flat_indices(box: Box, shape: Shape, within: Array) -> Array:
    """From indices into the box to indices into the whole."""
    flat = np.zeros(len(within), np.int64)
    for cut, size, at in zip(box, shape, _unravelled(within, box), strict=True):
        flat = flat * size + cut.start + at
    return flat


def _unravelled(within: Array, box: Box) -> tuple[Array, ...]:
    return np.unravel_index(within, [cut.stop - cut.start for cut in box]) if box else ()


def sample_of(
    case: str, call: Call[Any], output: str, expected: Array, got: Array, judged: Array | None
) -> Sample | None:
    """`judged` marks the elements that count, if some do not. None if none of those looked at is wrong."""
    random, pieces = np.random.RandomState(0), pieces_around(call, output, expected, got)
    looks = [_look(piece.boxes[output], expected, got, judged, random) for piece in pieces]
    owners = np.repeat(np.arange(len(pieces)), [len(within) for within, _, _ in looks])
    order = random.permutation(len(owners))
    owners, within, wanted, found = (each[order] for each in (owners, *map(np.concatenate, zip(*looks, strict=True))))
    if np.array_equal(wanted, found):
        return None
    is_garbage, telling = _is_garbage(wanted, found), np.flatnonzero(_is_telling(wanted, found))
    depth = call.op.products_per_output(call)
    most = max(_FEWEST_ROWS, min(_MOST_ROWS, _SAMPLE_PRODUCTS // depth)) if 0 < depth <= MOST_PRODUCTS else _MOST_ROWS
    rows = telling[balanced((wanted != found)[telling], most)]
    rows = rows[np.argsort(owners[rows], kind="stable")]
    chosen = [(pieces[owner], within[rows[owners[rows] == owner]]) for owner in np.unique(owners[rows])]
    flat = np.concatenate([flat_indices(piece.boxes[output], expected.shape, at) for piece, at in chosen])
    merged, operands, slope = known_of(chosen, output)
    fmt = call.outputs[output].format
    merged[Quantity(f"the expected {output}", "number", fmt, is_shown=False)] = decode(wanted[rows], fmt)
    known = merged, operands, slope
    whole = Sample(
        case, output, fmt, expected.shape, axes_of(call, output), is_garbage, flat, wanted[rows], found[rows], *known
    )
    return whole.take(np.argsort(rows))


def _look(
    box: Box, expected: Array, got: Array, judged: Array | None, random: np.random.RandomState
) -> tuple[Array, Array, Array]:
    """Some elements of the box that count: their indices in it, and both codes."""
    wanted, found = crop(expected, box), crop(got, box)
    kept = []
    for start, stop in spans(wanted.size):
        wrong = flat_span(wanted, start, stop) != flat_span(found, start, stop)
        counts = np.True_ if judged is None else flat_span(crop(judged, box), start, stop)
        most = max(1, _MOST_LOOKED_AT * (stop - start) // wanted.size)
        for places in (np.flatnonzero(wrong & counts), np.flatnonzero(~wrong & counts)):
            kept.append(start + (random.permutation(places)[:most] if len(places) > most else places))
    within = np.concatenate(kept)
    return within, wanted.flat[within], found.flat[within]


def known_of(chosen: list[tuple[Piece[Any], Array]], output: str) -> tuple[Quantities, Operands | None, Array]:
    """Of some elements of each piece: their quantities, their operands and their slopes."""
    quantities, operands, slopes = zip(*(_known(piece, output, at) for piece, at in chosen), strict=True)
    merged = {
        key: np.concatenate([each[key] for each in quantities])
        for key in quantities[0]
        if all(key in each for each in quantities)
    }
    return merged, Operands.joined(list(operands)) if all(operands) else None, np.concatenate(slopes)


def _known(piece: Piece[Any], output: str, within: Array) -> tuple[Quantities, Operands | None, Array]:
    call, index = piece.call, _unravelled(within, piece.boxes[output])
    stages, slope = stages_at(call, output, index)
    operands, of_sums = operands_at(call, index) or (None, {})
    slope = np.ones(len(within)) if call.op.role(call, output).kind == "accumulator" else slope
    return inputs_at(call, output, index) | of_sums | stages, operands, slope


def _commonest(codes: Array) -> tuple[Array, int]:
    values, counts = np.unique(codes, return_counts=True)
    return values[counts.argmax()], int(counts.max())


def is_garbage_throughout(expected: Array, got: Array) -> bool:
    """Of a whole output, by some of its elements."""
    size = expected.size
    at = np.random.RandomState(0).randint(size, size=_MOST_LOOKED_AT) if size > _MOST_LOOKED_AT else np.arange(size)
    wanted, found = expected.flat[at], got.flat[at]
    return bool((wanted == found).mean() < _LUCKY_SHARE) or _is_garbage(wanted, found)


def _is_garbage(expected: Array, got: Array) -> bool:
    """Whether few elements are right beyond those that any shuffle of the dump would get right."""
    codes, labels = np.unique(np.concatenate([expected, got]), return_inverse=True)
    shares = [np.bincount(half, minlength=len(codes)) / len(got) for half in np.split(labels.ravel(), 2)]
    luck, right = float(shares[0] @ shares[1]), float((expected == got).mean())
    varied = expected != _commonest(expected)[0]
    return right - luck < _LUCKY_SHARE * (1 - luck) and 2 * int((expected != got)[varied].sum()) > int(varied.sum())


def _is_telling(expected: Array, got: Array) -> Array:
    """Where most wrong elements are one code, an element that should be that code is right whatever struck it."""
    wrong = expected != got
    code, count = _commonest(got[wrong])
    return np.asarray(wrong | (expected != code) | (2 * count <= wrong.sum()))
