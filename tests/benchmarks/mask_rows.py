"""The time of `sim.settled` beside that of the operator, for those that have a sum. Both may use every core."""

import argparse
import os

import ml_dtypes
import numpy as np

import ascend_sim as sim
from ascend_sim.base.phrases import columns
from tests.benchmarks.throughput import CONV, RANDOM, Work, best_times, convolutions, normal, processor

TARGET = 5
TOKENS, WIDTH = 128, 4096
E4M3 = ml_dtypes.float8_e4m3fn


def layers():
    """Weights are stored as (n, k), as in a checkpoint."""
    x, weight = (normal((rows, WIDTH), ml_dtypes.bfloat16) for rows in (TOKENS, WIDTH))

    def layer(title, quantizer, chip="ascend950", **attrs):
        (x1, tokens), (x2, scale) = quantizer(x), quantizer(weight)
        inputs = {"x1": x1, "x2": x2, "scale": scale, "pertoken_scale": tokens}
        return Work(title, "quant_batch_matmul", inputs, {"dtype": "bfloat16", "transpose_x2": True} | attrs, chip=chip)

    yield layer("W8A8 layer, per token", sim.dynamic_quant)
    yield layer("the same on ascend910b", sim.dynamic_quant, "ascend910b")
    yield layer("e4m3 layer, per token", lambda each: sim.dynamic_quant(each, dst_type=36))
    yield layer(
        "e4m3 layer, in blocks",
        lambda each: sim.dynamic_block_quant(each, dst_type=36, row_block_size=128 if each is weight else 1),
    )
    yield (mx := layer("MXFP8 layer", lambda each: sim.dynamic_mx_quant(each, dst_type=36)))
    a, b, b_scale, a_scale = mx.inputs.values()
    inputs = {"a": a, "b": b.T.copy(), "a_scale": a_scale, "b_scale": b_scale.swapaxes(0, 1).copy()}
    yield Work("e4m3 mmad_mx", "mmad_mx", inputs, {})


def matrix_products():
    shapes = (TOKENS, WIDTH), (WIDTH, WIDTH)
    yield Work(
        "int8 mmad",
        "mmad",
        {name: RANDOM.integers(-128, 128, shape, np.int8) for name, shape in zip("ab", shapes, strict=True)},
        {},
    )
    for name in ("e4m3", "bfloat16", "float16"):
        inputs = {side: normal(shape, sim.dtype(name)) for side, shape in zip("ab", shapes, strict=True)}
        yield Work(f"{name} mmad", "mmad", inputs, {})
    yield Work("the same on ascend910b", "mmad", inputs, {}, chip="ascend910b")
    inputs = {"a": normal((TOKENS, 1024), np.float32), "b": normal((1024, 256), np.float32)}
    yield Work("HF32 mmad, 128x1024x256", "mmad", inputs, {"hf32": "rint"})
    yield Work("float32 mmad, 128x1024x256", "mmad", inputs, {})
    yield Work("the same on ascend910b", "mmad", inputs, {}, chip="ascend910b")


def depthwise():
    x, weights = (normal(shape, E4M3) for shape in ((1, 64, 8, 28, 28), (64, 1, 3, 3, 3)))
    inputs = {"x": x, "filter": weights, "scale": sim.trans_quant_param_v2(np.full(64, 2.0**-10, np.float32))}
    yield Work("depthwise e4m3 convolution", "quant_conv3d", inputs, CONV | {"groups": 64})


def measure(work, backend):
    arguments = work.inputs | work.attrs | {"chip": work.chip, "backend": backend}
    settled = sim.settled(work.op, **arguments)["y"].mean()
    own, mask = best_times([lambda: getattr(sim, work.op)(**arguments), lambda: sim.settled(work.op, **arguments)])
    verdict = "met" if mask <= TARGET * own else "missed"
    return work.title, f"{settled:.1%}", f"{own * 1e3:.1f}", f"{mask * 1e3:.1f}", f"{mask / own:.1f}x", verdict


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--backend", default=sim.backends()[-1], choices=sim.backends())
    backend = parser.parse_args().backend
    print(f"{processor()}, {len(os.sched_getaffinity(0))} CPUs, {backend}; {TOKENS}x{WIDTH}x{WIDTH} unless named")
    rows = [("work", "settled", "operator ms", "mask ms", "ratio", f"target {TARGET}x")]
    rows += [measure(work, backend) for works in (layers, matrix_products, convolutions, depthwise) for work in works()]
    print(*columns(rows, indent=""), sep="\n")


if __name__ == "__main__":
    main()
