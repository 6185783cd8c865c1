"""A convolution's shapes, strides and padding, with the limits that the vendor's tiler enforces."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from ascend_sim.base.errors import InvalidArgument
from ascend_sim.calls.arguments import as_choice, as_int, as_ints
from ascend_sim.calls.call import Attrs
from ascend_sim.datapath.fixpipe.model import FixpipePlan
from ascend_sim.numbers.axes import Layout, reorder
from ascend_sim.numbers.dtypes import Shape
from ascend_sim.numbers.formats import Format

PAD_MODES = ("SPECIFIC", "VALID", "SAME", "SAME_UPPER", "SAME_LOWER")

_MAX_SIZE = 1_000_000
_MAX_KERNEL_PLANE = 2047
_MAX_GROUPS = 65535
_MAX_ELEMENTS = 2_147_483_646  # past this the vendor guarantees no result


class _AxisLimits(NamedTuple):
    name: str
    sides: tuple[str, str]
    kernel: int
    stride: int
    dilation: int
    pad: int


_AXES = (
    _AxisLimits("D", ("head", "tail"), _MAX_SIZE, _MAX_SIZE, _MAX_SIZE, _MAX_SIZE),
    _AxisLimits("H", ("top", "bottom"), 511, 63, 255, 255),
    _AxisLimits("W", ("left", "right"), 511, 63, 255, 255),
)


class Axis(NamedTuple):
    """One spatial axis."""

    size: int
    kernel: int
    stride: int
    dilation: int
    front: int = 0
    back: int = 0

    @property
    def reach(self) -> int:
        """The dilated kernel's extent."""
        return self.dilation * (self.kernel - 1) + 1

    @property
    def outputs(self) -> int:
        return (self.size + self.front + self.back - self.reach) // self.stride + 1

    def window(self, outputs: slice) -> tuple[int, int]:
        """The start and stop of the input that these outputs span. Past 0 and `size` lies padding."""
        return outputs.start * self.stride - self.front, (outputs.stop - 1) * self.stride - self.front + self.reach


def checked_groups(x_shape: Shape, filter_shape: Shape, groups: object) -> int:
    """Shapes are in NCDHW order here and below."""
    for name, size in {"N of x": x_shape[0], "Cin of x": x_shape[1], "Cout of filter": filter_shape[0]}.items():
        as_int(name, size, 1, _MAX_SIZE)
    count = as_int("groups", groups, 1, _MAX_GROUPS)
    if x_shape[1] % count or filter_shape[0] % count:
        raise InvalidArgument(
            f"groups is {count}; allowed: a divisor of both Cin ({x_shape[1]}) and Cout ({filter_shape[0]})"
        )
    if filter_shape[1] * count != x_shape[1]:
        raise InvalidArgument(
            f"filter has {filter_shape[1]} input channels; allowed: {x_shape[1] // count}, x's Cin over groups"
        )
    return count


def checked_axes(x_shape: Shape, filter_shape: Shape, attrs: Attrs, layout: Layout) -> list[Axis]:
    strides, dilations = (_spatial(name, attrs[name], layout) for name in ("strides", "dilations"))
    pads, pad_mode = as_ints("pads", attrs["pads"], 6), as_choice("pad_mode", attrs["pad_mode"], PAD_MODES)
    axes = []
    for at, limits in enumerate(_AXES):
        axis = Axis(
            as_int(f"{limits.name} of x", x_shape[2 + at], 1, _MAX_SIZE),
            as_int(f"K{limits.name.lower()} of filter", filter_shape[2 + at], 1, limits.kernel),
            as_int(f"the {limits.name} entry of strides", strides[at], 1, limits.stride),
            as_int(f"the {limits.name} entry of dilations", dilations[at], 1, limits.dilation),
        )
        axes.append(_padded(axis, pads[2 * at : 2 * at + 2], pad_mode, limits))
    if (plane := filter_shape[3] * filter_shape[4]) > _MAX_KERNEL_PLANE:
        raise InvalidArgument(f"Kh x Kw of filter is {plane}; allowed: up to {_MAX_KERNEL_PLANE}")
    # This limit also keeps D x H x W below 2^40 and Do x Ho x Wo below 2^32.
    y_shape = (x_shape[0], filter_shape[0], *(axis.outputs for axis in axes))
    for name, shape in {"x": x_shape, "filter": filter_shape, "y": y_shape}.items():
        if math.prod(shape) > _MAX_ELEMENTS:
            raise InvalidArgument(f"{name} has {math.prod(shape):,} elements; allowed: up to {_MAX_ELEMENTS:,}")
    return axes


def _spatial(name: str, value: object, layout: Layout) -> Shape:
    batch, channel, *spatial = reorder(tuple(as_ints(name, value, 5)), layout.data)
    if (batch, channel) != (1, 1):
        raise InvalidArgument(f"{name} is {value!r}; allowed: five integers in x's axis order, with 1 for N and for C")
    return tuple(spatial)


def _padded(axis: Axis, pads: list[int], pad_mode: str, limits: _AxisLimits) -> Axis:
    origin = "in pads"
    if pad_mode != "SPECIFIC":
        origin = f"that pad_mode {pad_mode} gives"
        total = 0 if pad_mode == "VALID" else (-(-axis.size // axis.stride) - 1) * axis.stride + axis.reach - axis.size
        if total < 0 and pad_mode != "SAME":
            raise InvalidArgument(
                f"pad_mode is {pad_mode!r}, which gives {limits.name} a negative pad; use SAME, which clamps it"
            )
        pads = [max(total, 0) // 2, (max(total, 0) + 1) // 2][:: -1 if pad_mode == "SAME_LOWER" else 1]
    front, back = (
        as_int(f"the {side} pad {origin}", pad, 0, limits.pad) for side, pad in zip(limits.sides, pads, strict=True)
    )
    axis = axis._replace(front=front, back=back)
    if axis.outputs < 1:
        raise InvalidArgument(
            f"filter spans {axis.reach} along {limits.name} with its dilations; "
            f"allowed: up to {axis.size + front + back}, x with its pads"
        )
    as_int(f"{limits.name} of y", axis.outputs, 1, _MAX_SIZE)
    return axis


@dataclass(frozen=True)
class ConvPlan:
    """For tensors with their channels first, with pad_mode already applied."""

    operand: Format
    strides: tuple[int, int, int]
    dilations: tuple[int, int, int]
    pads: tuple[int, int, int, int, int, int]  # head, tail, top, bottom, left, right
    groups: int
    offset_x: int
    output_size: tuple[int, int, int]
    fixpipe: FixpipePlan
