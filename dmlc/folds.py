"""Splits for cross-validation, as lazy filters. The client never sees a row."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from numbers import Integral
from typing import Any

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array, vstack

from dmlc.cluster import compute, keep, task
from dmlc.data.dataset import Dataset
from dmlc.data.encoder import floats
from dmlc.data.features import kind_of
from dmlc.data.identity import ORIGIN, draw, salt, unit_keys
from dmlc.data.labels import Labels
from dmlc.data.roles import find_column
from dmlc.data.sample import sample
from dmlc.data.schema import plain
from dmlc.errors import InputError, listed
from dmlc.stratification import stratify

MAX_STRATIFIED_ROWS = 20_000_000
_CUT_ROWS = 1 << 17


@dataclass(frozen=True)
class Split:
    train: Dataset
    test: Dataset


def split(
    data: Dataset,
    folds: int = 5,
    repeats: int = 1,
    *,
    stratified: bool = False,
    time: str | None = None,
    seed: int = 0,
) -> list[Split]:
    """Repeated k-fold splits that keep a row's copies and its group together. Computes one pass.

    Folds follow from row identity and the seed. If `stratified`, one worker holds all the labels
    and balances them. By `time`, the rows are cut into `folds` + 1 periods, and each period after
    the first is tested on a model of those before it.
    """
    whole = all(isinstance(count, Integral) for count in (folds, repeats))
    if not whole or folds < 2 - (time is not None) or repeats < 1:
        raise InputError("--folds must be at least 2, and --repeats at least 1, as whole numbers")
    if time is not None:
        if stratified or repeats > 1 or data.roles.group:
            raise InputError(
                "--time fixes the folds, so it takes no --stratify, --repeats or --group"
            )
        return _by_time(data, folds, time, seed)
    group = data.roles.group
    columns = [ORIGIN, group] if group else [ORIGIN]
    units = data.reduce(partial(_lowest_units, group), columns=columns, merge=_lowest)
    (some,) = compute("Drawing folds", units)
    if len(some) < folds:
        what = "groups" if group else "distinct rows"
        raise InputError(f"{folds} folds need as many {what}, and the data has {len(some)}")
    fold_of: Callable[..., np.ndarray]
    if stratified:
        fold_of, states = _dealt_fold, _stratified(data, columns, folds, repeats, seed)
    else:
        purposes = [(seed, "fold", repeat) for repeat in range(repeats)]
        fold_of, states = _drawn_fold, [(_cuts(draw(some, *p), folds), p) for p in purposes]
    return [
        Split(
            *(
                _where(data, columns, partial(fold_of, group), state, test, fold)
                for test in (np.not_equal, np.equal)
            )
        )
        for state in states
        for fold in range(folds)
    ]


def _where(
    data: Dataset,
    columns: list[str],
    fold_of: Callable[..., np.ndarray],
    state: Any,
    test: Any,
    fold: int,
) -> Dataset:
    return data.map_partitions(_filter, fold_of, state, test, fold, needs=columns)


def _filter(
    table: pa.Table, fold_of: Callable[..., np.ndarray], state: Any, test: Any, fold: int
) -> pa.Table:
    return table.filter(test(fold_of(table, state), fold))


def _cuts(values: np.ndarray, parts: int) -> np.ndarray:
    return np.sort(values)[np.arange(1, parts) * len(values) // parts]


# At random: the folds' edges are quantiles of the units' lots, so that they are of one size.


def _lowest_units(group: str | None, table: pa.Table) -> np.ndarray:
    return _lowest(unit_keys(table, group), np.zeros(0, np.uint64))


def _lowest(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    keys = np.sort(np.concatenate([one, other]))
    return np.delete(keys, np.flatnonzero(keys[1:] == keys[:-1]))[:_CUT_ROWS].copy()


def _drawn_fold(group: str | None, table: pa.Table, state: tuple[np.ndarray, tuple]) -> np.ndarray:
    cuts, purpose = state
    return np.searchsorted(cuts, draw(unit_keys(table, group), *purpose), side="right")


# Stratified: each repeat's table of units and folds stays on the workers.


def _stratified(
    data: Dataset, columns: list[str], folds: int, repeats: int, seed: int
) -> list[Any]:
    if data.label_counts.rows > MAX_STRATIFIED_ROWS:
        raise InputError(f"--stratify takes up to {MAX_STRATIFIED_ROWS:,} rows; use random folds")
    parts = data.each(
        _labelled_units, data.labels, data.roles.group, columns=[*columns, *data.labels.columns]
    )
    units = task(_unit_counts, *parts)
    return keep(
        "Stratifying",
        [task(_deal, units, folds, salt(seed, "stratify", r)) for r in range(repeats)],
    )


def _labelled_units(
    batches: Iterator[pa.Table], labels: Labels, group: str | None
) -> list[tuple[np.ndarray, csr_array]]:
    return [(unit_keys(batch, group), labels.read(batch)) for batch in batches]


def _unit_counts(
    *parts: list[tuple[np.ndarray, csr_array]],
) -> tuple[np.ndarray, csr_array, np.ndarray]:
    keys, matrices = zip(*(batch for part in parts for batch in part), strict=True)
    units, unit, sizes = np.unique(np.concatenate(keys), return_inverse=True, return_counts=True)
    membership = csr_array((np.ones(len(unit), np.int32), unit, np.arange(len(unit) + 1)))
    return units, membership.T.tocsr() @ vstack(matrices, format="csr"), sizes


def _deal(
    units: tuple[np.ndarray, csr_array, np.ndarray], folds: int, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    keys, counts, sizes = units
    return keys, stratify(counts, sizes, folds, seed)


def _dealt_fold(
    group: str | None, table: pa.Table, state: tuple[np.ndarray, np.ndarray]
) -> np.ndarray:
    keys, folds = state
    return folds[np.searchsorted(keys, unit_keys(table, group))]


# By time: rows with the same time stay in one period.


def _by_time(data: Dataset, folds: int, name: str, seed: int) -> list[Split]:
    column = find_column("--time", name, data.schema.names) or name
    cuts = task(_time_cuts, sample(data, [column], _CUT_ROWS, seed, "time"), column, folds + 1)
    (state,) = compute("Cutting periods", cuts)
    period = partial(_period, column)
    return [
        Split(*(_where(data, [column], period, state, test, fold) for test in (np.less, np.equal)))
        for fold in range(1, folds + 1)
    ]


def _times(table: pa.Table, column: str) -> np.ndarray:
    values = table[column].cast(plain(table[column].type))
    if kind_of(values.type) not in ("number", "time"):
        values = _parsed(values, column)
    times = floats(values)
    if np.isnan(times).any():
        raise InputError(f"the --time column {column!r} has missing values; fill or drop them")
    return times


def _parsed(text: pa.ChunkedArray, column: str) -> pa.ChunkedArray:
    """Hive keys are text, whether they spell a date or a year."""
    for type_ in (pa.timestamp("us"), pa.timestamp("us", "UTC"), pa.float64()):
        with suppress(pa.ArrowException):
            return text.cast(type_)
    raise InputError(
        f"the --time column {column!r} must hold numbers or ISO dates, all in one form, "
        f"and it holds {listed(text.slice(0, 3).to_pylist())}"
    )


def _time_cuts(table: pa.Table, column: str, periods: int) -> np.ndarray:
    times = _times(table, column)
    distinct = np.unique(times)
    if len(distinct) < periods:
        raise InputError(
            f"{periods - 1} folds need {periods} distinct times, and {column!r} has {len(distinct)}"
        )
    # Where many rows share a time, cuts move apart so that no period is empty.
    steps = np.arange(1, periods)
    slack = np.clip(
        np.searchsorted(distinct, _cuts(times, periods)) - steps, 0, len(distinct) - periods
    )
    return distinct[np.maximum.accumulate(slack) + steps]


def _period(column: str, table: pa.Table, cuts: np.ndarray) -> np.ndarray:
    return np.searchsorted(cuts, _times(table, column), side="right")
