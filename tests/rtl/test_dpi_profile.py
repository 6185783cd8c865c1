"""The package's `_with` functions and profiles, under Verilator, on examples that were worked by hand."""

from pathlib import Path

import pytest

from tests.rtl.dpi_builds import run, verilate

BENCH = Path(__file__).with_name("dpi_profile_tb.sv")
ANSWERS = """\
window_c 3f800000 3f840000
dot_settled 0 1
float32 387ef800 387efe00
hf32 3f802000
full_bias 13 24 36 48
conv_whole 3f802000
quant_whole 3c01
conv_cut 3f800000
quant_cut 3c00
deq 57f0 7c00
deq_one 6e01 6e00
"""


@pytest.fixture(scope="module")
def bench(tmp_path_factory):
    return verilate(tmp_path_factory.mktemp("dpi_profile"), BENCH)


def test_every_function_gives_the_worked_result(bench, tmp_path):
    assert run([bench], tmp_path).stdout.startswith(ANSWERS)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("short_bias", "asim_mmad_with: bias has 2 elements, where the sizes need 4"),
        ("unassigned", "asim_cast_deq: the chip is unknown"),
        ("infinite_scale", "asim_cast_deq: a limit, offset or scale"),
        ("reading", "float32_split is '24'; allowed: 8_8_8 12_12 13_11"),
        ("later_reading_of_a_chip", "a chip cannot hold window_c"),
    ],
)
def test_a_refused_call_is_fatal(bench, call, message, tmp_path):
    simulated = run([bench, f"+refuse={call}"], tmp_path)
    assert simulated.returncode != 0
    assert message in simulated.stdout
