"""Checks on single arguments. Each returns the plain value, or raises InvalidArgument."""

import functools
import math
import os
from collections.abc import Collection, Iterable
from contextlib import suppress
from numbers import Integral, Real
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from ascend_sim.base.errors import InvalidArgument, not_one_of
from ascend_sim.numbers.dtypes import Array, Shape, format_of, to_format
from ascend_sim.numbers.formats import Format
from ascend_sim.numbers.torch_tensors import is_torch_tensor

T = TypeVar("T")

NON_FINITE = ("nan", "inf", "-inf")


def as_bool(name: str, value: object) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise InvalidArgument(f"{name} is {value!r}; allowed: true, false")
    return bool(value)


def as_int(name: str, value: object, low: int, high: int) -> int:
    if not _is_integer(value) or not low <= (number := int(value)) <= high:  # type: ignore[call-overload]
        raise InvalidArgument(f"{name} is {value!r}; allowed: an integer from {low} to {high}")
    return number


def as_ints(name: str, value: Any, length: int | None = None) -> list[int]:
    items = value.tolist() if isinstance(value, np.ndarray) or is_torch_tensor(value) else value
    if (
        not isinstance(items, list | tuple | range)
        or not all(map(_is_integer, items))
        or length not in (None, len(items))
    ):
        raise InvalidArgument(f"{name} is {value!r}; allowed: a list of {f'{length} ' if length else ''}integers")
    return [int(item) for item in items]


def as_float(name: str, value: object) -> float:
    """JSON has no non-finite numbers, so their names are taken too."""
    if isinstance(value, str) and value.lower() in NON_FINITE:
        return float(value)
    if not isinstance(value, Real) or isinstance(value, bool):
        raise InvalidArgument(f"{name} is {value!r}; allowed: a number, {', '.join(map(repr, NON_FINITE))}")
    try:
        return float(value)
    except OverflowError:
        return -math.inf if value < 0 else math.inf


def plain_float(value: float) -> float | str:
    return value if math.isfinite(value) else str(value)


def as_path(value: object, argument: str) -> Path:
    text = os.fspath(value) if isinstance(value, os.PathLike) else value
    if not isinstance(text, str) or "\0" in text:
        raise InvalidArgument(f"{argument} is {value!r}; allowed: a path")
    return Path(text)


def as_choice(name: str, value: object, allowed: Collection[T], where: str = "") -> T:
    """One of these strings or integers."""
    if isinstance(value, str) or _is_integer(value):
        for choice in allowed:
            if choice == value:
                return choice
    raise not_one_of(name, value, allowed, where)


def as_format(name: str, value: object, allowed: Iterable[Format | str], where: str = "") -> Format:
    formats = _formats(*allowed)
    with suppress(InvalidArgument):
        if (value := to_format(value)) in formats:
            return value
    raise not_one_of(name, value, (f"{each} ({each.ge_number})" for each in formats), where)


def tensor_format(name: str, tensor: Array, allowed: Iterable[Format | str], where: str = "") -> Format:
    fmt, formats = format_of(tensor), _formats(*allowed)
    if fmt not in formats:
        raise not_one_of(f"the dtype of {name}", fmt, formats, where)
    return fmt


def bad_shape(name: str, tensor: Array, allowed: str) -> InvalidArgument:
    return InvalidArgument(f"the shape of {name} is {list(tensor.shape)}; allowed: {allowed}")


def require_shape(name: str, tensor: Array, shape: Shape, reason: str) -> None:
    if tensor.shape != shape:
        raise bad_shape(name, tensor, f"{list(shape)}, {reason}")


@functools.cache
def _formats(*names: Format | str) -> tuple[Format, ...]:
    return tuple(map(to_format, names))


def _is_integer(value: object) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool)
