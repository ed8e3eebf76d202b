"""What the numbers of a result suggest, in plain words."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from dmlc.report.kinds import kind_of
from dmlc.report.ranking import against_best, by_count
from dmlc.report.text import counted, some
from dmlc.results import Result

if TYPE_CHECKING:
    from dmlc.evaluation.result import Evaluation
    from dmlc.factors.structure import Factorization
    from dmlc.imbalance.result import Profile
    from dmlc.models.model import Summary
    from dmlc.models.scoring import LabelScore, Scores
    from dmlc.resampling.result import Rebalancing

HIGH_SCUMBLE = 0.1
"""Charte et al. (2015) found REMEDIAL of use only above this."""
HIGH_MEAN_IR = 1.5
FEW_ROWS = 10
_EXAMPLES, _HOPELESS = 4, 0.01


@dataclass(frozen=True)
class Advice:
    """A finding, what follows from it, and any option to try."""

    finding: str
    meaning: str
    option: str = ""
    warning: bool = False


def advise(result: Result) -> list[Advice]:
    adviser = _ADVISERS.get(kind_of(result, _ADVISERS))
    return list(adviser(result)) if adviser else []


def _profile(profile: Profile) -> Iterator[Advice]:
    if profile.scumble > HIGH_SCUMBLE:
        yield Advice(
            f"Rare labels share rows with common ones: SCUMBLE is {profile.scumble:.3f}.",
            f"Above {HIGH_SCUMBLE}, cloning or deleting rows moves both kinds at once. REMEDIAL "
            "splits such rows; evaluate whether that helps before adopting it.",
            "--resample none,remedial",
        )
    else:
        yield _needless_remedial(profile.scumble, warning=False)
        if profile.mean_ir is not None and profile.mean_ir > HIGH_MEAN_IR:
            yield Advice(
                f"The labels are imbalanced: MeanIR is {profile.mean_ir:,.1f}.",
                "As SCUMBLE is low, plain oversampling can reach the rare labels. Evaluate it.",
                "--resample none,ml-ros",
            )
    if scarce := [label.name for label in profile.labels if label.count < FEW_ROWS]:
        yield Advice(
            f"Labels in fewer than {FEW_ROWS} rows: {len(scarce):,} of {len(profile.labels):,}.",
            f"That is too few to learn or to test {some(scarce, _EXAMPLES)}, and the rarest labels "
            "inflate MeanIR. Collect more rows, or leave them out.",
            f"--min-label-count {FEW_ROWS}",
            warning=True,
        )


def _needless_remedial(scumble: float, warning: bool) -> Advice:
    return Advice(
        f"REMEDIAL is unlikely to help: SCUMBLE is only {scumble:.3f}.",
        f"Few rows mix rare and common labels. Its authors advise against it below {HIGH_SCUMBLE}.",
        warning=warning,
    )


def _rebalancing(result: Rebalancing) -> Iterator[Advice]:
    before, after = result.before, result.after
    if "remedial" in result.method and before.scumble <= HIGH_SCUMBLE:
        yield _needless_remedial(before.scumble, warning=True)
    if result.unseen_labels:
        yield Advice(
            f"The saved profile lacks {counted(len(result.unseen_labels), 'label')} of this data.",
            f"It counted {some(result.unseen_labels, _EXAMPLES)} as its rarest. Profile the lake "
            "again to bring the thresholds up to date.",
            warning=True,
        )
    yield Advice(
        f"Resampling changed the number of rows by {after.rows / before.rows - 1:+.1%}.",
        "Better balance need not give a better model. Evaluate on the original data, so that only "
        "training folds are resampled.",
        f"--resample none,{result.method}",
    )


def _factorization(result: Factorization) -> Iterator[Advice]:
    sizes = [len(factor) for factor in result.factors]
    if max(sizes) == 1:
        yield Advice(
            "No label was found to depend on another, given the features.",
            "One classifier a label should do, though a weak dependence can hide in few rows.",
            "--model br",
        )
    elif len(sizes) == 1:
        yield Advice(
            "All labels form one factor.",
            "To get whole labelsets right, predict them together, as the label powerset does.",
            "--model lp,auto",
        )
    else:
        joint = [size for size in sizes if size > 1]
        yield Advice(
            f"{sum(joint):,} of the {sum(sizes):,} labels depend on others, "
            f"in {counted(len(joint), 'group')}.",
            "Predicting each group together can raise subset accuracy; Hamming loss gains little.",
            "--model br,lp,auto",
        )


def _summary(summary: Summary) -> Iterator[Advice]:
    if summary.rows_used < summary.rows:
        yield Advice(
            f"Training used {summary.rows_used:,} of {summary.rows:,} rows.",
            "More shards use more of the data, for more time and a larger model.",
            "--max-shards",
        )


def _scores(scores: Scores) -> Iterator[Advice]:
    return _never_predicted(scores.labels, "The model", tuned=False)


def _never_predicted(labels: Sequence[LabelScore], model: str, tuned: bool) -> Iterator[Advice]:
    missed = [label.name for label in by_count(labels) if label.count and label.precision is None]
    if missed:
        remedy = (
            "Thresholds were tuned for them already, so they need more rows or better features."
            if tuned
            else "If rare labels matter, train for macro F1, which learns a threshold for each."
        )
        yield Advice(
            f"{model} never predicts {len(missed):,} of the {len(labels):,} labels.",
            f"It misses {some(missed, _EXAMPLES)}. {remedy}",
            f"--min-label-count {FEW_ROWS}" if tuned else "--objective macro-f1",
            warning=True,
        )


def _evaluation(result: Evaluation) -> Iterator[Advice]:
    best, metric, pairs = result.best.name, result.metric, against_best(result)
    if metric == "subset_accuracy" and (result.best.metrics[metric].mean or 0) < _HOPELESS:
        yield Advice(
            f"No model gets {_HOPELESS:.0%} of whole labelsets right.",
            "Subset accuracy says little about such data. Train for, and judge by, an F1.",
            "--objective micro-f1",
            warning=True,
        )
    beaten = [name for name, pair in pairs.items() if pair.winner(metric) == best]
    if beaten:
        yield Advice(
            f"{best} is clearly better than {some(beaten, _EXAMPLES)} on {metric}.",
            "The 95% interval of the paired difference leaves out 0. Intervals are not adjusted "
            "for the number of comparisons.",
        )
    if level := [name for name in pairs if name not in beaten]:
        yield Advice(
            f"{best} is not clearly better than {some(level, _EXAMPLES)} on {metric}.",
            "A difference within its interval is no evidence. Prefer the simpler or faster one, "
            "or narrow the intervals with more folds and repeats.",
            f"--folds {max(5, result.folds)} --repeats {result.repeats + 2}",
        )
    scumble = result.training_folds.get("scumble")
    remedial = any("remedial" in outcome.resample for outcome in result.results)
    if remedial and scumble is not None and scumble <= HIGH_SCUMBLE:
        yield _needless_remedial(scumble, warning=True)
    yield from _never_predicted(result.best.labels, best, tuned=metric == "macro_f1")


_ADVISERS: dict[str, Any] = {
    "Profile": _profile,
    "Rebalancing": _rebalancing,
    "Factorization": _factorization,
    "Summary": _summary,
    "Scores": _scores,
    "Evaluation": _evaluation,
}
