"""Running the command line in tests, and tampering with what it wrote."""

import shutil
from pathlib import Path

from click.testing import CliRunner

from ascend_sim.cli.commands import cli

REPOSITORY = Path(__file__).parent.parent


def command(*arguments):
    result = CliRunner().invoke(cli, [str(argument) for argument in arguments], catch_exceptions=False)
    assert "Traceback" not in result.output
    assert "a bug in ascend-sim" not in result.output
    return result


def refusal(*arguments):
    """The message of a command that must end with status 2."""
    result = command(*arguments)
    assert result.exit_code == 2, result.output
    return result.output


def perfect_dump(vector_set, folder):
    """A folder of results equal to the set's outputs."""
    for case in vector_set.cases:
        (folder / case.name).mkdir(parents=True)
        for output in case.entry.outputs.values():
            shutil.copy(vector_set.folder / output.file, folder / output.file)
    return folder


def flip_bit(path, byte=0, bit=0):
    data = bytearray(path.read_bytes())
    data[byte] ^= 1 << bit
    path.write_bytes(data)


def contents(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in sorted(folder.rglob("*")) if path.is_file()}
