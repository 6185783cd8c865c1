"""Calls of Mmad and the convolution, with data on both sides of each condition of the fast kernels."""

import functools
from contextlib import nullcontext

import numpy as np

import ascend_sim as sim
from ascend_sim.chips.chip import ASCEND910B, ASCEND950
from ascend_sim.chips.designs import DESIGN_CHOICES, KNOWN_DESIGNS
from ascend_sim.datapath.codec import encode
from ascend_sim.native._c_ref import ffi, lib
from ascend_sim.native.binding import constant, profile_struct, struct
from ascend_sim.numbers.dtypes import code_dtype, from_codes
from ascend_sim.numbers.formats import BFLOAT16, E4M3, E5M2, E8M0, FLOAT16, FLOAT32, HIFLOAT8, INT4, INT8, INT32, UINT64
from ascend_sim.operators import bind
from ascend_sim.operators.quant_conv3d.operator import CONV_TARGETS
from ascend_sim.stimulus.numbers import special_codes
from tests import c_requests
from tests.random_calls import assert_same_codes, choose, random_design, tensor, words

FLOAT_PAIRS = [(E4M3, E4M3), (E4M3, E5M2), (E5M2, E4M3), *((fmt, fmt) for fmt in (E5M2, HIFLOAT8, FLOAT16, BFLOAT16))]
PAIRS = [(INT8, INT8), (INT4, INT4), *FLOAT_PAIRS]
# The exponents of the least and greatest values that the kernels take.
EXPONENTS = {E4M3: (-9, 8), E5M2: (-16, 15), HIFLOAT8: (-22, 15), FLOAT16: (-24, 15)}
EXPONENTS |= dict.fromkeys([BFLOAT16, FLOAT32], (-32, 31))
LAYER_KINDS = ["int8", "token", "blocks", "mx"]
GUARD, GUARD_BYTES = 0xA5, 256


def _signs(rng, shape):
    return rng.choice([-1.0, 1.0], shape)


def _normal(rng, shape, low, high):
    return rng.normal(size=shape) * 2.0 ** choose(rng, [0, 0, high - 1, rng.integers(low, high)])


def _some_binades(rng, shape, low, high):
    top = rng.integers(low, high + 1)
    exponents = rng.integers(max(low, top - rng.integers(16)), top + 1, shape)
    return _signs(rng, shape) * rng.uniform(1, 2, shape) * 2.0**exponents


def _every_binade(rng, shape, low, high):
    return _signs(rng, shape) * rng.uniform(1, 1.9, shape) * 2.0 ** rng.integers(low, high + 1, shape)


def _two_magnitudes(rng, shape, low, high):
    """The large ones often cancel, and so show whether the small ones were cut."""
    top = rng.integers(low + 6, high + 1)
    large, small = choose(rng, [1, 1.5, 1.75]) * 2.0**top, 2.0 ** max(low, top - rng.integers(8, 17))
    return _signs(rng, shape) * np.where(rng.random(shape) < 0.2, large, small)


def _one_sign(rng, shape, low, high):
    """Sums that carry into every spare bit."""
    return choose(rng, [-1, 1]) * np.where(rng.random(shape) < 0.9, 15, 2.0**-8) * 2.0 ** rng.integers(-1, 5)


def operand(rng, fmt, shape):
    if not fmt.is_float:
        low, high = fmt.integer_range
        choices = choose(rng, [np.arange(low, high + 1), np.arange(low, high + 1), [low, high], [low], [high]])
        return encode(rng.choice(choices, shape), fmt)
    kind = choose(rng, [_normal, _some_binades, _every_binade, _two_magnitudes, _one_sign])
    present = rng.random(shape) < choose(rng, [1, 1, 0.5, 0.05])
    codes = encode(kind(rng, shape, *EXPONENTS[fmt]) * present, fmt, saturate=True)
    for _ in range(choose(rng, [0, 0, 0, 1, 6]) if codes.size else 0):
        wild = choose(rng, [*special_codes(fmt), *rng.integers(1 << fmt.bits, size=3)])
        codes.flat[rng.integers(codes.size)] = wild
    return codes


