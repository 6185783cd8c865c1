"""A spec, or a user's own tensors, in; a vector set out."""

import os
import warnings
from collections.abc import Mapping, Sequence
from concurrent.futures import Executor
from contextlib import ExitStack
from dataclasses import replace
from typing import Any, Self

from ascend_sim.base.errors import InvalidArgument
from ascend_sim.base.phrases import count_of
from ascend_sim.base.progress import Progress
from ascend_sim.calls.arguments import as_bool, as_path
from ascend_sim.case_writing import Settings
from ascend_sim.chips.chip import Chip
from ascend_sim.chips.profiles import ChipLike, load_chip
from ascend_sim.operators import kit_named, operator_named
from ascend_sim.set_writing import Draft, drafting
from ascend_sim.specs import Extent, load_spec
from ascend_sim.specs.file_input import FromFile
from ascend_sim.stimulus.distributions import Bits
from ascend_sim.stimulus.given import given_recipe
from ascend_sim.stimulus.recipe import Recipe
from ascend_sim.stimulus.source import located
from ascend_sim.vectors.hex_file import Bus
from ascend_sim.vectors.loose_inputs import Loose, bind_loose, parse_files, require_outside
from ascend_sim.vectors.reader import VectorSet
from ascend_sim.vectors.selection import as_words, select
from ascend_sim.vectors.set_layouts import parse_layouts
from ascend_sim.vectors.staging import writing
from ascend_sim.vectors.tensor_file import TensorLike
from ascend_sim.vectors.writer import other_formats


def gen(
    spec: str | os.PathLike[str],
    out: str | os.PathLike[str],
    *,
    seed: int | None = None,
    vectors: int | None = None,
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

    `vectors` is for the suite "random": about how many output elements each operator gets.
    `layouts` names the tensors to write in a device's layout as well: {"b": "FRACTAL_NZ"}.
    With `settled`, the cases keep their shapes and attributes, and get data whose every output is settled.
    With `executor`, each case is a job of its own. The workers must see `out` under the same path.
    """
    if seed is not None and (type(seed) is not int or not 0 <= seed < 1 << 63):
        raise InvalidArgument(f"seed is {seed!r}; allowed: an integer from 0 to 2^63 - 1")
    profile, settled = load_chip(chip), as_bool("settled", settled)
    op, case = as_words(op, "op"), as_words(case, "case")
    loaded = load_spec(spec, profile, [operator_named(name).name for name in op], Extent(seed or 0, vectors, case))
    stimuli = (tensor.stimulus for recipe in loaded.recipes for tensor in recipe.inputs.values())
    require_outside(as_path(out, "out"), "out", {str(s.file): s.file for s in stimuli if isinstance(s, FromFile)})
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
    append: bool = False,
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
    With `append`, the case joins the set in `out`, if there is one, and gets its file formats and benches.
    """
    bus, named = Bus(lanes, first_lane), parse_layouts(layouts)
    settings = Settings(load_chip(chip), 0, _formats(formats, testbench), backend, taps, bus, testbench, named)
    destination, sources = as_path(out, "out"), parse_files(inputs, "inputs")
    if not as_bool("append", append):
        require_outside(destination, "out", sources)
    with drafting(destination, settings, append) as draft:
        recipes = draft.portable([_users_recipe(draft, op, sources, attrs, name)])
        draft.review(recipes)
        draft.write(recipes, progress)
    return draft.written


class SetWriter:
    """Writes a set from your own tensors, case by case, in a `with` block. The arguments are those of `run`.

    The set appears whole when the block ends, and not at all on an error. `written` is then that set.
    """

    def __init__(
        self,
        out: str | os.PathLike[str],
        chip: ChipLike = "ascend950",
        formats: str | Sequence[str] = (),
        *,
        append: bool = False,
        layouts: Mapping[str, str] | None = None,
        lanes: int = 1,
        first_lane: str = "low",
        testbench: bool = False,
        taps: bool = False,
        backend: str | None = None,
    ) -> None:
        bus, named = Bus(lanes, first_lane), parse_layouts(layouts)
        self._settings = Settings(
            load_chip(chip), 0, _formats(formats, testbench), backend, taps, bus, testbench, named
        )
        self._out, self._append = as_path(out, "out").absolute(), as_bool("append", append)  # the block may chdir
        self._drafting = ExitStack()
        self._draft: Draft | None = None
        self._added: list[Recipe] = []  # without their tensors
        self.written: VectorSet | None = None

    def __enter__(self) -> Self:
        self._draft = self._drafting.enter_context(drafting(self._out, self._settings, self._append))
        self._added, self.written = [], None
        return self

    def add(
        self, op: str, inputs: Mapping[str, TensorLike], attrs: Mapping[str, Any] | None = None, name: str | None = None
    ) -> str:
        """Compute and store one case now, and return its name: by default OP, then OP-2 and so on.

        A case that is refused leaves nothing behind, so the block may go on.
        """
        if (draft := self._draft) is None:
            raise InvalidArgument("add needs an open set; call it inside `with SetWriter(out) as writer:`")
        sources = parse_files(inputs, "inputs")
        if not self._append:
            require_outside(self._out, "out", sources)
        (recipe,) = draft.portable([_users_recipe(draft, op, sources, attrs, name)])
        with writing(self._out):
            draft.write([recipe], None)
        hollow = {key: replace(tensor, stimulus=Bits()) for key, tensor in recipe.inputs.items()}
        self._added.append(replace(recipe, inputs=hollow))
        return recipe.name

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        draft, self._draft = self._draft, None
        if kind is not None or draft is None:
            # The user's own error goes on as it is, and is not mistaken for a failure to write.
            self._drafting.__exit__(GeneratorExit, GeneratorExit(), None)
            return
        with self._drafting:
            if not self._added:
                raise InvalidArgument(f"{self._out}: no case was added, so nothing was written")
            draft.review(self._added)
        self.written = draft.written
        for warning in draft.kept:
            warnings.warn(warning, stacklevel=2)


def _users_recipe(draft: Draft, op: str, sources: Loose, attrs: Mapping[str, Any] | None, name: str | None) -> Recipe:
    settings = draft.settings
    call = bind_loose(op, sources, {} if attrs is None else attrs, settings.chip, Bus(), settings.layouts)
    recipe = given_recipe(draft.free_name(call.op.name) if name is None else name, call.op, call.inputs, call.attrs)
    return replace(recipe, users_inputs=tuple(call.inputs))


def write_set(
    recipes: Sequence[Recipe],
    out: str | os.PathLike[str],
    settings: Settings,
    notices: Sequence[str] = (),
    progress: Progress | None = None,
    executor: Executor | None = None,
    *,
    asks_seed: bool = False,
) -> VectorSet:
    """With `asks_seed`, a seed that most cases ignore gets a warning."""
    with drafting(as_path(out, "out"), settings) as draft:
        draft.warnings += notices
        recipes = draft.portable(recipes)
        draft.review(recipes)
        draft.write(recipes, progress, executor)
        if asks_seed and 2 * draft.seeded < len(recipes):
            draft.warnings.append(
                f"the seed changes nothing in {len(recipes) - draft.seeded:,} of {count_of(len(recipes), 'case')}, "
                "whose data are fixed; for random data, use the suite random or write a spec"
            )
    return draft.written
