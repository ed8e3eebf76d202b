"""Replacing a local folder in one step, on Linux and macOS."""

import ctypes
import errno
import fcntl
import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

_AT_FDCWD = -100
_EXCHANGE = 2  # Linux's RENAME_EXCHANGE and macOS's RENAME_SWAP


@contextmanager
def _descriptor(path: Path) -> Iterator[int]:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


@contextmanager
def locked(target: Path) -> Iterator[None]:
    """Keep other runs from swapping the target, and mend a swap that a crash cut short.

    The system releases the lock if this process dies.
    """
    with _descriptor(target.parent) as descriptor:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        if _aside(target).exists():
            if target.exists():
                shutil.rmtree(_aside(target), ignore_errors=True)
            else:
                _aside(target).rename(target)
        yield


def flush(path: Path) -> None:
    """Make a file, or a folder and all in it, outlast a power cut."""
    for each in (path, *(path.rglob("*") if path.is_dir() else ())):
        with _descriptor(each) as descriptor:
            os.fsync(descriptor)


def start_flush(descriptor: int) -> None:
    """Have Linux begin to write a file out now, so that `flush` has little to wait for."""
    if sys.platform == "linux":
        os.posix_fadvise(descriptor, 0, 0, os.POSIX_FADV_DONTNEED)


def swap(new: Path, target: Path) -> None:
    """Put `new` at `target`, leaving any old folder at `new`.

    A file system that cannot exchange two names, such as NFS, takes two renames, between which
    the target is missing; `locked` mends a crash there.
    """
    if not target.exists():
        new.rename(target)
    elif not _exchange(new, target):
        target.rename(_aside(target))
        new.rename(target)
        _aside(target).rename(new)
    with _descriptor(target.parent) as descriptor:
        os.fsync(descriptor)


def _aside(target: Path) -> Path:
    return target.with_name(f".{target.name}.dmlc-previous")


def _exchange(one: Path, other: Path) -> bool:
    libc = ctypes.CDLL(None, use_errno=True)
    if sys.platform == "darwin":
        failed = libc.renamex_np(bytes(one), bytes(other), _EXCHANGE)
    elif hasattr(libc, "renameat2"):
        failed = libc.renameat2(_AT_FDCWD, bytes(one), _AT_FDCWD, bytes(other), _EXCHANGE)
    else:
        return False
    code = ctypes.get_errno()
    if failed and code not in (errno.EINVAL, errno.ENOSYS, errno.ENOTSUP, errno.EXDEV):
        raise OSError(code, os.strerror(code), str(other))
    return not failed
