"""From what the user typed to the list of files that make a data set."""

import glob
import os
import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import fsspec
from fsspec import AbstractFileSystem
from fsspec.implementations.local import LocalFileSystem
from fsspec.utils import glob_translate

from dmlc.data import hive
from dmlc.data.formats import format_of
from dmlc.data.formats.base import File
from dmlc.data.manifest import Ledger, read_ledger, run_of
from dmlc.data.names import natural
from dmlc.errors import InputError, listed, note

Url = str | os.PathLike[str]
StorageOptions = Mapping[str, Any] | None


def redact(text: str) -> str:
    """Text without the passwords and signed queries of any URLs in it."""
    text = re.sub(r"(?<=://)[^\s/:@]*:[^\s@]*@|(?<=://)[^\s/@]+@", "", text)
    return re.sub(r"(://[^\s?]*)\?[^\s='\"]*=[^\s'\"]*", r"\1", text)


@dataclass(frozen=True)
class Location:
    """A file, folder or glob on some file system."""

    fs: AbstractFileSystem
    path: str

    @classmethod
    def of(cls, url: Url, storage_options: StorageOptions = None) -> "Location":
        text = os.fspath(url)
        if not text.strip():
            raise InputError("a path is empty")
        try:
            fs, path = fsspec.url_to_fs(text, **(storage_options or {}))
        except (ImportError, ValueError) as error:
            raise InputError(redact(f"cannot open {text}: {error}")) from error
        return cls(fs, path.rstrip("/") or "/")

    @property
    def is_local(self) -> bool:
        return isinstance(self.fs, LocalFileSystem)

    def __str__(self) -> str:
        return self.path if self.is_local else redact(self.fs.unstrip_protocol(self.path))

    def overlaps(self, folder: "Location") -> bool:
        """Whether writing `folder` could change what this location reads, however each is spelt."""
        if type(self.fs) is not type(folder.fs):
            return False
        resolve = os.path.realpath if self.is_local else posixpath.normpath
        mine, theirs = resolve(self.path), resolve(folder.path)
        if f"{mine}/".startswith(f"{theirs.rstrip('/')}/") or theirs.startswith(f"{mine}/"):
            return True
        if not glob.has_magic(mine):
            return False
        reach = re.compile(glob_translate(mine))
        return bool(reach.match(theirs) or reach.match(f"{theirs}/part-0.parquet"))


def check_apart(inputs: Sequence[Location], output: Location) -> None:
    for location in inputs:
        if location.overlaps(output):
            raise InputError(f"the output {output} overlaps the input {location}; write elsewhere")


@contextmanager
def reaching(location: Location) -> Iterator[None]:
    """Name the location when its store refuses us."""
    try:
        yield
    except (PermissionError, NotADirectoryError) as error:
        raise InputError(redact(f"cannot use {location}: {error}")) from error


def discover(locations: Sequence[Location]) -> list[File]:
    """Every data file, once, in natural name order, as of one committed version of each output."""
    found: dict[str, File] = {}
    for location in locations:
        with reaching(location):
            files = _committed_files(location)
        if not files:
            raise InputError(f"{location} holds no Parquet, ARFF, CSV or LIBSVM files")
        found.update((file.path, file) for file in files)
    return sorted(found.values(), key=lambda file: natural(file.path))


def _committed_files(location: Location) -> list[File]:
    """List until the manifests are the same before and after, so that no commit fell between."""
    before: dict[str, Ledger] = {}
    while True:
        files = _list(location)
        homes = {
            file.path: hive.lake_root(posixpath.dirname(file.path))
            for file in files
            if run_of(file.path)
        }
        ledgers = {home: read_ledger(location.fs, home) for home in set(homes.values())}
        if ledgers == before:
            break
        before = ledgers
    if whole := ledgers.get(location.path):
        present = {file.path for file in files}
        if gone := [name for name in whole.files if f"{location.path}/{name}" not in present]:
            note(f"{location}: {listed(gone, 3)} removed since dmlc wrote them")
    if location.is_local:  # a swapped folder never holds uncommitted files
        return files
    return [
        file
        for file in files
        if (home := homes.get(file.path)) is None
        or not ledgers[home].hides(file.path.removeprefix(f"{home}/"))
    ]


def _list(location: Location) -> list[File]:
    fs, path = location.fs, location.path
    fs.invalidate_cache()
    if fs.isfile(path):
        return [_file(fs, path, fs.info(path), hive.lake_root(posixpath.dirname(path)))]
    if fs.exists(path):
        base, entries = path, {path: {"type": "directory"}}
    elif glob.has_magic(path):
        base = posixpath.dirname(re.split(r"[*?\[]", path)[0])
        entries = fs.glob(path, detail=True)
    else:
        raise InputError(f"{location} does not exist")
    root = hive.lake_root(base)
    files = (_file(fs, name, info, root) for name, info in _walk(fs, base, entries))
    return [file for file in files if format_of(file)]


def _walk(
    fs: AbstractFileSystem, base: str, entries: Mapping[str, Any]
) -> Iterator[tuple[str, dict[str, Any]]]:
    """The files at or below the entries, less hidden ones such as `_SUCCESS`, through any links."""
    for name, info in entries.items():
        if re.search(r"/(\.|~\$|_[^/=]*(/|$))", name.removeprefix(base)):
            continue
        if info.get("islink"):
            info = fs.info(os.path.realpath(name))
        if info["type"] == "directory":
            below = fs.find(name, detail=True)
            yield from _walk(fs, base, {path: i for path, i in below.items() if path != name})
        elif not name.endswith("/"):
            yield name, info


def _file(fs: AbstractFileSystem, path: str, info: Mapping[str, Any], root: str) -> File:
    if info.get("islink"):
        info = fs.info(os.path.realpath(path))
    marks = ("ETag", "etag", "generation", "mtime", "last_modified", "ino", "created")
    # A hard link, as made when other partitions are replaced, changes a local file's `created`.
    stamp = [str(info[mark]) for mark in marks if mark in info][:2]
    keys = hive.keys_in(path.removeprefix(f"{root}/"))
    return File(fs, path, info["size"] or 0, ":".join(stamp), keys)
