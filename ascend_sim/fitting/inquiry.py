"""Weighing the samples one after another: each removes the answers that would have given other bits."""

from collections.abc import Sequence

from ascend_sim.chips.chip import Chip
from ascend_sim.chips.questions import NAN_QUESTIONS, QUESTION_NAMES, QUESTIONS
from ascend_sim.fitting.accumulators import Found, search
from ascend_sim.fitting.divider import DIVIDER
from ascend_sim.fitting.evidence import beyond_bounds, nearest, refutation
from ascend_sim.fitting.family import Family, depends_on_the_design
from ascend_sim.fitting.observations import Observation
from ascend_sim.fitting.samples import Answers, Choices, Sample, answer_of, answered
from ascend_sim.fitting.tables import Outcomes, Table, narrowed, outcomes_of, solution

# A sample with more combinations than the first waits until the others have removed some.
_FEW_COMBINATIONS, _MOST_COMBINATIONS = 32, 512


class Inquiry:
    """With `unlisted_divider`, a case that hangs on the divider need only lie within its bounds."""

    def __init__(self, samples: Sequence[Sample], chip: Chip, unlisted_divider: bool = False) -> None:
        self.chip, self.unlisted_divider = chip, unlisted_divider
        self.answers: Answers = {name: answer_of(chip, name) for name in QUESTION_NAMES}  # that give every sample
        self.choices: Choices = {
            name: list(dict.fromkeys([own, *(QUESTIONS[name].readings if name in QUESTIONS else ())]))
            for name, own in self.answers.items()
        }
        self.cases: dict[str, list[Observation]] = {name: [] for name in QUESTION_NAMES}  # that bear on each
        self.designs: dict[str, Found] = {}
        self.refuted: dict[str, list[str]] = {}  # with the evidence
        self.spoiled: dict[str, str] = {}  # by this refuted question
        self.failed: set[Observation] = set()
        self.bounded: set[Observation] = set()
        self._every_reading = dict(self.choices)
        self._families: dict[Observation, Family] = {}
        # A table proves nothing if it takes for granted a design that the dumps leave open.
        self._tables: dict[Table, bool] = {}

        summed = [sample for sample in samples if depends_on_the_design(sample, chip)]
        self._weigh_all([sample for sample in samples if sample not in summed], proves=True)
        for question in dict.fromkeys(str(sample.case.accumulator) for sample in summed):
            self._fit_design(question, [sample for sample in summed if sample.case.accumulator == question])

    def refute(self, sample: Sample, allows_bounds: bool = True) -> None:
        """No answers that are left give this sample. Find out which question that concerns."""
        case, wide = sample.case, self._outcomes(sample, self._every_reading, _MOST_COMBINATIONS)
        changing = wide.questions if wide else ()
        if allows_bounds and DIVIDER in changing and not beyond_bounds(case):
            self.bounded.add(case)
            return
        self.failed.add(case)
        codes = [name for name in changing if name in NAN_QUESTIONS]
        if wide and codes and self._add(wide.table(any_nan=True), proves=case not in self._families):
            blamed = [name for name in codes if name in self.refuted] or codes
        elif spoiler := next((name for name in changing if name in self.refuted), None):
            self.spoiled |= dict.fromkeys(changing, spoiler)
            return
        elif case in self._families:
            blamed = [self._families[case].question]
        else:
            blamed = [case.probe.question] if case.probe else list(changing or case.questions)
        if not self.refuted.keys() >= set(blamed):
            own = {name: self.answers[name] for name in blamed if name not in QUESTIONS or not wide}
            tried = [dict(zip(changing, row, strict=True)) | own for row in wide.results] if wide else [own]
            evidence = [*(refutation(wide) if wide else ()), *nearest([sample], self.fitted(), tried)]
            self.refuted = dict.fromkeys(blamed, evidence) | self.refuted

    def fitted(self) -> Chip:
        return answered(self.chip, self.answers)

    def _fit_design(self, question: str, samples: list[Sample]) -> None:
        family = Family(question, samples, self.fitted(), self.choices)
        self.designs[question] = found = search(family)
        self.cases[question] = list(dict.fromkeys(sample.case for sample in samples))
        self._families |= dict.fromkeys(self.cases[question], family)
        if found.evidence:
            self.refuted[question] = found.evidence
            self.failed.update(self.cases[question])
            return
        self.choices[question], self.answers[question] = list(found.designs), found.designs[0]
        self._weigh_all(samples, proves=not found.rivals)

    def _weigh_all(self, samples: list[Sample], proves: bool) -> None:
        """A sample that is still too rich for a table is left to the check of the whole case."""
        for most in (_FEW_COMBINATIONS, _MOST_COMBINATIONS):
            samples = [sample for sample in samples if not self._weigh(sample, most, proves)]

    def _weigh(self, sample: Sample, most: int, proves: bool) -> bool:
        if not (outcomes := self._outcomes(sample, self.choices, most)):
            return False
        case = sample.case
        for name in {*outcomes.questions, *([case.probe.question] if case.probe else [])}:
            if case not in self.cases[name]:
                self.cases[name].append(case)
        if (self.unlisted_divider and DIVIDER in outcomes.questions) or not self._add(outcomes.table(), proves):
            self.refute(sample)
        return True

    def _outcomes(self, sample: Sample, readings: Choices, most: int) -> Outcomes | None:
        family = self._families.get(sample.case)
        asked = dict.fromkeys([*sample.case.questions, *(family.all_riders if family else ())])
        choices = {name: (readings if name in QUESTIONS else self.choices)[name] for name in asked}
        return outcomes_of(sample, self.chip, choices, most)

    def _add(self, table: Table, proves: bool) -> bool:
        """Whether some answers satisfy it along with the tables before."""
        if not table.questions:
            return bool(table.rows)
        tables = self._tables | {table: proves or self._tables.get(table, False)}
        if tuple(self.answers[name] for name in table.questions) not in table.rows:
            if not (answers := solution(self.choices, tables)):
                return False
            self.answers = answers
        self._tables = tables
        self.choices = narrowed(self.choices, [each for each in tables if tables[each]]) or self.choices
        return True
