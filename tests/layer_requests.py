"""Calls of the layer operators as the C takes them. Each function has its operator's signature, after the chip."""

import math
from dataclasses import dataclass

import numpy as np

from ascend_sim.calls.call import TensorType
from ascend_sim.chips.chip import Chip
from ascend_sim.native._c_ref import ffi, lib
from ascend_sim.native.binding import constant, profile_struct, struct
from ascend_sim.numbers.dtypes import Array, code_dtype, codes_of, format_of, to_format
from ascend_sim.numbers.formats import E8M0, FLOAT32, HIFLOAT8, UINT64


@dataclass(frozen=True)
class Request:
    function: str  # the header's name, less asim_
    chip: Chip | None
    config: list[int]  # the config struct's fields
    numbers: list[int]  # the other scalar arguments
    inputs: list[Array | None]
    outputs: list[TensorType]


def _request(function, chip, config, numbers, inputs, outputs):
    codes = [None if each is None else codes_of(each) for each in inputs]
    return Request(function, chip, [int(field) for field in config], list(numbers), codes, outputs)


def _number(tensor):
    """The header's number for a tensor's type."""
    return 0 if tensor is None else lib.ASIM_INT64 if format_of(tensor) == UINT64 else format_of(tensor).ge_number


def _bits(value):
    return np.float32(value).view(np.uint32)


def _around(shape, axis):
    axis %= len(shape)
    return math.prod(shape[:axis]), shape[axis], math.prod(shape[axis + 1 :])


def _channels(x, scale, axis):
    return (1, 1, x.size) if scale.size == 1 else _around(x.shape, axis)


def dynamic_quant_v2(
    chip, x, smooth_scales=None, *, dst_type=2, is_symmetrical=False, quant_mode="pertoken", dst_type_max=0.0
):
    target, (batch, m, n) = to_format(dst_type), _around(x.shape, -2)
    mode = constant("quant_mode", quant_mode)
    config = [_number(x), target.ge_number, mode, smooth_scales is not None, _bits(dst_type_max)]
    groups = TensorType(FLOAT32, [(batch, m), (batch, n), (1,)][mode])
    outputs = [TensorType(target, x.shape), groups, *[groups] * (not is_symmetrical)]
    function = "dynamic_quant" if is_symmetrical else "dynamic_quant_asymmetric"
    yield _request(function, chip, config, (batch, m, n), [x, smooth_scales], outputs)


def dynamic_quant(chip, x, smooth_scales=None, *, dst_type=2):
    return dynamic_quant_v2(chip, x, smooth_scales, dst_type=dst_type, is_symmetrical=True)


def ascend_quant_v2(chip, x, scale, offset=None, *, sqrt_mode=False, round_mode="round", dst_type=2, axis=-1):
    target, sizes = to_format(dst_type), _channels(x, scale, axis)
    mode = constant("rint" if round_mode == "round" and target != HIFLOAT8 else round_mode)
    config = [_number(x), target.ge_number, mode, sqrt_mode, sizes[1] > 1 and sizes[2] > 1, offset is not None]
    yield _request("ascend_quant_v2", chip, config, sizes, [x, scale, offset], [TensorType(target, x.shape)])


def quantize(chip, x, scales, zero_points=None, *, dtype, axis=1):
    inputs, y = [x, scales, zero_points], TensorType(to_format(dtype), x.shape)
    config = [*map(_number, inputs), y.format.ge_number, zero_points is not None]
    yield _request("quantize", chip, config, _channels(x, scales, axis), inputs, [y])


def ascend_anti_quant_v2(chip, x, scale, offset=None, *, dst_type=1, sqrt_mode=False):
    y = TensorType(to_format(dst_type), x.shape)
    sizes = _channels(x, scale, -1 if scale.shape[-1] == x.shape[-1] == scale.size else -2)
    config = [_number(x), _number(scale), y.format.ge_number, sqrt_mode, offset is not None]
    yield _request("ascend_anti_quant_v2", chip, config, sizes, [x, scale, offset], [y])


def dequant_bias(chip, x, weight_scale, activate_scale=None, bias=None, *, output_dtype):
    y = TensorType(to_format(output_dtype), x.shape)
    config = [_number(weight_scale), _number(bias), y.format.ge_number, activate_scale is not None, bias is not None]
    yield _request("dequant_bias", chip, config, x.shape, [x, weight_scale, activate_scale, bias], [y])


