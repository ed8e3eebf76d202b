"""What cross-validation found, and how sure its comparisons are."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from itertools import combinations
from typing import Any

import numpy as np
from scipy.special import stdtrit

from dmlc.metrics import LOSSES, METRICS
from dmlc.models.scoring import LabelScore
from dmlc.results import Result, figure


@dataclass(frozen=True)
class Estimate:
    """A mean over folds, with a 95% interval that allows for their overlapping training rows.

    The variance is widened by the ratio of test to training rows (Nadeau and Bengio 2003).
    """

    mean: float | None
    std: float | None
    low: float | None
    high: float | None
    folds: list[float | None]

    @classmethod
    def of(cls, values: Sequence[float | None], test_ratio: float) -> "Estimate":
        folds = np.array(values, np.float64)
        known = folds[np.isfinite(folds)]
        mean = known.mean() if len(known) else np.nan
        std = known.std(ddof=1) if len(known) > 1 else np.nan
        margin = stdtrit(len(known) - 1, 0.975) * std * np.sqrt(1 / max(1, len(known)) + test_ratio)
        return cls(
            figure(mean),
            figure(std),
            figure(mean - margin),
            figure(mean + margin),
            list(map(figure, folds)),
        )


@dataclass(frozen=True)
class Outcome:
    """One configuration's results. `factors` and `chosen` (by `auto`) have an entry a fold."""

    model: str
    resample: str
    metrics: dict[str, Estimate]
    labels: list[LabelScore]
    factors: list[int]
    chosen: list[str]
    rows_used: list[int]

    @property
    def name(self) -> str:
        return self.model if self.resample == "none" else f"{self.model} + {self.resample}"


@dataclass(frozen=True)
class Comparison:
    """The paired differences, fold by fold, of configuration `first` less `second`."""

    first: str
    second: str
    differences: dict[str, Estimate]

    def winner(self, metric: str) -> str | None:
        """The better of the two, if the interval leaves no doubt."""
        gap = self.differences[metric]
        if gap.low is None or gap.high is None or gap.low <= 0 <= gap.high:
            return None
        return self.first if (gap.low > 0) != (metric in LOSSES) else self.second


def compare(outcomes: Sequence[Outcome], test_ratio: float) -> list[Comparison]:
    def gaps(first: Outcome, second: Outcome, metric: str) -> Estimate:
        one, other = (np.array(each.metrics[metric].folds, np.float64) for each in (first, second))
        return Estimate.of((one - other).tolist(), test_ratio)

    return [
        Comparison(later.name, earlier.name, {name: gaps(later, earlier, name) for name in METRICS})
        for earlier, later in combinations(outcomes, 2)
    ]


@dataclass(frozen=True, repr=False)
class Evaluation(Result):
    """Cross-validated results. `metric` is the objective's, by which `best` is judged.

    `training_folds` holds the imbalance of the training folds before resampling, as means.
    """

    rows: int
    folds: int
    repeats: int
    metric: str
    results: list[Outcome]
    comparisons: list[Comparison]
    training_folds: dict[str, float | None]

    @property
    def best(self) -> Outcome:
        pick = min if self.metric in LOSSES else max
        return pick(self.results, key=lambda outcome: outcome.metrics[self.metric].mean or 0)

    def headline(self) -> str:
        return (
            f"{self.folds} folds x {self.repeats} on {self.rows:,} rows: the best {self.metric} is "
            f"{self.best.metrics[self.metric].mean:.4f}, by {self.best.name}"
        )

    def records(self) -> list[dict[str, Any]]:
        return [
            {"model": each.model, "resample": each.resample}
            | {name: e.mean for name, e in each.metrics.items()}
            for each in self.results
        ]

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)
