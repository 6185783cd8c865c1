"""Faults of a unit that decodes its operands without looking for NaN and infinities."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ascend_sim.datapath.accumulate import model as cube
from ascend_sim.datapath.alu import model as alu
from ascend_sim.datapath.fault import UnitFault, after, runs
from ascend_sim.datapath.fixpipe import model as fixpipe
from ascend_sim.datapath.stages import Replacements, Stage, Step
from ascend_sim.numbers.dtypes import Array
from ascend_sim.numbers.formats import Format
from ascend_sim.numbers.rounding import largest_finite
from ascend_sim.numbers.values import decode


def _as_numbers(values: Array, codes: Array, fmt: Format) -> Array:
    """Each special code is worth what its fields say. HiFloat8's NaN stands in the place of -0."""
    if fmt.kind == "tapered":
        return np.nan_to_num(values, nan=-0.0, posinf=1.5 * largest_finite(fmt), neginf=-1.5 * largest_finite(fmt))
    if fmt.kind == "power":
        return np.where(np.isnan(values), math.ldexp(largest_finite(fmt), 1), values)
    return decode(codes, replace(fmt, kind="bare")) if fmt.has_nan else values


def reading_numbers(*readers: Stage[..., Any]) -> Replacements:
    """For stages that take codes and their format, and give values."""
    return {stage: faulty for reader in readers for stage, faulty in after(reader, _as_numbers).items()}


def _fault(name: str, unit: str, *readers: Stage[..., Any]) -> UnitFault:
    def applies(steps: Sequence[Step]) -> bool:
        return any(runs(reader, lambda _, fmt: fmt.has_nan)(steps) for reader in readers)

    description = f"{unit} reads a NaN or infinity code as a number"
    return UnitFault(f"{name}_reads_specials_as_numbers", description, reading_numbers(*readers), applies)


_FIXPIPE = _fault("fixpipe", "the Fixpipe", fixpipe.read_accumulator)
# A sum that meets a special value is never settled, so neither the Cube nor a Fixpipe behind it can be held to one.
FAULTS = (
    _fault("cube", "the Cube", cube.read_a, cube.read_b)._replace(question="runtime_saturation"),
    _FIXPIPE._replace(applies=lambda steps: _FIXPIPE.applies(steps) and not runs(cube.read_a)(steps)),
    _fault("vector_unit", "the vector unit", alu.widen),
)
