"""Named steps that can be replaced or watched, so that a bug is the model with one step changed."""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from types import MappingProxyType
from typing import Any, Generic, ParamSpec, TypeAlias, TypeVar

P = ParamSpec("P")
R = TypeVar("R")

Replacements: TypeAlias = Mapping["Stage[..., Any]", Callable[..., Any]]


@dataclass(frozen=True)
class Step:
    """One run of a stage, as `tracing` saw it."""

    stage: "Stage[..., Any]"
    arguments: tuple[Any, ...]
    result: Any

    def is_run_of(self, stage: "Stage[..., Any]") -> bool:
        return stage in (self.stage, self.stage.shared)


# Context variables keep a replacement inside the thread that asked for it.
_replacements: ContextVar[Replacements] = ContextVar("replacements", default=MappingProxyType({}))
_trace: ContextVar[list[Step] | None] = ContextVar("trace", default=None)


class Stage(Generic[P, R]):
    """One hardware step. Reports show its name and meaning. `correct` is the step itself, for a fault to build on."""

    def __init__(self, name: str, meaning: str, correct: Callable[P, R], shared: "Stage[P, R] | None" = None) -> None:
        self.name, self.meaning, self.correct, self.shared = name, meaning, correct, shared or self

    def __repr__(self) -> str:
        return f"<stage {self.name}>"

    @property
    def summary(self) -> str:
        """The meaning's first clause."""
        return re.split(r"[.:] ", " ".join(self.meaning.split()))[0].rstrip(".")

    def as_step(self, name: str, meaning: str = "") -> "Stage[P, R]":
        """One use of a unit's stage, under the operator's own name. The unit's faults still strike it."""
        return Stage(name, meaning or self.meaning, self.correct, self)

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R:
        replaced = _replacements.get()
        result: R = (replaced.get(self) or replaced.get(self.shared, self.correct))(*args, **kwargs)
        if (steps := _trace.get()) is not None:
            steps.append(Step(self, args, result))
        return result


def stage(name: str) -> Callable[[Callable[P, R]], Stage[P, R]]:
    """Makes a function a stage, whose meaning is its docstring. A released name never changes."""
    return lambda correct: Stage(name, correct.__doc__ or "", correct)


@contextmanager
def replacing(replacements: Replacements) -> Iterator[None]:
    """Run the model with these stages swapped for functions of the same signature."""
    token = _replacements.set({**_replacements.get(), **replacements})
    try:
        yield
    finally:
        _replacements.reset(token)


@contextmanager
def tracing() -> Iterator[list[Step]]:
    """Collect every stage that runs, in the order in which they finish."""
    steps: list[Step] = []
    token = _trace.set(steps)
    try:
        yield steps
    finally:
        _trace.reset(token)
