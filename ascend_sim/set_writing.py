"""A set while it is written: the one path that `gen`, `run` and `SetWriter` all take."""

import os
import shutil
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor
from contextlib import contextmanager, suppress
from dataclasses import asdict, replace
from pathlib import Path

from ascend_sim.base.errors import InvalidArgument
from ascend_sim.base.limits import MAX_CASES
from ascend_sim.base.names import MANIFEST_NAME
from ascend_sim.base.phrases import count_of, first_of
from ascend_sim.base.progress import Meter, Progress
from ascend_sim.case_writing import Settings, write_cases
from ascend_sim.chips.chip import CHIPS
from ascend_sim.chips.profiles import chip_to_table
from ascend_sim.specs.spec import CaseNames
from ascend_sim.stimulus.recipe import Recipe
from ascend_sim.vectors import ttk_replay
from ascend_sim.vectors.disk_space import least_bytes, require_space
from ascend_sim.vectors.files import FILE_FORMATS
from ascend_sim.vectors.hex_file import Bus
from ascend_sim.vectors.manifest import SET_FORMAT, CaseEntry, Manifest, extended_bytes, manifest_bytes
from ascend_sim.vectors.reader import VectorSet, open_set, path_inside
from ascend_sim.vectors.set_layouts import layout_warnings
from ascend_sim.vectors.sharing import SharedInputs
from ascend_sim.vectors.staging import staged
from ascend_sim.vectors.testbench import testbench_files, testbench_warnings
from ascend_sim.vectors.writer import other_formats, write_file


class Draft:
    """The new cases, in a hidden folder. With `earlier`, they are to join that set."""

    def __init__(self, folder: Path, destination: Path, settings: Settings, earlier: VectorSet | None) -> None:
        self.warnings: list[str] = []
        self.kept: list[str] = []  # the warning that an old set was kept
        self.seeded = 0  # how many cases another seed would change
        self.benches_sized_for: Sequence[CaseEntry] = ()  # cases of another set, whose benches' ports these share
        self._folder, self._destination, self._earlier = folder, destination, earlier
        if earlier is None:
            self.settings = settings
            self._manifest = Manifest(
                SET_FORMAT, chip_to_table(settings.chip), settings.seed, [], **asdict(settings.bus)
            )
        else:
            self.settings = _following(earlier, settings, self.warnings)
            self._manifest = earlier.manifest
        self._new: list[CaseEntry] = []
        self._names, self._numbers = CaseNames(), Counter[str]()
        for name in {case.name.lower() for case in self._manifest.cases}:
            self._names.claim(name, f"a case of {destination}")
        self._shared = SharedInputs(folder, earlier)

    @property
    def written(self) -> VectorSet:
        return VectorSet(self._destination, self._manifest, self.settings.chip, (*self.warnings, *self.kept))

    def free_name(self, op: str) -> str:
        """The first of OP, OP-2, OP-3 ... that no case has."""
        while (name := f"{op}-{self._numbers[op] + 1}" if self._numbers[op] else op) in self._names:
            self._numbers[op] += 1
        return name

    def portable(self, recipes: Sequence[Recipe]) -> Sequence[Recipe]:
        """Without the cases that a bench would run wrongly. Refuses to leave none."""
        unported = [each.name for each in recipes if not each.operator.is_portable(each.attrs)]
        if not (self.settings.testbench and unported):
            return recipes
        reason = f"no bench has a port for an attribute of {count_of(len(unported), 'case')} ({first_of(unported)})"
        if len(unported) == len(recipes):
            raise InvalidArgument(f"{reason}; the format memh gives the hex files alone")
        self.warnings.append(f"left out, as {reason}")
        return [each for each in recipes if each.operator.is_portable(each.attrs)]

    def review(self, recipes: Sequence[Recipe]) -> None:
        """Given all the new cases, warn of an option that misses some and refuse one that misses all. Needs no data."""
        settings = self.settings
        calls = {recipe.name: recipe.validate(settings.chip) for recipe in recipes} if settings.layouts else {}
        self.warnings += layout_warnings(calls, settings.layouts, settings.taps)
        if "testfloat" in settings.formats and (
            others := sum(not (r.operator.has_testfloat_form and r.operator.is_portable(r.attrs)) for r in recipes)
        ):
            self.warnings.append(f"the testfloat format is for casts, so {count_of(others, 'case')} got no such file")
        if settings.testbench:
            ops = {each.name: each.op for each in recipes}
            self.warnings += testbench_warnings(ops, has_bench=self._earlier is not None)
        if settings.bus.lanes == 1 and settings.bus != Bus():
            self.warnings.append("first_lane changes nothing, as a word has one lane; give lanes too")

    def write(self, recipes: Sequence[Recipe], progress: Progress | None, executor: Executor | None = None) -> None:
        if (count := len(self._manifest.cases) + len(self._new) + len(recipes)) > MAX_CASES:
            raise InvalidArgument(f"the set would have {count:,} cases; the limit is {MAX_CASES:,}")
        weights, needed = [], 0
        for recipe in recipes:
            self._names.require_free(recipe.name)
            call = recipe.validate(self.settings.chip)
            weights.append(call.work)
            needed += least_bytes(call, self.settings.formats, recipe.users_inputs)
        require_space(self._folder, needed, self._destination)
        meter = Meter(sum(weights), progress)
        advances = (meter.part(recipe.name, weight) for recipe, weight in zip(recipes, weights, strict=True))
        cases = write_cases(self._folder, recipes, self.settings, advances, executor)
        for recipe in recipes:
            try:
                entry, warnings, is_seeded = next(cases)
                self._shared.store_once(entry, recipe.users_inputs)
            except BaseException:
                cases.close()
                self._discard(recipe.name)  # The user of a SetWriter may go on without it.
                raise
            self._names.claim(entry.name, "an earlier case")
            self._new.append(entry)
            self.warnings += warnings
            self.seeded += is_seeded
        cases.close()

    def _discard(self, case: str) -> None:
        replays = self._folder / ttk_replay.REPLAY_FOLDER
        for folder in (self._folder / case, replays / ttk_replay.ttk_name(case)):
            shutil.rmtree(folder, ignore_errors=True)
        with suppress(OSError):
            replays.rmdir()

    def finish(self) -> None:
        """Write the files of no one case, and the manifest."""
        manifest, settings = self._manifest, self.settings
        if settings.taps and not any(entry.taps for entry in self._new):
            self.warnings.append("taps adds no file, as no operator of these cases has a tap")
        manifest.cases += self._new
        texts = testbench_files(manifest, self.benches_sized_for) if settings.testbench else {}
        if "ttk" in settings.formats:
            texts |= ttk_replay.set_files(self._new, self._earlier_case_list())
            self.warnings += ttk_replay.set_warnings(self._new)
        for file, text in texts.items():
            manifest.other_files[file] = write_file(self._folder / file, [text.encode()])
        if self._earlier is None:
            data = manifest_bytes(manifest)
        else:
            data = extended_bytes(self._earlier.folder, self._new, manifest.other_files)
        (self._folder / MANIFEST_NAME).write_bytes(data)

    def _earlier_case_list(self) -> str:
        """Its rows stay as they are, since they must match the replay folders that their release wrote."""
        if ttk_replay.CASE_LIST not in self._manifest.other_files:
            return ""
        return path_inside(self._destination, ttk_replay.CASE_LIST).read_text("utf-8", "replace")


