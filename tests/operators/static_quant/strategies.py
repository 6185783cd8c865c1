"""For each operator, `f(draw, rng, chip)` gives the inputs and attributes of a random valid call."""

from ascend_sim.calls.quantizers import shape_along
from ascend_sim.numbers.formats import BFLOAT16, INT4
from ascend_sim.operators.static_quant import operator
from tests.random_calls import pick, tensor

SHAPES = [(7, 66), (333,), (9, 9), (3, 5, 7), (40, 1), (2, 1, 3, 4)]
FLAGS = pick([False, True])


def _operand_shape(draw, shape, axis):
    return draw(pick([(shape[axis],), (1,), shape_along(axis % len(shape), shape), (1,) * len(shape)]))


def _multiplying(draw, rng, chip):
    source, target = draw(pick(operator.SOURCES)), draw(pick(operator.targets(operator.ASCEND_QUANT_V2, chip)))
    *outer, columns = draw(pick(SHAPES))
    shape = (*outer, columns + columns % 2 * (target == INT4))
    axis = draw(pick([-1, -2, len(shape) - 2] if outer else [-1, 0]))
    along = _operand_shape(draw, shape, axis)
    inputs = {"x": tensor(rng, source, shape), "scale": tensor(rng, source, along)}
    inputs["offset"] = tensor(rng, source, along) if draw(FLAGS) else None
    attrs = {"dst_type": target.name, "round_mode": draw(pick(operator.round_modes(target)))}
    return inputs, attrs | {"axis": axis, "sqrt_mode": draw(FLAGS)}


def _dividing(draw, rng, chip):
    shape, zero = draw(pick(SHAPES)), draw(pick([None, *operator.zero_point_types(chip)]))
    source = BFLOAT16 if zero == BFLOAT16 else draw(pick(operator.SOURCES))
    scales = BFLOAT16 if source == BFLOAT16 and zero in (None, BFLOAT16) else draw(pick(operator.SOURCES[:2]))
    axis = draw(pick(range(-len(shape), len(shape))))
    along = _operand_shape(draw, shape, axis)
    inputs = {"x": tensor(rng, source, shape), "scales": tensor(rng, scales, along)}
    inputs["zero_points"] = zero and tensor(rng, zero, along)
    return inputs, {"dtype": draw(pick(operator.targets(operator.QUANTIZE, chip))).name, "axis": axis}


ARGUMENTS = {"ascend_quant_v2": _multiplying, "quantize": _dividing}
