"""Probes of the Fixpipe's questions. Each stays clear of the others where it can."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from ascend_sim.chips.chip import Chip
from ascend_sim.numbers.dtypes import Array, codes_of
from ascend_sim.numbers.formats import BFLOAT16, E4M3, FLOAT16, FLOAT32, HIFLOAT8, INT8, Format
from ascend_sim.numbers.scale_word import OFFSET, SHIFT_COUNT, SHIFT_ENABLE, SIGNED
from ascend_sim.operators.fixpipe.operator import FIXPIPE
from ascend_sim.stimulus.probes import FLOAT32_NANS, INFINITIES, Dice, Probe, bits, numbers


def probes(chip: Chip) -> Iterator[Probe]:
    yield from _fixpipe_probes(chip)
    yield from _scaled_float_probes() if _scales_floats(chip) else _unscaled_float_probes()
    if chip.features.fixpipe_shift:
        yield from _shift_probes()


def _scales_floats(chip: Chip) -> bool:
    return "QF322F32_PRE" in chip.features.fixpipe_modes


def words_for(*scales: float, offset: int = 0) -> Array:
    fields = OFFSET.place(np.array([offset])) | SIGNED.place(np.array([1]))
    return codes_of(numbers(scales, FLOAT32)).astype(np.uint64) | fields


def _floats(*values: float) -> Array:
    return numbers([values], FLOAT32)


def _integers(*values: int) -> Array:
    return np.array([values], np.int32)


def _fixpipe(
    question: str,
    acc: Array,
    words: Array | None,
    target: Format,
    variant: str = "",
    **attrs: Any,
) -> Probe:
    inputs = {"acc": acc} if words is None else {"acc": acc, "scale": words}
    return Probe(question, variant, FIXPIPE, inputs, {"dtype": target.name, **attrs})


def _near_ties(accumulator_bits: int, result_bits: int = 11) -> tuple[Array, Array]:
    """Products so near a tie of float16, or of int8 with 7 bits, that each rounding on the way decides the side."""
    dice, columns = Dice("ties", str(accumulator_bits)), 64
    scales = np.ldexp(dice.significands(10, (columns,)), result_bits - accumulator_bits)
    ties = dice.integers(2 ** (result_bits - 1), 2**result_bits - 8, (4, columns)) + 0.5
    spread = 2 ** (accumulator_bits - 24)
    acc = (np.rint(ties / scales) + dice.integers(-spread, spread, ties.shape)) * dice.signs(ties.shape)
    return acc.astype(np.int32), words_for(*scales)


def _fixpipe_probes(chip: Chip) -> Iterator[Probe]:
    one, nans = words_for(1), bits([FLOAT32_NANS], FLOAT32)
    one_if_possible = one if _scales_floats(chip) else None
    yield _fixpipe("product_rounding", *_near_ties(24), FLOAT16, "float16")
    yield _fixpipe("int_to_float", *_near_ties(28), FLOAT16)
    yield _fixpipe("product_rounding", *_near_ties(24, 7), INT8, "int8")
    yield _fixpipe("int_to_float", *_near_ties(28, 7), INT8, "int8")
    yield _fixpipe("deqf16_overflow", _integers(70000, -70000, 65504), one, FLOAT16)
    yield _fixpipe("f322bf16_overflow", _floats(*INFINITIES, 1), None, BFLOAT16)
    yield _fixpipe("finite_overflow", _floats(70000, -70000, 65504), one_if_possible, FLOAT16, "float16")
    yield _fixpipe("zero_product_sign", _integers(0, 1), words_for(-1), FLOAT16)
    yield _fixpipe("relu_negative", _integers(-1, 1), one, FLOAT16, relu=True)
    yield _fixpipe("relu_nan", _floats(math.nan, 1), one_if_possible, FLOAT16, relu=True)
    yield _fixpipe("fixpipe_nan_code", nans, one_if_possible, FLOAT16, "float16")
    yield _fixpipe("byte_nan", _floats(math.nan, 1), words_for(1, offset=5), INT8)
    # Only the signalling NaN tells a copy from a multiplier that keeps payloads.
    copied = bits([[0x7FC00001, 0x7F800001, 0x3F800000]], FLOAT32)
    yield _fixpipe("noquant_float32", copied, None, FLOAT32)


def _scaled_float_probes() -> Iterator[Probe]:
    one, nans = words_for(1), bits([FLOAT32_NANS], FLOAT32)
    yield _fixpipe("product_rounding", bits([[0x3F800001, 0xBF800001]], FLOAT32), words_for(1.5), FLOAT32, "float32")
    yield _fixpipe("finite_overflow", bits([[0x7F7FC000, 0xFF7FC000]], FLOAT32), one, BFLOAT16, "bfloat16")
    yield _fixpipe("e4m3_overflow", _floats(448, 450, 464), one, E4M3)
    for target in (BFLOAT16, FLOAT32):
        yield _fixpipe("fixpipe_nan_code", nans, one, target, target.name)
    yield _fixpipe("hifloat8_saturation", _floats(*INFINITIES, 1), one, HIFLOAT8, saturate=True)
    yield _fixpipe("float32_saturation", _floats(*INFINITIES, 1), one, FLOAT32, saturate=True)
    yield _fixpipe("float32_subnormals", _floats(2.0**-100, 1), words_for(2.0**-30), BFLOAT16)
    yield _fixpipe("special_scale", _floats(2.0**100), words_for(0), FLOAT32)


def _unscaled_float_probes() -> Iterator[Probe]:
    """For a chip that scales a float32 only into a byte."""
    yield _fixpipe("float32_subnormals", _floats(2.0**-130, 1), None, BFLOAT16)
    yield _fixpipe("special_scale", _floats(2.0**127), words_for(0), INT8)


def _shift_probes() -> Iterator[Probe]:
    def shifting(*counts: int) -> Array:
        return words_for(1) | SHIFT_ENABLE.place(np.array([1])) | SHIFT_COUNT.place(np.array(counts))

    yield _fixpipe("shift_rounding", _integers(7, -9, 45), shifting(0, 1, 2), FLOAT16)
    yield _fixpipe("shift_narrowing", _integers(80000, -80000), shifting(0), FLOAT16)
    yield _fixpipe("shift_rounding", _integers(7, -9, 45), shifting(0, 1, 2), INT8, "int8")
    yield _fixpipe("shift_narrowing", _integers(80000, -80000, 40000), shifting(0), INT8, "int8")
