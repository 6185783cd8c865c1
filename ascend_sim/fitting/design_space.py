"""The accumulator designs that are still possible, as one flag for each."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import asdict
from typing import Any, TypeAlias

import numpy as np

from ascend_sim.chips.designs import DESIGN_CHOICES, AccumulatorDesign
from ascend_sim.chips.equivalence import IGNORED_FIELDS
from ascend_sim.numbers.dtypes import Array
from ascend_sim.stimulus.probes import DesignFields, Sight

Cell: TypeAlias = tuple[int, ...]  # an index for each field that a probe sees

_CHOICES: dict[str, list[Any]] = {name: list(choices) for name, choices in DESIGN_CHOICES.items()}


class DesignSpace:
    def __init__(self, default: AccumulatorDesign) -> None:
        self._default = asdict(default)
        self._alive = np.ones([len(choices) for choices in _CHOICES.values()], bool)
        # One design stands for all those that differ only in fields that its join ignores.
        for join, ignored in IGNORED_FIELDS.items():
            self._alive[self._where({"join": join})] = False
            kept = {name: self._default[name] for name in ignored}
            self._alive[self._where({"join": join} | kept)] = True
        self._survivors = np.flatnonzero(self._alive)

    def stand_ins(self, sight: Sight, most: int) -> dict[AccumulatorDesign, list[Cell]] | None:
        """One design to run for each group of survivors that look the same; None if there are too many."""
        fields = [name for name in _CHOICES if name in sight.fields]
        projected = self._projected(fields)
        if np.count_nonzero(projected) > (most if sight.stand_in is dict else 4 * most):
            return None
        groups = defaultdict(list)
        for cell in np.transpose(np.unravel_index(np.flatnonzero(projected), projected.shape)).tolist():
            seen = sight.stand_in({name: _CHOICES[name][at] for name, at in zip(fields, cell, strict=True)})
            groups[tuple(seen.items())].append(tuple(cell))
        return {AccumulatorDesign(**self._default | dict(seen)): group for seen, group in groups.items()}

    def keep(self, sight: Sight, cells: Iterable[Cell]) -> None:
        kept = np.zeros([len(choices) for name, choices in _CHOICES.items() if name in sight.fields], bool)
        for cell in cells:
            kept[cell] = True
        self._alive &= np.expand_dims(kept, self._other_axes(sight.fields))
        self._survivors = np.flatnonzero(self._alive)

    def open_fields(self) -> dict[str, list[Any]]:
        """The values of each field on which the survivors disagree."""
        values = {name: [c[at] for at in np.flatnonzero(self._projected([name]))] for name, c in _CHOICES.items()}
        return {name: left for name, left in values.items() if len(left) > 1}

    def representative(self) -> AccumulatorDesign:
        """A survivor that has the default's value in each field where it can."""
        chosen: DesignFields = {}
        for name, choices in _CHOICES.items():
            preference = (self._default[name], *choices)
            chosen[name] = next(value for value in preference if self._alive[self._where(chosen | {name: value})].any())
        return AccumulatorDesign(**chosen)

    def _projected(self, fields: list[str]) -> Array:
        # NumPy's any() is slow over short inner axes, and the survivors are soon few.
        if len(self._survivors) > self._alive.size // 64:
            return np.asarray(self._alive.any(axis=self._other_axes(fields)))
        index = dict(zip(_CHOICES, np.unravel_index(self._survivors, self._alive.shape), strict=True))
        projected = np.zeros([len(_CHOICES[name]) for name in fields], bool)
        projected[tuple(index[name] for name in fields)] = True
        return projected

    @staticmethod
    def _other_axes(fields: Iterable[str]) -> tuple[int, ...]:
        return tuple(axis for axis, name in enumerate(_CHOICES) if name not in fields)

    @staticmethod
    def _where(values: DesignFields) -> tuple[int | slice, ...]:
        return tuple(c.index(values[name]) if name in values else slice(None) for name, c in _CHOICES.items())
