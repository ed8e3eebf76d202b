"""Where a report may be written."""

import os
from pathlib import Path

from dmlc.data.files import Location, StorageOptions, Url, reaching
from dmlc.errors import InputError

SIGNATURE = b'<meta name="generator" content="dmlc '
_HEAD = 512


def check_report(url: Url, overwrite: bool, storage_options: StorageOptions = None) -> None:
    """Refuse, before any work, a place where the report could not or must not be written."""
    location = Location.of(url, storage_options)
    fs, path = location.fs, location.path
    with reaching(location):
        fs.invalidate_cache()
        if os.fspath(url).endswith("/") or fs.isdir(path):
            raise InputError(f"{location} is a folder; give --report a file, such as report.html")
        if fs.exists(path):
            if not fs.isfile(path) or SIGNATURE not in fs.cat_file(path, start=0, end=_HEAD):
                raise InputError(
                    f"{location} exists and is not a report that dmlc wrote, so --overwrite does "
                    "not replace it; choose another name"
                )
            if not overwrite:
                raise InputError(f"{location} exists; pass --overwrite to replace it")
        if location.is_local:
            folder = next(each for each in Path(location.resolved().path).parents if each.exists())
            if not folder.is_dir() or not os.access(folder, os.W_OK | os.X_OK):
                raise InputError(f"cannot write {location}: {folder} is not a writable folder")
