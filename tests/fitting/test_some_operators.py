"""A probe set of some operators, with benches."""

import pytest

import ascend_sim as sim
from ascend_sim.chips.chip import ASCEND950
from tests.commands import command, refusal
from tests.fitting.devices import dump


def test_fit_answers_what_the_chosen_operators_ask(tmp_path):
    result = command(
        "probe", "-o", tmp_path / "set", "--op", "Cast", "--op", "fixpipe", "--op", "quant_conv3d", "--testbench"
    )
    assert (result.exit_code, "no bench runs quant_conv3d" in result.output) == (0, True)
    assert {path.name for path in (tmp_path / "set/testbench").glob("*.sv")} >= {"cast_tb.sv", "fixpipe_tb.sv"}
    answers = {"cast_nan_code": "quiet", "relu_nan": "zero", "negative_offset_padding": "odd_lanes_minus_one"}
    device = ASCEND950.with_readings(**answers)
    got = dump(device, tmp_path / "got", lambda probe: probe.op.name in ("cast", "fixpipe", "quant_conv3d"))
    fit = sim.fit(tmp_path / "set", got)
    assert (fit.exit_code, fit.warnings) == (0, ())
    assert {name: (fit.findings[name].answer, fit.chip.status(name)) for name in answers} == {
        name: (answer, "measured") for name, answer in answers.items()
    }
    assert (fit.findings["accumulators.float8"].status, fit.chip.status("divider")) == ("missing", "assumed")


def test_only_the_chosen_operator_is_written(tmp_path):
    assert {case.op for case in sim.probe(tmp_path / "set", op="cast").cases} == {"cast"}


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--op", "quant_conv3d", "--chip", "ascend910b"], "have probes on ascend910b"),
        (["--op", "fixpip"], "did you mean 'fixpipe'"),
        (["--op", "quant_conv3d", "--testbench"], "a testbench needs"),
    ],
)
def test_a_choice_that_gives_nothing_is_refused(tmp_path, options, words):
    assert words in refusal("probe", "-o", tmp_path / "set", *options)
    assert not list(tmp_path.iterdir())
