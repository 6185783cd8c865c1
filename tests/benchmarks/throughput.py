"""Throughput of the public calls, beside a peer on the same data; and what other readings and a mask cost them."""

import argparse
import functools
import math
import os
import platform
import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import en_dtypes
import ml_dtypes
import numpy as np
import torch

import ascend_sim as sim
from ascend_sim.base.phrases import columns
from ascend_sim.chips.questions import QUESTIONS
from ascend_sim.operators import bind

ROUNDS, SECONDS_PER_ROUND = 5, 0.3
READINGS_TARGET, MASK_TARGET = 2, 5  # times the default's time, at most
RANDOM = np.random.default_rng(0)
CONV = {"dtype": "float16", "strides": (1,) * 5, "pads": (1,) * 6}


@dataclass
class Work:
    title: str
    op: str
    inputs: dict
    attrs: dict
    peers: dict[str, Callable] = field(default_factory=dict)  # the first is the one to beat
    target: float | None = None
    chip: object = "ascend950"


def normal(shape, dtype):
    return RANDOM.standard_normal(shape, np.float32).astype(dtype)


def casts():
    x = normal(1 << 24, np.float32)
    tensor, codes = torch.from_numpy(x), torch.from_numpy(x.view(np.int32))
    copy = {"a narrowing copy": lambda: codes.to(torch.uint8)}
    peer = {"torch .to(float8_e4m3fn)": lambda: tensor.to(torch.float8_e4m3fn)}
    yield Work("16M float32 to e4m3", "cast", {"x": x}, {"dtype": "e4m3", "saturate": False}, peer | copy, 2)
    peer = {"en_dtypes astype": lambda: x.astype(en_dtypes.hifloat8)}
    yield Work("16M float32 to hifloat8", "cast", {"x": x}, {"dtype": "hifloat8", "saturate": False}, peer | copy, 25)


def block_quantization():
    x = normal((4096, 4096), ml_dtypes.bfloat16)
    codes = torch.from_numpy(x.view(np.int16))

    def eager():
        blocks = codes.view(torch.bfloat16).float().view(4096, -1, 128)
        scale = blocks.abs().amax(-1, keepdim=True) / 448
        return (blocks / scale).clamp(-448, 448).to(torch.float8_e4m3fn), scale

    peers = {"eager torch": eager, "a narrowing copy": lambda: codes.to(torch.uint8)}
    yield Work("4096x4096 bfloat16 block quantization", "dynamic_block_quant", {"x": x}, {"dst_type": 36}, peers, 10)


def layer_quantizers():
    x = normal((4096, 4096), ml_dtypes.bfloat16)
    tensor = torch.from_numpy(x.view(np.int16)).view(torch.bfloat16)

    def by_row():
        rows = tensor.float()
        scale = rows.abs().amax(-1, keepdim=True) * (1 / 127)
        return (rows / scale).round().clamp(-128, 127).to(torch.int8), scale

    def microscaled():
        blocks = tensor.float().view(4096, -1, 32)
        codes = ((blocks.abs().amax(-1, keepdim=True).view(torch.int32) >> 23) - 8).clamp(min=0)
        return (blocks * torch.exp2(127 - codes)).clamp(-448, 448).to(torch.float8_e4m3fn), codes.to(torch.uint8)

    for op, attrs, eager in (("dynamic_quant", {}, by_row), ("dynamic_mx_quant", {"dst_type": 36}, microscaled)):
        assert eager()[0].view(torch.uint8).numpy().tobytes() == getattr(sim, op)(x, **attrs)[0].tobytes()
        yield Work(f"4096x4096 bfloat16 {op}", op, {"x": x}, attrs, {"eager torch": eager}, 10)


