"""The G-test of conditional independence between 0/1 variables, as bnlearn's `sp-mi`.

Its degrees of freedom are the mean of G over permutations within strata. That mean is a
hypergeometric expectation, which is computed here exactly instead of by permuting.
"""

import math

import numpy as np

from dmlc.jit import kernel

_NEGLIGIBLE = 1e-13


def xlogx_table(rows: int) -> np.ndarray:
    counts = np.arange(rows + 1.0)
    return counts * np.log(np.maximum(counts, 1))


@kernel
def _cells(xlogx: np.ndarray, rows: int, a: int, b: int, both: int) -> float:
    """The sum of n log n over a 2 x 2 table with margins `a` and `b`."""
    return xlogx[both] + xlogx[a - both] + xlogx[b - both] + xlogx[rows - a - b + both]


@kernel
def _margins(xlogx: np.ndarray, rows: int, a: int, b: int) -> float:
    return xlogx[a] + xlogx[rows - a] + xlogx[b] + xlogx[rows - b] - xlogx[rows]


@kernel
def g_statistic(xlogx: np.ndarray, rows: int, a: int, b: int, both: int) -> float:
    return 2 * (_cells(xlogx, rows, a, b, both) - _margins(xlogx, rows, a, b))


@kernel
def expected_g(xlogx: np.ndarray, rows: int, a: int, b: int) -> float:
    """The mean of G given the margins, summed outwards from the most probable table."""
    mode = (a + 1) * (b + 1) // (rows + 2)
    mass, total = 1.0, g_statistic(xlogx, rows, a, b, mode)
    odds = 1.0
    for both in range(mode + 1, min(a, b) + 1):
        odds *= (a - both + 1) * (b - both + 1) / (both * (rows - a - b + both))
        mass, total = mass + odds, total + odds * g_statistic(xlogx, rows, a, b, both)
        if odds < _NEGLIGIBLE:
            break
    odds = 1.0
    for both in range(mode - 1, max(0, a + b - rows) - 1, -1):
        odds *= (both + 1) * (rows - a - b + both + 1) / ((a - both) * (b - both))
        mass, total = mass + odds, total + odds * g_statistic(xlogx, rows, a, b, both)
        if odds < _NEGLIGIBLE:
            break
    return total / mass


@kernel
def log_chi2_tail(statistic: float, freedom: float) -> float:
    """log P(chi-squared > statistic), which does not underflow however large the statistic."""
    if freedom < 1e-9 or statistic < 1e-9:
        return 0.0
    a, x = freedom / 2, statistic / 2
    front = a * math.log(x) - x - math.lgamma(a)
    if x < a + 1:  # the series of the lower incomplete gamma function
        term = total = 1 / a
        step = 0
        while term > total * 1e-15:
            step += 1
            term *= x / (a + step)
            total += term
        return math.log1p(-min(math.exp(front) * total, 1 - 1e-16))
    b = x + 1 - a  # the continued fraction of the upper one, by Lentz's method
    c, d = 1e300, 1 / b
    fraction = d
    for step in range(1, 100_000):
        numerator, b = -step * (step - a), b + 2
        d, c = 1 / (numerator * d + b), b + numerator / c
        fraction *= d * c
        if abs(d * c - 1) < 1e-14:
            break
    return front + math.log(fraction)


@kernel
def log_p_values(
    target: np.ndarray,
    strata: np.ndarray,
    rows: np.ndarray,
    offsets: np.ndarray,
    variables: np.ndarray,
    xlogx: np.ndarray,
) -> np.ndarray:
    """Test `target` against each of `variables`, within `strata`.

    Variable v is 1 in `rows[offsets[v]:offsets[v + 1]]`, so the work follows the number of ones.
    """
    count = strata.max() + 1
    cell_of_row = (2 * strata + target).astype(np.int32)
    totals = np.bincount(cell_of_row, minlength=2 * count)
    sizes, positives = totals[0::2] + totals[1::2], totals[1::2]
    informative = np.flatnonzero((positives > 0) & (positives < sizes))
    # Within a stratum the mean of G depends only on the variable's count, so it is remembered.
    remembered, first = np.full(len(target) + 1, -1.0), np.cumsum(sizes) - sizes
    cells, log_p = np.zeros(2 * count, np.int32), np.zeros(len(variables))
    for place, variable in enumerate(variables):
        cells[:] = 0
        for row in rows[offsets[variable] : offsets[variable + 1]]:
            cells[cell_of_row[row]] += 1
        statistic = freedom = 0.0
        for stratum in informative:
            size, a, both = sizes[stratum], positives[stratum], cells[2 * stratum + 1]
            b = both + cells[2 * stratum]
            if 0 < b < size:
                statistic += g_statistic(xlogx, size, a, b, both)
                if remembered[first[stratum] + b] < 0:
                    remembered[first[stratum] + b] = expected_g(xlogx, size, a, b)
                freedom += remembered[first[stratum] + b]
        log_p[place] = log_chi2_tail(statistic, freedom)
    return log_p
