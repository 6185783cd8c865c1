"""The convolution's dtype rows, and the case that a matrix product becomes in each."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from ascend_sim.datapath.accumulate.model import K0, accumulator_format
from ascend_sim.datapath.codec import encode
from ascend_sim.datapath.convert.model import nearest_mode
from ascend_sim.numbers.dtypes import Array
from ascend_sim.numbers.formats import FLOAT32, Format
from ascend_sim.operators.mmad.dots import Dots, tensor
from ascend_sim.operators.quant_conv3d.operator import CONV_TARGETS, QUANT_CONV3D
from ascend_sim.stimulus.given import given_recipe
from ascend_sim.stimulus.recipe import Recipe


class Row(NamedTuple):
    operand: Format
    target: Format

    def recipe(self, corner: str, inputs: Mapping[str, Array], attrs: Mapping[str, Any], settled: bool) -> Recipe:
        typed: dict[str, Any] = {"dtype": self.target.ge_number, "strides": [1] * 5}
        if self.target.bits == 8:
            typed["round_mode"] = nearest_mode(self.target)
        name = f"conv-{self.operand}-to-{self.target}-{corner}"
        return given_recipe(name, QUANT_CONV3D, inputs, {**typed, **attrs}, settled)

    def of_dots(self, dots: Dots, words: Array, kernel: tuple[int, int, int] = (1, 1, 1)) -> Recipe:
        """Each row of a is a window and each column of b a filter, laid out so that the kernel adds them in order."""
        x, weights = _windows(dots.a, kernel), _windows(dots.b.T, kernel)
        if math.prod(kernel) == 1:
            x = x.swapaxes(0, 4)  # along W rather than N, as a layer would have them
        inputs = {"x": tensor(x, self.operand), "filter": tensor(weights, self.operand), "scale": words}
        if dots.bias is not None:
            inputs["bias"] = tensor(dots.bias, accumulator_format(self.operand))
        return self.recipe(dots.name, inputs, {}, dots.settled)


ROWS = [Row(operand, target) for operand, targets in CONV_TARGETS.items() for target in targets]


def words_of(scales: Array) -> Array:
    """As the vendor's example builds them: a float32 with the upper half zero."""
    return encode(scales, FLOAT32).astype(np.uint64)


def _windows(rows: Array, kernel: tuple[int, int, int]) -> Array:
    """(count, k) to (count, Cin, Kd, Kh, Kw). The reduction runs over kd, channel block, kh, kw and lane."""
    if math.prod(kernel) == 1:
        return rows.reshape(*rows.shape, *kernel)
    filled = np.pad(rows, ((0, 0), (0, -rows.shape[1] % (K0 * math.prod(kernel)))))
    blocks = filled.reshape(len(rows), kernel[0], -1, *kernel[1:], K0)
    return blocks.transpose(0, 2, 5, 1, 3, 4).reshape(len(rows), -1, *kernel)
