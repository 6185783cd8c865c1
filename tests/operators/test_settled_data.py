import math

import numpy as np
import pytest
from hypothesis import assume, given

import ascend_sim as sim
from ascend_sim.calls.settling import masks
from ascend_sim.operators import OPERATORS
from ascend_sim.stimulus.given import given_recipe
from ascend_sim.stimulus.recipe import Draw
from tests.commands import command, refusal
from tests.random_calls import assert_same_codes, calls, generators, random_profile
from tests.stimulus.drawing import run_recipe


def has_no_settled_data(call):
    """Attributes that leave an output open whatever the inputs hold."""
    if call.op.name == "quant_conv3d":
        return bool(call.op.cautions(call))
    if call.op.name == "dynamic_quant_v2":  # the scalar unit's 1 / dst_type_max is in every scale
        return call.lead_type.format.name == "hifloat8" and math.frexp(call.plan.full_scale)[0] != 0.5
    return call.attrs.get("min_scale") in ("nan", "inf", 1e38) or str(call.attrs.get("min_scale")) == "-0.0"


@pytest.mark.parametrize("op", OPERATORS)
def test_any_shapes_and_attributes_get_data_that_no_reading_changes(op):
    @given(calls(op), generators)
    def settled(call, rng):
        assume(not has_no_settled_data(call))
        try:
            recipe = OPERATORS[op].stimuli.settled_recipe(given_recipe("case", call.op, call.inputs, call.attrs), call)
        except sim.InvalidArgument as error:
            assume("only padding" not in str(error))
            raise
        drawn, outputs = run_recipe(recipe, call.chip)
        assert not any(mask.count for mask in masks(drawn).values())
        assert_same_codes(drawn, drawn.under(random_profile(rng, call.chip)).run(), outputs)
        for name, tensor in recipe.inputs.items():
            draw, size = Draw(0, "case", name, tensor.format, tensor.shape, call), math.prod(tensor.shape)
            chunks = [tensor.stimulus.codes(draw, *span) for span in ((0, size // 3), (size // 3, size))]
            np.testing.assert_array_equal(np.concatenate(chunks), drawn.codes(name).ravel())

    settled()


def spec_file(folder, text):
    (folder / "spec.toml").write_text(text)
    return folder / "spec.toml"


def assert_settled_and_varied(vector_set, at_least):
    for case in vector_set.cases:
        assert all(output.unsettled == 0 for output in case.entry.outputs.values())
        counts = np.unique(sim.values(case.outputs["y"]), return_counts=True)[1]
        assert len(counts) >= at_least, case.name
        assert counts.max() < 0.1 * counts.sum(), case.name


@pytest.mark.parametrize(
    ("operand", "dtype", "channels", "pad"),
    [
        ("e4m3", "e4m3", 64, 1),
        ("hifloat8", "hifloat8", 128, 2),
        ("e4m3", "float32", 512, 1),
        ("int8", "float16", 64, 1),
    ],
)
def test_convolutions_of_realistic_depth(operand, dtype, channels, pad, tmp_path):
    spec = f"""
        [[case]]
        op = "quant_conv3d"
        settled = true
        inputs.x = {{ dtype = "{operand}", shape = [1, {channels}, 3, 7, 7] }}
        inputs.filter = {{ dtype = "{operand}", shape = [16, {channels}, 3, 3, 3] }}
        inputs.scale = {{ dtype = "uint64", shape = [16] }}
        [case.attrs]
        dtype = "{dtype}"
        strides = [1, 1, 1, 1, 1]
        pads = {[pad] * 6}
        round_mode = "{"round" if dtype == "hifloat8" else "rint"}"
    """
    assert_settled_and_varied(sim.gen(spec_file(tmp_path, spec), tmp_path / "set"), 80)


BLOCKS = """
    [[case]]
    op = "dynamic_block_quant"
    inputs.x = { dtype = ["float16", "bfloat16", "float32"], shape = [130, 300] }
    attrs = { dst_type = [2, 35, 36], row_block_size = [1, 128], min_scale = [0.0, 0.03] }
"""


def test_the_flag_settles_a_spec_that_is_not(tmp_path):
    spec = spec_file(tmp_path, BLOCKS)
    assert "unsettled" in command("gen", spec, "-o", tmp_path / "set").output
    assert "all settled" in command("gen", spec, "--settled", "-o", tmp_path / "set").output
    assert_settled_and_varied(sim.open_set(tmp_path / "set"), 80)


def test_a_promise_that_cannot_be_kept_is_refused(tmp_path):
    spec = spec_file(tmp_path, "settled = true\n" + BLOCKS.replace("300]", '300], stimulus = "normal"'))
    assert "cannot be settled: divider" in refusal("gen", spec, "-o", tmp_path / "set")
    assert not (tmp_path / "set").exists()
