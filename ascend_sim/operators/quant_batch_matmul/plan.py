"""Which calls the kernels take, and which path each call takes."""

import math
from dataclasses import replace
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from ascend_sim.base.errors import InvalidArgument, not_one_of
from ascend_sim.calls.arguments import as_bool, as_choice, as_format, as_int, bad_shape, require_shape, tensor_format
from ascend_sim.calls.call import Attrs, Tensors
from ascend_sim.chips.chip import Chip
from ascend_sim.datapath.accumulate.scaled_sum import LANES_PER_SCALE
from ascend_sim.numbers.dtypes import Shape, format_of
from ascend_sim.numbers.formats import (
    BFLOAT16,
    E2M1,
    E4M3,
    E5M2,
    E8M0,
    FLOAT16,
    FLOAT32,
    HIFLOAT8,
    INT4,
    INT8,
    INT32,
    INT64,
    UINT64,
    Format,
)
from ascend_sim.operators.mmad_mx.model import LANES_PER_PAIR

Path: TypeAlias = Literal["raw", "packed", "cut", "merged", "vector", "block", "mx"]
ORDERS = ("acc_first", "scales_first")
GROUP = 128  # of the block path, along K and N
WORDS = (UINT64, INT64)
_FLOAT8, _FLOATS, _WIDE_SCALES = (E4M3, E5M2, HIFLOAT8), (FLOAT16, BFLOAT16, FLOAT32), (FLOAT32, BFLOAT16)
_ROWS_OF_ONE_TILE = 16
_A2_LONGEST_LAST_AXIS = 65535
_FIELD_SHIFTS, _FIELD = (32, 16, 0), 1 << 16


class Types(NamedTuple):
    """One row of the types for which a kernel is built."""

    operands: tuple[Format, ...]
    scales: tuple[Format, ...]
    pertoken_scale: Format | None
    biases: tuple[Format, ...]
    targets: tuple[Format, ...]


_COMMON_TYPES = (
    Types((INT8,), WORDS, None, (INT32,), (FLOAT16, INT8)),
    Types((INT4,), WORDS, None, (INT32,), (FLOAT16,)),
    Types((INT8,), _WIDE_SCALES, None, (INT32,), (INT32,)),
    Types((INT8,), _WIDE_SCALES, None, (INT32, FLOAT32, BFLOAT16), (BFLOAT16,)),
    Types((INT8, INT4), (FLOAT32,), FLOAT32, (INT32, FLOAT32, FLOAT16), (FLOAT16,)),
    Types((INT8, INT4), _WIDE_SCALES, FLOAT32, (INT32, FLOAT32, BFLOAT16), (BFLOAT16,)),
)
TYPES = {
    "a2": _COMMON_TYPES,
    "arch35": (
        *_COMMON_TYPES,
        Types((INT8,), WORDS, None, (INT32,), (BFLOAT16, INT32)),
        Types(_FLOAT8, WORDS, None, (FLOAT32,), _FLOATS),
        Types(_FLOAT8, (FLOAT32,), FLOAT32, (FLOAT32,), _FLOATS),
        Types((E4M3, E5M2, E2M1), (E8M0,), E8M0, (FLOAT32,), _FLOATS),
    ),
}


class Route(NamedTuple):
    """All that a call's lengths decide. A piece of the call has other lengths, and must keep this."""

    path: Path
    may_split: bool
    order_by_rule: str | None  # on A2, with int8 operands and a pertoken_scale
    is_per_channel: bool
    is_per_token: bool


class Groups(NamedTuple):
    """How many rows, columns and values of k share a scale."""

    m: int
    n: int
    k: int

    @property
    def packed(self) -> int:
        return sum(size << shift for size, shift in zip(self, _FIELD_SHIFTS, strict=True))


class MatmulPlan(NamedTuple):
    formats: tuple[Format, Format]
    target: Format
    shape: Shape  # of y
    depth: int
    transposes: tuple[bool, bool]
    groups: Groups | None  # on the block and mx paths
    scale_order: str | None
    has_late_bias: bool
    route: Route


