"""4-bit codes as the device holds them: two to a byte, the even index in the low nibble."""

import math

import numpy as np

from ascend_sim.numbers.dtypes import Array, Shape


def unpacked_shape(words: Array) -> Shape:
    return (*words.shape[:-1], 2 * words.itemsize * math.prod(words.shape[-1:]))


def unpacked(words: Array) -> Array:
    """A byte for each nibble of these unsigned words, along the last axis and lowest first."""
    pairs = np.ascontiguousarray(words, words.dtype.newbyteorder("<")).ravel().view(np.uint8)
    codes = np.empty(2 * pairs.size, np.uint8)
    np.bitwise_and(pairs, 0xF, out=codes[0::2])
    np.right_shift(pairs, 4, out=codes[1::2])
    return codes.reshape(unpacked_shape(words))
