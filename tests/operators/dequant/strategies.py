"""For each operator, `f(draw, rng, chip)` gives the inputs and attributes of a random valid call."""

from ascend_sim.calls.quantizers import float8_types, is_arch35, shape_along
from ascend_sim.numbers.formats import BFLOAT16, FLOAT32, INT4, INT8, INT32
from ascend_sim.operators.dequant.operator import BIASES, WEIGHT_SCALES
from tests.random_calls import pick, tensor

FLAGS = pick([False, True])


def _anti_quant(draw, rng, chip):
    source = draw(pick([INT8, INT4, *float8_types(chip)]))
    shape = draw(pick([(7, 66), (334,), (8, 8), (3, 12, 4), (2, 1, 3, 2)]))
    shapes = [shape[-1:], (1,)]
    if is_arch35(chip):
        shapes += [shape[-2:][:1], *(shape_along(len(shape) - back, shape) for back in range(3))]
    scale = FLOAT32 if source.is_float else draw(pick([FLOAT32, BFLOAT16])), draw(pick(shapes))
    inputs = {"x": tensor(rng, source, shape), "scale": tensor(rng, *scale)}
    inputs["offset"] = tensor(rng, *scale) if draw(FLAGS) else None
    return inputs, {"dst_type": draw(pick([1, 27])), "sqrt_mode": not source.is_float and draw(FLAGS)}


def _with_bias(draw, rng, chip):
    target, bias = draw(pick(list(WEIGHT_SCALES))), draw(pick([None, *BIASES]))
    m, n = draw(pick([(7, 67), (9, 9), (1, 130), (50, 1)]))
    inputs = {"x": tensor(rng, INT32, (m, n)), "weight_scale": tensor(rng, WEIGHT_SCALES[target], (n,))}
    inputs["activate_scale"] = tensor(rng, FLOAT32, (m,)) if draw(FLAGS) else None
    return inputs | {"bias": bias and tensor(rng, bias, (n,))}, {"output_dtype": target.name}


ARGUMENTS = {"ascend_anti_quant_v2": _anti_quant, "dequant_bias": _with_bias}
