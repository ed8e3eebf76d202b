"""The tables of each kind of result, which the terminal and the page both render."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from dmlc.report.kinds import kind_of
from dmlc.report.ranking import MAIN_METRICS, best_mean, by_count
from dmlc.report.text import shown
from dmlc.results import Result

if TYPE_CHECKING:
    from dmlc.evaluation.result import Comparison, Evaluation
    from dmlc.factors.structure import Factorization
    from dmlc.imbalance.result import Profile
    from dmlc.models.model import Summary
    from dmlc.models.scoring import LabelScore, Scores
    from dmlc.resampling.result import Rebalancing


@dataclass(frozen=True)
class Figures:
    """Numbers that are already text. `marked` ones stand out, and say why in the text too."""

    text: str
    marked: bool = False

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True)
class Table:
    """Rows of values. If too long it loses its end, or with `both_ends` its middle."""

    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[Any]]
    note: str = ""
    both_ends: bool = False

    def cut(self, most: int) -> list[Sequence[Any]]:
        if len(self.rows) <= most or not self.both_ends:
            return list(self.rows[:most])
        gap = [Figures("...")] * len(self.columns)
        return [*self.rows[: most - most // 2], gap, *self.rows[-(most // 2) :]]

    def notes(self, most: int) -> list[str]:
        cut = f"{most:,} of {len(self.rows):,} shown; --json has them all."
        return list(filter(None, [cut * (len(self.rows) > most), self.note]))

    def numeric(self) -> list[bool]:
        """Which columns are aligned to the right."""
        return [
            not any(isinstance(row[place], str | list | tuple | dict) for row in self.rows)
            for place in range(len(self.columns))
        ]


def tables(result: Result) -> list[Table]:
    make = _MAKERS.get(kind_of(result, _MAKERS), _records)
    return [table for table in make(result) if table.rows]


def toy_table(runs: Mapping[str, Any]) -> Table:
    """Runs of the toy problem side by side, by step name."""
    models = list(dict.fromkeys(model for run in runs.values() for model in run.accuracy))
    rows = [
        (step, run.factor_sizes, run.rows, run.distributions, *map(run.accuracy.get, models))
        for step, run in runs.items()
    ]
    return Table("Subset accuracy", ("step", "factors", "rows", "distributions", *models), rows)


def marked(value: Any) -> bool:
    return isinstance(value, Figures) and value.marked


def _records(result: Result) -> Iterator[Table]:
    records = result.records()
    columns = list(dict.fromkeys(key for record in records for key in record))
    yield Table("", columns, [list(map(record.get, columns)) for record in records])


def _profile(profile: Profile) -> Iterator[Table]:
    measures = {
        "cardinality": profile.cardinality,
        "density": _as(profile.density, ".3g"),
        "MeanIR": _as(profile.mean_ir),
        "MaxIR": _as(profile.max_ir),
        "SCUMBLE": profile.scumble,
        "SCUMBLE CV": profile.scumble_cv,
        "TCS": _as(profile.tcs),
    }
    yield Table("Imbalance", list(measures), [list(measures.values())])
    rows = [
        (x.name, x.count, _as(x.count / profile.rows, ".2%"), _as(x.irlbl), x.scumble, _kind(x))
        for x in by_count(profile.labels)
    ]
    columns = ("label", "rows", "share", "IRLbl", "SCUMBLE", "kind")
    note = "IRLbl is the largest count over the label's own; above MeanIR, it is a minority label."
    yield Table("Labels", columns, rows, note, both_ends=True)


def _as(value: float | None, form: str = ",.2f") -> Figures | None:
    return None if value is None else Figures(format(value, form))


def _kind(label: Any) -> str:
    return "minority" if label.minority else "majority" if label.count else "absent"


def _rebalancing(result: Rebalancing) -> Iterator[Table]:
    yield from _records(result)
    after = {label.name: label for label in result.after.labels}
    rows = [
        (x.name, x.count, new.count if new else 0, x.scumble, new and new.scumble, _kind(x))
        for x in by_count(result.before.labels)
        for new in [after.get(x.name)]
    ]
    columns = ("label", "rows before", "rows after", "SCUMBLE before", "SCUMBLE after", "kind")
    yield Table("Labels", columns, rows, both_ends=True)
    unseen = [(name,) for name in result.unseen_labels]
    yield Table("Not in the saved profile, so counted as its rarest", ("label",), unseen)


def _factorization(result: Factorization) -> Iterator[Table]:
    yield _factors(result, "features")
    rows = [(edge.labels, _p_value(edge.log10_p), edge.strength) for edge in result.edges]
    note = "Strength is the correlation that is left once the features are accounted for."
    measured = any(edge.strength is not None for edge in result.edges)
    yield Table("Strongest edges", ("labels", "p-value", "strength"), rows, note * measured)
    yield Table("Markov boundaries", ("label", "features"), list((result.boundaries or {}).items()))


def _factors(result: Factorization | Summary, *more: str) -> Table:
    records = sorted(result.records(), key=lambda record: -len(record["labels"]))
    rows = [(r["factor"], len(r["labels"]), r["labels"], *map(r.get, more)) for r in records]
    columns = ("factor", "size", "labels", *(f"main {name}" for name in more))
    return Table("Factors, largest first", columns, rows)


def _p_value(log10_p: float) -> Figures:
    """From the logarithm, because the value itself may have underflowed."""
    if not math.isfinite(log10_p):
        return Figures("0")
    mantissa, carry = f"{10 ** (log10_p % 1):.1e}".split("e")
    return Figures(f"{mantissa}e{math.floor(log10_p) + int(carry)}")


def _summary(summary: Summary) -> Iterator[Table]:
    rows = [(t.candidate, t.factors, _starred(shown(t.score), t.chosen)) for t in summary.trials]
    note = "* chosen, on held-out rows of the training data."
    yield Table("Partitions tried", ("candidate", "factors", summary.objective), rows, note)
    yield _factors(summary)


def _starred(text: str, best: bool) -> Figures:
    return Figures(f"* {text}" if best else text, best)


def _scores(scores: Scores) -> Iterator[Table]:
    yield Table("Metrics", ("metric", "value"), list(scores.metrics.items()))
    yield _label_scores("Labels", scores.labels)


def _label_scores(title: str, labels: Sequence[LabelScore]) -> Table:
    rows = [
        (x.name, x.count, x.precision, x.recall, x.f1, x.auc, _kind(x)) for x in by_count(labels)
    ]
    columns = ("label", "rows", "precision", "recall", "F1", "AUC", "kind")
    note = "A label with no precision was never predicted."
    return Table(title, columns, rows, note * any(x.precision is None for x in labels), True)


def _evaluation(result: Evaluation) -> Iterator[Table]:
    others = [name for name in result.best.metrics if name not in MAIN_METRICS]
    note = "Mean ± standard deviation over folds; * is the best. A loss is better when lower."
    yield _means("Main metrics", result, MAIN_METRICS, note, spread=True)
    yield _means("Other metrics", result, others, "", spread=False)
    best = result.best.name
    pairs = sorted(result.comparisons, key=lambda pair: best not in (pair.first, pair.second))
    rows = [(f"{p.first} vs {p.second}", *(_gap(p, m) for m in MAIN_METRICS)) for p in pairs]
    note = "The first less the second, fold by fold. Unclear: the 95% interval includes 0."
    yield Table("Differences", ("pair", *MAIN_METRICS), rows, note)
    yield _label_scores(f"Labels, by {best}", result.best.labels)


def _means(title: str, result: Evaluation, names: Sequence[str], note: str, spread: bool) -> Table:
    best = {name: best_mean(result, name) for name in names}
    rows = []
    for outcome in result.results:
        cells = []
        for name in names:
            mean, std = outcome.metrics[name].mean, outcome.metrics[name].std
            text = shown(mean) + (f" ± {shown(std)}" if spread and std is not None else "")
            cells.append(_starred(text, mean is not None and mean == best[name]))
        rows.append((outcome.name, *cells))
    return Table(title, ("model", *names), rows, note)


def _gap(pair: Comparison, metric: str) -> Figures | None:
    mean, winner = pair.differences[metric].mean, pair.winner(metric)
    verdict = {None: "unclear", pair.first: "better", pair.second: "worse"}[winner]
    return None if mean is None else Figures(f"{verdict} {mean:+.4f}", winner is not None)


_MAKERS: dict[str, Any] = {
    "Profile": _profile,
    "Rebalancing": _rebalancing,
    "Factorization": _factorization,
    "Summary": _summary,
    "Scores": _scores,
    "Evaluation": _evaluation,
}
