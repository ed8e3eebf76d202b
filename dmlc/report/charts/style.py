"""Colours, type, and a figure that looks the same whatever the user's Matplotlib settings are."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from matplotlib import font_manager, style
from matplotlib.figure import Figure

from dmlc.report.text import plain

INK, MUTED, FAINT, RULE = "#1f2933", "#5b6774", "#a9b3be", "#e4e8ec"
BLUE, ORANGE, GREEN = "#2f6db5", "#d9661f", "#1b8a6b"
PALETTE = (BLUE, ORANGE, GREEN, "#8e5bb5", "#c9437a", "#b8940f", "#2aa3c4", "#8a5a3c", "#6f9a2b")
POINTS = 9

_FONT = "DejaVu Sans"
_EAST_ASIAN = ("Noto Sans CJK JP", "Hiragino Sans", "Microsoft YaHei", "Arial Unicode MS")
_SETTINGS = {
    "font.size": POINTS,
    "text.parse_math": False,
    "text.color": INK,
    "axes.edgecolor": FAINT,
    "axes.labelcolor": MUTED,
    "axes.titlesize": POINTS,
    "axes.titleweight": "bold",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "grid.color": RULE,
    "legend.frameon": False,
    "xtick.color": FAINT,
    "xtick.labelcolor": MUTED,
    "ytick.color": FAINT,
    "ytick.labelcolor": INK,
    "svg.fonttype": "none",
    "svg.hashsalt": "dmlc",
}


@contextmanager
def styled() -> Iterator[None]:
    """dmlc's settings. A glyph that no font has is no news: a page leaves it to the browser."""
    with (
        style.context(["default", _SETTINGS, {"font.family": _fonts()}]),
        warnings.catch_warnings(),
    ):
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not")
        yield


@cache
def _fonts() -> list[str]:
    installed = set(font_manager.get_font_names())
    return [_FONT, *(name for name in _EAST_ASIAN if name in installed)]


class StyledFigure(Figure):
    """Matplotlib makes ticks and finds glyphs as late as it draws, so drawing is styled too."""

    def draw(self, renderer: Any) -> None:
        with styled():
            super().draw(renderer)

    def get_tightbbox(self, *args: Any, **kwargs: Any) -> Any:
        with styled():
            return super().get_tightbbox(*args, **kwargs)

    def _repr_png_(self) -> bytes:
        """A notebook only shows a plain Figure once pyplot is in use."""
        self.savefig(buffer := io.BytesIO(), format="png")
        return buffer.getvalue()


def colour(number: int) -> str:
    return PALETTE[number % len(PALETTE)]


def inches(text: str) -> float:
    """How wide a text is, at most."""
    return sum(map(_advance, text)) * POINTS / 72


def fitted(name: str, width: float) -> str:
    """A name within `width` inches. It loses its middle, as long names often share a start."""
    text = plain(name)
    keep, short = min(len(text) // 2, 60), text
    while inches(short) > width and keep:
        short, keep = f"{text[:keep]}…{text[-keep:]}", keep - 1
    return short


@cache
def _advance(character: str) -> float:
    """A character's width in ems, with a generous guess where another font will supply it."""
    font = font_manager.get_font(font_manager.findfont(font_manager.FontProperties(family=[_FONT])))
    if not font.get_char_index(ord(character)):
        return 1.25
    font.set_size(100, 72)
    return font.load_char(ord(character)).linearHoriAdvance / 65536 / 100
