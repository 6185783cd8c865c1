"""Directed cases and probes of MX quantization. Most are rows of one block each."""

import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np

from ascend_sim.calls.call import Attrs, Call, Tensors
from ascend_sim.calls.operator import Operator
from ascend_sim.calls.quantizers import is_arch35
from ascend_sim.calls.settling import masks
from ascend_sim.chips.chip import Chip
from ascend_sim.datapath.codec import encode
from ascend_sim.numbers.dtypes import Array, format_of, from_codes
from ascend_sim.numbers.formats import BFLOAT16, E1M2, E2M1, E4M3, E5M2, E8M0, FLOAT16, FLOAT32, Format, format_named
from ascend_sim.numbers.paired import MX_BLOCK, paired_shape
from ascend_sim.numbers.rounding import largest_finite, leading_power
from ascend_sim.numbers.values import decode, sign_bit
from ascend_sim.operators.microscaling.operator import (
    ANTI_MX_QUANT,
    DYNAMIC_MX_QUANT,
    SCALE_ALGS,
    WIDE_TYPES,
    round_modes,
)
from ascend_sim.stimulus import corners
from ascend_sim.stimulus.given import given_recipe
from ascend_sim.stimulus.probes import Dice, Probe, bits, numbers
from ascend_sim.stimulus.random_cases import RandomCases, matrix_of, with_types
from ascend_sim.stimulus.recipe import Recipe
from ascend_sim.stimulus.seeking import first_settled, to_boundaries

# Each way to find a scale, with the value at which it steps to the next power of two.
_RULES: dict[str, tuple[Format, float, Attrs]] = {
    **{f"alg0-{target}": (target, 1, {}) for target in SCALE_ALGS},
    **{f"alg1-{target}": (target, largest_finite(target), {"scale_alg": 1}) for target in (E5M2, E4M3)},
    "alg1-bounded": (E4M3, 448, {"scale_alg": 1, "max_low_bound": 0.3}),
    **{
        f"alg2-max{limit}".replace(".", "_"): (E2M1, limit or 6, {"scale_alg": 2, "dst_type_max": limit})
        for limit in (0, 7, 11.75, 12)
    },
}
# The shape, axis and blocksize: tails, odd and even numbers of blocks, and axes shorter than a block.
_GEOMETRIES = (
    ((2, 64), -1, 32),
    ((17, 70), -1, 32),
    ((96, 6), 0, 32),
    ((2, 200, 3, 2), 1, 64),
    ((3, 4), 0, 32),
    ((2200,), 0, 1024),
    ((2, 1, 2, 1, 2, 3, 2), -3, 96),
)
_SCALE_CODES = (127, 126, 128, *range(96, 116), 135, 142, 143, 239, 246, 252, 253, 254, 255, 0, 1, 2, 10, 17)


def cases(chip: Chip) -> Iterator[Recipe]:
    if is_arch35(chip):
        for kind in (_geometries, _lanes, _roundings, _scales, _dequantizations):
            yield from kind(chip)


def probes(chip: Chip) -> Iterator[Probe]:
    if is_arch35(chip):
        for variant, x, attrs in (
            ("mx_multiplier", 2.0**127, {"dst_type": E1M2.ge_number}),
            ("mx_scale", 2.0**-118, {"dst_type": E4M3.ge_number, "scale_alg": 1}),
        ):
            yield Probe("vector_subnormals", variant, DYNAMIC_MX_QUANT, {"x": numbers([[x, -x]], BFLOAT16)}, attrs)


