"""Every C function that takes a size refuses one whose product or bytes overflow, on every kernel."""

import pytest

from ascend_sim.chips.chip import ASCEND950
from ascend_sim.native._c_ref import ffi, lib
from ascend_sim.native.binding import chip_struct, struct

CHIP, NULL, INT8, HALF = chip_struct(ASCEND950), ffi.NULL, lib.ASIM_INT8, lib.ASIM_FLOAT16
MOST, WIDE = 2**63 - 1, 2**31 - 1
KERNELS = [
    k for k in (lib.ASIM_KERNEL_PORTABLE, lib.ASIM_KERNEL_AVX2, lib.ASIM_KERNEL_AVX512) if lib.asim_has_kernel(k)
]

PROFILE, MMAD = struct("asim_profile", chip=CHIP[0]), struct("asim_mmad_config", a_dtype=HALF, b_dtype=HALF)
CAST = struct("asim_cast_config", source=lib.ASIM_FLOAT32, target=HALF, round_mode=lib.ASIM_RINT)
FIXPIPE = struct("asim_fixpipe_config", source=lib.ASIM_INT32, target=HALF, scaled=1, round_mode=lib.ASIM_RINT)
BLOCKS = struct("asim_block_quant_config", source=HALF, target=INT8, block_rows=1, block_cols=128, full_scale=127)
SHLO = struct("asim_shlo_config", expressed=lib.ASIM_FLOAT32, storage=INT8, min_value=-128, max_value=127)
NGRAPH = struct("asim_ngraph_config", real=lib.ASIM_FLOAT32, quantized=INT8)

E4M3, SUMS = lib.ASIM_FLOAT8_E4M3FN, lib.ASIM_INT32
ROWS = struct("asim_dynamic_quant_config", source=HALF, target=INT8)
ASCEND = struct("asim_ascend_quant_config", source=HALF, target=INT8, round_mode=lib.ASIM_RINT)
QUANTIZE = struct("asim_quantize_config", source=HALF, target=INT8)
ANTI = struct("asim_anti_quant_config", source=INT8, target=HALF)
DEQUANT = struct("asim_dequant_bias_config", target=HALF)
MX = struct("asim_mx_quant_config", source=HALF, target=E4M3, round_mode=lib.ASIM_RINT, blocksize=32)
ANTI_MX = struct("asim_anti_mx_quant_config", source=E4M3, target=HALF)
MMAD_MX = struct("asim_mmad_mx_config", a_dtype=E4M3, b_dtype=E4M3)
MATMUL = struct("asim_quant_matmul_config", x1_dtype=INT8, x2_dtype=INT8, target=SUMS)

# Times four bytes, 2^62 wraps to 0. So does 2^32 x 2^32.
COUNTS = [(-1,), (-(2**63),), (2**62,), (MOST,)]
PAIRS = [(-1, 1), (1, -1), (-1, -1), (2**32, 2**32), (2**31, 2**31), (2**62, 1), (1, 2**62), (MOST, MOST)]
TRIPLES = [(*pair[:at], 1, *pair[at:]) for pair in PAIRS for at in range(3)]
CONVOLUTIONS = [
    ({"input_size": (WIDE,) * 3}, 0, -1),
    ({"input_size": (2**22, 2**21, 2**21)}, 0, -1),
    ({"batch": WIDE, "in_channels": WIDE, "input_size": (1, 1, WIDE)}, 0, -1),
    ({"batch": WIDE, "out_channels": WIDE, "input_size": (1, 1, WIDE)}, 0, -1),
    ({"in_channels": WIDE, "out_channels": WIDE, "kernel_size": (1, 1, 8), "input_size": (1, 1, 8)}, 0, -1),
    ({"pads": (WIDE,) * 6}, 0, -1),
    ({"kernel_size": (WIDE,) * 3, "dilations": (WIDE,) * 3}, 0, -1),
    ({"batch": -1}, 0, -1),
    *(({}, first, count) for first, count in [(MOST, MOST), (1, MOST), (MOST, 1), (-1, 1), (0, -2)]),
]
COLUMNS = [*((*sizes, 0, 1) for sizes in TRIPLES), *((1, 1, 2, *part) for part in [(1, MOST), (MOST, 1), (-1, 2)])]
# With one-byte operands, 2^31 x 2^31 of them can be addressed. The last two sizes are the pitches.
SLICES = [(*sizes, 0, 0) for sizes in COLUMNS if sizes[1] != 2**31]
SLICES += [(4, 4, 4, 0, 4, *pitches) for pitch in (-1, 3, 2**62, MOST) for pitches in [(pitch, 0), (0, pitch)]]
SLICE = (1, 1, 1, 0, 1, 0, 0)


