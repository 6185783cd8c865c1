"""Results of the layer operators that were worked by hand, under the default readings and the others."""

import numpy as np

from ascend_sim.chips.chip import ASCEND910B as A2
from ascend_sim.chips.chip import ASCEND950 as A950
from ascend_sim.native.binding import constant
from ascend_sim.numbers.dtypes import codes_of, from_codes, numpy_dtype, to_format
from tests import layer_requests as c


def typed(dtype):
    return lambda values: np.array(values, np.float64).astype(numpy_dtype(to_format(dtype)))


f32, f16, bf16, i8, i32, e4m3, e2m1 = map(typed, ["f32", "f16", "bf16", "int8", "int32", "e4m3", "e2m1"])
INF, NAN = np.inf, np.nan


def coded(dtype, codes):
    return from_codes(np.array(codes, np.uint8), to_format(dtype))


def a950(**readings):
    return A950.with_readings(**readings)


def a2(**readings):
    return A2.with_readings(**readings)


def row(chip, *values, zeros=0, last=(), **attrs):
    return c.dynamic_quant_v2(chip, f16([[*values, *[0] * zeros, *last]]), **{"is_symmetrical": True} | attrs)


def block(*values, chip=A950, dtype=bf16, **attrs):
    return c.dynamic_mx_quant(chip, dtype([*values, *[0] * (32 - len(values))]), **attrs)


def expanded(dtype, code, scale, target):
    return c.anti_mx_quant(A950, coded(dtype, [code, code]), coded("e8m0", [[scale, 0]]), dst_type=target)


def two_blocks(first, second, a_scale, b_scale=(127, 127), bias=None, chip=A950, dtype=e4m3):
    a, b = dtype([[first, *[0] * 31, second, *[0] * 31]]), dtype(np.ones((64, 1)))
    scales = coded("e8m0", [a_scale]), coded("e8m0", np.transpose([b_scale]))
    return c.mmad_mx(chip, a, b, *scales, None if bias is None else f32([bias]))


def by_blocks(chip):
    x1, x2 = e4m3([np.kron([3, -5, 7], np.eye(128)[0])]), e4m3(np.ones((384, 1)))
    scales = {"scale": f32([[0.7], [0.9], [1.1]]), "pertoken_scale": f32([[0.1, 0.2, 0.3]])}
    return c.quant_batch_matmul(chip, x1, x2, **scales, dtype="float32")


def in_halves(chip):
    """2^24, and then two blocks worth 1 in the second half."""
    x1, x2 = e4m3([np.kron([1, 0, 1, 1], np.eye(32)[0])]), e4m3(np.ones((128, 1)))
    scale, token = coded("e8m0", np.full((2, 1, 2), 127)), coded("e8m0", [[[151, 127], [127, 127]]])
    return c.quant_batch_matmul(chip, x1, x2, scale, pertoken_scale=token, dtype="float32")


def tokens(chip):
    x1, x2 = i8([[100, 50], [20, -3]]), i8([[9], [2]])
    return c.quant_batch_matmul(chip, x1, x2, f32([0.01]), pertoken_scale=f32([0.5, 3]), dtype="float16")


ODD_AMAX = np.uint32(0x40C08800).view(np.float32)
ONE_BLOCK = np.pad(f32([[ODD_AMAX], [1]]), [(0, 30), (0, 1)])

