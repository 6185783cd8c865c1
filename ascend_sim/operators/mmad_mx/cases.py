"""Directed cases, bins and probes for mmad_mx."""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from ascend_sim.calls.call import Call, Tensors
from ascend_sim.calls.operator import Operator
from ascend_sim.chips.chip import Chip
from ascend_sim.datapath.accumulate.model import N0, fractal_depth
from ascend_sim.datapath.accumulate.scaled_sum import LANES_PER_SCALE
from ascend_sim.numbers.dtypes import Array, Shape
from ascend_sim.numbers.formats import E2M1, E4M3, E8M0, FLOAT32, Format
from ascend_sim.numbers.values import decode
from ascend_sim.operators.mmad.dots import Dots
from ascend_sim.operators.mmad.lane_bins import Lanes, first_outputs
from ascend_sim.operators.mmad.lane_cases import every_multiplier, subnormals_in_every_multiplier
from ascend_sim.operators.mmad.long_cases import accumulator_cases
from ascend_sim.operators.mmad.operator import MmadPlan
from ascend_sim.operators.mmad.random_cases import random_depth
from ascend_sim.operators.mmad_mx.operator import FLOAT4, FLOAT8, MMAD_MX, sums_of
from ascend_sim.operators.mmad_mx.stimulus import STIMULI
from ascend_sim.stimulus.defaults import Stimuli
from ascend_sim.stimulus.given import given_recipe
from ascend_sim.stimulus.probes import Dice, Probe, bits, numbers
from ascend_sim.stimulus.random_cases import matrix_of, with_types
from ascend_sim.stimulus.recipe import Recipe
from ascend_sim.stimulus.request import CaseRequest, InputRequest

PAIRINGS = [pair for kind in (FLOAT8, FLOAT4) for pair in itertools.product(kind, kind)]
_SCALE_CODES = {"a_scale": (0, 1, 0x7F, 0xFE, 0xFF), "b_scale": (0, 1, 0x7F, 0xFE)}
# Sums of blocks that are worth this much: one for each rule that was measured, and each that is open.
_RULES = [
    [2.0**24, 1.5],
    [2.0**24, -1.5],
    [1.875 * 2**23, 3, 2.0**20],
    [1.5 * 2.0**-127] * 2,
    [2.0**130, -(2.0**130), 1],
]


def cases(chip: Chip) -> Iterator[Recipe]:
    if chip.features.kernel_family != "arch35":
        return
    for place, (a, b) in enumerate(PAIRINGS):
        yield given_recipe(f"mmad_mx-{a}-by-{b}-every-product-open", MMAD_MX, _every_product(a, b), {})
        dice, lanes = Dice("mx multipliers", a.name, b.name), fractal_depth(a)
        dense = Dots("every-multiplier", *every_multiplier(dice, (a, b), lanes, 2))
        for dots in (dense, subnormals_in_every_multiplier(dice, (a, b), lanes)):
            inputs = _scaled(dice, numbers(dots.a, a), numbers(dots.b, b))
            yield given_recipe(f"mmad_mx-{a}-by-{b}-{dots.name}", MMAD_MX, inputs, {}, dots.settled)
        long = [(2, 4160, 3, True)] * (a == b and a in (E4M3, E2M1))
        for m, k, n, is_paired in ((17, (64, 97, 130, 32)[place % 4], 67, place % 2 == 1), *long):
            types = _types(a, b, (m, k, n), is_paired) | ({"bias": (FLOAT32, (n,))} if a == b else {})
            yield settled_case(chip, f"mmad_mx-{a}-by-{b}-k-{k}", MMAD_MX, STIMULI, types, {})
    for fmt in (E4M3, E2M1):
        yield given_recipe(f"mmad_mx-{fmt}-every-scale-code", MMAD_MX, every_scale_code(fmt), {}, settled=True)
        for corner, rows in (("lost-bits", _RULES[:3]), ("flush", _RULES[3:4]), ("overflow", [_RULES[4], [math.nan]])):
            yield given_recipe(f"mmad_mx-{fmt}-{corner}-open", MMAD_MX, blocks_worth(rows, fmt), {})
    for fmt in (*FLOAT8, *FLOAT4):
        for corner, tensors in accumulator_cases(fmt, fmt):
            yield given_recipe(f"mmad_mx-{fmt}-{corner}", MMAD_MX, _unscaled(tensors), {})


