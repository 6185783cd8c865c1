"""Default stimulus must give outputs that would expose a broken datapath."""

import numpy as np
import pytest

from ascend_sim.chips.chip import ASCEND950
from ascend_sim.numbers.formats import format_named
from ascend_sim.numbers.values import decode
from ascend_sim.operators import OPERATORS
from ascend_sim.stimulus.distributions import Normal, Uniform
from ascend_sim.stimulus.numbers import value_range
from ascend_sim.stimulus.patterns import Constant
from ascend_sim.stimulus.request import CaseRequest, InputRequest
from ascend_sim.stimulus.scale_words import ScaleWords
from tests.stimulus.drawing import input_codes, run_recipe


def recipe_for(op, attrs, **inputs):
    requests = {name: InputRequest(format_named(dtype), *rest) for name, (dtype, *rest) in inputs.items()}
    case = CaseRequest("case", OPERATORS[op].op, OPERATORS[op].stimuli, attrs, requests)
    return case.recipe(case.validate(ASCEND950))


def assert_varied(recipe, *, at_the_ends=0.12, commonest=0.25):
    call, outputs = run_recipe(recipe)
    fmt, codes = call.outputs["y"].format, outputs["y"]
    values, (least, greatest) = decode(codes, fmt), value_range(fmt)
    assert np.unique(codes, return_counts=True)[1].max() <= commonest * codes.size
    assert ((values > least) & (values < greatest)).mean() >= 1 - at_the_ends


@pytest.mark.parametrize("source", ASCEND950.features.casts)
def test_cast(source):
    for target in ASCEND950.features.casts[source]:
        recipe = recipe_for("cast", {"dtype": target, "saturate": True}, x=(source, (2000,)))
        assert_varied(recipe, at_the_ends=0.6, commonest=0.55)


@pytest.mark.parametrize("channels", [1, 600])
@pytest.mark.parametrize("stimulus", [None, Uniform(20, 100)], ids=["default", "biased"])
@pytest.mark.parametrize(("operand", "dtype"), [("int8", "float16"), ("e4m3", "e4m3"), ("hif8", "hif8")])
def test_convolution_scales_follow_depth_and_operands(operand, dtype, stimulus, channels):
    attrs = {"dtype": dtype, "strides": [1] * 5, "round_mode": "round" if dtype == "hif8" else "rint"}
    recipe = recipe_for(
        "quant_conv3d",
        attrs,
        x=(operand, (1, channels, 1, 4, 5), stimulus),
        filter=(operand, (32, channels, 1, 2, 2), stimulus),
        scale=("uint64", (32,)),
        bias=("int32" if operand == "int8" else "float32", (32,)),
    )
    assert_varied(recipe, at_the_ends=0.01)


@pytest.mark.parametrize("std", [1e-12, 1.0, 1e20])
@pytest.mark.parametrize("dtype", ["int8", "uint8", "float16", "e4m3", "hifloat8"])
def test_fixpipe_scales_follow_the_accumulator(dtype, std):
    recipe = recipe_for(
        "fixpipe", {"dtype": dtype}, acc=("float32", (20, 40), Normal(std=std)), scale=("uint64", (40,))
    )
    assert_varied(recipe)
    assert set((input_codes(recipe, "scale") >> 46).tolist()) == {dtype != "uint8"}


def test_what_a_spec_says_of_scale_words_wins():
    words = ScaleWords(1.0, 1.0, offsets=(-1, -1), signed=False)
    recipe = recipe_for("fixpipe", {"dtype": "int8"}, acc=("int32", (2, 2)), scale=("uint64", (1,), words))
    assert input_codes(recipe, "scale").tolist() == [0x0000_3FE0_3F80_0000]


@pytest.mark.parametrize("storage", ["int4", "int8", "int16", "int32"])
@pytest.mark.parametrize("real", ["float32", "float16", "bfloat16"])
def test_shlo_is_defined(real, storage):
    for scale in (None, Constant(0.25)):
        inputs = {"x": (real, (5000,)), "zero_point": (storage, ()), "scale_inv": (real, (), scale)}
        assert_varied(recipe_for("shlo.quantize", {"dtype": storage}, **inputs))
    assert_varied(recipe_for("shlo.dequantize", {}, x=(storage, (5000,)), zero_point=(storage, ()), scale=(real, ())))


@pytest.mark.parametrize("quantized", ["int8", "uint8", "int32"])
@pytest.mark.parametrize("real", ["float32", "float64"])
def test_ngraph_is_defined(real, quantized):
    parameters = {"scale": (real, (50,)), "zero_point": (quantized, (50,))}
    assert_varied(
        recipe_for("ngraph.quantize", {"axes": [0], "round_mode": "ROUND_UP"}, x=(real, (50, 99)), **parameters)
    )
    assert_varied(recipe_for("ngraph.dequantize", {"axes": [0]}, x=(quantized, (50, 99)), **parameters))
