"""Refusing a set that cannot fit, before the time is spent on it."""

import shutil
from collections.abc import Collection
from pathlib import Path
from typing import Any

from ascend_sim.base.errors import InvalidFile
from ascend_sim.calls.call import Call
from ascend_sim.numbers.dtypes import format_of
from ascend_sim.vectors.files import FILE_FORMATS


def least_bytes(call: Call[Any], formats: Collection[str], shared: Collection[str]) -> int:
    """A lower bound on a case's files, so that no set which fits is refused. Masks are not known beforehand.

    The inputs in `shared` may need no .bin file of their own.
    """
    inputs = {name: tensor.size * format_of(tensor).bits for name, tensor in call.inputs.items()}
    bits = sum(inputs.values()) + sum(output.size * output.format.bits for output in call.outputs.values())
    copies = 1 + sum(2 if name == "memh" else 1 for name in formats if name in FILE_FORMATS)
    return (bits * copies - sum(inputs[name] for name in shared)) // 8


def require_space(folder: Path, needed: int, destination: Path) -> None:
    usage = shutil.disk_usage(folder)
    # Some network file systems report no size at all.
    if usage.total and needed > usage.free:
        raise InvalidFile(
            f"{destination}: the set needs at least {needed:,} bytes, and the disk has {usage.free:,} free; "
            "nothing was changed"
        )
