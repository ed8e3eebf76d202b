"""A source and the transforms after it, fused into one streaming task per partition.

Each pass builds fresh tasks that read for themselves. Were loading a task of its own, Dask would
load partitions ahead of the statistics that their transform waits for, and hold them all.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import Any

import pyarrow as pa
from dask.delayed import Delayed

from dmlc.cluster import gather, merge_tree, task
from dmlc.data.source import Partition, Request, Source, Starts
from dmlc.threads import ahead, parallel_map

Merge = Callable[[Any, Any], Any]
Reader = Callable[[Sequence[str]], Iterator[pa.Table]]


@dataclass(frozen=True)
class _Step:
    function: Callable[..., pa.Table]
    needs: frozenset[str]
    makes: frozenset[str]


@dataclass(frozen=True)
class _Recipe:
    """All that a worker needs to stream any columns of a partition."""

    schema: pa.Schema
    id: str | None
    steps: tuple[_Step, ...]

    def request(self, columns: Sequence[str]) -> Request:
        wanted = set(columns)
        for step in reversed(self.steps):
            wanted = (wanted - step.makes) | step.needs
        return Request.of(wanted, self.schema, self.id)

    def batches(
        self, part: Partition, starts: Starts | None, args: Sequence[Any], columns: Sequence[str]
    ) -> Iterator[pa.Table]:
        def transform(table: pa.Table) -> pa.Table | None:
            for step, step_args in zip(self.steps, args, strict=True):
                table = step.function(table, *step_args)
                if not len(table):
                    return None
            return table.select(list(dict.fromkeys(columns)))

        tables = parallel_map(transform, ahead(self.request(columns).stream(part, starts)))
        return (table for table in tables if table is not None)


@dataclass(frozen=True)
class Pipeline:
    source: Source
    id: str | None
    steps: tuple[_Step, ...] = ()
    args: tuple[Sequence[Any] | Delayed, ...] = ()

    def then(
        self,
        function: Callable[..., pa.Table],
        args: Sequence[Any],
        needs: Iterable[str] = (),
        makes: Iterable[str] = (),
    ) -> "Pipeline":
        step = _Step(function, frozenset(needs), frozenset(makes))
        return replace(self, steps=(*self.steps, step), args=(*self.args, _bundle(args)))

    def each(
        self, function: Callable[..., Any], args: Sequence[Any], columns: Sequence[str]
    ) -> list[Delayed]:
        request, step_args = self._recipe.request(columns), _bundle(self.args)
        return [
            task(_stream, function, self._recipe, part, starts, step_args, columns, *args)
            for part, starts in self._partitions(request, request.stored)
        ]

    def count(self, columns: Sequence[str]) -> int:
        return len(self.source.partitions(self._recipe.request(columns).stored))

    def reduce(
        self,
        summarise: Callable[..., Any],
        args: Sequence[Any],
        schema: pa.Schema,
        merge: Merge | None,
    ) -> Delayed:
        merge = merge or _own_merge
        fold = partial(_summarise, summarise, merge, schema)
        return merge_tree(merge, self.each(fold, args, schema.names))

    def readers(self, columns: Sequence[str]) -> list[Reader] | None:
        """A plain function for each partition, unless the rows depend on other tasks."""
        parts = self._partitions(self._recipe.request(columns), None)
        if any(isinstance(value, Delayed) for value in (parts[0][0], *self.args)):
            return None
        return [partial(self._recipe.batches, *part, self.args) for part in parts]

    @property
    def _recipe(self) -> _Recipe:
        return _Recipe(self.source.schema, self.id, self.steps)

    def _partitions(
        self, request: Request, columns: Sequence[str] | None
    ) -> list[tuple[Any, Starts | None]]:
        if request.needs_positions:
            return list(zip(self.source.partitions(), self.source.starts, strict=True))
        return [(part, None) for part in self.source.partitions(columns)]


def _bundle(values: Sequence[Any]) -> Sequence[Any] | Delayed:
    return gather(*values) if any(isinstance(value, Delayed) for value in values) else values


def _stream(
    function: Callable[..., Any],
    recipe: _Recipe,
    part: Partition,
    starts: Starts | None,
    step_args: Sequence[Any],
    columns: Sequence[str],
    *args: Any,
) -> Any:
    return function(recipe.batches(part, starts, step_args, columns), *args)


def _own_merge(one: Any, other: Any) -> Any:
    return one.merge(other)


def _summarise(
    summarise: Callable[..., Any],
    merge: Merge,
    schema: pa.Schema,
    batches: Iterator[pa.Table],
    *args: Any,
) -> Any:
    summaries = parallel_map(lambda batch: summarise(batch, *args), batches)
    first = next(summaries, None)
    if first is None:
        return summarise(schema.empty_table(), *args)
    return reduce(merge, summaries, first)
