"""From a SPEC (a built-in suite, a TOML file or a TTK case list) to validated recipes."""

import os
from pathlib import Path

from ascend_sim.chips import Chip
from ascend_sim.errors import InvalidFile, reading, suggestion
from ascend_sim.specs.spec import MAX_SPEC_BYTES, Spec
from ascend_sim.specs.suite import load_suite, suites
from ascend_sim.specs.toml_spec import read_toml_spec
from ascend_sim.specs.ttk_list import read_ttk_list

__all__ = ["Spec", "load_spec", "suites"]

_READERS = {".toml": read_toml_spec, ".csv": read_ttk_list}


def load_spec(spec: str | os.PathLike[str], chip: Chip) -> Spec:
    """Every case is validated for the chip. An error names the file, and the case or row."""
    path = Path(spec)
    if reader := _READERS.get(path.suffix.lower()):
        with reading(path, max_bytes=MAX_SPEC_BYTES):
            return reader(path.read_text(encoding="utf-8-sig"), chip)
    name = os.fspath(spec)
    if name.lower() in suites():
        return load_suite(name.lower(), chip)
    raise InvalidFile(
        f"{name}: not a spec; allowed: a .toml file, a TTK case list (.csv) or a built-in suite "
        f"({', '.join(suites())}){suggestion(name, suites())}"
    )
