"""Probes of the questions that have a list of readings. Each stays clear of the others where it can."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from ascend_sim.chips import Chip
from ascend_sim.dtypes import Array, codes_of
from ascend_sim.formats import BFLOAT16, E4M3, FLOAT16, FLOAT32, HIFLOAT8, INT8, INT32, Format, format_named
from ascend_sim.model.scale_word import OFFSET, SHIFT_COUNT, SHIFT_ENABLE, SIGNED
from ascend_sim.verify.fitting.probes import Dice, Probe, bits, numbers

_INFINITIES = (math.inf, -math.inf)
# Quiet, of each sign, and with payload bits that a 16-bit type has room for.
_FLOAT32_NANS = (0x7FC00000, 0xFFC00000, 0x7FD52345, 0xFFEA4321)
_FLOAT16_NANS = (0x7E00, 0xFE00, 0x7EA9, 0xFF52)
_DEPTH = 192


def reading_probes(chip: Chip) -> Iterator[Probe]:
    """A probe comes after those of the questions that it depends on."""
    yield from _fixpipe_probes(chip)
    yield from _scaled_float_probes() if _scales_floats(chip) else _unscaled_float_probes()
    if chip.features.fixpipe_shift:
        yield from _shift_probes()
    yield from _cube_probes(chip)
    yield from _cast_probes(chip)
    if chip.features.quant_conv3d:
        yield from _conv_probes()


def _scales_floats(chip: Chip) -> bool:
    return "QF322F32_PRE" in chip.features.fixpipe_modes


def _words(*scales: float, offset: int = 0) -> Array:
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
    depends_on: tuple[str, ...] = (),
    **attrs: Any,
) -> Probe:
    inputs = {"acc": acc} if words is None else {"acc": acc, "scale": words}
    return Probe(question, variant, "fixpipe", inputs, {"dtype": target.name, **attrs}, depends_on)


def _near_float16_ties(accumulator_bits: int) -> tuple[Array, Array]:
    """Products so near a tie of float16 that each rounding on the way decides the side."""
    dice, columns = Dice("ties", str(accumulator_bits)), 64
    scales = np.ldexp(dice.significands(10, (columns,)), 11 - accumulator_bits)
    ties = dice.integers(1024, 2040, (4, columns)) + 0.5
    spread = 2 ** (accumulator_bits - 24)
    acc = (np.rint(ties / scales) + dice.integers(-spread, spread, ties.shape)) * dice.signs(ties.shape)
    return acc.astype(np.int32), _words(*scales)


def _fixpipe_probes(chip: Chip) -> Iterator[Probe]:
    one, nans = _words(1), bits([_FLOAT32_NANS], FLOAT32)
    one_if_possible = one if _scales_floats(chip) else None
    yield _fixpipe("product_rounding", *_near_float16_ties(24), FLOAT16, "float16")
    yield _fixpipe("int_to_float", *_near_float16_ties(28), FLOAT16, depends_on=("product_rounding",))
    yield _fixpipe("deqf16_overflow", _integers(70000, -70000, 65504), one, FLOAT16)
    yield _fixpipe("f322bf16_overflow", _floats(*_INFINITIES, 1), None, BFLOAT16)
    yield _fixpipe("finite_overflow", _floats(70000, -70000, 65504), one_if_possible, FLOAT16, "float16")
    yield _fixpipe("zero_product_sign", _integers(0, 1), _words(-1), FLOAT16)
    yield _fixpipe("relu_negative", _integers(-1, 1), one, FLOAT16, relu=True)
    yield _fixpipe("relu_nan", _floats(math.nan, 1), one_if_possible, FLOAT16, relu=True)
    yield _fixpipe("fixpipe_nan_code", nans, one_if_possible, FLOAT16, "float16")
    yield _fixpipe("byte_nan", _floats(math.nan, 1), _words(1, offset=5), INT8)
    # Only the signalling NaN tells a copy from a multiplier that keeps payloads.
    copied = bits([[0x7FC00001, 0x7F800001, 0x3F800000]], FLOAT32)
    yield _fixpipe("noquant_float32", copied, None, FLOAT32, depends_on=("fixpipe_nan_code",))


def _scaled_float_probes() -> Iterator[Probe]:
    one, nans = _words(1), bits([_FLOAT32_NANS], FLOAT32)
    yield _fixpipe("product_rounding", bits([[0x3F800001, 0xBF800001]], FLOAT32), _words(1.5), FLOAT32, "float32")
    yield _fixpipe("finite_overflow", bits([[0x7F7FC000, 0xFF7FC000]], FLOAT32), one, BFLOAT16, "bfloat16")
    yield _fixpipe("e4m3_overflow", _floats(448, 450, 464), one, E4M3)
    for target in (BFLOAT16, FLOAT32):
        yield _fixpipe("fixpipe_nan_code", nans, one, target, target.name)
    yield _fixpipe("hifloat8_saturation", _floats(*_INFINITIES, 1), one, HIFLOAT8, saturate=True)
    yield _fixpipe("float32_saturation", _floats(*_INFINITIES, 1), one, FLOAT32, saturate=True)
    yield _fixpipe("float32_subnormals", _floats(2.0**-100, 1), _words(2.0**-30), BFLOAT16)
    yield _fixpipe("special_scale", _floats(2.0**100), _words(0), FLOAT32)


def _unscaled_float_probes() -> Iterator[Probe]:
    """For a chip that scales a float32 only into a byte."""
    yield _fixpipe("float32_subnormals", _floats(2.0**-130, 1), None, BFLOAT16)
    yield _fixpipe("special_scale", _floats(2.0**127), _words(0), INT8)


def _shift_probes() -> Iterator[Probe]:
    def shifting(*counts: int) -> Array:
        return _words(1) | SHIFT_ENABLE.place(np.array([1])) | SHIFT_COUNT.place(np.array(counts))

    yield _fixpipe("shift_rounding", _integers(7, -9, 45), shifting(0, 1, 2), FLOAT16)
    yield _fixpipe("shift_narrowing", _integers(80000, -80000), shifting(0), FLOAT16, depends_on=("shift_rounding",))


def _cube_probes(chip: Chip) -> Iterator[Probe]:
    # Each column overflows at k = 0, and in the second row steps back in the next block.
    a, b = np.zeros((2, _DEPTH), np.int8), np.tile(np.array([1, -1], np.int8), (_DEPTH, 1))
    a[:, 0], a[1, 32] = 1, -1
    yield Probe("int32_overflow", "", "mmad", {"a": a, "b": b, "bias": np.array(INT32.integer_range[::-1], np.int32)})

    operands = [fmt for fmt in map(format_named, chip.features.mmad_operands) if fmt.is_float]
    for fmt in operands:
        # E4M3 has no infinity of its own.
        inputs = _last_products(1, (1, 1), fmt) if fmt == E4M3 else _last_products(1, _INFINITIES, fmt)
        bias = {"bias": numbers(_INFINITIES, FLOAT32)} if fmt == E4M3 else {}
        yield Probe("runtime_saturation", fmt.name, "mmad", inputs | bias)
    for fmt in operands:
        # The vendor warns that a NaN operand may fault, so the NaN comes from 0 x inf where there is one.
        inputs = _last_products(1, (math.nan, 1), fmt) if fmt == E4M3 else _last_products(0, _INFINITIES, fmt)
        yield Probe("accumulator_nan_code", fmt.name, "mmad", inputs, depends_on=("runtime_saturation",))


def _last_products(left: float, rights: Sequence[float], fmt: Format) -> dict[str, Array]:
    """Products in the last lane, which no later block can alter."""
    a, b = np.zeros((1, _DEPTH)), np.zeros((_DEPTH, len(rights)))
    a[0, -1], b[-1] = left, rights
    return {"a": numbers(a, fmt), "b": numbers(b, fmt)}


def _cast(question: str, variant: str, x: Array, target: Format, round_mode: str, saturate: bool = False) -> Probe:
    return Probe(
        question, variant, "cast", {"x": x}, {"dtype": target.name, "round_mode": round_mode, "saturate": saturate}
    )


def _cast_probes(chip: Chip) -> Iterator[Probe]:
    for target in (FLOAT16, BFLOAT16):
        yield _cast("cast_nan_code", target.name, bits(_FLOAT32_NANS, FLOAT32), target, "rint")
    yield _cast("cast_nan_code", "float32", bits(_FLOAT16_NANS, FLOAT16), FLOAT32, "rint")
    yield _cast("float16_inward_overflow", "", numbers([65505, 65536, -65505, -65536], FLOAT32), FLOAT16, "trunc")
    yield _cast("integral_zero_sign", "", numbers([-0.25, -1.25], FLOAT32), FLOAT32, "rint")
    if "hifloat8" in chip.features.casts:
        yield _cast("hybrid_overflow_band", "float32", bits([0x47203FFF, 0xC7203FFF], FLOAT32), HIFLOAT8, "hybrid")
        yield _cast("hybrid_overflow_band", "float16", bits([0x7901, 0xF901], FLOAT16), HIFLOAT8, "hybrid")
        for source, target in ((FLOAT16, BFLOAT16), (HIFLOAT8, FLOAT16)):
            x = numbers([*_INFINITIES, 1], source)
            yield _cast("global_only_saturation", source.name, x, target, "rint", saturate=True)


def _conv_probes() -> Iterator[Probe]:
    voxel, strides = (1, 2, 1, 1, 1), [1] * 5
    yield Probe(
        "negative_offset_padding",
        "",
        "quant_conv3d",
        {"x": np.zeros(voxel, np.int8), "filter": np.ones(voxel, np.int8), "scale": _words(1)},
        {"dtype": FLOAT16.ge_number, "strides": strides, "pads": [1, 0, 0, 0, 0, 0], "offset_x": -5},
    )
    x, weights = numbers([math.nan, 1], E4M3).reshape(voxel), numbers(np.ones((2, 1, 1, 1, 1)), E4M3)
    yield Probe(
        "merged_group_nan",
        "",
        "quant_conv3d",
        {"x": x, "filter": weights, "scale": _words(1, 1)},
        {"dtype": FLOAT32.ge_number, "strides": strides, "groups": 2},
        depends_on=("runtime_saturation",),
    )