def planned(inputs: Tensors, attrs: Attrs, chip: Chip) -> MatmulPlan:
    formats, target = _checked_types(inputs, attrs, chip)
    transposes = as_bool("transpose_x1", attrs["transpose_x1"]), as_bool("transpose_x2", attrs["transpose_x2"])
    shape, depth = _checked_operands(inputs, transposes)
    is_a2, tokens = chip.features.kernel_family == "a2", inputs.get("pertoken_scale")
    has_two_orders = is_a2 and formats[0] == INT8 and tokens is not None
    _check_last_axes(inputs, formats[0], transposes, depth, is_limited=is_a2 and not has_two_orders)
    if formats[0] == INT4 and is_a2 and tokens is not None and math.prod(shape[:-2]) > 1:
        raise bad_shape("x1", inputs["x1"], f"a batch size of 1, for int4 with a pertoken_scale on {chip.name}")
    group_size = as_int("group_size", attrs["group_size"], *INT64.integer_range)
    scale_format, groups = format_of(inputs["scale"]), None
    if scale_format == E8M0 or (formats[0].is_float and tokens is not None and tokens.ndim > 1):
        groups = _checked_groups(inputs, group_size, transposes, (*shape[-2:], depth))
    else:
        _check_vector_scales(inputs, formats[0], shape)
    _check_bias_and_offset(inputs, formats[0], target, shape, is_block=groups is not None and scale_format != E8M0)
    order = attrs["scale_order"]
    if order is not None:
        where = "" if has_two_orders else "here (only int8 operands with a pertoken_scale on ascend910b have a choice)"
        order = as_choice("scale_order", order, ORDERS if has_two_orders else ORDERS[:1], where)
    is_late = "bias" in inputs and format_of(inputs["bias"]) != INT32 and scale_format not in (*WORDS, E8M0)
    is_lone = inputs["scale"].size == 1 and (tokens is None or tokens.size == 1)
    if groups:
        path: Path = "mx" if scale_format == E8M0 else "block"
    elif target == INT32:
        path = "raw"
    elif scale_format in WORDS:
        path = "packed"
    elif is_lone and not is_a2 and not is_late and (tokens is None or formats[0].is_float):
        path = "cut" if tokens is None else "merged"
    else:
        path = "vector"
    route = Route(
        path,
        may_split=path == "mx" or (formats[0].is_float and is_lone and path != "block"),
        order_by_rule=_order_by_rule(shape, depth) if has_two_orders else None,
        is_per_channel=not groups and inputs["scale"].size > 1,
        is_per_token=not groups and tokens is not None and tokens.size > 1,
    )
    return MatmulPlan(formats, target, shape, depth, transposes, groups, order, is_late, route)


def as_known(chip: Chip, plan: MatmulPlan) -> Chip:
    """The vendor's tiling answers two questions anew for each shape, so a probe's answer does not reach every call.

    Public code fixes the order of the scales only up to one tile of rows. A device that splits K at all does so where
    a cost model says, into any number of parts.
    """
    is_tall, splits = plan.shape[-2] > _ROWS_OF_ONE_TILE, chip.readings.split_k != "never"
    unknown = {name for name, is_unknown in (("token_scale_order", is_tall), ("split_k", splits)) if is_unknown}
    return replace(chip, measured=chip.measured - unknown) if chip.measured & unknown else chip


def _order_by_rule(shape: Shape, depth: int) -> str:
    """Assumed: the vendor's tiling code is only partly public."""
    *batch, m, n = shape
    is_basic = math.prod(batch) == 1 and m <= _ROWS_OF_ONE_TILE and 13000 <= depth <= 18944 and n >= 1500
    return "scales_first" if m <= 256 and not is_basic else "acc_first"


def _not_modelled(what: str) -> InvalidArgument:
    return InvalidArgument(f"{what} are not modelled; they run on another kernel, QuantBatchMatmulV4")


