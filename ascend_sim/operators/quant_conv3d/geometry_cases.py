"""Shapes and attributes of the convolution, one feature at a time. Their data is random and settled."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ascend_sim.chips.chip import Chip
from ascend_sim.datapath.accumulate.model import K0, N0, accumulator_format
from ascend_sim.numbers.axes import LAYOUTS, inverse, reorder
from ascend_sim.numbers.dtypes import Shape, placeholder
from ascend_sim.numbers.formats import FLOAT32, INT8, UINT64
from ascend_sim.operators.mmad.dots import tensor
from ascend_sim.operators.quant_conv3d.geometry import PAD_MODES
from ascend_sim.operators.quant_conv3d.rows import Row
from ascend_sim.operators.quant_conv3d.stimulus import STIMULI
from ascend_sim.stimulus.recipe import Recipe

AXES = ("depth", "height", "width")
SIDES = ("head", "tail", "top", "bottom", "left", "right")

_UNEVEN_PADS = (1, 0, 0, 2, 2, 1)
_PAST_A_BYTE = 259  # a count that an 8-bit index wraps on


class Geometry(NamedTuple):
    """In NCDHW order, whatever the layout. No two sizes are equal by default, so that no axis can pass for another."""

    name: str
    kernel: Shape = (3, 3, 3)
    size: Shape = (4, 5, 6)
    group_in: int = 7
    group_out: int = 2
    groups: int = 1
    batch: int = 1
    strides: Shape = (1, 1, 1)
    dilations: Shape = (1, 1, 1)
    pads: Shape = (0,) * 6
    pad_mode: str = "SPECIFIC"
    offset_x: int = 0
    layout: str = "NCDHW"
    bias: bool = False
    offset: bool = False

    def recipe(self, row: Row, chip: Chip) -> Recipe:
        data, weights = (inverse(axes) for axes in LAYOUTS[self.layout])
        channels = self.groups * self.group_out
        inputs = {
            "x": placeholder(row.operand, reorder((self.batch, self.groups * self.group_in, *self.size), data)),
            "filter": placeholder(row.operand, reorder((channels, self.group_in, *self.kernel), weights)),
            "scale": placeholder(UINT64, (channels,)),
        }
        if self.bias:
            inputs["bias"] = placeholder(accumulator_format(row.operand), (channels,))
        if self.offset:  # large enough to show wherever it might be added
            inputs["offset"] = tensor(np.resize([100.0, -77.5, 12345.0], channels), FLOAT32)
        attrs = {
            "strides": list(reorder((1, 1, *self.strides), data)),
            "pads": list(self.pads),
            "dilations": list(reorder((1, 1, *self.dilations), data)),
            "groups": self.groups,
            "data_format": self.layout,
            "offset_x": self.offset_x,
            "pad_mode": self.pad_mode,
        }
        shapes = row.recipe(self.name, inputs, attrs, settled=True)
        drawn = STIMULI.settled_recipe(shapes, shapes.validate(chip))
        return replace(drawn, inputs=drawn.inputs | ({"offset": shapes.inputs["offset"]} if self.offset else {}))


def features() -> Iterator[Geometry]:
    """For integer and float operands alike."""
    for axis, name in enumerate(AXES):
        yield Geometry(f"kernel-{name}", kernel=_only(axis, 3))
    yield Geometry("kernel-3x3x3")
    yield Geometry("kernel-2x3x4", kernel=(2, 3, 4))
    yield Geometry("batch", batch=5, bias=True)
    yield Geometry("offset-input-ignored", group_out=3, bias=True, offset=True)
    for side, name in enumerate(SIDES):
        yield Geometry(f"pad-{name}", pads=tuple(2 * (at == side) for at in range(len(SIDES))))
    yield Geometry("pads-past-the-kernel", (1, 2, 2), (2, 3, 4), pads=(1, 2, 3, 2, 2, 4), bias=True)
    for axis, name in enumerate(AXES):
        yield Geometry(f"stride-{name}", size=_only(axis, 8, 4), strides=_only(axis, 2))
    yield Geometry("strides-past-the-kernel", (1, 2, 2), (5, 9, 12), group_in=3, strides=(2, 3, 4))
    for axis, name in enumerate(AXES):
        yield Geometry(f"dilation-{name}", size=_only(axis, 7, 4), dilations=_only(axis, 2))
    yield from _pad_modes()
    yield from _groups()
    yield Geometry("ndhwc", kernel=(2, 3, 4), group_out=8, layout="NDHWC")
    yield Geometry("many-fractals", (2, 2, 2), (2, 4, 13), group_in=3 * K0 + 2, group_out=2 * N0 + 5, bias=True)


def channel_tails(tails: list[int]) -> Iterator[Geometry]:
    """Two taps and two batches, so that a lane past the tail would find something to read."""
    for tail in tails:
        group_in, group_out = K0 + (tail or K0), N0 + (-tail % N0 or N0)
        name = f"channel-tails-{tail}-in-{-tail % N0}-out" if tail else "whole-fractals"
        yield Geometry(name, (1, 1, 2), (1, 2, 3), group_in, group_out, batch=2, bias=True)


def padding_values() -> Iterator[Geometry]:
    """offset_x, for int8. Below -1 it is open in depth, and in windows of padding alone."""
    low, high = INT8.integer_range
    for axis, name in enumerate(AXES):
        pads = tuple(1 + side % 2 if side // 2 == axis else 0 for side in range(len(SIDES)))
        yield Geometry(f"offset-x-positive-{name}", pads=pads, offset_x=(high, 5, 86)[axis])
        yield Geometry(f"offset-x-negative-{name}", pads=pads, offset_x=(-1, low, -43)[axis])
    yield Geometry("offset-x-past-the-kernel", (1, 2, 2), (2, 3, 4), K0 + 3, pads=(1, 2, 3, 2, 2, 4), offset_x=high)
    yield Geometry("offset-x-same", (1, 4, 2), groups=3, pad_mode="SAME", offset_x=low + 1)


def limits() -> Iterator[Geometry]:
    """The top bit of each field that holds a stride, a dilation, a pad or a kernel size in H or W, and many tiles."""
    yield Geometry("large-planes", size=(2, 34, 67), group_in=2, group_out=1, pads=(1,) * 6, offset_x=9)
    for axis, name in list(enumerate(AXES))[1:]:
        pads = tuple(255 * (side // 2 == axis) for side in range(len(SIDES)))
        far = Geometry(f"greatest-stride-dilation-and-pads-{name}", _only(axis, 2), _only(axis, 300), 2, pads=pads)
        yield far._replace(strides=_only(axis, 63), dilations=_only(axis, 255), offset_x=3)
        yield Geometry(f"greatest-kernel-{name}", _only(axis, 511), _only(axis, 514), group_in=2)
    point = Geometry("", (1, 1, 1), (1, 1, 2), group_in=2, bias=True)
    yield point._replace(name="many-batches", batch=_PAST_A_BYTE)
    yield point._replace(name="many-groups", groups=_PAST_A_BYTE)
    yield point._replace(name="many-output-channels", group_out=4 * _PAST_A_BYTE)
    yield point._replace(name="many-planes", kernel=(2, 1, 1), size=(_PAST_A_BYTE, 1, 2))
    far = Geometry("long-stride-dilation-and-pads-depth", _only(0, 2), _only(0, 600), 2, pads=(260, 300, 0, 0, 0, 0))
    yield far._replace(strides=_only(0, _PAST_A_BYTE), dilations=_only(0, _PAST_A_BYTE + 2), offset_x=3)


def everything(row: Row, layout: str) -> Geometry:
    mixed = Geometry(f"all-attributes-{layout.lower()}", (2, 3, 2), (5, 7, 9), 5, 3, groups=2, batch=2, layout=layout)
    offset_x = 0 if row.operand.is_float else 37
    return mixed._replace(strides=(1, 2, 3), dilations=(3, 1, 2), pads=_UNEVEN_PADS, offset_x=offset_x, bias=True)


def _pad_modes() -> Iterator[Geometry]:
    """`pads` is set, to be discarded. Each total is odd, so the modes differ."""
    for mode in PAD_MODES[1:]:
        plain = Geometry(f"pad-mode-{mode.lower().replace('_', '-')}", (2, 4, 2), pads=_UNEVEN_PADS, pad_mode=mode)
        yield plain
        if mode != "VALID":
            spread = plain._replace(kernel=(2, 2, 3), size=(5, 7, 8), strides=(2, 3, 2), dilations=(3, 3, 2))
            yield spread._replace(name=f"{plain.name}-strided-and-dilated", bias=True)
    yield Geometry("pad-mode-same-negative-total", (1, 1, 2), (4, 6, 8), strides=(2, 3, 4), pad_mode="SAME")


def _groups() -> Iterator[Geometry]:
    small = Geometry("", (1, 2, 2), (2, 3, 4), bias=True)
    yield small._replace(name="groups-of-whole-fractals", groups=2, group_in=K0, group_out=N0)
    yield small._replace(name="groups-merged", groups=8, group_in=K0 // 4, group_out=N0 // 4)
    yield small._replace(name="groups-straddling-blocks", groups=4, group_in=3 * K0 // 4, group_out=3 * N0 // 4)
    yield small._replace(name="groups-short-last-pack", groups=7, group_in=K0 // 4, group_out=N0 // 4, batch=2)
    yield Geometry("depthwise", size=(3, 3, 4), group_in=1, group_out=1, groups=K0 + 3, pads=(1,) * 6, bias=True)
    yield small._replace(name="depthwise-multiplier", groups=5, group_in=1, group_out=3)
    yield Geometry("groups-too-large-to-merge", (4, 4, 3), (4, 4, 4), group_in=3, group_out=1, groups=K0, bias=True)


def _only(axis: int, value: int, elsewhere: int = 1) -> Shape:
    return tuple(value if at == axis else elsewhere for at in range(len(AXES)))
