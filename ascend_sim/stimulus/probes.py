"""What a probe is, and the helpers that its inputs are written with."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias, TypeVar

import numpy as np
import numpy.typing as npt

from ascend_sim.calls.call import Attrs, Tensors
from ascend_sim.calls.operator import Operator
from ascend_sim.datapath.codec import encode
from ascend_sim.numbers.dtypes import Array, Shape, code_dtype, from_codes
from ascend_sim.numbers.formats import Format
from ascend_sim.stimulus.stream import Stream

INFINITIES = (math.inf, -math.inf)
# Quiet, of each sign, and with payload bits that a 16-bit type has room for.
FLOAT32_NANS = (0x7FC00000, 0xFFC00000, 0x7FD52345, 0xFFEA4321)
DesignFields: TypeAlias = dict[str, Any]
T = TypeVar("T")


@dataclass(frozen=True)
class Sight:
    """What an accumulator probe can see of a design. The search runs one design for all that look the same.

    `stand_in` maps the values of `fields` to those of a design with the same results.
    """

    fields: tuple[str, ...]
    stand_in: Callable[[DesignFields], DesignFields] = dict


@dataclass(frozen=True)
class Probe:
    """One case of the probe set, whose results differ with each reading of `question`.

    Other questions may change them too: `fit` finds those from the operator's steps, and fits them jointly.
    """

    question: str
    variant: str
    op: Operator[Any]
    inputs: Tensors
    attrs: Attrs = field(default_factory=dict)
    sight: Sight | None = None
    confirms: bool = False  # random data, which would expose a design that only looks like a known one

    @property
    def name(self) -> str:
        if self.sight:
            return f"accumulator-{self.variant}"
        return f"{self.question}-{self.variant}" if self.variant else self.question


def numbers(values: npt.ArrayLike, fmt: Format) -> Array:
    """A tensor of the nearest values."""
    return from_codes(encode(np.asarray(values, np.float64), fmt), fmt)


def bits(codes: npt.ArrayLike, fmt: Format) -> Array:
    return from_codes(np.array(codes, code_dtype(fmt)), fmt)


class Dice:
    """Random arrays that depend only on the name and on how many were drawn before."""

    def __init__(self, *name: str) -> None:
        self._stream = Stream.named("probe", *name)

    def integers(self, low: int | Array, high: int | Array, shape: Shape) -> Array:
        """From `low` to `high`, both included."""
        self._stream = self._stream.fork("next")
        index = np.arange(math.prod(shape), dtype=np.uint64).reshape(shape or 1)
        return (self._stream.below(index, high - low + 1).astype(np.int64) + low).reshape(shape)

    def integer(self, low: int, high: int) -> int:
        return int(self.integers(low, high, ()))

    def choice(self, options: Sequence[T]) -> T:
        return options[self.integer(0, len(options) - 1)]

    def one_in(self, count: int, shape: Shape = ()) -> Array:
        return self.integers(1, count, shape) == 1

    def mixed(self, shape: Shape, *options: Array | float) -> Array:
        """Each element comes from one of these, which broadcast to the shape."""
        return np.choose(self.integers(0, len(options) - 1, shape), [np.asarray(each) for each in options])

    def patterns(self, width: int, shape: Shape) -> Array:
        """Bits that strain a circuit: even, sparse or dense ones, a lone bit, and runs that a carry must cross."""
        even, second, third = self.integers(0, 2**width - 1, (3, *shape))
        one, other = 1 << self.integers(0, width, (2, *shape))
        run, sparse, dense = np.abs(one - other), even & second & third, even | second | third
        return self.mixed(shape, even, sparse, dense, one >> 1, run, ~run, even & -one, even | one - 1) & 2**width - 1

    def signs(self, shape: Shape) -> Array:
        return 1.0 - 2 * self.integers(0, 1, shape)

    def significands(self, fraction_bits: int, shape: Shape) -> Array:
        """In [1, 2)."""
        return np.ldexp(self.integers(2**fraction_bits, 2 ** (fraction_bits + 1) - 1, shape), -fraction_bits)

    def floats(self, fraction_bits: int, low: int, high: int, shape: Shape) -> Array:
        """Of either sign, with exponents from `low` to `high`."""
        return np.ldexp(self.signs(shape) * self.significands(fraction_bits, shape), self.integers(low, high, shape))
