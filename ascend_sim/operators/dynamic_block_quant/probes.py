"""Probes of block quantization. Only those of the divider itself have a quotient that may be inexact."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ascend_sim.chips.chip import Chip
from ascend_sim.datapath.codec import encode
from ascend_sim.numbers.dtypes import Array
from ascend_sim.numbers.formats import BFLOAT16, E4M3, FLOAT16, FLOAT32, HIFLOAT8, INT8, Format
from ascend_sim.numbers.values import decode
from ascend_sim.operators.dynamic_block_quant.operator import DYNAMIC_BLOCK_QUANT
from ascend_sim.stimulus.probes import Dice, Probe, bits, numbers

# Every float16 significand, with alternating signs.
_SIGNIFICANDS = (np.arange(1024, 2048) / 1024 * np.resize([1, -1], 1024))[:, np.newaxis]


def probes(chip: Chip) -> Iterator[Probe]:
    yield from _division_probes() if chip.features.block_quant.method == "divide" else _reciprocal_probes()
    yield _block_quant("scale_nan_code", "", bits([[0x7E00], [0x7E01], [0x7F55]], FLOAT16), INT8)


def _block_quant(question: str, variant: str, x: Array, target: Format, **attrs: Any) -> Probe:
    attrs |= {"dst_type": target.ge_number, "round_mode": "round" if target == HIFLOAT8 else "rint"}
    return Probe(question, variant, DYNAMIC_BLOCK_QUANT, {"x": x}, attrs)


def _division_probes() -> Iterator[Probe]:
    # In a block of one element the scale is a quotient, seen in full. F has three significands.
    x = numbers(_SIGNIFICANDS, FLOAT16)
    yield _block_quant("divider", "by_448", x, E4M3)
    yield _block_quant("divider", "by_127", x, INT8)
    yield _block_quant("divider", "by_15", x, HIFLOAT8, dst_type_max=15.0)
    yield _block_quant("divider", "float32", numbers(Dice("divider").floats(23, -30, 30, (1024, 1)), FLOAT32), E4M3)
    yield _block_quant("divider", "ties", _near_integer_ties(), INT8)
    yield _block_quant("divider_flush_sign", "", numbers([[448, -(2.0**-130)]], BFLOAT16), E4M3)
    # Just under 32768 x 2^-126.
    yield _block_quant("divider_flush_test", "", bits([[0x07FFFFFF]], FLOAT32), HIFLOAT8)


def _near_integer_ties() -> Array:
    """The division of the elements shows in y only where the quotient lies within an ulp of a tie."""
    dice, shape = Dice("divider", "ties"), (64, 63)
    amax = np.abs(dice.floats(23, -8, 8, (shape[0], 1)))
    scale = decode(encode(amax / 127, FLOAT32), FLOAT32)
    ties = (dice.integers(-126, 125, shape) + 0.5) * scale
    return numbers(np.hstack([amax, ties * (1 + np.ldexp(dice.integers(-2, 2, shape), -24))]), FLOAT32)


def _reciprocal_probes() -> Iterator[Probe]:
    """With 16-bit input, 1 / amax shows only where 127 x / amax is a tie: amax is 2 x, or a multiple of 127."""
    yield _block_quant("divider", "halves", numbers(_SIGNIFICANDS * [1, 0.5], FLOAT16), INT8)
    ties = np.arange(1, 17)[:, np.newaxis] * np.append(np.arange(127) + 0.5, 127)
    yield _block_quant("divider", "ties", numbers(ties, FLOAT16), INT8)
