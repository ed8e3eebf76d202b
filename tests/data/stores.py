"""An output on a disk or on S3, holding ids by day."""

import posixpath
from dataclasses import dataclass

import fsspec
import pyarrow as pa
import pyarrow.parquet as pq

import dmlc
from dmlc.data.files import Location
from dmlc.data.manifest import FOLDER, read_ledger
from tests.helpers import partitioned


def rows_by_day(days, at=(0.5,)):
    rows = [{"id": id, "day": day} for day, ids in days.items() for id in ids]
    return partitioned(pa.Table.from_pylist(rows, pa.schema({"id": "int64", "day": "int64"})), at)


def _by_day(table):
    days = {}
    for row in table.sort_by("id").to_pylist():
        days.setdefault(int(row["day"]), []).append(row["id"])
    return days


@dataclass
class Store:
    url: str
    options: dict | None = None

    def __post_init__(self):
        self.fs, self.path = fsspec.url_to_fs(self.url, **(self.options or {}))
        self.parent = posixpath.dirname(self.path)
        self.is_local = Location(self.fs, self.path).is_local

    def __truediv__(self, name):
        return Store(f"{self.url}/{name}", self.options)

    def write(self, days, **mode):
        data = rows_by_day(days) if isinstance(days, dict) else days
        return data.write(self.url, partition_by="day", storage_options=self.options, **mode)

    def put(self, name, content):
        path = f"{self.path}/{name}"
        if self.is_local:
            self.fs.makedirs(posixpath.dirname(path), exist_ok=True)
        self.fs.pipe_file(path, content)

    def open(self):
        return dmlc.read(self.url, storage_options=self.options)

    def read(self):
        return _by_day(self.open().to_table())

    def read_plainly(self):
        """As a reader that knows nothing of manifests."""
        self.fs.invalidate_cache()
        return _by_day(pq.read_table(self.path, filesystem=None if self.is_local else self.fs))

    def names(self):
        """Every file in or beside the output."""
        self.fs.invalidate_cache()
        return [path.removeprefix(f"{self.path}/") for path in self.fs.find(self.parent)]

    def litter(self):
        """All but the latest manifest, the files that it lists, and the marks of runs."""
        manifest = read_ledger(self.fs, self.path).manifest
        beside = set(self.fs.ls(self.parent, detail=False)) - {self.path}
        inside = {name for name in self.names() if not name.startswith(f"{FOLDER}/run-")}
        return (inside - {manifest.name, *manifest.files}) | beside
