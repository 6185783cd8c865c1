"""Which planted bugs a suite catches, and what `--explain` says of them: python -m tests.benchmarks.planted_bugs

The ten bugs were written down with no knowledge of the vectors or of the known faults. Do not adjust them to the tool.
It needs Verilator. Whether a cause or a clue is true is for the reader to judge.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

RTL = Path(__file__).parents[2] / "examples" / "rtl"


class Block(NamedTuple):
    op: str
    files: tuple[str, ...]  # the top module's first
    cases: tuple[str, ...]
    macros: tuple[str, ...]


BLOCKS = (
    Block("mmad", ("cube_lane_group.sv",), ("mmad-int8-*", "mmad-float16-*"), ("ROWS=2", "COLUMNS=2", "TYPE_PORTS")),
    Block("fixpipe", ("dequant_lanes.sv", "dequant_i32_to_f16.sv"), ("fixpipe-int32-to-float16-*",), ("LANES=4",)),
)


class Bug(NamedTuple):
    name: str
    file: str  # in examples/rtl
    old: str
    new: str
    strikes: str


BUGS = (
    Bug(
        "int8_k27_product_15_bits",
        "cube_lane_group.sv",
        "sum = sum + x * y;",
        "sum = sum + (k == 27 ? 21'($signed(15'(x * y))) : 21'(x * y));",
        "The int8 multiplier of k lane 27 is a bit too narrow, so -128 x -128 gives -16384 there.",
    ),
    Bug(
        "int8_clamp_symmetric",
        "cube_lane_group.sv",
        "{sum[32], {31{!sum[32]}}};",
        "{sum[32], {30{!sum[32]}}, 1'b1};",
        "An int8 sum that overflows downward clamps to -2^31 + 1, in every accumulator.",
    ),
    Bug(
        "f16_k11_inf_times_zero",
        "cube_lane_group.sv",
        "x[14:0] == 0 || y[14:0] == 0) nan = 1;",
        "x[14:0] == 0 || (y[14:0] == 0 && k != 11)) nan = 1;",
        "In float16 k lane 11, an infinite a times a zero b gives an infinity, not NaN.",
    ),
    Bug(
        "f16_block_sum_floored",
        "cube_lane_group.sv",
        "g_cut = (g[33] ? -g : g) >> (top - e);",
        "g_cut = $signed(g) >>> (top - e);\n    if (g[33]) g_cut = -g_cut;",
        "A negative float16 block sum is cut downward, not toward zero, when it is aligned to a larger accumulator.",
    ),
    Bug(
        "last_column_b_bit_255_lost",
        "cube_lane_group.sv",
        ".b(in_b[column*256+:256]),",
        ".b(256'(in_b[COLUMNS*256-2:0] >> column * 256)),",
        "The b bus is a bit short: the last column loses the sign of int8 k lane 31 and of float16 k lane 15.",
    ),
    Bug(
        "first_ignores_stall",
        "cube_lane_group.sv",
        "    if (accumulate) begin\n",
        "    s2_first <= s1_first;\n    if (accumulate) begin\n",
        "Stage 2's first flag moves on during a stall, so a held beat takes the flag of the beat behind it.",
    ),
    Bug(
        "lane_2_scale_mask_of_lane_3",
        "dequant_lanes.sv",
        ".in_scale(in_mask[lane] ?",
        ".in_scale(in_mask[lane == 2 ? 3 : lane] ?",
        "Lane 2's scale is gated by lane 3's mask bit, so lane 2 gives zero in a tail of exactly three elements.",
    ),
    Bug(
        "acc_sticky_short",
        "dequant_i32_to_f16.sv",
        "|aligned[6:0]",
        "|aligned[6:2]",
        "int32 to float32 leaves bit 0 out of the sticky when |acc| >= 2^30, so one above a tie rounds as a tie.",
    ),
    Bug(
        "round_up_to_infinity",
        "dequant_i32_to_f16.sv",
        "s2_exponent > 15 || rounded > LARGEST ? LARGEST",
        "s2_exponent > 15 ? LARGEST",
        "Overflow is tested before rounding only, so magnitudes from 65520 to under 65536 give infinity in every lane.",
    ),
    Bug(
        "saturate_a_stage_early",
        "dequant_i32_to_f16.sv",
        "nan_result = s2_saturate ?",
        "nan_result = s1_saturate ?",
        "A NaN result takes the saturate mode of the cycle behind it, so it is wrong only where the mode changes.",
    ),
)


def run(*command: str | Path, allowed: tuple[int, ...] = (0,)) -> None:
    done = subprocess.run(command, capture_output=True, text=True, timeout=600, check=False)
    if done.returncode not in allowed:
        sys.exit(f"{' '.join(map(str, command))}: exit {done.returncode}\n{done.stdout}{done.stderr}")


def ascend_sim(*arguments: str | Path, allowed: tuple[int, ...] = (0,)) -> None:
    run(sys.executable, "-m", "ascend_sim", *arguments, allowed=allowed)


def build(block: Block, bug: Bug | None, vectors: Path, folder: Path) -> Path:
    folder.mkdir(exist_ok=True)
    for file in block.files:
        text = (RTL / file).read_text()
        if bug and bug.file == file:
            if text.count(bug.old) != 1:
                sys.exit(f"{bug.name}: {file} does not have {bug.old!r} exactly once")
            text = text.replace(bug.old, bug.new)
        (folder / file).write_text(text)
    macros = [f"-D{macro}" for macro in (f"DUT={Path(block.files[0]).stem}", *block.macros)]
    sources = [vectors / "testbench" / f"{block.op}_tb.sv", *(folder / file for file in block.files)]
    run("verilator", "--binary", "-Wno-WIDTH", "--Mdir", folder / "obj", "-o", "bench", *macros, *sources)
    return folder / "obj" / "bench"


def trial(block: Block, bug: Bug | None, vectors: Path, folder: Path, plusargs: list[str]) -> bool:
    """Prints what `check` says of the block's dump, and returns whether it failed."""
    bench, dump, report_file = build(block, bug, vectors, folder), folder / "dump", folder / "report.json"
    run("sh", vectors / "testbench" / "make_dump_folders.sh", dump)
    run(bench, f"+set={vectors}", f"+dump={dump}", *plusargs, allowed=(0, -6))  # it aborts after a mismatch
    ascend_sim("check", vectors, "--got", dump, "--settled-only", "--explain", "--json", report_file, allowed=(0, 1))
    report = json.loads(report_file.read_text())
    failed = report["verdict"] == "fail"
    print(f"{folder.name}: {'caught' if failed else 'passed'}, {report['mismatches']} mismatches", end=" ")
    print(f"({report['settled_mismatches']} settled)")
    if bug:
        print(f"  planted: {bug.strikes}")
    for cause in report["causes"]:
        print(f"  cause: {cause['name']}, for {cause['mismatches']} mismatches: {cause['description']}")
    for clue in report["clues"]:
        print(f"  clue: {clue['where']}: {clue['description']}")
    return failed


def main(out: Path, plusargs: list[str]) -> None:
    caught = 0
    for block in BLOCKS:
        vectors = out / block.op
        cases = [f"--case={case}" for case in block.cases]
        ascend_sim("gen", "bringup", "--op", block.op, *cases, "--testbench", "-o", vectors)
        if trial(block, None, vectors, out / f"{block.op}_without_a_bug", plusargs):
            sys.exit("the block fails with no bug planted")
        caught += sum(trial(block, bug, vectors, out / bug.name, plusargs) for bug in BUGS if bug.file in block.files)
    print(f"{caught} of {len(BUGS)} caught")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="leave the sets, builds, dumps and reports here")
    parser.add_argument("--interleave", action="store_true", help="run the benches with +interleave")
    with tempfile.TemporaryDirectory() as temporary:
        given = parser.parse_args()
        main(given.keep or Path(temporary), ["+interleave"] * given.interleave)
