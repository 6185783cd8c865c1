"""Probes of the Cube's questions."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from ascend_sim.chips.chip import Chip
from ascend_sim.numbers.dtypes import Array
from ascend_sim.numbers.formats import E4M3, FLOAT16, FLOAT32, INT32, Format, format_named
from ascend_sim.operators.mmad.design_probes import accumulator_probes
from ascend_sim.operators.mmad.operator import MMAD
from ascend_sim.stimulus.probes import INFINITIES, Dice, Probe, numbers

_DEPTH = 192


def probes(chip: Chip) -> Iterator[Probe]:
    # Each column overflows at k = 0, and in the second row steps back in the next block.
    a, b = np.zeros((2, _DEPTH), np.int8), np.tile(np.array([1, -1], np.int8), (_DEPTH, 1))
    a[:, 0], a[1, 32] = 1, -1
    yield Probe("int32_overflow", "", MMAD, {"a": a, "b": b, "bias": np.array(INT32.integer_range[::-1], np.int32)})

    operands = [fmt for fmt in map(format_named, chip.features.mmad_operands) if fmt.is_float and fmt.bits <= 16]
    for fmt in operands:
        # E4M3 has no infinity of its own.
        inputs = _last_products(1, (1, 1), fmt) if fmt == E4M3 else _last_products(1, INFINITIES, fmt)
        bias = {"bias": numbers(INFINITIES, FLOAT32)} if fmt == E4M3 else {}
        yield Probe("runtime_saturation", fmt.name, MMAD, inputs | bias)
    for fmt in operands:
        # The vendor warns that a NaN operand may fault, so the NaN comes from 0 x inf where there is one.
        inputs = _last_products(1, (math.nan, 1), fmt) if fmt == E4M3 else _last_products(0, INFINITIES, fmt)
        yield Probe("accumulator_nan_code", fmt.name, MMAD, inputs)
    tie = 1 + 2.0 ** -(chip.features.hf32_fraction_bits + 1)
    yield Probe("hf32_tie", "", MMAD, _last_products(1, (tie, -tie, 1), FLOAT32), {"hf32": "round"})
    yield from accumulator_probes(chip)
    yield _window_c()
    if chip.features.float32_operands == "split":
        yield from _pieces()


def _window_c() -> Probe:
    """Two products that cancel leave a c whose last bit lies below every window."""
    a, b = np.zeros((1, _DEPTH)), np.zeros((_DEPTH, 4))
    a[0, :2], b[:2] = (4096, -4096), 4096
    bias = numbers([1 + 2.0**-5, 1 + 2.0**-9, -1 - 2.0**-9, 1], FLOAT32)
    return Probe("window_c", "", MMAD, {"a": numbers(a, FLOAT16), "b": numbers(b, FLOAT16), "bias": bias})


def _pieces() -> Iterator[Probe]:
    """c cancels the leading bits of one float32 product, and lays bare what was cut from its pieces."""
    dice, left = Dice("pieces"), float.fromhex("0x1.6dfb76p0")
    just_above_two = 2 / left * (1 + np.ldexp(dice.significands(23, (128,)), -12))
    for question, rights in (("float32_split", dice.significands(23, (128,))), ("float32_window", just_above_two)):
        bias = numbers(-left * rights * (1 - 2.0**-10), FLOAT32)
        yield Probe(question, "", MMAD, _last_products(left, rights.tolist(), FLOAT32) | {"bias": bias})


def _last_products(left: float, rights: Sequence[float], fmt: Format) -> dict[str, Array]:
    """Products in the last lane, which no later block can alter."""
    a, b = np.zeros((1, _DEPTH)), np.zeros((_DEPTH, len(rights)))
    a[0, -1], b[-1] = left, rights
    return {"a": numbers(a, fmt), "b": numbers(b, fmt)}