def _checked_types(inputs: Tensors, attrs: Attrs, chip: Chip) -> tuple[tuple[Format, Format], Format]:
    """Each argument leaves fewer rows, and the first that leaves none is named."""
    rows = list(TYPES[chip.features.kernel_family])
    x1 = tensor_format("x1", inputs["x1"], dict.fromkeys(f for row in rows for f in row.operands), f"on {chip.name}")
    where = f"on {chip.name} when x1 is {x1}"
    if x1.bits == 8 and format_of(inputs["x2"]).is_packed:
        raise _not_modelled(f"x1 is {x1} and x2 is {format_of(inputs['x2'])}: 4-bit weights with 8-bit activations")
    if not x1.is_float and inputs["scale"].ndim > 1 and min(inputs["scale"].shape[-2:]) > 1:
        raise _not_modelled(f"scale is {list(inputs['scale'].shape)}: {x1} operands with a scale for each block")
    x2 = tensor_format("x2", inputs["x2"], (E4M3, E5M2) if x1 in (E4M3, E5M2) else (x1,), where)
    rows = [row for row in rows if x1 in row.operands]
    scale = tensor_format("scale", inputs["scale"], dict.fromkeys(f for row in rows for f in row.scales), where)
    rows, where = [row for row in rows if scale in row.scales], f"{where}, scale is {scale}"
    tokens = format_of(inputs["pertoken_scale"]) if "pertoken_scale" in inputs else None
    if tokens not in (allowed := dict.fromkeys(row.pertoken_scale for row in rows)):
        raise not_one_of("pertoken_scale", str(tokens or "absent"), (each or "absent" for each in allowed), where)
    rows, where = (
        [row for row in rows if row.pertoken_scale == tokens],
        f"{where}, pertoken_scale is {tokens or 'absent'}",
    )
    target = as_format("dtype", attrs["dtype"], dict.fromkeys(f for row in rows for f in row.targets), where)
    if "bias" in inputs:
        biases = next(row.biases for row in rows if target in row.targets)
        tensor_format("bias", inputs["bias"], biases, f"{where}, dtype is {target}")
    return (x1, x2), target


def _checked_operands(inputs: Tensors, transposes: tuple[bool, bool]) -> tuple[Shape, int]:
    """The shape of y, and K."""
    for name in ("x1", "x2"):
        if not 2 <= inputs[name].ndim <= 6 or not inputs[name].size:
            raise bad_shape(name, inputs[name], "2 to 6 axes, none of them empty")
    x1, x2 = inputs["x1"], inputs["x2"]
    (m, depth), (other_depth, n) = _exchanged(x1.shape[-2:], transposes[0]), _exchanged(x2.shape[-2:], transposes[1])
    if depth != other_depth:
        last_axes = f"N, {depth}" if transposes[1] else f"{depth}, N"
        raise bad_shape("x2", x2, f"[..., {last_axes}], as x1 is {list(x1.shape)} and transpose_x1 is {transposes[0]}")
    try:
        return (*np.broadcast_shapes(x1.shape[:-2], x2.shape[:-2]), m, n), depth
    except ValueError:
        raise bad_shape("x2", x2, f"batch axes that broadcast with those of x1, {list(x1.shape[:-2])}") from None


def _check_last_axes(
    inputs: Tensors, operand: Format, transposes: tuple[bool, bool], depth: int, is_limited: bool
) -> None:
    if operand == INT4 and transposes[0]:
        raise InvalidArgument("transpose_x1 is True; allowed for int4: false")
    if operand == INT4 and inputs["x2"].ndim > 2:
        raise bad_shape("x2", inputs["x2"], "two axes, for int4")
    if operand == E2M1 and depth <= 2:
        raise bad_shape("x1", inputs["x1"], f"a K above 2, for {operand}")
    for name in ("x1", "x2"):
        if operand.is_packed and inputs[name].shape[-1] % 2:
            raise bad_shape(name, inputs[name], f"an even last axis, for {operand}")
        if is_limited and inputs[name].shape[-1] > _A2_LONGEST_LAST_AXIS:
            allowed = f"a last axis of at most {_A2_LONGEST_LAST_AXIS}, except for int8 with a pertoken_scale"
            raise bad_shape(name, inputs[name], allowed)


