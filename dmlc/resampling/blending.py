"""The values of synthetic rows, column by column, each in the column's own type."""

from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import ArrayLike
from scipy.sparse import csr_array

from dmlc.data.features import Feature, is_number
from dmlc.data.labels import indicator, pick_entries
from dmlc.data.schema import plain
from dmlc.data.sparse import from_csr, is_list, list_offsets, to_csr

_CASTING_VOTE = 1.5


@dataclass(frozen=True)
class Families:
    """What each synthetic row is made of, besides its seed.

    `neighbours` are reference rows, nearest first and padded with -1. Numbers move the fraction
    `gaps` of the way from the seed to its `partners`, which is one of those neighbours.
    """

    neighbours: np.ndarray
    partners: np.ndarray
    gaps: np.ndarray

    @classmethod
    def of(cls, neighbours: np.ndarray, choices: np.ndarray, gaps: np.ndarray) -> "Families":
        """With `choices` in [0, 1) to pick each partner."""
        places = (choices * (neighbours >= 0).sum(axis=1)).astype(np.intp)
        return cls(neighbours, neighbours[np.arange(len(places)), places], gaps)

    @cached_property
    def present(self) -> np.ndarray:
        return self.neighbours >= 0

    def majority(self, seeds: csr_array, reference: csr_array, seed_vote: float) -> csr_array:
        """The 0/1 entries that over half of a family hold. A `seed_vote` above 1 breaks ties."""
        sizes = self.present.sum(axis=1)
        offsets = np.concatenate([[0], np.cumsum(sizes)])
        members = indicator(self.neighbours[self.present], offsets, reference.shape[0])
        votes = members.astype(np.float32) @ reference + seed_vote * seeds
        votes.sort_indices()
        half = np.repeat((sizes + seed_vote) / 2, np.diff(votes.indptr))
        return pick_entries(votes, votes.data > half)


class Blender(Protocol):
    """One feature column of the reference rows."""

    def blend(self, seeds: pa.Array, families: Families) -> pa.Array | pa.ChunkedArray: ...


def can_blend(feature: Feature, type_: pa.DataType) -> bool:
    """Text cannot be blended, nor a sparse column that holds a fixed number of entries."""
    rigid = feature.kind == "sparse" and any(pa.types.is_fixed_size_list(f.type) for f in type_)
    return feature.kind != "text" and not rigid


def blender_for(feature: Feature, column: pa.ChunkedArray) -> Blender:
    reference = column.combine_chunks()
    if feature.kind == "category":
        return _Categories(reference)
    if feature.kind == "sparse":
        return _Sparse.of(reference, feature.kept)
    return _Numbers.of(reference, feature.width)


@dataclass(frozen=True)
class _Categories:
    """The most frequent value, missing included. A tie goes to the seed, then to the nearest."""

    reference: pa.Array

    def blend(self, seeds: pa.Array, families: Families) -> pa.ChunkedArray:
        voters = np.vstack([np.ones(len(seeds), np.bool_), families.present.T])
        neighbours = self.reference.take(np.maximum(0, families.neighbours.T.ravel()))
        values = pa.chunked_array([seeds, neighbours])
        words = values.cast(plain(values.type))
        codes = pc.index_in(words, pc.unique(words)).to_numpy().reshape(voters.shape)
        votes = np.array([((codes == candidate) & voters).sum(axis=0) for candidate in codes])
        return values.take((votes * voters).argmax(axis=0) * len(seeds) + np.arange(len(seeds)))


@dataclass(frozen=True)
class _Numbers:
    """Numbers, times and embeddings, as rows x width. Where only 0 and 1 occur, the family votes.

    The seed's value stays if it, or the partner's, is missing or infinite.
    """

    values: np.ndarray
    known: np.ndarray
    binary: np.ndarray

    @classmethod
    def of(cls, reference: pa.Array, width: int) -> "_Numbers":
        values, known = _unpack(reference, width)
        return cls(values, known, (_is_bit(values) | ~known).all(axis=0))

    def blend(self, seeds: pa.Array, families: Families) -> pa.Array:
        own, known = _unpack(seeds, len(self.binary))
        voting = known & self.binary & _is_bit(own)
        moving = known & self.known[families.partners] & ~voting
        target = np.where(moving, self.values[families.partners], own)
        blended = np.where(moving, _between(own, target, families.gaps[:, None]), own)
        if voting.any():
            lead = np.where(own == 1, _CASTING_VOTE, -_CASTING_VOTE)
            for rows, present in zip(families.neighbours.T, families.present.T, strict=True):
                counted = self.known[rows] & present[:, None]
                lead += counted * np.where(self.values[rows] == 1, 1, -1)
            blended = np.where(voting, lead > 0, blended)
        return _pack(blended, seeds)


def _is_bit(values: np.ndarray) -> np.ndarray:
    return (values == 0) | (values == 1)


