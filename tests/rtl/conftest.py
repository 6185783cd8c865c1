import pytest

import ascend_sim as sim
from tests.rtl.simulators import EXAMPLES, HERE, SIMULATORS, Builder


@pytest.fixture(params=SIMULATORS)
def simulator(request):
    return request.param


@pytest.fixture(scope="session")
def build(tmp_path_factory):
    return Builder(tmp_path_factory)


@pytest.fixture(scope="session")
def example_set(tmp_path_factory):
    """Every bringup case of the two example blocks, and those of the scale packer."""
    cases = ["cast-float32-to-hifloat8-*", "fixpipe-int32-to-float16-*", "trans_quant_param_v2-*"]
    folder = tmp_path_factory.mktemp("examples") / "set"
    return sim.gen("bringup", folder, op=["cast", "fixpipe", "trans_quant_param_v2"], case=cases, testbench=True)


@pytest.fixture(scope="session")
def switchable(build, example_set):
    """An operator's bench around a block whose bugs and quirks are chosen by plusargs, so that one build serves all."""
    examples = {"cast": "f32_to_hifloat8.sv", "fixpipe": "dequant_i32_to_f16.sv"}

    def bench(simulator, op):
        sources = (
            example_set.folder / "testbench" / f"{op}_tb.sv",
            HERE / f"switchable_{op}.sv",
            EXAMPLES / examples[op],
        )
        return build(simulator, f"-DDUT=switchable_{op}", "-DTYPE_PORTS", "-DX_BITS=64", "-DY_BITS=64", *sources)

    return bench
