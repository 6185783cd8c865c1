"""With mmasim as the device, fit finds each unit's published design, and the profile predicts fresh data."""

from contextlib import suppress

import numpy as np
import pytest

import ascend_sim as sim
from tests.peers.mmasim_device import BFLOAT16, E4M3, E5M2, FLOAT16, UNITS, UNITS_16_BIT, mmasim_mmad


@pytest.fixture(scope="module")
def probes(tmp_path_factory):
    return sim.probe(tmp_path_factory.mktemp("probes") / "set")


def fitted(probes, unit, types, folder):
    for case in probes.select(op="mmad"):
        inputs = case.inputs
        if inputs["a"].dtype in types and inputs["b"].dtype in types:
            with suppress(ValueError):  # CDNA3's float8 types cannot hold every input.
                y = mmasim_mmad(unit, **inputs)
                (folder / case.name).mkdir()
                y.tofile(folder / case.name / "y.bin")
    result = sim.fit(probes, folder)
    assert result.exit_code == 0, str(result)
    return result.chip


def assert_predicts(chip, unit, dtype):
    rng = np.random.default_rng(0)
    for k in (32, 77, 256):
        a, b = (rng.normal(size=shape) * 2.0 ** rng.integers(-5, 5, shape) for shape in ((16, k), (k, 16)))
        a[:, 1::3], b[1::3] = -a[:, :-1:3], b[:-1:3]
        inputs = a.astype(dtype), b.astype(dtype), rng.normal(size=16).astype(np.float32)
        assert sim.mmad(*inputs, chip=chip).tobytes() == mmasim_mmad(unit, *inputs).tobytes()


@pytest.mark.parametrize("types", [(E4M3, E5M2), (E4M3,)], ids=["both", "e4m3"])
@pytest.mark.parametrize("unit", UNITS)
def test_float8_units(unit, types, probes, tmp_path):
    chip = fitted(probes, unit, types, tmp_path)
    assert "accumulators.float8" in chip.measured
    assert chip.accumulators.float8 == UNITS[unit]
    for dtype in (E4M3, E5M2):
        assert_predicts(chip, unit, dtype)


@pytest.mark.parametrize("unit", ["hopper", "cdna3"])
def test_16_bit_units(unit, probes, tmp_path):
    chip = fitted(probes, unit, (FLOAT16, BFLOAT16), tmp_path)
    assert "accumulators.float16" in chip.measured
    assert chip.accumulators.float16 == UNITS_16_BIT[unit]
    for dtype in (FLOAT16, BFLOAT16):
        assert_predicts(chip, unit, dtype)
