"""A spec, or a user's own tensors, in; a vector set out."""

import os
from collections.abc import Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import asdict
from typing import Any

from ascend_sim.base.errors import InvalidArgument
from ascend_sim.base.names import MANIFEST_NAME
from ascend_sim.base.phrases import count_of, first_of
from ascend_sim.base.progress import Meter, Progress
from ascend_sim.calls.arguments import as_bool, as_path
from ascend_sim.case_writing import Settings, write_cases
from ascend_sim.chips.chip import Chip
from ascend_sim.chips.profiles import ChipLike, chip_to_table, load_chip
from ascend_sim.operators import kit_named, operator_named
from ascend_sim.specs import load_spec
from ascend_sim.stimulus.given import given_recipe
from ascend_sim.stimulus.recipe import Recipe
from ascend_sim.stimulus.source import located
from ascend_sim.vectors import ttk_replay
from ascend_sim.vectors.disk_space import least_bytes, require_space
from ascend_sim.vectors.hex_file import Bus
from ascend_sim.vectors.loose_inputs import bind_loose, parse_files, require_outside
from ascend_sim.vectors.manifest import SET_FORMAT, Manifest, manifest_bytes
from ascend_sim.vectors.reader import VectorSet
from ascend_sim.vectors.selection import as_words, select
from ascend_sim.vectors.set_layouts import layout_warnings, parse_layouts
from ascend_sim.vectors.staging import staged
from ascend_sim.vectors.tensor_file import TensorLike
from ascend_sim.vectors.testbench import testbench_files, testbench_warnings
from ascend_sim.vectors.writer import other_formats, write_file


def gen(
    spec: str | os.PathLike[str],
    out: str | os.PathLike[str],
    *,
    seed: int | None = None,
    formats: str | Sequence[str] = (),
    layouts: Mapping[str, str] | None = None,
    lanes: int = 1,
    first_lane: str = "low",
    testbench: bool = False,
    taps: bool = False,
    chip: ChipLike = "ascend950",
    op: str | Sequence[str] = (),
    case: str | Sequence[str] = (),
    settled: bool = False,
    backend: str | None = None,
    executor: Executor | None = None,
    progress: Progress | None = None,
) -> VectorSet:
    """Write the vector set for a built-in suite, a TOML spec or a TTK case list. `seed` overrides the spec's.

    `layouts` names the tensors to write in a device's layout as well: {"b": "FRACTAL_NZ"}.
    With `settled`, the cases keep their shapes and attributes, and get data whose every output is settled.
    With `executor`, each case is a job of its own. The workers must see `out` under the same path.
    """
    if seed is not None and (type(seed) is not int or not 0 <= seed < 1 << 63):
        raise InvalidArgument(f"seed is {seed!r}; allowed: an integer from 0 to 2^63 - 1")
    profile, settled = load_chip(chip), as_bool("settled", settled)
    loaded = load_spec(spec, profile, [operator_named(name).name for name in as_words(op, "op")])
    asks_seed, seed = seed is not None, (loaded.seed or 0) if seed is None else seed
    bus, named = Bus(lanes, first_lane), parse_layouts(layouts)
    settings = Settings(profile, seed, _formats(formats, testbench), backend, taps, bus, testbench, named)
    recipes = [_settled(recipe, profile) if settled else recipe for recipe in select(loaded.recipes, op, case)]
    return write_set(recipes, out, settings, loaded.notices, progress, executor, asks_seed=asks_seed)


def _formats(formats: str | Sequence[str], testbench: bool) -> tuple[str, ...]:
    return other_formats([*as_words(formats, "formats"), *(["memh"] if as_bool("testbench", testbench) else [])])


def _settled(recipe: Recipe, chip: Chip) -> Recipe:
    with located(f"case {recipe.name}"):
        return recipe if recipe.settled else kit_named(recipe.op).stimuli.settled_recipe(recipe, recipe.validate(chip))


