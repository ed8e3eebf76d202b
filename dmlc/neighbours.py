"""Nearest neighbours by Euclidean distance on range-scaled features, dense or sparse.

Scaled features are rounded to a grid of whole numbers, at about a millionth of their range. Sums of
their products are then exact in float64 in whatever order they are added, so a row has the same
neighbours in any batch, and equal distances really are equal: the lower row number wins.
"""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.sparse import csr_array, issparse
from sklearn.cluster import KMeans
from sklearn.utils.extmath import row_norms, safe_sparse_dot
from threadpoolctl import threadpool_limits

from dmlc.data.encoder import Matrix
from dmlc.jit import kernel

EXACT_ROWS = 25_000
"""Up to this many reference rows, the search is exact."""
RECALL = 0.95
"""The share of the true neighbours that a search among more rows aims to find."""

_AXES = 256
_SAMPLE_PER_CELL = 32
_TRIAL_QUERIES, _TRIAL_NEIGHBOURS = 500, 10
_QUERY_ROWS = 1 << 14
_TILE_QUERIES, _TILE_POINTS = 128, 1024
_FAR = 2.0**60
_NO_UNITS = np.zeros(0, np.uint64)


@dataclass(frozen=True)
class Index:
    """Reference rows, ready to be searched.

    `columns`, `offset` and `scale` put a row on the grid. `points` are the reference rows there,
    with their `rows` numbers and `units`, sorted into the cells that `starts` bounds. Each cell has
    one of the `centres`, over the columns in `axes`. A query searches its `probes` nearest cells.
    """

    columns: np.ndarray
    offset: np.ndarray
    scale: np.ndarray
    points: Matrix
    rows: np.ndarray
    units: np.ndarray
    starts: np.ndarray
    axes: np.ndarray
    centres: np.ndarray
    probes: int

    @classmethod
    def build(cls, X: Matrix, units: np.ndarray, seed: int) -> "Index":
        """Index the finite rows `X`. Above `EXACT_ROWS` they are divided into k-means cells."""
        X, count = _as_float32(X, issparse(X)), X.shape[0]
        columns, offset, scale = _fit_grid(X)
        exact = cls(
            columns,
            offset,
            scale,
            points=_to_grid(X, columns, offset, scale),
            rows=np.arange(count),
            units=np.array(units, np.uint64),
            starts=np.array([0, count]),
            axes=np.zeros(0, np.intp),
            centres=np.zeros((1, 0), np.float32),
            probes=1,
        )
        if count <= EXACT_ROWS or not len(columns):
            return exact
        return exact._divided(np.random.default_rng(seed % 2**64))

    def query(self, X: Matrix, k: int, units: np.ndarray | None = None) -> np.ndarray:
        """The `k` nearest reference rows of each row, nearest first, and -1 where too few exist.

        With `units`, no row gets a neighbour from its own unit.
        """
        X = _as_float32(X, issparse(self.points))
        found = np.empty((X.shape[0], k), np.intp)
        for part in _slices(len(found), _QUERY_ROWS):
            queries = _to_grid(X[part], self.columns, self.offset, self.scale)
            found[part] = self._search(queries, k, None if units is None else units[part])
        return found

    def _search(self, queries: Matrix, k: int, units: np.ndarray | None) -> np.ndarray:
        nearest = _Shortlists(queries, k, units)
        if self.probes < len(self.centres):
            cells = _nearest_cells(queries, self.axes, self.centres, self.probes).ravel()
            order, starts = _grouped(cells, len(self.centres))
            for cell in np.flatnonzero(np.diff(starts)):
                askers = order[starts[cell] : starts[cell + 1]] // self.probes
                part = slice(self.starts[cell], self.starts[cell + 1])
                nearest.scan(askers, self.points[part], self.rows[part], self.units[part])
        nearest.scan(nearest.reset_unfilled(), self.points, self.rows, self.units)
        return nearest.rows

    def _divided(self, random: np.random.Generator) -> "Index":
        """This exact index in cells, with as many probes as reach `RECALL` on trial queries."""
        shuffled, count = random.permutation(self.rows), math.isqrt(len(self.rows))
        sample = self.points[shuffled[-count * _SAMPLE_PER_CELL :]]
        axes, centres = _fit_cells(sample, count, int(random.integers(2**32)))
        cells = _nearest_cells(self.points, axes, centres, 1).ravel()

        trial = shuffled[:_TRIAL_QUERIES]
        truth = self._search(self.points[trial], _TRIAL_NEIGHBOURS, self.units[trial])
        ranks = _nearest_cells(self.points[trial], axes, centres, len(centres)).argsort(axis=1)
        needed = 1 + np.take_along_axis(ranks, cells[truth], axis=1)[truth >= 0]
        probes = math.ceil(np.quantile(needed, RECALL)) if len(needed) else 1

        rows, starts = _grouped(cells, len(centres))
        by_cell = replace(self, points=self.points[rows], rows=rows, units=self.units[rows])
        return replace(by_cell, starts=starts, axes=axes, centres=centres, probes=probes)


def _as_float32(X: Matrix, sparse: bool) -> Matrix:
    return csr_array(X, dtype=np.float32) if sparse else np.asarray(_dense(X), np.float32)


