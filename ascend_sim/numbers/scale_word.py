"""The fields of the 64-bit word that TransQuantParamV2 writes and the Fixpipe reads."""

from typing import NamedTuple

import numpy as np

from ascend_sim.numbers.dtypes import Array
from ascend_sim.numbers.formats import Format


class Field(NamedTuple):
    lowest_bit: int
    width: int

    def read(self, words: Array) -> Array:
        return (words // np.uint64(2**self.lowest_bit) % np.uint64(2**self.width)).astype(np.int64)

    def place(self, integers: Array) -> Array:
        """A word that holds each integer, in two's complement, in this field and nothing else."""
        return (integers.astype(np.int64) % 2**self.width * 2**self.lowest_bit).astype(np.uint64)


SCALE = Field(13, 19)  # fp19: the top of a float32 that fills bits 31:0
SHIFT_COUNT = Field(32, 4)
SHIFT_ENABLE = Field(36, 1)
OFFSET = Field(37, 9)
SIGNED = Field(46, 1)

OFFSET_RANGE = (-256, 255)


def holds_scale_words(fmt: Format) -> bool:
    """No other use is made of an unsigned 64-bit integer."""
    return (fmt.kind, fmt.bits) == ("unsigned", 64)
