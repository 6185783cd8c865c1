"""Stages can be replaced and watched, and each operator really goes through them."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np

from ascend_sim.chips.chip import ASCEND950, FIXPIPE_MODES
from ascend_sim.datapath.alu import model as alu
from ascend_sim.datapath.convert import model as conversion
from ascend_sim.datapath.fixpipe import model as dequant
from ascend_sim.datapath.fixpipe.model import FixpipePlan
from ascend_sim.datapath.paths import Datapath
from ascend_sim.datapath.stages import replacing, tracing
from ascend_sim.numbers.formats import FLOAT16, INT32

DEQF16 = FixpipePlan(FIXPIPE_MODES[0], INT32, FLOAT16, relu=False, saturate=False)
UNROUNDED_PRODUCT = {dequant.round_product: lambda product, rounding: product}


def dequantize() -> int:
    """8955 times this scale gives 0x6444 by way of float32, and 0x6443 when rounded once."""
    return dequant.scale_and_narrow(
        Datapath(ASCEND950), DEQF16, np.array([[8955]], np.uint32), np.array([0x3DF9A000], np.uint64)
    ).item()


def test_a_replacement_lasts_for_its_block_only():
    with replacing(UNROUNDED_PRODUCT):
        assert dequantize() == 0x6443
    assert dequantize() == 0x6444


def test_a_replacement_stays_in_its_thread():
    with ThreadPoolExecutor(1) as pool:
        pool.submit(int).result()
        with replacing(UNROUNDED_PRODUCT):
            assert pool.submit(dequantize).result() == 0x6444


def test_a_replacement_can_build_on_the_correct_step():
    def truncating(lower, remainder, negative, round_mode):
        return conversion.choose_neighbour.correct(lower, remainder, negative, "trunc")

    with replacing({conversion.choose_neighbour: truncating}):
        assert dequantize() == 0x6443


def test_a_trace_shows_the_steps_in_order():
    with tracing() as steps:
        dequantize()
    results = {step.stage: step.result for step in steps}
    wanted = [dequant.int_to_float, dequant.multiply, dequant.round_product, conversion.round_value]
    assert [stage for stage in results if stage in wanted] == wanted
    assert results[dequant.multiply].item() == 8955 * 1997 / 2**14
    assert results[conversion.round_value].item() == 1092


def test_a_fault_in_a_unit_strikes_each_named_use_unless_that_has_its_own():
    first, second = (alu.product.as_step(name) for name in ("first", "second"))
    with replacing({alu.product: np.add, second: np.subtract}), tracing() as steps:
        results = [each(np.array([5.0]), np.array([3.0])).item() for each in (first, second)]
    assert results == [8, 2]
    assert [(step.stage.name, step.is_run_of(alu.product)) for step in steps] == [("first", True), ("second", True)]
