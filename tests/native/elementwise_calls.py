"""Calls that reach every loop of the element-wise kernels, and a way to run one on buffers of the test's own."""

import functools
from contextlib import nullcontext
from dataclasses import replace

import numpy as np

import ascend_sim as sim
from ascend_sim.chips.chip import ASCEND910B, ASCEND950, FIXPIPE_MODES
from ascend_sim.native._c_ref import ffi, lib
from ascend_sim.native.binding import chip_struct, constant, profile_struct
from ascend_sim.numbers.dtypes import code_dtype, codes_of, from_codes
from ascend_sim.numbers.formats import FLOAT32, UINT8, format_named
from ascend_sim.operators import bind
from ascend_sim.operators.cast.operator import round_modes
from tests import c_requests
from tests.random_calls import assert_same_codes, choose, tensor, words

KERNELS = [name.removeprefix("c-") for name in sim.backends()[1:]]
LENGTHS = (1, 3, 15, 16, 17, 31, 33, 63, 64, 65, 127, 128, 129, 511, 512, 513, 577, 1025, 2049, 4161)
MIN_SCALES = (0.0, 1.0, 0.03, 700.0, 1e-40, 1e38, 2.0**126, -0.0, np.inf, np.nan)
BOTH = (False, True)
_GUARD, _GUARD_BYTES = 0xA5, 256


def every_code(fmt):
    return from_codes(np.arange(1 << fmt.bits).astype(code_dtype(fmt)), fmt)


@functools.cache
def float32_boundaries():
    """Every sign and exponent, with a fraction on or beside a tie or a value at each place, and random fractions."""
    rng = np.random.default_rng(0)
    steps = [np.arange(32) << 18, *(np.array([1, 2, 3, -1, -2, -3]) << place for place in range(12, 18))]
    fractions = np.r_[(np.concatenate(steps)[:, None] + [-1, 0, 1]).ravel(), rng.integers(0, 1 << 23, 20)] % (1 << 23)
    return from_codes((np.arange(512)[:, None] << 23 | fractions).astype(np.uint32).ravel(), FLOAT32)


def cast_attributes(source):
    for target in map(format_named, ASCEND950.features.casts[source.name]):
        if source.bits <= 8 or target.is_float:
            for mode in round_modes(source, target):
                yield from ({"dtype": target.name, "round_mode": mode, "saturate": saturate} for saturate in BOTH)


def casts(rng, length):
    for source in map(format_named, ("float32", "float16", "bfloat16", "hifloat8", "int8")):
        x = tensor(rng, source, (length,))
        yield from (bind("cast", {"x": x}, attrs, ASCEND950) for attrs in cast_attributes(source))


def packings(rng, length):
    scale, offset = tensor(rng, FLOAT32, (length,)), tensor(rng, FLOAT32, (length,))
    for inputs in ({"scale": scale}, {"scale": scale, "offset": offset}):
        yield from (bind("trans_quant_param_v2", inputs, {"round_mode": mode}, ASCEND950) for mode in (0, 1))


def fixpipe_modes():
    for chip in (ASCEND950, ASCEND910B):
        for mode in FIXPIPE_MODES:
            if mode.name in chip.features.fixpipe_modes:
                yield from ((chip, mode, {"dtype": target, "round_mode": mode.round_mode}) for target in mode.targets)


