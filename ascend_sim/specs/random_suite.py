"""The suite `random`. Each operator has an endless row of cases, of which the seed and a number decide each one."""

import itertools
import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

import numpy as np

from ascend_sim.base.errors import InvalidArgument
from ascend_sim.base.limits import MAX_CASES
from ascend_sim.chips.chip import Chip
from ascend_sim.operators import OPERATORS
from ascend_sim.operators.kit import Kit
from ascend_sim.stimulus.probes import Dice
from ascend_sim.stimulus.recipe import Recipe

RANDOM = "random"
DESCRIPTION = "Settled cases that seek rounding boundaries: new ones for each seed, as many as you ask for"
DEFAULT_VECTORS = 50_000
# The outputs of a case. They double after each round through an operator's samples, so a short run meets many modes.
_FIRST_SIZE, _DOUBLINGS, _SHORTEST_ROUND = 128, 8, 8


class Extent(NamedTuple):
    """Which cases of the endless suite are wanted: the first that make up `vectors` outputs, and those named."""

    seed: int = 0
    vectors: int | None = None
    names: Collection[str] = ()


class _Row:
    def __init__(self, kit: Kit, chip: Chip, seed: int) -> None:
        self._kit, self._chip, self._seed, self.samples = kit, chip, str(seed), list(kit.calls(chip))

    def size(self, number: int) -> int:
        return _FIRST_SIZE << min(number // max(len(self.samples), _SHORTEST_ROUND), _DOUBLINGS)

    def count(self, vectors: int) -> int:
        """How many cases make up this many outputs. It stops counting past the limit of a set."""
        totals = itertools.accumulate(map(self.size, range(MAX_CASES + 1)))
        return next((number for number, total in enumerate(totals, 1) if total >= vectors), MAX_CASES + 1)

    def case(self, number: int) -> Recipe:
        kit, (turn, place) = self._kit, divmod(number, len(self.samples))
        keys = Dice(self._seed, kit.op.name, f"round {turn}").integers(0, 2**62, (len(self.samples),))
        sample, dice = self.samples[np.argsort(keys, kind="stable")[place]], Dice(self._seed, kit.op.name, str(number))
        return kit.random.recipe(sample, kit.stimuli, dice, self.size(number), number)


def random_recipes(chip: Chip, ops: Collection[str], extent: Extent) -> list[Recipe]:
    """Of all the chip's operators, if none is named."""
    vectors = DEFAULT_VECTORS if extent.vectors is None else extent.vectors
    if type(vectors) is not int or vectors < 1:
        raise InvalidArgument(f"vectors is {vectors!r}; allowed: an integer of 1 or more")
    rows = {name: _Row(kit, chip, extent.seed) for name, kit in OPERATORS.items() if not ops or name in ops}
    is_all_named = extent.names and not any(set(name) & set("*?[") for name in extent.names)
    counts = {op: 0 if is_all_named else row.count(vectors) for op, row in rows.items() if row.samples}
    if sum(counts.values()) > MAX_CASES:
        raise InvalidArgument(
            f"vectors is {vectors:,}, which takes more than the {MAX_CASES:,} cases of a set; use several seeds"
        )
    numbers = {op: sorted({*range(count), *_numbers(op, extent.names)}) for op, count in counts.items()}
    return [rows[op].case(number) for op in numbers for number in numbers[op]]


def _numbers(op: str, names: Collection[str]) -> Iterator[int]:
    for name in names:
        if found := re.fullmatch(rf"{re.escape(op)}-.*-([0-9]{{1,9}})", name):
            yield int(found[1])
