"""All that an operator gets from its steps alone. NumPy's own float32 arithmetic gives the expected bits."""

import inspect
import itertools
import re

import numpy as np
import pytest

import ascend_sim as sim
from ascend_sim.checking.faults.catalogue import possible_faults
from ascend_sim.operators import OPERATORS
from tests.commands import REPOSITORY
from tests.operators import toy

QUESTIONS = ["divider", "divider_flush_sign", "divider_flush_test"]
X = np.random.default_rng(0).normal(size=(64, 96)).astype(np.float16)
X[:, 1] = np.abs(X).max(axis=1) / 2  # 63.5 after scaling, give or take an ulp
X[0] = np.resize([127, 0.5, 1.5, 2.5, -4.5], 96)


@pytest.fixture(autouse=True)
def listed(monkeypatch):
    monkeypatch.setitem(OPERATORS, "toy_quant", toy.KIT)


def in_numpy(rounding=np.rint, scale_ulps=0, quotient_ulps=0):
    """The divider is exact for a divisor that is a power of two, as row 0's scale is, and for equal significands."""

    def divided(top, bottom, ulps):
        is_free = (top != 0) & (np.frexp(bottom)[0] != 0.5) & (np.abs(np.frexp(top)[0]) != np.frexp(bottom)[0])
        return ((top / bottom).view(np.int32) + is_free * np.int32(ulps)).view(np.float32)

    amax = np.abs(X).max(axis=1, keepdims=True)
    scale = divided(amax.astype(np.float32), np.float32(127), scale_ulps)
    q = rounding(divided(X.astype(np.float32), scale, quotient_ulps)).astype(np.int8)
    return {"q": q, "scale": scale, "amax": amax}


def test_it_computes(backend):
    assert [y.tobytes() for y in toy.toy_quant(X, backend=backend)] == [y.tobytes() for y in in_numpy().values()]


def test_its_mask_is_just_what_no_error_of_the_divider_changes():
    settled, own = sim.settled("toy_quant", X), in_numpy()
    others = [in_numpy(np.rint, *ulps) for ulps in itertools.product((-1, 0, 1), repeat=2)]
    for name in own:
        np.testing.assert_array_equal(settled[name], np.all([other[name] == own[name] for other in others], axis=0))
    assert 0 < (~settled["q"]).sum() < 100


def test_it_is_cut_into_whole_rows():
    call = toy.TOY.bind({"x": X}, {})
    assert {piece.call.inputs["x"].shape for piece in call.pieces(200)} == {(2, 96)}
    assert call.isolate("scale", (5, 0)).boxes["q"] == (slice(5, 6), slice(0, 96))
    assert call.assemble(call.pieces(200), lambda piece: piece.run())["q"].tobytes() == in_numpy()["q"].tobytes()


def test_it_has_the_questions_and_faults_of_its_units():
    assert toy.KIT.questions() == QUESTIONS
    faults = set(possible_faults("toy_quant", sim.load_chip("ascend950")))
    assert {"ties_away", "sticky_lost", "e4m3_saturates_at_240", "maximum_skips_last_lane"} <= faults
    assert {"divider_keeps_subnormals", "reciprocal_for_both", "transposed"} <= faults
    assert not {"hybrid_strict_comparison", "offset_ignored", "bias_ignored", "min_scale_ignored"} & faults


def test_show_lists_its_questions_and_stages():
    text = sim.show("toy_quant")
    assert f"open questions: {', '.join(QUESTIONS)}" in text
    assert text.index("group.maximum") < text.index("toy.scale ") < text.index("toy.scaled") < text.index("round_value")
    assert "toy_quant" in sim.show("divider")


@pytest.mark.parametrize(
    ("device", "cause"),
    [(in_numpy(np.trunc), "truncates"), (in_numpy(np.rint, 1, 1), "divider=ulp_above"), (in_numpy(), None)],
)
def test_check_names_the_cause_in_a_set_that_run_wrote(tmp_path, device, cause):
    written = sim.run("toy_quant", {"x": X}, out=tmp_path / "set", formats=["npy", "memh"])
    (tmp_path / "got" / "toy_quant").mkdir(parents=True)
    for name, tensor in device.items():
        tensor.tofile(tmp_path / "got" / "toy_quant" / f"{name}.bin")
    report = sim.check(written.folder, tmp_path / "got", explain=True, repro=tmp_path / "repro")
    assert [each.explanation.name for each in report.causes] == ([cause] if cause else [])
    assert report.passed == (cause is None)
    if cause:
        assert "toy.scale" in [step.stage for step in report.cases[0].example.steps]
        assert "toy.scale" in report.html()
        assert sim.check(tmp_path / "repro").passed


def test_a_spec_gets_default_data_that_coverage_can_score(tmp_path):
    spec = tmp_path / "spec.toml"
    spec.write_text('[[case]]\nop = "toy_quant"\ninputs.x = { dtype = "float16", shape = [8, 64] }\n')
    faults = sim.coverage(sim.gen(spec, tmp_path / "set").folder).operators["toy_quant"].faults
    assert faults["truncates"] is not None
    assert faults["e4m3_saturates_at_240"] is None


def test_the_page_quotes_this_toy():
    page = (REPOSITORY / "docs" / "adding-an-operator.md").read_text()
    quoted = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    assert len(quoted) > 2
    assert [each for each in quoted if each not in inspect.getsource(toy)] == []
