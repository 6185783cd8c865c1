"""ascend_sim.torch, against worked examples and torch's own arithmetic on data that makes it exact."""

import re

import numpy as np
import pytest
import torch
from torch.nn.functional import conv2d

import ascend_sim as sim
import ascend_sim.torch as torch_npu
from tests.commands import REPOSITORY

X = torch.tensor([[1, -2, 3]], dtype=torch.float16)
ONE = torch.ones((1, 1, 1, 1), dtype=torch.int8)
CODES = ONE.view(torch.uint8)
WORD = torch.tensor([0x3F800000])
HIFLOAT8 = {"input_dtype": torch_npu.hifloat8, "weight_dtype": torch_npu.hifloat8}


def bits(tensor):
    return tensor.dtype, tensor.shape, tensor.contiguous().view(torch.uint8).flatten().tolist()


def integers(low, high, *shape):
    return torch.randint(low, high + 1, shape, generator=torch.Generator().manual_seed(sum(shape)))


@pytest.mark.parametrize("source", [torch.float16, torch.bfloat16, torch.float32])
@pytest.mark.parametrize(
    ("spellings", "dtype", "codes", "scale"),
    [
        ([1, 258, torch.int8], torch.int8, "2aab7f", 0x3CC18306),
        ([23, 291, torch_npu.float8_e5m2, torch.float8_e5m2], torch.float8_e5m2, "75f97b", 0x385B6DB7),
        ([24, 292, torch_npu.float8_e4m3fn, torch.float8_e4m3fn], torch.float8_e4m3fn, "71f97e", 0x3BDB6DB7),
        ([290, torch_npu.hifloat8], torch.uint8, "6bed6e", 0x38C00000),
    ],
)
def test_block_quant_in_each_type(source, spellings, dtype, codes, scale):
    for dst_type in spellings:
        mode = "round" if dtype == torch.uint8 else "rint"
        y, scales = torch_npu.npu_dynamic_block_quant(X.to(source), dst_type=dst_type, round_mode=mode)
        assert bits(y) == (dtype, (1, 3), list(bytes.fromhex(codes)))
        assert (scales.dtype, scales.view(torch.int32).tolist()) == (torch.float32, [[scale]])


def test_block_quant_passes_on_its_attributes():
    y, scale = torch_npu.npu_dynamic_block_quant(torch.tensor([[254.0, -254, 1]]), min_scale=1)
    assert (y.tolist(), scale.tolist()) == ([[127, -128, 1]], [[1]])
    y, _ = torch_npu.npu_dynamic_block_quant(X, dst_type=290, round_mode="round", dst_type_max=15)
    assert y.tolist() == [[0x22, 0xAA, 0x2F]]
    x = torch.ones(2, 130, 200)
    assert torch_npu.npu_dynamic_block_quant(x)[1].shape == (2, 130, 2)
    assert torch_npu.npu_dynamic_block_quant(x, row_block_size=128, col_block_size=64)[1].shape == (2, 2, 4)


def test_strided_negated_and_differentiable_tensors():
    lazily_negated = torch.complex(torch.zeros(1, 3), -X.float()).conj().imag
    assert lazily_negated.is_neg()
    strided = torch.tensor([[1, 9], [-2, 9], [3, 9]], dtype=torch.bfloat16, requires_grad=True).T[:1]
    for x in (lazily_negated, strided, torch.nn.Parameter(X), X.expand(2, 3)):
        y, scale = torch_npu.npu_dynamic_block_quant(x)
        assert y.tolist() == [[42, -85, 127]] * len(x)
        assert not scale.requires_grad


def test_trans_quant_param():
    scale, offset = torch.tensor([0.3, -1.0]), torch.tensor([2.5, -1.0])
    words = torch_npu.npu_trans_quant_param(scale, offset)
    assert (words.dtype, words.tolist()) == (torch.int64, [0x4040_3E99_8000, 0x7FE0_BF80_0000])
    assert torch_npu.npu_trans_quant_param(scale, None, 1).tolist() == [0x4000_3E99_A000, 0x4000_BF80_0000]
    assert torch_npu.npu_trans_quant_param(scale, round_mode=None).tolist() == [0x4000_3E99_8000, 0x4000_BF80_0000]


