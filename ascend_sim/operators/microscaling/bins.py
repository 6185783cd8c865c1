"""The bins of MX quantization, such as "float32, scale_alg 1: code 0 from a maximum that is not 0"."""

from collections.abc import Iterator

import numpy as np

from ascend_sim.calls.call import Call
from ascend_sim.calls.quantizers import is_arch35
from ascend_sim.chips.chip import Chip
from ascend_sim.datapath.group import model as group
from ascend_sim.datapath.scale.power import NAN_CODE
from ascend_sim.datapath.stages import tracing
from ascend_sim.numbers.dtypes import Array
from ascend_sim.numbers.formats import FLOAT16, FLOAT32, Format
from ascend_sim.numbers.paired import from_paired
from ascend_sim.numbers.rounding import largest_finite, quietly, smallest_normal
from ascend_sim.numbers.values import decode
from ascend_sim.operators.microscaling import model
from ascend_sim.operators.microscaling.model import MxPlan
from ascend_sim.operators.microscaling.operator import SCALE_ALGS, WIDE_TYPES, round_modes
from ascend_sim.stimulus import rounding_bins as rounding

_PIECE_ELEMENTS = 1 << 16
_RULES = {
    "exponent": "scale_alg 0",
    "ceiling": "scale_alg 1",
    "threshold": "scale_alg 2 up to 6 or 7",
    "product": "scale_alg 2 up to another limit",
}
_AXES = ("last axis", "other axis")
_NONE = np.zeros(0)


def quantizer_bins(chip: Chip) -> Iterator[str]:
    if not is_arch35(chip):
        return
    for source in WIDE_TYPES:
        yield from (f"{source}, {rule}: {name}" for rule in _RULES.values() for name in _blocks(source, _NONE, _NONE))
    yield from (f"{axis}: {name}" for axis in _AXES for name in _geometry(1, 1))
    for target in SCALE_ALGS:
        for mode in round_modes(target):
            # Its scale keeps a block in the output's top binade.
            names = rounding.rounding_reachable(FLOAT32, target, mode)
            beyond = (rounding.INFINITY, rounding.OVERFLOW)
            yield from (f"{target}, {mode}: {name}" for name in names if rounding.corner_of(name) not in beyond)


@quietly
def quantizer_hits(call: Call[MxPlan]) -> set[str]:
    plan, shape = call.plan, call.lead_type.shape
    axis = _AXES[plan.axis != len(shape) - 1]
    found = _named(axis, _geometry(shape[plan.axis], plan.blocksize))
    for piece in call.pieces(_PIECE_ELEMENTS):
        with tracing() as steps:
            codes = from_paired(piece.call.at_once()["mxscale"], plan.axis)
        amax = decode(next(step.result for step in steps if step.is_run_of(group.maximum)), plan.source)
        blocks = _blocks(plan.source, amax, codes[tuple(map(slice, amax.shape))])
        found |= _named(f"{plan.source}, {_RULES[plan.rule]}", blocks)
        products = next(step.arguments[0] for step in steps if step.is_run_of(model.convert))
        names = rounding.rounding_hit(products, plan.target, plan.round_mode)
        found |= {f"{plan.target}, {plan.round_mode}: {name}" for name in names}
    return found


def dequantizer_bins(chip: Chip) -> Iterator[str]:
    for source in SCALE_ALGS if is_arch35(chip) else ():
        for target in WIDE_TYPES:
            yield from (f"{source} to {target}: {name}" for name in _products(source, target, _NONE, _NONE))


@quietly
def dequantizer_hits(call: Call[MxPlan]) -> set[str]:
    source, target, found = call.plan.source, call.plan.target, set[str]()
    for piece in call.pieces(_PIECE_ELEMENTS):
        with tracing() as steps:
            piece.call.at_once()
        x, scales = next(step.arguments for step in steps if step.is_run_of(model.multiply_elements))
        found |= _named(f"{source} to {target}", _products(source, target, x, scales))
    return found


def _geometry(length: int, blocksize: int) -> dict[str, Array | bool]:
    blocks = -(-length // blocksize)
    return {
        "a spare slot": blocks % 2 == 1,
        "no spare slot": blocks % 2 == 0,
        "several pairs of blocks": blocks > 2,
        "a short last block": blocks > 1 and length % blocksize > 0,
        "shorter than a block": length < blocksize,
        "blocksize above 32": blocksize > 32,
    }


def _blocks(source: Format, amax: Array, codes: Array) -> dict[str, Array | bool]:
    corners: dict[str, Array | bool] = {
        "all zeros": amax == 0,
        "subnormal maximum": (amax > 0) & (amax < smallest_normal(source)),
        "largest finite maximum": amax == largest_finite(source),
        "an infinity": np.isinf(amax),
        "a NaN": np.isnan(amax),
        "scale below 1": (codes > 1) & (codes < 127),
        "scale above 1": (codes > 127) & (codes < NAN_CODE),
    }
    tiny = {"code 0 from a normal maximum": (codes == 0) & (amax >= smallest_normal(source)), "code 1": codes == 1}
    return corners if source == FLOAT16 else corners | tiny


def _products(source: Format, target: Format, x: Array, scales: Array) -> dict[str, Array | bool]:
    sizes = np.abs(x * scales)
    corners: dict[str, Array | bool] = {
        "scale code 0": (scales == 0) & (x != 0),
        "scale code 0xFF": np.isnan(scales),
        "negative zero": (x == 0) & np.signbit(x),
        "subnormal result": (sizes > 0) & (sizes < smallest_normal(target)),
        "result in the top binade": (sizes >= 2.0**target.bias) & (sizes <= largest_finite(target)),
    }
    if target == FLOAT16 or largest_finite(source) >= 2:
        corners["overflow"] = np.isfinite(sizes) & (sizes > largest_finite(target))
    if source.has_nan:
        corners["NaN element"] = np.isnan(x)
    return corners | ({"infinity times 0": np.isinf(x) & (scales == 0)} if source.kind == "ieee" else {})


def _named(prefix: str, corners: dict[str, Array | bool]) -> set[str]:
    return {f"{prefix}: {name}" for name, where in corners.items() if np.any(where)}
