"""From a recipe to its files, here or on an executor's worker."""

import functools
import math
import tempfile
from collections.abc import Generator, Iterable, Iterator, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from ascend_sim.base.distributing import in_order
from ascend_sim.base.errors import InvalidArgument, UndefinedResult
from ascend_sim.base.phrases import count_of
from ascend_sim.base.progress import Advance, ignore
from ascend_sim.base.threads import NUMPY_THREADS, threaded_map
from ascend_sim.calls.arguments import as_bool
from ascend_sim.calls.evaluate import evaluate
from ascend_sim.calls.settling import masks
from ascend_sim.chips.chip import Chip
from ascend_sim.numbers.chunks import spans
from ascend_sim.numbers.dtypes import Array
from ascend_sim.stimulus.recipe import Draw, InputRecipe, Recipe
from ascend_sim.vectors.hex_file import Bus
from ascend_sim.vectors.manifest import CaseEntry, LayoutEntry
from ascend_sim.vectors.set_layouts import Layouts, case_blockings, parse_layouts
from ascend_sim.vectors.staging import scratch_beside
from ascend_sim.vectors.variety import one_code_warning
from ascend_sim.vectors.writer import CaseWriter


@dataclass(frozen=True)
class Settings:
    """What every case of one set is written with."""

    chip: Chip
    seed: int = 0
    formats: tuple[str, ...] = ()
    backend: str | None = None
    taps: bool = False
    bus: Bus = field(default_factory=Bus)
    testbench: bool = False
    layouts: Layouts = field(default_factory=dict)

    def __post_init__(self) -> None:
        as_bool("taps", self.taps)
        if self.bus != Bus() and ("memh" not in self.formats or self.testbench):
            raise InvalidArgument("lanes and first_lane need the format memh, and no testbench, which takes -DLANES")


class Written(NamedTuple):
    entry: CaseEntry
    warnings: list[str]
    is_seeded: bool  # whether another seed could give other data


@dataclass(frozen=True)
class _WatchedDraw(Draw):
    """Notes whether a stimulus looks at the seed."""

    seeds_read: set[int] = field(default_factory=set, compare=False)

    def __getattribute__(self, name: str) -> Any:
        value = super().__getattribute__(name)
        if name == "seed":
            self.seeds_read.add(value)
        return value


def write_cases(
    folder: Path, recipes: Sequence[Recipe], settings: Settings, advances: Iterable[Advance], executor: Executor | None
) -> Generator[Written, None, None]:
    if executor is None:
        for recipe, advance in zip(recipes, advances, strict=True):
            yield write_case(folder, recipe, settings, advance)
        return
    results = in_order(functools.partial(_attempt, scratch_beside(folder), settings), recipes, executor)
    for advance, (attempt, written) in zip(advances, results, strict=True):
        for file, _ in written.entry.files():
            (folder / file).parent.mkdir(parents=True, exist_ok=True)
            (attempt / file).rename(folder / file)
        advance(1.0)
        yield written


def _attempt(scratch: Path, settings: Settings, recipe: Recipe) -> tuple[Path, Written]:
    """Each try has its own folder, since a worker that was given up for dead may still be writing."""
    if not scratch.is_dir():
        raise InvalidArgument(f"a worker cannot see {scratch}; the set must be on a file system that all share")
    folder = Path(tempfile.mkdtemp(dir=scratch))
    return folder, write_case(folder, recipe, settings, ignore)


def _drawn(source: InputRecipe, draw: Draw) -> Iterator[Array]:
    return threaded_map(lambda span: source.stimulus.codes(draw, *span), spans(math.prod(source.shape)), NUMPY_THREADS)


def write_case(folder: Path, recipe: Recipe, settings: Settings, advance: Advance) -> Written:
    """Outputs are computed from the inputs as they were stored, so the files cannot disagree with each other."""
    planned = recipe.validate(settings.chip)
    own, _ = case_blockings(planned, parse_layouts(recipe.layouts), settings.taps)
    blockings = own | case_blockings(planned, settings.layouts, settings.taps)[0]
    writer = CaseWriter(folder, recipe.name, settings.formats, settings.bus, blockings)
    entry = CaseEntry(recipe.name, planned.op.name, planned.attrs, {}, {})
    entry.layouts = {name: LayoutEntry(b.layout.name, list(b.storage_shape)) for name, b in blockings.items()}
    inputs, seeds_read = {}, set[int]()
    for name in planned.inputs:
        source = recipe.inputs[name]
        draw = _WatchedDraw(settings.seed, recipe.name, name, source.format, source.shape, planned, seeds_read)
        entry.inputs[name], inputs[name] = writer.add(name, source.format, source.shape, _drawn(source, draw))
    call = recipe.operator.bind(inputs, recipe.attrs, settings.chip)
    room = {name: writer.room_for(name, *output) for name, output in call.outputs.items()}
    try:
        outputs = evaluate(call, settings.backend, lambda share: advance(share / 2), room)
    except UndefinedResult as error:
        raise InvalidArgument(f"case {recipe.name}: {error}") from None
    warnings = [f"{recipe.name}: {caution}" for caution in call.op.cautions(call)]
    if not call.lead_type.size:
        warnings.append(f"{recipe.name}: its output is empty, so it checks nothing")
    for name, mask in masks(call, settings.backend, lambda share: advance(share / 2)).items():
        if recipe.settled and mask.count:
            raise InvalidArgument(
                f"case {recipe.name} cannot be settled: {', '.join(mask.questions)} can change "
                f"{count_of(mask.count, 'element')} of {name}; change its attributes or its own stimulus"
            )
        fmt = call.outputs[name].format
        entry.outputs[name] = writer.add_output(name, fmt, outputs[name], mask)
        if settings.testbench and mask.count:
            writer.add_bench_bounds(call, settings.backend)
        if warning := one_code_warning(recipe.name, name, outputs[name], fmt):
            warnings.append(warning)
    for name, tap in call.op.taps(call).items() if settings.taps else ():
        codes, mask = evaluate(tap, settings.backend)[tap.lead], masks(tap, settings.backend)[tap.lead]
        entry.taps[name] = writer.add_output(name, tap.lead_type.format, codes, mask)
    writer.add_case_files(call, outputs)
    entry.other_files = writer.other_files
    return Written(entry, warnings, bool(seeds_read))