@pytest.mark.parametrize(
    ("strides", "pads", "dilations", "groups"), [(1, 0, 1, 1), (2, 1, 2, 2), ([1, 2], (2, 1), torch.Size([2, 1]), 2)]
)
@pytest.mark.parametrize(
    ("operand", "number", "output"),
    [
        (torch.int8, 5, torch.float16),
        (torch.float8_e4m3fn, 6, torch.float32),
        (torch.float8_e4m3fn, 15, torch.bfloat16),
    ],
)
def test_conv2d_is_torchs(strides, pads, dilations, groups, operand, number, output):
    x, weight, bias = integers(-8, 8, 2, 4, 7, 9), integers(-8, 8, 6, 4 // groups, 2, 3), integers(-99, 99, 6)
    scale = torch.tensor([1, 0.5, 3, 0.375, 1.25, 2])
    exact = conv2d(x.double(), weight.double(), bias.double(), strides, pads, dilations, groups) * scale.view(6, 1, 1)
    operands = x.to(operand).contiguous(memory_format=torch.channels_last), weight.to(operand)
    words, bias = torch_npu.npu_trans_quant_param(scale), bias.int() if operand == torch.int8 else bias.float()
    for dtype in (number, output):
        y = torch_npu.npu_quant_conv2d(*operands, words, strides, pads, dilations, groups, 0, "rint", dtype, bias)
        assert bits(y) == bits(exact.to(output))
        assert y.is_contiguous()


def test_conv2d_pads_with_offset_x():
    y = torch_npu.npu_quant_conv2d(ONE, ONE, WORD, pads=(0, 1), offset_x=5, output_dtype=torch.float16)
    assert y.tolist() == [[[[5, 1, 5]]]]


@pytest.mark.parametrize("carrier", [torch.uint8, torch.int8])
def test_conv2d_takes_hifloat8_in_either_byte_type_and_gives_it_as_uint8(carrier):
    one, minus_one = (CODES * 0x08).view(carrier), (CODES * 0x88).view(carrier)
    y = torch_npu.npu_quant_conv2d(one, minus_one, WORD, output_dtype=290, round_mode="round", **HIFLOAT8)
    assert bits(y) == bits(CODES * 0x88)
    assert torch_npu.npu_quant_conv2d(one, minus_one, WORD, output_dtype=6, **HIFLOAT8).item() == -1


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"output_dtype": None}, "output_dtype is None"),
        ({"output_dtype": 1}, r"output_dtype is 1; allowed when input is int8: float16 \(5\)"),
        ({"input": CODES.view(torch.float8_e4m3fn), "output_dtype": 24}, "output_dtype is 24"),
        ({"offset": torch.zeros(1)}, "offset is given"),
        ({"scale": torch.ones(1)}, "npu_trans_quant_param packs"),
        ({"bias": torch.ones(1)}, "the dtype of bias is float32"),
        ({"input": CODES, "weight": CODES}, "the dtype of input is uint8"),
        ({"input_dtype": 290}, "both None or both hifloat8"),
        ({"input_dtype": 1, "weight_dtype": 1}, "input_dtype is 1"),
        (HIFLOAT8 | {"input": ONE.half()}, "the dtype of input is float16"),
        ({"input": ONE[0]}, "the shape of input is"),
        ({"pads": [0, 0, 0, 0]}, "pads is"),
        ({"strides": True}, "strides is"),
    ],
)
def test_conv2d_refusals(changes, message):
    with pytest.raises(sim.InvalidArgument, match=message):
        torch_npu.npu_quant_conv2d(**{"input": ONE, "weight": ONE, "scale": WORD, "output_dtype": 5} | changes)


@pytest.mark.parametrize("dst_type", [2, 34, 35, True, 1.0, "int8", "torch.int8", torch.uint8, torch_npu.int4, None])
def test_only_torch_npus_dtype_numbers_are_taken(dst_type):
    with pytest.raises(sim.InvalidArgument, match=r"allowed on ascend950: int8 \(1\), float8_e5m2 \(23 or 291\)"):
        torch_npu.npu_dynamic_block_quant(X, dst_type=dst_type)


@pytest.mark.parametrize("x", [X.double(), X.bool(), X.to("meta"), X.to_sparse(), X.numpy(), X.tolist(), X[:0]])
def test_nothing_is_converted(x):
    with pytest.raises(sim.InvalidArgument, match=r"\bx (is|has)"):
        torch_npu.npu_dynamic_block_quant(x)


def test_choosing_the_chip(monkeypatch):
    def half():
        return torch_npu.npu_dynamic_block_quant(torch.tensor([[18, 9]], dtype=torch.float16))[0][0, 1]

    assert half() == 63
    monkeypatch.setenv("ASCEND_SIM_TORCH_CHIP", "ascend910b")
    with torch_npu.using_chip("ascend950"):
        assert half() == 63
    assert half() == 64
    with pytest.raises(sim.InvalidArgument, match="chip is ascend910b"):
        torch_npu.npu_quant_conv2d(ONE, ONE, WORD, output_dtype=5)


def test_assertions_take_torch_tensors(tmp_path):
    x = torch.tensor([1, -0.0], dtype=torch.bfloat16, requires_grad=True)
    sim.testing.assert_bit_equal(x, np.uint16([0x3F80, 0x8000]).view(sim.dtype("bf16")))
    sim.testing.assert_bit_equal(x[1], torch.tensor(-0.0, dtype=torch.bfloat16))
    with pytest.raises(AssertionError, match=r"got\[1\]: expected 0x0000"):
        sim.testing.assert_bit_equal(x, x.abs())
    (case,) = sim.run("trans_quant_param_v2", {"scale": np.float32([1])}, out=tmp_path / "set").cases
    sim.testing.assert_case(case, torch.tensor([0x4000_3F80_0000]))


def test_the_guides_example():
    exec(re.findall(r"```python\n(.*?)```", (REPOSITORY / "docs" / "python-tests.md").read_text(), re.DOTALL)[1], {})
