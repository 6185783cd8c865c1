"""Finding and reading a device's or a simulator's results for a case."""

from pathlib import Path
from typing import NamedTuple

from ascend_sim.dtypes import Array, codes_of
from ascend_sim.errors import InvalidFile, reading
from ascend_sim.ops import TensorType
from ascend_sim.vectors.files import FILE_FORMATS, load_tensor
from ascend_sim.vectors.hex_file import Bus, read_with_unknowns
from ascend_sim.vectors.reader import Case


class Dump(NamedTuple):
    codes: Array
    unknown: Array | None = None  # the elements with an x or z digit, if there are any


def read_dump(file: Path, output: TensorType, bus: Bus) -> Dump:
    if file.suffix.lower() != FILE_FORMATS["memh"].suffix:
        return Dump(codes_of(load_tensor(file, *output)))
    with reading(file):
        codes, unknown = read_with_unknowns(file, *output, bus)
    return Dump(codes, unknown if unknown.any() else None)


def require_dump_folder(got: Path, set_folder: Path) -> None:
    if not got.is_dir():
        raise InvalidFile(f"{got}: no such folder; it should hold CASE/OUTPUT.bin for each case")
    if got.samefile(set_folder):
        raise InvalidFile(f"{got}: this is the set itself, which would always pass; name the folder of your results")


def has_dump(got: Path, case: Case, output: str) -> bool:
    return any((got / case.name / f"{output}{each.suffix}").exists() for each in FILE_FORMATS.values())


def dump_files(got: Path, case: Case, output: str) -> list[Path]:
    """Every file that holds this output. All are compared: one of them may be a copy of the golden file."""
    suffixes = [file_format.suffix for file_format in FILE_FORMATS.values()]
    files = [path for suffix in suffixes if (path := got / case.name / f"{output}{suffix}").exists()]
    if not files:
        raise InvalidFile(f"{got / case.name / output}{suffixes[0]}: missing (or {', '.join(suffixes[1:])})")
    for file in files:
        golden = case.folder / case.name / file.name
        if golden.exists() and file.samefile(golden):
            raise InvalidFile(f"{file}: this is the set's own file, which would always pass")
    return files
