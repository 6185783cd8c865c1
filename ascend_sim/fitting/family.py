"""The samples that hang on one family's accumulator, and the readings that go with a design."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from ascend_sim.calls.survey import questions_of
from ascend_sim.chips.chip import Chip
from ascend_sim.chips.designs import DESIGN_CHOICES, FEWEST_FRACTION_BITS, AccumulatorDesign
from ascend_sim.fitting.samples import Answers, Choices, Sample, answer_of, answered, combinations, family_of

JOINS = tuple(map(str, DESIGN_CHOICES["join"]))
# Data on which these all agree lose no bit in any design.
_EXTREMES = [
    AccumulatorDesign("exact", result_rounding="rint", subnormal_results="kept"),
    AccumulatorDesign("fma", result_bits=FEWEST_FRACTION_BITS, subnormal_operands="flushed"),
    *(AccumulatorDesign(join, 128, FEWEST_FRACTION_BITS, "floor") for join in ("separate", "aligned", "after")),
]


def depends_on_the_design(sample: Sample, chip: Chip) -> bool:
    if not (question := sample.case.accumulator):
        return False
    for part in sample.growing:
        results = (part.predicted(answered(chip, {question: design})) for design in _EXTREMES)
        if len({tuple(codes.tobytes() for codes in result.values()) for result in results}) > 1:
            return True
    return False


def with_any_subnormals(design: AccumulatorDesign) -> list[AccumulatorDesign]:
    """The design itself comes first."""
    others = (
        replace(design, subnormal_operands=operands, subnormal_results=results)
        for operands in ("kept", "flushed")
        for results in ("flushed", "kept")
    )
    return list(dict.fromkeys([design, *others]))


@dataclass(frozen=True, eq=False)
class Family:
    question: str
    samples: Sequence[Sample]
    chip: Chip
    choices: Choices = field(repr=False)

    @property
    def name(self) -> str:
        return family_of(self.question)

    @property
    def default(self) -> AccumulatorDesign:
        design = answer_of(self.chip, self.question)
        assert isinstance(design, AccumulatorDesign)
        return design

    @cached_property
    def riders(self) -> dict[str, list[str]]:
        """For each join, the questions that not every join asks."""
        call = self.samples[0].call
        chips = {join: answered(self.chip, {self.question: AccumulatorDesign(join)}) for join in JOINS}
        asked = {join: questions_of(replace(call, chip=chip)) for join, chip in chips.items()}
        return {
            join: [q for q in own if not all(q in other for other in asked.values())] for join, own in asked.items()
        }

    @cached_property
    def all_riders(self) -> list[str]:
        return list(dict.fromkeys(name for names in self.riders.values() for name in names))

    def variants(self, design: AccumulatorDesign) -> Iterator[Answers]:
        """The design, with each combination of answers to its riders."""
        return ({self.question: design} | row for row in combinations(self.choices, self.riders[design.join]))

    def allows(self, design: AccumulatorDesign, samples: Sequence[Sample]) -> bool:
        chips = (answered(self.chip, variant) for variant in self.variants(design))
        return any(all(sample.fits(chip) for sample in samples) for chip in chips)
