"""Opening files as a Dataset."""

import os
from collections.abc import Sequence
from dataclasses import replace

from dmlc.data.dataset import Dataset
from dmlc.data.files import Location, StorageOptions, Url
from dmlc.data.formats.base import ReadOptions
from dmlc.data.hive import Where
from dmlc.data.lake import Lake
from dmlc.data.roles import Names, Roles, patterns
from dmlc.errors import InputError, listed, note


def read(
    data: Url | Sequence[Url],
    labels: Names = None,
    *,
    label_sep: str | None = None,
    features: Names = None,
    exclude: Names = None,
    text: Names = None,
    id: str | None = None,
    group: str | None = None,
    min_label_count: int = 0,
    where: Where | None = None,
    format: str | None = None,
    delimiter: str | None = None,
    decimal: str | None = None,
    encoding: str = "utf-8-sig",
    storage_options: StorageOptions = None,
) -> Dataset:
    """Open files, folders, globs or fsspec URLs of Parquet, ARFF, CSV or LIBSVM.

    Columns are named as for `Dataset`; roles that the files carry need not be repeated. `where`
    selects hive partitions. This reads every footer or header, and a CSV file once to settle its
    types. `min_label_count` costs a pass over the labels.
    """
    if hasattr(data, "columns"):
        raise InputError("read takes paths; wrap a frame as dmlc.Dataset(frame, labels)")
    urls = [data] if isinstance(data, str | os.PathLike) else list(data)
    if not urls:
        raise InputError("no data was named")
    named = (*patterns(text), *patterns(exclude), *patterns(id), *patterns(group))
    options = ReadOptions(patterns(labels), named, delimiter, decimal, encoding)
    lake = Lake.open([Location.of(url, storage_options) for url in urls], where, options, format)
    dataset = Dataset(
        lake,
        labels,
        label_sep=label_sep,
        features=features,
        exclude=exclude,
        text=text,
        id=id,
        group=group,
        min_label_count=min_label_count,
        roles=_declared_roles(lake),
    )
    _note_unlabelled(lake, dataset.roles.labels)
    if where:
        dataset.settings["where"] = where
    return dataset


def _note_unlabelled(lake: Lake, labels: Sequence[str]) -> None:
    stored = set(labels) - {name for file in lake.files for name, _ in file.keys}
    for path, scan in lake.scans.items():
        if absent := stored.difference(scan.schema.names):
            note(f"{path} lacks the label columns {listed(sorted(absent))}")
            return


def _declared_roles(lake: Lake) -> Roles:
    """The roles in the last file that has any, with the labels that any file declares."""
    distinct = {str(scan.schema.metadata or scan.labels): scan for scan in lake.scans.values()}
    found = [Roles.stored_in(scan.schema) or Roles(scan.labels) for scan in distinct.values()]
    found = [roles for roles in found if roles != Roles()] or [Roles()]
    vocabularies = {roles.vocabulary for roles in found}
    return replace(
        found[-1],
        labels=tuple(dict.fromkeys(name for roles in found for name in roles.labels)),
        vocabulary=vocabularies.pop() if len(vocabularies) == 1 else None,
    )
