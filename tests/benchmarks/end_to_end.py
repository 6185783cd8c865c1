"""Time and peak memory of `gen` and `check` on a tensor of 0.1 GB and of 1 GB."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from ascend_sim.base.phrases import columns

ROW_BYTES = 40_000
CASES = {
    "cast, float32 to hifloat8": ("cast", '{ dtype = "hifloat8", saturate = true }', "float32", 4),
    "block quantization, bfloat16": ("dynamic_block_quant", "{ dst_type = 36 }", "bfloat16", 2),
}


def cost(*arguments):
    """Seconds, and the peak of resident bytes, mapped files included."""
    start = time.perf_counter()
    process = subprocess.Popen([sys.executable, "-m", "ascend_sim", *arguments], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, arguments
    return time.perf_counter() - start, usage.ru_maxrss * 1024


def measure(folder, op, attrs, dtype, item_bytes, size):
    spec, golden, dump = folder / "spec.toml", folder / "set", folder / "dump"
    tensor = f'{{ dtype = "{dtype}", shape = [{size // ROW_BYTES}, {ROW_BYTES // item_bytes}] }}'
    spec.write_text(f'[[case]]\nop = "{op}"\nattrs = {attrs}\ninputs.x = {tensor}\n')
    costs = [cost("gen", spec, "-o", golden), cost("check", golden)]
    shutil.copytree(golden, dump, ignore=shutil.ignore_patterns("x.bin", "manifest.json"))
    costs.append(cost("check", golden, "--got", dump))
    files = sum(path.stat().st_size for path in golden.rglob("*.bin"))
    cells = (f"{seconds:.1f} s, {peak / 1e9:.2f} GB" for seconds, peak in costs)
    return f"{files / 1e9:.2f} GB", *cells, f"{costs[0][0] / costs[1][0]:.1f}x", "under 3x" * (size == 10**9)


def main():
    rows = [("case", "files", "gen", "check", "check --got", "gen / check", "target")]
    for title, case in CASES.items():
        for size in (10**8, 10**9):
            with tempfile.TemporaryDirectory() as folder:
                rows.append((title, *measure(Path(folder), *case, size)))
    print(*columns(rows, indent=""), sep="\n")


if __name__ == "__main__":
    main()
