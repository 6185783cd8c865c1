"""Which planted bugs a suite catches, and what `--explain` says of them: python -m tests.benchmarks.planted_bugs

A model wrote the ten bugs down with no knowledge of the vectors or of the known faults. Do not adjust them to the tool.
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
        "maximum_skips_last_product",
        "cube_lane_group.sv",
        "for (k = 0; k < 16; k = k + 1) if (products[30*k+22+:8] > e)",
        "for (k = 0; k < 15; k = k + 1) if (products[30*k+22+:8] > e)",
        "Cube float16, when product 15 of a block has a larger exponent than all the others and is dropped.",
    ),
    Bug(
        "first_stage_ignores_stall",
        "cube_lane_group.sv",
        ".multiply(in_ready && in_valid),",
        ".multiply(in_valid),",
        "Cube, both types, when a beat is offered during an output stall and overwrites the one in stage 1.",
    ),
    Bug(
        "one_lane_start_bits_swapped",
        "cube_lane_group.sv",
        ".start(in_acc[(row*COLUMNS+column)*32+:32]),",
        ".start(row == 1 && column == 0 ? {in_acc[95:68], in_acc[66], in_acc[67], in_acc[65:64]}"
        " : in_acc[(row*COLUMNS+column)*32+:32]),",
        "Cube row 1, column 0, both types, when bits 2 and 3 of the starting accumulator differ.",
    ),
    Bug(
        "negative_block_cut_downward",
        "cube_lane_group.sv",
        "g_cut = (g[33] ? -g : g) >> (top - e);",
        "g_cut = $signed(g) >>> (top - e);\n    if (g[33]) g_cut = -g_cut;",
        "Cube float16, when a negative block sum loses bits aligning to a larger accumulator, near a tie.",
    ),
    Bug(
        "infinity_times_zero_b_not_nan",
        "cube_lane_group.sv",
        " || x[14:0] == 0 || y[14:0] == 0) nan = 1;",
        " || x[14:0] == 0) nan = 1;",
        "Cube float16, when an infinity in a meets a zero in b and nothing else makes the sum a NaN.",
    ),
    Bug(
        "int8_block_sum_one_bit_short",
        "cube_lane_group.sv",
        "logic signed [20:0] sum;",
        "logic signed [19:0] sum;",
        "Cube int8, only when all 32 products of a block are -128 times -128, so that their sum wraps.",
    ),
    Bug(
        "lane_3_scale_takes_lane_2_mask",
        "dequant_lanes.sv",
        ".in_scale(in_mask[lane] ?",
        ".in_scale(in_mask[lane == 3 ? 2 : lane] ?",
        "Dequant lane 3, when it is enabled while lane 2 is masked off, so that its scale becomes zero.",
    ),
    Bug(
        "rounding_overflow_not_clamped",
        "dequant_i32_to_f16.sv",
        "s2_exponent > 15 || rounded > LARGEST ? LARGEST",
        "s2_exponent > 15 ? LARGEST",
        "Every dequant lane, when the product's magnitude is from 65520 to under 65536 and rounds to infinity.",
    ),
    Bug(
        "underflow_limit_one_place_early",
        "dequant_i32_to_f16.sv",
        "s2_exponent < -26 ? 4'd12",
        "s2_exponent < -24 ? 4'd12",
        "Every dequant lane, when the product's magnitude is between 2^-25 and 2^-24 and should round up.",
    ),
    Bug(
        "accumulator_conversion_ties_away",
        "dequant_i32_to_f16.sv",
        "rounds_up(aligned[8], aligned[7], |aligned[6:0])",
        "rounds_up(aligned[8], aligned[7], |aligned[7:0])",
        "Every dequant lane, when an accumulator past 2^24 is a float32 tie and the product near a float16 tie.",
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


def trial(block: Block, bug: Bug | None, vectors: Path, folder: Path, plusargs: list[str]) -> str:
    """Prints what `check` says of the block's dump, and returns the verdict."""
    bench, dump, report_file = build(block, bug, vectors, folder), folder / "dump", folder / "report.json"
    run("sh", vectors / "testbench" / "make_dump_folders.sh", dump)
    run(bench, f"+set={vectors}", f"+dump={dump}", *plusargs, allowed=(0, -6))  # it aborts after a mismatch
    ascend_sim("check", vectors, "--got", dump, "--settled-only", "--explain", "--json", report_file, allowed=(0, 1, 2))
    report = json.loads(report_file.read_text())
    print(f"{folder.name}: {report['verdict']}, {report['mismatches']} mismatches", end=" ")
    print(f"({report['settled_mismatches']} settled)")
    if bug:
        print(f"  planted: {bug.strikes}")
    for cause in report["causes"]:
        print(f"  cause: {cause['name']}, for {cause['mismatches']} mismatches: {cause['description']}")
    for clue in report["clues"]:
        print(f"  clue: {clue['where']}: {clue['description']}")
    return report["verdict"]


def main(out: Path, plusargs: list[str]) -> None:
    caught = 0
    for block in BLOCKS:
        vectors = out / block.op
        cases = [f"--case={case}" for case in block.cases]
        ascend_sim("gen", "bringup", "--op", block.op, *cases, "--testbench", "-o", vectors)
        if trial(block, None, vectors, out / f"{block.op}_without_a_bug", plusargs) != "pass":
            sys.exit("the block fails with no bug planted")
        bugs = [bug for bug in BUGS if bug.file in block.files]
        caught += sum(trial(block, bug, vectors, out / bug.name, plusargs) == "fail" for bug in bugs)
    print(f"{caught} of {len(BUGS)} caught")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="leave the sets, builds, dumps and reports here")
    parser.add_argument("--interleave", action="store_true", help="run the benches with +interleave")
    with tempfile.TemporaryDirectory() as temporary:
        given = parser.parse_args()
        main(given.keep or Path(temporary), ["+interleave"] * given.interleave)