def _check_vector_scales(inputs: Tensors, operand: Format, shape: Shape) -> None:
    m, n = shape[-2:]
    if inputs["scale"].shape not in ((1,), (n,)):
        raise bad_shape("scale", inputs["scale"], f"[1], or [{n}] for one value to a column")
    tokens = inputs.get("pertoken_scale")
    if tokens is not None and tokens.shape != (m,) and not (operand.is_float and tokens.shape == (1,)):
        lone = "[1], or " * operand.is_float
        raise bad_shape("pertoken_scale", tokens, f"{lone}[{m}] for one value to a row, shared by all batch entries")


def _checked_groups(inputs: Tensors, group_size: int, transposes: tuple[bool, bool], sizes: Shape) -> Groups:
    is_mx, (m, n, k) = format_of(inputs["scale"]) == E8M0, sizes
    sides = (("pertoken_scale", "x1", transposes[0]), ("scale", "x2", transposes[1]))
    extents: list[int] = []
    for name, operand, is_transposed in sides:
        if inputs[name].ndim != (rank := inputs[operand].ndim) + is_mx or not inputs[name].size:
            pair = ", then one of 2" * is_mx
            raise bad_shape(name, inputs[name], f"the {rank} axes of {operand}, none of them empty{pair}")
        extents += _exchanged(inputs[name].shape[rank - 2 : rank], is_transposed)
    given = Groups(*(group_size >> shift & _FIELD - 1 for shift in _FIELD_SHIFTS))
    along = extents[0], extents[3], extents[1] * (1 + is_mx)
    groups = Groups(
        *(g or (0 if size % count else size // count) for g, size, count in zip(given, sizes, along, strict=True))
    )
    legal = [Groups(1, 1, LANES_PER_SCALE)] if is_mx else [Groups(1, GROUP, GROUP), Groups(GROUP, GROUP, GROUP)]
    if groups not in legal or given.packed != group_size:
        allowed = " or ".join(f"{each.packed} for the groups {tuple(each)}" for each in legal)
        raise InvalidArgument(
            f"group_size is {group_size}, which with the shapes of scale and pertoken_scale gives the groups "
            f"{tuple(groups)}; allowed: {allowed}. A field of 0 is inferred only from a division that is exact"
        )
    count = -(-k // (LANES_PER_PAIR if is_mx else GROUP))
    for (name, operand, is_transposed), last in zip(
        sides, ((-(-m // groups.m), count), (count, -(-n // groups.n))), strict=True
    ):
        shape = (*inputs[operand].shape[:-2], *_exchanged(last, is_transposed), *(2,) * is_mx)
        require_shape(name, inputs[name], shape, f"for {operand} in the groups {tuple(groups)}")
    return groups


def _check_bias_and_offset(inputs: Tensors, operand: Format, target: Format, shape: Shape, is_block: bool) -> None:
    n = shape[-1]
    if "bias" in inputs:
        if is_block:
            raise InvalidArgument("bias is given; allowed with scales in blocks: none")
        shapes = [[n], *[[shape[0], 1, n]] * (len(shape) == 3 and operand != INT4)]
        if list(inputs["bias"].shape) not in shapes:
            raise bad_shape("bias", inputs["bias"], " or ".join(map(str, shapes)))
    if "offset" in inputs:
        if target != INT8:
            raise InvalidArgument(f"offset is given; allowed only when dtype is int8, and it is {target}")
        tensor_format("offset", inputs["offset"], [FLOAT32])
        if inputs["offset"].shape not in ((1,), (n,)):
            raise bad_shape("offset", inputs["offset"], f"[1] or [{n}]")


def _exchanged(pair: Shape, is_transposed: bool) -> Shape:
    return pair[::-1] if is_transposed else pair