def without_sums():
    """On 4096x4096 elements. A target is that for other readings."""
    floats = normal((4096, 4096), np.float32)
    halves, sums, codes = floats.astype(ml_dtypes.bfloat16), np.int32(floats * 3e5), np.int8(floats * 20)
    scale = RANDOM.uniform(20, 40, 4096).astype(np.float32)
    words = sim.trans_quant_param_v2(scale * 4e-6)
    for title, op, inputs, attrs in (
        ("float32 to e4m3", "cast", {"x": floats}, {"dtype": "e4m3", "saturate": False}),
        ("float32 to float16", "cast", {"x": floats}, {"dtype": "float16", "saturate": False}),
        ("int32 to float16", "fixpipe", {"acc": sums, "scale": words}, {"dtype": "float16"}),
        ("int32 to float16, ReLU", "fixpipe", {"acc": sums, "scale": words[:1]}, {"dtype": "float16", "relu": True}),
        ("int32 to int8", "fixpipe", {"acc": sums, "scale": words}, {"dtype": "int8"}),
        ("float32 to bfloat16", "fixpipe", {"acc": floats}, {"dtype": "bfloat16"}),
        ("bfloat16 to e4m3", "dynamic_block_quant", {"x": halves}, {"dst_type": 36}),
    ):
        yield Work(f"{op}, {title}", op, inputs, attrs, target=READINGS_TARGET)
    yield Work("dynamic_quant", "dynamic_quant", {"x": halves}, {})
    yield Work("dynamic_quant_v2", "dynamic_quant_v2", {"x": halves}, {})
    yield Work("the same on ascend910b", "dynamic_quant_v2", {"x": halves}, {}, chip="ascend910b")
    yield Work("dynamic_mx_quant", "dynamic_mx_quant", {"x": halves}, {"dst_type": 36})
    yield Work("ascend_quant_v2", "ascend_quant_v2", {"x": floats, "scale": scale, "offset": scale / 9}, {})
    yield Work("quantize", "quantize", {"x": floats, "scales": 1 / scale}, {"dtype": "int8", "axis": 1})
    yield Work("ascend_anti_quant_v2", "ascend_anti_quant_v2", {"x": codes, "scale": scale}, {})
    inputs = {"x": sums, "weight_scale": scale * 1e-4, "activate_scale": scale * 1e-2, "bias": scale}
    yield Work("dequant_bias", "dequant_bias", inputs, {"output_dtype": 1})
    inputs = dict(zip(("x", "mxscale"), sim.dynamic_mx_quant(halves, dst_type=36), strict=True))
    yield Work("anti_mx_quant", "anti_mx_quant", inputs, {})


def convolutions():
    scale = sim.trans_quant_param_v2(np.full(64, 2.0**-10, np.float32))
    x, weights = (RANDOM.integers(-128, 128, shape, np.int8) for shape in ((1, 64, 16, 56, 56), (64, 64, 3, 3, 3)))
    floats = [torch.from_numpy(tensor).float() for tensor in (x, weights)]
    with warnings.catch_warnings(action="ignore"):  # torch calls its quantized tensors deprecated
        quantized = torch.ao.nn.quantized.Conv3d(64, 64, 3, padding=1)
        quantized.set_weight_bias(torch.quantize_per_tensor(floats[1], 1, 0, torch.qint8), None)
        codes = torch.quantize_per_tensor(floats[0], 1, 128, torch.quint8)
    peers = {
        "torch float32 conv3d": lambda: torch.conv3d(*floats, padding=1),
        "torch quantized conv3d": lambda: quantized(codes),
    }
    yield Work("int8 convolution", "quant_conv3d", {"x": x, "filter": weights, "scale": scale}, CONV, peers, 2)

    x, weights = (normal(shape, ml_dtypes.float8_e4m3fn) for shape in ((1, 64, 8, 28, 28), (64, 64, 3, 3, 3)))
    doubles = [torch.from_numpy(tensor.astype(np.float64)) for tensor in (x, weights)]
    peers = {"torch float64 conv3d": lambda: torch.conv3d(*doubles, padding=1)}
    yield Work("e4m3 convolution", "quant_conv3d", {"x": x, "filter": weights, "scale": scale}, CONV, peers, 1)


