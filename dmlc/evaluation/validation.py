"""Cross-validation as two graphs: every fold's plans, then every fold's fits and tests."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from sklearn.base import clone

from dmlc.cluster import compute, gather
from dmlc.data.dataset import Dataset, require_dataset
from dmlc.data.shards import Sharding
from dmlc.errors import InputError, choose
from dmlc.evaluation.result import Estimate, Evaluation, Outcome, compare
from dmlc.folds import Split, split
from dmlc.imbalance.measures import minority
from dmlc.imbalance.profile import label_profile
from dmlc.metrics import METRICS, Figures, check_zero_division
from dmlc.models import make_models
from dmlc.models.classifier import Classifier
from dmlc.models.fitting import fit_plan
from dmlc.models.plan import Plan, Training
from dmlc.models.scoring import label_scores, measure
from dmlc.registry import OBJECTIVES
from dmlc.resampling import make_sampler, sampler_name
from dmlc.resampling.base import Sampler
from dmlc.results import figure

_ROWS_AT_ONCE = 200_000
"""Folds share a graph while their training rows add up to this, which bounds memory."""


@dataclass(frozen=True)
class _Configuration:
    """A model and a sampler, with the names that results give them."""

    name: str
    resample: str
    model: Classifier
    sampler: Sampler | None


@dataclass(frozen=True)
class _Case:
    """One configuration on one fold, ready to be planned."""

    model: Classifier
    training: Training
    sharding: Sharding
    test: Dataset


@dataclass(frozen=True)
class _Finding:
    figures: Figures
    rows_used: int
    plan: Plan


def evaluate(
    data: Dataset,
    models: Any = "auto",
    resample: Any = None,
    *,
    folds: int = 5,
    repeats: int = 1,
    stratify: bool = False,
    time: str | None = None,
    objective: str | None = None,
    estimator: Any = None,
    zero_division: int = 0,
    shard_rows: int | None = None,
    max_shards: int | None = None,
    seed: int = 0,
) -> Evaluation:
    """Cross-validate every model with every resampler. Computes; the client holds summaries only.

    Both are names or objects, alone or in lists. Encoding, resampling, factors and thresholds are
    fitted inside each training fold, and test rows are never resampled. `zero_division` is the F1
    of a label with no true and no predicted positive: 0 as in scikit-learn, or 1 as in MULAN.
    `seed` decides the folds and all training, whatever a model's own `random_state`.
    """
    _check(data)
    check_zero_division(zero_division)
    models, methods = _as_list(models), _as_list(resample)
    if not models or not methods:
        raise InputError("name at least one model and one resampler, which may be none")
    classifiers = make_models(
        models,
        objective=objective,
        estimator=estimator,
        shard_rows=shard_rows,
        max_shards=max_shards,
    )
    metric = choose("objective", classifiers[0].objective, OBJECTIVES)
    configurations = _configurations(classifiers, methods, seed)
    data = data.cached()
    counts = data.label_counts
    rare = minority(counts.counts)
    splits = split(data, folds, repeats, stratified=stratify, time=time, seed=seed)
    profiles = [label_profile(each.train) for each in splits]
    cases = (case for each in splits for case in _cases(each, configurations, seed))
    findings = [found for wave in _waves(cases) for found in _run(wave, rare, zero_division, seed)]

    test_ratio = float(
        np.mean([f.figures.rows for f in findings]) / np.mean([p.rows for p in profiles])
    )
    outcomes = [
        _outcome(each, findings[place :: len(configurations)], data, rare, test_ratio)
        for place, each in enumerate(configurations)
    ]
    imbalance = {
        name: figure(
            np.mean(np.array([getattr(profile, name) for profile in profiles], np.float64))
        )
        for name in ("mean_ir", "max_ir", "scumble")
    }
    return Evaluation(
        counts.rows, folds, repeats, metric, outcomes, compare(outcomes, test_ratio), imbalance
    )


def _check(data: Dataset) -> None:
    require_dataset("evaluate", data)
    if data.is_resampled:
        raise InputError(
            "this data is already resampled, so its twins would leak across folds; "
            "evaluate the original data with --resample"
        )


def _as_list(value: Any) -> list[Any]:
    if isinstance(value, str):
        return value.split(",")
    return list(value) if isinstance(value, list | tuple) else [value]


def _configurations(
    models: Sequence[Classifier], methods: Sequence[Any], seed: int
) -> list[_Configuration]:
    """A model's own resampler stands in for none. Equal names are numbered from the second."""
    seen: Counter[tuple[str, str]] = Counter()
    configurations = []
    for method in methods:
        shared = make_sampler(method, seed)
        for model in models:
            resample = sampler_name(method if shared else model.resample)
            seen[model.name, resample] += 1
            number = seen[model.name, resample]
            name = f"{model.name} ({number})" if number > 1 else model.name
            sampler = shared or make_sampler(model.resample, seed)
            configurations.append(_Configuration(name, resample, model, sampler))
    return configurations


def _cases(fold: Split, configurations: Sequence[_Configuration], seed: int) -> Iterator[_Case]:
    """Models with the same sampler share the fold's resampled rows."""
    plain = Training.of(fold.train, seed)
    resampled = cache(lambda sampler: plain.resampled(sampler and clone(sampler)))
    for each in configurations:
        training = resampled(each.sampler)
        yield _Case(each.model, training, each.model.sharding(training), fold.test)


def _waves(cases: Iterator[_Case]) -> Iterator[list[_Case]]:
    wave: list[_Case] = []
    load = 0.0
    for case in cases:
        rows, coder = case.training.rows.data.label_counts.rows, case.training.rows.coder
        wave.append(case)
        load += rows / coder.fitting_rows(_ROWS_AT_ONCE)
        if load >= 1:
            yield wave
            wave, load = [], 0
    if wave:
        yield wave


def _run(wave: Sequence[_Case], rare: np.ndarray, zero_division: int, seed: int) -> list[_Finding]:
    plans = compute("Planning folds", *(case.model.plan(case.training) for case in wave))
    graphs = []
    for case, plan in zip(wave, plans, strict=True):
        coder = case.training.rows.coder
        shards, used = case.training.rows.shards(case.sharding)
        predictor = fit_plan(plan, shards, seed)
        graphs.append(
            gather(
                measure(case.test, coder.encoder, coder.labels, predictor, rare, zero_division),
                used,
            )
        )
    found = compute("Training and testing folds", *graphs)
    return [
        _Finding(figures, used, plan) for (figures, used), plan in zip(found, plans, strict=True)
    ]


def _outcome(
    configuration: _Configuration,
    folds: Sequence[_Finding],
    data: Dataset,
    rare: np.ndarray,
    test_ratio: float,
) -> Outcome:
    figures, counts = [fold.figures for fold in folds], data.label_counts
    return Outcome(
        configuration.name,
        configuration.resample,
        {
            name: Estimate.of([each.overall[name] for each in figures], test_ratio)
            for name in METRICS
        },
        label_scores(counts.names.to_pylist(), counts.counts, rare, figures),
        factors=[sum(map(len, fold.plan.bundles)) for fold in folds],
        chosen=[trial.candidate for fold in folds for trial in fold.plan.trials if trial.chosen],
        rows_used=[fold.rows_used for fold in folds],
    )
