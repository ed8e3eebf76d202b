"""Naming a model, its factors and its settings."""

import pytest
from sklearn.linear_model import LinearRegression, LogisticRegression

import dmlc
from dmlc import InputError
from dmlc.models import make_model, make_models
from dmlc.registry import MODELS
from tests.models.cases import FOREST, cheap, easy_table

DATA = dmlc.Dataset(easy_table(), "y*", id="id")


def test_every_name_makes_the_model_of_that_name():
    assert [make_model(f" {name.upper()}").name for name in MODELS] == list(MODELS)


def test_a_setting_goes_to_copies_of_the_models_that_take_it():
    original = dmlc.HOMER(clusters=2)
    homer, iblr = make_models([original, "iblr"], estimator="tree", shard_rows=9, clusters=None)
    assert (homer.estimator, homer.clusters, homer.shard_rows, iblr.shard_rows) == ("tree", 2, 9, 9)
    assert original.estimator is None


@pytest.mark.parametrize(
    ("factors", "expected"),
    [
        ("br", [["y0"], ["y1"], ["y2"]]),
        ("lp", [["y0", "y1", "y2"]]),
        ([["y2", "y0"], []], [["y0", "y2"], ["y1"]]),
    ],
)
def test_the_model_has_the_factors_that_were_asked_for(factors, expected):
    assert dmlc.FactorClassifier(FOREST, factors).fit(DATA).factors_ == expected


def test_a_factorization_can_be_trained_on():
    data = dmlc.planted(600, 4, 2, factor_sizes=(2,), imbalance=0)
    found = dmlc.factorize(data, "ilf-compo")
    assert dmlc.FactorClassifier(FOREST, found).fit(data).factors_ == found.factors
    assert cheap("ilf-compo").fit(data).factors_ == found.factors


@pytest.mark.parametrize(
    ("model", "settings", "message"),
    [
        ("homr", {}, "unknown model 'homr'; did you mean 'homer'"),
        (LogisticRegression(), {}, "pass a scikit-learn classifier as the estimator"),
        ("iblr", {"estimator": FOREST}, "iblr takes no --estimator"),
        ("br", {"estimator": LinearRegression()}, "must be a scikit-learn classifier"),
        ("br", {"objective": "macro_f1"}, "did you mean 'macro-f1'"),
        ("br", {"resample": "remedail"}, "did you mean 'remedial'"),
        ("br", {"random_state": "seven"}, "random_state must be a whole number"),
        ("br", {"factors": "ilf"}, "unknown factors 'ilf'"),
        ("br", {"factors": [["y0", "z"]]}, "unknown label 'z'"),
        ("br", {"factors": [["y0", "y1"], ["y1"]]}, "'y1' must be in one factor only"),
        ("br", {"factors": ["y0", "y1"]}, "or lists of label names"),
        ("br", {"factors": 3}, "or lists of label names"),
        ("br", {"resample": 3}, "3 is no resampler"),
        ("br", {"estimator": "random-forest(trees=0)"}, "trees must be a whole number"),
        ("br", {"estimator": "forest(forests=0.5)"}, "forests must be a whole number"),
        ("br", {"estimator": "forest(max_features='x')"}, "max_features must be 'sqrt'"),
        ("br", {"estimator": "forest(max_features=1.5)"}, "max_features must be 'sqrt'"),
        ("homer", {"clusters": 1}, "at least 2 clusters"),
        ("iblr", {"neighbours": 0}, "at least 1 neighbour"),
    ],
)
def test_a_wrong_setting_is_named(model, settings, message):
    with pytest.raises(InputError, match=message):
        make_model(model, **settings).fit(DATA)


def test_an_estimator_that_fails_to_predict_is_named():
    model = make_model("br", estimator="KNeighborsClassifier(n_neighbors=999)").fit(DATA)
    with pytest.raises(InputError, match=r"KNeighborsClassifier.* cannot predict"):
        model.score(DATA)


def test_predictions_for_rows_without_labels_can_be_profiled():
    unlabelled = dmlc.Dataset(easy_table().drop_columns(["y0", "y1", "y2"]), id="id")
    predicted = cheap("br").fit(DATA).predict(unlabelled)
    counts = [label.count for label in dmlc.profile(predicted).labels]
    assert counts == [sum(predicted.to_table()[y].to_pylist()) for y in ("y0", "y1", "y2")]
