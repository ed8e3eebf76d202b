"""The graph of dependent labels, the sizes of its factors, and the partitions that were tried."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import combinations

from dmlc.factors.structure import Edge, Factorization
from dmlc.models.model import Summary
from dmlc.report.charts.ring import LINE, Ring
from dmlc.report.charts.sheet import Chart, Sheet, dot, whole_numbers
from dmlc.report.charts.style import BLUE, FAINT, GREEN, MUTED, colour
from dmlc.report.text import counted

_LABELS, _EDGES, _SIZES = 60, 200, 15
_APART = 0.5
"""The gap between factors, as a share of a label's place."""


def factorization_charts(result: Factorization) -> Iterator[Chart]:
    labels = sum(map(len, result.factors))
    names = _drawn_labels(result)
    edges = [edge for edge in result.edges if names.issuperset(edge.labels)][:_EDGES]
    groups = [kept for factor in result.factors if (kept := [x for x in factor if x in names])]
    groups.sort(key=len, reverse=True)
    caption = (
        "A line joins labels that depend on each other given the features: thicker is stronger, "
        "and dashed is negative. Each colour is a factor, and grey labels stand alone."
        if edges
        else "No labels were found to depend on each other given the features."
    )
    if len(names) < labels or len(edges) < len(result.edges):
        caption += (
            f" Drawn: {len(names)} of {labels:,} labels and {len(edges):,} of "
            f"{counted(len(result.edges), 'edge')}, the most significant first."
        )
    yield Chart("Factor graph", caption, partial(_graph, groups, edges))
    if len(names) < labels:
        yield _sizes(result.factors)


def summary_charts(summary: Summary) -> Iterator[Chart]:
    if summary.trials:
        caption = (
            "Each was judged once, on held-out rows of the training data, so small gaps are luck."
        )
        yield Chart("Partitions of the labels that were tried", caption, partial(_trials, summary))
    yield _sizes(summary.factors)


def _drawn_labels(result: Factorization) -> set[str]:
    """The labels of the most significant edges, then lone labels while there is room."""
    names: set[str] = set()
    lone = [factor for factor in result.factors if len(factor) == 1]
    for labels in (*(edge.labels for edge in result.edges), *lone):
        if len(names.union(labels)) <= _LABELS:
            names.update(labels)
    return names


def _graph(groups: Sequence[Sequence[str]], edges: Sequence[Edge], sheet: Sheet) -> None:
    places: dict[str, float] = {}
    for number, group in enumerate(groups):
        for name in group:
            places[name] = len(places) + _APART * (number + 1) + 0.5
    slots = len(places) + _APART * len(groups)
    step = math.tau / slots
    spans = [((place - 0.46) * step, (place + 0.46) * step) for place in places.values()]
    ring = Ring(sheet, max(1.3, LINE / step), list(places), spans)
    colours = {
        name: colour(number) if len(group) > 1 else FAINT
        for number, group in enumerate(groups)
        for name in group
    }
    for name, span in zip(places, spans, strict=True):
        ring.band(span, colours[name])
    weights = [_weight(edge) for edge in edges]
    for edge, weight in zip(edges, weights, strict=True):
        width, negative = 0.6 + 2.6 * weight / max(weights), (edge.strength or 0) < 0
        for one, other in combinations(edge.labels, 2):
            ring.chord(places[one] * step, places[other] * step, colours[one], width, negative)


def _weight(edge: Edge) -> float:
    """Where a method measures no strength, significance stands in for it."""
    return abs(edge.strength or 0) or math.sqrt(min(max(-edge.log10_p, 1), 300))


def _sizes(factors: Sequence[Sequence[str]]) -> Chart:
    found = sorted(Counter(map(len, factors)).items(), reverse=True)
    sizes = found if len(found) <= _SIZES else [*found[: _SIZES - 1], found[-1]]

    def draw(sheet: Sheet) -> None:
        (axes,) = sheet.rows([f"{counted(count, 'factor')} of {size:,}" for size, count in sizes])
        axes.barh(range(len(sizes)), [size * count for size, count in sizes], 0.7, color=BLUE)
        axes.set_xlabel("labels in such factors")
        whole_numbers(axes.xaxis)

    caption = "The labels of a factor are predicted together."
    if len(sizes) < len(found):
        caption += f" Drawn: the smallest and the {_SIZES - 1} largest of {len(found)} sizes."
    return Chart("Factor sizes", caption, draw)


def _trials(summary: Summary, sheet: Sheet) -> None:
    looks = {True: dot(GREEN, "D"), False: dot(MUTED)}
    sheet.key({"chosen": looks[True], "tried": looks[False]})
    (axes,) = sheet.rows([f"{t.candidate}, {counted(t.factors, 'factor')}" for t in summary.trials])
    for place, trial in enumerate(summary.trials):
        axes.plot(trial.score, place, **looks[trial.chosen])
    axes.set(xlabel=summary.objective, xlim=(0, 1.1 * max(t.score for t in summary.trials) or 1))
