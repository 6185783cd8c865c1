"""Where the C library and its SystemVerilog package are installed, and the flags that build against them."""

import re
from dataclasses import dataclass
from pathlib import Path

from ascend_sim.base.errors import InvalidFile

# No quoting survives `$(ascend-sim dpi --flags)`, and then Verilator's makefile and the linker's -Wl and rpath lists.
_SPECIAL_CHARACTER = re.compile(r"""[\s*?\[\]$#,:;&|<>()'"`\\]""")


@dataclass(frozen=True)
class CLibrary:
    """The paths hold anywhere. The lists of words are refused where a shell would split or expand them."""

    root: Path  # of c_ref
    library: Path

    @property
    def header(self) -> Path:
        return self.root / "include" / "ascend_sim.h"

    @property
    def package(self) -> Path:
        return self.root / "dpi" / "ascend_sim_pkg.sv"

    @property
    def source_files(self) -> list[Path]:
        """What the library is built from: the model, then the C side of the package."""
        return [*sorted(self.root.glob("src/**/*.c")), *sorted(self.root.glob("dpi/*.c"))]

    @property
    def sources(self) -> list[str]:
        return [_word(path) for path in self.source_files]

    @property
    def cflags(self) -> list[str]:
        return [f"-I{_word(self.header.parent)}"]

    @property
    def libs(self) -> list[str]:
        folder = _word(self.library.parent)
        return [f"-L{folder}", "-lascend_sim", f"-Wl,-rpath,{folder}"]

    @property
    def flags(self) -> list[str]:
        """For Verilator, ahead of the files that import the package."""
        options = [*(("-CFLAGS", flag) for flag in self.cflags), *(("-LDFLAGS", flag) for flag in self.libs)]
        return [_word(self.package), *(w for pair in options for w in pair)]

    def __str__(self) -> str:
        rows = [("package", self.package), ("header", self.header), ("library", self.library)]
        rows += [("" if index else "sources", path) for index, path in enumerate(self.source_files)]
        lines = [f"{label:9}{path}" for label, path in rows]
        try:
            lines += [f"{name:9}{' '.join(getattr(self, name))}" for name in ("cflags", "libs", "flags")]
        except InvalidFile as error:
            lines.append(f"no flags: {error}")
        return "\n".join(lines)


def dpi() -> CLibrary:
    """The files and flags for SystemVerilog benches and for C and C++ programs."""
    package = Path(__file__).absolute().parents[1]
    # A wheel holds c_ref inside the package, and a checkout beside it.
    root = package / "c_ref" if (package / "c_ref").is_dir() else package.parent / "c_ref"
    found = CLibrary(root, package / "native" / "libascend_sim.so")
    for path in (found.header, found.package, found.library):
        if not path.is_file():
            raise InvalidFile(f"{path}: missing; install ascend-sim again")
    return found


def _word(path: Path) -> str:
    if special := _SPECIAL_CHARACTER.search(str(path)):
        what = "a space" if special[0] == " " else repr(special[0])
        raise InvalidFile(
            f"{path}: the path has {what}, which a shell or make would misread; install ascend-sim under a plainer "
            "path, or copy the files that `ascend-sim dpi` lists"
        )
    return str(path)
