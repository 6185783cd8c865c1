"""An element-wise bench with several lanes, around the example Fixpipe."""

import re

import numpy as np
import pytest

import ascend_sim as sim
from tests.rtl.simulators import EXAMPLES, assert_fails, assert_passes, dump_folder, succeed
from tests.rtl.test_bench import DAMAGE, damage
from tests.tools import require_tool

SOURCES = EXAMPLES / "dequant_lanes.sv", EXAMPLES / "dequant_i32_to_f16.sv"


@pytest.fixture
def rows(tmp_path):
    """Each 4099 needs its sticky bit. The rows are shorter than a beat, as long, and longer."""
    with sim.SetWriter(tmp_path / "set", testbench=True) as writer:
        for name, shape in {"short": (2, 3), "empty": (2, 0), "whole": (1, 4), "long": (3, 7)}.items():
            words = np.arange(shape[1] or 1, dtype=np.uint64) * np.uint64(1 << 23) + np.uint64(0x3C000000)
            inputs = {"acc": np.full(shape, 4099, np.int32), "scale": words}
            writer.add("fixpipe", inputs, {"dtype": "float16"}, name)
    return writer.written.folder


def lanes_bench(build, folder, lanes, parameters=""):
    block = f"-DDUT=dequant_lanes #(.LANES({lanes}){parameters})"
    return build("icarus", block, f"-DLANES={lanes}", folder / "testbench/fixpipe_tb.sv", *SOURCES)


@pytest.mark.parametrize("lanes", [1, 3, 4, 16])
def test_rows_of_any_length_pass(build, rows, tmp_path, lanes):
    bench, dump = lanes_bench(build, rows, lanes), dump_folder(rows, tmp_path / "dump")
    assert_passes(bench(set=rows, dump=dump), "31 elements compared in 4 of 4 fixpipe cases")
    assert sim.check(rows, dump).passed
    assert_passes(bench(set=rows, case="long"), "21 elements compared in 1 of 4 fixpipe cases")


def test_a_column_keeps_its_lane(build, rows):
    done = lanes_bench(build, rows, 4, ", .BUG(1), .BUG_LANE(2)")(set=rows, case="long")
    assert_fails(done, "6 mismatches")
    assert re.findall(r"element (\d+) \(lane 2\)", done.stdout) == ["2", "6", "9", "13", "16", "20"]


def test_the_mask_marks_the_tail_whose_results_are_ignored(build, rows, tmp_path):
    (block := tmp_path / "watched.sv").write_text(
        SOURCES[0]
        .read_text()
        .replace("? in_acc[32*lane+:32] : 32'd0", "? in_acc[32*lane+:32] : 32'bx")
        .replace("endmodule", 'always @(posedge clk) if (in_valid && in_ready) $display("mask %b", in_mask); endmodule')
    )
    bench = build("icarus", "-DDUT=dequant_lanes", "-DLANES=4", rows / "testbench/fixpipe_tb.sv", block, SOURCES[1])
    done = bench(set=rows)
    assert_passes(done, "31 elements compared in 4 of 4 fixpipe cases")
    assert re.findall(r"mask (\d+)", done.stdout) == ["0111"] * 2 + ["1111"] + ["1111", "0111"] * 3


@pytest.mark.parametrize("kind", ["missing", "short"])
def test_only_several_lanes_need_the_row_lengths(build, rows, kind):
    edit, reason = DAMAGE[kind]
    damage(rows / "testbench/fixpipe.rows", edit)
    assert_fails(lanes_bench(build, rows, 4)(set=rows), f"fixpipe.rows: {reason}")
    assert_passes(lanes_bench(build, rows, 1)(set=rows), "31 elements compared in 4 of 4 fixpipe cases")


def test_the_lanes_plug_into_their_bench_without_a_warning(rows):
    lint = require_tool("verilator"), "--lint-only", "--timing", "-Wall", "-DDUT=dequant_lanes", "-DLANES=4"
    assert succeed(*lint, rows / "testbench/fixpipe_tb.sv", *SOURCES) == ""
