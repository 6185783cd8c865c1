"""The stand-in's kernels. A mode that they lack raises NotImplementedError.

`BUGS` holds the names of the planted bugs that are switched on.
"""

import torch
from torch.nn.functional import conv2d, pad

BUGS = set()

_E4M3 = torch.float8_e4m3fn
_DTYPES = {0: torch.uint8, 1: torch.int8, 3: torch.int32, 5: torch.float16, 6: torch.float32, 15: torch.bfloat16}
_DTYPES |= {12: torch.int8, 13: torch.uint8, 14: torch.int32, 23: torch.float8_e5m2, 24: _E4M3, 292: _E4M3}


def _require(condition):
    if not condition:
        raise NotImplementedError("the stand-in lacks this mode")


def _dtype(number, default=None):
    _require(number is None or number in _DTYPES)
    return default if number is None else _DTYPES[number]


def _largest(dtype):
    return (torch.finfo if dtype.is_floating_point else torch.iinfo)(dtype).max


def _ties_away(q, dtype):
    """Rounded to an integer, or to float8_e4m3fn."""
    step = 2.0 ** (torch.frexp(q).exponent - 4).clamp(min=-9) if dtype == _E4M3 else 1
    return ((q.abs() / step + 0.5).floor() * step).copysign(q)


def _convert(q, dtype):
    """The quantizers' last step: to nearest even and saturating, with NaN as 0."""
    q = q.double().nan_to_num(0)
    if "ties_away" in BUGS:
        q = _ties_away(q, dtype)
    if dtype.is_floating_point:
        return q.clamp(-_largest(dtype), _largest(dtype)).float().to(dtype)
    return q.round().clamp(torch.iinfo(dtype).min, _largest(dtype)).to(dtype)


def _nan_code(x):
    """The NPU's NaN has every bit set but the sign."""
    signed = getattr(torch, f"int{8 * x.element_size()}")
    return x.view(signed).masked_fill(x.isnan(), torch.iinfo(signed).max).view(x.dtype)


def _divide(a, b):
    """The 950's divider takes subnormals for zeros."""

    def flushed(x):
        return torch.where(x.abs() < 2.0**-126, x * 0, x)

    return flushed(flushed(a) / flushed(b))


def _fp19(scale):
    return (scale.float().view(torch.int32) & -0x2000).view(torch.float32)


def _plus(x, addend):
    return x if addend is None else x + addend.float()


def _tokens(input, smooth_scales, group_index, quant_mode):
    _require(group_index is None and quant_mode == "pertoken")
    return input.float() if smooth_scales is None else input.float() * smooth_scales.float()


def npu_dynamic_quant(input, *, smooth_scales=None, group_index=None, dst_type=1, quant_mode="pertoken", **_):
    v, dtype = _tokens(input, smooth_scales, group_index, quant_mode), _dtype(dst_type)
    scale = v.abs().amax(-1) * (1 / _largest(dtype))
    return _convert(_divide(v, scale[..., None]), dtype), _nan_code(scale)


def npu_dynamic_quant_asymmetric(input, *, smooth_scales=None, group_index=None, dst_type=1, quant_mode="pertoken"):
    _require(dst_type == 1)
    v = _tokens(input, smooth_scales, group_index, quant_mode)
    scale = (v.amax(-1) - v.amin(-1)) * (1 / 255)
    offset = 127 - v.amax(-1) / scale
    return _convert(v / scale[..., None] + offset[..., None], torch.int8), scale, offset


def npu_quantize(x, scales, zero_points, dtype, axis=1, div_mode=True):
    axis = (axis if div_mode else min(axis, -1)) % x.ndim
    v = x.float().movedim(axis, -1)
    scaled = _divide(v, scales.float()) if div_mode else v * scales.float()
    return _convert(_plus(scaled, zero_points), _dtype(dtype)).movedim(-1, axis)


def npu_anti_quant(x, scale, *, offset=None, dst_dtype=5, src_dtype=None):
    _require(x.dtype == torch.int8)
    return (_plus(x.float(), offset) * scale.float()).to(_dtype(dst_dtype))


def _scaled(acc, scale, token_scale, bias):
    """An int32 bias joins the sum. Any other follows the scales."""
    if bias is not None and bias.dtype == torch.int32:
        acc, bias = acc + bias, None
    p = acc.float() * (_fp19(scale) if "scale_cut" in BUGS else scale.float())
    return _plus(p if token_scale is None else p * token_scale[:, None], bias)


def npu_dequant_bias(x, weight_scale, activation_scale, bias, *, output_dtype=torch.float16):
    return _scaled(x, weight_scale, activation_scale, bias).to(output_dtype)


def npu_trans_quant_param(scale, offset=None, round_mode=0):
    _require(not round_mode)
    field = 0 if offset is None else offset.round().clamp(-256, 255).long() & 0x1FF
    return _fp19(scale).view(torch.int32).long() & 0xFFFFFFFF | field << 37 | 1 << 46


