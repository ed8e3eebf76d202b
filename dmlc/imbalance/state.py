"""Each file's labelset tables, kept in a folder so that its rows are read once."""

import hashlib
import posixpath
import uuid
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import groupby

import pyarrow as pa
from dask.delayed import Delayed

from dmlc.cluster import compute, share, task
from dmlc.data.dataset import Dataset
from dmlc.data.files import Location, check_apart
from dmlc.data.labels import Layout
from dmlc.data.lake import FilePiece, Lake
from dmlc.errors import InputError, log
from dmlc.imbalance.labelsets import LabelsetTable

_FOLDER = "labelsets-v1"
_SCHEMA = pa.schema([("table", pa.large_binary())])
_FILES_PER_TASK = 32


@dataclass(frozen=True)
class _Stored:
    """Streams the packed tables of some files from the state folder."""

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


def cached_tables(data: Dataset, state: Location) -> list[Delayed]:
    """The packed labelset tables of the data, in groups, after counting the files that changed."""
    if not isinstance(data.source, Lake) or data.is_transformed:
        raise InputError("--state profiles files as they are stored, without --min-label-count")
    check_apart(data.inputs, state)
    folder = Location(state.fs, f"{state.path}/{_FOLDER}")
    folder.fs.makedirs(folder.path, exist_ok=True)
    folder.fs.invalidate_cache()
    present = set(map(posixpath.basename, folder.fs.find(folder.path)))
    files = {
        f"{_digest(file.path, data.layout)}-{_digest(file.size, file.stamp)}.arrow": list(pieces)
        for file, pieces in groupby(data.source.pieces, lambda piece: piece.file)
    }
    new = [name for name in files if name not in present]
    log.info("reading %d of %d files; the state has the rest", len(new), len(files))
    compute("Counting new files", *(task(_store, folder, n, files[n], data.layout) for n in new))
    paths = {name.partition("-")[0] for name in files}
    for name in present - files.keys():
        if name.partition("-")[0] in paths:  # an earlier content of a current file
            with suppress(FileNotFoundError):
                folder.fs.rm_file(f"{folder.path}/{name}")
    names = list(files)
    starts = range(0, max(1, len(names)), _FILES_PER_TASK)
    return [share(_Stored(folder, names[start : start + _FILES_PER_TASK])) for start in starts]


def _digest(*facts: object) -> str:
    return hashlib.blake2b(repr(facts).encode(), digest_size=12).hexdigest()


def _store(folder: Location, name: str, pieces: Sequence[FilePiece], layout: Layout) -> None:
    partial = f"{folder.path}/{name}.{uuid.uuid4().hex}"
    with folder.fs.open(partial, "wb") as file, pa.ipc.new_file(file, _SCHEMA) as writer:
        for piece in pieces:
            for batch in piece.read(layout.columns):
                packed = LabelsetTable.of(*layout.discover(batch)).pack()
                writer.write(pa.record_batch([[packed]], _SCHEMA))
    folder.fs.mv(partial, f"{folder.path}/{name}")
