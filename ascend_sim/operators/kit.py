"""All that the commands know of an operator."""

import functools
import itertools
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np

from ascend_sim.base.errors import InvalidArgument
from ascend_sim.calls.call import Attrs, Call
from ascend_sim.calls.fault import Fault
from ascend_sim.calls.operator import Operator
from ascend_sim.calls.survey import questions_of
from ascend_sim.chips.chip import CHIPS, Chip
from ascend_sim.chips.questions import QUESTION_NAMES
from ascend_sim.datapath.codec import encode
from ascend_sim.numbers.dtypes import Array, Shape, from_codes
from ascend_sim.numbers.formats import Format
from ascend_sim.stimulus.defaults import Stimuli
from ascend_sim.stimulus.probes import Probe
from ascend_sim.stimulus.random_cases import RandomCases
from ascend_sim.stimulus.recipe import Recipe

Sample: TypeAlias = tuple[Mapping[str, tuple[Format, Shape] | None], Attrs]  # the inputs' types, and the attributes


@dataclass(frozen=True)
class Kit:
    """`samples` are small calls that between them use every mode. Those that a chip refuses are left out.

    What the operator's steps run and ask on them is its list of stages, faults and open questions.
    """

    op: Operator[Any]
    samples: Callable[[], Iterable[Sample]]
    stimuli: Stimuli = field(default_factory=Stimuli)
    cases: Callable[[Chip], Iterable[Recipe]] = lambda chip: ()  # directed ones, from simple to hard
    reachable_bins: Callable[[Chip], Iterable[str]] = lambda chip: ()  # the corners that some call can reach
    hit_bins: Callable[[Call[Any]], set[str]] = lambda call: set()
    faults: Sequence[Fault] = ()  # those that are peculiar to it; its units bring the others
    probes: Callable[[Chip], Iterable[Probe]] = lambda chip: ()
    # The units' faults that its data cannot reach, or that only repeat a reading of an open question.
    spared: Callable[[Call[Any]], Collection[str]] = lambda call: ()
    random: RandomCases = field(default_factory=RandomCases)

    def calls(self, chip: Chip) -> Iterator[Call[Any]]:
        """The samples, on tensors of ones."""
        for types, attrs in self.samples():
            inputs = {name: np.broadcast_to(_one(each[0]), each[1]) for name, each in types.items() if each}
            try:
                yield self.op.bind(inputs, attrs, chip)
            except InvalidArgument:
                continue

    def questions(self) -> list[str]:
        """On any chip."""
        asked = {name for chip in CHIPS.values() for call in self.calls(chip) for name in questions_of(call)}
        return [name for name in QUESTION_NAMES if name in asked]


def crossed(**choices: Iterable[Any]) -> Iterator[dict[str, Any]]:
    """Every combination of these values."""
    return (dict(zip(choices, values, strict=True)) for values in itertools.product(*choices.values()))


@functools.cache
def _one(fmt: Format) -> Array:
    return from_codes(encode(1.0, fmt), fmt)
