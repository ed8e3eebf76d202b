"""Every metric against scikit-learn's, however the rows are cut."""

from functools import reduce

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array
from sklearn import metrics as sk

from dmlc import metrics
from dmlc.metrics import METRICS, Tally
from tests.helpers import cuts, split


def tally(Y, predicted, scores, at=()):
    parts = zip(split(Y, at), split(predicted, at), split(scores, at), strict=True)
    return reduce(Tally.merge, (Tally.of(csr_array(y), csr_array(p), s) for y, p, s in parts))


@st.composite
def predictions(draw):
    """Labels that are never, sometimes or always set, and scores with few or many ties."""
    random = np.random.default_rng(draw(st.integers(0, 1000)))
    shape = draw(st.sampled_from([1, 5, 60])), draw(st.integers(2, 7))
    rates = random.choice([0, 0.1, 0.5, 1], shape[1], p=[0.2, 0.3, 0.4, 0.1])
    Y, predicted = (random.random((2, *shape)) < rates).astype(np.int8)
    return Y, predicted, random.random(shape).round(draw(st.integers(0, 6))).astype(np.float32)


@pytest.mark.parametrize("zero_division", [0, 1])
@given(predictions(), cuts)
def test_every_metric_is_scikit_learns_for_any_partitioning(zero_division, drawn, at):
    Y, predicted, scores = drawn
    rare = np.arange(Y.shape[1]) % 2 == 1
    rule = {"zero_division": zero_division}
    label_f1 = sk.f1_score(Y, predicted, average=None, **rule)
    auc = [sk.roc_auc_score(y, s) for y, s in zip(Y.T, scores.T, strict=True) if y.std()]
    expected = {
        "subset_accuracy": sk.accuracy_score(Y, predicted),
        "hamming_loss": sk.hamming_loss(Y, predicted),
        "macro_f1": sk.f1_score(Y, predicted, average="macro", **rule),
        "micro_f1": sk.f1_score(Y, predicted, average="micro", **rule),
        "minority_f1": label_f1[rare].mean(),
        "example_f1": sk.f1_score(Y, predicted, average="samples", **rule),
        "jaccard": sk.jaccard_score(Y, predicted, average="samples", **rule),
        "ranking_loss": sk.label_ranking_loss(Y, scores),
        "average_precision": sk.label_ranking_average_precision_score(Y, scores),
        "macro_auc": np.mean(auc) if auc else np.nan,
    }
    found = tally(*drawn, at).finish(rare, zero_division)
    assert tuple(found.overall) == METRICS
    assert found.overall == pytest.approx(expected, abs=1e-12, nan_ok=True)
    assert found.label_f1 == pytest.approx(label_f1)
    np.testing.assert_equal(found.overall, tally(*drawn).finish(rare, zero_division).overall)


@pytest.mark.parametrize("zero_division", [0, 1])
def test_where_nothing_is_true_or_predicted_the_rule_decides(zero_division):
    blank = np.zeros((3, 2), np.int8)
    found = tally(blank, blank, np.float32(blank)).finish(np.zeros(2, bool), zero_division).overall
    for name in ("macro_f1", "micro_f1", "example_f1", "jaccard"):
        assert found[name] == zero_division
    assert np.isnan([found["minority_f1"], found["macro_auc"]]).all()


@given(cuts)
def test_too_many_scores_are_rounded_alike_for_any_partitioning(at):
    random = np.random.default_rng(0)
    scores = random.random((2000, 2), np.float32)
    Y = (random.random(scores.shape) < scores).astype(np.int8)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(metrics, "EXACT_SCORES", 500)
        whole, parts = tally(Y, Y, scores).scores, tally(Y, Y, scores, at).scores
    assert len(parts.keys) <= 500
    assert parts.auc(2).tolist() == whole.auc(2).tolist()
    assert parts.auc(2) == pytest.approx(sk.roc_auc_score(Y, scores, average=None), abs=1e-3)
