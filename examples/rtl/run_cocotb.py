"""Run cocotb_bench.py on an example block under Icarus Verilog. Exits 0 only if its tests ran and passed."""

import argparse
import sys
from pathlib import Path
from xml.etree import ElementTree

from cocotb_tools.runner import get_runner

HERE = Path(__file__).resolve().parent
BLOCKS = ["f32_to_hifloat8", "dequant_i32_to_f16", "dequant_lanes", "cube_lane_group"]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("block", choices=BLOCKS)
    parser.add_argument("--set", type=Path, help="also run this vector set, and not only the live model")
    parser.add_argument("--bug", type=int, default=0, help="the block's BUG parameter")
    parser.add_argument("-o", "--out", type=Path, required=True, help="the folder for the build, dumps and live set")
    arguments = parser.parse_args()
    tests = ["vector_set", "live_model"] if arguments.set else ["live_model"]

    runner = get_runner("icarus")
    runner.build(
        sources=[HERE / f"{name}.sv" for name in BLOCKS],
        hdl_toplevel=arguments.block,
        parameters={"BUG": arguments.bug},
        timescale=("1ns", "1ps"),
        build_dir=arguments.out,
        always=True,
    )
    results = runner.test(
        test_module="cocotb_bench",
        hdl_toplevel=arguments.block,
        testcase=tests,
        plusargs=[f"+set={arguments.set.resolve()}"] if arguments.set else [],
        seed=1,
        extra_env={"COCOTB_REWRITE_ASSERTION_FILES": "cocotb_bench.py"},  # by default, slowly, every module imported
    )

    # The runner returns normally when tests fail, and when none ran.
    passed = [
        test.get("name")
        for test in ElementTree.parse(results).iter("testcase")
        if not any(child.tag in ("failure", "error", "skipped") for child in test)
    ]
    return 0 if passed == tests else 1


if __name__ == "__main__":
    sys.exit(main())
