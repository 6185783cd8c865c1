"""The C gives the same bits on aarch64, where gcc fuses multiply-adds, char is unsigned and NaN casts differ."""

import pytest

import ascend_sim as sim
from ascend_sim.operators import OPERATORS
from tests.c_ref import other_cpu
from tests.commands import REPOSITORY
from tests.native.cube_calls import assert_gives_the_models_sums, layer_samples
from tests.native.elementwise_calls import assert_gives_the_models_bits
from tests.tools import require_tool


@pytest.fixture(scope="module")
def emulated(tmp_path_factory):
    emulator, compiler = require_tool("qemu-aarch64"), require_tool("aarch64-linux-gnu-gcc")
    return [emulator, other_cpu.build(compiler, tmp_path_factory.mktemp("aarch64") / "serve_requests")]


@pytest.fixture
def smoke():
    return sim.open_set(REPOSITORY / "vectors" / "smoke")


@pytest.mark.parametrize("suite", ["smoke", "bringup"])
def test_every_operator_gives_the_same_bits(emulated, suite, request, tmp_path):
    vector_set = request.getfixturevalue(suite)
    assert {case.op for case in vector_set.cases} == set(OPERATORS)
    result = sim.check(vector_set.folder, got=other_cpu.run_set(emulated, vector_set, tmp_path))
    assert result.exit_code == 0, str(result)


def test_every_element_wise_loop_gives_the_same_bits(emulated):
    with other_cpu.serving(emulated) as run:
        assert_gives_the_models_bits(run)


def test_the_cubes_kernels_give_the_same_bits(emulated):
    with other_cpu.serving(emulated) as run:
        assert_gives_the_models_sums(run)
        assert_gives_the_models_sums(run, layer_samples)
