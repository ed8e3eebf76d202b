"""From feature columns to the matrix that learners take: float32, finite, dense or sparse."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_array, hstack, issparse

from dmlc.data.features import Feature, is_number, kind_of
from dmlc.data.labels import indicator
from dmlc.data.schema import is_text, plain
from dmlc.data.sparse import is_sparse, sparse_names, to_csr
from dmlc.errors import InputError, listed

Matrix: TypeAlias = Any
"""An `ndarray` or a `csr_array`, which type checkers cannot tell apart by `issparse`."""
MAX_LEVELS = 1000
TEXT_WIDTH = 1 << 20
_DAY = 86_400
_NOUNS = {
    "number": "numbers",
    "time": "dates or timestamps",
    "embedding": "lists of numbers",
    "category": "categories",
    "sparse": "sparse features",
}


class Block(Protocol):
    """The encoding of some columns of one kind."""

    @property
    def columns(self) -> Sequence[str]: ...

    @property
    def width(self) -> int: ...

    def encode(self, table: pa.Table) -> Matrix: ...

    def name(self, index: int) -> str:
        """What a user would call one of the block's matrix columns."""


@dataclass(frozen=True)
class Numbers:
    """Numbers, embeddings and times. A time gives its day, its weekday and its hour.

    A missing or infinite value becomes the median, and the columns in `gappy` also say which did.
    """

    columns: Sequence[str]
    kinds: Sequence[str]
    widths: Sequence[int]
    medians: np.ndarray
    gappy: np.ndarray

    @classmethod
    def fit(cls, features: Sequence[Feature], sample: pa.Table) -> "Numbers":
        columns, kinds = [f.column for f in features], [f.kind for f in features]
        widths = [3 if f.kind == "time" else f.width for f in features]
        values = _numbers(sample, columns, kinds, widths)
        known = np.isfinite(values)
        gappy = np.flatnonzero(~known.all(axis=0))
        medians = _median(np.where(known[:1001], values[:1001], 0))
        for column in gappy:
            present = values[known[:, column], column]
            medians[column] = _median(present) if len(present) else 0
        return cls(columns, kinds, widths, medians, gappy)

    @property
    def width(self) -> int:
        return len(self.medians) + len(self.gappy)

    def encode(self, table: pa.Table) -> np.ndarray:
        values = _numbers(table, self.columns, self.kinds, self.widths)
        known = np.isfinite(values)
        if not known.all():
            values = np.where(known, values, self.medians)
        return np.hstack([values, ~known[:, self.gappy]]) if len(self.gappy) else values

    def name(self, index: int) -> str:
        if index >= len(self.medians):
            return f"{self.name(self.gappy[index - len(self.medians)])} missing"
        place, offset = _locate(self.widths, index)
        column, kind = self.columns[place], self.kinds[place]
        if kind == "time":
            return column + ("", " weekday", " hour")[offset]
        return f"{column}[{offset}]" if kind == "embedding" else column


def _median(values: np.ndarray) -> np.ndarray:
    """In double precision, where the mean of the middle two cannot overflow."""
    return np.median(values.astype(np.float64), axis=0).astype(np.float32)


def _numbers(
    table: pa.Table, columns: Sequence[str], kinds: Sequence[str], widths: Sequence[int]
) -> np.ndarray:
    values = np.empty((len(table), sum(widths)), np.float32, order="F")
    start = 0
    for name, kind, width in zip(columns, kinds, widths, strict=True):
        column = table[name].cast(plain(table[name].type))
        if _is_blank(column):
            values[:, start : start + width] = np.nan
        elif kind_of(column.type) != kind:
            raise _mismatch(name, column.type, kind)
        else:
            with np.errstate(over="ignore"):
                values[:, start : start + width] = _READERS[kind](name, column, width)
        start += width
    return values


def _is_blank(column: pa.ChunkedArray) -> bool:
    """A column without values may have any type, as nothing told its writer which."""
    return column.null_count == len(column)


def _mismatch(name: str, type_: pa.DataType, kind: str) -> InputError:
    return InputError(
        f"column {name!r} is {type_}, but the model was trained on it as {_NOUNS[kind]}; convert it"
    )


