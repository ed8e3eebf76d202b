"""A figure that grows downwards, laid out in inches so that text has the room it needs."""

import textwrap
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator

from dmlc.report.charts.style import MUTED, StyledFigure, fitted, inches
from dmlc.report.text import plain

WIDTH = 9.0
NAME = 2.2
"""The widest that a name is drawn, in inches."""
_EDGE, _GAP, _LINE, _TITLE, _AXIS = 0.3, 0.4, 0.22, 0.3, 0.55


class Sheet:
    """Each call adds a band below the last. Use it within `styled()`."""

    def __init__(self) -> None:
        self._figure = StyledFigure()
        self._boxes: dict[Axes, tuple[float, float, float, float]] = {}
        self._height = 0.05

    def blank(self, height: float) -> Axes:
        """A band with no axes, whose units are inches from its centre."""
        (axes,) = self._band(height, 1, 0, 0)
        axes.set(xlim=(-WIDTH / 2, WIDTH / 2), ylim=(-height / 2, height / 2))
        axes.set_axis_off()
        return axes

    def panels(self, height: float, titles: Sequence[str] = ("",), left: float = 0.8) -> list[Axes]:
        """Panels side by side, with room for their titles and their horizontal axes."""
        self._height += _TITLE if any(titles) else 0.1
        band = self._band(height, len(titles), left, _EDGE)
        self._height += _AXIS
        for axes, title in zip(band, titles, strict=True):
            axes.set_title(title, y=1, loc="left")
            axes.grid(True)
        for axes in band[1:]:
            axes.tick_params(labelleft=False, left=False)
        return band

    def rows(self, names: Sequence[str], titles: Sequence[str] = ("",)) -> list[Axes]:
        """Panels that share a named row for each of 0, 1, ..., from the top down."""
        names = [fitted(name, NAME) for name in names]
        band = self.panels(_LINE * (len(names) + 0.4), titles, max(map(inches, names)) + _EDGE)
        for axes in band:
            axes.set(ylim=(len(names) - 0.3, -0.7), yticks=[])
            axes.yaxis.grid(False)
            axes.spines["left"].set_visible(False)
        band[0].set_yticks(range(len(names)), names)
        band[0].tick_params(left=False)
        return band

    def key(self, entries: dict[str, dict[str, Any]]) -> None:
        """A legend in a band of its own, where it covers nothing. An entry styles a line."""
        handles = [Line2D([], [], **look) for look in entries.values()]
        names = [fitted(name, 3) for name in entries]
        columns = int(WIDTH / (max(map(inches, names)) + 0.7))
        axes = self.blank(_LINE * -(-len(names) // columns) + 0.1)
        axes.legend(handles, names, loc="center", ncols=columns)

    def space_ticks(self, axes: Axes) -> None:
        """Give a narrow, finished panel as many round horizontal ticks as fit."""
        low, high = axes.get_xlim()
        _, _, width, _ = self._boxes[axes]
        for most in range(6, 0, -1):
            ticks = MaxNLocator(most, steps=[1, 2, 5, 10], min_n_ticks=1).tick_values(low, high)
            room = width * (ticks[1] - ticks[0]) / (high - low)
            names = {tick: f"{round(tick, 12) + 0:g}" for tick in ticks if low <= tick <= high}
            if all(
                inches(one + other) / 2 + 0.06 < room for one, other in pairwise(names.values())
            ):
                break
        axes.set_xticks(list(names), list(names.values()))

    def heading(self, title: str, caption: str) -> None:
        self._height += 0.1
        left = _EDGE / 2 - WIDTH / 2
        self.blank(_TITLE).text(left, 0, fitted(title, 5.5), size=12, weight="bold", va="center")
        for line in textwrap.wrap(plain(caption), 125):
            self.blank(0.18).text(left, 0, line, color=MUTED, va="center")

    def finish(self) -> Figure:
        total = self._height
        self._figure.set_size_inches(WIDTH, total)
        for axes, (x, bottom, width, height) in self._boxes.items():
            axes.set_position((x / WIDTH, 1 - bottom / total, width / WIDTH, height / total))
        return self._figure

    def _band(self, height: float, count: int, left: float, right: float) -> list[Axes]:
        self._height += height
        width = (WIDTH - left - right - _GAP * (count - 1)) / count
        band = [self._figure.add_axes((0, 0, 1, 1)) for _ in range(count)]
        for place, axes in enumerate(band):
            self._boxes[axes] = (left + place * (width + _GAP), self._height, width, height)
        return band


@dataclass(frozen=True)
class Chart:
    """A drawing, and the words that go with it. The caption says what was left out."""

    title: str
    caption: str
    draw: Callable[[Sheet], None]


def dot(colour: str, marker: str = "o", **look: Any) -> dict[str, Any]:
    """The look of unconnected points, for `plot` and for a key alike."""
    return {"color": colour, "marker": marker, "linestyle": "", "clip_on": False} | look


def count_axis(axis: Axis, low: float, high: float) -> None:
    """Make an axis logarithmic, with whole numbers for ticks."""
    low, high = low / 1.5, high * 1.5
    name = "x" if axis is axis.axes.xaxis else "y"
    axis.axes.set(**{f"{name}scale": "log", f"{name}lim": (low, high)})
    axis.set_major_locator(LogLocator(subs=(1, 2, 5) if high / low < 100 else (1,)))
    axis.set_minor_locator(NullLocator())
    axis.set_major_formatter(lambda value, _: _brief(value))


def whole_numbers(axis: Axis, most: int = 6) -> None:
    axis.set_major_locator(MaxNLocator(most, integer=True, steps=[1, 2, 5, 10]))
    axis.set_major_formatter("{x:,.0f}")


def _brief(count: float) -> str:
    for size, suffix in ((1e9, "G"), (1e6, "M"), (1e3, "k")):
        if count >= size:
            return f"{count / size:g}{suffix}"
    return f"{count:g}"
