"""What every kind of spec is read into, and the rules that they share."""

import hashlib
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from ascend_sim.base.errors import InvalidArgument
from ascend_sim.base.limits import MAX_CASE_NAME, MAX_CASES, MAX_RANK
from ascend_sim.base.names import check_case_name
from ascend_sim.base.phrases import brief
from ascend_sim.numbers.dtypes import Shape
from ascend_sim.stimulus.recipe import Recipe

# Past this NumPy cannot describe a tensor at all. The operators' own limit is lower.
_DESCRIBABLE_ELEMENTS = 1 << 56


@dataclass(frozen=True)
class Spec:
    recipes: list[Recipe]
    seed: int | None = None
    notices: list[str] = field(default_factory=list)
    source: str | None = None  # the TOML text of a built-in suite


def check_case_count(count: int) -> None:
    if count > MAX_CASES:
        raise InvalidArgument(f"the spec has {count:,} cases; the limit is {MAX_CASES:,}")


def checked_shape(sizes: Sequence[object]) -> Shape:
    shape = tuple(size for size in sizes if type(size) is int and size >= 0)
    if len(shape) != len(sizes) or len(shape) > MAX_RANK:
        raise InvalidArgument(f"the shape is {brief(list(sizes))}; allowed: up to {MAX_RANK} integers of 0 or more")
    if math.prod(size or 1 for size in shape) > _DESCRIBABLE_ELEMENTS:
        raise InvalidArgument(f"the shape is {brief(list(shape))}, which is too large for any tensor")
    return shape


def safe_name(name: str) -> str:
    """The name itself if it can be a case's. Otherwise what is usable of it, kept distinct by a hash of the whole."""
    try:
        return check_case_name(name)
    except InvalidArgument:
        digest = hashlib.sha256(name.encode()).hexdigest()[:8]
        stem = re.sub(r"[^A-Za-z0-9_.-]+", "_", name).lstrip("._-") or "case"
        return f"{stem[: MAX_CASE_NAME - len(digest) - 1]}-{digest}"


class CaseNames:
    """Names in use. Letter case is ignored, as some file systems ignore it."""

    def __init__(self) -> None:
        self._places: dict[str, str] = {}

    def __contains__(self, name: str) -> bool:
        return name.lower() in self._places

    def require_free(self, name: str) -> None:
        if name in self:
            raise InvalidArgument(f"the name {name!r} is already taken, by {self._places[name.lower()]}")

    def claim(self, name: str, place: str) -> None:
        self.require_free(name)
        self._places[name.lower()] = place
