"""How well models did: against each other, label by label, and by the size of the sample."""

import math
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import cycle

from matplotlib.axes import Axes

from dmlc.evaluation.result import Estimate, Evaluation
from dmlc.evaluation.toy import ToyResult
from dmlc.metrics import LOSSES
from dmlc.models.scoring import LabelScore, Scores
from dmlc.report.charts.sheet import Chart, Sheet, count_axis, dot
from dmlc.report.charts.style import BLUE, FAINT, GREEN, INK, MUTED, ORANGE, colour
from dmlc.report.ranking import MAIN_METRICS, against_best, best_mean, by_count

_NAMED, _POINTS, _ACROSS = 30, 1000, 3


def evaluation_charts(result: Evaluation) -> Iterator[Chart]:
    yield Chart(
        "Models compared",
        "Means over the folds, with 95% intervals that allow for their shared training rows. "
        "A loss is better when lower.",
        partial(_means, result),
    )
    if result.comparisons:
        yield Chart(
            f"Differences from {result.best.name}",
            f"Paired fold by fold with the best by {result.metric}, with 95% intervals. "
            "An interval that crosses 0 is no evidence of a difference.",
            partial(_differences, result),
        )
    yield from _label_scores(f"Each label, by {result.best.name}", result.best.labels)


def scores_charts(scores: Scores) -> Iterator[Chart]:
    return _label_scores("Each label", scores.labels)


def toy_charts(results: Sequence[ToyResult]) -> Iterator[Chart]:
    yield Chart(
        "Accuracy by training rows",
        "One panel for each true structure, named by the sizes of its factors. No rule can beat "
        "the optimum.",
        partial(_curves, results),
    )


def _metric_panels(result: Evaluation, names: Sequence[str], sheet: Sheet) -> dict[str, Axes]:
    metrics = list(dict.fromkeys([result.metric, *MAIN_METRICS]))[: len(MAIN_METRICS)]
    return dict(zip(metrics, sheet.rows(names, metrics), strict=True))


def _means(result: Evaluation, sheet: Sheet) -> None:
    looks = {True: dot(GREEN, "D"), False: dot(MUTED)}
    sheet.key({"best mean": looks[True], "others": looks[False]})
    names = [outcome.name for outcome in result.results]
    for metric, axes in _metric_panels(result, names, sheet).items():
        best = best_mean(result, metric)
        for place, outcome in enumerate(result.results):
            estimate = outcome.metrics[metric]
            _interval(axes, place, estimate, 1, looks[estimate.mean == best])
        low, high = axes.get_xlim()
        axes.set_xlim(max(low, 0), min(high, 1))
        sheet.space_ticks(axes)


def _differences(result: Evaluation, sheet: Sheet) -> None:
    better, worse, unclear = dot(GREEN, "D"), dot(ORANGE, "s"), dot(MUTED)
    sheet.key({"clearly better": better, "clearly worse": worse, "unclear": unclear})
    pairs = against_best(result)
    for metric, axes in _metric_panels(result, list(pairs), sheet).items():
        axes.axvline(0, color=INK, linewidth=0.8)
        axes.set_xlabel("lower is better" if metric in LOSSES else "higher is better")
        for place, (name, pair) in enumerate(pairs.items()):
            look = {None: unclear, name: better}.get(pair.winner(metric), worse)
            _interval(axes, place, pair.differences[metric], 1 if pair.first == name else -1, look)
        sheet.space_ticks(axes)


def _interval(axes: Axes, place: int, estimate: Estimate, sign: int, look: dict) -> None:
    if estimate.low is not None and estimate.high is not None:
        axes.plot([sign * estimate.low, sign * estimate.high], [place] * 2, color=look["color"])
    if estimate.mean is not None:
        axes.plot(sign * estimate.mean, place, **look)


