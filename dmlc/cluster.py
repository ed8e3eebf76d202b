"""Building tasks, running them wherever Dask is set to run, and watching them."""

import logging
import sys
import time
import uuid
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from functools import lru_cache, partial, reduce
from importlib import import_module
from typing import Any

import dask
from dask import threaded
from dask.callbacks import Callback
from dask.delayed import Delayed, delayed
from dask.system import CPU_COUNT
from dask.utils import funcname
from threadpoolctl import ThreadpoolController

from dmlc.errors import InputError, note, watcher
from dmlc.threads import Crew
from dmlc.version import __version__

_in_task: ContextVar[bool] = ContextVar("in_task", default=False)
_connection: ContextVar[Any] = ContextVar("connection", default=None)
_FAN_IN = 8


class ClusterError(OSError):
    """The cluster failed under a computation."""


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
    with _large_graphs(), _explaining(client):
        return client.persist(list(values))


def _in_worker() -> bool:
    """Whether this thread runs a task, ours or joblib's, which must not wait for other tasks."""
    distributed = sys.modules.get("distributed")
    on_cluster = distributed is not None and hasattr(distributed.worker.thread_state, "key")
    return on_cluster or _in_task.get()


def _client() -> Any:
    if _in_worker():
        return None
    if client := _connection.get():  # even a closed one, lest the work fall back on this process
        return client
    if dask.config.get("scheduler", None) not in ("dask.distributed", "distributed"):
        return None
    return import_module("distributed").get_client()


@contextmanager
def _explaining(client: Any) -> Iterator[None]:
    """Turn the many ways in which a cluster fails into a line."""
    from distributed import KilledWorker
    from distributed.comm import CommClosedError

    try:
        yield
    except KilledWorker as error:
        raise ClusterError(
            f"workers died under a task, the last at {error.last_worker.address}; "
            "see their logs, and give them more memory or lower --shard-rows"
        ) from error
    except Exception as error:
        if client.status == "running" and not isinstance(error, CommClosedError | CancelledError):
            raise
        raise ClusterError("lost the connection to the scheduler; check it, and rerun") from error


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
        with _explaining(client):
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
    patience = dask.config.get("dmlc.worker-timeout", 120)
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


@contextmanager
def connect(
    workers: int | None = None, scheduler: str | None = None, memory_limit: str = "auto"
) -> Iterator[None]:
    """Run the block on local worker processes, on a running cluster, or else on local threads.

    With neither argument, a scheduler named by DASK_SCHEDULER_ADDRESS is used.
    """
    if workers is not None and workers < 0:
        raise InputError(f"--workers must be 1 or more, not {workers}")
    if workers and scheduler:
        raise InputError("give --workers or --scheduler, not both")
    scheduler = scheduler or dask.config.get("scheduler-address", None)
    if memory_limit != "auto" and not workers:
        note("--memory-limit applies only to the processes that --workers starts")
    with ExitStack() as stack:
        # A client that fails to start can leave itself behind as Dask's scheduler.
        stack.enter_context(dask.config.set(scheduler=dask.config.get("scheduler", None)))
        client = None
        if workers:
            cluster = stack.enter_context(_local_cluster(workers, memory_limit))
            client = stack.enter_context(cluster.get_client())
        elif scheduler:
            client = stack.enter_context(_remote_client(scheduler))
            with _explaining(client):
                _check_workers(client)
        stack.callback(_connection.reset, _connection.set(client))
        yield


def _local_cluster(workers: int, memory_limit: str) -> Any:
    from distributed import LocalCluster

    if memory_limit != "auto":
        try:
            dask.utils.parse_bytes(memory_limit)
        except ValueError:
            raise InputError(f"--memory-limit {memory_limit!r} is no size; try 4GB") from None
    return LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        memory_limit=memory_limit,
        host="127.0.0.1",
        protocol="tcp",
        dashboard_address="127.0.0.1:0",
        silence_logs=logging.CRITICAL,
    )


def _remote_client(address: str) -> Any:
    from distributed import Client

    try:
        return Client(address, timeout=dask.config.get("dmlc.connect-timeout", 10))
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        raise InputError(f"cannot reach the scheduler at {address}: {error}") from error


def _check_workers(client: Any) -> None:
    """Refuse a cluster with no workers, or with another dmlc, before any work starts."""

    def installed() -> str:  # local, so that it is sent by value to where dmlc may be missing
        try:
            return "dmlc " + import_module("dmlc.version").__version__
        except ImportError:
            return "no dmlc"

    patience = dask.config.get("dmlc.worker-timeout", 120)
    try:
        client.wait_for_workers(1, timeout=patience)
    except TimeoutError:
        raise InputError(f"no worker joined the scheduler in {patience} s; start some") from None
    found = {f"worker {address}": has for address, has in client.run(installed).items()}
    for who, has in (found | {"the scheduler": client.run_on_scheduler(installed)}).items():
        if has != f"dmlc {__version__}":
            raise InputError(f"{who} has {has}; install dmlc {__version__} on the whole cluster")
