"""The parts of a dumped case on which answers are tried."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np

from ascend_sim.calls.call import Call, Piece, Tensors
from ascend_sim.chips.chip import Chip
from ascend_sim.chips.designs import AccumulatorDesign
from ascend_sim.chips.questions import QUESTIONS
from ascend_sim.fitting.observations import Observation
from ascend_sim.numbers.boxes import Index, crop
from ascend_sim.numbers.dtypes import Array
from ascend_sim.numbers.values import decode

Answer: TypeAlias = str | AccumulatorDesign
Answers: TypeAlias = dict[str, Answer]
Choices: TypeAlias = dict[str, list[Answer]]  # the answers that each question may still have, the preferred one first

_MOST_ELEMENTS, _MOST_PRODUCTS = 1 << 16, 1 << 19
_GROWING_SIZES = (32, 256, 2048)


def family_of(question: str) -> str:
    return question.removeprefix("accumulators.")


def answer_of(chip: Chip, question: str) -> Answer:
    answer: Answer = getattr(chip.readings if question in QUESTIONS else chip.accumulators, family_of(question))
    return answer


def answered(chip: Chip, answers: Mapping[str, Answer]) -> Chip:
    readings = {name: answer for name, answer in answers.items() if isinstance(answer, str)}
    designs = {family_of(name): answer for name, answer in answers.items() if not isinstance(answer, str)}
    chip = chip.with_readings(**readings) if readings else chip
    return chip.with_accumulators(**designs) if designs else chip


def combinations(choices: Choices, questions: Sequence[str]) -> Iterator[Answers]:
    return (dict(zip(questions, row, strict=True)) for row in itertools.product(*(choices[q] for q in questions)))


@dataclass(frozen=True, eq=False)
class Sample:
    case: Observation
    piece: Piece[Any]

    @classmethod
    def first(cls, case: Observation, elements: int = _MOST_ELEMENTS, products: int = _MOST_PRODUCTS) -> "Sample":
        """The start of the case, or all of a small one."""
        call = case.call
        return cls(case, next(call.pieces(max(1, min(elements, products * call.lead_type.size // call.work)))))

    @classmethod
    def element(cls, case: Observation, output: str, index: Index) -> "Sample":
        return cls(case, case.call.isolate(output, index))

    @property
    def call(self) -> Call[Any]:
        return self.piece.call

    @property
    def size(self) -> int:
        return self.call.lead_type.size

    @cached_property
    def got(self) -> Tensors:
        return {name: crop(codes, self.piece.boxes[name]) for name, codes in self.case.got.items()}

    @cached_property
    def growing(self) -> list["Sample"]:
        """Ever larger parts, and then all of it. Most wrong answers fail on the first few outputs."""
        return [*(Sample.first(self.case, size) for size in _GROWING_SIZES if 2 * size <= self.size), self]

    def predicted(self, chip: Chip) -> Tensors:
        return replace(self.call, chip=chip).run()

    def fits(self, chip: Chip) -> bool:
        return all(part.is_given_by(part.predicted(chip)) for part in self.growing)

    def is_given_by(self, predicted: Tensors, any_nan: bool = False) -> bool:
        return not any(self.wrong(name, codes, any_nan).any() for name, codes in predicted.items())

    def wrong(self, output: str, predicted: Array, any_nan: bool = False) -> Array:
        """With `any_nan`, every NaN counts as the same result."""
        got, fmt = self.got[output], self.call.outputs[output].format
        if not any_nan:
            return np.asarray(predicted != got)
        return np.asarray((predicted != got) & ~(np.isnan(decode(predicted, fmt)) & np.isnan(decode(got, fmt))))

    def index_in_case(self, output: str, flat: int) -> Index:
        within = np.unravel_index(flat, self.got[output].shape)
        return tuple(cut.start + int(at) for cut, at in zip(self.piece.boxes[output], within, strict=True))

    def misses(self, predicted: Tensors, most: int) -> list["Sample"]:
        """A few of the elements that were predicted wrongly, spread over them all."""
        for name, codes in predicted.items():
            if len(wrong := np.flatnonzero(self.wrong(name, codes))):
                chosen = wrong[:: -(-len(wrong) // most)]
                return [Sample.element(self.case, name, self.index_in_case(name, flat)) for flat in chosen]
        return []


def whole_of(case: Observation) -> Sample:
    return Sample(case, next(case.call.pieces(case.call.lead_type.size)))
