"""Labels around a circle, and what joins them. Angles are radians, clockwise from the top."""

import math
from collections.abc import Sequence

import numpy as np
from matplotlib.patches import PathPatch
from matplotlib.path import Path

from dmlc.report.charts.sheet import WIDTH, Sheet
from dmlc.report.charts.style import INK, fitted, inches

_NAME, _BAND = 1.8, 0.09
LINE = 0.19
"""The inches of rim that keep a name clear of its neighbours."""

Span = tuple[float, float]


class Ring:
    """Draws the names, each pointing outwards from the middle of its span of the rim."""

    def __init__(
        self, sheet: Sheet, radius: float, names: Sequence[str], spans: Sequence[Span]
    ) -> None:
        self._radius = radius
        angles, start = [sum(span) / 2 for span in spans], radius + 2 * _BAND
        names = [fitted(name, min(_NAME, WIDTH / 2 - start - 0.1)) for name in names]
        tips = [(start + inches(n)) * math.cos(a) for n, a in zip(names, angles, strict=True)]
        low, high = min(-start, *tips) - 0.12, max(start, *tips) + 0.12
        self._axes = sheet.blank(high - low)
        self._axes.set_ylim(low, high)
        for name, angle in zip(names, angles, strict=True):
            right = math.sin(angle) >= 0
            self._axes.text(
                start * math.sin(angle),
                start * math.cos(angle),
                name,
                color=INK,
                rotation=(90 if right else 270) - math.degrees(angle),
                rotation_mode="anchor",
                ha="left" if right else "right",
                va="center",
            )

    def band(self, span: Span, colour: str) -> None:
        outline = [*_arc(span, self._radius + 0.02), *_arc(span, self._radius + 0.02 + _BAND)[::-1]]
        self._axes.add_artist(PathPatch(Path(outline), facecolor=colour, linewidth=0))

    def ribbon(self, one: Span, other: Span, colour: str) -> None:
        """A strip through the centre, as wide at each end as its span."""
        first, second = _arc(one, self._radius), _arc(other, self._radius)
        points = [*first, (0, 0), *second, (0, 0), first[0]]
        codes = [Path.MOVETO]
        for side in (first, second):
            codes += [Path.LINETO] * (len(side) - 1) + [Path.CURVE3] * 2
        patch = PathPatch(Path(points, codes), facecolor=colour, alpha=0.55, linewidth=0)
        self._axes.add_artist(patch)

    def chord(self, one: float, other: float, colour: str, width: float, dashed: bool) -> None:
        """A curve that dips deeper the further apart its ends are."""
        start, end = _point(one, self._radius), _point(other, self._radius)
        depth = 0.8 * (1 - math.dist(start, end) / 2 / self._radius)
        bend = np.add(start, end) / 2 * depth
        path = Path([start, tuple(bend), end], [Path.MOVETO, Path.CURVE3, Path.CURVE3])
        line = (0, (2, 1.5)) if dashed else "solid"
        patch = PathPatch(path, fill=False, color=colour, lw=width, alpha=0.75, linestyle=line)
        self._axes.add_artist(patch)


def _point(angle: float, radius: float) -> tuple[float, float]:
    return radius * math.sin(angle), radius * math.cos(angle)


def _arc(span: Span, radius: float) -> list[tuple[float, float]]:
    steps = 2 + int(abs(span[1] - span[0]) / 0.05)
    return [_point(angle, radius) for angle in np.linspace(*span, steps)]
