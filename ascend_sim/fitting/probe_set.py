"""`probe`: the vector set that separates the readings."""

import functools
import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from ascend_sim.base.errors import not_one_of
from ascend_sim.base.progress import Progress
from ascend_sim.calls.arguments import as_bool, as_path
from ascend_sim.case_writing import Settings
from ascend_sim.chips.chip import Chip
from ascend_sim.chips.profiles import ChipLike, base_of, load_chip
from ascend_sim.fitting.probe_script import require_script_path, script_of
from ascend_sim.generate import write_set
from ascend_sim.operators import OPERATORS, operator_named
from ascend_sim.stimulus.given import given_recipe
from ascend_sim.stimulus.probes import Probe
from ascend_sim.vectors.reader import VectorSet
from ascend_sim.vectors.selection import as_words
from ascend_sim.vectors.staging import writing
from ascend_sim.vectors.testbench import testbench_warnings
from ascend_sim.vectors.writer import other_formats


def probe(
    out: str | os.PathLike[str],
    *,
    chip: ChipLike = "ascend950",
    formats: str | Sequence[str] = (),
    op: str | Sequence[str] = (),
    testbench: bool = False,
    script: str | os.PathLike[str] | None = None,
    backend: str | None = None,
    progress: Progress | None = None,
) -> VectorSet:
    """Write the vector set whose results on a device tell `fit` the answers to the chip's open questions.

    `op` and `testbench` are as for `gen`. `script` is a Python file to write, which runs probes through torch_npu.
    """
    written = other_formats([*as_words(formats, "formats"), *["memh"] * as_bool("testbench", testbench)])
    settings = Settings(load_chip(chip), formats=written, backend=backend, testbench=testbench)
    probes = _of_operators(probes_for(settings.chip), op, settings.chip)
    if path := None if script is None else as_path(script, "script"):
        require_script_path(path, as_path(out, "out"))
        text = script_of(probes, settings.chip)
    recipes = [given_recipe(each.name, each.op, each.inputs, each.attrs) for each in probes]
    vector_set = write_set(recipes, out, settings, progress=progress)
    if path:
        with writing(path):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text, encoding="utf-8")
    # The set's other warnings are of outputs that are uniform or rest on a guess, as probes are meant to.
    unbenched = testbench_warnings({each.name: each.op.name for each in probes}, True) if testbench else []
    return replace(vector_set, warnings=tuple(unbenched))


def _of_operators(probes: Sequence[Probe], op: str | Sequence[str], chip: Chip) -> Sequence[Probe]:
    names, probed = [operator_named(name).name for name in as_words(op, "op")], {each.op.name for each in probes}
    for name in names:
        if name not in probed:
            raise not_one_of("op", name, sorted(probed), f"among those that have probes on {chip.name}")
    return [each for each in probes if not names or each.op.name in names]


def probes_for(chip: Chip) -> Sequence[Probe]:
    """They depend on the chip's features, never on its readings."""
    return _probes(base_of(chip), tuple(kit.probes for kit in OPERATORS.values()))


@functools.cache
def _probes(chip: Chip, sources: tuple[Callable[[Chip], Iterable[Probe]], ...]) -> Sequence[Probe]:
    return tuple(each for source in sources for each in source(chip))
