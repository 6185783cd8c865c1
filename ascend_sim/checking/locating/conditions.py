"""The conditions on an element that may set the wrong ones apart."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ascend_sim.checking.locating.positions import Lane, joined, lanes_of
from ascend_sim.checking.locating.quantities import Quantities, Quantity
from ascend_sim.checking.locating.sampling import Sample
from ascend_sim.numbers.dtypes import Array
from ascend_sim.numbers.formats import Format
from ascend_sim.numbers.rounding import leading_power, smallest_normal
from ascend_sim.numbers.scale_word import SIGNED, holds_scale_words
from ascend_sim.numbers.values import decode

_GROUPS = (4, 8, 16, 32, 64, 128)
_RUNS = (2, 3, 4, 5, 6, 7, 8, 10, 12, 16, 24)
_LEAST_SHARE = 0.1
# A condition with a plain meaning is preferred to one on bits or ranges that fits as well.
_ONE_OF_MANY = 16
_EXPONENTS = 256


class Condition(NamedTuple):
    text: str
    rows: int  # a bit for each row of the samples
    tried: float  # how many conditions of its kind there are, or could have been on other data
    lane: Lane | None = None
    axis: str = ""  # of the output, for a condition on an element's place

    @property
    def is_of_a_tail(self) -> bool:
        return bool(self.axis) and "the last" in self.text


def packed(marks: Array) -> int:
    return int.from_bytes(np.packbits(marks, bitorder="little").tobytes(), "little")


def unpacked(rows: int, count: int) -> Array:
    return (
        np.unpackbits(np.frombuffer(rows.to_bytes(-(-count // 8), "little"), np.uint8), bitorder="little")[:count] > 0
    )


class _Test(NamedTuple):
    text: str
    holds: Array
    choices: int = 1  # from how many its constant was picked to suit the data
    opposite: str = ""


def conditions_of(samples: Sequence[Sample], wrong: Array) -> list[Condition]:
    """Places and values each get half of the chance that a clue is allowed."""
    positions = joined([sample.positions for sample in samples])
    places = [
        Condition(str(lane), packed(lane.holds(positions)), lane.choices, lane, lane.axis)
        for lane in lanes_of(positions, wrong)
    ]
    for axis, along in positions.items():
        lengths = np.concatenate([np.full(len(each.flat), each.axes.get(axis, (0, 0))[1]) for each in samples])
        places += [
            Condition(t.text, packed(t.holds), t.choices, None, axis) for t in _regions(axis, along, lengths, wrong)
        ]
    families = len(positions) * (len(_GROUPS) + 12)
    values = list(value_conditions([(len(each.flat), each.quantities) for each in samples], wrong))
    return [
        *(each._replace(tried=2 * each.tried * families) for each in places),
        *(each._replace(tried=2 * each.tried * len(values)) for each in values),
    ]


def _regions(axis: str, along: Array, lengths: Array, wrong: Array) -> Iterator[_Test]:
    there, span = along >= 0, 4 * int(lengths.max())
    if not len(struck := along[wrong & there]):
        return
    yield _Test(f"{axis} is the last", there & (along == lengths - 1), span)
    for width in _GROUPS:
        yield _Test(f"{axis} is past the last whole {width}", there & (along >= lengths // width * width), _ONE_OF_MANY)
        lanes = np.unique(struck % width)
        if 1 < len(lanes) == lanes[-1] - lanes[0] + 1:
            yield _Test(
                f"{lanes[0]} <= {axis} % {width} <= {lanes[-1]}", there & np.isin(along % width, lanes), width**2
            )
    low, high = int(struck.min()), int(struck.max())
    yield _Test(f"{axis} >= {low}", along >= low, span)
    yield _Test(f"{low} <= {axis} <= {high}", (along >= low) & (along <= high), span * span)


def value_conditions(cases: Sequence[tuple[int, Quantities]], wrong: Array) -> Iterator[Condition]:
    """Each case comes with its number of rows."""
    parts: dict[Quantity, list[tuple[Array, Array]]] = defaultdict(list)
    start = 0
    for count, quantities in cases:
        for quantity, values in quantities.items():
            parts[quantity].append((np.arange(start, start + len(values)), values))
        start += count
    found: dict[str, tuple[int, int]] = {}
    seen: set[tuple[object, bytes, bytes]] = set()
    for quantity, each in parts.items():
        rows, values = map(np.concatenate, zip(*each, strict=True))
        # Most stages hand most values on as they are.
        if (key := (quantity[1:3], rows.tobytes(), values.tobytes())) in seen or not wrong[rows].any():
            continue
        seen.add(key)
        marks = np.zeros(len(wrong), bool)
        marks[rows] = True
        present = packed(marks)
        for test in _tests(quantity, values, wrong[rows]):
            marks[rows] = test.holds
            holds = packed(marks)
            for text, bits in ((test.text, holds), (test.opposite, present & ~holds)):
                if text:  # The same words may be said of one input in several formats.
                    found[text] = found.get(text, (0, 0))[0] | bits, test.choices
    return (Condition(text, rows, choices) for text, (rows, choices) in found.items())


def _tests(quantity: Quantity, values: Array, wrong: Array) -> Iterator[_Test]:
    name, kind, fmt, _ = quantity
    if kind == "flag":
        yield _Test(name, values, 1 if "saturates" in name or "overflows" in name else 3, f"not ({name})")
    elif kind == "rounding":
        yield from _of_rounding(name, values, wrong)
    elif kind == "number":
        yield from _of_numbers(name, values, fmt, wrong)
        if (np.abs(values) < 2**32).all() and (values == np.floor(values)).all():
            integers = values.astype(np.int64)
            yield from _of_bits(name, integers.view(np.uint64), int(np.abs(integers).max()).bit_length())
    else:
        assert fmt is not None
        if holds_scale_words(fmt):
            yield from _of_bits(name, values, SIGNED.lowest_bit + 1)
        else:
            yield from _of_numbers(name, decode(values, fmt), fmt, wrong)
            yield from _of_bits(name, values.astype(np.uint64), fmt.bits)


def _is(name: str, what: str, holds: Array, choices: int = 1) -> _Test:
    return _Test(f"{name} is {what}", holds, choices, f"{name} is not {what}")


def _common(values: Array, wrong: Array) -> list[float]:
    """The values that many wrong elements have."""
    found, counts = np.unique(values[wrong & np.isfinite(values)], return_counts=True)
    return [float(value) for value in found[counts >= max(2, _LEAST_SHARE * wrong.sum())]]


def _exponents(values: Array) -> Array:
    return np.where(np.isfinite(values) & (values != 0), np.frexp(values)[1] - 1.0, np.nan)


def _of_numbers(name: str, values: Array, fmt: Format | None, wrong: Array) -> Iterator[_Test]:
    sizes, exponents = np.abs(values), _exponents(values)
    if fmt and fmt.is_float:
        yield _is(name, "subnormal", (sizes > 0) & (sizes < smallest_normal(fmt)))
    yield _is(name, "negative", np.signbit(values) & ~np.isnan(values))
    yield _is(name, "zero", values == 0)
    yield _is(name, "NaN", np.isnan(values))
    yield _is(name, "infinite", np.isinf(values))
    yield _is(name, "a power of two", np.isfinite(exponents) & (sizes == leading_power(sizes)), 2)
    for exponent in _common(exponents, wrong):
        yield _Test(f"the exponent of {name} is {exponent:g}", exponents == exponent, _EXPONENTS)
    for value in _common(values, wrong):
        yield _Test(f"{name} == {value:.10g}", values == value, max(len(values), 2 * _EXPONENTS))
    if not len(struck := exponents[wrong & np.isfinite(exponents)]):
        return
    span = 2 * _EXPONENTS
    low, high = int(struck.min()), int(struck.max()) + 1
    yield _Test(f"|{name}| >= 2^{low}", sizes >= 2.0**low, span)
    yield _Test(f"|{name}| < 2^{high}", exponents < high, span)
    yield _Test(f"2^{low} <= |{name}| < 2^{high}", (exponents >= low) & (exponents < high), span * span)
    least, most = (float(end(sizes[wrong & np.isfinite(exponents)])) for end in (np.min, np.max))
    yield _Test(f"|{name}| >= {least:.9g}", sizes >= least, len(values) * span)
    yield _Test(f"{least:.9g} <= |{name}| <= {most:.9g}", (sizes >= least) & (sizes <= most), len(values) ** 2 * span)


def _of_bits(name: str, codes: Array, width: int) -> Iterator[_Test]:
    for bit in range(width):
        yield _Test(f"bit {bit} of {name} is set", codes & np.uint64(1 << bit) != 0, 4, f"bit {bit} of {name} is clear")
    for run in (run for run in _RUNS if run < width):
        low = codes & np.uint64((1 << run) - 1)
        yield _Test(f"the low {run} bits of {name} are ones", low == (1 << run) - 1, _ONE_OF_MANY)
        yield _Test(f"the low {run} bits of {name} are zeros", low == 0, _ONE_OF_MANY)


def _of_rounding(name: str, places: Array, wrong: Array) -> Iterator[_Test]:
    lower = np.floor(places)
    rest = places - lower
    tie, is_odd, sticky = rest == 0.5, lower % 2 == 1, np.where(rest > 0.5, rest - 0.5, 0)
    up = (rest > 0.5) | (tie & is_odd)
    yield _is(name, "an exact tie", tie)
    yield _Test(f"{name} is an exact tie above an even value", tie & ~is_odd, 2)
    yield _Test(f"{name} is an exact tie above an odd value", tie & is_odd, 2)
    yield _is(name, "exact", rest == 0)
    yield _Test(f"{name} is of half and a lone sticky bit", (sticky > 0) & (sticky == leading_power(sticky)))
    yield _Test(
        f"{name} carries into the next power of two", up & (lower > 0) & (leading_power(lower + 1) == lower + 1)
    )
    yield _Test(f"{name} goes up in magnitude", up, 2)
    yield _Test(f"{name} goes down in magnitude", (rest > 0) & ~up, 2)
    yield _Test(f"{name} is of more than half a last place", rest > 0.5, 2)
    yield _Test(f"{name} starts from an odd value", is_odd, 2, f"{name} starts from an even value")
    for run in _RUNS:
        yield _Test(f"{name} carries through {run} bits or more", up & ((lower + 1) % 2**run == 0), _ONE_OF_MANY)
    for side, distance in (("above half", sticky), ("below half", 0.5 - rest), ("above a value", rest)):
        if len(struck := distance[wrong & (distance > 0)]) and (top := math.frexp(struck.max())[1]) < -1:
            holds = (distance > 0) & (distance < 2.0**top)
            yield _Test(f"{name} is of under 2^{top} of a last place {side}", holds, 2 * _ONE_OF_MANY)
    for value in _common(np.where(sticky == leading_power(sticky), _exponents(sticky), np.nan), wrong):
        yield _Test(f"{name} is of half and a lone sticky bit of 2^{value:g}", sticky == 2.0**value, _ONE_OF_MANY)
