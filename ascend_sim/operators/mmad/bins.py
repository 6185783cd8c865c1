"""The bins of mmad. Those of the sums go by a's type, since both pairings of an 8-bit float share an accumulator."""

import numpy as np

from ascend_sim.calls.call import Call
from ascend_sim.calls.settling import bound_pieces
from ascend_sim.chips.chip import Chip
from ascend_sim.datapath.accumulate.model import N0, fractal_depth
from ascend_sim.numbers.chunks import flat_chunks
from ascend_sim.numbers.dtypes import Array
from ascend_sim.numbers.formats import FLOAT32, Format
from ascend_sim.numbers.rounding import smallest_normal
from ascend_sim.numbers.values import decode
from ascend_sim.operators.mmad.dots import LONGEST_INSTRUCTION, hf32_of, pairings, settled_bits
from ascend_sim.operators.mmad.lane_bins import Lanes, first_outputs
from ascend_sim.operators.mmad.operator import MmadPlan, product_of
from ascend_sim.operators.mmad.sum_bins import operand_hit, operand_reachable, sums_hit, sums_reachable

_FLOAT32_MODES = ("float32", "hf32 rint", "hf32 round")


def reachable(chip: Chip) -> list[str]:
    names = [f"operands {a} x {b}" for a, b in pairings(chip)]
    names += _output_corners(0, 0)
    for fmt in dict.fromkeys(a for a, _ in pairings(chip)):
        corners = [f"{side} is {kind}" for side in "ab" for kind in operand_reachable(fmt)]
        names += [f"{fmt}: {corner}" for corner in (*corners, *_depth_corners(fmt, 0, False), *sums_reachable(fmt))]
    names += [_full_bias(a) for a in dict.fromkeys(a for a, _ in pairings(chip))]
    for a, b in (*pairings(chip), (FLOAT32, FLOAT32), (hf32_of(chip), hf32_of(chip))):
        names += _lanes(chip, a, b).reachable()
    return [
        *names,
        _full_bias(FLOAT32),
        *(f"{mode}: {corner}" for mode in _FLOAT32_MODES for corner in _float32_corners(np.zeros(0, np.uint32), 0)),
    ]


def hit(call: Call[MmadPlan]) -> set[str]:
    (m, k), n, plan = call.inputs["a"].shape, call.inputs["b"].shape[1], call.plan
    if not m * k * n:
        return set()
    found = {name for name, met in _output_corners(m, n).items() if met}
    found |= {_full_bias(plan.a)} if "bias" in call.inputs and call.inputs["bias"].ndim == 2 else set()
    formats = (hf32_of(call.chip),) * 2 if "hf32" in call.attrs else plan
    found |= _lanes(call.chip, *formats).hit(first_outputs(call))
    if plan.a == FLOAT32:
        mode = f"hf32 {call.attrs['hf32']}" if "hf32" in call.attrs else "float32"
        kept_bits = call.chip.features.hf32_fraction_bits
        sides = (_float32_corners(chunk, kept_bits) for side in "ab" for chunk in flat_chunks(call.codes(side)))
        return found | {f"{mode}: {name}" for corners in sides for name, where in corners.items() if where.any()}
    found.add(f"operands {plan.a} x {plan.b}")
    for side, fmt in (("a", plan.a), ("b", plan.b)):
        found |= {f"{fmt}: {side} is {kind}" for kind in operand_hit(call.codes(side), fmt)}
    corners = {name for name, met in _depth_corners(plan.a, k, "bias" in call.inputs).items() if met}
    for piece in bound_pieces(call):
        corners |= sums_hit(product_of(piece.call).matrices(call.chip))
    return found | {f"{plan.a}: {corner}" for corner in corners}


def _lanes(chip: Chip, a: Format, b: Format) -> Lanes:
    return Lanes((a, b), fractal_depth(a), settled_bits(chip, a))


def _full_bias(fmt: Format) -> str:
    return f"{fmt}: with a bias for each output"


def _float32_corners(codes: Array, kept_bits: int) -> dict[str, Array]:
    """Of an operand: each bit of its fraction, and where it lies between two HF32 values."""
    kept, rest = np.divmod(codes, 2 ** (FLOAT32.fraction_bits - kept_bits))
    half, sizes = 2 ** (FLOAT32.fraction_bits - kept_bits - 1), np.abs(decode(codes, FLOAT32))
    return {
        **{f"operand with fraction bit {bit}": codes >> bit & 1 == 1 for bit in range(FLOAT32.fraction_bits)},
        "operand on an HF32 tie above an even value": (rest == half) & (kept % 2 == 0),
        "operand on an HF32 tie above an odd value": (rest == half) & (kept % 2 == 1),
        "operand just above an HF32 tie": rest == half + 1,
        "operand just below an HF32 tie": rest == half - 1,
        "subnormal operand": (sizes > 0) & (sizes < smallest_normal(FLOAT32)),
        "operand that HF32 rounds to infinity": np.isfinite(sizes) & (sizes > 2.0**128 - 2.0 ** (126 - kept_bits)),
        "infinite or NaN operand": ~np.isfinite(sizes),
    }


def _output_corners(m: int, n: int) -> dict[str, bool]:
    corners: dict[str, bool] = {}
    for axis, size in (("m", m), ("n", n)):
        corners |= {f"{axis} is 1": size == 1, f"{axis} of several whole fractals": size > N0 and size % N0 == 0}
        corners |= {f"{axis} tail of {tail}": size > N0 and size % N0 == tail for tail in range(1, N0)}
        corners[f"{axis} longer than one instruction"] = size > LONGEST_INSTRUCTION
    return corners


def _depth_corners(fmt: Format, k: int, has_bias: bool) -> dict[str, bool]:
    """A tail follows at least one whole fractal."""
    depth = fractal_depth(fmt)
    return {
        "with a bias": has_bias,
        "without a bias": not has_bias,
        "k is 1": k == 1,
        "k of whole fractals": k % depth == 0,
        **{f"k tail of {tail}": k > depth and k % depth == tail for tail in range(1, depth)},
        "k longer than one instruction": k > LONGEST_INSTRUCTION,
        "k longer than one instruction, with a bias": k > LONGEST_INSTRUCTION and has_bias,
    }
