"""The Dataset: partitioned rows, the roles of their columns, and lazy work on them."""

import copy
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
from dask.delayed import Delayed

from dmlc.cluster import compute
from dmlc.data import hive
from dmlc.data.features import Feature, Head, choose_features
from dmlc.data.files import Location, StorageOptions, Url
from dmlc.data.identity import BOOKKEEPING, COPY, ORIGIN, SYNTHETIC
from dmlc.data.labels import IndicatorColumns, LabelCounts, Labels, Layout, layout_of
from dmlc.data.manifest import Manifest
from dmlc.data.pipeline import Pipeline
from dmlc.data.publish import Output
from dmlc.data.roles import Names, Roles, find_column, patterns
from dmlc.data.schema import project
from dmlc.data.source import Source
from dmlc.data.writer import write_partition
from dmlc.errors import InputError, note


class Dataset:
    """Partitioned rows whose columns have roles. Nothing is read until a result needs it.

    `frame` is a pandas or Dask DataFrame or an Arrow table; `dmlc.read` opens files. Columns are
    given as names or globs, in a list or separated by commas. `labels` names 0/1 columns, one list
    column, or one text column with a `label_sep`.
    """

    def __init__(
        self,
        frame: Any,
        labels: Names = None,
        *,
        label_sep: str | None = None,
        features: Names = None,
        exclude: Names = None,
        text: Names = None,
        id: str | None = None,
        group: str | None = None,
        min_label_count: int = 0,
        roles: Roles | None = None,
    ) -> None:
        if not isinstance(frame, Source):
            from dmlc.data.frames import source_of

            frame = source_of(frame)
        self.schema: pa.Schema = frame.schema
        if not self.schema.names:
            raise InputError("the data has no columns")
        self.roles = (roles or Roles()).assign(
            self.schema,
            labels=labels,
            label_sep=label_sep,
            features=features,
            exclude=exclude,
            text=text,
            id=id,
            group=group,
        )
        self.keys = tuple(dict.fromkeys(name for file in frame.files for name, _ in file.keys))
        self.settings: dict[str, Any] = {}
        """What was done to the rows, for the manifest."""
        self.other_inputs: Sequence[Location] = ()
        """What the rows depend on besides their source, such as a model."""
        self._rows = Pipeline(frame, self.roles.id)
        self._parent: Dataset | None = None
        if min_label_count:
            self._drop_rare_labels(min_label_count)

    def __repr__(self) -> str:
        return f"<Dataset of {len(self.schema)} columns, {len(self.roles.labels)} with labels>"

    # What the data holds

    @property
    def source(self) -> Source:
        return self._rows.source

    @cached_property
    def layout(self) -> Layout:
        if not self.roles.labels:
            raise InputError("nothing says which columns are the labels; name them with --labels")
        if absent := set(self.roles.labels) - set(self.schema.names):
            raise InputError(f"the label column {min(absent)!r} is not in the data")
        return layout_of(self.schema, self.roles.labels, self.roles.label_sep)

    @cached_property
    def declared_labels(self) -> pa.Array | None:
        """The label names, if they are known without reading rows."""
        if isinstance(self.layout, IndicatorColumns):
            return pa.array(self.layout.columns, pa.string())
        if self.roles.vocabulary is not None:
            return pa.array(self.roles.vocabulary, pa.string())
        return self._parent.labels.names if self._parent else None

    @cached_property
    def labels(self) -> Labels:
        """The label names, and the way to a matrix of them. Computes once for a tag column."""
        names = self.declared_labels
        return Labels(self.layout, self.label_counts.names if names is None else names)

    @cached_property
    def label_counts(self) -> LabelCounts:
        """The rows, and the rows of each label. Computes once, reading label columns only."""
        counts = self.reduce(_count_labels, self.layout, columns=self.layout.columns)
        return self.finish_counts(compute("Counting labels", counts)[0])

    def finish_counts(self, counts: LabelCounts) -> LabelCounts:
        """Merged counts in the order of the labels, or an error if there is nothing to learn."""
        if not counts.rows:
            raise InputError("the data has no rows")
        names = self.declared_labels
        counts = counts.over(self.layout.order(counts.names) if names is None else names)
        if not len(counts.names):
            raise InputError(f"the label column {self.roles.labels[0]!r} holds no labels at all")
        if names is None and len(counts.names) == 2 and counts.names.to_pylist() == ["0", "1"]:
            note(
                f"{self.roles.labels[0]!r} is read as lists of the tags 0 and 1; "
                "if it holds a 0 or 1 for each label, store those as columns"
            )
        return counts

    @cached_property
    def features(self) -> tuple[Feature, ...]:
        """The usable features. Computes once, on the first rows of the columns in doubt."""
        return self._parent.features if self._parent else self.features_by(self.source.head)

    def features_by(self, head: Head) -> tuple[Feature, ...]:
        """The usable features, given a way to the first rows of the source."""
        shown = set(self.schema.names)
        stored = [field for field in self.source.schema if field.name in shown]
        return choose_features(pa.schema(stored), self.roles, self.keys, head)

    @property
    def is_transformed(self) -> bool:
        """Whether the rows are other than their source holds."""
        return bool(self._rows.steps)

    @property
    def is_resampled(self) -> bool:
        return COPY in self.schema.names

    @property
    def frame(self) -> Any:
        """The rows as a lazy Dask DataFrame in Arrow types."""
        from dmlc.data.frames import frame_from_readers, frame_from_tasks

        readers = self._rows.readers(self.schema.names)
        if readers is None:
            return frame_from_tasks(self.each, self.schema, self.source.locations)
        return frame_from_readers(readers, self.schema, self.source.locations)

    def to_table(self, columns: Sequence[str] | None = None) -> pa.Table:
        """Compute the rows as one Arrow table, which must fit in this process's memory."""
        columns = columns or self.schema.names
        parts = compute("Collecting", *self.each(list, columns=columns))
        return pa.concat_tables([t for part in parts for t in part] or [self._empty(columns)])

    # Lazy work

    def map_partitions(
        self,
        function: Callable[..., pa.Table],
        *args: Any,
        needs: Iterable[str] = (),
        makes: Iterable[str] = (),
        schema: pa.Schema | None = None,
        roles: Roles | None = None,
    ) -> "Dataset":
        """A lazy Dataset of `function(batch, *args)` for each batch of each partition.

        A batch is an Arrow table of the columns in `needs` and whichever others a pass has asked
        for, which the function must carry along. It may need the bookkeeping columns even where
        they are not stored. `makes` are columns that it adds. Arguments may be Delayed.
        With new `roles`, the result no longer shares this data's labels and features.
        """
        child = self._fork()
        child._rows = self._rows.then(function, args, needs, makes)
        child._parent = None if roles else self
        child.schema, child.roles = schema or self.schema, roles or self.roles
        return child

    def each(
        self, function: Callable[..., Any], *args: Any, columns: Sequence[str]
    ) -> list[Delayed]:
        """A task `function(batches, *args)` for each partition, which reads the rows itself."""
        return self._rows.each(function, args, columns)

    def count_partitions(self, columns: Sequence[str]) -> int:
        """About how many tasks a pass over these columns has."""
        return self._rows.count(columns)

    def reduce(
        self,
        summarise: Callable[..., Any],
        *args: Any,
        columns: Sequence[str],
        merge: Callable[[Any, Any], Any] | None = None,
    ) -> Delayed:
        """One pass of `summarise(batch, *args)`, merged by `merge` or the summaries' own method.

        Summarising an empty table must give the neutral value.
        """
        return self._rows.reduce(summarise, args, project(self.full_schema, columns), merge)

    def cached(self) -> "Dataset":
        """The same data, read once into the workers' memory if it is small."""
        twin = copy.copy(self)
        twin._rows = replace(self._rows, source=self.source.cached())
        return twin

    @cached_property
    def full_schema(self) -> pa.Schema:
        """The schema with the bookkeeping columns, whether they are stored or not."""
        origin = self.schema.field(self.roles.id).type if self.roles.id else pa.int64()
        types = {ORIGIN: origin, COPY: pa.int64(), SYNTHETIC: pa.bool_()}
        extra = [(name, types[name]) for name in BOOKKEEPING if name not in self.schema.names]
        return pa.schema([*self.schema, *extra])

    def write(
        self,
        url: Url,
        *,
        overwrite: bool = False,
        overwrite_partitions: bool = False,
        partition_by: Names = None,
        storage_options: StorageOptions = None,
    ) -> Manifest:
        """Compute the rows, streaming, and publish them as Parquet, whole or not at all.

        Hive partitions are kept unless `partition_by` names other columns. `overwrite` replaces
        an earlier output; `overwrite_partitions` replaces only the partitions that are written.
        """
        names, keys = self.schema.names, self._output_keys(partition_by)
        if overwrite_partitions and not keys:
            raise InputError("--overwrite-partitions needs hive partitions; see --partition-by")
        output = Output(Location.of(url, storage_options), overwrite, overwrite_partitions)
        schema = self.roles.stamp(self.schema)
        data = self if self.is_transformed else self._checked()
        with output.publish("dataset", self.inputs, self.settings) as stage:
            spelt = hive.spellings(self.source.files)
            tasks = data.each(write_partition, stage.scratch, schema, keys, spelt, columns=names)
            written = [file for part in compute("Writing", *tasks) for file in part]
            if not written:
                raise InputError("the data has no rows")
            for number, file in enumerate(written):
                stage.add(file.path, f"{file.folder}part-{number:05}.parquet", file.rows)
            return stage.commit()

    @property
    def inputs(self) -> list[Location]:
        """Everything that this data reads, which no output may overlap."""
        files = (Location(file.fs, file.path) for file in self.source.files)
        return [*self.source.locations, *files, *self.other_inputs]

    def _output_keys(self, partition_by: Names) -> list[str]:
        names = self.schema.names
        asked = (find_column("--partition-by", name, names) for name in patterns(partition_by))
        keys = [key for key in dict.fromkeys(asked) if key] or [k for k in self.keys if k in names]
        for key in keys:
            if pa.types.is_nested(type_ := self.schema.field(key).type):
                raise InputError(f"--partition-by names {key!r}, and {type_} cannot name a folder")
        if len(keys) == len(names):
            raise InputError("--partition-by must leave at least one column for the files to hold")
        return keys

    def _checked(self) -> "Dataset":
        """The same rows, failing on a missing id or a label that is not binary."""
        layout = self.layout if self.roles.labels else None
        needs = [*self.roles.labels, *([ORIGIN] if self.roles.id else [])]
        return self.map_partitions(_check_labels, layout, needs=needs)

    def _drop_rare_labels(self, least: int) -> None:
        counts, before = self.label_counts, self.labels
        kept = counts.names.filter(counts.counts >= least)
        if not len(kept):
            raise InputError(f"no label occurs {least} times; lower --min-label-count")
        if isinstance(before.layout, IndicatorColumns):
            rare = set(before.columns) - set(kept.to_pylist())
            self.schema = pa.schema([field for field in self.schema if field.name not in rare])
            self.roles = replace(self.roles, labels=tuple(kept.to_pylist()))
        else:
            self._rows = self._rows.then(_drop_tags, [Labels(before.layout, kept)], before.columns)
            self.roles = replace(self.roles, vocabulary=tuple(kept.to_pylist()))
        self.__dict__ = self._fork().__dict__
        self.settings["min_label_count"] = least

    def _fork(self) -> "Dataset":
        """A copy that has forgotten what it computed."""
        fork = copy.copy(self)
        fork.__dict__ = {k: v for k, v in vars(self).items() if not hasattr(Dataset, k)}
        fork.settings = dict(self.settings)
        return fork

    def _empty(self, columns: Sequence[str]) -> pa.Table:
        return project(self.full_schema, columns).empty_table()


def require_dataset(call: str, data: object) -> None:
    if not isinstance(data, Dataset):
        raise InputError(
            f"{call} takes a Dataset, not {type(data).__name__}; "
            "make one with dmlc.read(path) or dmlc.Dataset(frame, labels)"
        )


def _count_labels(table: pa.Table, layout: Layout) -> LabelCounts:
    return LabelCounts.of(*layout.discover(table))


def _check_labels(table: pa.Table, layout: Layout | None) -> pa.Table:
    """Rows with every label missing pass: they are yet to be labelled."""
    if layout is not None:
        labels = table.select(layout.columns)
        if len(layout.columns) > 1 and all(column.null_count for column in labels.columns):
            labels = labels.filter(np.any([column.is_valid() for column in labels.columns], axis=0))
        layout.discover(labels)
    return table


def _drop_tags(table: pa.Table, kept: Labels) -> pa.Table:
    return kept.rewrite(table, np.arange(len(table)), kept.read(table))
