"""The layer operators of ascend_sim.torch, against worked examples and plain PyTorch."""

import pickle

import pytest
import torch

import ascend_sim as sim
import ascend_sim.torch as torch_npu
from tests.peers.test_torch import bits, integers

F16, BF16, E4M3 = torch.float16, torch.bfloat16, torch.float8_e4m3fn
MX = {"scale_dtype": 293, "pertoken_scale_dtype": 293, "group_sizes": [1, 1, 32], "output_dtype": torch.float32}


def codes(tensor):
    size = tensor.element_size()
    return [code % 256**size for code in tensor.view(getattr(torch, f"int{8 * size}")).flatten().tolist()]


def int8(*values):
    return torch.tensor(values, dtype=torch.int8)


def floats(*values, dtype=torch.float32):
    return torch.tensor(values, dtype=dtype)


def packed(nibbles, carrier=torch.int32):
    return (nibbles[..., 0::2] & 15 | (nibbles[..., 1::2] & 15) << 4).to(torch.uint8).contiguous().view(carrier)


def test_dynamic_quant():
    y, scale = torch_npu.npu_dynamic_quant(floats([22, 11], dtype=F16))
    assert (y.dtype, codes(y), scale.shape, codes(scale)) == (torch.int8, [0x7F, 0x3F], (1,), [0x3E3162C6])
    with torch_npu.using_chip("Ascend910B3"):
        assert codes(torch_npu.npu_dynamic_quant(floats([22, 11], dtype=F16), dst_type=torch.int8)[0]) == [0x7F, 0x40]
    y, scale = torch_npu.npu_dynamic_quant(floats([1, -2, 3], dtype=F16), dst_type=24)
    assert (y.dtype, codes(y), codes(scale)) == (E4M3, [0x71, 0xF9, 0x7E], [0x3BDB6DB8])
    results = torch_npu.npu_dynamic_quant_asymmetric(floats([1, 2, 4], dtype=F16))
    assert list(map(codes, results)) == [[0x80, 0xD5, 0x7F], [0x3C40C0C2], [0xC354FFFE]]
    x, smooth = floats([1, 2], [4, 1], dtype=F16), floats(1, 8, dtype=F16)
    assert codes(torch_npu.npu_dynamic_quant(x, smooth_scales=smooth, quant_mode="pertensor")[1]) == [0x3E010204]


@pytest.mark.parametrize("int4", [torch.quint4x2, 16, torch_npu.int4])
def test_int4_travels_in_int32_lowest_nibble_first(int4):
    x = torch.arange(8, dtype=F16)[None]
    y, _ = torch_npu.npu_dynamic_quant(x, dst_type=int4)
    assert (y.dtype, y.tolist()) == (torch.int32, [[0x76543210]])
    for dtype in (int4, torch.int32):
        assert bits(torch_npu.npu_quantize(x, floats(1, dtype=F16), None, dtype, div_mode=False)) == bits(y)
    assert bits(torch_npu.npu_anti_quant(y, floats(1), src_dtype=int4)) == bits(x)


@pytest.mark.parametrize(
    ("spellings", "dtype"), [((1, torch.qint8), torch.int8), ((0, 13), torch.uint8), ((3, torch.qint32), torch.int32)]
)
def test_quantize_divides(spellings, dtype):
    x, scales, zeros = integers(-900, 900, 2, 3, 4).float(), floats(2, 3, 7), int8(1, -2, 3)
    expected = (x / scales[:, None] + zeros[:, None]).round().clamp(torch.iinfo(dtype).min, torch.iinfo(dtype).max)
    for spelling in spellings:
        assert bits(torch_npu.npu_quantize(x, scales, zeros, spelling)) == bits(expected.to(dtype))


@pytest.mark.parametrize("axis", [1, 0, -1, -2])
def test_without_div_mode_the_widened_scale_multiplies_along_one_of_the_last_axes(axis):
    x, scale, offset = integers(-99, 99, 3, 3, 3).float(), floats(0.3, 0.5, 2, dtype=BF16), floats(1, 2, 3, dtype=BF16)
    along = (3, 1) if axis == -2 else (3,)
    expected = (x * scale.float().view(along) + offset.float().view(along)).round().clamp(-128, 127)
    assert bits(torch_npu.npu_quantize(x, scale, offset, torch.qint8, axis, False)) == bits(expected.to(torch.int8))