def biases(rng, fmt, count):
    if rng.random() < 0.3:
        return None
    if not fmt.is_float:
        largest = choose(rng, [1000, 1 << 30, 1 << 30, 1 << 31])
        return from_codes(encode(rng.integers(-largest, largest, count), INT32), INT32)
    reach = choose(rng, [1, 20, 20, 66, 140])
    codes = encode(rng.normal(size=count) * 2.0 ** rng.integers(-reach, reach, count), FLOAT32)
    specials = rng.choice(np.array(special_codes(FLOAT32), np.uint32), count)
    return from_codes(np.where(rng.random(count) < choose(rng, [0, 0, 0.1]), specials, codes), FLOAT32)


def mmad_of(pair, a, b, bias=None):
    """a and b are codes."""
    a, b = (from_codes(np.asarray(codes, code_dtype(fmt)), fmt) for codes, fmt in zip((a, b), pair, strict=True))
    return bind("mmad", {"a": a, "b": b, "bias": bias}, {}, ASCEND910B if pair[0] == INT4 else ASCEND950)


def mmad_call(rng, pair, m, k, n):
    return mmad_of(pair, operand(rng, pair[0], (m, k)), operand(rng, pair[1], (k, n)), biases(rng, pair[0], n))


def conv_call(rng, fmt, x_shape, filter_shape, strides=(1, 1, 1), dilations=(1, 1, 1), pads=(0,) * 6):
    target, channels = choose(rng, CONV_TARGETS[fmt]), filter_shape[0]
    inputs = {
        "x": from_codes(operand(rng, fmt, x_shape), fmt),
        "filter": from_codes(operand(rng, fmt, filter_shape), fmt),
        "scale": from_codes(words(rng, channels), UINT64),
        "bias": biases(rng, fmt, channels),
    }
    attrs = {
        "dtype": target.name,
        "round_mode": "round" if target == HIFLOAT8 else "rint",
        "strides": [1, 1, *strides],
        "dilations": [1, 1, *dilations],
        "pads": list(pads),
        "groups": x_shape[1] // filter_shape[1],
        "offset_x": 0 if fmt.is_float or rng.random() < 0.4 else int(rng.integers(-128, 128)),
    }
    return bind("quant_conv3d", inputs, attrs, ASCEND950)


