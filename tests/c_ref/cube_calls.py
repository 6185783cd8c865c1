"""Mmad through the C interface alone, with operands that strain an accumulator."""

import ml_dtypes
import numpy as np

from ascend_sim.native._c_ref import ffi, lib

KERNELS = [kernel for kernel in range(lib.ASIM_KERNEL_AVX512 + 1) if lib.asim_has_kernel(kernel)]
TYPES = {
    "float16": np.float16,
    "bfloat16": ml_dtypes.bfloat16,
    "float32": np.float32,
    "float8_e4m3fn": ml_dtypes.float8_e4m3fn,
    "float8_e5m2": ml_dtypes.float8_e5m2,
}
MEASURED = {"join": "windowed", "block": 16, "fraction_bits": 28, "result_bits": 23, "result_rounding": "rint"}


def constant(name):
    return getattr(lib, f"ASIM_{name.upper()}")


def assign(struct, fields):
    for name, value in fields.items():
        setattr(struct, name, constant(f"{name}_{value}") if isinstance(value, str) else value)


def profile(chip="ascend950", design=None, readings=None, **later):
    """`design` becomes that of every operand type."""
    made = ffi.new("asim_profile *")
    assert lib.asim_builtin_profile(constant(chip), made) == lib.ASIM_OK
    assign(made.later, later)
    assign(made.chip.readings, readings or {})
    if design:
        chosen = ffi.new("asim_accumulator_design *")
        assign(chosen, design)
        families = made.chip.accumulators
        families.float8 = families.hifloat8 = families.float16 = made.later.float32 = made.later.hf32 = chosen[0]
    return made


def config(dtype, hf32=None, full_bias=False):
    return ffi.new("asim_mmad_config *", [constant(dtype), constant(dtype), constant(hf32) if hf32 else 0, full_bias])


def buffer(array):
    return ffi.NULL if array is None else ffi.from_buffer(np.ascontiguousarray(array).reshape(-1).view(np.uint8))


def dot(profile, dtype, a, b, bias=0, hf32=None):
    """Always on the general code. The bias and the result are codes."""
    c = ffi.new("uint32_t *")
    assert lib.asim_dot_with(profile, config(dtype, hf32), len(a), buffer(a), buffer(b), bias, c) == lib.ASIM_OK
    return c[0]


def mmad(kernel, profile, dtype, a, b, bias=None, hf32=None, columns=None):
    (m, k), n = a.shape, b.shape[1]
    c, mode = np.full((m, n), 0xA5A5A5A5, np.uint32), config(dtype, hf32, np.ndim(bias) == 2)
    status = lib.asim_mmad_with(kernel, profile, mode, m, k, n, *(columns or (0, n)), *map(buffer, (a, b, bias, c)))
    assert status == lib.ASIM_OK
    return c


def choose(rng, choices):
    return choices[rng.integers(len(choices))]


def operand(rng, dtype, shape, wild=0.0, reach=31):
    """Within 2^-reach to 2^reach, but for a share `wild` of arbitrary codes, zeros, subnormals, inf and NaN."""
    if dtype not in TYPES:
        return rng.integers(256, size=shape, dtype=np.uint8) & choose(rng, [0xFF, 0xBF])
    info = ml_dtypes.finfo(TYPES[dtype])
    low, high = max(info.minexp - info.nmant, -reach), min(info.maxexp - 2, reach)
    top, signs = rng.integers(low, high + 1), rng.choice(choose(rng, [[-1, 1], [-1, 1], [1], [-1]]), shape)
    match rng.integers(5):
        case 0:
            values = rng.normal(size=shape)
        case 1:
            values = rng.uniform(1, 2, shape) * 2.0 ** rng.integers(low, high + 1, shape)
        case 2:  # sums that carry into every spare bit
            values = np.full(shape, (2 - 2.0**-info.nmant) * 2.0**top)
        case 3:  # large ones cancel, or leave a tie for the small ones to break
            values = 2.0 ** np.maximum(top - rng.choice([0, 0, 12, 12, 13, 14, 15, 24], shape), low)
        case _:
            values = rng.integers(1, 8, shape) * 2.0 ** np.maximum(top - 2 - rng.integers(16, size=shape), low)
    array = (signs * values * (rng.random(shape) < choose(rng, [1, 1, 0.5, 0.1]))).astype(TYPES[dtype])
    codes, sign = array.view(f"u{array.itemsize}"), 1 << info.bits - 1
    infinity = sign - (1 << info.nmant)
    odd = rng.choice([0, 1, (1 << info.nmant) - 1, infinity - 1, infinity, infinity + 1, sign - 1], shape)
    odd = np.where(rng.random(shape) < 0.5, odd, rng.integers(sign, size=shape)) | rng.choice([0, sign], shape)
    codes[...] = np.where(rng.random(shape) < wild, odd, codes)
    return array
