"""A unit's faults, which strike every operator whose steps run the faulty stage; and the ways to write one."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from ascend_sim.datapath.stages import Replacements, Stage, Step
from ascend_sim.numbers.dtypes import Array

Use: TypeAlias = Callable[[Sequence[Step]], bool]  # takes the steps that a call runs


class UnitFault(NamedTuple):
    name: str
    description: str
    stages: Replacements
    applies: Use = lambda steps: True
    question: str = ""  # an open question whose bounds hold this fault, so that no settled element can catch it
    needs_known_design: bool = False  # it changes only inexact sums, which an assumed accumulator never settles


def runs(stage: Stage[..., Any], with_arguments: Callable[..., bool] = lambda *_: True) -> Use:
    return lambda steps: any(step.is_run_of(stage) and with_arguments(*step.arguments) for step in steps)


def before(stage: Stage[..., Any], change: Callable[..., Any]) -> Replacements:
    """The stage's first argument is changed. `change` takes all of the arguments."""
    return {stage: lambda *arguments: stage.correct(change(*arguments), *arguments[1:])}


def after(stage: Stage[..., Any], change: Callable[..., Any]) -> Replacements:
    """The stage's result is changed. `change` takes it, and then the arguments."""
    return {stage: lambda *arguments: change(stage.correct(*arguments), *arguments)}


def skipped(stage: Stage[..., Any]) -> Replacements:
    return {stage: lambda value, *_: value}


def ties_away(values: Array) -> Array:
    whole = np.trunc(values)
    return whole + np.copysign(np.abs(values - whole) >= 0.5, values)
