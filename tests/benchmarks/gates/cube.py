"""Bugs in one lane of the Cube: every one of several kinds, and the stuck-at faults of a synthesized multiplier."""

import itertools
from typing import NamedTuple

import numpy as np

from ascend_sim.calls.settling import masks
from ascend_sim.datapath.accumulate.model import fractal_depth
from ascend_sim.numbers.dtypes import format_of, from_codes
from ascend_sim.numbers.formats import BFLOAT16, E4M3, E5M2, E8M0, FLOAT16, FLOAT32, INT8, INT32
from ascend_sim.numbers.rounding import leading_power, quietly, smallest_normal, spacing
from ascend_sim.numbers.values import decode
from ascend_sim.operators import bind
from ascend_sim.operators.mmad.dots import fraction_bits
from ascend_sim.operators.mmad_mx.operator import sums_of
from tests.benchmarks.gates.netlist import synthesize

TILE = 16
LANE_FORMATS = (INT8, E4M3, E5M2, FLOAT16, BFLOAT16)
_MOST_PRODUCTS = 2**21  # Larger cases are left out, which can only lower a score.


class Product(NamedTuple):
    """The operands' codes, a as (k, m) and b as (k, n), their scales, and the least error that each output shows."""

    fmt: object
    codes: tuple
    scales: tuple
    finest: np.ndarray


@quietly
def product_of(call):
    """An error shows if the output is settled, and it reaches the output's last place and the accumulator's window."""
    fmt, codes = call.plan.a, (call.codes("a").T, call.codes("b"))
    scales = np.ones(codes[0].shape), np.ones(codes[1].shape)
    if call.op.name == "mmad_mx":
        sums, blocks = sums_of(call), np.arange(len(codes[1])) // 32
        scales = decode(sums.a_scale.T[blocks], E8M0), decode(sums.b_scale[blocks], E8M0)
    finest = np.full(call.lead_type.shape, 0.5)
    if fmt.is_float:
        a, b = (np.abs(decode(each, fmt)) * scale for each, scale in zip(codes, scales, strict=True))
        largest = np.maximum(np.abs(decode(call.run()["y"], FLOAT32)), a.T @ b / 16)
        finest = np.where(np.isfinite(largest), spacing(largest, FLOAT32), np.nan)
    return Product(fmt, codes, scales, np.where(masks(call)["y"].open, np.nan, finest))


def products_of(vector_set, op, fmt):
    calls = (case.call() for case in vector_set.select(op, f"{op}-{fmt}-*"))
    return [
        product_of(call)
        for call in calls
        if format_of(call.inputs["b"]) == fmt and "hf32" not in call.attrs and 0 < call.work <= _MOST_PRODUCTS
    ]


def pool(op, fmt, chip):
    """Single products: of every pair of short codes, or of lone bits and random patterns at all exponents."""
    codes, rng = np.arange(2 ** min(fmt.bits, 8)), np.random.default_rng(0)
    if fmt.bits > 8:
        fractions = [0, *1 << np.arange(fmt.fraction_bits)]
        lone = [field << fmt.fraction_bits | each for field in (0, fmt.bias) for each in fractions]
        first, second = rng.integers(0, 2**fmt.bits, (2, 100 if fmt == FLOAT32 else 300))
        codes = np.concatenate([lone, first, first & second, first | second, second & -(2**fmt.fraction_bits)])
    column = from_codes(codes.astype(f"u{fmt.itemsize}")[:, np.newaxis], fmt)
    ones = from_codes(np.full(column.shape, E8M0.bias, np.uint8), E8M0)
    scales = {"a_scale": ones, "b_scale": ones.T} if op == "mmad_mx" else {}
    return product_of(bind(op, {"a": column, "b": column.T} | scales, {}, chip))


