"""A bug planted in one call of the example's block fails exactly that call."""

import pytest
import torch

import ascend_sim as sim
from ascend_sim.torch import record
from tests.commands import REPOSITORY
from tests.guides import follow_guide
from tests.peers.stand_in import kernels, transformer


def traced(scheme, bug=None):
    model, x = transformer.build(scheme, bug)
    with torch.inference_mode(), record() as trace:
        y = model(x)
    assert torch.equal(y, model(x))
    assert len(trace.calls) == 8
    return trace


@pytest.mark.parametrize("scheme", transformer.SCHEMES)
def test_with_no_bug_it_passes(scheme):
    assert traced(scheme).check().passed


@pytest.mark.parametrize(
    ("scheme", "bug", "call", "cause"),
    [
        ("w8a8", "late_token_scales", "0004.attention.out.npu_quant_matmul", "scale_of_previous_token"),
        ("w8a8", "ties_away", "0005.mlp.up.npu_quantize", "ties_away"),
        ("w8a8", "scale_cut", "0008.mlp.down.npu_quant_matmul", "whole_scale_cut"),
        ("mxfp8", "late_token_scales", "0004.attention.out.npu_quant_matmul", "scale_of_previous_token"),
        ("mxfp8", "ties_away", "0005.mlp.up.npu_dynamic_mx_quant", "ties_away"),
    ],
)
def test_exactly_the_wrong_call_fails(scheme, bug, call, cause):
    report = traced(scheme, bug).check(explain=True)
    assert [case.name for case in report.cases if case.exit_code] == [call] == [report.first_finding.name]
    assert [(each.name, each.complete) for each in report.first_finding.explanations[:1]] == [(cause, True)]


def test_fit_takes_a_saved_trace(tmp_path, monkeypatch):
    def one_ulp_too_large(a, b):
        is_trivial = (b.frexp().mantissa == 0.5) | (a.frexp().mantissa.abs() == b.frexp().mantissa)
        return torch.where(is_trivial, a / b, (a / b).nextafter(a * 2**60))

    monkeypatch.setattr(kernels, "_divide", one_ulp_too_large)
    trace = traced("w8a8")
    assert trace.check().first_failure.set_apart == "open question: divider"
    trace.save(tmp_path / "set", tmp_path / "got")
    fit = sim.fit(tmp_path / "set", tmp_path / "got")
    assert (fit.exit_code, fit.chip.readings.divider) == (0, "ulp_above")
    assert trace.check(chip=fit.chip).passed


def test_the_guide_runs_as_shown(tmp_path):
    follow_guide(REPOSITORY / "docs" / "check-a-model.md", tmp_path)
