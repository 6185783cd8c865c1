"""The vector quantizers' masks on random calls, which hold what no directed case thought of."""

import numpy as np
import pytest
from hypothesis import given

from ascend_sim.calls.settling import bounds
from tests.calls.test_settling import assert_within_bounds
from tests.random_calls import calls, generators, random_profile

QUANTIZERS = ["dynamic_quant", "dynamic_quant_v2", "ascend_quant_v2", "quantize"]


@pytest.mark.parametrize("op", [*QUANTIZERS, "ascend_anti_quant_v2", "dequant_bias"])
def test_no_readings_leave_the_bounds_and_the_screen_hides_nothing(op):
    @given(calls(op), generators)
    def sound(call, rng):
        call = call.under(random_profile(rng, call.chip)) if rng.random() < 0.5 else call
        found = bounds(call)
        for _ in range(4):
            assert_within_bounds(call, found, call.under(random_profile(rng, call.chip)).run())
        for name, derived in bounds(call, screens=False).items() if call.lead_type.size < 1000 else ():
            for got, expected in zip(found[name][:4], derived[:4], strict=True):
                np.testing.assert_array_equal(got, expected)

    sound()
