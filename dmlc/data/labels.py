"""The three ways to store labels, each read into and written from one sparse matrix."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csc_array, csr_array

from dmlc.data.schema import is_text, plain
from dmlc.data.sparse import is_list, list_offsets
from dmlc.errors import InputError

MAX_LABELS = 1_000_000
_SPELLINGS = [("0", "1"), ("0.0", "1.0"), ("no", "yes"), ("false", "true"), ("n", "y"), ("f", "t")]
_TRUTH = {word: bool(value) for pair in _SPELLINGS for value, word in enumerate(pair)}
_OPPOSITE = {word: pair[1 - value] for pair in _SPELLINGS for value, word in enumerate(pair)}


def indicator(indices: np.ndarray, offsets: np.ndarray, width: int) -> csr_array:
    """The 0/1 matrix whose rows list their columns."""
    ones = np.ones(len(indices), np.int8)
    return csr_array((ones, indices, offsets), shape=(len(offsets) - 1, width))


def pick_entries(matrix: csr_array, keep: np.ndarray) -> csr_array:
    """The 0/1 matrix of the stored entries that `keep` marks."""
    offsets = np.concatenate([[0], np.cumsum(keep)])[matrix.indptr].astype(matrix.indptr.dtype)
    return indicator(matrix.indices[keep], offsets, matrix.shape[1])


def align(matrix: csr_array, found: pa.Array, names: pa.Array) -> csr_array:
    """A matrix over the labels `found`, as one over `names`. Other labels are left out."""
    if found.equals(names):
        return matrix
    places = pc.index_in(found, names).fill_null(-1).to_numpy()
    if (places < 0).any():
        matrix = pick_entries(matrix, places[matrix.indices] >= 0)
    aligned = indicator(places[matrix.indices], matrix.indptr, len(names))
    aligned.sort_indices()
    return aligned


def check_label_count(count: int) -> None:
    if count > MAX_LABELS:
        raise InputError(
            f"there are over {MAX_LABELS:,} distinct labels, which is the limit; "
            "check that --labels names the right column"
        )


@dataclass(frozen=True)
class Layout(ABC):
    """How labels are stored in `columns`."""

    columns: tuple[str, ...]

    @abstractmethod
    def discover(self, table: pa.Table) -> tuple[pa.Array, csr_array]:
        """The names of the labels in this table, and its rows x labels matrix."""

    @abstractmethod
    def rewrite(
        self, table: pa.Table, rows: np.ndarray, matrix: csr_array, names: pa.Array
    ) -> pa.Table:
        """The table with the labels of `rows` set to `matrix`, in the same types."""

    def order(self, names: pa.Array) -> pa.Array:
        """Distinct names in the order that every result lists them."""
        return names


@dataclass(frozen=True)
class IndicatorColumns(Layout):
    """One yes-or-no column for each label."""

    def discover(self, table: pa.Table) -> tuple[pa.Array, csr_array]:
        rows = [_truth(name, table[name]).nonzero()[0] for name in self.columns]
        offsets = np.cumsum([0, *map(len, rows)], dtype=np.int32)
        indices = np.concatenate(rows, dtype=np.int32, casting="same_kind")
        shape = len(table), len(self.columns)
        by_label = csc_array((np.ones(len(indices), np.int8), indices, offsets), shape=shape)
        return pa.array(self.columns, pa.string()), by_label.tocsr()

    def bits(self, table: pa.Table) -> np.ndarray:
        """Each row's labels in 64-bit words, as `np.packbits` would pack its bytes."""
        packed = np.zeros((len(table), -(-len(self.columns) // 64) * 8), np.uint8)
        for start in range(0, len(self.columns), 8):
            names, byte = self.columns[start : start + 8], np.zeros(len(table), np.uint8)
            for name in names:
                byte += byte
                byte += _truth(name, table[name]).view(np.uint8)
            packed[:, start // 8] = byte * np.uint8(1 << 8 - len(names))
        return packed.view(np.uint64)

    def rewrite(
        self, table: pa.Table, rows: np.ndarray, matrix: csr_array, names: pa.Array
    ) -> pa.Table:
        by_label = matrix.tocsc()
        untouched = np.ones(len(table), np.bool_)
        untouched[rows] = False
        columns = dict(zip(table.column_names, table.columns, strict=True))
        for label, name in enumerate(self.columns):
            start, stop = by_label.indptr[label : label + 2]
            before = _truth(name, columns[name])
            after = before & untouched
            after[rows[by_label.indices[start:stop]]] = True
            columns[name] = _respell(columns[name], before, after)
        return pa.Table.from_arrays(list(columns.values()), schema=table.schema)


def _truth(name: str, column: pa.ChunkedArray) -> np.ndarray:
    """A label column as booleans, or an error that names its first other value."""
    type_ = plain(column.type)
    hint = "; if it lists tags, pass --label-sep" if is_text(type_) else ""
    if column.null_count:
        raise InputError(f"label column {name!r} has missing values; labels must be 0 or 1{hint}")
    column = column.cast(type_) if type_ != column.type else column
    if is_text(type_):
        words = pc.unique(column).to_pylist()
        wrong = [word for word in words if word.strip().lower() not in _TRUTH]
        if not wrong:
            yes = [word for word in words if _TRUTH[word.strip().lower()]]
            return pc.is_in(column, pa.array(yes, type_)).to_numpy()
    else:
        values = column.to_numpy()
        if values.itemsize == 1 and values.view(np.uint8).max(initial=0) <= 1:
            return values.view(np.bool_)
        truth = values == 1
        wrong = values[~truth & (values != 0)][:1].tolist()
        if not wrong:
            return truth
    raise InputError(
        f"label column {name!r} holds {wrong[0]!r}; labels must be 0/1, true/false or yes/no{hint}"
    )


def _respell(column: pa.ChunkedArray, before: np.ndarray, after: np.ndarray) -> pa.Array:
    """New truth values in the column's own type and words."""
    type_ = plain(column.type)
    if not is_text(type_):
        return _encode(pa.array(after.view(np.int8)), column.type)
    words = column.cast(type_).combine_chunks().dictionary_encode()
    opposites = pa.array(map(_opposite, words.dictionary.to_pylist()), type_)
    choice = words.indices.to_numpy() + len(opposites) * (before != after)
    return _encode(pa.concat_arrays([words.dictionary, opposites]).take(choice), column.type)


def _opposite(word: str) -> str:
    word = word.strip()
    other = _OPPOSITE[word.lower()]
    return other.upper() if word.isupper() else other.title() if word.istitle() else other


def _encode(values: pa.Array, type_: pa.DataType) -> pa.Array:
    if pa.types.is_decimal(type_):
        values = values.cast(pa.float64())
    values = values.cast(plain(type_))
    return values.dictionary_encode().cast(type_) if pa.types.is_dictionary(type_) else values


@dataclass(frozen=True)
class TagColumn(Layout):
    """One column of tags: lists of text or integers, or text with a `separator`."""

    separator: str | None = None
    integers: bool = False

    def discover(self, table: pa.Table) -> tuple[pa.Array, csr_array]:
        lists = self._lists(table[self.columns[0]].combine_chunks())
        tags = pc.list_flatten(lists).dictionary_encode()
        words = pc.utf8_trim_whitespace(tags.dictionary.cast(pa.string()))
        names = pc.unique(words.filter(pc.not_equal(words, "")))
        check_label_count(len(names))
        places = np.append(pc.index_in(words, names).fill_null(-1), np.int32(-1))
        indices = places[tags.indices.cast(pa.int32()).fill_null(-1).to_numpy()]
        matrix = indicator(indices, list_offsets(lists), max(1, len(names)))
        if indices.min(initial=0) < 0:
            matrix = pick_entries(matrix, indices >= 0)
        matrix.sum_duplicates()
        return names, indicator(matrix.indices, matrix.indptr, len(names))

    def _lists(self, column: pa.Array) -> pa.Array:
        if self.separator is None:
            return column
        text = column.cast(pa.large_string())
        bracketed = text.filter(pc.starts_with(text, "["))
        printed = bracketed.filter(pc.match_substring_regex(bracketed, r"^\[(['\"].*|[\d, ]*)\]$"))
        if len(printed):
            raise InputError(
                f"label column {self.columns[0]!r} holds printed lists such as "
                f"{printed[0].as_py()!r}; store real lists, or tags joined by the separator"
            )
        return pc.split_pattern(text, self.separator)

    def rewrite(
        self, table: pa.Table, rows: np.ndarray, matrix: csr_array, names: pa.Array
    ) -> pa.Table:
        place = table.schema.get_field_index(self.columns[0])
        field = table.field(place)
        if pa.types.is_fixed_size_list(field.type):
            raise InputError(
                f"label column {field.name!r} has lists of a fixed size; store plain lists"
            )
        offsets = pa.array(matrix.indptr, pa.int32())
        if self.separator is None:
            tags = _encode(names, field.type.value_type).take(matrix.indices)
            cells = pa.ListArray.from_arrays(offsets, tags).cast(field.type)
        else:
            lists = pa.ListArray.from_arrays(offsets, names.take(matrix.indices))
            joined = pc.binary_join(lists, self.separator)
            if not is_text(field.type):  # one integer tag to a row, or none
                joined = pc.if_else(pc.equal(joined, ""), None, joined)
            cells = _encode(joined, field.type)
        choice = np.arange(len(table))
        choice[rows] = len(table) + np.arange(len(rows))
        both = pa.chunked_array([*table[place].chunks, cells], field.type)
        return table.set_column(place, field, both.take(choice))

    def order(self, names: pa.Array) -> pa.Array:
        return names.take(pc.sort_indices(names.cast(pa.int64()) if self.integers else names))


def layout_of(schema: pa.Schema, columns: Sequence[str], separator: str | None) -> Layout:
    """The layout of these label columns, or an error if they cannot hold labels."""
    types = [plain(schema.field(name).type) for name in columns]
    if len(columns) == 1 and is_list(types[0]):
        values = plain(types[0].value_type)
        if is_text(values) or pa.types.is_integer(values):
            return TagColumn(tuple(columns), integers=pa.types.is_integer(values))
    elif separator is not None:
        if len(columns) > 1 or not separator:
            raise InputError("--label-sep takes a separator, and --labels then names one column")
        if is_text(types[0]) or pa.types.is_integer(types[0]):
            return TagColumn(tuple(columns), separator)
    for name, type_ in zip(columns, types, strict=True):
        numeric = pa.types.is_integer(type_) or pa.types.is_floating(type_)
        if not (numeric or is_text(type_) or pa.types.is_decimal(type_) or type_ in _BARE):
            raise InputError(
                f"label column {name!r} is {type_}; labels are 0/1 columns, "
                "or one column of lists of text or integers"
            )
    return IndicatorColumns(tuple(columns))


_BARE = (pa.bool_(), pa.null())


@dataclass(frozen=True)
class Labels:
    """A layout with the whole data set's label names, so that every matrix has the same columns."""

    layout: Layout
    names: pa.Array

    @property
    def columns(self) -> tuple[str, ...]:
        return self.layout.columns

    def __len__(self) -> int:
        return len(self.names)

    def read(self, table: pa.Table) -> csr_array:
        """The rows x labels matrix of a table."""
        found, matrix = self.layout.discover(table)
        return align(matrix, found, self.names)

    def rewrite(self, table: pa.Table, rows: np.ndarray, matrix: csr_array) -> pa.Table:
        """The table with the labels of `rows` set to `matrix`. Other rows stay as they were."""
        return self.layout.rewrite(table, rows, matrix, self.names)


@dataclass(frozen=True)
class LabelCounts:
    """How many rows there are, and how many hold each label."""

    rows: int
    names: pa.Array
    counts: np.ndarray

    @classmethod
    def of(cls, names: pa.Array, matrix: csr_array) -> "LabelCounts":
        return cls(matrix.shape[0], names, np.bincount(matrix.indices, minlength=len(names)))

    def merge(self, other: "LabelCounts") -> "LabelCounts":
        names = pc.unique(pa.concat_arrays([self.names, other.names]))
        check_label_count(len(names))
        counts = self.over(names).counts + other.over(names).counts
        return LabelCounts(self.rows + other.rows, names, counts)

    def over(self, names: pa.Array) -> "LabelCounts":
        """The counts of these names, in their order."""
        places = pc.index_in(names, self.names).fill_null(-1).to_numpy()
        return LabelCounts(self.rows, names, np.append(self.counts, 0)[places])
