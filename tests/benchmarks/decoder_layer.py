"""Time and peak memory to check one decoder layer of a 7B model from a saved trace, masks included.

`check` needs no mask for a call that equals the model. So this runs `check --settled-only`, which works out the mask
and bounds of every element, and the device gives two open questions another answer than the profile does.
"""

import argparse
import contextlib
import json
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import ml_dtypes
import numpy as np

import ascend_sim as sim
from ascend_sim.base.phrases import columns
from ascend_sim.operators import bind
from ascend_sim.traces.trace import Trace

HIDDEN, MLP, TOKENS = 4096, 11008, 128
# Each activation is quantized once: its width, and the layers that read it, with theirs.
STAGES = [
    (HIDDEN, {"q_proj": HIDDEN, "k_proj": HIDDEN, "v_proj": HIDDEN}),
    (HIDDEN, {"o_proj": HIDDEN}),
    (HIDDEN, {"gate_proj": MLP, "up_proj": MLP}),
    (MLP, {"down_proj": HIDDEN}),
]
QUANTIZERS = {"W8A8": ("dynamic_quant", {}), "MXFP8": ("dynamic_mx_quant", {"dst_type": 36})}
FITTED = {"product_rounding": "trunc", "matmul_cast_overflow": "saturates", "vector_nan_code": "quiet"}
PROFILE = replace(sim.load_chip("ascend950").with_readings(**FITTED), measured=frozenset(FITTED))
DEVICE = PROFILE.with_readings(divider="toward_zero", mx_carry="rounded")
RANDOM = np.random.default_rng(0)
ROUNDS = 3


def normal(shape, size):
    return (RANDOM.standard_normal(shape, np.float32) * np.float32(size)).astype(ml_dtypes.bfloat16)


def record(quantizer, attrs):
    trace, pool = Trace(PROFILE), normal(1 << 22, 0.02)

    def run(name, op, inputs, attrs):
        call = bind(op, inputs, attrs, DEVICE)
        results = call.results(None)
        trace.add(name, op, inputs, attrs, dict(zip(call.outputs, results, strict=True)))
        return results

    for place, (width, layers) in enumerate(STAGES):
        x1, tokens = run(f"quantize_{place}", quantizer, {"x": normal((TOKENS, width), 1)}, attrs)
        for name, outputs in layers.items():
            x2, scale = getattr(sim, quantizer)(np.resize(pool[len(trace.calls) :], (outputs, width)), **attrs)
            inputs = {"x1": x1, "x2": x2, "scale": scale, "pertoken_scale": tokens}
            run(name, "quant_batch_matmul", inputs, {"dtype": "bfloat16", "transpose_x2": True})
    assert len(trace.calls) == 11, trace.reasons
    return trace


def own_bytes(pid):
    """Those of the process and its children that are resident, and are no mapped file's."""
    lines, children = (Path(f"/proc/{pid}/{name}").read_text() for name in ("status", f"task/{pid}/children"))
    own = sum(int(line.split()[1]) * 1024 for line in lines.splitlines() if line.startswith("RssAnon"))
    return own + sum(map(own_bytes, children.split()))


def cost(*arguments):
    """Seconds from the command's start, and the peak of its own bytes."""
    start, peak = time.perf_counter(), 0
    process = subprocess.Popen([sys.executable, "-m", "ascend_sim", *arguments], stdout=subprocess.DEVNULL)
    while process.poll() is None:
        with contextlib.suppress(OSError):  # a process may end while it is looked at
            peak = max(peak, own_bytes(process.pid))
        time.sleep(0.01)
    assert process.returncode == 0, arguments
    return time.perf_counter() - start, peak


def measure(folder, quantizer, attrs):
    golden, dump, report = folder / "set", folder / "got", folder / "report.json"
    record(quantizer, attrs).save(golden, dump)
    command = "check", golden, "--got", dump, "--settled-only", "--json", report
    times, peaks = zip(*(cost(*command) for _ in range(ROUNDS)), strict=True)
    cases = json.loads(report.read_text())["cases"]
    exact, bounded, unjudged = (sum(case[key] for case in cases) for key in ("exact", "bounded", "unjudged"))
    assert bounded, "no element needed its bounds"
    files = sum(path.stat().st_size for path in golden.rglob("*.bin"))
    counts = (f"{count:,}" for count in (exact, bounded, unjudged))
    return f"{files / 1e9:.2f} GB", *counts, f"{min(times):.1f} s", f"{max(peaks) / 1e9:.2f} GB"


def main():
    argparse.ArgumentParser(description=__doc__).parse_args()
    rows = [("layer", "files", "exact", "bounded", "unjudged", "check (aim 5 s)", "memory (aim 1 GB)")]
    for title, quantizer in QUANTIZERS.items():
        with tempfile.TemporaryDirectory() as folder:
            rows.append((title, *measure(Path(folder), *quantizer)))
    print(*columns(rows, indent=""), sep="\n")


if __name__ == "__main__":
    main()