# A call, and the first codes of each output.
EXAMPLES = [
    (row(A950, 22, 11), "7F 3F / 3E3162C6"),
    (row(A2, 22, 11), "7F 40 / 3E3162C6"),
    (row(A950, 1, -2, 3, dst_type=36), "71 F9 7E / 3BDB6DB8"),
    (row(A2, 9, zeros=7), "7F 00 / 3D912244"),
    (row(a2(short_scale="reciprocal"), 9), "7F / 3D912245"),
    (row(A2, 9, zeros=18431), "7F 00 / 3D912245"),
    (row(A2, 9, zeros=15032), "7F 00 / 3D912245"),
    (row(a2(quantizer_buffer="whole"), 9, zeros=15032), "7F 00 / 3D912244"),
    (row(A2, 1, zeros=17406, last=[2]), "7F 00 / 3C010204"),
    (row(a2(overlooked_group="absent"), 1, zeros=17406, last=[2]), "40 00 / 3C810204"),
    (row(A2, NAN, 127, zeros=18429, last=[1]), "00 7F / 3C010204"),
    (row(A950, 1, 2, 4, is_symmetrical=False), "80 D5 7F / 3C40C0C2 / C354FFFE"),
    (row(A2, 1, 2, 4, is_symmetrical=False), "80 D5 7F / 3C40C0C1 / C3550000"),
    (row(A2, 0, is_symmetrical=False), "7F / 2B8CBCCC / 42FE0000"),
    (row(a950(vector_nan_code="quiet"), 0, is_symmetrical=False), "00 / 0 / 7FC00000"),
    (row(A950, -INF, is_symmetrical=False, quant_mode="pertensor"), "00 / 7F800000 / 42FE0000"),
    *((c.ascend_quant_v2(chip, f16([2.5, 3.5, 300, NAN]), f16([1])), "02 04 7F 00") for chip in (A950, A2)),
    (c.ascend_quant_v2(a950(quantizer_overflow="wraps"), f16([300, INF]), f16([1])), "2C 7F"),
    (c.ascend_quant_v2(a2(quantizer_overflow="wraps"), f16([300]), f16([1])), "7F"),
    (c.ascend_quant_v2(A950, f32([50]), f32([0.1]), sqrt_mode=True), "01"),
    (c.ascend_quant_v2(A2, f32([50]), f32([0.1]), sqrt_mode=True), "00"),
    (c.ascend_quant_v2(A950, f32([35]), f32([0.1]), f32([-3])), "00"),
    (c.ascend_quant_v2(a950(multiply_add="fused"), f32([35]), f32([0.1]), f32([-3])), "01"),
    (c.ascend_quant_v2(A2, f32([2**-127]), f32([2**127])), "01"),
    (c.ascend_quant_v2(a2(vector_subnormals="flushed"), f32([2**-127]), f32([2**127])), "00"),
    (c.quantize(A950, f32([1, -1, 0]), f32([0]), i32([5]), dtype="uint8"), "FF 00 00"),
    (c.quantize(a2(quantizer_overflow="wraps"), f32([300]), f32([1]), dtype="int8"), "2C"),
    (c.ascend_anti_quant_v2(A950, i8([1, 2, 3, 4]), f32([2]), f32([2])), "4600 4800 4900 4A00"),
    (c.ascend_anti_quant_v2(A2, i8([66]), f32([1000])), "7C00"),
    (c.ascend_anti_quant_v2(a2(dequantizer_overflow="saturates"), i8([66]), f32([1000])), "7BFF"),
    (c.dequant_bias(A950, i32([[1000]]), f32([0.01]), f32([0.5]), i32([24]), output_dtype=1), "451F"),
    (block(1, -2, 3, -0.1), "4 E 7 8 / 7E 00"),
    (block(1, -2, 3, -0.1, dst_type=41), "2 C 6 8 / 80"),
    (block(1, -2, 3, -0.1, dst_type=36), "70 F8 7C D5 / 78"),
    (block(1, -2, 3, -0.1, dst_type=35), "74 F8 7A E6 / 71"),
    (block(7, 2.5, -0.25, -5), "7 4 8 E / 7F"),
    (block(7, 2.5, -0.25, -5, round_mode="round"), "7 5 9 F / 7F"),
    (block(7, 2.5, -0.25, -5, round_mode="floor"), "7 4 9 F / 7F"),
    (block(480, 1, dst_type=36), "7E 38 / 7F"),
    (block(480, 1, dst_type=36, scale_alg=1), "77 30 / 80"),
    (block(1, dst_type=36, scale_alg=1, max_low_bound=448), "38 / 7F"),
    (block(7, 1, scale_alg=2), "6 1 / 80"),
    (block(7, 1, scale_alg=2, dst_type_max=7), "7 2 / 7F"),
    (block(ODD_AMAX, 1, dtype=f32, scale_alg=2), "7 2 / 7F"),
    (c.dynamic_mx_quant(A950, ONE_BLOCK, axis=0, scale_alg=2), "5 0 1 / 80"),
    (block(2**-119, -(2**-120), dst_type=36), "00 80 / 00"),
    (block(2**-119, -(2**-120), dst_type=36, scale_alg=1), "78 F0 / 00"),
    (block(INF, -1, dst_type=36), "00 00 / FF"),
    (block(2**100, -(2**-30), -(2**-40), round_mode="floor"), "6 9 8 / E1"),
    (block(2**127, dst_type=41), "4 / FE"),
    (block(2**127, dst_type=41, chip=a950(vector_subnormals="flushed")), "0 / FE"),
    (expanded("e4m3", 0x80, 0x7F, "float32"), "80000000"),
    (expanded("e4m3", 0x80, 0x7F, "bfloat16"), "0000"),
    (expanded("e4m3", 0x38, 0xFF, "float32"), "7FFFFFFF"),
    (expanded("e4m3", 0x38, 0xFF, "bfloat16"), "0000"),
    (expanded("e2m1", 0x7, 0xFE, "bfloat16"), "7F80"),
    (expanded("e2m1", 0x7, 0xFE, "float16"), "7BFF"),
    (expanded("e2m1", 0xA, 0x00, "bfloat16"), "8000"),
    (two_blocks(1.5, 1.5, (0x80, 0x7E)), "40700000"),
    (two_blocks(1.5, 1.5, (0xFE, 0), (0, 0xFE)), "40400000"),
    (two_blocks(1.5, 1.5, (0x97, 0x7F)), "4BC00000"),
    (two_blocks(1.5, 1.5, (0, 0)), "0"),
    (two_blocks(1.5, 0, (0x7F, 0xFF)), "7FFFFFFF"),
    (two_blocks(1, 1, (127, 127), bias=2**24, dtype=e2m1), "4B800000"),
    (two_blocks(1, 1, (127, 127), bias=2**24, dtype=e2m1, chip=a950(mx_float4_blocks="in_pairs")), "4B800001"),
    (two_blocks(1, 1, (127, 127), bias=2**24, chip=a950(mx_float4_blocks="in_pairs")), "4B800000"),
    (two_blocks(1, 1, (127, 127), bias=2**24, chip=a950(mx_bias="last")), "4B800001"),
    (two_blocks(8, -8, (254, 254)), "7F800000"),
    (two_blocks(8, -8, (254, 254), chip=a950(mx_overflow="judged_at_end")), "0"),
    (two_blocks(8, -8, (254, 254), chip=a950(mx_overflow="block_too")), "7FFFFFFF"),
    (two_blocks(1, -1.5, (151, 127)), "4B800000"),
    (two_blocks(1, -1.5, (151, 127), chip=a950(mx_opposite_signs="floor")), "4B7FFFFE"),
    (two_blocks(4, 0, (127, 127), bias=2**24 - 1), "4B800001"),
    (two_blocks(4, 0, (127, 127), bias=2**24 - 1, chip=a950(mx_carry="rounded")), "4B800002"),
    (by_blocks(A950), "3FCF5C2B"),
    (by_blocks(a950(matmul_multiply_add="fused")), "3FCF5C2A"),
    (in_halves(A950), "4B800000"),
    (in_halves(a950(split_k="halves")), "4B800001"),
    *((tokens(chip), "4500 4538") for chip in (A950, A2)),
]
EXAMPLES = [(request, text) for (request,), text in EXAMPLES]


