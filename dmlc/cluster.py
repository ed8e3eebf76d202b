"""Building tasks, running them wherever Dask is set to run, and watching them."""

import sys
import time
import uuid
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import lru_cache, partial, reduce
from typing import Any

import dask
from dask import threaded
from dask.callbacks import Callback
from dask.delayed import Delayed, delayed
from dask.system import CPU_COUNT
from dask.utils import funcname
from threadpoolctl import ThreadpoolController

from dmlc.connection import active_client, explaining, worker_timeout
from dmlc.errors import watcher
from dmlc.threads import Crew

_in_task: ContextVar[bool] = ContextVar("in_task", default=False)
_FAN_IN = 8


def task(function: Callable[..., Any], *args: Any) -> Delayed:
    """A delayed call. Arguments that are Delayed are its dependencies; the rest pass untouched.

    `dask.delayed` would search every argument for collections, at a cost per element.
    """
    places = [place for place, arg in enumerate(args) if isinstance(arg, Delayed)]
    plain = [None if isinstance(arg, Delayed) else arg for arg in args]
    key = f"{funcname(function).strip('_')}-{uuid.uuid4().hex}"
    call = delayed(partial(_call, function, plain, places), name=key, traverse=False)
    return call(*(args[place] for place in places), dask_key_name=key)


def _call(function: Callable[..., Any], plain: list[Any], places: list[int], *values: Any) -> Any:
    args = list(plain)
    for place, value in zip(places, values, strict=True):
        args[place] = value
    token = _in_task.set(True)
    try:
        return function(*args)
    finally:
        _in_task.reset(token)


def share(value: Any) -> Delayed:
    """A large value as a task of its own, so that each worker receives it once."""
    return task(_shared, value)


def _shared(value: Any) -> Any:
    return value


def gather(*values: Any) -> Delayed:
    """One Delayed for the list of several."""
    return task(_as_list, *values)


def _as_list(*values: Any) -> list[Any]:
    return list(values)


def merge_tree(merge: Callable[[Any, Any], Any], parts: Sequence[Delayed]) -> Delayed:
    """Merge summaries in order, a few at a time."""
    while len(parts) > 1:
        groups = (parts[start : start + _FAN_IN] for start in range(0, len(parts), _FAN_IN))
        parts = [task(_merge, merge, *group) for group in groups]
    return parts[0]


def _merge(merge: Callable[[Any, Any], Any], *summaries: Any) -> Any:
    return reduce(merge, summaries)


def compute(title: str, *values: Any) -> tuple[Any, ...]:
    """Compute the Delayed among `values` as one graph, on the active client if there is one."""
    lazy = [value for value in values if isinstance(value, Delayed)]
    results = iter(_run(title, lazy) if lazy else ())
    return tuple(next(results) if isinstance(value, Delayed) else value for value in values)


def keep(title: str, values: Sequence[Delayed]) -> list[Delayed]:
    """Compute values and leave them where they are. One that is lost is computed again."""
    client = _client()
    if client is None:
        return list(map(share, _run(title, values)))
    with _large_graphs(), explaining(client):
        return client.persist(list(values))


def _in_worker() -> bool:
    """Whether this thread runs a task, ours or joblib's, which must not wait for other tasks."""
    distributed = sys.modules.get("distributed")
    on_cluster = distributed is not None and hasattr(distributed.worker.thread_state, "key")
    return on_cluster or _in_task.get()


def _client() -> Any:
    return None if _in_worker() else active_client()


@contextmanager
def _large_graphs() -> Iterator[None]:
    """Models and in-memory rows travel in the graph, as scattered data dies with its worker."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        yield


def _run(title: str, values: Sequence[Delayed]) -> Sequence[Any]:
    if _in_worker():
        return dask.compute(*values, scheduler="sync", callbacks=[])
    tell = partial(watcher.get(), title)
    if client := _client():
        with explaining(client):
            return _run_on(client, values, tell)

    def count(_key: Any, _result: Any, _graph: Any, state: dict[str, Any], _worker: Any) -> None:
        done = len(state["finished"])
        tell(done, done + sum(len(state[kind]) for kind in ("ready", "waiting", "running")))

    callbacks = [*Callback.active, (None, None, None, count, None)]
    # Tasks are the unit of parallelism, and threaded BLAS would round by the number of cores.
    with _thread_pools(len(sys.modules)).limit(limits=1), _local_scheduler() as options:
        return dask.compute(*values, callbacks=callbacks, **options)


@lru_cache(maxsize=1)
def _thread_pools(modules: int) -> ThreadpoolController:
    """Finding them outweighs a small graph, and only a further import can bring another."""
    return ThreadpoolController()


@contextmanager
def _local_scheduler() -> Iterator[dict[str, Any]]:
    """Dask's own pool lets tasks run on after one has failed, and write where we clean up."""
    scheduler = dask.config.get("scheduler", None) or "threads"
    if scheduler not in ("threads", "threading") or dask.config.get("pool", None):
        yield {"scheduler": scheduler}
        return
    with crew() as pool:
        yield {"scheduler": threaded.get, "pool": pool}  # naming it would import distributed


def crew() -> Crew:
    """This process's threads, as many as Dask would use."""
    return Crew(1 if _in_worker() else dask.config.get("num_workers", None) or CPU_COUNT)


def _run_on(client: Any, values: Sequence[Delayed], tell: Callable[[int, int], None]) -> list[Any]:
    from distributed import wait

    whole = gather(*values)
    keys = list(whole.__dask_graph__())
    patience = worker_timeout()
    with _large_graphs():
        future = client.compute(whole)
    staffed = time.monotonic()
    while True:
        try:
            wait(future, timeout=0.5)
            break
        except TimeoutError:
            pending, workers = client.run_on_scheduler(_pending, keys)
        tell(len(keys) - pending if pending else 0, len(keys))
        if workers:
            staffed = time.monotonic()
        elif time.monotonic() - staffed > patience:
            raise TimeoutError(f"the scheduler has had no workers for {patience} s; start some")
    tell(len(keys), len(keys))
    return future.result()


def _pending(keys: list[str], dask_scheduler: Any) -> tuple[int, int]:
    states = (dask_scheduler.tasks[key].state for key in keys if key in dask_scheduler.tasks)
    unfinished = ("waiting", "queued", "no-worker", "processing")
    return sum(state in unfinished for state in states), len(dask_scheduler.workers)