def any_conv_call(rng, fmt, longest):
    """Of any geometry, with about `longest` outputs at most along one axis, and fewer along the others."""
    groups = choose(rng, [1, 1, 1, 2, 3, 5])
    inputs, outputs = choose(rng, [1, 2, 3, 5, 8, 24, 33]), choose(rng, [1, 2, 3, 7, 9, 16])
    taps, strides, dilations = (rng.choice([1, 1, 2, 2, 3, most], 3).tolist() for most in (4, 6, 9))
    pads = rng.choice([0, 0, 1, 2, 5], 6).tolist()
    counts = rng.integers(1, 1 + rng.permutation([longest, longest // 3, 2])).tolist()
    sizes = []
    for axis in range(3):
        reach = (taps[axis] - 1) * dilations[axis] + 1
        spanned = (counts[axis] - 1) * strides[axis] + reach + int(rng.integers(strides[axis]))
        sizes.append(max(1, spanned - pads[2 * axis] - pads[2 * axis + 1]))
    x_shape = (choose(rng, [1, 1, 2, 3]), groups * inputs, *sizes)
    return conv_call(rng, fmt, x_shape, (groups * outputs, inputs, *taps), strides, dilations, pads)


def layer_call(rng, kind, m, k, n, chip=ASCEND950):
    """A quant_batch_matmul of int8 or e4m3 per "token", of e4m3 by "blocks", or "mx". Operands may be transposed."""
    fmt, flips = INT8 if kind == "int8" else E4M3, (rng.random(2) < 0.5).tolist()
    target = choose(rng, [BFLOAT16, FLOAT16, FLOAT32][: 2 + fmt.is_float])
    attrs = {"dtype": target.name, "transpose_x1": flips[0], "transpose_x2": flips[1]}
    x1, x2 = (from_codes(operand(rng, fmt, shape), fmt) for shape in [(m, k), (k, n)])
    bias = choose(rng, [None, tensor(rng, FLOAT32, n)])
    if kind == "mx":
        pairs, attrs["group_size"] = -(-k // 64), 32
        tokens, scale = (
            from_codes(rng.integers(121, 134, (*shape, 2), np.uint8), E8M0) for shape in [(m, pairs), (pairs, n)]
        )
    elif kind == "blocks":
        groups, attrs["group_size"], bias = -(-k // 128), 1 << 32 | 128 << 16 | 128, None
        tokens, scale = tensor(rng, FLOAT32, (m, groups)), tensor(rng, FLOAT32, (groups, -(-n // 128)))
    else:
        tokens, scale = tensor(rng, FLOAT32, m), tensor(rng, FLOAT32, n)
    sides = {"x1": (x1, 0), "pertoken_scale": (tokens, 0), "x2": (x2, 1), "scale": (scale, 1)}
    inputs = {name: x.swapaxes(0, 1) if flips[side] and x.ndim > 1 else x for name, (x, side) in sides.items()}
    return bind("quant_batch_matmul", inputs | {"bias": bias}, attrs, chip)


def with_accumulator(call):
    """The Fixpipe would hide the sums' low bits."""
    return [call, *call.op.taps(call).values()]


@functools.cache
def samples():
    """Calls with the model's outputs, on data where a host's rounding, flushing or fusing would show."""
    rng = np.random.default_rng(9)
    calls = [mmad_call(rng, pair, 9, 70, 33) for pair in PAIRS for _ in range(8)]
    calls += [call for fmt in CONV_TARGETS for _ in range(3) for call in with_accumulator(any_conv_call(rng, fmt, 6))]
    for design in [*KNOWN_DESIGNS.values(), *(random_design(rng, join=join) for join in DESIGN_CHOICES["join"])]:
        chip = ASCEND950.with_accumulators(float8=design, float16=design)
        calls += [mmad_call(rng, (fmt, fmt), 5, 70, 9).under(chip) for fmt in (E5M2, BFLOAT16)]
    return [(call, call.run("numpy")) for call in calls]


@functools.cache
def layer_samples():
    """The same for the calls that need a whole profile."""
    rng = np.random.default_rng(10)
    chips = [ASCEND950, ASCEND950.with_readings(matmul_multiply_add="fused", mx_carry="rounded", window_c="whole")]
    calls = [layer_call(rng, kind, 5, 300, 21, chip) for kind in LAYER_KINDS for chip in chips * 3]
    calls += [mmad_call(rng, (FLOAT32, FLOAT32), 5, 20, 9).under(chip) for chip in [*chips, ASCEND910B] * 3]
    return [(call, call.run("numpy")) for call in calls]


def assert_gives_the_models_sums(run, samples=samples):
    for call, expected in samples():
        assert_same_codes(call, run(call), expected)


def assert_kernels_match_the_model(call):
    expected = call.run("numpy")
    for backend in sim.backends()[1:]:
        assert_same_codes(call, call.run(backend), expected)


def misaligned(codes):
    """A copy at an odd address, and the guarded memory that holds it."""
    whole = np.full(codes.nbytes + 2 * GUARD_BYTES + 2, GUARD, np.uint8)
    copy = whole[GUARD_BYTES + (whole.ctypes.data + 1) % 2 :][: codes.nbytes]
    copy[:] = np.frombuffer(codes.tobytes(), np.uint8)
    return copy, whole


def run_range(call, kernel, first_and_count=None, surrounding=nullcontext):
    """y after the C has filled in these columns or positions, from misaligned buffers. The rest is GUARD bytes."""

    def serve(request, *_):
        ((fmt, shape),) = request.outputs
        blank = np.full((*shape, fmt.bits // 8), GUARD, np.uint8)
        y, whole = misaligned(blank)
        inputs = [ffi.NULL if codes is None else ffi.from_buffer(misaligned(codes)[0]) for codes in request.inputs]
        is_mmad = request.function == "mmad_with"
        config = struct("asim_mmad_config" if is_mmad else "asim_conv3d_config")
        ffi.buffer(config)[:] = np.int32(request.config).tobytes()
        function = getattr(lib, f"asim_{request.function}")
        setup = [config] if "accumulate" in request.function else [config, *request.numbers]
        everything = 0, shape[1] if is_mmad else lib.ASIM_ALL_POSITIONS
        arguments = constant("kernel", kernel), profile_struct(request.chip), *setup, *(first_and_count or everything)
        with surrounding():
            status = function(*arguments, *inputs, ffi.from_buffer(y))
        assert status == lib.ASIM_OK
        result = y.copy().view(f"u{fmt.bits // 8}").reshape(shape)
        y[:] = GUARD
        assert (whole == GUARD).all()
        return [result]

    return c_requests.compute(call, serve)