def _dense(X: Any) -> np.ndarray:
    return X.toarray() if issparse(X) else X


def _slices(stop: int, size: int) -> list[slice]:
    return [slice(first, first + size) for first in range(0, stop, size)]


def _grouped(cells: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The order that sorts by cell, and where each cell starts in it."""
    order = np.argsort(cells.astype(np.min_scalar_type(count)), kind="stable")
    return order, np.concatenate([[0], np.bincount(cells, minlength=count).cumsum()])


def _fit_grid(X: Matrix) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The columns that vary, with offsets that leave zeros alone, and grid steps per unit."""
    if not X.shape[0]:
        return np.zeros(0, np.intp), np.zeros(0, np.float32), np.zeros(0)
    low, high = _dense(X.min(axis=0)), _dense(X.max(axis=0))
    columns = np.flatnonzero(high > low)
    low, high = low[columns], high[columns]
    steps = 2.0 ** min(24, (50 - len(columns).bit_length()) // 2)
    return columns, np.zeros_like(low).clip(low, high), steps / (high.astype(np.float64) - low)


def _to_grid(X: Matrix, columns: np.ndarray, offset: np.ndarray, scale: np.ndarray) -> Matrix:
    with np.errstate(over="ignore"):
        if isinstance(X, csr_array):
            shift = csr_array(np.ones((X.shape[0], 1), np.float32)) @ csr_array(offset[None])
            points = X[:, columns] - shift
            values = points.data
            values *= scale[points.indices]
        else:
            points = values = X.take(columns, axis=1)
            values -= offset
            values *= scale
    np.rint(values, out=values).clip(-_FAR, _FAR, out=values)
    return points


def _fit_cells(sample: Matrix, count: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """The columns that vary most, and up to `count` k-means centres over them, on the grid."""
    variance = (sample**2).mean(axis=0) - sample.mean(axis=0) ** 2
    axes = np.sort(np.argsort(-variance, kind="stable")[:_AXES])
    distinct = np.unique(_dense(sample[:, axes]), axis=0).astype(np.float64)
    means = KMeans(min(count, len(distinct)), init="random", n_init=1, max_iter=10)
    with threadpool_limits(1, "openmp"):  # threads would add in no fixed order
        means.set_params(random_state=seed).fit(distinct)
    return axes, np.rint(means.cluster_centers_).astype(np.float32)


def _nearest_cells(points: Matrix, axes: np.ndarray, centres: np.ndarray, k: int) -> np.ndarray:
    found = np.empty((points.shape[0], k), np.intp)
    for part in _slices(len(found), _QUERY_ROWS):
        nearest = _Shortlists(_dense(points[part][:, axes]), k, None)
        nearest.scan(np.arange(len(nearest.rows)), centres, np.arange(len(centres)), _NO_UNITS)
        found[part] = nearest.rows
    return found


class _Shortlists:
    """The nearest `rows` seen so far for each query, in order."""

    def __init__(self, queries: Matrix, k: int, units: np.ndarray | None) -> None:
        self.queries = queries
        self.units = _NO_UNITS if units is None else np.array(units, np.uint64)
        self.rows = np.full((queries.shape[0], k), -1)
        self.scores = np.full(self.rows.shape, np.inf)

    def scan(self, askers: np.ndarray, points: Matrix, rows: np.ndarray, units: np.ndarray) -> None:
        """Offer the points to some of the queries, in tiles that fit the processor's cache."""
        for part in _slices(len(rows) if len(askers) else 0, _TILE_POINTS):
            tile = points[part].astype(np.float64)
            offer = row_norms(tile, squared=True), rows[part], units[part]
            across = tile.T.tocsr() if isinstance(tile, csr_array) else tile.T
            for some in _slices(len(askers), _TILE_QUERIES):
                queries = self.queries[askers[some]].astype(np.float64)
                products = safe_sparse_dot(queries, across, dense_output=True)
                _admit(products, *offer, askers[some], self.units, self.rows, self.scores)

    def reset_unfilled(self) -> np.ndarray:
        """Empty the lists that are not full, and say whose they are."""
        askers = np.flatnonzero(self.rows[:, -1] < 0)
        self.rows[askers], self.scores[askers] = -1, np.inf
        return askers


@kernel
def _admit(
    products: np.ndarray,
    norms: np.ndarray,
    rows: np.ndarray,
    units: np.ndarray,
    askers: np.ndarray,
    own_units: np.ndarray,
    shortlists: np.ndarray,
    shortlist_scores: np.ndarray,
) -> None:
    """Insert points in the askers' lists. A score is the squared distance less the query's norm."""
    for i, asker in enumerate(askers):
        listed, scores, product = shortlists[asker], shortlist_scores[asker], products[i]
        worst = scores[-1]
        for j in range(len(norms)):
            score = norms[j] - 2 * product[j]
            if score > worst or (len(own_units) and units[j] == own_units[asker]):
                continue
            place, row = len(listed), rows[j]
            while place and (score, row) < (scores[place - 1], listed[place - 1]):
                place -= 1
            for later in range(len(listed) - 1, place, -1):
                scores[later], listed[later] = scores[later - 1], listed[later - 1]
            if place < len(listed):
                scores[place], listed[place] = score, row
            worst = scores[-1]
