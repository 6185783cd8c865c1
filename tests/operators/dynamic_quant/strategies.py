"""For each operator, `f(draw, rng, chip)` gives the inputs and attributes of a random valid call."""

from ascend_sim.calls.quantizers import float8_types, is_arch35
from ascend_sim.numbers.formats import HIFLOAT8, INT4, INT8
from ascend_sim.operators.dynamic_quant.operator import QUANT_MODES, SOURCES
from tests.random_calls import choose, pick, tensor

A2_LENGTHS = [10_280, 11_496, 12_790, 12_800, 15_034, 16_320, 16_450, 17_408, 17_760, 20_482]


def _inputs(draw, rng, chip, target, along=-1):
    source, shape = draw(pick(SOURCES)), draw(pick([(5, 66), (3, 1), (40, 2), (2, 3, 131), (1, 8), (2, 1, 5, 4)]))
    if not is_arch35(chip) and rng.random() < 0.3:
        shape = (2, choose(rng, A2_LENGTHS))
    shape = (*shape[:-1], shape[-1] + shape[-1] % 2 * (target == INT4))
    smooth = tensor(rng, source, (shape[along],)) if draw(pick([False, True])) else None
    return {"x": tensor(rng, source, shape), "smooth_scales": smooth}


def _symmetric(draw, rng, chip):
    target = draw(pick([INT8, INT4, *float8_types(chip)]))
    return _inputs(draw, rng, chip, target), {"dst_type": target.name}


def _any_mode(draw, rng, chip):
    target = draw(pick([INT8, INT4, *float8_types(chip)]))
    mode = draw(pick(QUANT_MODES)) if is_arch35(chip) else "pertoken"
    attrs = {"dst_type": target.name, "quant_mode": mode, "is_symmetrical": draw(pick([False, True]))}
    attrs["dst_type_max"] = draw(pick([0.0, 15.0, 16.0, 0.3, 1e-7, 1e-6, 32768.0])) if target == HIFLOAT8 else 0.0
    return _inputs(draw, rng, chip, target, -2 if mode == "perchannel" else -1), attrs


ARGUMENTS = {"dynamic_quant": _symmetric, "dynamic_quant_v2": _any_mode}
