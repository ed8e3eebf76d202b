"""What comes first, and what counts as best, wherever a result is shown."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from dmlc.evaluation.result import Comparison, Evaluation
    from dmlc.imbalance.result import LabelProfile, Profile
    from dmlc.models.scoring import LabelScore

Label = TypeVar("Label", "LabelProfile", "LabelScore")

MAIN_METRICS = ("subset_accuracy", "hamming_loss", "macro_f1", "micro_f1")


def by_count(labels: Iterable[Label]) -> list[Label]:
    return sorted(labels, key=lambda label: -label.count)


def most_entangled(profile: Profile) -> list[LabelProfile]:
    """The labels that occur, minority first, by SCUMBLE summed over their rows."""
    present = (label for label in profile.labels if label.count)
    return sorted(
        present, key=lambda label: (not label.minority, -(label.scumble or 0) * label.count)
    )


def minority_cut(profile: Profile) -> float | None:
    """The count below which a label's IRLbl is above MeanIR."""
    if profile.mean_ir is None:
        return None
    return max(label.count for label in profile.labels) / profile.mean_ir


def best_mean(evaluation: Evaluation, metric: str) -> float | None:
    """None unless some configuration did worse."""
    from dmlc.metrics import LOSSES  # loads numba, which an evaluation has done already

    means = {m for each in evaluation.results if (m := each.metrics[metric].mean) is not None}
    return (min if metric in LOSSES else max)(means) if len(means) > 1 else None


def against_best(evaluation: Evaluation) -> dict[str, Comparison]:
    """Each other configuration's comparison with the best one, in whichever order it was made."""
    best = evaluation.best.name
    return {
        pair.second if pair.first == best else pair.first: pair
        for pair in evaluation.comparisons
        if best in (pair.first, pair.second)
    }
