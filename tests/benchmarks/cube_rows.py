"""Throughput of the operators that have a sum, each beside a peer or its own default. Both may use every core."""

import argparse
import os
import warnings
from dataclasses import replace

import ml_dtypes
import numpy as np
import torch

import ascend_sim as sim
from ascend_sim.base.phrases import columns
from ascend_sim.chips.chip import ASCEND950
from ascend_sim.chips.designs import KNOWN_DESIGNS, AccumulatorDesign
from ascend_sim.operators import bind
from tests.benchmarks import throughput
from tests.benchmarks.throughput import RANDOM, Work, best_times, convolutions, normal, processor

E4M3 = ml_dtypes.float8_e4m3fn
# Readings that cost a convolution or a layer's matmul time.
FITTED = ASCEND950.with_readings(
    product_rounding="trunc",
    int_to_float="trunc",
    fixpipe_nan_code="quiet",
    negative_offset_padding="odd_lanes_minus_one",
    matmul_multiply_add="fused",
    vector_nan_code="quiet",
    mx_opposite_signs="floor",
    mx_carry="rounded",
)
AVX2_ONLY = {"ONEDNN_MAX_CPU_ISA": "AVX2", "ATEN_CPU_CAPABILITY": "avx2"}


def runner(work, backend):
    return lambda: getattr(sim, work.op)(**work.inputs, **work.attrs, chip=work.chip, backend=backend)


def beside_its_default(work, title, chip, most_times, backend):
    target = most_times and 1 / most_times
    return replace(work, title=title, chip=chip, peers={"its default": runner(work, backend)}, target=target)


def w8a8(backend):
    x1, x2 = (RANDOM.integers(-128, 128, shape, np.int8) for shape in ((256, 4096), (4096, 4096)))
    scale, tokens = RANDOM.random(4096, np.float32), RANDOM.random(256, np.float32)
    inputs = {"x1": x1, "x2": x2, "scale": scale, "pertoken_scale": tokens}
    a, b, s, t = map(torch.from_numpy, (x1, x2, scale, tokens[:, None]))
    for title, weights in (("W8A8, 256x4096x4096", b), ("  with transposed weights", b.T)):
        peers = {"torch._int_mm and scaling": lambda weights=weights: (torch._int_mm(a, weights) * s * t).bfloat16()}
        attrs = {"dtype": "bfloat16", "transpose_x2": weights is not b}
        yield (work := Work(title, "quant_batch_matmul", inputs, attrs, peers, 1))
    yield replace(work, title="  and other readings", chip=FITTED)


def fp8_layers(backend):
    (x1, t), (x2, s) = (sim.dynamic_mx_quant(normal((m, 4096), ml_dtypes.bfloat16), dst_type=36) for m in (128, 2048))
    attrs = {"dtype": "bfloat16", "transpose_x2": True}
    inputs = {"x1": x1, "x2": x2, "scale": s, "pertoken_scale": t}
    mx = Work("MXFP8, 128x4096x2048", "quant_batch_matmul", inputs, attrs)
    yield beside_its_default(mx, f"{mx.title}, other readings", FITTED, None, backend)
    for title, shapes in (("  e4m3 per token", (2048, 128)), ("  e4m3 by blocks", ((16, 32), (128, 32)))):
        s, t = (RANDOM.random(shape, np.float32) for shape in shapes)
        yield Work(title, mx.op, inputs | {"scale": s, "pertoken_scale": t}, attrs, {"MXFP8": runner(mx, backend)})


def sixteen_bits(backend):
    a, b = normal((128, 4096), np.float32), normal((4096, 4096), np.float32)
    doubles = [torch.from_numpy(x).double() for x in (a, b)]
    for dtype in (ml_dtypes.bfloat16, np.float16):
        inputs, peers = {"a": a.astype(dtype), "b": b.astype(dtype)}, {"torch float64": lambda: torch.mm(*doubles)}
        yield Work(f"{np.dtype(dtype)} mmad, 128x4096x4096", "mmad", inputs, {}, peers, 0.2)


def designs(backend):
    """The default for 8-bit floats is far quicker where it has nothing to cut, as on N(0, 1) data."""
    a, b = normal((128, 1024), np.float32), normal((1024, 512), np.float32)
    named = KNOWN_DESIGNS | {"blocks of 1": AccumulatorDesign(block=1)}
    for title, dtype, spread, family, names in [
        ("e4m3, N(0, 1)", E4M3, 1, "float8", ["hopper_fp8", "cdna3_fp8", "blocks of 1"]),
        ("e4m3, full range", E4M3, 80, "float8", ["hopper_fp8", "cdna3_fp8"]),
        ("bfloat16", ml_dtypes.bfloat16, 1, "float16", ["volta_fp16", "exact_sum", "blocks of 1"]),
        ("float32", np.float32, 1, "float32", ["float32_fma_chain", "blocks of 1"]),
    ]:
        work = Work(title, "mmad", {"a": (a * spread).astype(dtype), "b": (b * spread).astype(dtype)}, {})
        for name in names:
            chip = ASCEND950.with_accumulators(**{family: named[name]})
            yield beside_its_default(work, f"mmad of {title}: {name}", chip, 3, backend)


def convolution_rows(backend):
    integers, floats = list(convolutions())[:2]
    peer, target = ("torch quantized conv3d", 1) if backend == "c-avx512" else ("torch float32 conv3d", 1.5)
    yield replace(integers, peers={peer: integers.peers[peer]}, target=target)
    integers = replace(integers, attrs=integers.attrs | {"offset_x": -5})
    for work in (integers, floats):
        yield beside_its_default(work, f"{work.title}, other readings", FITTED, 2, backend)


def measure(work, backend):
    ((peer, function),) = work.peers.items()
    own, other = best_times([runner(work, backend), function])
    amount, target = bind(work.op, work.inputs, work.attrs).work / 1e9, f"{work.target:.2g}x" if work.target else ""
    return work.title, f"{amount / own:.3g}", peer, f"{amount / other:.3g}", f"{other / own:.2f}x", target


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--backend", default=sim.backends()[-1], choices=sim.backends())
    backend = parser.parse_args().backend
    print(f"{processor()}, {len(os.sched_getaffinity(0))} CPUs, {backend}, torch {torch.__version__}")
    if backend == "c-avx2":
        settings = " ".join(f"{name}={value}" for name, value in AVX2_ONLY.items())
        print(f"torch is {'' if os.environ.items() >= AVX2_ONLY.items() else 'NOT '}held to AVX2 by {settings}")
    warnings.filterwarnings("ignore", "with offset_x")  # The rows reach that open question on purpose.
    throughput.SECONDS_PER_ROUND = 0.05  # There are many rows.
    rows = [("work", "G products/s", "beside", "its rate", "ratio", "target")]
    for works in (w8a8, fp8_layers, sixteen_bits, designs, convolution_rows):
        rows += [measure(work, backend) for work in works(backend)]
    print(*columns(rows, indent=""), sep="\n")


if __name__ == "__main__":
    main()
