"""Trying hypotheses on a dump: each on a few windows around its mismatches, and the survivors on all of it."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from ascend_sim.calls.call import Piece, Tensors
from ascend_sim.checking.explaining.hypotheses import hypotheses
from ascend_sim.checking.faults.trial import Bench, Trial
from ascend_sim.checking.results import Explanation
from ascend_sim.numbers.boxes import Index, crop
from ascend_sim.numbers.chunks import flat_span, spans
from ascend_sim.numbers.dtypes import Array

_WINDOWS = 5
_WINDOW_ELEMENTS, _WINDOW_PRODUCTS = 1 << 11, 1 << 18
# A part of the mismatches counts as explained only if chance would hardly give it.
_LEAST_SHARE, _LEAST_PRECISION, _GREATEST_CHANCE = 0.1, 0.9, 1e-9

Place = tuple[str, Index]


@dataclass
class Outcome:
    """Of the elements that a hypothesis changes: those it makes right, and those of the mismatches it gets wrong."""

    trial: Trial
    explained: int = 0
    contradicted: int = 0
    first: Place | None = None

    @property
    def is_precise(self) -> bool:
        return self.explained > 0 and self.explained >= _LEAST_PRECISION * (self.explained + self.contradicted)


class Search:
    """`judged` marks the elements that count, for each output that has some which do not."""

    def __init__(self, bench: Bench, got: Tensors, judged: Tensors) -> None:
        self.bench, self.got, self.judged = bench, got, judged
        self.mismatches = 0
        self.refuted: set[str] = set()  # the hypotheses that changed an element which matches
        self.samples = [place for name in got for place in self._sample(name)]
        products = max(bench.call.op.products_per_output(bench.call), 1)
        self._window = max(1, min(_WINDOW_ELEMENTS, _WINDOW_PRODUCTS // products))

    def outcomes(self) -> list[Outcome]:
        """Best first."""
        trials = filter(None, map(self.bench.trial, hypotheses(self.bench.call, self.bench.expected, self.got)))
        return sorted(filter(None, map(self._try, trials)), key=lambda outcome: -outcome.explained)

    def explanation(self, outcome: Outcome) -> Explanation:
        fault, complete = outcome.trial.fault, outcome.explained == self.mismatches
        return Explanation(fault.name, fault.description, outcome.explained, complete, fault.question)

    def _try(self, trial: Trial) -> Outcome | None:
        if self.bench.call.lead_type.size > _WINDOWS * self._window:
            windows = {repr(w.boxes): w for w in (trial.call.around(*place, self._window) for place in self.samples)}
            if self._replay(trial, windows.values()) is None:
                return None
        outcome = self._replay(trial, trial.pieces())
        if outcome is None or outcome.explained == self.mismatches:
            return outcome
        chance = min(self.mismatches / self.bench.call.lead_type.size, 1) ** outcome.explained
        return outcome if outcome.explained >= _LEAST_SHARE * self.mismatches and chance < _GREATEST_CHANCE else None

    def _replay(self, trial: Trial, pieces: Iterable[Piece[Any]]) -> Outcome | None:
        """None as soon as it changes an element that matches."""
        outcome = Outcome(trial)
        for piece in pieces:
            for name, faulty in trial.outputs(piece).items():
                box = piece.boxes[name]
                expected, got = crop(self.bench.expected[name], box), crop(self.got[name], box)
                changed = (
                    (faulty != expected) & crop(self.judged[name], box) if name in self.judged else faulty != expected
                )
                if not changed.any():
                    continue
                if (changed & (got == expected)).any():
                    self.refuted.add(trial.fault.name)
                    return None
                right = np.asarray(changed & (faulty == got))
                outcome.explained += (count := int(np.count_nonzero(right)))
                outcome.contradicted += int(np.count_nonzero(changed)) - count
                if count and outcome.first is None:
                    within = np.unravel_index(right.argmax(), right.shape)
                    outcome.first = name, tuple(cut.start + int(at) for cut, at in zip(box, within, strict=True))
        return outcome if outcome.is_precise else None

    def _sample(self, name: str) -> Iterator[Place]:
        """Evenly spread mismatches of one output, which this also counts."""
        expected = self.bench.expected[name]
        picks: list[Array] = []
        for span in spans(expected.size):
            wrong = flat_span(expected, *span) != flat_span(self.got[name], *span)
            found = np.flatnonzero(wrong & flat_span(self.judged[name], *span) if name in self.judged else wrong)
            self.mismatches += len(found)
            picks.append(_spaced(found) + span[0])
        for flat in _spaced(np.concatenate(picks)) if picks else ():
            yield name, tuple(map(int, np.unravel_index(flat, expected.shape)))


def _spaced(items: Array) -> Array:
    return items[np.linspace(0, len(items) - 1, min(len(items), _WINDOWS)).astype(np.intp)]
