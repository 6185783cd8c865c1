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


@pytest.fixture(scope="session")
def cube_set(tmp_path_factory):
    """Every bringup case of the example Cube."""
    folder = tmp_path_factory.mktemp("cube") / "set"
    return sim.gen("bringup", folder, op="mmad", case=["mmad-int8-*", "mmad-float16-*"], testbench=True)


@pytest.fixture(scope="session")
def short_cube_set(tmp_path_factory, cube_set):
    """Those that Icarus runs quickly, since it takes milliseconds for a beat."""
    folder = tmp_path_factory.mktemp("short_cube") / "set"
    with sim.SetWriter(folder, testbench=True) as writer:
        for case in cube_set.cases:
            if case.outputs["y"].size * (len(case.inputs["b"]) + 32) < 16_000:
                writer.add("mmad", case.inputs, case.attrs, case.name)
    return writer.written
