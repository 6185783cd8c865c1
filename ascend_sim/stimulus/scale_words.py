"""Packed scale words that mean something. Random integers would be mostly huge, tiny or NaN scales."""

import msgspec

from ascend_sim.base.errors import InvalidArgument
from ascend_sim.numbers.dtypes import Array
from ascend_sim.numbers.formats import FLOAT32, Format
from ascend_sim.stimulus.distributions import LogUniform
from ascend_sim.stimulus.source import Source, check_order, check_within
from ascend_sim.stimulus.stream import Stream

SCALE_MASK = 0xFFFFE000
# The hardware's multiplier must be a normal number.
LEAST_SCALE, GREATEST_SCALE = 2.0**-126, 2.0**127

_OFFSET_SHIFT, _OFFSET_MASK, _SIGNED_BIT = 37, 0x1FF, 46


class ScaleWords(Source, frozen=True):
    """Scales from low to high, every binade equally likely. What is None is taken from the call, by `filled`."""

    low: float | None = None
    high: float | None = None
    negative: float = 0.0  # the share of negative scales
    offsets: tuple[int, int] | None = None
    signed: bool | None = None
    bits: int = 11  # significant ones in the scale

    def filled(self, default: "ScaleWords") -> "ScaleWords":
        missing = [name for name in self.__struct_fields__ if getattr(self, name) is None]
        return msgspec.structs.replace(self, **{name: getattr(default, name) for name in missing})

    def check(self, fmt: Format, size: int) -> None:
        if (self.low is None) != (self.high is None):
            raise InvalidArgument("scale_words takes both low and high, or neither")
        if self.low is not None and self.high is not None:
            check_within("low", self.low, LEAST_SCALE, GREATEST_SCALE)
            check_within("high", self.high, LEAST_SCALE, GREATEST_SCALE)
            check_order(self.low, self.high)
        check_within("negative", self.negative, 0, 1)
        check_within("bits", self.bits, 1, 11)
        if self.offsets and not -256 <= self.offsets[0] <= self.offsets[1] <= 255:
            raise InvalidArgument(f"offsets is {list(self.offsets)}; allowed: [least, greatest] within -256 to 255")

    def at(self, index: Array, stream: Stream, fmt: Format) -> Array:
        scales = LogUniform(self.low, self.high, self.negative).at(index, stream, FLOAT32)
        least, greatest = self.offsets or (0, 0)
        offsets = stream.fork("offset").below(index, greatest - least + 1) + (least & _OFFSET_MASK) & _OFFSET_MASK
        kept = scales >> 24 - self.bits << 24 - self.bits
        return kept | offsets << _OFFSET_SHIFT | bool(self.signed) << _SIGNED_BIT