def _fixpipe(acc, words, dtype):
    """Of int32 sums, by words with no shift."""
    _require(dtype in (torch.float16, torch.bfloat16, torch.int8) and not (words >> 32 & 0x1F).any())
    p = acc.float() * _fp19(words.int().view(torch.float32))
    if dtype != torch.int8:
        return (p.clamp(-65504, 65504) if dtype == torch.float16 else p).to(dtype)
    offset = ((words >> 37 & 0x1FF) ^ 256) - 256
    return (p.round().clamp(-256, 255) + offset).clamp(-128, 127).to(dtype)


def npu_quant_matmul(x1, x2, scale, *, offset=None, pertoken_scale=None, bias=None, output_dtype=1, **labels):
    dtype = _dtype(output_dtype)
    if "late_token_scales" in BUGS:
        pertoken_scale = pertoken_scale.roll(1, 0)
    if labels.get("scale_dtype") == 293:
        _require(x1.dtype == x2.dtype == _E4M3 and x1.ndim == 2)
        return _mx_matmul(x1, x2, pertoken_scale, scale, bias).to(dtype)
    _require(x1.dtype == x2.dtype == torch.int8)
    acc = (x1.long() @ x2.long()).int()
    if bias is not None and bias.dtype == torch.int32:
        acc, bias = acc + bias, None
    if dtype == torch.int32:
        return acc
    is_lone = scale.numel() == 1 and bias is None
    if scale.is_floating_point() and pertoken_scale is None and (dtype != torch.bfloat16 or is_lone):
        scale = npu_trans_quant_param(scale, offset)
    if scale.dtype == torch.int64:
        return _fixpipe(acc, scale, dtype)
    return _scaled(acc, scale, pertoken_scale, bias).to(dtype)


def _cut(x, largest):
    """Without the bits that lie more than 23 places below the leading bit of `largest`."""
    unit = torch.ldexp(torch.ones_like(largest), torch.frexp(largest).exponent - 24)
    return (x / unit).trunc() * unit


def _mx_matmul(a, b, a_scale, b_scale, bias):
    exponents = a_scale.flatten(1).T[:, :, None].double() + b_scale.transpose(1, 2).flatten(0, 1)[:, None] - 254
    c = _plus(torch.zeros(len(a), b.shape[1], dtype=torch.float64), bias)
    for left, right, exponent in zip(a.double().split(32, 1), b.double().split(32), exponents, strict=False):
        products = left[:, :, None] * right
        g = _cut(products, products.abs().amax(1, keepdim=True)).sum(1)
        g = _cut(g, g) * 2.0**exponent
        larger = torch.maximum(c.abs(), g.abs())
        c = _cut(c, larger) + _cut(g, larger)
        c = _cut(c, c).float().double()
    return c.float()


def _blocks(x, size):
    """The last axis, filled with zeros and folded into blocks."""
    return pad(x.float(), (0, -x.shape[-1] % size)).unflatten(-1, (-1, size))


def npu_dynamic_block_quant(x, *, dst_type=1, col_block_size=128, **others):
    _require(not others)
    blocks, dtype = _blocks(x, col_block_size), _dtype(dst_type)
    scale = _divide(blocks.abs().amax(-1), torch.tensor(float(_largest(dtype))))
    return _convert(_divide(blocks, scale[..., None]).flatten(-2)[..., : x.shape[-1]], dtype), _nan_code(scale)


def npu_dynamic_mx_quant(input, *, dst_type=296, **others):
    _require(_dtype(dst_type) == _E4M3 and not others)
    blocks = _blocks(input, 64).unflatten(-1, (2, 32))
    codes = ((blocks.abs().amax(-1).view(torch.int32) >> 23) - 8).clamp(min=0)
    scaled = torch.ldexp(blocks, 127 - codes[..., None]).flatten(-3)
    return _convert(scaled[..., : input.shape[-1]], _E4M3), codes.to(torch.uint8)


def npu_anti_mx_quant(x, mxscale, *, dst_type=15, src_type=292):
    _require(_dtype(src_type) == _E4M3)
    exponents = mxscale.flatten(-2).int().repeat_interleave(32, -1)[..., : x.shape[-1]] - 127
    y, dtype = torch.ldexp(x.float(), exponents), _dtype(dst_type)
    return y if dtype == torch.float32 else (y + 0.0).to(dtype)


def npu_quant_conv2d(
    input,
    weight,
    scale,
    strides=1,
    pads=0,
    dilations=1,
    groups=1,
    offset_x=0,
    round_mode="rint",
    output_dtype=None,
    bias=None,
):
    _require(input.dtype == torch.int8 and not offset_x)
    acc = conv2d(
        input.double(), weight.double(), bias if bias is None else bias.double(), strides, pads, dilations, groups
    )
    return _fixpipe(acc.int(), scale[:, None, None], _dtype(output_dtype))


def npu_dtype_cast(x, dtype, input_dtype=None):
    _require(input_dtype is None)
    y = x.to(_dtype(dtype))
    return _nan_code(y) if y.is_floating_point() else y


def npu_format_cast(x, acl_format, **_):
    return x.clone()


def get_npu_format(x):
    return 2  # ND
