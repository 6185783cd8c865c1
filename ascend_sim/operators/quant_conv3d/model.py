"""QuantConv3D: the Cube multiplies the filter by windows of x, in the kernel's order, and the Fixpipe scales the sums.

Each group is computed on its own, with its channels in the lanes that they have in its pack of merged groups.
Groups that hold the same slot in packs of one size have the same lanes, and run as one batch.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ascend_sim.dtypes import Array, Shape
from ascend_sim.model.cube import K0, Matrices, Tile, multiply_into, read_a, read_b
from ascend_sim.model.dequant import fixpipe
from ascend_sim.model.rounding import quietly
from ascend_sim.model.stages import Stage
from ascend_sim.model.values import decode, integer_codes
from ascend_sim.plans import ConvPlan

N0 = 16  # output channels in one fractal
_RESERVED_BUFFER_BYTES = 256
_FIXPIPE_ELEMENTS = 2**15  # bounds the temporaries

# The last two entries of each channel's row of voxels.
PLANE_PADDING, EDGE_PADDING = -2, -1


class Operands(NamedTuple):
    """The tensors as tables. The last channel of the first two is all zeros, for the lanes that hold nothing."""

    voxels: Array  # (Cin + 1, N x D x H x W + 2)
    weights: Array  # (taps, Ci + 1, groups, Co)
    bias: Array | None  # (groups, Co, 1)
    x_shape: Shape
    kernel: Shape
    special: Array  # for each channel of x, whether it holds an infinity or a NaN


class Slot(NamedTuple):
    """The groups that are number `place` in a pack of `pack_size`."""

    groups: slice
    place: int
    pack_size: int


@quietly
def conv3d_accumulate(plan: ConvPlan, x: Array, filter: Array, bias: Array | None) -> Array:
    return accumulate(plan, x, filter, bias)


@quietly
def quant_conv3d(plan: ConvPlan, x: Array, filter: Array, words: Array, bias: Array | None) -> Array:
    acc = accumulate(plan, x, filter, bias).swapaxes(0, 1).reshape(len(filter), -1)
    step = max(1, _FIXPIPE_ELEMENTS // len(acc))
    pieces = [fixpipe(plan.fixpipe, acc[:, at : at + step].T, words) for at in range(0, acc.shape[1], step)]
    return to_ncdhw(np.concatenate(pieces).T, plan)


def to_ncdhw(by_channel: Array, plan: ConvPlan) -> Array:
    return np.ascontiguousarray(by_channel.reshape(len(by_channel), -1, *plan.output_size).swapaxes(0, 1))


@Stage
def accumulate(plan: ConvPlan, x: Array, filter: Array, bias: Array | None) -> Array:
    """The accumulator: the bias and every product of the window."""
    acc = np.empty(accumulator_shape(plan, x, filter), np.uint32)
    for groups, matrices in group_matrices(plan, x, filter, bias):
        multiply_into(acc[groups], matrices, plan.chip)
    return to_ncdhw(acc.reshape(len(filter), -1), plan)


def accumulator_shape(plan: ConvPlan, x: Array, filter: Array) -> Shape:
    return plan.groups, len(filter) // plan.groups, len(x) * math.prod(plan.output_size)


def group_matrices(plan: ConvPlan, x: Array, filter: Array, bias: Array | None) -> Iterator[tuple[slice, Matrices]]:
    """The matrix products that make up the convolution, each with the groups that it computes."""
    groups, group_in, group_out = plan.groups, filter.shape[1], len(filter) // plan.groups
    buffer_bytes = plan.chip.features.unified_buffer_bytes
    pack_size = groups_per_pack(groups, group_in, group_out, math.prod(filter.shape[2:]), buffer_bytes)
    voxels = _voxel_table(plan, x, pack_size * group_in)
    special_codes = ~np.isfinite(decode(np.arange(256, dtype=np.uint8), plan.operand))
    operands = Operands(
        voxels,
        np.pad(arrange_filter(filter, groups), ((0, 0), (0, 1), (0, 0), (0, 0))),
        None if bias is None else bias.reshape(groups, group_out, 1),
        x.shape,
        filter.shape[2:],
        np.asarray(special_codes[voxels].any(axis=1)),
    )
    for slot in _slots(groups, pack_size):
        shape = (len(range(groups)[slot.groups]), *accumulator_shape(plan, x, filter)[1:])
        yield slot.groups, _matrices(plan, operands, slot, shape)


def _voxel_table(plan: ConvPlan, x: Array, pack_channels: int) -> Array:
    channels = x.shape[1]
    voxels = np.zeros((channels + 1, x.size // channels + 2), np.uint8)
    voxels[:-1, :-2] = x.swapaxes(0, 1).reshape(channels, -1)
    lanes = np.arange(channels) % pack_channels % K0
    planes, edges = padding_values(plan.offset_x, lanes, plan.chip.readings.negative_offset_padding)
    voxels[:-1, PLANE_PADDING] = integer_codes(planes, plan.operand)
    voxels[:-1, EDGE_PADDING] = integer_codes(edges, plan.operand)
    return voxels


def _slots(groups: int, pack_size: int) -> Iterator[Slot]:
    short_pack = groups % pack_size
    in_full_packs = groups - short_pack
    for index in range(pack_size):
        yield Slot(slice(index, in_full_packs, pack_size), index, pack_size)
    for index in range(short_pack):
        yield Slot(slice(in_full_packs + index, in_full_packs + index + 1), index, short_pack)


def _matrices(plan: ConvPlan, operands: Operands, slot: Slot, shape: Shape) -> Matrices:
    groups = np.arange(plan.groups)[slot.groups]
    taps, group_in = len(operands.weights), operands.weights.shape[1] - 1
    pack_channels, x_channels, filter_channels = _lane_channels(plan, operands, slot, groups, group_in)
    channel_blocks = math.ceil(slot.pack_size * group_in / K0)
    places = reduction_order(np.arange(taps)[:, np.newaxis], pack_channels, operands.kernel, channel_blocks).ravel()
    order = np.argsort(places)
    weights = operands.weights[:, :, slot.groups]

    def fetch(tile: Tile, lanes: slice) -> tuple[Array, Array]:
        tap, channel = np.divmod(order[lanes], len(pack_channels))
        distinct_taps, which_tap = np.unique(tap, return_inverse=True)
        outputs = np.arange(*tile.cols.indices(shape[2]))
        voxel = locate_window(plan, operands.x_shape, operands.kernel, distinct_taps, outputs)
        row_length = operands.voxels.shape[1]
        rows = x_channels[channel, tile.batch, np.newaxis] * row_length
        window = operands.voxels.take(rows + (voxel % row_length)[which_tap, np.newaxis])
        filter_codes = weights[tap, filter_channels[channel], tile.batch, tile.rows]
        return read_a(filter_codes, plan.operand), read_b(window, plan.operand)

    bias = None if operands.bias is None else operands.bias[slot.groups]
    return Matrices(shape, (plan.operand, plan.operand), places[order], taps * channel_blocks * K0, fetch, bias)


def _lane_channels(
    plan: ConvPlan, operands: Operands, slot: Slot, groups: Array, group_in: int
) -> tuple[Array, Array, Array]:
    """The pack channels that can change a result; for each, x's channel in every group's pack, and the filter's."""
    filled = slot.pack_size * group_in
    pack_channels = np.arange(_round_up(filled, K0))
    own = pack_channels // group_in == slot.place
    visible = pack_channels < filled if plan.chip.readings.merged_group_nan == "spreads" else own
    first_channels = (groups - slot.place) * group_in
    x_channels = np.where(visible[:, np.newaxis], pack_channels[:, np.newaxis] + first_channels, operands.x_shape[1])
    filter_channels = np.where(own, pack_channels % group_in, group_in)
    # Any other lane has a zero weight. It matters only if that makes a NaN, or where the signs of zeros add up.
    signed_zeros = plan.operand.is_float and plan.chip.accumulator(plan.operand).join in ("exact", "fma")
    matters = own | signed_zeros | operands.special[x_channels].any(axis=1)
    return pack_channels[matters], x_channels[matters], filter_channels[matters]