def test_dequantizers():
    y = torch_npu.npu_anti_quant(int8(1, 2, 3, 4), floats(2), offset=floats(2))
    assert (y.dtype, codes(y)) == (F16, [0x4600, 0x4800, 0x4900, 0x4A00])
    hifloat8_one = torch.tensor([0x08], dtype=torch.uint8)
    assert bits(torch_npu.npu_anti_quant(hifloat8_one, floats(3), dst_dtype=BF16)) == bits(floats(3, dtype=BF16))
    y = torch_npu.npu_dequant_bias(floats([1000]).int(), floats(0.01), floats(0.5), floats(24).int())
    assert (y.dtype, codes(y)) == (F16, [0x451F])


def test_microscaling():
    x = floats([2, -4, 6, 1], dtype=BF16)
    y, scale = torch_npu.npu_dynamic_mx_quant(x / 2)
    assert (bits(y), bits(scale)) == ((torch.uint8, (1, 2), [0xE4, 0x27]), (torch.uint8, (1, 1, 2), [0x7E, 0]))
    for operand, source in ((y, None), (y.view(torch.float4_e2m1fn_x2), torch.float4_e2m1fn_x2)):
        assert bits(torch_npu.npu_anti_mx_quant(operand, scale, src_type=source)) == bits(x / 2)
    y, scale = torch_npu.npu_dynamic_mx_quant(x, dst_type=E4M3, scale_alg=None)
    assert (bits(y), codes(scale)) == (bits((x * 64).to(E4M3)), [121, 0])
    assert bits(torch_npu.npu_anti_mx_quant(y, scale.view(torch.float8_e8m0fnu), dst_type=5)) == bits(x.half())
    assert torch_npu.npu_dynamic_mx_quant(torch.ones(64, 4, dtype=BF16), axis=0)[0].shape == (64, 2)


def test_a_float32_scale_is_packed_only_where_the_wrapper_does_it():
    x1, x2, hundredth = int8([100, 50], [20, -3]), int8([9], [2]), floats(0.01)
    y = torch_npu.npu_quant_matmul(x1, x2, hundredth, pertoken_scale=floats(0.5, 3), output_dtype=F16)
    assert codes(y) == [0x4500, 0x4538]
    assert codes(torch_npu.npu_quant_matmul(x1[:1], x2, hundredth, output_dtype=F16)) == [0x48FF]
    assert torch_npu.npu_quant_matmul(x1, x2, hundredth, output_dtype=torch.int32).tolist() == [[1000], [174]]
    nineteen = int8([19]), int8([1, 1]), floats(0.01, 0.01)
    assert codes(torch_npu.npu_quant_matmul(*nineteen, output_dtype=BF16)) == [0x3E43] * 2
    assert codes(torch_npu.npu_quant_matmul(*nineteen, output_dtype=BF16, x1_dtype=1)) == [0x3E42] * 2
    y = torch_npu.npu_quant_matmul(int8([100]), int8([3]), floats(1), offset=floats(-200))
    assert (y.dtype, y.tolist()) == (torch.int8, [[55]])


@pytest.mark.parametrize(("k", "n", "transposed"), [(16, 8, False), (8, 16, False), (16, 3, True), (8, 8, True)])
def test_an_int4_weight_is_packed_along_the_axis_with_stride_1(k, n, transposed):
    x1, x2 = integers(-8, 7, 5, k), integers(-8, 7, k, n)
    weight = packed(x2.T).T if transposed else packed(x2)
    y = torch_npu.npu_quant_matmul(packed(x1), weight, floats(0.5), output_dtype=F16)
    assert bits(y) == bits((x1 @ x2 / 2).half())


