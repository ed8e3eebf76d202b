"""Lending a task the cores that other tasks leave idle, as a single file or shard does.

Outside a `Crew`, such as on a cluster's workers, everything here runs in the calling thread.
"""

import math
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import ContextVar, copy_context
from functools import partial
from typing import Any, Self, TypeVar

T = TypeVar("T")
_crew: ContextVar["Crew | None"] = ContextVar("crew", default=None)


class Crew(ThreadPoolExecutor):
    """A pool for tasks, and helpers for the functions below. None outlives its `with` block."""

    def __init__(self, threads: int) -> None:
        super().__init__(threads)
        self.threads = threads
        self.tasks: set[Future] = set()
        self.jobs: set[Future] = set()
        self.helpers = ThreadPoolExecutor(2 * threads)  # some only wait for other helpers

    def __enter__(self) -> Self:
        self._entered = _crew.set(self)
        return self

    def __exit__(self, *failure: Any) -> None:
        _crew.reset(self._entered)
        self.shutdown()
        self.helpers.shutdown(cancel_futures=True)

    def submit(self, function: Callable[..., T], /, *args: Any, **kwargs: Any) -> Future[T]:
        call = partial(function, *args, **kwargs)
        return _counted(super().submit(copy_context().run, call), self.tasks)


def _counted(future: Future[T], unfinished: set[Future]) -> Future[T]:
    unfinished.add(future)
    future.add_done_callback(unfinished.discard)
    return future


def spare() -> int:
    """This task's share of the idle cores. None while all helpers have work, to bound memory."""
    if (crew := _crew.get()) is None or len(crew.jobs) >= 2 * crew.threads:
        return 0
    busy = max(1, len(crew.tasks))
    return math.ceil((crew.threads - busy) / busy)


def parallel_map(function: Callable[[Any], T], items: Iterable[Any]) -> Iterator[T]:
    """`map`, with up to two further items in hand for each spare core."""
    begun: deque[Callable[[], T]] = deque()
    for item in items:
        begun.append(_begin(partial(function, item)))
        while len(begun) > 2 * spare():
            yield begun.popleft()()
    while begun:
        yield begun.popleft()()


def ahead(items: Iterator[T]) -> Iterator[T]:
    """The same items, none of them None, each made on a spare core while the last is in use."""
    coming = _begin(partial(next, items, None))
    while (item := coming()) is not None:
        coming = _begin(partial(next, items, None))
        yield item


def _begin(call: Callable[[], T]) -> Callable[[], T]:
    """The way to the call's result. Work that no helper has begun is taken back, so none hangs."""
    if (crew := _crew.get()) is None or not spare():
        return call
    future = _counted(crew.helpers.submit(copy_context().run, call), crew.jobs)
    return lambda: call() if future.cancel() else future.result()