def floats(column: pa.ChunkedArray) -> np.ndarray:
    """Numbers, times or durations as NumPy numbers, the last two in seconds, and NaN if missing."""
    type_ = column.type
    if pa.types.is_date(type_):
        return floats(column.cast(pa.timestamp("s"), safe=False))
    if not is_number(type_):
        ticks = column.cast(pa.int64() if type_.bit_width == 64 else pa.int32())
        return floats(ticks) / {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}[type_.unit]
    if column.null_count or pa.types.is_decimal(type_):
        column = column.cast(pa.float64(), safe=False)
    return column.to_numpy()


def _number(name: str, column: pa.ChunkedArray, width: int) -> np.ndarray:
    return floats(column)[:, None]


def _time(name: str, column: pa.ChunkedArray, width: int) -> np.ndarray:
    days = floats(column) / _DAY
    return np.column_stack([days, (np.floor(days) + 3) % 7, days % 1 * 24])


def _embedding(name: str, column: pa.ChunkedArray, width: int) -> np.ndarray:
    lengths = pc.list_value_length(column).fill_null(0).to_numpy()
    if len(odd := lengths[(lengths != width) & (lengths != 0)]):
        raise InputError(f"column {name!r} has a list of {odd[0]} numbers among lists of {width}")
    present = floats(pc.list_flatten(column)).reshape(-1, width)
    if lengths.all():
        return present
    values = np.full((len(column), width), np.nan, np.float32)
    values[lengths > 0] = present
    return values


_READERS = {"number": _number, "time": _time, "embedding": _embedding}


@dataclass(frozen=True)
class Categories:
    """One 0/1 column for each frequent level, missing included. An unseen level sets none."""

    columns: Sequence[str]
    levels: Sequence[Sequence[str | None]]

    @classmethod
    def fit(cls, features: Sequence[Feature], sample: pa.Table) -> "Categories":
        columns = [feature.column for feature in features]
        return cls(columns, [_levels(sample[name]) for name in columns])

    @property
    def width(self) -> int:
        return sum(map(len, self.levels))

    def encode(self, table: pa.Table) -> Matrix:
        codes = np.empty((len(table), len(self.columns)), np.int32, order="F")
        start = 0
        for place, (name, levels) in enumerate(zip(self.columns, self.levels, strict=True)):
            if pa.types.is_nested(table[name].type):
                raise _mismatch(name, table[name].type, "category")
            found = pc.index_in(_words(table[name]), pa.array(levels, pa.string()))
            codes[:, place] = found.fill_null(-start - 1).to_numpy() + start
            start += len(levels)
        seen = codes >= 0
        offsets = np.concatenate([[0], np.cumsum(seen.sum(axis=1))])
        matrix = indicator(codes[seen], offsets, self.width).astype(np.float32)
        return matrix.toarray() if self.width <= 256 + 2 * len(self.columns) else matrix

    def name(self, index: int) -> str:
        place, offset = _locate([len(levels) for levels in self.levels], index)
        level = self.levels[place][offset]
        return (
            f"{self.columns[place]} missing" if level is None else f"{self.columns[place]}={level}"
        )


def _words(column: pa.ChunkedArray) -> pa.ChunkedArray:
    return column.cast(plain(column.type)).cast(pa.string())


def _levels(column: pa.ChunkedArray) -> list[str | None]:
    """The most frequent levels. Of two, the rarer alone says it all."""
    words, counts = pc.value_counts(_words(column)).flatten()
    ranked = sorted(
        zip(counts.to_pylist(), words.to_pylist(), strict=True),
        key=lambda pair: (-pair[0], pair[1] is None, pair[1] or ""),
    )
    levels = [level for _, level in ranked[:MAX_LEVELS]]
    return levels[1:] if len(levels) == 2 else levels


