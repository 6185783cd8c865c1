"""From a SPEC (a built-in suite, a TOML file or a TTK case list) to validated recipes."""

import gc
import os
from collections.abc import Collection, Iterator
from contextlib import contextmanager

from ascend_sim.base.errors import InvalidArgument, InvalidFile, reading, suggestion
from ascend_sim.base.limits import MAX_SPEC_BYTES
from ascend_sim.calls.arguments import as_path
from ascend_sim.chips.chip import Chip
from ascend_sim.specs.random_suite import RANDOM, Extent, random_recipes
from ascend_sim.specs.spec import Spec
from ascend_sim.specs.suite import load_suite, suites
from ascend_sim.specs.toml_spec import read_toml_spec
from ascend_sim.specs.ttk_list import read_ttk_list

__all__ = ["Extent", "Spec", "load_spec", "suites"]
_USUAL = Extent()


def load_spec(spec: str | os.PathLike[str], chip: Chip, ops: Collection[str] = (), extent: Extent = _USUAL) -> Spec:
    """Every case is validated for the chip. An error names the file, and the case or row.

    Where `ops` are named, cases of other operators may be left out.
    """
    path = as_path(spec, "spec")
    if os.fspath(spec).lower() == RANDOM:
        return Spec(random_recipes(chip, ops, extent))
    if extent.vectors is not None:
        raise InvalidArgument(f"vectors is for the suite {RANDOM}; the cases of {path} have their own sizes")
    if (suffix := path.suffix.lower()) in (".toml", ".csv", ".tsv"):
        with reading(path, max_bytes=MAX_SPEC_BYTES), _collector_paused():
            text = path.read_text(encoding="utf-8-sig")
            if suffix == ".toml":
                return read_toml_spec(text, chip, ops, path.parent.absolute())  # A worker has another working folder.
            return read_ttk_list(text, chip)
    name = os.fspath(spec)
    if name.lower() in suites():
        return load_suite(name.lower(), chip, ops)
    raise InvalidFile(
        f"{name}: not a spec; allowed: a .toml file, a TTK case list (.csv) or a built-in suite "
        f"({', '.join(suites())}){suggestion(name, suites())}"
    )


@contextmanager
def _collector_paused() -> Iterator[None]:
    """A large spec is millions of objects with no cycle. Searching them again and again took a quarter of the time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
