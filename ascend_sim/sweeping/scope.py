"""What a sweep covers. Digests can be compared only if their scopes are equal."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Integral
from typing import Any

from ascend_sim.base.errors import InvalidArgument, not_one_of
from ascend_sim.base.limits import MAX_CHUNKS
from ascend_sim.calls.call import Call
from ascend_sim.chips.profiles import ChipLike
from ascend_sim.numbers.dtypes import Array, from_codes, placeholder
from ascend_sim.numbers.formats import FLOAT32, Format
from ascend_sim.operators import OPERATORS, bind, find_kit

LAST_PATTERN = 0xFFFF_FFFF
SWEPT_INPUTS = {name: kit.op.swept_input for name, kit in OPERATORS.items() if kit.op.swept_input}

_DEFAULT_CHUNKS = 256


@dataclass(frozen=True)
class Scope:
    op: str
    attrs: dict[str, Any]  # complete, and each in its one standard spelling
    output: Format
    first: int
    last: int
    chunk: int

    @property
    def inputs(self) -> int:
        return self.last - self.first + 1

    @property
    def chunk_starts(self) -> range:
        return range(self.first, self.last + 1, self.chunk)

    @property
    def attr_words(self) -> list[str]:
        """As --attr takes them."""
        return [f"{name}={v if isinstance(v, str) else json.dumps(v)}" for name, v in sorted(self.attrs.items())]

    def fields(self) -> dict[str, str]:
        return {
            "op": self.op,
            "attrs": " ".join(self.attr_words),
            "first": FLOAT32.hex(self.first),
            "last": FLOAT32.hex(self.last),
            "chunk": str(self.chunk),
        }

    def call(self, patterns: Array, chip: ChipLike) -> Call[Any]:
        """The call on a view of these uint32 patterns, so it follows later changes to them."""
        return bind(self.op, {SWEPT_INPUTS[self.op]: from_codes(patterns, FLOAT32)}, self.attrs, chip)


def scope_of(
    op: str, attrs: Mapping[str, Any], first: int, last: int, chunk: int | None, chip: ChipLike = "ascend950"
) -> Scope:
    name = kit.op.name if (kit := find_kit(op)) else None
    if name is None or name not in SWEPT_INPUTS:
        raise not_one_of("the operator", op, SWEPT_INPUTS, "in a sweep")
    if not isinstance(attrs, Mapping):
        raise InvalidArgument(f"attrs is {attrs!r}; allowed: a dict of the operator's attributes")
    call = bind(name, {SWEPT_INPUTS[name]: placeholder(FLOAT32, (1,))}, attrs, chip)
    first = _pattern("first", first, 0)
    last = _pattern("last", last, first)
    return Scope(name, call.attrs, call.lead_type.format, first, last, _chunk(chunk, last - first + 1))


def _pattern(argument: str, value: object, least: int) -> int:
    number = _integer(value)
    if number is None or not least <= number <= LAST_PATTERN:
        shown = repr(value) if number is None else hex(number)
        raise InvalidArgument(f"{argument} is {shown}; allowed: a bit pattern from {FLOAT32.hex(least)} to 0xFFFFFFFF")
    return number


def _chunk(value: object, inputs: int) -> int:
    if value is None:
        return -(-inputs // _DEFAULT_CHUNKS)
    number, least = _integer(value), -(-inputs // MAX_CHUNKS)
    if number is None or not least <= number <= LAST_PATTERN + 1:
        raise InvalidArgument(
            f"chunk is {value!r}; allowed: {least} to 2^32 inputs, as a sweep has at most {MAX_CHUNKS:,} chunks"
        )
    return number


def _integer(value: object) -> int | None:
    return int(value) if isinstance(value, Integral) and not isinstance(value, bool) else None


def differences(ours: Mapping[str, object], theirs: Mapping[str, object]) -> str:
    """Such as "chunk 16, not 256", with their value first."""
    return "; ".join(f"{key} {theirs.get(key)}, not {value}" for key, value in ours.items() if theirs.get(key) != value)
