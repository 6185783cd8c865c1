"""Running independent jobs on an Executor, such as a Dask cluster's."""

import functools
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, CancelledError, Executor, Future, wait
from contextlib import contextmanager
from importlib.metadata import version
from typing import TypeVar

from ascend_sim.base.errors import InvalidArgument

T = TypeVar("T")
R = TypeVar("R")

_JOBS_IN_FLIGHT = 4096  # more than a farm has slots, and few enough for a scheduler to hold
_CONNECT_SECONDS = 10


def in_order(job: Callable[[T], R], items: Iterable[T], executor: Executor | None) -> Iterator[R]:
    """As map(). A job may run twice if its worker dies, so it must do no harm by that."""
    if executor is None:
        yield from map(job, items)
        return
    if not isinstance(executor, Executor):
        raise InvalidArgument(f"executor is {executor!r}; allowed: a concurrent.futures.Executor, or None")
    release = _release()
    pending: deque[Future[R]] = deque()
    try:
        for item in items:
            pending.append(executor.submit(_on_same_release, release, job, item))
            if len(pending) == _JOBS_IN_FLIGHT:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    except (BrokenExecutor, CancelledError) as error:
        raise InvalidArgument(f"the workers stopped before the work was done: {error!r}") from None
    finally:
        wait([future for future in pending if not future.cancel()])


@functools.cache
def _release() -> str:
    return version("ascend-sim")


def _on_same_release(release: str, job: Callable[[T], R], item: T) -> R:
    if (own := _release()) != release:
        raise InvalidArgument(f"a worker has ascend-sim {own}, not {release}, and may give other bits")
    return job(item)


@contextmanager
def cluster(address: str, warn: Callable[[str], None]) -> Iterator[Executor]:
    """The Executor of a running Dask scheduler."""
    try:
        from distributed import Client, KilledWorker
    except ImportError:
        raise InvalidArgument("a scheduler needs Dask: in the checkout, pip install '.[cluster]'") from None
    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InvalidArgument(f"no Dask scheduler answers at {address}: {error}") from None
    with client:
        if not client.nthreads():
            warn(f"the scheduler at {address} has no worker yet; waiting for one")
        try:
            yield client.get_executor(pure=False)
        except KilledWorker as error:
            raise InvalidArgument(f"each worker that took one of the jobs died; is memory short? {error}") from None
