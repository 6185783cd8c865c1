"""Where elements lie in their output, and the lanes that they may share."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from ascend_sim.calls.call import Call
from ascend_sim.numbers.dtypes import Array

WIDTHS = tuple(1 << bits for bits in range(1, 13))
# Nearly any few positions fit some odd period, so one must be seen to repeat.
ODD_WIDTHS = tuple(width for width in (*range(3, 33), 40, 48, 96, 192) if width not in WIDTHS)
LEAST_REPEATS = 3
_LEAST_SHARE = 0.1


class Lane(NamedTuple):
    axis: str
    period: int
    residue: int
    run: int = 1  # of neighbouring lanes, from that one on

    def __str__(self) -> str:
        if self.run > 1:
            return f"{self.residue} <= {self.axis} % {self.period} <= {self.residue + self.run - 1}"
        return f"{self.axis} % {self.period} == {self.residue}"

    def holds(self, positions: Mapping[str, Array]) -> Array:
        along = positions[self.axis]
        return np.asarray((along >= 0) & ((along - self.residue) % self.period < self.run))

    @property
    def choices(self) -> int:
        """How many lanes it is one of. The odd periods count as one family."""
        return self.period * (1 if self.period in WIDTHS else len(ODD_WIDTHS))


def axes_of(call: Call[Any], output: str) -> dict[str, tuple[int, int]]:
    """The stride and the length of each way to count elements. Of two that fit alike, the earlier is named."""
    shape, size = call.outputs[output].shape, call.outputs[output].size
    if len(shape) < 2:
        return {"index": (1, size)}
    axes = {"column": (1, shape[-1]), "row": (shape[-1], shape[-2])}
    if order := call.op.role(call, output).axes:
        axes = {"channel": (int(np.prod(shape[order[1] + 1 :])), shape[order[1]]), **axes}
    return axes | {"index": (1, size)} | ({"flat row": (shape[-1], size // shape[-1])} if len(shape) > 2 else {})


def positions_of(axes: Mapping[str, tuple[int, int]], flat: Array) -> dict[str, Array]:
    return {name: flat // stride % length for name, (stride, length) in axes.items()}


def joined(parts: list[dict[str, Array]]) -> dict[str, Array]:
    """Of several outputs, with -1 where one lacks an axis."""
    names = sorted(dict.fromkeys(name for part in parts for name in part), key=lambda name: name == "index")
    return {name: np.concatenate([part.get(name, np.full(len(part["index"]), -1)) for part in parts]) for name in names}


def lanes_of(positions: Mapping[str, Array], marked: Array) -> Iterator[Lane]:
    """Those that hold a good share of the marked elements, the shorter periods first."""
    for axis, along in positions.items():
        chosen, length = along[marked & (along >= 0)], int(along.max()) + 1
        odd = (width for width in ODD_WIDTHS if LEAST_REPEATS * width <= length)
        for period in (*(width for width in WIDTHS if width < 2 * length), *odd):
            counts = np.bincount(chosen % period)
            for residue in np.flatnonzero(counts >= max(1, _LEAST_SHARE * marked.sum())):
                yield Lane(axis, period, int(residue))