def sliced(config, x, sizes, *others):
    return PROFILE, config, *sizes[:5], x, sizes[5], x, sizes[6], *others


def conv(changes):
    ones = dict.fromkeys(("batch", "in_channels", "out_channels", "groups"), 1)
    triples = dict.fromkeys(("input_size", "kernel_size", "strides", "dilations"), (1, 1, 1))
    return struct("asim_conv3d_config", operand=INT8, **ones | triples | changes)


def ngraph(x, y, *shape):
    return NGRAPH, len(shape), shape, 0, x, x, x, y, NULL


def shlo(x, y, count):
    return SHLO, count, x, 0, 0, y, NULL


# For each function: its arguments, sizes that it accepts, and sizes that it must refuse.
FUNCTIONS = {
    "cast": (lambda x, y, count: (CHIP, CAST, count, x, y), (1,), COUNTS),
    "trans_quant_param_v2": (lambda x, y, count: (0, count, x, x, y), (1,), COUNTS),
    "mmad": (lambda x, y, *sizes: (CHIP, HALF, HALF, *sizes, x, x, x, y), (1, 1, 1), TRIPLES),
    "mmad_columns": (lambda x, y, *sizes: (CHIP, HALF, HALF, *sizes, x, x, x, y), (1, 1, 1, 0, 1), COLUMNS),
    "dot": (lambda x, y, k: (CHIP, HALF, HALF, k, x, x, 0, ffi.cast("uint32_t *", y)), (1,), COUNTS),
    "mmad_with": (lambda x, y, *sizes: (PROFILE, MMAD, *sizes, x, x, x, y), (1, 1, 1, 0, 1), COLUMNS),
    "dot_with": (lambda x, y, k: (PROFILE, MMAD, k, x, x, 0, ffi.cast("uint32_t *", y)), (1,), COUNTS),
    "dot_settled": (
        lambda x, y, k: (PROFILE, MMAD, 0, 0, k, x, x, NULL, NULL, 0, ffi.cast("int32_t *", y)),
        (1,),
        COUNTS,
    ),
    "cast_deq": (lambda x, y, count: (PROFILE, 0, 0, count, x, y), (1,), COUNTS),
    "fixpipe": (lambda x, y, m, n: (CHIP, FIXPIPE, m, n, x, 1, x, y), (1, 1), PAIRS),
    "dynamic_block_quant": (lambda x, y, *sizes: (CHIP, BLOCKS, *sizes, x, y, y + 32), (1, 1, 1), TRIPLES),
    "conv3d_accumulate": (lambda x, y, c, *part: (CHIP, conv(c), *part, x, x, x, y), ({}, 0, 1), CONVOLUTIONS),
    "quant_conv3d": (lambda x, y, c, *part: (CHIP, conv(c), HALF, *part, x, x, x, x, y), ({}, 0, 1), CONVOLUTIONS),
    "conv3d_accumulate_with": (lambda x, y, c, *at: (PROFILE, conv(c), *at, x, x, x, y), ({}, 0, 1), CONVOLUTIONS),
    "quant_conv3d_with": (lambda x, y, c, *at: (PROFILE, conv(c), HALF, *at, x, x, x, x, y), ({}, 0, 1), CONVOLUTIONS),
    # It multiplies no two axes, so only a filter's reach can overflow.
    "conv3d_output_size": (
        lambda x, y, c: (conv(c), ffi.cast("int64_t *", y)),
        ({},),
        [({"kernel_size": (size,) * 3, "dilations": (2**16,) * 3},) for size in (2**16 + 1, WIDE)],
    ),
    "cast_with": (lambda x, y, count: (PROFILE, CAST, count, x, y), (1,), COUNTS),
    "dynamic_quant": (
        lambda x, y, *sizes: (PROFILE, ROWS, *sizes, x, NULL, y, y + 8),
        (1, 1, 1),
        [*TRIPLES, (1, 1, 0)],
    ),
    "dynamic_quant_asymmetric": (lambda x, y, *s: (PROFILE, ROWS, *s, x, NULL, y, y + 8, y + 16), (1, 1, 1), TRIPLES),
    "ascend_quant_v2": (lambda x, y, *sizes: (PROFILE, ASCEND, *sizes, x, x, NULL, y), (1, 1, 1), TRIPLES),
    "quantize": (lambda x, y, *sizes: (PROFILE, QUANTIZE, *sizes, x, x, NULL, y), (1, 1, 1), TRIPLES),
    "ascend_anti_quant_v2": (lambda x, y, *sizes: (PROFILE, ANTI, *sizes, x, x, NULL, y), (1, 1, 1), TRIPLES),
    "dequant_bias": (lambda x, y, m, n: (PROFILE, DEQUANT, m, n, x, x, NULL, NULL, y), (1, 1), PAIRS),
    "dynamic_mx_quant": (lambda x, y, *sizes: (PROFILE, MX, *sizes, x, y, y + 32), (1, 1, 1), TRIPLES),
    "anti_mx_quant": (lambda x, y, m, n: (PROFILE, ANTI_MX, m, n, x, x, y), (1, 1), PAIRS),
    "mmad_mx": (lambda x, y, *sizes: sliced(MMAD_MX, x, sizes, x, x, x, y), SLICE, SLICES),
    "dot_mx": (lambda x, y, k: (PROFILE, MMAD_MX, k, x, x, x, x, 0, ffi.cast("uint32_t *", y)), (1,), COUNTS),
    "quant_batch_matmul": (lambda x, y, *sizes: sliced(MATMUL, x, sizes, x, NULL, NULL, y), SLICE, SLICES),
    # It only compares its sizes.
    "quant_matmul_route": (
        lambda x, y, *sizes: (PROFILE, MATMUL, *sizes, ffi.cast("int32_t *", y), ffi.cast("int32_t *", y + 4)),
        (MOST,) * 4,
        [(0, 1, 1, 1), (1, -1, 1, 1), (1, 1, 0, 1), (1, 1, 1, 0)],
    ),
    "shlo_quantize": (shlo, (1,), COUNTS),
    "shlo_dequantize": (shlo, (1,), COUNTS),
    "ngraph_quantize": (ngraph, (0,), [*COUNTS, *PAIRS, (2,) * 64, (1,) * 65]),
    "ngraph_dequantize": (ngraph, (1,), [*COUNTS, *PAIRS, (2,) * 64, (1,) * 65]),
}


