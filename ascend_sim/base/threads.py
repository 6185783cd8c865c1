"""A pool of threads for independent outputs. The C and NumPy both release the interpreter's lock."""

import functools
import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, wait
from typing import TypeVar

from ascend_sim.base.errors import InvalidArgument
from ascend_sim.base.limits import MAX_THREADS

T = TypeVar("T")
R = TypeVar("R")

THREADS_VARIABLE = "ASCEND_SIM_THREADS"
NUMPY_THREADS = 8  # for work in NumPy: more would wait for the lock, each holding its own temporaries
_RANGES_PER_THREAD = 4  # so that a thread which the host delays does not hold up the rest

_cap: int | None = None
_this_thread = threading.local()


def set_threads(count: int | None) -> None:
    """Use at most this many threads. None returns to ASCEND_SIM_THREADS or, without it, every usable CPU."""
    global _cap
    _cap = None if count is None else _checked("threads", count)


def thread_count() -> int:
    """How many threads a call may use. It changes no bit."""
    if _cap is not None:
        return _cap
    if text := os.environ.get(THREADS_VARIABLE, "").strip():
        return _checked(THREADS_VARIABLE, int(text) if text.isdecimal() and len(text) < 10 else text)
    return min(MAX_THREADS, len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1)


def over_ranges(total: int, least: int, work: Callable[[int, int], None], multiple: int = 1) -> None:
    """Call work(start, stop) on ranges from 0 to total. Each but the last is `least` or more, and a `multiple`."""
    threads = min(_usable_threads(), total // max(least, 1))
    if threads <= 1:
        work(0, total)
        return
    step = -(-max(least, -(-total // (threads * _RANGES_PER_THREAD))) // multiple) * multiple
    starts = iter(range(0, total, step))

    def drain() -> None:
        for start in starts:
            work(start, min(start + step, total))

    helpers = [_submit(drain) for _ in range(threads - 1)]
    try:
        drain()
    finally:
        deque(starts, maxlen=0)
        wait(started := [helper for helper in helpers if not helper.cancel()])
    for helper in started:
        helper.result()


def threaded_map(function: Callable[[T], R], items: Iterable[T], most: int = MAX_THREADS) -> Iterator[R]:
    """As map(), with a result computed ahead by each of `most` threads at most."""
    threads, remaining = min(most, _usable_threads()), iter(items)
    pending: deque[Future[R]] = deque()
    waiting = [item for _, item in zip(range(2), remaining, strict=False)]
    if threads == 1 or len(waiting) < 2:
        yield from map(function, waiting)
        yield from map(function, remaining)
        return
    try:
        for source in (waiting, remaining):
            for item in source:
                finished = [pending.popleft().result()] if len(pending) == threads else []
                pending.append(_submit(functools.partial(function, item)))
                yield from finished
        while pending:
            yield pending.popleft().result()
    finally:
        wait([future for future in pending if not future.cancel()])


def _submit(work: Callable[[], R]) -> Future[R]:
    """Where no thread is to be had, because the main one has ended or memory is short, the work is done here."""
    future: Future[R] = Future()
    claim = threading.Lock()  # A pool that fails to start a thread has queued the work all the same.

    def run() -> None:
        if claim.acquire(blocking=False) and future.set_running_or_notify_cancel():
            try:
                future.set_result(work())
            except BaseException as error:
                future.set_exception(error)

    try:
        _pool().submit(run)
    except RuntimeError:
        run()
    return future


def _usable_threads() -> int:
    """Work that already runs in the pool is not split again, which keeps the cap."""
    return 1 if getattr(_this_thread, "is_pooled", False) else thread_count()


def _checked(argument: str, count: object) -> int:
    if type(count) is not int or not 1 <= count <= MAX_THREADS:
        raise InvalidArgument(f"{argument} is {count!r}; allowed: 1 to {MAX_THREADS}")
    return count


@functools.cache
def _pool() -> Executor:
    """Its threads start only as they are needed."""
    from concurrent.futures import ThreadPoolExecutor  # Even this fails once the main thread has ended.

    return ThreadPoolExecutor(MAX_THREADS, "ascend-sim", setattr, (_this_thread, "is_pooled", True))


# A child inherits the pool but not its threads, and would wait for them for ever.
os.register_at_fork(after_in_child=_pool.cache_clear)
