"""QuantConv3D: the Cube multiplies the filter by windows of x, in the kernel's order, and the Fixpipe scales the sums.

Each group is computed on its own, with its channels in the lanes that they have in its pack of merged groups.
Groups that hold the same slot in packs of one size have the same lanes, and run as one batch.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from ascend_sim.chips.chip import Chip
from ascend_sim.datapath.accumulate.intervals import Ends, Floor
from ascend_sim.datapath.accumulate.model import K0, Matrices, Sums, Tile, read_a, read_b
from ascend_sim.datapath.accumulate.packs import groups_per_pack, round_up
from ascend_sim.datapath.accumulate.step import accumulate
from ascend_sim.datapath.forked import Forked, Signal
from ascend_sim.datapath.paths import Datapath
from ascend_sim.datapath.stages import stage
from ascend_sim.datapath.unsettled import INTERVAL, question_bits
from ascend_sim.native.sum_masks import fill_ends
from ascend_sim.numbers.dtypes import Array, Shape
from ascend_sim.numbers.formats import INT32
from ascend_sim.numbers.values import decode, integer_codes
from ascend_sim.operators.quant_conv3d import native
from ascend_sim.operators.quant_conv3d.geometry import ConvPlan

# The last two entries of each channel's row of voxels.
PLANE_PADDING, EDGE_PADDING = -2, -1
_WINDOW_BYTES = 1 << 23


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


@dataclass(frozen=True)
class Convolution(Sums):
    """As (groups, output channels of a group, positions). x and the filter have their channels first."""

    plan: ConvPlan
    x: Array
    filter: Array

    @classmethod
    def of(cls, plan: ConvPlan, x: Array, filter: Array, bias: Array | None) -> "Convolution":
        shape = plan.groups, len(filter) // plan.groups, len(x) * math.prod(plan.output_size)
        return cls(
            shape,
            (plan.operand, plan.operand),
            filter[0].size,
            None if bias is None else bias.reshape(*shape[:2], 1),
            plan,
            x,
            filter,
        )

    def batches(self, chip: Chip) -> Iterator[tuple[slice, Matrices]]:
        return _group_matrices(chip, self.plan, self.x, self.filter, self.bias, self.shape)

    def operand_codes(self) -> tuple[Array, Array]:
        return self.filter, self.x

    def arranged(self, sums: Array) -> Array:
        return np.ascontiguousarray(sums.reshape(len(self.filter), -1, *self.plan.output_size).swapaxes(0, 1))

    def native(self, chip: Chip, kernel: int) -> Array:
        return native.convolve(chip, self.plan, self.x, self.filter, None, self.bias, kernel)

    def native_ends(self, chip: Chip, floor: Floor, kernel: int) -> Ends | None:
        """Each pack is one product. Its zero weights spread a NaN, and change no other bound."""
        if chip.readings.merged_group_nan != "spreads" and self.questions(screened=True):
            return None
        (groups, group_out, positions), group_in = self.shape, self.filter.shape[1]
        taps, ends = self.products // group_in, Ends.empty((len(self.filter), positions))
        pack_size = groups_per_pack(groups, group_in, group_out, taps, chip.features.unified_buffer_bytes)
        for first in range(0, groups, pack_size):
            inputs, outputs = (slice(first * size, (first + pack_size) * size) for size in (group_in, group_out))
            weights = _dense_weights(self.filter[outputs], group_out)
            bias = None if self.bias is None else self.bias.reshape(-1, 1)[outputs]
            for columns, windows in _windows(self.plan, self.x[:, inputs], self.filter.shape[2:], positions):
                fill_ends(
                    ends.mapped(itemgetter((outputs, columns))), self.formats, floor, kernel, weights, windows, bias
                )
        return ends.mapped(self.arranged)

    def questions(self, screened: bool) -> dict[str, str]:
        plan = self.plan
        if not plan.operand.is_float:
            matters = not screened or (plan.offset_x < -1 and any(plan.pads[:2]))
            return {"negative_offset_padding": "uniform"} if matters else {}
        matters = not screened or (plan.groups > 1 and not np.isfinite(decode(self.x, plan.operand)).all())
        return {"merged_group_nan": "spreads"} if matters else {}


@stage("conv.accumulate")
def convolve(dp: Datapath, plan: ConvPlan, x: Array, filter: Array, bias: Array | None) -> Signal:
    """The accumulator: the bias and every product of the window."""
    acc, question = accumulate(dp, Convolution.of(plan, x, filter, bias)), "negative_offset_padding"
    if (
        isinstance(acc, Forked)
        and plan.offset_x < -1
        and (dp.chip.is_open(question) or dp.chip.readings.negative_offset_padding != "uniform")
    ):
        # What a window of H or W padding alone then holds depends on the tiling, which is not public.
        blind = np.broadcast_to(_sees_no_row_or_column(plan, x, filter), acc.shape).ravel()
        for value in (0, *INT32.integer_range):
            acc = acc.also(blind, integer_codes(np.array([value]), INT32), question_bits(question) | INTERVAL)
    return acc


def _sees_no_row_or_column(plan: ConvPlan, x: Array, filter: Array) -> Array:
    """For each (Ho, Wo)."""
    outside = []
    for axis in (1, 2):
        start = np.arange(plan.output_size[axis]) * plan.strides[axis] - plan.pads[2 * axis]
        last = start + (filter.shape[2 + axis] - 1) * plan.dilations[axis]
        outside.append((last < 0) | (start >= x.shape[2 + axis]))
    return outside[0][:, np.newaxis] | outside[1]


def _dense_weights(filter: Array, group_out: int) -> Array:
    """A pack's filter as (channels, k), with zeros where a lane is another group's or nobody's."""
    channels, group_in, depth = filter.shape[:3]
    dense = np.zeros((channels, round_up(channels // group_out * group_in, K0), *filter.shape[2:]), np.uint8)
    rows = np.arange(channels)[:, np.newaxis]
    dense[rows, rows // group_out * group_in + np.arange(group_in)] = filter
    return (
        dense.reshape(channels, -1, K0, depth, math.prod(filter.shape[3:]))
        .transpose(0, 3, 1, 4, 2)
        .reshape(channels, -1)
    )


def _windows(plan: ConvPlan, x: Array, kernel: Shape, positions: int) -> Iterator[tuple[slice, Array]]:
    """A pack's float windows as (k, positions), some positions at a time."""
    channels, taps = x.shape[1], np.arange(math.prod(kernel))
    blocks, voxels = math.ceil(channels / K0), x.size // channels + 2
    table = np.zeros((blocks * K0, voxels), np.uint8)
    table[:channels, :-2] = x.swapaxes(0, 1).reshape(channels, -1)
    table = table.reshape(blocks, K0, voxels).swapaxes(1, 2).reshape(-1, K0).copy(order="C")
    step = max(1, _WINDOW_BYTES // (len(taps) * blocks * K0))
    for start in range(0, positions, step):
        outputs = np.arange(start, min(start + step, positions))
        voxel = locate_window(plan, x.shape, kernel, taps, outputs).T.reshape(len(outputs), kernel[0], 1, -1)
        rows = voxel + np.arange(blocks)[:, np.newaxis] * voxels  # Padding takes the zeros that end the block before.
        yield slice(start, start + step), table.take(rows, axis=0).reshape(len(outputs), -1).T


def _group_matrices(
    chip: Chip, plan: ConvPlan, x: Array, filter: Array, bias: Array | None, shape: Shape
) -> Iterator[tuple[slice, Matrices]]:
    """The matrix products that make up the convolution, each with the groups that it computes."""
    groups, group_in, group_out = plan.groups, filter.shape[1], len(filter) // plan.groups
    buffer_bytes = chip.features.unified_buffer_bytes
    pack_size = groups_per_pack(groups, group_in, group_out, math.prod(filter.shape[2:]), buffer_bytes)
    voxels = _voxel_table(chip, plan, x, pack_size * group_in)
    special_codes = ~np.isfinite(decode(np.arange(256, dtype=np.uint8), plan.operand))
    operands = Operands(
        voxels,
        np.pad(arrange_filter(filter, groups), ((0, 0), (0, 1), (0, 0), (0, 0))),
        bias,
        x.shape,
        filter.shape[2:],
        np.asarray(special_codes[voxels].any(axis=1)),
    )
    for slot in _slots(groups, pack_size):
        yield slot.groups, _matrices(chip, plan, operands, slot, (len(range(groups)[slot.groups]), *shape[1:]))


def _voxel_table(chip: Chip, plan: ConvPlan, x: Array, pack_channels: int) -> Array:
    channels = x.shape[1]
    voxels = np.zeros((channels + 1, x.size // channels + 2), np.uint8)
    voxels[:-1, :-2] = x.swapaxes(0, 1).reshape(channels, -1)
    lanes = np.arange(channels) % pack_channels % K0
    planes, edges = padding_values(plan.offset_x, lanes, chip.readings.negative_offset_padding)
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


def _matrices(chip: Chip, plan: ConvPlan, operands: Operands, slot: Slot, shape: Shape) -> Matrices:
    groups = np.arange(plan.groups)[slot.groups]
    taps, group_in = len(operands.weights), operands.weights.shape[1] - 1
    pack_channels, x_channels, filter_channels = _lane_channels(chip, plan, operands, slot, groups, group_in)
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
    chip: Chip, plan: ConvPlan, operands: Operands, slot: Slot, groups: Array, group_in: int
) -> tuple[Array, Array, Array]:
    """The pack channels that can change a result; for each, x's channel in every group's pack, and the filter's."""
    filled = slot.pack_size * group_in
    pack_channels = np.arange(round_up(filled, K0))
    own = pack_channels // group_in == slot.place
    visible = pack_channels < filled if chip.readings.merged_group_nan == "spreads" else own
    first_channels = (groups - slot.place) * group_in
    x_channels = np.where(visible[:, np.newaxis], pack_channels[:, np.newaxis] + first_channels, operands.x_shape[1])
    filter_channels = np.where(own, pack_channels % group_in, group_in)
    # Any other lane has a zero weight. It matters only if that makes a NaN, or where the signs of zeros add up.
    signed_zeros = plan.operand.is_float and chip.accumulator(plan.operand).join in ("exact", "fma")
    matters = own | signed_zeros | operands.special[x_channels].any(axis=1)
    return pack_channels[matters], x_channels[matters], filter_channels[matters]


@stage("conv.arrange_filter")
def arrange_filter(filter: Array, groups: int) -> Array:
    """The filter as (taps, Ci, groups, Co), with taps in the order kd, kh, kw. It is not flipped."""
    return filter.reshape(groups, len(filter) // groups, filter.shape[1], -1).transpose(3, 2, 0, 1)


@stage("conv.padding_values")
def padding_values(offset_x: int, lanes: Array, negative_offset_padding: str) -> tuple[Array, Array]:
    """What each channel holds in the head and tail planes, and in the padding of H and W."""
    uniform = np.full(lanes.shape, offset_x)
    if offset_x < 0 and negative_offset_padding == "odd_lanes_minus_one":
        return np.where(lanes % 2 == 1, -1, offset_x), uniform
    return uniform, uniform


@stage("conv.reduction_order")
def reduction_order(taps: Array, pack_channels: Array, kernel: Shape, channel_blocks: int) -> Array:
    """k for each tap and channel. From outermost to innermost: kd, channel block, kh, kw, channel in the block."""
    plane = kernel[1] * kernel[2]
    kd, tap_in_plane = np.divmod(taps, plane)
    block, lane = np.divmod(pack_channels, K0)
    return ((kd * channel_blocks + block) * plane + tap_in_plane) * K0 + lane


@stage("conv.locate_window")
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
