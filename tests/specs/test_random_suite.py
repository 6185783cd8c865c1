"""`gen random`."""

import math

import numpy as np
import pytest

import ascend_sim as sim
from ascend_sim.chips.chip import ASCEND910B, ASCEND950
from ascend_sim.operators import OPERATORS
from ascend_sim.specs import Extent, load_spec
from tests.commands import command, refusal
from tests.random_calls import assert_same_codes, knowing_nothing, random_profile


def digests(vector_set):
    return dict(vector_set.manifest.files())


@pytest.mark.parametrize("chip", [ASCEND950, knowing_nothing(ASCEND950), ASCEND910B], ids=["950", "reopened", "910b"])
def test_every_operator_gets_varied_cases_that_no_reading_changes(chip, tmp_path):
    written, rng = sim.gen("random", tmp_path / "set", seed=5, vectors=500, chip=chip), np.random.default_rng(0)
    assert {case.op for case in written.cases} == {op for op, kit in OPERATORS.items() if any(kit.calls(chip))}
    assert written.warnings == ()
    for case in written.cases:
        call = case.call()
        assert not any(output.unsettled for output in case.entry.outputs.values())
        assert_same_codes(call, call.under(random_profile(rng, chip)).run(), call.run("numpy"))


def test_a_case_depends_on_its_seed_and_name_alone(tmp_path):
    ops = ["mmad", "fixpipe", "quantize"]
    first, other = (sim.gen("random", tmp_path / f"{seed}", seed=seed, op=ops, vectors=3000) for seed in (1, 2))
    assert not set(digests(first).values()) & set(digests(other).values())
    for op in ops:
        name = first.select(op)[-1].name
        command("gen", "random", "--seed", 1, "--case", name, "-o", tmp_path / "one")
        again = digests(sim.open_set(tmp_path / "one"))
        assert again == {file: digest for file, digest in digests(first).items() if file.startswith(f"{name}/")}


def test_a_case_far_past_the_default_length_is_found_by_its_name(tmp_path):
    (far,) = load_spec("random", ASCEND950, ["trans_quant_param_v2"], Extent(3, 10**7)).recipes[-1:]
    (case,) = sim.gen("random", tmp_path / "set", seed=3, case=far.name).cases
    assert case.name == far.name
    assert "no case matches" in refusal("gen", "random", "--case", "cast-to-nothing-7", "-o", tmp_path / "none")


@pytest.mark.parametrize("vectors", [2_000, 5_000_000])
def test_an_operator_gets_about_as_many_outputs_as_asked_in_cases_of_bounded_size(vectors):
    for op in ("cast", "mmad", "quant_conv3d", "dynamic_quant") if vectors < 10**6 else ("fixpipe",):
        recipes = load_spec("random", ASCEND950, [op], Extent(0, vectors)).recipes
        sizes = [recipe.validate(ASCEND950).lead_type.size for recipe in recipes]
        assert math.isclose(sum(sizes), vectors, rel_tol=0.25)
        assert max(sizes) < 40_000


@pytest.mark.parametrize("op", ["cast", "fixpipe", "ascend_quant_v2", "dynamic_block_quant", "ngraph.quantize"])
def test_many_outputs_change_if_the_input_moves_by_a_few_codes(op, tmp_path):
    """Of float32 values that are drawn blindly, under one in a thousand would."""
    near = []
    for case in sim.gen("random", tmp_path / "set", op=op, vectors=3000).cases:
        call = case.call()
        name, x = next(iter(call.inputs.items()))
        if x.dtype == np.float32 and call.lead_type.format.bits <= 16:
            sizes = call.codes(name) & 0x7FFFFFFF
            is_inner = (sizes > 3) & (sizes < sizes.max() - 3) & (sizes < 0x7F000000)
            moved = ((call.codes(name) + step * is_inner).astype(np.uint32).view(np.float32) for step in (-3, 3))
            near += [*np.not_equal(*(call.with_inputs({name: each}).run()["y"] for each in moved)).ravel()]
    assert np.mean(near) > 0.1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["random", "--vectors", 0], "vectors is 0; allowed: an integer of 1 or more"),
        (["random", "--vectors", 10**30], "more than the 100,000 cases of a set"),
        (["smoke", "--vectors", 10], "vectors is for the suite random"),
        (["random", "--chip", "ascend910b", "--op", "mmad_mx"], "no case is of mmad_mx"),
    ],
)
def test_refusals(arguments, message, tmp_path):
    assert message in refusal("gen", *arguments, "-o", tmp_path / "set")
    assert not (tmp_path / "set").exists()