@dataclass(frozen=True)
class Sparse:
    """A sparse column. Named features are found by name, and a missing value counts as 0."""

    column: str
    width: int
    names: Sequence[str] | None

    @classmethod
    def fit(cls, feature: Feature, sample: pa.Table) -> "Sparse":
        names = sparse_names(sample.field(feature.column))
        if names is None:
            return cls(feature.column, to_csr(sample[feature.column]).shape[1], None)
        names = names if feature.kept is None else [names[index] for index in feature.kept]
        return cls(feature.column, len(names), names)

    @property
    def columns(self) -> Sequence[str]:
        return [self.column]

    def encode(self, table: pa.Table) -> csr_array:
        field = table.field(self.column)
        if not is_sparse(field.type):
            raise _mismatch(self.column, field.type, "sparse")
        stored = sparse_names(field)
        if stored is None or self.names is None or stored == list(self.names):
            matrix = to_csr(table[self.column], self.width)
        else:
            places = {name: place for place, name in enumerate(stored)}
            if absent := [name for name in self.names if name not in places]:
                raise InputError(f"the data lacks {listed(absent)}, which the model was trained on")
            matrix = to_csr(table[self.column], len(stored))[:, [places[n] for n in self.names]]
        with np.errstate(over="ignore"):
            matrix.data = np.nan_to_num(matrix.data.astype(np.float32), nan=0, posinf=0, neginf=0)
        matrix.eliminate_zeros()
        return matrix

    def name(self, index: int) -> str:
        return f"{self.column}[{index}]" if self.names is None else self.names[index]


@dataclass(frozen=True)
class Text:
    """The words of the columns, hashed by scikit-learn's `HashingVectorizer`, without signs."""

    columns: Sequence[str]
    width: int = TEXT_WIDTH

    def encode(self, table: pa.Table) -> csr_array:
        from sklearn.feature_extraction.text import HashingVectorizer

        for name in self.columns:
            if not is_text(table[name].type) and not _is_blank(table[name]):
                raise InputError(f"--text names {name!r}, which is {table[name].type}, not text")
        words = [_words(table[name]).fill_null("") for name in self.columns]
        documents = pc.binary_join_element_wise(*words, " ").to_pylist()
        hasher = HashingVectorizer(n_features=self.width, alternate_sign=False, dtype=np.float32)
        return csr_array(hasher.transform(documents or [""]))[: len(table)]

    def name(self, index: int) -> str:
        return f"{'+'.join(self.columns)} word #{index}"


@dataclass(frozen=True)
class Encoder:
    """Every block, side by side. `row_bytes` is about what one encoded row takes."""

    blocks: Sequence[Block]
    row_bytes: int = 0

    @classmethod
    def fit(cls, features: Sequence[Feature], sample: pa.Table) -> "Encoder":
        """Learn medians and levels from a sample of the training rows."""
        if not len(sample):
            raise InputError("the data has no rows")
        numbers = [feature for feature in features if feature.kind in _READERS]
        categories = [feature for feature in features if feature.kind == "category"]
        text = [feature.column for feature in features if feature.kind == "text"]
        blocks: list[Block] = [Numbers.fit(numbers, sample)] if numbers else []
        blocks += [Categories.fit(categories, sample)] if categories else []
        blocks += [Sparse.fit(feature, sample) for feature in features if feature.kind == "sparse"]
        blocks += [Text(text)] if text else []
        if not sum(block.width for block in blocks):
            raise InputError("the data has no usable features; name some with --features or --text")
        probe = cls(blocks).encode(sample.slice(0, 256))
        nbytes = 8 * probe.nnz if issparse(probe) else probe.nbytes
        return cls(blocks, 1 + nbytes // probe.shape[0])

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(name for block in self.blocks for name in block.columns))

    @property
    def width(self) -> int:
        return sum(block.width for block in self.blocks)

    def check(self, schema: pa.Schema) -> None:
        """Refuse data that lacks features of the training data."""
        present = set(schema.names)
        if absent := [name for name in self.columns if name not in present]:
            raise InputError(f"the data lacks {listed(absent)}, which the model was trained on")

    def encode(self, table: pa.Table) -> Matrix:
        """The rows x features matrix, sparse if any block is."""
        parts = [block.encode(table) for block in self.blocks]
        if not any(map(issparse, parts)):
            return np.ascontiguousarray(parts[0] if len(parts) == 1 else np.hstack(parts))
        return hstack([csr_array(part) for part in parts], format="csr", dtype=np.float32)

    def name(self, index: int) -> str:
        place, offset = _locate([block.width for block in self.blocks], index)
        return self.blocks[place].name(offset)


def _locate(widths: Sequence[int], index: int) -> tuple[int, int]:
    """Which of several runs of columns holds this one, and where in it."""
    ends = np.cumsum(widths)
    place = int(np.searchsorted(ends, index, side="right"))
    return place, int(index - ends[place] + widths[place])