def run(
    op: str,
    inputs: Mapping[str, TensorLike],
    attrs: Mapping[str, Any] | None = None,
    *,
    out: str | os.PathLike[str],
    name: str | None = None,
    formats: str | Sequence[str] = (),
    layouts: Mapping[str, str] | None = None,
    lanes: int = 1,
    first_lane: str = "low",
    testbench: bool = False,
    taps: bool = False,
    chip: ChipLike = "ascend950",
    backend: str | None = None,
    progress: Progress | None = None,
) -> VectorSet:
    """Write a one-case set from your own tensors. The case is named after the operator unless `name` is given.

    An input is an array, a path or "FILE:DTYPE:SHAPE". `layouts` is as for `gen`, and a file may be in its layout.
    """
    bus, named = Bus(lanes, first_lane), parse_layouts(layouts)
    settings = Settings(load_chip(chip), 0, _formats(formats, testbench), backend, taps, bus, testbench, named)
    sources = parse_files(inputs, "inputs")
    call = bind_loose(op, sources, {} if attrs is None else attrs, settings.chip, Bus(), named)
    require_outside(as_path(out, "out"), "out", sources)
    recipe = given_recipe(call.op.name if name is None else name, call.op, call.inputs, call.attrs)
    return write_set([recipe], out, settings, progress=progress)


def write_set(
    recipes: Sequence[Recipe],
    out: str | os.PathLike[str],
    settings: Settings,
    notices: Sequence[str] = (),
    progress: Progress | None = None,
    executor: Executor | None = None,
    *,
    asks_seed: bool = False,
    quiet: bool = False,
) -> VectorSet:
    """With `asks_seed`, a seed that most cases ignore gets a warning. With `quiet`, only a kept old set does."""
    destination, chip_table = as_path(out, "out"), chip_to_table(settings.chip)
    if settings.testbench and (
        unported := [each.name for each in recipes if not each.operator.is_portable(each.attrs)]
    ):
        reason = f"no bench has a port for an attribute of {count_of(len(unported), 'case')} ({first_of(unported)})"
        if not (recipes := [each for each in recipes if each.operator.is_portable(each.attrs)]):
            raise InvalidArgument(f"{reason}; the format memh gives the hex files alone")
        notices = [*notices, f"left out, as {reason}"]
    weights, needed, laid_out = [], 0, {}
    for recipe in recipes:
        call = recipe.validate(settings.chip)
        weights.append(call.work)
        needed += least_bytes(call, settings.formats)
        if settings.layouts:
            laid_out[recipe.name] = call
    meter = Meter(sum(weights), progress)
    advances = (meter.part(recipe.name, weight) for recipe, weight in zip(recipes, weights, strict=True))
    entries, warnings = [], [*notices, *layout_warnings(laid_out, settings.layouts, settings.taps)]
    if "testfloat" in settings.formats and (
        others := sum(
            not (recipe.operator.has_testfloat_form and recipe.operator.is_portable(recipe.attrs)) for recipe in recipes
        )
    ):
        warnings.append(f"the testfloat format is for casts, so {count_of(others, 'case')} got no such file")
    if settings.testbench:
        warnings += testbench_warnings({recipe.name: recipe.op for recipe in recipes})
    if settings.bus.lanes == 1 and settings.bus != Bus():
        warnings.append("first_lane changes nothing, as a word has one lane; give lanes too")
    kept: list[str] = []
    seeded = 0
    with staged(destination, kept.append) as folder:
        require_space(folder, needed, destination)
        for entry, case_warnings, is_seeded in write_cases(folder, recipes, settings, advances, executor):
            entries.append(entry)
            warnings += case_warnings
            seeded += is_seeded
        if asks_seed and 2 * seeded < len(entries):
            warnings.append(
                f"the seed changes nothing in {len(entries) - seeded:,} of {count_of(len(entries), 'case')}, "
                "whose data are fixed; for random data, write a spec"
            )
        if settings.taps and not any(entry.taps for entry in entries):
            warnings.append("taps adds no file, as no operator of these cases has a tap")
        manifest = Manifest(SET_FORMAT, chip_table, settings.seed, entries, **asdict(settings.bus))
        texts = testbench_files(manifest) if settings.testbench else {}
        if "ttk" in settings.formats:
            texts |= ttk_replay.set_files(entries)
            warnings += ttk_replay.set_warnings(entries)
        for file, text in texts.items():
            manifest.other_files[file] = write_file(folder / file, [text.encode()])
        (folder / MANIFEST_NAME).write_bytes(manifest_bytes(manifest))
    return VectorSet(destination, manifest, settings.chip, tuple(kept if quiet else warnings + kept))
