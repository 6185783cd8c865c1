"""The example blocks against the bringup suite, through the generated benches."""

import re

import pytest

import ascend_sim as sim
from tests.rtl.simulators import EXAMPLES, HERE, assert_fails, assert_passes, dump_folder, succeed
from tests.tools import require_tool

BLOCKS = {"cast": "f32_to_hifloat8", "fixpipe": "dequant_i32_to_f16"}
BUGS = {
    "cast": [
        "hybrid_strict_comparison",
        "hybrid_range_too_wide",
        "hifloat8_negative_zero",
        "nan_not_zeroed",
        "infinity_not_saturated",
    ],
    "fixpipe": [
        "sticky_lost",
        "subnormal_results_flushed",
        "scale_last_bit_lost",
        "relu_after_scale",
        "negative_zero_lost",
    ],
}


def assert_passes_every_case(bench, vector_set, op, folder):
    cases = vector_set.select(op)
    elements = sum(case.outputs["y"].size for case in cases)
    dump = dump_folder(vector_set.folder, folder)
    verdict = f"{elements} elements compared in {len(cases)} of {len(cases)} {op} cases"
    assert_passes(bench(set=vector_set.folder, dump=dump), verdict)
    report = sim.check(vector_set.folder, dump, op=op)
    assert report.passed, str(report)
    assert report.elements == elements > 30_000


@pytest.mark.parametrize("block", BLOCKS.values())
def test_a_block_is_clean_under_lint(block):
    assert succeed(require_tool("verilator"), "--lint-only", "-Wall", EXAMPLES / f"{block}.sv") == ""


@pytest.mark.parametrize("op", BLOCKS)
def test_a_block_plugs_into_its_bench_without_a_warning(op, example_set):
    sources = example_set.folder / "testbench" / f"{op}_tb.sv", EXAMPLES / f"{BLOCKS[op]}.sv"
    assert succeed(require_tool("verilator"), "--lint-only", "--timing", "-Wall", f"-DDUT={BLOCKS[op]}", *sources) == ""


@pytest.mark.parametrize("op", BLOCKS)
def test_a_block_passes_under_icarus(op, build, example_set, tmp_path):
    sources = example_set.folder / "testbench" / f"{op}_tb.sv", EXAMPLES / f"{BLOCKS[op]}.sv"
    assert_passes_every_case(build("icarus", f"-DDUT={BLOCKS[op]}", *sources), example_set, op, tmp_path)


@pytest.mark.parametrize("op", BLOCKS)
def test_a_block_passes_under_verilator(op, switchable, example_set, tmp_path):
    assert_passes_every_case(switchable("verilator", op), example_set, op, tmp_path)


def test_a_scale_packer_with_no_latency_passes(simulator, build, example_set, tmp_path):
    sources = example_set.folder / "testbench" / "trans_quant_param_v2_tb.sv", HERE / "scale_packer.sv"
    bench = build(simulator, "-DDUT=scale_packer", *sources)
    assert_passes_every_case(bench, example_set, "trans_quant_param_v2", tmp_path)


@pytest.mark.parametrize(("op", "fault"), [(op, fault) for op, faults in BUGS.items() for fault in faults])
def test_a_bug_fails_and_is_named(op, fault, switchable, example_set, tmp_path):
    (bug,) = re.findall(rf"bit {fault.upper()} = BUG == (\d+);", (EXAMPLES / f"{BLOCKS[op]}.sv").read_text())
    dump = dump_folder(example_set.folder, tmp_path)
    done = switchable("verilator", op)(set=example_set.folder, dump=dump, bug=bug)

    report = sim.check(example_set.folder, dump, op=op, explain=True)
    assert report.exit_code == 1
    assert_fails(done, f"FAIL: {report.mismatches} mismatches")
    assert done.stdout.count("MISMATCH") == 10
    best = [case.explanations[0] for case in report.cases if case.mismatches]
    assert {explanation.name for explanation in best} == {fault}
    assert sum(explanation.explained for explanation in best) == report.mismatches