def _geometries(chip: Chip) -> Iterator[Recipe]:
    """Neighbouring blocks have unlike scales."""
    for (shape, axis, blocksize), target in zip(_GEOMETRIES, itertools.cycle((E2M1, E4M3, E1M2, E5M2))):
        dice, purpose = Dice("mx", str(shape)), f"{'x'.join(map(str, shape))}-axis{axis % len(shape)}-block{blocksize}"
        per_block = dice.integers(-20, 20, shape).take(np.arange(shape[axis]) // blocksize, axis)
        x = numbers(np.ldexp(dice.floats(7, -4, 0, shape), per_block), BFLOAT16)
        yield _case(DYNAMIC_MX_QUANT, purpose, {"x": x}, _attrs(target, axis=axis, blocksize=blocksize))


def _lanes(chip: Chip) -> Iterator[Recipe]:
    """The maximum at each place of a block. The rows of 96 end in a tail of 32 past a register of 64."""
    for source, size, axis in ((FLOAT32, 32, 1), (FLOAT32, 32, 0), (FLOAT16, 96, 1), (BFLOAT16, 64, 0)):
        x = numbers(Dice("mx", "lanes").floats(7, -3, 0, (size, size)) * (1 + 15 * np.eye(size)), source)
        attrs = _attrs(E4M3, axis=axis, blocksize=size)
        yield _case(DYNAMIC_MX_QUANT, f"lanes-axis{axis}-block{size}", {"x": x}, attrs)


def _roundings(chip: Chip) -> Iterator[Recipe]:
    """Each block starts with the output's largest value, which makes its scale 1."""
    for source, target in itertools.product(WIDE_TYPES, SCALE_ALGS):
        largest = np.array(largest_finite(target))
        codes = corners.joined(corners.boundaries(source, target, source == FLOAT32), corners.edges(source, target))
        codes = corners.joined(codes, corners.specials(source))
        codes = codes[np.abs(decode(codes, source)) < 2 * leading_power(largest)]
        rows = np.resize(codes, (len(codes) // (MX_BLOCK - 1) + 1, MX_BLOCK - 1))
        spoilt = encode(np.resize([np.nan, -1.0], (1, MX_BLOCK)), source)
        x = from_codes(np.vstack([np.insert(rows, 0, encode(largest, source), axis=1), spoilt]), source)
        for mode in round_modes(target):
            yield from _split(DYNAMIC_MX_QUANT, f"{mode}-boundaries", {"x": x}, _attrs(target, round_mode=mode), chip)
    for source in (BFLOAT16, FLOAT32):
        x = numbers([np.resize([2.0**100, -(2.0**-20), -(2.0**-60), 2.0**-60], MX_BLOCK)], source)
        yield _case(DYNAMIC_MX_QUANT, "floor-underflow", {"x": x}, _attrs(E2M1, round_mode="floor"))


def _scales(chip: Chip) -> Iterator[Recipe]:
    for source, (purpose, (target, step, rule)) in itertools.product(WIDE_TYPES, _RULES.items()):
        maxima = _maxima(source, step)
        sizes = np.nan_to_num(decode(maxima, source), nan=1, posinf=1, neginf=1)
        rows = np.column_stack([maxima, encode(np.outer(sizes, [-0.4, 0.07, -0.0]), source)])
        purpose = f"scales-{purpose.removesuffix(f'-{target}')}"
        for axis in (1, 0) if rule.get("dst_type_max") in (0, 7) else (1,):
            is_short = source != FLOAT32 and axis == 1
            x = from_codes(rows if is_short else rows[:, [0, *np.resize([1, 2, 3], MX_BLOCK - 1)]], source)
            yield from _split(DYNAMIC_MX_QUANT, f"{purpose}-axis{axis}", {"x": x}, _attrs(target, **rule), chip, axis)


def _maxima(source: Format, step: float) -> Array:
    """Around the step near 1, then on it and just past it across the range, and the special values."""
    significand, low = step / float(leading_power(np.array(float(step)))), 1 - source.bias
    exponents = {*range(low - 2, low + 20), *range(low, source.bias, 16), source.bias - 1, source.bias}
    on_step = encode(np.ldexp(significand, sorted(exponents)), source).astype(np.int64)
    last_place = 2 ** max(source.fraction_bits - BFLOAT16.fraction_bits, 0)  # of a bfloat16, as the threshold sees it
    offsets = {sign * (last_place * halves // 2 + more) for sign in (1, -1) for halves in range(4) for more in range(3)}
    around = [int(encode(significand, source)) + offset for offset in offsets]
    codes = np.concatenate([corners.both_signs([*around, *on_step, *on_step + last_place], source)[::2], _ends(source)])
    return codes ^ (np.arange(len(codes)) % 3 == 0) * codes.dtype.type(sign_bit(source))


def _ends(source: Format) -> Array:
    infinity = sign_bit(source) - 2**source.fraction_bits
    return corners.both_signs([0, 1, infinity - 1, infinity, infinity + 1, sign_bit(source) - 1], source)


def _dequantizations(chip: Chip) -> Iterator[Recipe]:
    for source, target in itertools.product(SCALE_ALGS, WIDE_TYPES):
        dice, shape, attrs = Dice("mx", source.name), (17, 70), _attrs(target)
        x = numbers(dice.floats(3, -2, 0, shape), source)
        scales = bits(dice.integers(120, 134, paired_shape(shape, 1)), E8M0)
        yield _case(ANTI_MX_QUANT, "plain", {"x": x, "mxscale": scales}, attrs)
        blocks = np.resize(corners.every_code(source), (max(2**source.bits // MX_BLOCK, 1), MX_BLOCK))
        codes = np.repeat(corners.every_code(E8M0) if source.is_packed else _SCALE_CODES, len(blocks))
        pairs = np.stack([codes, np.full(len(codes), 0xFF)], axis=-1)[:, np.newaxis]  # the spare slot is ignored
        inputs = {"x": bits(np.resize(blocks, (len(codes), MX_BLOCK)), source), "mxscale": bits(pairs, E8M0)}
        yield from _split(ANTI_MX_QUANT, "every-code", inputs, attrs, chip)


def _attrs(target: Format, **more: Any) -> Attrs:
    return {"dst_type": target.ge_number, **more}


def _split(
    op: Operator[Any], purpose: str, inputs: Tensors, attrs: Attrs, chip: Chip, axis: int = 1
) -> Iterator[Recipe]:
    """The settled rows, and the rest. For the axis 0 they become columns, of which there must be an even number."""

    def oriented(rows: Array) -> Tensors:
        return {
            name: each[rows] if axis else each[np.append(rows, rows[: len(rows) % 2])].T
            for name, each in inputs.items()
        }

    count, attrs = len(inputs["x"]), attrs | {"axis": axis}
    found = masks(op.bind(oriented(np.arange(count)), attrs, chip)).values()
    is_open = np.any([mask.open.swapaxes(0, 1 - axis)[:count].reshape(count, -1).any(axis=1) for mask in found], axis=0)
    yield _case(op, purpose, oriented(np.flatnonzero(~is_open)), attrs)
    if is_open.any():
        yield _case(op, f"{purpose}-open", oriented(np.flatnonzero(is_open)), attrs)


def _case(op: Operator[Any], purpose: str, inputs: Tensors, attrs: Attrs) -> Recipe:
    name = f"{op.name}-{format_of(inputs['x'])}-to-{format_named(attrs['dst_type'])}-{purpose}"
    return given_recipe(name, op, inputs, attrs, settled=not purpose.endswith("-open"))


def _shaped(call: Call[Any], dice: Dice, size: int) -> Call[Any]:
    shape = matrix_of(size, dice)
    return with_types(call, {"x": (format_of(call.inputs["x"]), shape), "mxscale": (E8M0, paired_shape(shape, 1))})


def _sought(call: Call[Any], dice: Dice) -> Call[Any]:
    """Scales as far from 1 as leave the results settled."""
    reaches, shape = (dice.choice((125, 110, 30)), 20, 8), call.inputs["mxscale"].shape
    tries = ({"mxscale": bits(E8M0.bias + dice.integers(-far, far // 2, shape), E8M0)} for far in reaches)
    return to_boundaries(first_settled(call, tries), dice)


RANDOM_DEQUANTIZATIONS = RandomCases(_shaped, _sought)
