"""The Cube's shortcuts (float64 sums, tiles, skipped lanes) against the long way round."""

import itertools
import math
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest

from ascend_sim.chips.chip import ASCEND950, FIXPIPE_MODES
from ascend_sim.chips.designs import DESIGN_CHOICES, AccumulatorDesign
from ascend_sim.datapath.accumulate import model as cube
from ascend_sim.datapath.codec import encode
from ascend_sim.datapath.fixpipe.model import FixpipePlan
from ascend_sim.numbers.formats import BFLOAT16, E4M3, E5M2, FLOAT16, FLOAT32, HIFLOAT8, INT8, INT32
from ascend_sim.numbers.rounding import quietly
from ascend_sim.numbers.values import decode
from ascend_sim.operators.mmad.model import Product
from ascend_sim.operators.quant_conv3d.geometry import ConvPlan
from ascend_sim.operators.quant_conv3d.model import Convolution

TWO = Fraction(2)
NO_TERM = -1000
LEAST_EXPONENT = {E4M3: -6, E5M2: -14, FLOAT16: -14, BFLOAT16: -126, HIFLOAT8: -22, FLOAT32: -126}
ROUND = {"trunc": math.trunc, "floor": math.floor, "rint": round}


@quietly
def multiplied(chip, fmt, a, b, bias):
    return Product.of((fmt, fmt), a, b, bias).computed(chip, None)


def random_design(rng, join):
    drawn = {name: choices[rng.integers(len(choices))] for name, choices in DESIGN_CHOICES.items()}
    return AccumulatorDesign(**drawn | {"join": join, "block": int(rng.choice([1, 3, 8, 32, 48]))})


def chip_with(design):
    return ASCEND950.with_accumulators(float8=design, hifloat8=design, float16=design)


def exponent(value, fmt=None):
    if value == 0:
        return NO_TERM
    guess = value.numerator.bit_length() - value.denominator.bit_length()
    return max(guess - (abs(value) < TWO**guess), LEAST_EXPONENT.get(fmt, NO_TERM))


def cut(value, place, mode):
    return ROUND[mode](value / TWO**place) * TWO**place


def rational_block(c, pairs, fmt, design):
    bits, lost = design.fraction_bits, design.lost_bits

    def summed(some, top):
        return sum(cut(a * b, top - bits, lost) for a, b in some)

    def top_of(some):
        return max((exponent(a, fmt) + exponent(b, fmt) for a, b in some if a * b), default=NO_TERM)

    if design.join in ("exact", "fma", "exact_block"):
        return c + sum(a * b for a, b in pairs)
    if design.join == "separate":
        g = summed(pairs, max(exponent(a * b) for a, b in pairs))
        g = cut(g, exponent(g) - bits, lost)
        return summed([(c, 1), (g, 1)], max(exponent(c), exponent(g)))
    if design.join == "windowed":
        top = max(exponent(a * b) for a, b in pairs)
        return summed([(c, 1), (summed(pairs, top), 1)], max(exponent(c), top))
    top = max(top_of(pairs), exponent(c, FLOAT32))
    if design.join == "aligned":
        return summed([(c, 1), *pairs], top)
    halves = [pairs] if design.join == "after" else [pairs[::2], pairs[1::2]]
    total = sum(cut(summed(half, top_of(half)), top_of(pairs) - bits, "floor") for half in halves)
    dropped = design.join == "halves" and exponent(c, FLOAT32) < top - bits - 1
    total += 0 if dropped else cut(c, top - bits, "floor")
    return cut(total, exponent(total, FLOAT32) - bits - 7, "floor")


def rational_dot(c, pairs, fmt, design):
    block = {"exact": len(pairs), "fma": 1}.get(design.join, design.block)
    kept = design.subnormal_results == "kept"
    for start in range(0, len(pairs), block):
        c = rational_block(c, pairs[start : start + block], fmt, design)
        c = cut(c, exponent(c, FLOAT32 if kept else None) - design.result_bits, design.result_rounding)
        c = c if kept or abs(c) >= TWO**-126 else Fraction(0)
    return c


@pytest.mark.parametrize("join", DESIGN_CHOICES["join"])
@pytest.mark.parametrize(
    ("fmt", "low", "high"), [(E4M3, -10, 8), (HIFLOAT8, -23, 14), (BFLOAT16, -40, 40), (BFLOAT16, -75, -60)], ids=str
)
def test_float_sums_equal_rational_arithmetic(join, fmt, low, high):
    rng = np.random.default_rng([len(join), high - low])

    def draw(shape, fmt, scale=1):
        return encode(np.ldexp(rng.uniform(-1, 1, shape), scale * rng.integers(low, high, shape)), fmt)

    for _ in range(6):
        design = replace(random_design(rng, join), subnormal_operands="kept")
        a, b, bias = draw((2, 25), fmt), draw((25, 2), fmt), draw(2, FLOAT32, scale=2)
        a, b = np.hstack([a, a[:, :20]]), np.vstack([b, encode(-decode(b[:20], fmt), fmt)])
        got = decode(multiplied(chip_with(design), fmt, a, b, bias), FLOAT32)
        for row, col in np.ndindex(got.shape):
            values = zip(decode(a[row], fmt), decode(b[:, col], fmt), strict=True)
            pairs = [(Fraction(left), Fraction(right)) for left, right in values]
            c = Fraction(decode(bias, FLOAT32)[col])
            assert Fraction(got[row, col]) == rational_dot(c, pairs, fmt, design), design