@contextmanager
def drafting(destination: Path, settings: Settings, append: bool = False) -> Iterator[Draft]:
    """The draft takes the place of `destination`, or with `append` joins a set there, if the block ends well."""
    kept: list[str] = []
    with staged(destination, kept.append, append) as folder:
        earlier = open_set(destination) if append and os.path.exists(destination / MANIFEST_NAME) else None
        draft = Draft(folder, destination, settings, earlier)
        yield draft
        draft.finish()
    draft.kept = kept


def _following(earlier: VectorSet, asked: Settings, warnings: list[str]) -> Settings:
    """New cases get the set's profile, file formats, bus and benches, so that whatever runs the set runs them too."""
    folder, chip = earlier.folder, earlier.chip
    if asked.chip.name != chip.name:
        raise InvalidArgument(f"chip is {asked.chip.name}, but {folder} is for {chip.name}; a set has one chip")
    if chip_to_table(asked.chip) != chip_to_table(chip):
        if asked.chip != CHIPS.get(chip.name):
            raise InvalidArgument(f"chip is not the profile {chip.name} that {folder} recorded; a set has one chip")
        warnings.append(f"the profile that {folder} recorded was used, which is not this release's {chip.name}")
    own = settings_of(earlier)
    if asked.bus not in (own.bus, Bus()):
        raise InvalidArgument(f"{folder} has lanes {own.bus.lanes} and first_lane {own.bus.first_lane}; leave both out")
    if asked.testbench and not own.testbench:
        raise InvalidArgument(f"{folder} was written without a testbench, so it cannot get one by appending")
    formats = other_formats([*asked.formats, *own.formats])
    return replace(asked, chip=chip, formats=formats, bus=own.bus, testbench=own.testbench)


def settings_of(written: VectorSet) -> Settings:
    """A set's profile, file formats, bus and benches, as its files show them."""
    manifest = written.manifest
    suffixes = {file[file.rfind(".") :] for case in manifest.cases for file in case.other_files}
    formats = [name for name, each in FILE_FORMATS.items() if each.suffix in suffixes]
    formats += ["testfloat"] * (".txt" in suffixes) + ["c"] * (".h" in suffixes)
    formats += ["ttk"] * (ttk_replay.CASE_LIST in manifest.other_files)
    has_bench = any(file.startswith("testbench/") for file in manifest.other_files)
    bus = Bus(manifest.lanes, manifest.first_lane)
    return Settings(written.chip, formats=other_formats(formats), bus=bus, testbench=has_bench)
