"""The data that a TTK row asks for. The ranges and the planting follow TTK; the draw itself is ours."""

import math
from typing import Any

import numpy as np

from ascend_sim.base.errors import InvalidArgument
from ascend_sim.base.phrases import brief
from ascend_sim.datapath.codec import encode
from ascend_sim.numbers.dtypes import Array
from ascend_sim.numbers.formats import FLOAT32, Format
from ascend_sim.stimulus.distributions import LogUniform, Uniform
from ascend_sim.stimulus.nearest import nearest_codes
from ascend_sim.stimulus.numbers import literal_codes, value_range
from ascend_sim.stimulus.patterns import Constant, Values
from ascend_sim.stimulus.planting import PlantedByCount
from ascend_sim.stimulus.scale_words import SCALE_MASK
from ascend_sim.stimulus.source import Source, check_order
from ascend_sim.stimulus.stream import Stream

_DEFAULT_BOUND = 2.0
_PLANTING_LIMIT = 10_000_000
_NEAR_MAXIMUM = 0.99


class Converted(Source, frozen=True):
    """Uniform in float64, then converted to the dtype."""

    uniform: Uniform

    def at(self, index: Array, stream: Stream, fmt: Format) -> Array:
        return _converted(self.uniform.values(index, stream), fmt)


def ranged(entry: object, fmt: Format, size: int) -> Source:
    """The stimulus for one (low, high, extra...) of input_data_ranges."""
    low, high, *extras = _numbers(entry)
    if _is_constant(low, high):
        base: Source = Constant(fmt.hex(_converted(np.array([low]), fmt)[0]))
    else:
        low, high = _bound(low, fmt), _bound(high, fmt)
        check_order(low, high)
        wide = fmt.is_float and low < 0 < high and max(-low, high) >= _NEAR_MAXIMUM * value_range(fmt)[1]
        base = LogUniform(low, high) if wide else Converted(Uniform(low, high))
    distinct = list({value.hex(): value for value in (low, high, *extras)}.values())
    if not 0 < size <= _PLANTING_LIMIT or len(distinct) == 1:
        return base
    places = min(max(size // (4 * len(distinct)), 1) * len(distinct), size)
    return PlantedByCount(base, tuple(_converted(np.array(distinct), fmt).tolist()), places, size)


def given(values: object, size: int, *, as_words: bool) -> Source:
    """The values that an attribute gives to an input: one for all its elements, or one each."""
    numbers = _flattened(values)
    if not all(type(number) in (int, float) for number in numbers) or len(numbers) not in (1, size):
        raise InvalidArgument(f"the attributes give it {brief(values)}; allowed: one number, or {size:,} of them")
    return _scale_words(numbers) if as_words else Values(tuple(numbers))


def constant_scale(entry: object) -> Source | None:
    """The word for a range of one value. No other range of integers makes meaningful words."""
    low, high, *extras = _numbers(entry)
    return _scale_words([math.trunc(low)]) if low == high and math.isfinite(low) and not extras else None


def drawn_span(entry: object) -> tuple[float, float]:
    """The least and the greatest number that a range holds or plants. NaN if it names a NaN."""
    numbers = np.array(_numbers(entry))
    return float(numbers.min()), float(numbers.max())


def _scale_words(scales: list[Any]) -> Source:
    """As the vendor's input hook makes them: the float32 bits of each number, less the low 13."""
    return Values(tuple(code & SCALE_MASK for code in literal_codes(scales, FLOAT32, "the scale")))


def _flattened(values: object) -> list[Any]:
    return [number for member in values for number in _flattened(member)] if isinstance(values, list) else [values]


def _numbers(entry: object) -> list[float]:
    members = [None, None] if entry is None else entry
    if isinstance(members, list) and len(members) >= 2:
        low, high, *extras = members
        numbers = [-_DEFAULT_BOUND if low is None else low, _DEFAULT_BOUND if high is None else high, *extras]
        if all(type(number) is float or (type(number) is int and abs(number) < 1 << 1000) for number in numbers):
            return [float(number) for number in numbers]
    raise InvalidArgument(f"its range is {brief(entry)}; allowed: (low, high), then any further numbers to plant")


def _is_constant(low: float, high: float) -> bool:
    return low == high or (math.isnan(low) and math.isnan(high))


def _bound(bound: float, fmt: Format) -> float:
    if math.isinf(bound):
        return value_range(fmt)[bound > 0]
    return 0.0 if math.isnan(bound) else bound


def _converted(values: Array, fmt: Format) -> Array:
    if not fmt.is_float:
        return nearest_codes(np.trunc(np.where(np.isnan(values), 0.0, values)), fmt)
    within_range = np.abs(values).max(initial=0) <= value_range(fmt)[1]
    return nearest_codes(values, fmt) if within_range else encode(values, fmt)
