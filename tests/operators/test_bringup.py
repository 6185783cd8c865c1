"""The whole bringup suite: its bits, its size, and what it catches."""

import json

import pytest

import ascend_sim as sim
from ascend_sim.checking.faults.catalogue import all_faults, possible_faults
from ascend_sim.checking.judging import judge
from ascend_sim.checking.results import CaseResult
from ascend_sim.chips.chip import ASCEND910B
from ascend_sim.operators import OPERATORS
from ascend_sim.vectors.tensor_file import Dump
from tests.checking.dumping import faulty_outputs, write_dump
from tests.commands import REPOSITORY, command

# In MiB on disk.
BUDGETS = {
    **{"cast": 20.5, "trans_quant_param_v2": 0.8, "fixpipe": 9.8, "mmad": 8.7, "dynamic_block_quant": 9.8},
    **{"quant_conv3d": 17.0, "dynamic_quant": 0.9, "dynamic_quant_v2": 3.3, "ascend_quant_v2": 1.9, "quantize": 1.5},
    **{"ascend_anti_quant_v2": 1.2, "dequant_bias": 1.1, "dynamic_mx_quant": 2.0, "anti_mx_quant": 0.9},
    **{"mmad_mx": 2.2, "quant_batch_matmul": 4.0},
    **{"shlo.quantize": 3.3, "shlo.dequantize": 1.3, "ngraph.quantize": 2.0, "ngraph.dequantize": 0.6},
}


@pytest.fixture(scope="module")
def measured(bringup):
    return sim.coverage(bringup.folder)


def test_no_bit_has_changed(bringup):
    """After a change that is meant, `make goldens` writes the file anew; name it in the changelog."""
    lines = (REPOSITORY / "vectors" / "bringup.sha256").read_text().splitlines()
    assert dict(bringup.manifest.files()) == {file: digest for digest, file in map(str.split, lines)}


def test_the_numpy_model_gives_the_same_bits(bringup):
    assert sim.check(bringup.folder, backend="numpy").exit_code == 0


def on_disk(path):
    """As `du` counts it on a file system with blocks of 4 KiB."""
    return -(-path.stat().st_size // 4096) * 4096 if path.is_file() else 4096 + sum(map(on_disk, path.iterdir()))


def test_each_operator_keeps_to_its_budget(bringup):
    sizes = {op: sum(on_disk(bringup.folder / case.name) for case in bringup.select(op)) / 2**20 for op in OPERATORS}
    assert {op: size for op, size in sizes.items() if size > BUDGETS[op]} == {}
    assert sum(BUDGETS.values()) + on_disk(bringup.folder / "manifest.json") / 2**20 < 96


def test_no_output_is_nearly_constant(bringup):
    assert [warning for warning in bringup.warnings if "one code" in warning] == []


def test_its_open_cases_come_last(bringup):
    is_open = [case.name.endswith("-open") for case in bringup.cases]
    assert is_open == sorted(is_open)
    for case in bringup.cases[: is_open.index(True)]:
        assert not any(output.unsettled for output in case.entry.outputs.values()), case.name


def test_it_hits_every_bin_and_catches_every_fault(measured):
    assert {op: each.missed_bins for op, each in measured.operators.items()} == {op: [] for op in OPERATORS}
    assert measured.missed_faults == []


def test_the_other_chip_catches_the_faults_that_only_it_can_have(measured, tmp_path):
    others = set(all_faults()) - set(measured.faults) - set(measured.unscored)
    ops = [op for op in OPERATORS if others & possible_faults(op, ASCEND910B).keys()]
    on_a2 = sim.coverage(sim.gen("bringup", tmp_path / "set", op=ops, chip=ASCEND910B).folder)
    assert others <= {*on_a2.faults, *on_a2.unscored} - set(on_a2.missed_faults)


def test_every_fault_is_explained_where_it_is_caught(bringup, measured):
    cases = {case.name: case for case in bringup.cases}
    caught = {fault: case for each in measured.operators.values() for fault, case in each.faults.items()}
    for fault, name in caught.items():
        if not all_faults()[fault].tailor:  # those need more evidence than the first, tiny case holds
            result = CaseResult(name, cases[name].op)
            call = cases[name].call()
            found = {key: {"dump": Dump(y)} for key, y in faulty_outputs(call, all_faults()[fault]).items()}
            leads = judge(result, call, call.run(), found, settled_only=False, explain=True)
            assert fault in [lead.fault.name for lead in leads if lead.explanation.complete], name


def test_one_bug_across_many_cases_is_one_cause(bringup, tmp_path):
    selection = {"op": "fixpipe", "case": "fixpipe-int32-to-*int8*"}
    for case in bringup.select(**selection):
        write_dump(tmp_path, case, faulty_outputs(case.call(), all_faults()["unsigned_offset"]))
    (cause,) = sim.check(bringup.folder, tmp_path, explain=True, **selection).causes
    assert cause.explanation.name == "unsigned_offset"
    assert len(cause.cases) > 3


def test_a_small_random_set_is_told_what_it_misses(tmp_path):
    result = command("coverage", REPOSITORY / "vectors" / "smoke", "--op", "mmad", "--json", tmp_path / "c.json")
    document = json.loads((tmp_path / "c.json").read_text())
    assert "accumulator_24_bits" in document["missed_faults"]
    assert "accumulator_16_bits" not in document["missed_faults"]
    assert 0 < document["bins_hit"] < document["bins"]
    assert "accumulator_24_bits: the integer accumulator wraps at 24 bits" in result.output
