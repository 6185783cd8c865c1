"""The time to check a trace of 1,000 small calls, beside that of computing them with their masks."""

import time

import numpy as np

import ascend_sim as sim
from ascend_sim.base.phrases import columns
from ascend_sim.operators import operator_named
from ascend_sim.traces.trace import Trace

CALLS = 1000


def calls():
    """Quantizers and int8 matmuls by turns, on 16 tokens of 256 features."""
    random = np.random.default_rng(0)
    weight = random.integers(-128, 128, (256, 256), np.int8)
    for _ in range(CALLS // 2):
        x = random.standard_normal((16, 256)).astype(np.float16)
        yield "dynamic_quant", {"x": x}
        yield "mmad", {"a": sim.dynamic_quant(x)[0], "b": weight}


def seconds(work):
    best = float("inf")
    for _ in range(3):
        start = time.perf_counter()
        work()
        best = min(best, time.perf_counter() - start)
    return f"{best:.2f} s"


def main():
    listed, trace = list(calls()), Trace()
    for op, inputs in listed:
        trace.add(op, op, inputs, {}, dict(zip(*outputs(op, inputs), strict=True)))
    assert len(trace.calls) == CALLS
    assert trace.check().passed
    computing = seconds(lambda: [(outputs(op, inputs), sim.settled(op, *inputs.values())) for op, inputs in listed])
    row = (f"a trace of {CALLS:,} calls", computing, seconds(trace.check))
    print(*columns([("case", "computing, with masks", "check"), row], indent=""), sep="\n")


def outputs(op, inputs):
    call = operator_named(op).bind(inputs, {})
    return call.outputs, call.results(None)


if __name__ == "__main__":
    main()
