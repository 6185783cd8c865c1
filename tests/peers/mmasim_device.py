"""The matrix units of the PyPI package mmasim, called as black boxes on NumPy operands.

Importing mmasim compiles a small library, which needs a C++ compiler and ninja on PATH.
"""

from functools import partial
from itertools import product

import ml_dtypes
import numpy as np
import torch
from mmasim.amd import MFMA
from mmasim.nv_ptx import MMA, WGMMA, TCGen05MMA

import ascend_sim as sim

torch.set_num_threads(1)  # the tiles are too small to gain from more

E4M3, E5M2, FLOAT16, BFLOAT16 = map(
    np.dtype, (ml_dtypes.float8_e4m3fn, ml_dtypes.float8_e5m2, np.float16, ml_dtypes.bfloat16)
)

_nvidia = partial(sim.AccumulatorDesign, join="aligned", subnormal_results="kept")
_amd = partial(sim.AccumulatorDesign, fraction_bits=24, result_rounding="rint", subnormal_results="kept")

# For float8 operands.
UNITS = {
    "ada": _nvidia(block=16, fraction_bits=13, result_bits=13),
    "hopper": _nvidia(block=32, fraction_bits=13, result_bits=13),
    "blackwell": _nvidia(block=32, fraction_bits=25),
    "cdna3": _amd(join="halves", block=16),
}

# For float16 and bfloat16 operands. Turing and Ada share Ampere's design, and Blackwell shares Hopper's.
UNITS_16_BIT = {
    "volta": _nvidia(block=4, fraction_bits=23),
    "ampere": _nvidia(block=8, fraction_bits=24),
    "hopper": _nvidia(block=16, fraction_bits=25),
    "cdna3": _amd(join="after", block=8),
}

_PTX_TYPES = {E4M3: "e4m3", E5M2: "e5m2", FLOAT16: "f16", BFLOAT16: "bf16"}
_AMD_TYPES = {E4M3: "fp8", E5M2: "bf8", FLOAT16: "f16", BFLOAT16: "bf16"}


def _instruction(unit, a_type, b_type):
    a, b = _PTX_TYPES[a_type], _PTX_TYPES[b_type]
    match unit, 8 * a_type.itemsize:
        case "ada", 8:
            return MMA("Ada Lovelace", f"m16n8k32.f32.{a}.{b}.f32")
        case "hopper", 8:
            return WGMMA("Hopper", f"m64n32k32.f32.{a}.{b}")
        case "blackwell", 8:
            return TCGen05MMA("Blackwell", f"m64n32k32.kind::f8f6f4.f32.{a}.{b}")
        case "cdna3", 8:
            return MFMA("CDNA3", f"f32_32x32x16_{_AMD_TYPES[a_type]}_{_AMD_TYPES[b_type]}")
        case "volta", 16:
            return MMA("Volta", f"m8n8k4.f32.{a}.{b}.f32")
        case "ampere", 16:
            return MMA("Ampere", f"m16n8k16.f32.{a}.{b}.f32")
        case "hopper", 16:
            return WGMMA("Hopper", f"m64n32k16.f32.{a}.{b}")
        case "cdna3", 16 if a_type == b_type:
            return MFMA("CDNA3", f"f32_32x32x8_{_AMD_TYPES[a_type]}")
    raise ValueError(f"{unit} does not multiply {a_type} by {b_type}")


def _halved_as_fnuz(x):
    """The codes of x / 2 in the FNUZ type of x's widths: x's own, but for -0 and NaN."""
    if np.isinf(x).any():
        raise ValueError("CDNA3's float8 types have no infinity")
    return np.where(np.isnan(x), 0x80, np.where(x == 0, 0, x.view(np.uint8))).astype(np.uint8)


def _padded(x, rows, columns, dtype):
    x = np.ascontiguousarray(np.pad(x, [(0, -x.shape[0] % rows), (0, -x.shape[1] % columns)]))
    return torch.from_numpy(x.view(f"i{x.itemsize}")).view(dtype)


def mmasim_mmad(unit, a, b, bias=None):
    """bias (n,) + a (m, k) @ b (k, n) in float32, by whole zero-padded instructions of `unit` in rising k.

    `unit` is a key of UNITS for float8 operands, and of UNITS_16_BIT for 16-bit ones (Volta has no bfloat16).
    No unit takes hifloat8. With bfloat16, the NVIDIA designs are not exact: while the accumulator is zero,
    mmasim aligns to no exponent below -132 (Ampere) or -133 (Hopper), and a design has no such limit.

    CDNA3's float8 types are the FNUZ ones, where a code has half the value. It gets the same codes and a quarter
    of the bias, and its result is multiplied by 4. That is faithful for subnormal operands too, but not for:

    - an infinite e5m2 operand, which FNUZ lacks (ValueError);
    - a bias below 2^-124 whose quarter is inexact (ValueError);
    - an infinite or NaN bias or partial sum that meets a product of 2^27 or more: mmasim drops it.
    """
    instruction = _instruction(unit, a.dtype, b.dtype)
    m, n = a.shape[0], b.shape[1]
    bias = np.zeros(n, np.float32) if bias is None else bias
    fnuz = unit == "cdna3" and a.itemsize == 1
    if fnuz:
        if not np.array_equal(bias / 4 * 4, bias, equal_nan=True):
            raise ValueError("a quarter of the bias is not a float32")
        a, b, bias = _halved_as_fnuz(a), _halved_as_fnuz(b), bias / 4

    a = _padded(a, instruction.m, instruction.k, instruction.a_type)
    b = _padded(b, instruction.k, instruction.n, instruction.b_type)
    c = _padded(np.broadcast_to(bias, (m, n)), instruction.m, instruction.n, torch.float32)
    for (a_rows, c_rows), column in product(
        zip(a.split(instruction.m), c.split(instruction.m), strict=True), range(0, n, instruction.n)
    ):
        columns = slice(column, column + instruction.n)
        for a_tile, b_tile in zip(a_rows.split(instruction.k, 1), b[:, columns].split(instruction.k), strict=True):
            c_rows[:, columns] = instruction(a_tile, b_tile, c_rows[:, columns])

    result = c.numpy()[:m, :n].copy()
    if fnuz:
        np.multiply(result, 4, out=result, where=np.isfinite(result))
    return result
