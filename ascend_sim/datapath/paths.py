"""The two ways to run an operator's steps: on values, which is the model, and on candidates, which gives its masks."""

from collections import deque
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np

from ascend_sim.chips.chip import Chip
from ascend_sim.chips.questions import NAN_QUESTIONS, QUESTIONS, Readings
from ascend_sim.datapath.forked import Alternatives, Forked, Signal, differ
from ascend_sim.datapath.unsettled import question_bits
from ascend_sim.numbers.dtypes import Array

Work: TypeAlias = Callable[..., Any]  # takes the readings, then one array for each operand
Screen: TypeAlias = Callable[..., Array]  # takes the operands


class Datapath:
    """Runs steps on values, under the chip's own readings. With a `kernel` of the C, the Cube's sums come from there.

    A step learns an answer only from the readings that `each` or `whole` hands it. That is what makes its mask sound.
    """

    def __init__(self, chip: Chip, kernel: int | None = None) -> None:
        self.chip, self.kernel, self.features = chip, kernel, chip.features

    def each(self, work: Work, *operands: Signal, exposed: Screen | None = None) -> Signal:
        """A step that works element by element, on operands that broadcast.

        `exposed` only saves time. It marks the operands for which the answer to a question might matter.
        """
        return work(self.chip.readings, *operands)

    def whole(self, work: Work) -> Signal:
        """A step that makes a tensor in any way, from data on which all readings agree."""
        return work(self.chip.readings)

    def moved(self, signal: Signal, move: Callable[[Array], Array]) -> Signal:
        """A step that only moves, drops or repeats elements."""
        return signal.moved(move) if isinstance(signal, Forked) else move(signal)

    def pruned(self, signal: Signal) -> Signal:
        """Only saves time, on values that go on to sums and roundings alone. See `Forked.pruned`."""
        return signal.pruned() if isinstance(signal, Forked) else signal

    def focus(self, suspects: Callable[[], Array], *signals: Signal) -> tuple[Signal, ...]:
        """Only saves time. `suspects` gives the flat indices outside which the `each` steps that follow are settled."""
        return signals

    def under(self, readings: Readings) -> "Datapath":
        """For steps inside one step, which must all see the same readings."""
        return Datapath(replace(self.chip, readings=readings), self.kernel)


class Forking(Datapath):
    """Runs steps on candidates. If two readings give a step different results, both go on to the next step.

    A step is run again for every other answer to the open questions that it was seen to ask. Each step forks on its
    own, so a divider may err upwards in one step and downwards in the next. `asked` collects the questions.
    """

    def __init__(self, chip: Chip, kernel: int | None = None, screens: bool = True) -> None:
        super().__init__(chip, kernel)
        self.screens = screens
        self.asked: set[str] = set()

    def each(self, work: Work, *operands: Signal, exposed: Screen | None = None) -> Signal:
        shape = np.broadcast_shapes(*(operand.shape for operand in operands))
        signals = [Forked.of(operand).broadcast(shape) for operand in operands]
        elements, questions, columns = _combinations(signals)
        rows = np.flatnonzero(exposed(*columns)) if exposed and self.screens else np.arange(len(elements))
        chosen = [column[rows] for column in columns] if len(rows) < len(elements) else columns
        readings = _Watched(vars(self.chip.readings))
        results, size = work(readings, *columns), signals[0].size
        forks, asked = self._forks(lambda other: work(other, *chosen), results[rows], readings.asked)
        others = Alternatives.joined(
            Alternatives(elements[size:], results[size:], questions[size:]),
            Alternatives(elements[rows[forks.owners]], forks.values, questions[rows[forks.owners]] | forks.questions),
        )
        others = others.take(np.flatnonzero(differ(others.values, results[others.owners])))
        places = next((signal.places for signal in signals if signal.places is not None), None)
        return Forked(shape, results[:size], others, places=places, nan_questions=self.note(*asked))

    def whole(self, work: Work) -> Forked:
        readings = _Watched(vars(self.chip.readings))
        own = work(readings)
        others, asked = self._forks(lambda other: work(other).ravel(), own.ravel(), readings.asked)
        return Forked(own.shape, own.ravel(), others, nan_questions=self.note(*asked))

    def focus(self, suspects: Callable[[], Array], *signals: Signal) -> tuple[Signal, ...]:
        if not self.screens:
            return signals
        places = suspects()
        return tuple(replace(Forked.of(signal).picked(places), places=places) for signal in signals)

    def note(self, *questions: str) -> int:
        """Record that a step asks these. Returns the open ones among them that concern the code of a NaN."""
        self.asked.update(questions)
        return int(question_bits(*(name for name in questions if name in NAN_QUESTIONS and self.chip.is_open(name))))

    def _forks(self, work: Work, own: Array, asked: list[str]) -> tuple[Alternatives, set[str]]:
        """The results that differ from `own`, each with the questions behind it; and all that was asked."""
        seen: list[tuple[set[str], Array]] = []
        forks, every_question = [Alternatives.none(own)], set(asked)
        tried: set[frozenset[tuple[str, str]]] = set()
        waiting = deque(self._one_more_change({}, asked) if len(own) else ())
        while waiting:
            changes = waiting.popleft()
            if (key := frozenset(changes.items())) in tried:
                continue
            tried.add(key)
            readings = _Watched(vars(self.chip.readings) | changes)
            result = work(readings)
            waiting.extend(self._one_more_change(changes, readings.asked))
            every_question.update(readings.asked)
            new = np.flatnonzero(differ(result, own))
            for changed, earlier in seen:
                new = new[differ(result[new], earlier[new])] if changed <= changes.keys() else new
            if len(new):
                seen.append((set(changes), result))
                forks.append(Alternatives(new, result[new], np.full(len(new), question_bits(*changes))))
        return Alternatives.joined(*forks), every_question

    def _one_more_change(self, changes: dict[str, str], asked: list[str]) -> Iterator[dict[str, str]]:
        for name in dict.fromkeys(asked):
            if name not in changes and self.chip.is_open(name):
                own = getattr(self.chip.readings, name)
                yield from (changes | {name: answer} for answer in QUESTIONS[name].readings if answer != own)


class _Watched(Readings):
    """Readings that note which questions they are asked."""

    asked: list[str]

    def __init__(self, answers: Mapping[str, str]) -> None:
        vars(self).update(answers, asked=[])

    def __getattribute__(self, name: str) -> Any:
        if name in QUESTIONS:
            self.asked.append(name)
        return super().__getattribute__(name)


def _combinations(signals: list[Forked]) -> tuple[Array, Array, list[Array]]:
    """A row for each way to choose a result of every operand: its element, its questions and the operands' columns.

    The first rows are the elements' own, in order.
    """
    size = signals[0].size
    elements, questions = np.arange(size), np.zeros(size, np.uint64)
    columns: list[Array] = []
    for signal in signals:
        own = signal.per_element(signal.table)
        own = own[elements] if len(elements) > size else own
        others = signal.others if signal.entries is None and len(elements) == size else signal.alternatives(elements)
        if len(others.owners):
            columns = [np.concatenate([column, column[others.owners]]) for column in columns]
            own = np.concatenate([own, others.values])
            questions = np.concatenate([questions, questions[others.owners] | others.questions])
            elements = np.concatenate([elements, elements[others.owners]])
        columns.append(own)
    return elements, questions, columns
