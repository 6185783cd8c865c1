"""A trace as a vector set and a folder of dumps."""

import os
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from ascend_sim.base.errors import InvalidArgument, InvalidFile
from ascend_sim.chips.chip import Chip
from ascend_sim.generate import SetWriter
from ascend_sim.numbers.dtypes import codes_of, format_of
from ascend_sim.traces.traced_call import TracedCall, case_name
from ascend_sim.vectors import bin_file
from ascend_sim.vectors.staging import writing

_LISTING = ".saved-trace"  # names the files that were written, which alone may be replaced


def save_calls(calls: Sequence[TracedCall], chip: Chip, out: Path, got: Path) -> None:
    """Neither folder changes unless both could be written."""
    if not calls:
        raise InvalidArgument("the trace has no modelled call, so nothing was saved")
    target = got.resolve()
    if target.is_relative_to(out.resolve()) or out.resolve().is_relative_to(target):
        raise InvalidArgument(f"out is {out} and got is {got}; allowed: two folders, neither within the other")
    with writing(got):
        _require_replaceable(got)
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=f".{target.name}.", dir=target.parent) as workspace:
            fresh = Path(workspace, "new")
            with SetWriter(out, chip) as writer:
                for call, name in zip(calls, _case_names(calls), strict=True):
                    writer.add(call.op, dict(call.inputs), call.attrs, name)
                    (fresh / name).mkdir(parents=True)
                    for output, tensor in call.got.items():
                        with (fresh / name / f"{output}.bin").open("wb") as file:
                            file.writelines(bin_file.encode(codes_of(tensor), format_of(tensor)))
                (fresh / _LISTING).write_text("\n".join(_files_in(fresh)))
            if target.exists():
                target.rename(Path(workspace, "old"))
            shutil.move(fresh, target)


def require_unsaved(folder: Path) -> None:
    """For a folder that is taken for a device's dumps."""
    if (folder / "got" / _LISTING).is_file() or (folder / _LISTING).is_file():
        raise InvalidFile(
            f"{folder}: a saved trace, not a device's dumps; judge it with `ascend-sim check SET --got GOT`"
        )


def _case_names(calls: Sequence[TracedCall]) -> Iterator[str]:
    """Distinct in any letter case."""
    taken = set()
    for position, call in enumerate(calls):
        name = case_name(call.name)
        while name.lower() in taken:
            name, position = f"{case_name(call.name)}-{position}", position + len(calls)
        taken.add(name.lower())
        yield name


def _files_in(folder: Path) -> list[str]:
    return sorted(str(Path(top, name).relative_to(folder)) for top, _, names in os.walk(folder) for name in names)


def _require_replaceable(got: Path) -> None:
    if got.exists() and not got.is_dir():
        raise InvalidFile(f"{got}: not a folder")
    if Path.cwd().is_relative_to(got.resolve()):
        raise InvalidFile(f"{got}: it is replaced whole, so it cannot be the current folder; name a new one")
    listed = (got / _LISTING).read_text(errors="replace").split("\n") if (got / _LISTING).is_file() else []
    if others := sorted(set(_files_in(got)) - {*listed, _LISTING}):
        raise InvalidFile(f"{got}: holds {others[0]}, which no saved trace wrote; name another folder")