def _between(start: np.ndarray, end: np.ndarray, gaps: np.ndarray) -> np.ndarray:
    """That far from start to end, and never beyond either. Integers of any size are rounded."""
    low, high = np.minimum(start, end), np.maximum(start, end)
    if start.dtype.kind == "f":
        with np.errstate(invalid="ignore"):
            return (start * (1 - gaps) + end * gaps).clip(low, high).astype(start.dtype)
    origin, span = start.astype(np.uint64), high.astype(np.uint64) - low.astype(np.uint64)
    steps = np.minimum(np.rint(gaps * span).astype(np.uint64), span)
    return np.where(start < end, origin + steps, origin - steps).astype(start.dtype)


def _routes(type_: pa.DataType) -> list[pa.DataType]:
    """The casts that lead from a type to one that NumPy computes with, both ends included."""
    if pa.types.is_date64(type_):
        return [type_, pa.date32(), pa.int32()]
    if not is_number(type_):
        return [type_, pa.int64() if type_.bit_width == 64 else pa.int32()]
    if pa.types.is_boolean(type_):
        return [type_, pa.int8()]
    return [type_, pa.float64()] if pa.types.is_decimal(type_) else [type_]


def _cells(column: pa.Array) -> tuple[pa.Array, np.ndarray]:
    """The column's single values, and which rows have any."""
    if is_list(column.type):
        return pc.list_flatten(column), np.diff(list_offsets(column)) > 0
    return column, np.ones(len(column), np.bool_)


def _unpack(column: pa.Array, width: int) -> tuple[np.ndarray, np.ndarray]:
    """The values as rows x width, and which of them are there and finite."""
    cells, filled = _cells(column)
    for type_ in _routes(cells.type):
        cells = cells.cast(type_, safe=False)
    numbers = cells.fill_null(0).to_numpy().reshape(-1, width)
    values = np.zeros((len(column), width), numbers.dtype)
    known = np.zeros(values.shape, np.bool_)
    values[filled] = numbers
    known[filled] = np.isfinite(numbers) & np.asarray(cells.is_valid()).reshape(-1, width)
    return values, known


def _pack(values: np.ndarray, like: pa.Array) -> pa.Array:
    """The values in the type of `like`, and missing where it is."""
    model, filled = _cells(like)
    cells = pa.array(values[filled].ravel(), mask=np.asarray(model.is_null()))
    for type_ in reversed(_routes(model.type)):
        cells = cells.cast(type_, safe=False)
    if not is_list(like.type):
        return cells
    return pa.ListArray.from_arrays(list_offsets(like), cells, mask=like.is_null()).cast(like.type)


@dataclass(frozen=True)
class _Sparse:
    """The features in `smooth` are interpolated, and the family votes on the others in `kept`.

    A missing or infinite value stays so in a seed, and counts as 0 in a neighbour.
    """

    reference: csr_array
    smooth: np.ndarray
    kept: tuple[int, ...] | None

    @classmethod
    def of(cls, column: pa.Array, kept: tuple[int, ...] | None) -> "_Sparse":
        reference = _finite(to_csr(column))
        return cls(reference, np.unique(reference.indices[reference.data != 1]), kept)

    def blend(self, seeds: pa.Array, families: Families) -> pa.Array:
        stored = to_csr(seeds)
        width = max(stored.shape[1], self.reference.shape[1])
        stored, reference = _widened(stored, width), _widened(self.reference, width)
        own = _finite(stored)
        moves = csr_array((reference[families.partners] - own) * families.gaps[:, None])
        votes = families.majority(own, reference, _CASTING_VOTE) - own
        odd = pick_entries(own, own.data != 1)  # a seed may hold what no reference row does
        votes = votes - votes * odd + moves * odd
        changes = _only(moves, self.smooth) + _only(votes, self.smooth, invert=True)
        blended = stored + (changes if self.kept is None else _only(changes, self.kept))
        if pa.types.is_integer(seeds.type.field("values").type.value_type):
            blended = blended.rint()
        blended.eliminate_zeros()
        blended.sort_indices()
        made = from_csr(blended)
        parts = [
            (made if field.name in made.type.names else seeds).field(field.name).cast(field.type)
            for field in seeds.type
        ]
        return pa.StructArray.from_arrays(parts, fields=list(seeds.type))


def _only(matrix: csr_array, columns: ArrayLike, invert: bool = False) -> csr_array:
    """The matrix with zeros outside these columns, or with `invert` inside them."""
    values = matrix.data * np.isin(matrix.indices, columns, invert=invert)
    return csr_array((values, matrix.indices, matrix.indptr), matrix.shape)


def _finite(matrix: csr_array) -> csr_array:
    matrix = matrix.copy()
    matrix.data[~np.isfinite(matrix.data)] = 0
    matrix.eliminate_zeros()
    return matrix


def _widened(matrix: csr_array, width: int) -> csr_array:
    return csr_array((matrix.data, matrix.indices, matrix.indptr), (matrix.shape[0], width))
