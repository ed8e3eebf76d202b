"""The chord diagram of minority against majority labels (Charte et al. 2015, Figure 1)."""

import math
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from dmlc.imbalance.result import Profile
from dmlc.report.charts.ring import LINE, Ring, Span
from dmlc.report.charts.sheet import Chart, Sheet
from dmlc.report.charts.style import MUTED, colour
from dmlc.report.text import counted, share

_MINORITY, _MAJORITY = 8, 12
_RADIUS, _POLE = 1.9, 0.16


def concurrence(profile: Profile) -> Iterator[Chart]:
    """Nothing if no minority label shares a row with a leading majority label."""
    found = profile.concurrence
    shared = np.array(found.rows, float).reshape(len(found.minority), len(found.majority))
    rare = np.flatnonzero(shared.sum(axis=1))[:_MINORITY]
    if not len(rare):
        return
    totals = shared[rare].sum(axis=0)
    common = np.argsort(-totals, kind="stable")[: min(_MAJORITY, np.count_nonzero(totals))]
    shared = shared[np.ix_(rare, common)]
    names = [*(found.minority[i] for i in rare), *(found.majority[j] for j in common)]
    minority = share(len(rare), sum(label.minority for label in profile.labels), "minority label")
    yield Chart(
        "Minority labels that share rows with majority labels",
        f"On the right, {minority}, most entangled first; on the left, the frequent "
        "labels met most often. A ribbon's width is the rows that hold both, and the widest "
        f"is {counted(int(shared.max()), 'row')}. Cloning or deleting such a row changes both.",
        partial(_draw, names, shared),
    )


def _draw(names: Sequence[str], shared: np.ndarray, sheet: Sheet) -> None:
    scale = (math.pi - 2 * _POLE - max(shared.shape) * LINE / _RADIUS) / shared.sum()
    widths = shared * scale
    right = _spans(widths.sum(axis=1))
    left = [(-start, -end) for start, end in _spans(widths.sum(axis=0))]
    ring = Ring(sheet, _RADIUS, names, [*right, *left])
    for i, span in enumerate(right):  # the first colour means majority in other charts
        ring.band(span, colour(i + 1))
    for span in left:
        ring.band(span, MUTED)
    across, down = widths.cumsum(axis=1), widths.cumsum(axis=0)
    for i, j in np.argwhere(widths):
        one, other = right[i][0] + across[i, j], left[j][0] - down[i, j]
        ring.ribbon((one - widths[i, j], one), (other, other + widths[i, j]), colour(i + 1))


def _spans(widths: np.ndarray) -> list[Span]:
    """Spread over the right half of the rim, with equal gaps."""
    gap = (math.pi - 2 * _POLE - widths.sum()) / len(widths)
    ends = _POLE + (widths + gap).cumsum() - gap / 2
    return list(zip(ends - widths, ends, strict=True))
