"""cocotb tests for the example blocks. run_cocotb.py starts them."""

import random
from fnmatch import fnmatchcase

import cocotb
import numpy as np
from cocotb.clock import Clock
from cocotb.triggers import ClockCycles, RisingEdge

from ascend_sim import open_set
from ascend_sim.cocotb import ROUND_MODES, ModelScoreboard, SetScoreboard

STALL_SHARE = 0.1
TIMEOUT_CYCLES = 1000
RANDOM_ELEMENTS = 2000
RANDOM_PRODUCTS = 10


async def stream(dut, stimulus, scoreboard):
    """Send each set of port values, with stalls on both sides, and give every result to the scoreboard."""
    dut.rst_n.value = dut.in_valid.value = dut.out_ready.value = 0
    Clock(dut.clk, 10, "ns").start(start_high=False)
    await ClockCycles(dut.clk, 2)
    dut.rst_n.value = 1

    edge = RisingEdge(dut.clk)
    driven = {}
    element, offered, waited = next(stimulus, None), False, 0
    while waited < TIMEOUT_CYCLES:
        if element == {}:  # the next beat waits for a result
            element = next(stimulus, None)
        offered = offered or (bool(element) and random.random() >= STALL_SHARE)
        ready = random.random() >= STALL_SHARE
        for port, value in {**(element if offered else {}), "in_valid": offered, "out_ready": ready}.items():
            if driven.get(port) != value:  # writes are what cocotb spends its time on
                dut[port].value = driven[port] = int(value)
        await edge
        waited += 1
        # bool() raises on an x or a z.
        in_ready, out_valid = bool(dut.in_ready.value), bool(dut.out_valid.value)
        if out_valid and ready:
            scoreboard.observe(dut.out_y.value)
            waited = 0
        if in_ready and offered:
            element, offered, waited = next(stimulus, None), False, 0


def random_casts(scoreboard, _):
    for _ in range(RANDOM_ELEMENTS):
        x = random.getrandbits(1) << 31 | random.randint(100, 145) << 23 | random.getrandbits(23)
        mode, saturate = random.choice(["round", "hybrid"]), random.choice([False, True])
        scoreboard.expect({"x": x}, dtype="hifloat8", round_mode=mode, saturate=saturate)
        yield {"in_x": x, "in_round_mode": ROUND_MODES[mode], "in_saturate": saturate}


def random_acc():
    return random.choice([1, -1]) * random.getrandbits(random.randint(1, 31)) & 0xFFFF_FFFF


def random_word():
    return random.getrandbits(33) << 31 | random.randint(90, 130) << 23 | random.getrandbits(23)


def random_dequants(scoreboard, _):
    for _ in range(RANDOM_ELEMENTS):
        acc, word = random_acc(), random_word()
        relu, saturate = random.choice([False, True]), random.choice([False, True])
        scoreboard.expect({"acc": acc, "scale": word}, dtype="float16", relu=relu, saturate=saturate)
        yield {"in_acc": acc, "in_scale": word, "in_relu": relu, "in_saturate": saturate}


def random_rows(scoreboard, block):
    """Rows of 25, so that each has a tail."""
    for relu in (False, True):
        acc = [[random_acc() for _ in range(25)] for _ in range(RANDOM_ELEMENTS // 50)]
        codes = {"acc": acc, "scale": [random_word() for _ in range(25)]}
        yield from scoreboard.stimulus(codes, {"dtype": "float16", "relu": relu}, **block)


def random_products(scoreboard, block):
    """Every other product goes on from its own partial sums, as when K is cut into several instructions."""
    rng = np.random.default_rng(random.getrandbits(32))
    for number in range(RANDOM_PRODUCTS):
        m, k, n = rng.integers(1, (8, 70, 8))
        tensors = {"a": np.float16(rng.normal(size=(m, k))), "b": np.float16(rng.normal(size=(k, n)))}
        tensors["bias"] = np.float32(rng.normal(size=n))
        yield from scoreboard.stimulus(tensors, chain=number % 2, **block)


DEQUANT = "fixpipe", ["fixpipe-int32-to-float16-*"], {"acc": "int32", "scale": "uint64"}
# For each block: its operator, its cases in the bringup suite, its input types, random stimulus, and its shape.
BLOCKS = {
    "f32_to_hifloat8": ("cast", ["cast-float32-to-hifloat8-*"], {"x": "float32"}, random_casts, {}),
    "dequant_i32_to_f16": (*DEQUANT, random_dequants, {}),
    "dequant_lanes": (*DEQUANT, random_rows, {"lanes": 4}),
    "cube_lane_group": (
        "mmad",
        ["mmad-int8-*", "mmad-float16-*"],
        {"a": "float16", "b": "float16", "bias": "float32"},
        random_products,
        {"rows": 2, "columns": 2, "type_ports": True},
    ),
}


@cocotb.test()
async def vector_set(dut):
    op, globs, _, _, block = BLOCKS[dut._name]
    folder = cocotb.plusargs["set"]
    # A scoreboard refuses a glob that matches nothing, and a set may hold only some of the block's types.
    names = [case.name for case in open_set(folder).select(op)]
    present = [glob for glob in globs if any(fnmatchcase(name, glob) for name in names)]
    with SetScoreboard(folder, op, case=present or globs, dump="dump") as scoreboard:
        await stream(dut, scoreboard.stimulus(**block), scoreboard)
    cocotb.log.info(scoreboard.report)


@cocotb.test()
async def live_model(dut):
    op, _, dtypes, random_stimulus, block = BLOCKS[dut._name]
    with ModelScoreboard(op, dtypes, out="live_set", dump="live_dump") as scoreboard:
        stimulus = random_stimulus(scoreboard, block)
        await stream(dut, stimulus, scoreboard)
        assert next(stimulus, None) is None, "the block stopped taking inputs"
    cocotb.log.info(scoreboard.report)