def _label_scores(title: str, labels: Sequence[LabelScore]) -> Iterator[Chart]:
    present = [label for label in by_count(labels) if label.count]
    if len(present) > _NAMED:
        drawn = present[:: math.ceil(len(present) / _POINTS)]
        caption = "A point is a label. High AUC with low F1 means good ranking but timid decisions."
        if len(drawn) < len(present):
            caption += f" Drawn: {len(drawn):,} of {len(present):,} labels, evenly by frequency."
        yield Chart(title, caption, partial(_by_frequency, drawn))
    elif present:
        caption = "The most frequent first. A label that was never predicted has no precision."
        yield Chart(title, caption, partial(_by_name, present))


def _by_name(labels: Sequence[LabelScore], sheet: Sheet) -> None:
    sheet.key({"majority": dot(BLUE), "minority": dot(ORANGE)})
    titles = ["precision", "recall", "F1", "AUC"]
    for axes, title in zip(sheet.rows([x.name for x in labels], titles), titles, strict=True):
        values = _score_points(axes, labels, title, range(len(labels)), upright=False)
        axes.hlines(range(len(labels)), 0, [v or 0 for v in values], color=FAINT, linewidth=0.8)
        axes.set(xlim=(0, 1), xticks=[0, 0.5, 1])


def _by_frequency(labels: Sequence[LabelScore], sheet: Sheet) -> None:
    sheet.key({"majority": dot(BLUE), "minority": dot(ORANGE)})
    titles, counts = ["F1", "AUC"], [label.count for label in labels]
    for axes, title in zip(sheet.panels(2.4, titles, left=0.5), titles, strict=True):
        _score_points(axes, labels, title, counts, upright=True)
        count_axis(axes.xaxis, counts[-1], counts[0])
        axes.set(xlabel="rows with the label", ylim=(-0.04, 1.04))


def _score_points(
    axes: Axes, labels: Sequence[LabelScore], score: str, places: Sequence[int], upright: bool
) -> list[float | None]:
    values = [getattr(label, score.lower()) for label in labels]
    look = {"markersize": 4, "alpha": 0.55, "markeredgewidth": 0} if upright else {"markersize": 5}
    for rare, tint in ((False, BLUE), (True, ORANGE)):
        chosen = [i for i, x in enumerate(labels) if x.minority == rare and values[i] is not None]
        along, scores = [places[i] for i in chosen], [values[i] for i in chosen]
        axes.plot(*((along, scores) if upright else (scores, along)), **dot(tint, **look))
    return values


def _curves(results: Sequence[ToyResult], sheet: Sheet) -> None:
    models = dict.fromkeys(name for each in results for name in each.accuracy if name != "optimum")
    looks: dict[str, dict] = {
        name: {"color": colour(number), "marker": marker, "markersize": 4}
        for number, (name, marker) in enumerate(zip(models, cycle("osD^v")))
    } | {"optimum": {"color": INK, "linestyle": "--", "linewidth": 1, "marker": "_"}}
    sheet.key(looks)
    structures: dict[str, list[ToyResult]] = {}
    for result in results:
        structures.setdefault(" + ".join(map(str, result.factor_sizes)), []).append(result)
    names, sizes = list(structures), [result.rows for result in results]
    top = 1.08 * max(max(result.accuracy.values()) for result in results)
    across = min(_ACROSS, len(names))
    for start in range(0, len(names), across):
        titles = (names[start:] + [""] * across)[:across]
        panels = sheet.panels(1.9, titles)
        panels[0].set_ylabel("subset accuracy")
        for axes, title in zip(panels, titles, strict=True):
            axes.set(visible=bool(title), xlabel="training rows", ylim=(0, top))
            count_axis(axes.xaxis, min(sizes), max(sizes))
            for name, look in looks.items():
                runs = (each for each in structures.get(title, []) if name in each.accuracy)
                axes.plot(
                    *zip(*sorted((r.rows, r.accuracy[name]) for r in runs), strict=True), **look
                )
