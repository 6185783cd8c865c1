"""Fitting a float accumulator. The probes rule out designs by the thousand; other data guide a search among them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from ascend_sim.chips.designs import DESIGN_CHOICES, AccumulatorDesign
from ascend_sim.chips.equivalence import canonical
from ascend_sim.fitting.descent import Descent, likely_designs
from ascend_sim.fitting.design_space import DesignSpace
from ascend_sim.fitting.evidence import nearest
from ascend_sim.fitting.family import Family
from ascend_sim.stimulus.probes import Sight

# The window and block probes leave a few less at worst. Without them, trying each would take minutes.
_MOST_DESIGNS = 10_000
_MOST_SURVIVORS = 24  # that are fitted jointly with the readings
_ALL_FIELDS = Sight(tuple(DESIGN_CHOICES))


@dataclass(frozen=True)
class Found:
    """`designs` fit, the preferred one first. They stand for all that do, unless there are `rivals`."""

    family: Family
    designs: Sequence[AccumulatorDesign] = ()
    rivals: Sequence[AccumulatorDesign] = ()  # some of the others that fit
    open_fields: dict[str, list[Any]] | None = None  # if every design was tried: where the survivors disagree
    evidence: list[str] = field(default_factory=list)  # if none fits


def search(family: Family) -> Found:
    space, refuted = _sieve(family)
    best = space.representative()
    if refuted:
        return _nothing(family, [best, *likely_designs(family)])
    if survivors := space.stand_ins(_ALL_FIELDS, _MOST_DESIGNS):
        classes: dict[AccumulatorDesign, AccumulatorDesign] = {}
        for design in (best, *survivors):
            classes.setdefault(canonical(design, family.name), design)
        if len(classes) <= _MOST_SURVIVORS:
            return Found(family, list(classes.values()), open_fields=space.open_fields())
    descent = Descent(family)
    if not (answers := descent.find(best)):
        return Found(family, evidence=nearest(family.samples, family.chip, descent.near_misses))
    return Found(family, *descent.company(answers))


def _sieve(family: Family) -> tuple[DesignSpace, bool]:
    """The designs that the probes leave, and whether some probe left none. Such a one is passed over."""
    space, refuted = DesignSpace(family.default), False
    waiting = {each: probe.sight for each in family.samples if (probe := each.case.probe) and probe.sight}
    # A probe that has too many designs to try waits for the others to remove some.
    for sample in [*waiting, *waiting]:
        if sample in waiting and (groups := space.stand_ins(waiting[sample], _MOST_DESIGNS)):
            sight = waiting.pop(sample)
            cells = [cell for design, group in groups.items() if family.allows(design, [sample]) for cell in group]
            if cells:
                space.keep(sight, cells)
            elif refuted:
                break
            refuted |= not cells
    return space, refuted


def _nothing(family: Family, designs: Sequence[AccumulatorDesign]) -> Found:
    tried = [variant for design in dict.fromkeys(designs) for variant in family.variants(design)]
    return Found(family, evidence=nearest(family.samples, family.chip, tried))