def requests():
    """Each example with its whole outputs, once the codes that were worked by hand have been found in them."""
    for request, text in EXAMPLES:
        outputs, worked = c.served(request), [[int(code, 16) for code in part.split()] for part in text.split("/")]
        assert [y.flat[: len(codes)].tolist() for y, codes in zip(outputs, worked, strict=True)] == worked, text
        yield request, outputs


def word(code):
    return np.array([code], np.uint64)


# The chip, the sum, scale, pertoken_scale, late bias, output type, scale_order, and the output's code.
SUMS = [
    (A950, i32([1000]), word(0x3C23D70A), None, None, "float16", None, 0x48FF),
    (A2, i32([1000]), f32([0.01]), 1, None, "float16", None, 0x4900),
    (A2, i32([300]), word(0x000067003F800000), None, None, "int8", None, 0x37),
    (A950, i32([19]), f32([0.01]), None, None, "bfloat16", None, 0x3E42),
    (A950, i32([19]), f32([0.01]), None, 0, "bfloat16", None, 0x3E43),
    (A2, i32([19]), f32([0.01]), None, None, "bfloat16", None, 0x3E43),
    (A950, i32([695]), f32([0.3]), 1.25, None, "float16", None, 0x5C13),
    (A2, i32([695]), f32([0.3]), 1.25, None, "float16", "acc_first", 0x5C13),
    (A2, i32([695]), f32([0.3]), 1.25, None, "float16", None, 0x5C12),
    (a2(token_scale_order="opposite"), i32([695]), f32([0.3]), 1.25, None, "float16", None, 0x5C13),
    (A950, i32([0]), f32([-1]), 1, None, "float16", None, 0x8000),
    (A2, i32([0]), f32([-1]), 1, None, "float16", "scales_first", 0x8000),
    (A2, i32([0]), f32([-1]), 1, None, "float16", "acc_first", 0),
    (A2, i32([1]), f32([-0.0]), None, None, "bfloat16", None, 0),
    (A950, i32([10]), f32([1]), 0.1, -1, "bfloat16", None, 0),
    (a950(matmul_multiply_add="fused"), i32([10]), f32([1]), 0.1, -1, "bfloat16", None, 0x3280),
    (a2(matmul_multiply_add="fused"), i32([10]), f32([1]), 0.1, -1, "bfloat16", None, 0),
    (A950, f32([3]), f32([0.1]), 0.3, None, "float32", None, 0x3DB85000),
    (A950, f32([3]), f32([0.1]), 0.3, 0, "float32", None, 0x3DB851EC),
    (A950, i32([700]), f32([100]), 1, None, "float16", None, 0x7C00),
    (a950(matmul_cast_overflow="saturates"), i32([700]), f32([100]), 1, None, "float16", None, 0x7BFF),
    (A2, i32([1]), f32([2**-100]), 2**-30, None, "bfloat16", None, 0x0008),
    (a2(vector_subnormals="flushed"), i32([1]), f32([2**-100]), 2**-30, None, "bfloat16", None, 0),
    (A950, f32([1]), f32([2**-100]), 2**-30, None, "bfloat16", None, 0x0008),
    (a950(scalar_subnormals="flushed"), f32([1]), f32([2**-100]), 2**-30, None, "bfloat16", None, 0),
]


def finished_sums():
    """Requests for quant_matmul_one, each with its output."""
    for chip, acc, scale, token, bias, dtype, order, y in SUMS:
        x = (i8 if acc.dtype == np.int32 else e4m3)([[1]])
        bias, token = (None if each is None else f32([each]) for each in (bias, token))
        (whole,) = c.quant_batch_matmul(chip, x, x, scale, None, bias, token, dtype=dtype)
        config = [*whole.config[:-1], constant("scale_order", order) if order else whole.config[-1]]
        inputs = [codes_of(acc), *(np.zeros(1, np.uint32) if each is None else each for each in whole.inputs[2:])]
        yield c.Request("quant_matmul_one", chip, config, [], inputs, []), [[y]]
