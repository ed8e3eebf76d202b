"""Summaries of each file, kept in a folder so that its rows are read once."""

import hashlib
import posixpath
import uuid
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any

import pyarrow as pa

from dmlc.cluster import compute, task
from dmlc.data.dataset import Dataset
from dmlc.data.files import Location, check_apart, reaching
from dmlc.data.formats.base import File
from dmlc.data.ipc import from_bytes, to_bytes
from dmlc.data.lake import Lake
from dmlc.data.schema import conform, project
from dmlc.data.source import Partition, first_rows
from dmlc.errors import InputError, log

_FOLDER = "summaries-v1"
_SCHEMA = pa.schema([("summary", pa.large_binary())])
_FILES_PER_TASK = 32

Summarise = Callable[..., Iterable[bytes]]


@dataclass(frozen=True)
class Stored:
    """Streams the summaries of some files from the state folder."""

    folder: Location
    names: Sequence[str]

    def __iter__(self) -> Iterator[bytes]:
        for name in self.names:
            path = f"{self.folder.path}/{name}"
            try:
                with self.folder.fs.open(path) as file:
                    stored = pa.ipc.open_file(file)
                    for number in range(stored.num_record_batches):
                        yield stored.get_batch(number)[0][0].as_py()
            except (OSError, pa.ArrowException) as error:
                raise InputError(f"the state file {path} is damaged; delete it") from error


class State:
    """An entry is named by a file and what was asked of it, and then by the file's content."""

    def __init__(self, data: Dataset, location: Location) -> None:
        if not isinstance(data.source, Lake) or data.is_transformed:
            raise InputError("--state profiles files as they are stored, without --min-label-count")
        check_apart(data.inputs, location)
        self.schema = data.source.schema
        self.options = replace(data.source.options, labels=(), named=())
        by_file = groupby(data.source.pieces, lambda piece: piece.file)
        self.pieces = {file: list(pieces) for file, pieces in by_file}
        self.folder = Location(location.fs, f"{location.path}/{_FOLDER}")
        self.entries: dict[str, set[str]] = defaultdict(set)
        with reaching(location):
            if location.is_local:  # on S3 this would create a misspelt bucket
                location.fs.makedirs(self.folder.path, exist_ok=True)
            location.fs.invalidate_cache()
            for name in map(posixpath.basename, location.fs.find(self.folder.path)):
                self.entries[name.partition("-")[0]].add(name)

    def summaries(self, summarise: Summarise, *args: Any) -> list[Stored]:
        """`summarise(pieces, *args)` of every file, in groups. Computes what is not yet stored."""
        names = self._update(list(self.pieces), summarise, args)
        starts = range(0, max(1, len(names)), _FILES_PER_TASK)
        return [Stored(self.folder, names[start : start + _FILES_PER_TASK]) for start in starts]

    def head(self, columns: Sequence[str], rows: int) -> pa.Table:
        """As `Source.head`, from copies of the first rows of the first files."""
        schema = project(self.schema, columns)
        tables = [schema.empty_table()]
        for file in self.pieces if columns else ():
            stored = Stored(self.folder, self._update([file], _head, (columns, rows)))
            tables += [conform(from_bytes(packed), schema) for packed in stored]
            if sum(map(len, tables)) >= rows:
                break
        return pa.concat_tables(tables).slice(0, rows)

    def _update(
        self, files: Sequence[File], summarise: Summarise, args: Sequence[Any]
    ) -> list[str]:
        """Bring the entries of these files up to date, and name them."""
        question = summarise.__name__, args, self.options
        names, tasks, stale = [], [], set()
        for file in files:
            subject = _digest(file.path, question)
            names.append(name := f"{subject}-{_digest(file.size, file.stamp)}.arrow")
            stale |= self.entries[subject] - {name}
            if name not in self.entries[subject]:
                tasks.append(task(_store, self.folder, name, summarise, self.pieces[file], *args))
        if len(files) > 1:
            log.info("reading %d of %d files; the state has the rest", len(tasks), len(files))
        compute("Reading new files", *tasks)
        for name in stale:
            with suppress(FileNotFoundError):
                self.folder.fs.rm_file(f"{self.folder.path}/{name}")
        return names


def _digest(*facts: object) -> str:
    return hashlib.blake2b(repr(facts).encode(), digest_size=12).hexdigest()


def _head(pieces: Partition, columns: Sequence[str], rows: int) -> Iterator[bytes]:
    return (to_bytes(table, "zstd") for table in first_rows(pieces, columns, rows))


def _store(folder: Location, name: str, summarise: Summarise, *args: Any) -> None:
    path = f"{folder.path}/{name}"
    unfinished = f"{path}.{uuid.uuid4().hex}"
    with folder.fs.open(unfinished, "wb") as file, pa.ipc.new_file(file, _SCHEMA) as writer:
        for summary in summarise(*args):
            writer.write(pa.record_batch([[summary]], _SCHEMA))
    with suppress(FileNotFoundError):  # another run has stored the entry and tidied up
        folder.fs.mv(unfinished, path)
