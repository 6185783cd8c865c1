"""Which combinations of answers give a sample's bits, and which answers all such tables leave together."""

import functools
import math
from collections.abc import Callable, Collection
from typing import NamedTuple, TypeAlias

from ascend_sim.calls.call import Tensors
from ascend_sim.chips.chip import Chip
from ascend_sim.chips.questions import QUESTIONS
from ascend_sim.fitting.samples import Answer, Answers, Choices, Sample, answered, combinations
from ascend_sim.stimulus.probes import Dice

Row: TypeAlias = tuple[Answer, ...]

_RANDOM_BACKGROUNDS = 8


class Table(NamedTuple):
    questions: tuple[str, ...]
    rows: tuple[Row, ...]


class Outcomes(NamedTuple):
    """What a sample gives for each combination of answers to the questions that change it."""

    sample: Sample
    questions: tuple[str, ...]
    results: dict[Row, Tensors]

    def table(self, any_nan: bool = False) -> Table:
        fitting = (row for row, result in self.results.items() if self.sample.is_given_by(result, any_nan))
        return Table(self.questions, tuple(fitting))


def outcomes_of(sample: Sample, chip: Chip, choices: Choices, most: float = math.inf) -> Outcomes | None:
    """None if there are more than `most` combinations.

    An operator asks far more questions than its data reach. So each combination is run against several backgrounds
    of the other answers, and a question joins the combinations once it is seen to change a bit.
    """

    @functools.cache
    def digest(row: Row) -> int:
        results = sample.predicted(answered(chip, dict(zip(choices, row, strict=True))))
        return hash(tuple(codes.tobytes() for codes in results.values()))

    first, *others = _backgrounds(choices)
    questions = [name for name, answers in choices.items() if name not in QUESTIONS and len(answers) > 1]
    while math.prod(len(choices[name]) for name in questions) <= most:
        rows = list(combinations(choices, questions))
        changes = (_cause(digest, first | row, other | row) for row in rows for other in others)
        if not (cause := next(filter(None, changes), None)):
            results = {tuple(row.values()): sample.predicted(answered(chip, first | row)) for row in rows}
            return Outcomes(sample, tuple(questions), results)
        questions.append(cause)
    return None


def _backgrounds(choices: Choices) -> list[Answers]:
    """The preferred answers first. Every reading is in one of them."""
    in_turn = max((len(answers) for name, answers in choices.items() if name in QUESTIONS), default=1)
    if math.prod(map(len, choices.values())) <= in_turn + _RANDOM_BACKGROUNDS:
        return list(combinations(choices, list(choices)))
    picks = {name: [*range(in_turn), *_draws(name)] for name in choices}
    return [
        {name: answers[picks[name][turn] % len(answers)] for name, answers in choices.items()}
        for turn in range(in_turn + _RANDOM_BACKGROUNDS)
    ]


@functools.cache
def _draws(question: str) -> list[int]:
    return [int(draw) for draw in Dice("background", question).integers(0, 59, (_RANDOM_BACKGROUNDS,))]


def _cause(digest: Callable[[Row], int], start: Answers, end: Answers) -> str | None:
    """If the two give different bits, a question whose answer changes them on the way from one to the other."""
    before = digest(tuple(start.values()))
    if digest(tuple(end.values())) != before:
        for name, answer in end.items():
            start = start | {name: answer}
            if digest(tuple(start.values())) != before:
                return name
    return None


def narrowed(choices: Choices, tables: Collection[Table]) -> Choices | None:
    """Without the answers that some table has no row for; None if that leaves a table no row."""
    left, changed = dict(choices), True
    while changed:
        changed = False
        for questions, rows in tables:
            possible = [row for row in rows if all(a in left[name] for name, a in zip(questions, row, strict=True))]
            if not possible:
                return None
            for name, column in zip(questions, zip(*possible, strict=True), strict=True):
                kept = [answer for answer in left[name] if answer in column]
                changed |= len(kept) < len(left[name])
                left[name] = kept
    return left


def solution(choices: Choices, tables: Collection[Table]) -> Answers | None:
    """An answer to every question that all the tables allow, and the preferred one where it can be."""
    if (left := narrowed(choices, tables)) is None:
        return None
    unsure = next((name for table in tables for name in table.questions if len(left[name]) > 1), None)
    if unsure is None:
        return {name: answers[0] for name, answers in left.items()}
    return next(filter(None, (solution(left | {unsure: [answer]}, tables) for answer in left[unsure])), None)