@pytest.mark.parametrize("fmt", [INT8, E4M3], ids=str)
def test_tile_sizes_decide_no_bit(fmt, monkeypatch):
    rng = np.random.default_rng(2)
    a, b = (encode(rng.normal(0, 30, shape), fmt) for shape in ((9, 100), (100, 21)))
    whole = multiplied(ASCEND950, fmt, a, b, None)
    for name in ("_FLOAT_TILE_OUTPUTS", "_INTEGER_TILE_OUTPUTS", "_FETCHED_OPERANDS"):
        monkeypatch.setattr(cube, name, 16)
    np.testing.assert_array_equal(multiplied(ASCEND950, fmt, a, b, None), whole)


def dense_convolution(chip, plan, x, weights, bias, pack):
    """Each pack of groups as one Mmad of a whole image-to-column matrix and a block-diagonal filter."""
    (_, group_in, *kernel), group_out = weights.shape, len(weights) // plan.groups
    padded = np.pad(x, [(0, 0), (0, 0), *np.reshape(plan.pads, (3, 2))], constant_values=plan.offset_x)
    windows = np.lib.stride_tricks.sliding_window_view(padded, kernel, axis=(2, 3, 4))
    columns = []
    for first in range(0, plan.groups, pack):
        count = min(pack, plan.groups - first)
        lanes = -(-count * group_in // 32) * 32
        image = np.zeros((len(x), *plan.output_size, lanes, *kernel), np.uint8)
        filled = count * group_in
        image[..., :filled, :, :, :] = np.moveaxis(windows[:, first * group_in :][:, :filled], 1, 4)
        dense = np.zeros((count * group_out, lanes, *kernel), np.uint8)
        for slot, out in itertools.product(range(count), range(group_out)):
            dense[slot * group_out + out, slot * group_in :][:group_in] = weights[(first + slot) * group_out + out]
        a, b = (
            t.reshape(-1, lanes // 32, 32, *kernel).transpose(0, 3, 1, 4, 5, 2).reshape(-1, lanes * math.prod(kernel))
            for t in (image, dense)
        )
        columns.append(multiplied(chip, plan.operand, a, b.T, bias[first * group_out :][: len(b)]))
    return np.moveaxis(np.hstack(columns).reshape(len(x), *plan.output_size, -1), 4, 1)


@pytest.mark.parametrize("join", [*DESIGN_CHOICES["join"], "int8"])
@pytest.mark.parametrize(("groups", "group_in", "group_out", "pack"), [(1, 35, 2, 1), (9, 24, 4, 4), (3, 1, 1, 3)])
def test_skipped_lanes_decide_no_bit(join, groups, group_in, group_out, pack):
    rng = np.random.default_rng([len(join), groups])
    x = rng.integers(0, 256, (2, groups * group_in, 2, 2, 3), dtype=np.uint8)
    weights = rng.integers(0, 256, (groups * group_out, group_in, 2, 1, 2), dtype=np.uint8)
    if join == "int8":
        chip, operand, offset_x = ASCEND950, INT8, 5
        bias = encode(rng.choice([-1, 1], len(weights)) * (2**31 - 9000), INT32)
    else:
        chip, operand, offset_x = chip_with(random_design(rng, join)), E4M3, 0
        x, weights = x & 0xFE, weights & 0xFE
        x[1], weights[0] = 0x80, 0x38  # products of -0, whose sum the idle lanes turn into +0
        x[0, 0, 0, 0, 0] = 0x7F
        bias = encode(np.where(np.arange(len(weights)) % 2, rng.normal(size=len(weights)), -0.0), FLOAT32)
    unused = FixpipePlan(FIXPIPE_MODES[0], INT32, FLOAT16, relu=False, saturate=False)
    plan = ConvPlan(operand, (1, 1, 1), (1, 1, 1), (1, 0, 0, 1, 1, 0), groups, offset_x, (2, 3, 3), unused)
    expected = dense_convolution(chip, plan, x, weights, bias, pack)
    np.testing.assert_array_equal(
        quietly(Convolution.of(plan, x, weights, bias).computed)(chip, None), expected, strict=True
    )
