"""The bins of a convolution's shapes and attributes. The tiler accepts some call for each, whatever the types."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from ascend_sim.calls.call import Call
from ascend_sim.datapath.accumulate.model import K0, N0
from ascend_sim.datapath.accumulate.packs import groups_per_pack
from ascend_sim.numbers.axes import LAYOUTS, reorder
from ascend_sim.operators.quant_conv3d.geometry import PAD_MODES, Axis, ConvPlan
from ascend_sim.operators.quant_conv3d.geometry_cases import AXES, SIDES
from ascend_sim.operators.quant_conv3d.operator import spatial_axes


class _Channels(NamedTuple):
    groups: int = 1
    group_in: int = 1
    group_out: int = 1
    pack: int = 1


def geometry_reachable(buffer_bytes: int) -> list[str]:
    point = [Axis(1, 1, 1, 1)] * len(AXES)
    channels = _channel_corners(_Channels(), can_merge=groups_per_pack(2, 1, 1, 1, buffer_bytes) > 1)
    return [*_spatial_corners(point, PAD_MODES[0], 0), *channels]


def geometry_hit(call: Call[ConvPlan]) -> set[str]:
    plan, weights = call.plan, reorder(call.inputs["filter"].shape, LAYOUTS[call.attrs["data_format"]].filter)
    sizes, buffer_bytes = (plan.groups, weights[1], weights[0] // plan.groups), call.chip.features.unified_buffer_bytes
    channels = _Channels(*sizes, groups_per_pack(*sizes, math.prod(weights[2:]), buffer_bytes))
    corners = _spatial_corners(spatial_axes(call), call.attrs["pad_mode"], plan.offset_x) | _channel_corners(channels)
    return {name for name, met in corners.items() if met}


def _spatial_corners(axes: Sequence[Axis], pad_mode: str, offset_x: int) -> dict[str, bool]:
    # A back pad that the last window stops short of is never read.
    pads = [pad for axis in axes for pad in (axis.front, max(axis.window(slice(0, axis.outputs))[1] - axis.size, 0))]
    strided = [axis.stride > 1 and axis.outputs > 1 for axis in axes]
    dilated = [axis.dilation > 1 and axis.kernel > 1 for axis in axes]
    corners = {"kernel of three different sizes": len({axis.kernel for axis in axes}) == len(axes)}
    corners |= {f"{side} pad alone": 0 < pad == sum(pads) for side, pad in zip(SIDES, pads, strict=True)}
    for at, (name, axis) in enumerate(zip(AXES, axes, strict=True)):
        padded = any(pads[2 * at : 2 * at + 2])
        corners |= {
            f"kernel in {name} alone": 1 < axis.kernel == math.prod(each.kernel for each in axes),
            f"stride in {name} alone": strided[at] and sum(strided) == 1,
            f"stride past the kernel in {name}": strided[at] and axis.stride > axis.reach,
            f"stride leaves input over in {name}": axis.window(slice(0, axis.outputs))[1] < axis.size,
            f"dilation in {name} alone": dilated[at] and sum(dilated) == 1,
            f"stride, dilation and padding together in {name}": strided[at] and dilated[at] and padded,
            f"window of padding alone in {name}": max(pads[2 * at : 2 * at + 2]) >= axis.reach,
            f"offset_x positive in {name} padding": padded and offset_x > 0,
            f"offset_x negative in {name} padding": padded and offset_x < 0,
        }
        for mode in PAD_MODES[2:]:
            corners[f"{mode} with an odd total in {name}"] = pad_mode == mode and (axis.front + axis.back) % 2 == 1
    short = any(axis.window(slice(0, axis.outputs))[1] < axis.size for axis in axes)
    corners["SAME with a negative total"] = pad_mode == "SAME" and short
    corners["offset_x below -1 in depth padding"] = offset_x < -1 and any(pads[:2])
    return corners | {f"pad_mode {mode}": pad_mode == mode for mode in PAD_MODES}


def _channel_corners(channels: _Channels, can_merge: bool = True) -> dict[str, bool]:
    """A tail follows at least one whole fractal."""
    groups, group_in, group_out, pack = channels
    corners = {}
    for name, count, fractal in (("input", group_in, K0), ("output", group_out, N0)):
        corners[f"{name} channels under one fractal"] = count < fractal
        corners[f"{name} channels of several whole fractals"] = count > fractal and count % fractal == 0
        corners |= {f"{name} channel tail of {n}": count > fractal and count % fractal == n for n in range(1, fractal)}
    whole = group_in % K0 == 0 and group_out % N0 == 0
    corners |= {
        "groups of whole fractals": groups > 1 and whole,
        "groups too large to merge": groups > 1 and pack == 1 and not whole,
        "depthwise": groups > 1 and group_in == group_out == 1,
        "depthwise with a multiplier": groups > 1 and group_in == 1 < group_out,
    }
    merging = {
        "groups merged": pack > 1,
        "groups merged in several packs": 1 < pack < groups,
        "groups with a short last pack": groups % pack > 0,
        "a merged group straddles two blocks": any(0 < -at * group_in % K0 < group_in for at in range(1, pack)),
    }
    return corners | (merging if can_merge else {})