def dynamic_mx_quant(
    chip, x, *, axis=-1, round_mode="rint", dst_type=40, blocksize=32, scale_alg=0, dst_type_max=0.0, max_low_bound=0.0
):
    target, (outer, size, inner) = to_format(dst_type), _around(x.shape, axis)
    config = [_number(x), target.ge_number, constant(round_mode), blocksize, scale_alg, axis in (-1, x.ndim - 1)]
    config += [_bits(dst_type_max), _bits(max_low_bound)]
    outputs = [TensorType(target, x.shape), TensorType(E8M0, (outer, -(-size // (2 * blocksize)), inner, 2))]
    yield _request("dynamic_mx_quant", chip, config, (outer, size, inner), [x], outputs)


def anti_mx_quant(chip, x, mxscale, *, axis=-1, dst_type=27):
    y, sizes = TensorType(to_format(dst_type), x.shape), _around(x.shape, axis)[:2]
    yield _request("anti_mx_quant", chip, [_number(x), y.format.ge_number], sizes, [x, mxscale], [y])


def _paired(scales, axis):
    if scales.ndim == 3:
        return scales
    lines = np.moveaxis(codes_of(scales), axis, -1)
    lines = np.pad(lines, [(0, 0), (0, lines.shape[1] % 2)])
    return np.moveaxis(lines.reshape(len(lines), lines.shape[1] // 2, 2), 1, axis)


def mmad_mx(chip, a, b, a_scale, b_scale, bias=None):
    (m, k), n = a.shape, b.shape[1]
    inputs = [a, b, _paired(a_scale, 1), _paired(b_scale, 0), bias]
    yield _request("mmad_mx", chip, [_number(a), _number(b), 0, 0, 0], (m, k, n), inputs, [TensorType(FLOAT32, (m, n))])


def route(chip, config, *sizes):
    chosen, fields = ffi.new("int32_t[2]"), config_of("quant_batch_matmul", config)
    assert lib.asim_quant_matmul_route(profile_struct(chip), fields, *sizes, chosen, chosen + 1) == lib.ASIM_OK
    return list(chosen)


def quant_batch_matmul(
    chip, x1, x2, scale, offset=None, bias=None, pertoken_scale=None, *, dtype, transpose_x1=False, transpose_x2=False,
    group_size=0, scale_order=None,
):  # fmt: skip
    """A request for each batch entry."""
    target, batch = to_format(dtype), np.broadcast_shapes(x1.shape[:-2], x2.shape[:-2])
    m, k = x1.shape[:-3:-1] if transpose_x1 else x1.shape[-2:]
    n = x2.shape[-2 if transpose_x2 else -1]
    has_token = pertoken_scale is not None
    scale_rank = 3 if format_of(scale) == E8M0 else 2 if has_token and pertoken_scale.ndim > 1 else 1
    group_m = scale_rank == 2 and (group_size >> 32 or m // pertoken_scale.shape[-1 if transpose_x1 else -2])
    lengths = [scale_rank == 1 and each is not None and each.size > 1 for each in (scale, pertoken_scale)]
    config = [*map(_number, (x1, x2, scale, bias)), target.ge_number, transpose_x1, transpose_x2]
    config += [bias is not None, has_token, *lengths, group_m]
    path, order = route(chip, config, math.prod(batch), m, k, n)
    if scale_order:
        order = constant("scale_order", scale_order)
    tensors = [(x1, 2), (x2, 2), (scale, scale_rank), (bias, np.ndim(bias) // 2 + 1), (pertoken_scale, scale_rank)]
    for at in np.ndindex(batch):
        inputs = [None if x is None else np.broadcast_to(x, batch + x.shape[-rank:])[at] for x, rank in tensors]
        y = TensorType(target, (m, n))
        yield _request("quant_batch_matmul", chip, [*config, path, order], (m, k, n), inputs, [y])


OPERATORS = {
    each.__name__: each
    for each in (
        *(dynamic_quant, dynamic_quant_v2, ascend_quant_v2, quantize, ascend_anti_quant_v2, dequant_bias),
        *(dynamic_mx_quant, anti_mx_quant, mmad_mx, quant_batch_matmul),
    )
}


def config_of(function, fields):
    """The function's config struct."""
    kind = next(each.item for each in ffi.typeof(getattr(lib, f"asim_{function}")).args if "_config" in each.cname)
    return struct(kind.cname, **dict(zip((name for name, _ in kind.fields), map(int, fields), strict=False)))


def buffer(codes):
    return ffi.NULL if codes is None else ffi.from_buffer(np.ascontiguousarray(codes))


def attempt(request, kernel=lib.ASIM_KERNEL_PORTABLE):
    """The status and the outputs, from the library in this process. Unwritten bytes are A5."""
    outputs = [np.full(shape, 0xA5A5A5A5).astype(code_dtype(fmt)) for fmt, shape in request.outputs]
    numbers, inputs = request.numbers, list(map(buffer, request.inputs))
    if request.function in ("mmad_mx", "quant_batch_matmul"):  # every column, and no pitch
        numbers, inputs = [*numbers, 0, numbers[2]], [inputs[0], 0, inputs[1], 0, *inputs[2:]]
    setup = kernel, profile_struct(request.chip), config_of(request.function, request.config)
    return getattr(lib, f"asim_{request.function}")(*setup, *numbers, *inputs, *map(buffer, outputs)), outputs


def served(request, kernel=lib.ASIM_KERNEL_PORTABLE):
    status, outputs = attempt(request, kernel)
    assert status == lib.ASIM_OK, (request.function, request.config)
    return outputs


def element_by_element(request):
    """The request for the function that takes one element, with an operand of each input for every output; or None."""
    x, *others = request.inputs
    if request.function in ("ascend_quant_v2", "quantize", "ascend_anti_quant_v2"):
        x, others = x.reshape(request.numbers), [None if each is None else each.reshape(-1, 1) for each in others]
    elif request.function == "dequant_bias":
        others[1] = None if others[1] is None else others[1][:, None]
    elif request.function == "anti_mx_quant" and x.size:
        x = x.reshape(request.numbers)
        others = [others[0].reshape(len(x), -1).repeat(32, axis=1)[:, : x.shape[1]]]
    else:
        return None
    inputs = np.broadcast_arrays(x, *(0 if each is None else each for each in others))
    return Request(f"{request.function.removesuffix('_v2')}_one", request.chip, request.config, [], inputs, [])


def served_singly(request):
    """The codes that a function of one element gives, for each element of the inputs."""
    function, y = getattr(lib, f"asim_{request.function}"), ffi.new("uint32_t *")
    setup, codes = (profile_struct(request.chip), config_of(request.function, request.config)), []
    for operands in zip(*(each.ravel().tolist() for each in request.inputs), strict=True):
        assert function(*setup, *operands, y) == lib.ASIM_OK
        codes.append(y[0])
    return codes
