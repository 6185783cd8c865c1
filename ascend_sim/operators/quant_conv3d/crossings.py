"""The convolution's attributes in combination, since address generators and fast paths fail on particular ones."""

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple, TypeVar

import numpy as np

from ascend_sim.datapath.accumulate.model import K0, N0
from ascend_sim.numbers.axes import LAYOUTS
from ascend_sim.numbers.dtypes import Shape
from ascend_sim.operators.quant_conv3d.geometry import PAD_MODES
from ascend_sim.operators.quant_conv3d.geometry_cases import AXES, SIDES, Geometry
from ascend_sim.operators.quant_conv3d.rows import Row
from ascend_sim.stimulus.stream import Stream

_T = TypeVar("_T")

_KERNELS, _STRIDES, _DILATIONS = (1, 2, 3, 5, 7), (1, 2, 3, 4), (1, 2, 3)
# groups, and the input and output channels of each
_GROUPINGS = {"dense": (1, 2, 3), "grouped": (2, 2, 2), "depthwise": (3, 1, 1)}
_PADS: dict[str, Shape] = {"unpadded": (0,) * 6, "padded": (1, 2, 2, 1, 1, 2)}
_PADS |= {f"pad-{name}": tuple(2 * (side == name) for side in SIDES) for name in SIDES}
_OFFSETS = (37, -1, 127, 6)  # none is open in any padding


class _Walk(NamedTuple):
    """How a window moves along one axis."""

    kernel: int
    stride: int
    dilation: int
    front: int = 0
    back: int = 0

    @property
    def size(self) -> int:
        """The least that gives two windows, puts every tap on data in one of them, and reads the back pad."""
        reach = self.dilation * (self.kernel - 1) + 1
        return next(
            size
            for size in itertools.count(reach + -self.front % self.stride)
            if size + self.front + self.back >= reach + self.stride
            and (size + self.front + self.back - reach) % self.stride == 0
        )


def crossings(integer: Row, floats: Sequence[Row]) -> Iterator[tuple[Geometry, Row]]:
    """Layout, bias and type are dealt among the cases. int8 gets half, because it alone has offset_x."""
    shapes = [*_paths(), *_walks()]
    rows = [row for other in floats for row in (integer, other)]
    extras = _dealt("extras", list(itertools.product(rows, LAYOUTS, (False, True))), len(shapes))
    for shape, (row, layout, bias), offset_x in zip(shapes, extras, itertools.cycle(_OFFSETS)):
        # A window of padding alone has a float sum of zero, whose sign is open unless a bias joins it.
        needs_bias = row != integer and any(pad >= shape.kernel[side // 2] for side, pad in enumerate(shape.pads))
        yield shape._replace(layout=layout, bias=bias or needs_bias, offset_x=offset_x * (row == integer)), row
    for shape, other in zip(_several_fractals(), itertools.cycle(floats)):
        yield from ((shape._replace(offset_x=_OFFSETS[0]), integer), (shape, other))


def _several_fractals() -> Iterator[Geometry]:
    """The step from one block of channels to the next depends on the layout, the stride and the dilation."""
    wide = Geometry("", (1, 2, 2), (2, 4, 5), K0 + 1, N0 + 1, pads=(0, 0, 0, 1, 1, 0), bias=True)
    for stride, dilation, layout in itertools.product((1, 2), (1, 2), LAYOUTS):
        name = f"cross-fractals-stride-{stride}-dilation-{dilation}-{layout.lower()}"
        yield wide._replace(name=name, strides=(1, stride, stride), dilations=(1, dilation, dilation), layout=layout)


def _paths() -> Iterator[Geometry]:
    """Every combination of the features by which a design chooses a fast path."""
    windows = {"pointwise": (1, 1), "window": (2, 1), "dilated": (2, 3)}
    for window, stride, grouping in itertools.product(windows, (1, 2), _GROUPINGS):
        (kernel, dilation), name = windows[window], f"cross-{grouping}-{window}-stride-{stride}"
        walks = [_Walk(kernel, stride, dilation)] * len(AXES)
        # An even reach over these sizes leaves an odd total of padding, on which the SAME modes differ.
        plain = _geometry(name, walks, grouping)._replace(size=(5, 5, 7) if dilation > 1 else (3, 3, 5), batch=2)
        yield from (plain._replace(name=f"{name}-{padding}", pads=pads) for padding, pads in _PADS.items())
        for mode in PAD_MODES[2:]:
            yield plain._replace(name=f"{name}-{mode.lower().replace('_', '-')}", pad_mode=mode)


def _walks() -> Iterator[Geometry]:
    """Each axis meets every kernel, stride, dilation and padded side together, in an order of its own."""
    walks = [
        _Walk(kernel, stride, dilation, front * max(kernel // 2, 1), back * max(kernel // 2, 1))
        for kernel, stride, dilation, front, back in itertools.product(_KERNELS, _STRIDES, _DILATIONS, (0, 1), (0, 1))
        if kernel > 1 or dilation == 1
    ]
    # A long walk in width goes with a short one in height, which keeps x small.
    by_size = sorted(walks, key=lambda walk: walk.size)
    groupings = _dealt("groupings", list(_GROUPINGS), len(walks))
    for *axes, grouping in zip(_dealt("depth", walks, len(walks)), by_size[::-1], by_size, groupings, strict=True):
        name = "-".join(f"k{walk.kernel}s{walk.stride}d{walk.dilation}p{walk.front}{walk.back}" for walk in axes)
        yield _geometry(f"cross-{grouping}-{name}", axes, grouping)


def _geometry(name: str, walks: Sequence[_Walk], grouping: str) -> Geometry:
    groups, group_in, group_out = _GROUPINGS[grouping]
    kernel, strides, dilations, _, _ = zip(*walks, strict=True)
    size, pads = tuple(walk.size for walk in walks), tuple(pad for walk in walks for pad in (walk.front, walk.back))
    return Geometry(name, kernel, size, group_in, group_out, groups, strides=strides, dilations=dilations, pads=pads)


def _dealt(label: str, values: Sequence[_T], count: int) -> list[_T]:
    """Each value equally often, shuffled so that it keeps step with nothing else."""
    keys = Stream.named("crossings", label).bits(np.arange(count, dtype=np.uint64))
    return [values[at % len(values)] for at in np.argsort(keys, kind="stable")]
