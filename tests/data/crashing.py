"""A run in a process of its own, which is killed just before it changes storage the nth time."""

import multiprocessing
import os
import signal
import sys
from itertools import count

import dask
import s3fs

from dmlc.data import swap
from tests.data.stores import Store

_DISK_CHANGES = {"os.mkdir", "os.rename", "os.link", "os.remove", "os.rmdir", "ctypes.dlopen"}
_S3_CHANGES = {"put_object", "copy_object", "delete_object"}
_SLOW_IMPORTS = [
    "dmlc.data.reading",
    "distributed",
    "hypothesis.strategies",
    "pandas",
    "pyarrow.acero",
    "pyarrow.parquet",
    "pytest",
    "s3fs",
]

_processes = multiprocessing.get_context("forkserver")
_processes.set_forkserver_preload(_SLOW_IMPORTS)


def is_killed(step, store, days, mode, can_exchange=True):
    """Write the days. False if the run ended before it reached that step."""
    args = step, store.url, store.options, days, mode, can_exchange
    process = _processes.Process(target=_write, args=args, daemon=True)
    process.start()
    process.join(60)
    assert process.exitcode in (0, -signal.SIGKILL)
    return bool(process.exitcode)


def _write(step, url, options, days, mode, can_exchange):
    steps, call_s3 = count(), s3fs.S3FileSystem._call_s3

    def before(action):
        if action in _DISK_CHANGES | _S3_CHANGES and next(steps) == step:
            os.kill(os.getpid(), signal.SIGKILL)

    async def watched(fs, method, *args, **kwargs):
        before(method)
        return await call_s3(fs, method, *args, **kwargs)

    s3fs.S3FileSystem._call_s3 = watched
    if not can_exchange:
        swap._exchange = lambda one, other: False
    store = Store(url, options)
    if store.is_local:
        sys.addaudithook(lambda event, _: before(event))
    with dask.config.set(scheduler="sync"):
        store.write(days, **mode)