def with_questions(arguments):
    """A mask takes a profile where its operator may take a chip."""
    return lambda *given: (PROFILE, *arguments(*given)[1:], NULL)


FUNCTIONS |= {
    f"{name}_settled": (with_questions(arguments), *sizes)
    for name, (arguments, *sizes) in FUNCTIONS.items()
    if hasattr(lib, f"asim_{name}_settled") and name != "dot"
}
WITHOUT_SIZES = {
    *("status_text", "builtin_chip", "builtin_profile", "has_kernel", "divide"),
    *("cast_one", "cast_deq_one", "pack_word", "fixpipe_one", "block_quant_one", "cast_one_with", "quant_matmul_one"),
    *("ascend_quant_one", "quantize_one", "ascend_anti_quant_one", "dequant_bias_one", "anti_mx_quant_one"),
}


@pytest.mark.parametrize(
    "name", [name for name in dir(lib) if name.startswith("asim_") and name[5:] not in WITHOUT_SIZES]
)
def test_a_size_that_overflows_gives_a_status_and_writes_nothing(name):
    arguments, fitting, overflowing = FUNCTIONS[name.removeprefix("asim_").removesuffix("_on")]
    x, marker = ffi.from_buffer(bytes(64)), b"\xa5" * 64
    takes_kernel = len(ffi.typeof(getattr(lib, name)).args) > len(arguments(x, x, *fitting))
    for kernel in [(kernel,) for kernel in KERNELS] if takes_kernel else [()]:
        y = bytearray(marker)
        for sizes in overflowing:
            status = getattr(lib, name)(*kernel, *arguments(x, ffi.from_buffer(y), *sizes))
            assert (status, y) == (lib.ASIM_BAD_SIZE, marker), sizes
        assert getattr(lib, name)(*kernel, *arguments(x, ffi.from_buffer(y), *fitting)) == lib.ASIM_OK
