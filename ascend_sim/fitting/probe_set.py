"""`probe`: the vector set that separates the readings."""

import functools
import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from ascend_sim.base.progress import Progress
from ascend_sim.case_writing import Settings
from ascend_sim.chips.chip import Chip
from ascend_sim.chips.profiles import ChipLike, base_of, load_chip
from ascend_sim.generate import write_set
from ascend_sim.operators import OPERATORS
from ascend_sim.stimulus.given import given_recipe
from ascend_sim.stimulus.probes import Probe
from ascend_sim.vectors.reader import VectorSet
from ascend_sim.vectors.writer import other_formats


def probe(
    out: str | os.PathLike[str],
    *,
    chip: ChipLike = "ascend950",
    formats: str | Sequence[str] = (),
    backend: str | None = None,
    progress: Progress | None = None,
) -> VectorSet:
    """Write the vector set whose results on a device tell `fit` the answers to the chip's open questions."""
    settings = Settings(load_chip(chip), formats=other_formats(formats), backend=backend)
    recipes = [given_recipe(each.name, each.op, each.inputs, each.attrs) for each in probes_for(settings.chip)]
    # The warnings are of outputs that are uniform or rest on a guess, as probes are meant to.
    return replace(write_set(recipes, out, settings, progress=progress), warnings=())


def probes_for(chip: Chip) -> Sequence[Probe]:
    """They depend on the chip's features, never on its readings."""
    return _probes(base_of(chip), tuple(kit.probes for kit in OPERATORS.values()))


@functools.cache
def _probes(chip: Chip, sources: tuple[Callable[[Chip], Iterable[Probe]], ...]) -> Sequence[Probe]:
    return tuple(each for source in sources for each in source(chip))