def fixpipes(rng, length):
    for chip, mode, attrs in fixpipe_modes():
        acc = tensor(rng, format_named(mode.source), (choose(rng, [1, 2, 3 + 1100 // length]), length))
        for scale in (words(rng, 1), words(rng, length)) if mode.scaled else (None,):
            flags = {"relu": choose(rng, BOTH), "saturate": choose(rng, BOTH)}
            yield bind("fixpipe", {"acc": acc, "scale": scale}, attrs | flags, chip)


def block_quant_modes():
    for chip in (ASCEND950, ASCEND910B):
        for source in chip.features.block_quant.sources:
            for target in chip.features.block_quant.targets:
                mode = "round" if target == "hifloat8" else "rint"
                yield chip, format_named(source), {"dst_type": target, "round_mode": mode}


def block_quants(rng, length):
    for chip, source, attrs in block_quant_modes():
        features = chip.features.block_quant
        rows = choose(rng, [1, choose(rng, features.row_block_sizes)])
        attrs |= {"row_block_size": rows, "col_block_size": choose(rng, features.col_block_sizes)}
        attrs["min_scale"] = choose(rng, [0.0, choose(rng, MIN_SCALES)])
        attrs["dst_type_max"] = choose(rng, [0, 15, 56, 224]) if attrs["dst_type"] == "hifloat8" else 0
        shape = (2, rows + 2 if rows * length < 20_000 else 3, length)
        yield bind("dynamic_block_quant", {"x": tensor(rng, source, shape)}, attrs, chip)


def blocks_of_every_size(rng, source, cols):
    """A block for each exponent and for the special values, whose other elements lie within reach of the largest."""
    largest = codes_of(every_code(source))[: 1 << 15 : 32] if source.bits == 16 else np.arange(0, 1 << 31, 1 << 21)
    largest = largest.astype(np.int64)[:, None]
    largest += rng.integers(0, largest[1], largest.shape) * rng.integers(0, 2, largest.shape)
    below = rng.integers(0, 1 << (source.bits - 3), (len(largest), cols)) >> rng.integers(0, 6, cols)
    below[:, 0] = 0
    signs = rng.integers(0, 2, below.shape) << (source.bits - 1)
    return from_codes((np.maximum(largest - below, 0) | signs).astype(code_dtype(source)), source)


FAMILIES = (casts, packings, fixpipes, block_quants)


@functools.cache
def samples():
    """Calls with the model's outputs, on data where a host's rounding, flushing or approximate division would show."""
    rng = np.random.default_rng(7)
    calls = [call for family in FAMILIES for call in family(rng, 700)]
    floats = rng.choice(float32_boundaries(), (8, 512))
    calls += [bind("cast", {"x": floats}, attrs, ASCEND950) for attrs in cast_attributes(FLOAT32)]
    for chip, mode, attrs in fixpipe_modes():
        inputs = {"acc": floats.view(mode.source), "scale": words(rng, 512) if mode.scaled else None}
        calls.append(bind("fixpipe", inputs, attrs, chip))
    for chip, source, attrs in block_quant_modes():
        calls.append(bind("dynamic_block_quant", {"x": blocks_of_every_size(rng, source, 128)[::3]}, attrs, chip))
    return [(call, call.run("numpy")) for call in calls]


def assert_gives_the_models_bits(run):
    for call, expected in samples():
        assert_same_codes(call, run(call), expected)


def _misaligned(size, skew):
    """`size` bytes between guards, at `skew` bytes past a cache line; and the whole allocation."""
    whole = np.full(size + 2 * _GUARD_BYTES + 128, _GUARD, np.uint8)
    start = _GUARD_BYTES + -whole.ctypes.data % 64 + skew
    return whole[start : start + size], whole


def run_guarded(call, kernel, skew, surrounding=nullcontext, as_mask=False):
    """The call's outputs or their masks, from the C on misaligned buffers. Nothing else may be written."""

    def serve(request, *_):
        name = f"asim_{request.function}"
        if as_mask:
            name = name.removesuffix("_with") + "_settled"
            request = replace(request, outputs=[y._replace(format=UINT8) for y in request.outputs])
        inputs = [ffi.NULL] * len(request.inputs)
        for i, codes in enumerate(request.inputs):
            if codes is not None:
                copy, _ = _misaligned(codes.nbytes, skew)
                copy[:] = np.frombuffer(codes.tobytes(), np.uint8)
                inputs[i] = ffi.from_buffer(copy)
        outputs = [_misaligned(y.size * code_dtype(y.format).itemsize, skew) for y in request.outputs]

        function = getattr(lib, f"{name}_on", None) or getattr(lib, name)
        kinds = ffi.typeof(function).args
        setup = [constant("kernel", kernel)] if kinds[0].kind == "primitive" else []
        if request.chip:
            setup.append((chip_struct if kinds[len(setup)].cname == "asim_chip *" else profile_struct)(request.chip))
        if request.config:
            fields = ffi.new("uint32_t[]", [int(field) for field in request.config])
            setup.append(ffi.cast(kinds[len(setup)], fields))
        arguments = [*request.numbers, *inputs]
        if request.function == "fixpipe":  # the number of words follows the accumulator
            arguments[2:4] = arguments[3], arguments[2]
        arguments = [*setup, *arguments, *(ffi.from_buffer(y) for y, _ in outputs), *[ffi.NULL] * as_mask]
        with surrounding():
            status = function(*arguments)
        assert status == lib.ASIM_OK

        results = []
        for (y, whole), (fmt, shape) in zip(outputs, request.outputs, strict=True):
            results.append(y.copy().view(code_dtype(fmt)).reshape(shape))
            y[:] = _GUARD
            assert (whole == _GUARD).all(), f"{request.function} wrote outside its output"
        return results

    return c_requests.compute(call, serve)
