"""Where tasks run: starting or joining a Dask cluster, and saying why one failed."""

import logging
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from importlib import import_module
from typing import Any

import dask

from dmlc.errors import InputError, note
from dmlc.version import __version__

_connection: ContextVar[Any] = ContextVar("connection", default=None)


class ClusterError(OSError):
    """The cluster failed under a computation."""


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
            with explaining(client):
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

    patience = worker_timeout()
    try:
        client.wait_for_workers(1, timeout=patience)
    except TimeoutError:
        raise InputError(f"no worker joined the scheduler in {patience} s; start some") from None
    found = {f"worker {address}": has for address, has in client.run(installed).items()}
    for who, has in (found | {"the scheduler": client.run_on_scheduler(installed)}).items():
        if has != f"dmlc {__version__}":
            raise InputError(f"{who} has {has}; install dmlc {__version__} on the whole cluster")


def worker_timeout() -> float:
    return dask.config.get("dmlc.worker-timeout", 120)


def active_client() -> Any:
    """The client of `connect`, or else the one that the user has made Dask's default, if any."""
    if client := _connection.get():  # even a closed one, lest the work fall back on this process
        return client
    if dask.config.get("scheduler", None) not in ("dask.distributed", "distributed"):
        return None
    return import_module("distributed").get_client()


@contextmanager
def explaining(client: Any) -> Iterator[None]:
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