def _round_up(count: int, multiple: int) -> int:
    return -(-count // multiple) * multiple


@Stage
def groups_per_pack(groups: int, group_in: int, group_out: int, taps: int, buffer_bytes: int) -> int:
    """E: enough neighbouring groups to fill whole fractals, if their dense filter fits the Unified Buffer twice."""
    merged = min(math.lcm(math.lcm(group_in, K0) // group_in, math.lcm(group_out, N0) // group_out), groups)
    filter_bytes = _round_up(merged * group_in, K0) * taps * _round_up(merged * group_out, N0)
    return merged if 2 * filter_bytes <= buffer_bytes - _RESERVED_BUFFER_BYTES else 1


@Stage
def arrange_filter(filter: Array, groups: int) -> Array:
    """The filter as (taps, Ci, groups, Co), with taps in the order kd, kh, kw. It is not flipped."""
    return filter.reshape(groups, len(filter) // groups, filter.shape[1], -1).transpose(3, 2, 0, 1)


@Stage
def padding_values(offset_x: int, lanes: Array, negative_offset_padding: str) -> tuple[Array, Array]:
    """What each channel holds in the head and tail planes, and in the padding of H and W."""
    uniform = np.full(lanes.shape, offset_x)
    if offset_x < 0 and negative_offset_padding == "odd_lanes_minus_one":
        return np.where(lanes % 2 == 1, -1, offset_x), uniform
    return uniform, uniform


@Stage
def reduction_order(taps: Array, pack_channels: Array, kernel: Shape, channel_blocks: int) -> Array:
    """k for each tap and channel. From outermost to innermost: kd, channel block, kh, kw, channel in the block."""
    plane = kernel[1] * kernel[2]
    kd, tap_in_plane = np.divmod(taps, plane)
    block, lane = np.divmod(pack_channels, K0)
    return ((kd * channel_blocks + block) * plane + tap_in_plane) * K0 + lane


@Stage
def locate_window(plan: ConvPlan, x_shape: Shape, kernel: Shape, taps: Array, outputs: Array) -> Array:
    """The voxel that each tap reads for each output, as a flat index into (N, D, H, W), or the kind of padding."""
    voxel, *position = np.unravel_index(outputs, (x_shape[0], *plan.output_size))
    outside = []
    for axis, offset in enumerate(np.unravel_index(taps, kernel)):
        size = x_shape[2 + axis]
        at = position[axis] * plan.strides[axis] + (offset[:, np.newaxis] * plan.dilations[axis] - plan.pads[2 * axis])
        voxel = voxel * size + at
        outside.append((at < 0) | (at >= size))
    return np.where(outside[0], PLANE_PADDING, np.where(outside[1] | outside[2], EDGE_PADDING, voxel))
