"""Multiplies and adds of a unit whose subnormals, or whose fusing of the two, may be an open question."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from ascend_sim.chips.questions import Readings
from ascend_sim.datapath.alu.model import product
from ascend_sim.datapath.convert.model import SATURATING, Edges, to_float
from ascend_sim.datapath.forked import Signal
from ascend_sim.datapath.paths import Datapath
from ascend_sim.datapath.stages import Stage, stage
from ascend_sim.numbers.dtypes import Array
from ascend_sim.numbers.formats import FLOAT32, Format
from ascend_sim.numbers.rounding import add_to_odd, flush, nearest, smallest_normal

Asks: TypeAlias = Callable[[Readings], bool]
Step: TypeAlias = Stage[..., Array]


@stage("alu.add")
def total(left: Array, right: Array) -> Array:
    """The sum, as a float32."""
    return nearest(left + right, FLOAT32)


@stage("alu.subtract")
def difference(left: Array, right: Array) -> Array:
    """The difference, as a float32."""
    return nearest(left - right, FLOAT32)


@stage("alu.multiply_add")
def fused(left: Array, right: Array, addend: Array) -> Array:
    """The exact product plus the addend, rounded once to float32."""
    return nearest(add_to_odd(left * right, addend), FLOAT32)


@stage("alu.narrow")
def narrowed(values: Array, fmt: Format, edges: Edges) -> Array:
    """The output's code, by one rounding to nearest even."""
    return to_float(values, fmt, "rint", edges)


@dataclass(frozen=True)
class Alu:
    """`flushes` asks whether a subnormal operand or result is a zero. It is None where they are known to be kept."""

    dp: Datapath
    flushes: Asks | None = None

    def multiply(self, left: Signal, right: Signal, step: Step = product) -> Signal:
        return self._instruction(step, np.multiply, left, right)

    def add(self, left: Signal, right: Signal, step: Step = total) -> Signal:
        return self._instruction(step, np.add, left, right)

    def subtract(self, left: Signal, right: Signal, step: Step = difference) -> Signal:
        return self._instruction(step, np.subtract, left, right)

    def multiply_add(
        self, left: Signal, right: Signal, addend: Signal, fuses: Asks, multiply: Step = product, add: Step = total
    ) -> Signal:
        """Two instructions, unless the compiler made them one."""

        def work(readings: Readings, a: Array, b: Array, c: Array) -> Array:
            if fuses(readings):
                return self._run(readings, fused, a, b, c)
            return self._run(readings, add, self._run(readings, multiply, a, b), c)

        return self.dp.each(work, left, right, addend)

    def _instruction(self, step: Step, exact: np.ufunc, left: Signal, right: Signal) -> Signal:
        def exposed(a: Array, b: Array) -> Array:
            return _is_tiny(a) | _is_tiny(b) | _is_tiny(exact(a, b))

        screen = exposed if self.flushes else None
        return self.dp.each(lambda readings, a, b: self._run(readings, step, a, b), left, right, exposed=screen)

    def _run(self, readings: Readings, step: Step, *operands: Array) -> Array:
        if self.flushes and self.flushes(readings):
            return flush(step(*(flush(operand, FLOAT32) for operand in operands)), FLOAT32)
        return step(*operands)


def vector_unit(dp: Datapath) -> Alu:
    """The 950's documents say that it keeps subnormals. A2's do not."""
    return Alu(dp, vector_flushes if dp.features.kernel_family == "a2" else None)


def scalar_unit(dp: Datapath) -> Alu:
    return Alu(dp, lambda readings: readings.scalar_subnormals == "flushed")


def vector_flushes(readings: Readings) -> bool:
    return readings.vector_subnormals == "flushed"


def float_output(
    dp: Datapath, values: Signal, fmt: Format, saturates: Asks = lambda _: False, step: Step = narrowed
) -> Signal:
    """The codes of a float32, float16 or bfloat16 result. float32 never saturates."""

    def work(readings: Readings, each: Array) -> Array:
        clamps = fmt != FLOAT32 and saturates(readings)
        return step(each, fmt, SATURATING if clamps else Edges(nan_code=readings.vector_nan_code))

    return dp.each(work, values, exposed=lambda each: ~(np.abs(each) < 2.0**fmt.bias))


def _is_tiny(values: Array) -> Array:
    return (np.abs(values) < smallest_normal(FLOAT32)) & (values != 0)