@pytest.mark.parametrize("transposed", [False, True])
def test_mx_matmul_of_float4(transposed):
    m, n = (4, 3) if transposed else (3, 4)
    a, b, grid = integers(0, 7, m, 128), integers(0, 7, 128, n), floats(0, 0.5, 1, 1.5, 2, 3, 4, 6)
    a_scale, b_scale = integers(126, 128, m, 2, 2).byte(), integers(126, 128, 2, n, 2).byte()
    left = grid[a] * 2.0 ** (a_scale.flatten(1).repeat_interleave(32, 1) - 127.0)
    right = grid[b] * 2.0 ** (b_scale.permute(0, 2, 1).flatten(0, 1).repeat_interleave(32, 0) - 127.0)
    x1, x2 = (packed(each.T, torch.uint8).T if transposed else packed(each, torch.uint8) for each in (a, b))
    y = torch_npu.npu_quant_matmul(x1, x2, b_scale, pertoken_scale=a_scale, x1_dtype=296, x2_dtype=296, **MX)
    assert bits(y) == bits(left @ right)


def test_block_scales_keep_their_layout_beside_a_transposed_weight():
    x1, weight, rows, blocks = integers(0, 3, 2, 200), integers(0, 3, 130, 200), floats([1, 2], [4, 8]), floats(1, 2)
    scale = torch.outer(blocks, floats(1, 8))
    operands = x1.to(E4M3), weight.to(E4M3).T, scale
    y = torch_npu.npu_quant_matmul(*operands, pertoken_scale=rows, group_sizes=[1, 128, 128], output_dtype=6)
    spread = scale.repeat_interleave(128, 0).repeat_interleave(128, 1)[:200, :130]
    assert bits(y) == bits((x1 * rows.repeat_interleave(128, 1)[:, :200]) @ (weight.T * spread))


def test_the_limit_on_a_last_axis_follows_the_view():
    vocabulary = torch.ones(70000, 2, dtype=torch.int8).T
    with torch_npu.using_chip("ascend910b"):
        assert torch_npu.npu_quant_matmul(int8([1, 2]), vocabulary, floats(1)).unique().tolist() == [3]
        with pytest.raises(sim.InvalidArgument, match="65535"):
            torch_npu.npu_quant_matmul(int8([1, 2]), vocabulary.contiguous(), floats(1))


def test_casts():
    x = floats(1.5, -2.7, 1.0625, 0.3)
    for dtype in (F16, BF16, E4M3, torch.int32):
        assert bits(torch_npu.npu_dtype_cast(x, dtype)) == bits(x.to(dtype))
    assert bits(torch_npu.npu_dtype_cast(x.half(), 291)) == bits(x.half().to(torch.float8_e5m2))
    # 2.501 is nearest to 3, but in bfloat16 it is the tie 2.5.
    assert codes(torch_npu.npu_dtype_cast(floats(2.501, 1), 296)) == [0x24]
    assert bits(torch_npu.npu_format_cast(x, 29)) == bits(x)


ROW, ONE = floats([1, 2], dtype=F16), floats(1)
REFUSED = {
    "group_index": lambda: torch_npu.npu_dynamic_quant(ROW, group_index=int8(1)),
    "dst_type is 2": lambda: torch_npu.npu_dynamic_quant(ROW, dst_type=2),
    "multiple of 8": lambda: torch_npu.npu_dynamic_quant(ROW, dst_type=16),
    "src_dtype": lambda: torch_npu.npu_anti_quant(int8(1), ONE, src_dtype=16),
    "y_scale": lambda: torch_npu.npu_quant_matmul(int8([1]), int8([1]), ONE, y_scale=ONE),
    "x2 is int32": lambda: torch_npu.npu_quant_matmul(int8([1]), int8([1]).int(), ONE),
    "x1 is float16": lambda: torch_npu.npu_quant_matmul(ROW, int8([1], [1]), ONE, x1_dtype=290),
    "group_sizes": lambda: torch_npu.npu_quant_matmul(int8([1]), int8([1]), ONE, group_sizes=[1, 32]),
    "a torch.Tensor": lambda: torch_npu.npu_dequant_bias([[1]], ONE, None, None),
}


@pytest.mark.parametrize("words", REFUSED)
def test_a_refusal_names_the_argument(words):
    with pytest.raises(sim.InvalidArgument, match=words):
        REFUSED[words]()


def test_the_functions_can_be_sent_to_a_worker():
    assert pickle.loads(pickle.dumps(torch_npu.npu_quant_matmul)) is torch_npu.npu_quant_matmul
