"""Named steps that can be replaced or watched, so that a bug is the model with one step changed."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from types import MappingProxyType
from typing import Any, Generic, ParamSpec, TypeVar

P = ParamSpec("P")
R = TypeVar("R")


@dataclass(frozen=True)
class Step:
    """One run of a stage, as `tracing` saw it."""

    stage: "Stage[..., Any]"
    arguments: tuple[Any, ...]
    result: Any


# Context variables keep a replacement inside the thread that asked for it.
_replacements: ContextVar[Mapping["Stage[..., Any]", Callable[..., Any]]] = ContextVar(
    "replacements", default=MappingProxyType({})
)
_trace: ContextVar[list[Step] | None] = ContextVar("trace", default=None)


class Stage(Generic[P, R]):
    """Decorates one hardware step. `correct` is the step itself, for a replacement to build on."""

    def __init__(self, correct: Callable[P, R]) -> None:
        self.correct = correct
        self.name = f"{correct.__module__.rpartition('.')[2]}.{correct.__name__}"
        self.__doc__ = correct.__doc__

    def __repr__(self) -> str:
        return f"<stage {self.name}>"

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R:
        result: R = _replacements.get().get(self, self.correct)(*args, **kwargs)
        if (steps := _trace.get()) is not None:
            steps.append(Step(self, args, result))
        return result


@contextmanager
def replacing(replacements: Mapping[Stage[..., Any], Callable[..., Any]]) -> Iterator[None]:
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
