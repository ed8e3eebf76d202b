"""From what the user typed to the list of files that make a data set."""

import glob
import os
import posixpath
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import PurePosixPath
from typing import Any

import fsspec
from fsspec import AbstractFileSystem
from fsspec.implementations.cached import CachingFileSystem
from fsspec.implementations.local import LocalFileSystem
from fsspec.utils import glob_translate

from dmlc.data import hive
from dmlc.data.formats import format_of
from dmlc.data.formats.base import File
from dmlc.data.manifest import Ledger, home_of, read_ledger
from dmlc.data.names import natural
from dmlc.errors import InputError, listed, note, redact

Url = str | os.PathLike[str]
StorageOptions = Mapping[str, Any] | None
_HIDDEN = re.compile(r"/(\.|~\$|lost\+found|_[^/=]*(/|$))")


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

    def resolved(self) -> "Location":
        """The one spelling of this location: through links, and behind any cache."""
        if isinstance(self.fs, CachingFileSystem):
            return Location(self.fs.fs, self.path).resolved()
        resolve = os.path.realpath if self.is_local else posixpath.normpath
        return Location(self.fs, resolve(self.path))

    def overlaps(self, folder: "Location") -> bool:
        """Whether writing `folder` could change what this location reads, however each is spelt."""
        source, target = self.resolved(), folder.resolved()
        if type(source.fs) is not type(target.fs):
            return False
        mine, theirs = source.path, target.path
        if f"{mine}/".startswith(f"{theirs.rstrip('/')}/") or theirs.startswith(f"{mine}/"):
            return True
        if not glob.has_magic(mine):
            return False
        reach = re.compile(glob_translate(mine))
        written = PurePosixPath(theirs, "part-0.parquet")
        return any(reach.match(str(path)) for path in (written, *written.parents))


def check_apart(inputs: Sequence[Location], output: Location) -> None:
    for location in inputs:
        if location.overlaps(output):
            raise InputError(f"the output {output} overlaps the input {location}; write elsewhere")


@contextmanager
def reaching(location: Location) -> Iterator[None]:
    """Name the location when its store refuses us."""
    try:
        yield
    except (PermissionError, FileNotFoundError, FileExistsError, NotADirectoryError) as error:
        raise InputError(redact(f"cannot use {location}: {error}")) from error


def request_all(fs: AbstractFileSystem, request: Callable[..., Any], *args: Iterable) -> list[Any]:
    """`map`, on threads that hide an object store's latency. On a disk they would only contend."""
    if isinstance(fs, LocalFileSystem):
        return list(map(request, *args))
    with ThreadPoolExecutor(16) as pool:
        return list(pool.map(request, *args))


def discover(locations: Sequence[Location], format: str | None = None) -> list[File]:
    """Every data file, once, in natural name order, as of one committed version of each output."""
    found: dict[str, File] = {}
    for location in locations:
        with reaching(location):
            files = _data_files(location, _committed_files(location), format)
        if not files:
            raise InputError(f"{location} holds no Parquet, ARFF, CSV or LIBSVM files")
        for file in files:
            real = Location(file.fs, file.path).resolved().path
            known = found.setdefault(real, file)
            if len(file.keys) > len(known.keys):  # `date=2027-01-02` rather than a link `latest`
                found[real] = file
    return sorted(found.values(), key=lambda file: natural(file.path))


def _data_files(location: Location, files: list[File], format: str | None) -> list[File]:
    """The files that show a format, or the one asked for. Failing that, the user's word holds."""
    if [file.path for file in files] == [location.path]:
        return files
    shown = zip(files, request_all(location.fs, format_of, files), strict=True)
    if format is None:
        return [file for file, kind in shown if kind]
    return [file for file, kind in shown if kind == format] or files


def _committed_files(location: Location) -> list[File]:
    """List until the manifests are the same before and after, so that no commit fell between."""
    fs = location.fs
    before: dict[str, Ledger] = {}
    while True:
        files = list_files(location)
        homes = {file.path: home for file in files if (home := home_of(file.path))}
        folders = {*homes.values(), *before}
        ledgers = dict(
            zip(folders, request_all(fs, partial(read_ledger, fs), folders), strict=True)
        )
        if ledgers == before:
            break
        before = ledgers
    committed = ledgers[location.path].files if location.path in ledgers else {}
    if gone := [name for name in committed if f"{location.path}/{name}" not in homes]:
        note(f"{location}: {listed(gone, 3)} removed since dmlc wrote them")
    hidden = {path for path, home in homes.items() if ledgers[home].hides(path[len(home) + 1 :])}
    return [file for file in files if file.path not in hidden]


def list_files(location: Location) -> list[File]:
    """Every file there that is not hidden, whatever its format."""
    fs, path = location.fs, location.path
    fs.invalidate_cache()
    if fs.isfile(path):
        ((_, info),) = _walk(fs, path, {path: fs.info(path)})
        return [_file(fs, path, info, hive.lake_root(posixpath.dirname(path)))]
    if fs.exists(path):
        base, entries = path, _below(fs, path)
    elif glob.has_magic(path):
        base = posixpath.dirname(re.split(r"[*?\[]", path)[0])
        entries = fs.glob(path, detail=True)
    else:
        raise InputError(f"{location} does not exist")
    root = hive.lake_root(base)
    return [_file(fs, name, info, root) for name, info in dict(_walk(fs, base, entries)).items()]


def _walk(
    fs: AbstractFileSystem, base: str, entries: Mapping[str, Any], above: Sequence[str] = ()
) -> Iterator[tuple[str, dict[str, Any]]]:
    """The files at or below the entries, less hidden ones such as `_SUCCESS`, through any links."""
    for name, info in entries.items():
        if _HIDDEN.search(name.removeprefix(base)) or name.endswith("/"):
            continue
        real = os.path.realpath(name) if info.get("islink") else name
        if real != name:
            if not fs.exists(real):
                raise InputError(f"{name} is a link to {real}, which does not exist")
            info = fs.info(real)
        if info["type"] != "directory":
            yield name, info
        elif real not in above:
            yield from _walk(fs, base, _below(fs, name), [*above, real])


def _below(fs: AbstractFileSystem, folder: str) -> dict[str, Any]:
    """On a disk, `find` would pass over the folders that it may not read, and their rows."""
    if isinstance(fs, LocalFileSystem):
        return {info["name"]: info for info in fs.ls(folder, detail=True)}
    return fs.find(folder, detail=True)


def _file(fs: AbstractFileSystem, path: str, info: Mapping[str, Any], root: str) -> File:
    marks = ("ETag", "etag", "generation", "mtime", "last_modified", "ino", "created")
    # A hard link, as made when other partitions are replaced, changes a local file's `created`.
    stamp = [str(info[mark]) for mark in marks if mark in info][:2]
    keys = hive.keys_in(path.removeprefix(f"{root}/"))
    return File(fs, path, info["size"] or 0, ":".join(stamp), keys)