def matrix_products():
    threads = torch.get_num_threads()
    from tests.peers.mmasim_device import UNITS, mmasim_mmad

    torch.set_num_threads(threads)  # which that import lowers
    a, b = (normal((256, 256), ml_dtypes.float8_e4m3fn) for _ in "ab")
    peers = {"mmasim, Hopper": lambda: mmasim_mmad("hopper", a, b)}
    hopper = sim.load_chip("ascend950").with_accumulators(float8=UNITS["hopper"])
    yield Work("e4m3 mmad, 256^3", "mmad", {"a": a, "b": b}, {}, peers)
    yield Work("e4m3 mmad, 256^3, Hopper's design", "mmad", {"a": a, "b": b}, {}, peers, chip=hopper)


def best_times(functions, seconds_per_round=SECONDS_PER_ROUND):
    """Rounds take turns, so that a busy moment on the host does not favour one side."""
    best = [math.inf] * len(functions)
    for _ in range(ROUNDS):
        for place, function in enumerate(functions):
            end = (now := time.perf_counter()) + seconds_per_round
            while now < end:
                start = time.perf_counter()
                function()
                best[place] = min(best[place], (now := time.perf_counter()) - start)
    return best


def measure(work, backend):
    """The table's rows for one work. A rate counts elements, or products where there is a sum."""
    arguments = work.inputs | work.attrs | {"chip": work.chip, "backend": backend}
    calls = [lambda: getattr(sim, work.op)(**arguments), lambda: sim.settled(work.op, **arguments)]
    own, mask, *others = best_times([*calls, *work.peers.values()])
    amount = bind(work.op, work.inputs, work.attrs).work / 1e9
    first = (work.title, f"{amount / own:.3g}", f"{amount / mask:.3g}", f"{work.target}x" if work.target else "")
    for (peer, _), seconds in zip(work.peers.items(), others, strict=True):
        yield (*first[:3], peer, f"{amount / seconds:.3g}", f"{seconds / own:.1f}x", first[3])
        first = ("",) * 4


def measure_against_the_default(work, backend):
    """The two other profiles give every question its second reading, and its last."""
    chip, arguments = sim.load_chip(work.chip), work.inputs | work.attrs | {"backend": backend}
    others = [chip.with_readings(**{name: list(q.readings)[at] for name, q in QUESTIONS.items()}) for at in (1, -1)]
    calls = [functools.partial(getattr(sim, work.op), **arguments, chip=each) for each in (chip, *others)]
    own, *changed, mask = best_times([*calls, lambda: sim.settled(work.op, **arguments, chip=chip)], 0.04)
    ratios = f"{max(changed) / own:.1f}x", f"{work.target}x" if work.target else "", f"{mask / own:.1f}x"
    return (
        work.title,
        f"{bind(work.op, work.inputs, work.attrs, chip).work / 1e9 / own:.3g}",
        *ratios,
        f"{MASK_TARGET}x",
    )


def processor():
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    return next((line.partition(": ")[2] for line in lines if line.startswith("model name")), platform.machine())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--backend", default=sim.backends()[-1], choices=sim.backends())
    backend = parser.parse_args().backend
    print(f"{processor()}, {len(os.sched_getaffinity(0))} CPUs, {backend}, torch {torch.__version__}")
    rows = [("work", "G/s", "mask G/s", "peer", "peer G/s", "ratio", "target")]
    for works in (casts, block_quantization, layer_quantizers, convolutions, matrix_products):
        rows += [row for work in works() for row in measure(work, backend)]
    print(*columns(rows, indent=""), sep="\n", end="\n\n")
    rows = [("4096x4096, in times the default's time", "G/s", "other readings", "target", "mask", "target")]
    rows += [measure_against_the_default(work, backend) for work in without_sums()]
    print(*columns(rows, indent=""), sep="\n")


if __name__ == "__main__":
    main()