def _types(a: Format, b: Format, sizes: Shape, is_paired: bool) -> dict[str, tuple[Format, Shape]]:
    m, k, n = sizes
    blocks, pairs = -(-k // 32), -(-k // 64)
    return {
        "a": (a, (m, k)),
        "b": (b, (k, n)),
        "a_scale": (E8M0, (m, pairs, 2) if is_paired else (m, blocks)),
        "b_scale": (E8M0, (pairs, n, 2) if is_paired else (blocks, n)),
    }


def shaped(call: Call[MmadPlan], dice: Dice, size: int) -> Call[Any]:
    (a, b), (m, n) = dice.choice(PAIRINGS), matrix_of(size, dice)
    types = _types(a, b, (m, random_depth(a, dice), n), bool(dice.one_in(2)))
    return with_types(call, types | {"bias": (FLOAT32, (n,))})


def settled_case(
    chip: Chip,
    name: str,
    op: Operator[Any],
    stimuli: Stimuli,
    types: Mapping[str, tuple[Format, Shape]],
    attrs: dict[str, Any],
) -> Recipe:
    request = CaseRequest(name, op, stimuli, attrs, {key: InputRequest(*each) for key, each in types.items()}, True)
    return request.recipe(request.validate(chip))


def _scaled(dice: Dice, a: Array, b: Array) -> Tensors:
    """Under one scale for each row and each column. Those of rows that are a tile apart have inverted bits."""

    def codes(count: int) -> Array:
        first = np.resize(dice.integers(E8M0.bias - 20, E8M0.bias + 20, (N0,)), count)
        return np.tile(first ^ 255 * (np.arange(count) // N0 % 2), (-(-len(b) // LANES_PER_SCALE), 1))

    return {"a": a, "b": b, "a_scale": bits(codes(len(a)).T.copy(), E8M0), "b_scale": bits(codes(b.shape[1]), E8M0)}


def _unscaled(tensors: Tensors) -> Tensors:
    """The inputs of an mmad, with scales of 1. Of a bias for each output, the first row is all that fits."""
    bias = {"bias": np.atleast_2d(tensors["bias"])[0]} if "bias" in tensors else {}
    (m, k), n = tensors["a"].shape, tensors["b"].shape[1]
    shapes = {"a_scale": (m, -(-k // LANES_PER_SCALE)), "b_scale": (-(-k // LANES_PER_SCALE), n)}
    return {**tensors, **bias, **{name: bits(np.full(shape, E8M0.bias), E8M0) for name, shape in shapes.items()}}


def _every_product(a: Format, b: Format) -> Tensors:
    left, right = np.arange(2**a.bits)[:, np.newaxis], np.arange(2**b.bits)[np.newaxis, :: 1 if b.is_packed else 5]
    scales = {"a_scale": bits(np.full(left.shape, 130), E8M0), "b_scale": bits(np.full(right.shape, 120), E8M0)}
    return {"a": bits(left, a), "b": bits(right, b)} | scales


def every_scale_code(fmt: Format) -> Tensors:
    """Each block's two codes add up to about 254, so the sums are ordinary."""
    dice, codes = Dice("every scale code", fmt.name), np.minimum(np.arange(256), 254)
    a, b = dice.integers(0, 2, (4, 256 * LANES_PER_SCALE)) * 2, dice.integers(1, 4, (256 * LANES_PER_SCALE, 2))
    opposite = np.clip(254 - codes[:, np.newaxis] + dice.integers(-1, 1, (256, 2)), 0, 254)
    scales = {"a_scale": bits(np.tile(codes, (4, 1)), E8M0), "b_scale": bits(opposite, E8M0)}
    return {"a": numbers(a, fmt), "b": numbers(b, fmt)} | scales


def blocks_worth(rows: Sequence[Sequence[float]], fmt: Format = E4M3) -> Tensors:
    """A sum for each row, whose blocks hold one product each. The scales are paired."""
    worth: Array = np.zeros((len(rows), -(-max(map(len, rows)) // 2) * 2))
    for place, row in enumerate(rows):
        worth[place, : len(row)] = row
    fractions, exponents = np.frexp(np.where(np.isnan(worth), 0, worth))
    a = np.zeros((len(rows), worth.shape[1] * LANES_PER_SCALE))
    a[:, ::LANES_PER_SCALE] = 4 * fractions
    shift = 8 * np.sign(exponents.flat[np.abs(exponents).argmax()])  # b's part, so that a's code stays in range
    left = np.where(np.isnan(worth), 255, exponents + 125 - shift)
    return {
        "a": numbers(a, fmt),
        "b": numbers(np.ones((a.shape[1], 1)), fmt),
        "a_scale": bits(left.reshape(len(rows), -1, 2), E8M0),
        "b_scale": bits(np.full((worth.shape[1] // 2, 1, 2), 127 + shift), E8M0),
    }


def probes(chip: Chip) -> Iterator[Probe]:
    if chip.features.kernel_family != "arch35":
        return
    yield Probe("mx_float4_blocks", "", MMAD_MX, blocks_worth([[2.0**24, 0, 1, 1]], E2M1))
    yield Probe("mx_opposite_signs", "", MMAD_MX, blocks_worth([_RULES[1]]))
    yield Probe("mx_carry", "", MMAD_MX, blocks_worth([_RULES[2]]))
    yield Probe("mx_bias", "", MMAD_MX, blocks_worth([[1, 1]]) | {"bias": numbers([2.0**24], FLOAT32)})
    yield Probe("mx_overflow", "", MMAD_MX, blocks_worth([_RULES[4]]))


def reachable(chip: Chip) -> list[str]:
    names = [f"operands {a} x {b}" for a, b in PAIRINGS] + [*_shape_corners(0, 0, False)]
    names += [name for a, b in PAIRINGS for name in Lanes((a, b), fractal_depth(a)).reachable()]
    names += [_scale_code(name, code) for name, codes in _SCALE_CODES.items() for code in codes]
    return names if chip.features.kernel_family == "arch35" else []


def hit(call: Call[MmadPlan]) -> set[str]:
    if not (call.work and call.inputs["b"].size):
        return set()
    k, part = len(call.inputs["b"]), first_outputs(call)
    corners = _shape_corners(k, call.inputs["a_scale"].ndim, "bias" in call.inputs)
    found = {f"operands {call.plan.a} x {call.plan.b}", *(name for name, met in corners.items() if met)}
    for name, codes in _SCALE_CODES.items():
        found |= {_scale_code(name, code) for code in np.intersect1d(codes, call.codes(name)).tolist()}
    sums, blocks = sums_of(part), np.arange(k) // LANES_PER_SCALE
    scales = decode(sums.a_scale[:, blocks], E8M0), decode(sums.b_scale[blocks], E8M0)
    return found | Lanes(call.plan, fractal_depth(call.plan.a)).hit(part, *scales)


def _scale_code(name: str, code: int) -> str:
    return f"{name} has the code {code:#04x}"


def _shape_corners(k: int, scale_rank: int, has_bias: bool) -> dict[str, bool]:
    return {
        "plain scales": scale_rank == 2,
        "paired scales": scale_rank == 3,
        "with a bias": has_bias,
        "without a bias": not has_bias,
        "k of whole pairs of blocks": k % 64 == 0,
        "k ends with a pair's first block": k % 64 == 32,
        "k ends inside a pair's first block": 0 < k % 64 < 32,
        "k ends inside a pair's second block": k % 64 > 32,
        "k longer than one instruction": k > 4095,
    }
