"""The bins of mmad. Those of the sums go by a's type, since both pairings of an 8-bit float share an accumulator."""

from ascend_sim.calls.call import Call
from ascend_sim.calls.settling import bound_pieces
from ascend_sim.chips.chip import Chip
from ascend_sim.datapath.accumulate.model import N0
from ascend_sim.numbers.formats import Format
from ascend_sim.operators.mmad.dots import LONGEST_INSTRUCTION, fractal_depth, pairings
from ascend_sim.operators.mmad.operator import MmadPlan, product_of
from ascend_sim.operators.mmad.sum_bins import operand_hit, operand_reachable, sums_hit, sums_reachable


def reachable(chip: Chip) -> list[str]:
    names = [f"operands {a} x {b}" for a, b in pairings(chip)]
    names += _output_corners(0, 0)
    for fmt in dict.fromkeys(a for a, _ in pairings(chip)):
        corners = [f"{side} is {kind}" for side in "ab" for kind in operand_reachable(fmt)]
        names += [f"{fmt}: {corner}" for corner in (*corners, *_depth_corners(fmt, 0, False), *sums_reachable(fmt))]
    return names


def hit(call: Call[MmadPlan]) -> set[str]:
    (m, k), n, plan = call.inputs["a"].shape, call.inputs["b"].shape[1], call.plan
    if not m * k * n:
        return set()
    found = {f"operands {plan.a} x {plan.b}", *(name for name, met in _output_corners(m, n).items() if met)}
    for side, fmt in (("a", plan.a), ("b", plan.b)):
        found |= {f"{fmt}: {side} is {kind}" for kind in operand_hit(call.codes(side), fmt)}
    corners = {name for name, met in _depth_corners(plan.a, k, "bias" in call.inputs).items() if met}
    for piece in bound_pieces(call):
        corners |= sums_hit(product_of(piece.call).matrices())
    return found | {f"{plan.a}: {corner}" for corner in corners}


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