def _places(values, fmt):
    """What each bit of a multiplier's operand is worth: if it is set, and as it is. Zeros take no part."""
    if not fmt.is_float:
        worth = np.append(2.0 ** np.arange(fmt.bits - 1), -(2.0 ** (fmt.bits - 1)))[:, None, None]
        return worth + 0 * values, worth * (values.astype(int) >> np.arange(fmt.bits)[:, None, None] & 1)
    unit = leading_power(values) / 8 if fmt.kind == "tapered" else spacing(values, fmt)
    worth = np.sign(values) * unit * 2.0 ** np.arange(fraction_bits(fmt) + 1)[:, None, None]
    return worth, np.nan_to_num(worth * (np.floor(values / worth) % 2))


def _misread(codes, fmt):
    """The error in an operand from a flush, and from each bit of its code stuck at 0 or at 1."""
    values = decode(codes, fmt)
    stuck = [each for bit in range(fmt.bits) for each in (codes & ~codes.dtype.type(1 << bit), codes | 1 << bit)]
    flushed = values * (np.abs(values) >= (smallest_normal(fmt) if fmt.is_float else 0))
    return np.nan_to_num(
        [flushed - values, *(decode(each, fmt) - values for each in stuck)], nan=1e99, posinf=1e99, neginf=1e99
    )


@quietly
def shown(product, lanes):
    """For each bug, lane of k, and row and column of a tile: whether an output there is wrong."""
    fmt, (m, n) = product.fmt, product.finest.shape
    values = [np.nan_to_num(decode(each, fmt), posinf=0, neginf=0) for each in product.codes]
    # Each is (variant, k, m) or (variant, k, n).
    (a, a_full, a_set, a_off), (b, b_full, b_set, b_off) = (
        [each * scale for each in (own[np.newaxis], *_places(own, fmt), _misread(codes, fmt))]
        for own, codes, scale in zip(values, product.codes, product.scales, strict=True)
    )
    found = np.zeros((2 * len(a_set) ** 2 + 2 * len(a_off), lanes, TILE, TILE), bool)
    for lane in range(min(lanes, a.shape[1])):

        def summed(left, right, k=slice(lane, None, lanes)):
            return np.einsum("ikm,jkn->ijmn", left[:, k], right[:, k], optimize=True).reshape(-1, m, n)

        dropped = summed(a_set, b_set)
        errors = dropped, summed(a_full, b_full) - dropped, summed(a_off, b), summed(a, b_off)
        wrong = np.concatenate([np.abs(each) >= product.finest for each in errors])
        wrong = np.pad(wrong, [(0, 0), (0, -m % TILE), (0, -n % TILE)])
        found[:, lane] = (
            wrong.reshape(len(wrong), -1, TILE, wrong.shape[2]).any(1).reshape(len(wrong), TILE, -1, TILE).any(2)
        )
    return found


def caught_bugs(products):
    return np.logical_or.reduce([shown(each, fractal_depth(each.fmt)) for each in products])


def lane_netlist(folder, fmt):
    return synthesize(folder, "lane.v", "lane", {"E": fmt.exponent_bits, "F": fmt.fraction_bits or fmt.bits - 1})


@quietly
def lane_vectors(products, lane, lanes):
    """The operands that meet in a lane on their way to an output that shows every bit of their product."""
    fmt, pairs = products[0].fmt, []
    for product in products:
        for a, b in itertools.islice(zip(*product.codes, strict=True), lane, 8 * lanes, lanes):
            units = (spacing(decode(each, fmt), fmt) for each in (a, b))
            rows, columns = np.nonzero(np.outer(*units) >= product.finest)
            pairs.append(a[rows].astype(np.uint32) << 16 | b[columns])
    a, b = (each.astype(f"u{fmt.itemsize}") for each in np.divmod(np.unique(np.concatenate(pairs)), 2**16))
    exact = decode(a, fmt) * decode(b, fmt) + 0.0
    fits = (exact == 0) | (np.abs(exact) >= 2.0**-126) & (np.abs(exact) < 2.0**128)
    y = exact[fits].astype((FLOAT32 if fmt.is_float else INT32).name).view(np.uint32)
    return {"a": a[fits], "b": b[fits], "y": y}
