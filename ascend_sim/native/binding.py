"""Turns chips, arrays and statuses into what the C reference takes, and back."""

import functools
from typing import Any

import numpy as np

from ascend_sim.base.errors import InvalidArgument, UndefinedResult
from ascend_sim.chips.chip import Chip
from ascend_sim.chips.source_text import Fields, c_fields
from ascend_sim.native._c_ref import ffi, lib
from ascend_sim.numbers.dtypes import Array, Shape, code_dtype
from ascend_sim.numbers.formats import Format

_UNDEFINED = (lib.ASIM_UNDEFINED_NAN, lib.ASIM_UNDEFINED_RANGE, lib.ASIM_UNDEFINED_OVERFLOW)


def constant(*words: str) -> int:
    """The header's constant of this name: constant("divider", "nearest") is ASIM_DIVIDER_NEAREST."""
    return getattr(lib, "_".join(("asim", *words)).upper())


def struct(name: str, **fields: object) -> Any:
    """A pointer to a new struct. A format stands for its GE number."""
    numbers = {field: value.ge_number if isinstance(value, Format) else value for field, value in fields.items()}
    return ffi.new(f"{name} *", numbers)


def _numbered(fields: Fields) -> dict[str, Any]:
    return {
        name: _numbered(value) if isinstance(value, dict) else getattr(lib, value) if isinstance(value, str) else value
        for name, value in fields.items()
    }


@functools.lru_cache(maxsize=256)
def profile_struct(chip: Chip) -> Any:
    """The chip as an `asim_profile *`, which all callers share and none may change."""
    return struct("asim_profile", **{part: _numbered(fields) for part, fields in c_fields(chip).items()})


@functools.lru_cache(maxsize=256)
def chip_struct(chip: Chip) -> Any:
    """Its first part alone, as an `asim_chip *`."""
    return struct("asim_chip", **_numbered(c_fields(chip)["chip"]))


def readable(codes: Array | None, fmt: Format) -> Any:
    """The codes as a contiguous buffer, or NULL. cffi takes any dtype, so a wrong width must be caught here."""
    if codes is None:
        return ffi.NULL
    if codes.dtype != code_dtype(fmt):
        raise TypeError(f"codes of {fmt} must be {code_dtype(fmt)}, not {codes.dtype}")
    contiguous = np.ascontiguousarray(codes)
    # A tensor that is mapped from a checkpoint may start at any byte, and C needs whole elements aligned.
    return ffi.from_buffer(contiguous if contiguous.flags.aligned else contiguous.copy())


def output(shape: Shape, fmt: Format) -> tuple[Array, Any]:
    """New codes, and the buffer through which C fills them."""
    codes = np.empty(shape, code_dtype(fmt))
    return codes, ffi.from_buffer(codes, require_writable=True)


def _text_of(status: int) -> str:
    return ffi.string(lib.asim_status_text(status)).decode()


def check(status: int) -> None:
    if status == lib.ASIM_OUT_OF_MEMORY:
        raise MemoryError
    if status != lib.ASIM_OK:
        raise InvalidArgument(f"the C reference refused the call: {_text_of(status)}")


def call_quantizer(function: Any, shape: Shape, *arguments: object) -> None:
    """Call a framework quantizer, whose last argument receives the flat index of an undefined element."""
    undefined_at = ffi.new("int64_t *")
    status = function(*arguments, undefined_at)
    if status in _UNDEFINED:
        raise UndefinedResult(tuple(int(i) for i in np.unravel_index(undefined_at[0], shape)), _text_of(status))
    check(status)
