"""cocotb tests for both example blocks. run_cocotb.py starts them."""

import random
from itertools import islice

import cocotb
from cocotb.clock import Clock
from cocotb.triggers import ClockCycles, RisingEdge

from ascend_sim.cocotb import ROUND_MODES, ModelScoreboard, SetScoreboard

STALL_SHARE = 0.1
TIMEOUT_CYCLES = 1000
RANDOM_ELEMENTS = 2000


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
        offered = offered or (element is not None and random.random() >= STALL_SHARE)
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


def random_casts(scoreboard):
    while True:
        x = random.getrandbits(1) << 31 | random.randint(100, 145) << 23 | random.getrandbits(23)
        mode, saturate = random.choice(["round", "hybrid"]), random.choice([False, True])
        scoreboard.expect({"x": x}, dtype="hifloat8", round_mode=mode, saturate=saturate)
        yield {"in_x": x, "in_round_mode": ROUND_MODES[mode], "in_saturate": saturate}


def random_dequants(scoreboard):
    while True:
        acc = random.choice([1, -1]) * random.getrandbits(random.randint(1, 31)) & 0xFFFF_FFFF
        word = random.getrandbits(33) << 31 | random.randint(90, 130) << 23 | random.getrandbits(23)
        relu, saturate = random.choice([False, True]), random.choice([False, True])
        scoreboard.expect({"acc": acc, "scale": word}, dtype="float16", relu=relu, saturate=saturate)
        yield {"in_acc": acc, "in_scale": word, "in_relu": relu, "in_saturate": saturate}


# For each block: its operator, its cases in the bringup suite, its input types, and random stimulus.
BLOCKS = {
    "f32_to_hifloat8": ("cast", "cast-float32-to-hifloat8-*", {"x": "float32"}, random_casts),
    "dequant_i32_to_f16": (
        "fixpipe",
        "fixpipe-int32-to-float16-*",
        {"acc": "int32", "scale": "uint64"},
        random_dequants,
    ),
}


@cocotb.test()
async def vector_set(dut):
    op, cases, _, _ = BLOCKS[dut._name]
    with SetScoreboard(cocotb.plusargs["set"], op, case=cases, dump="dump") as scoreboard:
        await stream(dut, scoreboard.stimulus(), scoreboard)
    cocotb.log.info(scoreboard.report)


@cocotb.test()
async def live_model(dut):
    op, _, dtypes, random_stimulus = BLOCKS[dut._name]
    with ModelScoreboard(op, dtypes, out="live_set", dump="live_dump", at_least=RANDOM_ELEMENTS) as scoreboard:
        await stream(dut, islice(random_stimulus(scoreboard), RANDOM_ELEMENTS), scoreboard)
    cocotb.log.info(scoreboard.report)
