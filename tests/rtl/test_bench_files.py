"""What `gen --testbench` writes and refuses. No simulator is needed."""

import ascend_sim as sim
from tests.commands import command, contents, flip_bit, refusal


def test_a_set_with_no_element_wise_case_is_refused_before_any_is_computed(tmp_path, monkeypatch):
    monkeypatch.delattr("ascend_sim.case_writing.write_case")
    message = refusal("gen", "smoke", "--op", "mmad", "--testbench", "-o", tmp_path / "set")
    assert "a testbench needs a case of cast, trans_quant_param_v2, fixpipe, and the set has only mmad" in message
    assert contents(tmp_path) == {}


def test_cases_without_a_bench_are_named(tmp_path):
    written = sim.gen("smoke", tmp_path / "set", op=["cast", "mmad"], testbench=True)
    (warning,) = (warning for warning in written.warnings if "no bench" in warning)
    assert warning.startswith("no bench runs mmad")
    assert written.select("mmad")[0].name in warning
    assert list(contents(tmp_path / "set" / "testbench")) == ["cast.cases", "cast_tb.sv", "make_dump_folders.sh"]


def test_the_files_hold_no_path_and_are_hashed(tmp_path):
    for folder in ("one", "two"):
        assert command("gen", "smoke", "--testbench", "-o", tmp_path / folder).exit_code == 0
    assert contents(tmp_path / "one") == contents(tmp_path / "two")
    assert command("check", tmp_path / "one").exit_code == 0
    flip_bit(tmp_path / "one" / "testbench" / "fixpipe.cases")
    assert command("check", tmp_path / "one").exit_code == 1
