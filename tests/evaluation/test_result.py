"""Intervals and paired comparisons."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from dmlc.evaluation.result import Estimate, Evaluation, Outcome, compare
from dmlc.metrics import METRICS


def outcome(model, values):
    return Outcome(model, "none", dict.fromkeys(METRICS, Estimate.of(values, 0.25)), [], [], [], [])


@given(st.integers(2, 10), st.integers(1, 5))
def test_the_interval_is_the_usual_one_widened_as_by_nadeau_and_bengio(folds, repeats):
    values = np.random.default_rng(folds).random(folds * repeats)
    widening = np.sqrt(1 + len(values) / (folds - 1))
    expected = stats.t.interval(0.95, len(values) - 1, values.mean(), stats.sem(values) * widening)
    found = Estimate.of(values.tolist(), 1 / (folds - 1))
    assert (found.low, found.high) == pytest.approx(expected)
    assert (found.mean, found.std) == pytest.approx((values.mean(), stats.tstd(values)))


def test_figures_that_do_not_exist_are_none():
    assert Estimate.of([0.5, np.nan], 1) == Estimate(0.5, None, None, None, [0.5, None])
    assert Estimate.of([None], 1) == Estimate(None, None, None, None, [None])


def test_a_small_but_steady_gap_wins_and_a_large_unsteady_one_does_not():
    base = np.array([0.2, 0.5, 0.8, 0.4, 0.6])
    steady, unsteady = base + np.linspace(0.01, 0.012, 5), base[::-1] + 0.05
    outcomes = [outcome("base", base), outcome("steady", steady), outcome("unsteady", unsteady)]
    sure, unsure, _ = compare(outcomes, 0.25)
    assert sure.differences["macro_f1"].mean == pytest.approx(0.011)
    assert (sure.winner("macro_f1"), sure.winner("hamming_loss")) == ("steady", "base")
    assert unsure.winner("macro_f1") is None


@pytest.mark.parametrize(("metric", "best"), [("macro_f1", "high"), ("hamming_loss", "low")])
def test_the_best_has_the_highest_score_or_the_lowest_loss(metric, best):
    outcomes = [outcome("low", [0.1, 0.2]), outcome("high", [0.3, 0.4])]
    assert Evaluation(10, 2, 1, metric, outcomes, [], {}).best.model == best
