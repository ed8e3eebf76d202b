"""What `auto` chooses, and that its inner scores can be trusted."""

import numpy as np
import pytest
from sklearn.feature_extraction.text import HashingVectorizer
from sklearn.metrics import f1_score
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

import dmlc
from dmlc.cluster import compute
from dmlc.evaluation.toy import distribution, toy
from dmlc.learners.crossfit import InnerSplit
from dmlc.models.plan import Training
from dmlc.resampling import make_sampler
from tests.helpers import labelled_table
from tests.models.cases import articles, cheap

NOISE = dmlc.Dataset(labelled_table(900, 8), "y*", id="id")
SAMPLERS = ["ml-ros", "lp-ros", "remedial+ml-ros", "mlsmote"]


@pytest.mark.parametrize("method", SAMPLERS)
def test_copies_of_a_row_stay_on_one_side_of_every_inner_split(method):
    training = Training.of(NOISE, 0).resampled(make_sampler(method))
    rows, reference = compute("", *training.samples(10_000))
    split = InnerSplit.of(reference, np.inf, 0)
    assert len(rows) > len(reference)
    for fold in range(split.tested):
        trained, held_out = (
            split.training(rows, fold),
            reference.key[split.folds(reference) == fold],
        )
        assert len(held_out) == 300
        assert not np.isin(trained.key, held_out).any()
        assert not trained.synthetic.any()


def test_clones_do_not_inflate_the_inner_scores_of_labels_that_are_noise():
    def best(sampler):
        model = cheap("auto", resample=sampler).fit(NOISE).model_
        return max(trial.score for trial in model.summary.trials)

    assert best(dmlc.LPROS(percent=100)) < best(None) + 0.03


def test_auto_separates_two_independent_problems_and_says_so():
    random = np.random.default_rng(0)
    classes = random.integers(12, size=(500, 2))
    Y = np.hstack([classes[:, :1] == np.arange(12), classes[:, 1:] == np.arange(12)])
    X = Y + random.normal(0, 0.3, Y.shape)
    summary = dmlc.FactorClassifier().fit(X, Y).model_.summary
    assert list(map(len, summary.factors)) == [12, 12]
    assert {"br", "lp"} < {trial.candidate for trial in summary.trials}
    assert "auto chose evidence" in summary.headline()


def test_the_macro_f1_objective_gets_rare_labels_predicted():
    table = dmlc.planted(12_000, 8, imbalance=4).to_table()
    train, test = (dmlc.Dataset(half, "y*", id="id") for half in (table[:2000], table[2000:]))
    plain, tuned = (
        dmlc.FactorClassifier(objective=name).fit(train).model_.score(test).metrics["minority_f1"]
        for name in ("subset-accuracy", "macro-f1")
    )
    assert tuned > plain + 0.05


def test_text_trains_as_well_as_a_scikit_learn_pipeline_of_the_same_estimator():
    table, Y = articles(1200)
    train, test = (
        dmlc.Dataset(t, "tags", id="id", text="body") for t in (table[:800], table[800:])
    )
    ours = dmlc.FactorClassifier(LinearSVC(), "br").fit(train).model_.score(test)
    words = table["body"].to_pylist()
    peer = make_pipeline(HashingVectorizer(), OneVsRestClassifier(LinearSVC()))
    theirs = f1_score(Y[800:], peer.fit(words[:800], Y[:800]).predict(words[800:]), average="micro")
    assert 0.5 < theirs < 0.99
    assert ours.metrics["micro_f1"] == pytest.approx(theirs, abs=0.02)


def test_a_toy_distribution_factorises_as_planted():
    joint = distribution([2, 1], np.random.default_rng(0))
    given_x = (joint / joint.sum(axis=1, keepdims=True)).reshape(64, 2, 4)
    assert joint.sum() == pytest.approx(1)
    product = given_x.sum(axis=2, keepdims=True) * given_x.sum(axis=1, keepdims=True)
    assert given_x == pytest.approx(product)


def test_toy_accuracy_nears_the_optimum_and_never_passes_it():
    accuracy = toy([3], 2000, ["br", "ilf-compo"], distributions=2).accuracy
    assert accuracy["br"] < accuracy["ilf-compo"] <= accuracy["optimum"]
    assert accuracy["ilf-compo"] > 0.9 * accuracy["optimum"]
