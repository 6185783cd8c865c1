import numpy as np
import pytest

import ascend_sim as sim
from tests.commands import command, flip_bit, perfect_dump

RNG = np.random.default_rng(0)
X, FILTER = RNG.integers(-128, 128, (1, 2, 3, 4, 40), np.int8), RNG.integers(-128, 128, (1, 1, 1, 40, 5), np.int8)
SUMS = X.astype(np.int32) @ FILTER[0, 0, 0]


@pytest.fixture
def golden(tmp_path):
    inputs = {"x": X, "filter": FILTER, "scale": np.full(5, 0x3C000000, np.uint64)}
    attrs = {"dtype": 1, "strides": [1] * 5, "data_format": "NDHWC"}
    return sim.run("quant_conv3d", inputs, attrs, out=tmp_path / "set", name="conv", taps=True)


def test_the_tap_is_the_accumulator_in_ys_layout(golden):
    np.testing.assert_array_equal(golden.cases[0].taps["acc"], SUMS)
    assert sim.check(golden.folder).elements == 2 * SUMS.size
    flip_bit(golden.folder / "conv" / "acc.bin")
    assert sim.check(golden.folder).exit_code == 1


def test_a_dump_may_leave_the_tap_out_but_not_get_it_wrong(golden, tmp_path):
    got = perfect_dump(golden, tmp_path / "got")
    assert sim.check(golden.folder, got).exit_code == 0
    SUMS.astype(np.int16).astype(np.int32).tofile(got / "conv" / "acc.bin")
    report = sim.check(golden.folder, got, explain=True)
    assert [(case.name, case.exit_code) for case in report.cases] == [("conv/acc", 1), ("conv", 0)]
    assert report.cases[0].explanations[0].name == "accumulator_16_bits"


def test_only_sums_that_are_then_scaled_have_taps(tmp_path):
    assert command("gen", "smoke", "--taps", "-o", tmp_path / "set").exit_code == 0
    assert {case.op for case in sim.open_set(tmp_path / "set").cases if case.taps} == {
        "quant_conv3d",
        "quant_batch_matmul",
    }
