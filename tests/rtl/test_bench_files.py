"""What `gen --testbench` writes and refuses. No simulator is needed."""

import numpy as np
import pytest

import ascend_sim as sim
from tests.commands import command, contents, flip_bit, refusal

ONE = 0x3F800000


def test_a_set_that_no_bench_runs_is_refused_before_any_is_computed(tmp_path, monkeypatch):
    monkeypatch.delattr("ascend_sim.case_writing.write_case")
    message = refusal("gen", "smoke", "--op", "dynamic_quant", "--testbench", "-o", tmp_path / "set")
    assert "of cast, trans_quant_param_v2, fixpipe, mmad, mmad_mx, and the set has only dynamic_quant;" in message
    assert contents(tmp_path) == {}


def test_cases_without_a_bench_are_named(tmp_path):
    written = sim.gen("smoke", tmp_path / "set", op=["cast", "dynamic_quant"], testbench=True)
    (warning,) = (warning for warning in written.warnings if "no bench" in warning)
    assert warning.startswith("no bench runs dynamic_quant")
    assert written.select("dynamic_quant")[0].name in warning
    files = ["cast.cases", "cast.rows", "cast_tb.sv", "make_dump_folders.sh"]
    assert list(contents(tmp_path / "set" / "testbench")) == files


def test_the_files_hold_no_path_and_are_hashed(tmp_path):
    for folder in ("one", "two"):
        assert command("gen", "smoke", "--testbench", "-o", tmp_path / folder).exit_code == 0
    assert contents(tmp_path / "one") == contents(tmp_path / "two")
    assert command("check", tmp_path / "one").exit_code == 0
    flip_bit(tmp_path / "one" / "testbench" / "fixpipe.cases")
    assert command("check", tmp_path / "one").exit_code == 1


def scaled_set(folder, acc, words, **options):
    inputs = {"acc": np.float32(acc), "scale": np.uint64(words)}
    return sim.run("fixpipe", inputs, {"dtype": "float16"}, out=folder, name="c", **options).folder


def test_the_bounds_are_a_hashed_line_for_each_unsettled_element(tmp_path):
    """The last scale is 2^-127, or 0 if flushed, or 1.5 x 2^-127 with a hidden bit."""
    folder = scaled_set(tmp_path / "set", [[-0.0, 1, np.nan, 2.0**127]], [ONE, ONE, ONE, 0x00400000], testbench=True)
    assert (folder / "c" / "y.bounds.hex").read_text() == "8000 0000 0002\n7fff 7fff 0001\n0000 3e00 0000\n"
    assert command("check", folder).exit_code == 0
    flip_bit(folder / "c" / "y.bounds.hex")
    assert command("check", folder).exit_code == 1


@pytest.mark.parametrize("shape", [(2, 9), (9, 2), (6, 3)], ids=str)
def test_the_bounds_are_in_row_major_order_over_many_pieces(tmp_path, monkeypatch, shape):
    monkeypatch.setattr("ascend_sim.calls.operator.Operator.bound_piece_elements", 4)
    acc = 2.0 ** np.arange(127, 109, -1)
    folder = scaled_set(tmp_path / "set", acc.reshape(shape), [0x00400000], testbench=True)
    highs = np.float16(acc * 1.5 * 2.0**-127).view(np.uint16)
    assert (folder / "c" / "y.bounds.hex").read_text() == "".join(f"0000 {high:04x} 0000\n" for high in highs)


def test_bounds_are_written_only_where_a_bench_reads_them(tmp_path):
    scaled_set(tmp_path / "settled", [[1]], [ONE], testbench=True)
    scaled_set(tmp_path / "no_bench", [[np.nan]], [ONE], formats="memh")
    assert [file for file in contents(tmp_path) if "bounds" in file] == []
