"""Sums of float64 terms with no rounding at all, however far apart their exponents lie."""

from collections import defaultdict

import numpy as np

from ascend_sim.numbers.dtypes import Array, Shape
from ascend_sim.numbers.rounding import add_to_odd

_DIGIT_BITS = 24  # leaves an int64 room for 2^39 digits


class ExactSum:
    """An array of running sums, each held as signed digits in base 2^24."""

    def __init__(self, shape: Shape) -> None:
        self._digits: defaultdict[int, Array] = defaultdict(lambda: np.zeros(shape, np.int64))
        self._special = np.zeros(shape)  # the IEEE sum of the infinities and NaN
        self._all_negative = np.ones(shape, bool)

    def add(self, terms: Array) -> None:
        """Add along the first axis."""
        finite = np.isfinite(terms)
        self._special += np.where(finite, 0.0, terms).sum(axis=0)
        self._all_negative &= np.signbit(terms).all(axis=0)
        rest = np.where(finite, terms, 0.0)
        while largest := np.abs(rest).max(initial=0.0):
            place = (int(np.frexp(largest)[1]) - 1) // _DIGIT_BITS
            digits = np.trunc(rest / _worth(place))
            self._digits[place] += digits.astype(np.int64).sum(axis=0)
            rest -= digits * _worth(place)

    def to_odd(self) -> Array:
        """Each sum as a float64 with a sticky last bit (see `add_to_odd`). Only a sum of -0 terms is -0."""
        total = np.zeros(self._special.shape)
        # Below the top digit all are positive and do not overlap, so no later one undoes a sticky bit.
        for place, digits in reversed(self._carried()):
            total = add_to_odd(total, digits * _worth(place))
        total = np.where((total == 0) & self._all_negative, -0.0, total)
        return np.where(self._special == 0, total, self._special)

    def _carried(self) -> list[tuple[int, Array]]:
        """The digits from the lowest place up, with the sign in an extra one at the top."""
        places = range(min(self._digits, default=0), max(self._digits, default=0) + 1)
        carried, carry = [], np.zeros(self._special.shape, np.int64)
        for place in places:
            carry, digits = np.divmod(self._digits[place] + carry, 2**_DIGIT_BITS)
            carried.append((place, digits))
        return [*carried, (places.stop, carry)]


def _worth(place: int) -> float:
    return float(np.ldexp(1.0, place * _DIGIT_BITS))
