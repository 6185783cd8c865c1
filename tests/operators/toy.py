"""A toy quantizer, which docs/adding-an-operator.md walks through. No other file knows of it."""

import numpy as np

from ascend_sim.calls.arguments import as_format, bad_shape, tensor_format
from ascend_sim.calls.call import Call, TensorType
from ascend_sim.calls.operator import Operator
from ascend_sim.datapath.alu import model as alu
from ascend_sim.datapath.convert import model as convert
from ascend_sim.datapath.group import model as group
from ascend_sim.numbers.formats import E4M3, FLOAT16, FLOAT32, INT8
from ascend_sim.numbers.values import float_codes
from ascend_sim.operators.kit import Kit

FULL_SCALE = {INT8: 127.0, E4M3: 448.0}
DIVIDE_MAXIMUM = alu.quotient.as_step("toy.scale", "The row's largest magnitude over the full scale.")
DIVIDE_ELEMENTS = alu.quotient.as_step("toy.scaled", "x over its row's scale.")


def toy_quant(x, *, dtype="int8", chip="ascend950", backend=None):
    """Quantize each row by its largest magnitude. Returns q, scale and amax."""
    return TOY.bind({"x": x}, {"dtype": dtype}, chip).results(backend)


class ToyQuant(Operator):
    name = "toy_quant"
    function = toy_quant
    input_names = ("x",)
    output_names = ("q", "scale", "amax")
    attribute_help = {"dtype": "int8 or float8_e4m3fn"}

    def validate(self, inputs, attrs, chip):
        x = inputs["x"]
        tensor_format("x", x, [FLOAT16])
        if x.ndim != 2 or not x.size:
            raise bad_shape("x", x, "[m, n], not empty")
        target, column = as_format("dtype", attrs["dtype"], FULL_SCALE), (len(x), 1)
        outputs = {"q": TensorType(target, x.shape), "scale": TensorType(FLOAT32, column)}
        return Call(self, inputs, {"dtype": target.name}, chip, target, outputs | {"amax": TensorType(FLOAT16, column)})

    def steps(self, dp, call):
        x, target = call.codes("x"), call.plan
        amax = group.maximum(group.magnitudes(x, FLOAT16), (1, x.shape[1]))
        scale = alu.divide(dp, alu.widen(amax, FLOAT16), np.array([FULL_SCALE[target]]), DIVIDE_MAXIMUM)
        scaled = alu.divide(dp, alu.widen(x, FLOAT16), scale, DIVIDE_ELEMENTS)
        scale_codes = dp.each(lambda _, each: float_codes(each, FLOAT32), scale)
        return {"q": convert.quantize(dp, scaled, target), "scale": scale_codes, "amax": amax}


TOY = ToyQuant()
KIT = Kit(TOY, samples=lambda: [({"x": (FLOAT16, (2, 3))}, {"dtype": target}) for target in FULL_SCALE])
