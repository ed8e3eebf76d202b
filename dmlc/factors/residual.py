"""Factors from cross-fitted residuals: regress on a sample, then sum over all partitions."""

import math
from functools import reduce

import numpy as np
import pyarrow as pa
from dask.delayed import Delayed

from dmlc.cluster import share, task
from dmlc.data.identity import ORIGIN, draw, keys_of
from dmlc.data.rows import Rows
from dmlc.data.shards import Coder, Encoded
from dmlc.errors import InputError
from dmlc.factors.moments import ALPHA, FLOOR, Moments, cells
from dmlc.factors.structure import Structure, components
from dmlc.learners.base import take_columns, used_columns
from dmlc.learners.crossfit import CrossFit, cross_fit
from dmlc.learners.ridge import EXACT_ROWS, relevance
from dmlc.learners.stack import Stack
from dmlc.learners.targets import singletons

REGRESSION_ROWS = 30_000
TESTED_ROWS = 1_000_000
MAX_CELLS = 25_000_000
_BLOCK_ROWS = 8192
_FEATURES = 10


def residual(encoded: Encoded, alpha: float = ALPHA, floor: float = FLOOR) -> Delayed:
    """Link two labels whose residuals are correlated, significantly and by at least `floor`."""
    return general(encoded, alpha, floor, order=2)


def general(
    encoded: Encoded, alpha: float = ALPHA, floor: float = FLOOR, order: int = 3
) -> Delayed:
    """Also link groups of up to `order` labels, in which no pair need be dependent."""
    data, coder, seed = encoded.data, encoded.coder, encoded.seed
    labels, rows = len(coder.labels), data.label_counts.rows
    if order < 2:
        raise InputError("--order must be at least 2")
    if cells(labels, order) > MAX_CELLS:
        raise InputError(
            f"{labels:,} labels are too many to test in groups of {order}; "
            "lower --order or raise --min-label-count"
        )
    sample = encoded.originals(REGRESSION_ROWS)
    learner = Stack(exact=rows <= EXACT_ROWS // 2)
    fit = cross_fit(learner, singletons(labels), sample, sample, seed)
    if data.is_resampled or rows <= coder.fitting_rows(REGRESSION_ROWS):
        moments = task(held_out_moments, fit, order)
    else:
        portion = min(1, TESTED_ROWS / rows)
        moments = data.reduce(_moments, share(coder), fit, order, portion, columns=coder.columns)
    return task(_connect, moments, alpha, floor, sample)


def held_out_moments(fit: CrossFit, order: int) -> Moments:
    return Moments.of(fit.truth.toarray(), fit.prediction.probabilities, order)


def _moments(table: pa.Table, coder: Coder, fit: CrossFit, order: int, portion: float) -> Moments:
    table = table.filter(draw(keys_of(table[ORIGIN]), fit.split.seed, "tested") < portion)
    starts = range(0, max(1, len(table)), _BLOCK_ROWS)
    blocks = (coder.rows(table.slice(start, _BLOCK_ROWS)) for start in starts)
    sums = (Moments.of(rows.Y.toarray(), fit.probabilities(rows), order) for rows in blocks)
    return reduce(Moments.merge, sums)


def _connect(moments: Moments, alpha: float, floor: float, sample: Rows) -> Structure:
    links = moments.links(alpha, floor)
    factors = components(sample.Y.shape[1], links)
    columns = used_columns(sample.X)
    X, features = take_columns(sample.X, columns), []
    for factor in factors:
        merit = relevance(X, sample.Y[:, list(factor)])
        chance = 2 * math.log(len(columns) / alpha) / math.sqrt(len(factor)) / len(sample)
        best = np.argsort(-merit, kind="stable")[:_FEATURES]
        features.append(columns[best[merit[best] > chance]].tolist())
    return Structure(factors, links, features, moments.rows)
