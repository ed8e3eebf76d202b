"""The models as scikit-learn estimators."""

import joblib
import numpy as np
import pandas as pd
import pytest
from distributed import Client
from scipy.sparse import csc_matrix, csr_array, issparse
from sklearn.exceptions import NotFittedError
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV, cross_val_predict, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import dmlc
from dmlc import InputError
from dmlc.learners.base import dense
from tests.models.cases import cheap, easy_table

FRAME = easy_table().to_pandas().set_index(np.arange(90)[::-1] * 2)
X, Y = FRAME.filter(like="x"), FRAME.filter(like="y")


@parametrize_with_checks([cheap("lp"), cheap("homer"), cheap("iblr")])
@pytest.mark.filterwarnings("ignore:invalid value encountered in cast")
def test_scikit_learns_own_checks(estimator, check):
    check(estimator)


FORMS = {
    "numpy": lambda frame: frame.to_numpy(),
    "lists": lambda frame: frame.to_numpy().tolist(),
    "sparse array": lambda frame: csr_array(frame.to_numpy()),
    "sparse matrix": lambda frame: csc_matrix(frame.to_numpy()),
    "pandas": lambda frame: frame,
    "pandas without names": lambda frame: pd.DataFrame(frame.to_numpy()),
    "sparse pandas": lambda frame: frame.astype(pd.SparseDtype(float, 0)),
    "nullable pandas": lambda frame: frame.convert_dtypes(),
}


@pytest.mark.parametrize("form", FORMS)
def test_labels_come_back_in_the_form_that_they_were_given(form):
    features, labels = FORMS[form](X), FORMS[form](Y)
    model = cheap("br").fit(features, labels)
    found = model.predict(features)
    if isinstance(labels, pd.DataFrame):
        pd.testing.assert_frame_equal(found, labels)
    else:
        assert type(found) is (type(labels) if issparse(labels) else np.ndarray)
        np.testing.assert_array_equal(dense(found), Y)
    assert model.predict_proba(features).shape == Y.shape
    assert model.score(features, labels) == 1


@pytest.mark.parametrize(
    "labels",
    [
        Y.astype(bool),
        Y.map(["no", "yes"].__getitem__),
        Y.set_axis([" padded ", "a,b", "*"], axis=1),
        Y[["y0"]],
    ],
    ids=["bool", "words", "odd names", "one label"],
)
def test_frames_keep_their_words_and_names_and_columns_may_move(labels):
    model = cheap("br").fit(X, labels)
    pd.testing.assert_frame_equal(model.predict(X.iloc[:, ::-1]), labels)
    assert model.score(X, labels.iloc[:, ::-1]) == 1


@pytest.mark.filterwarnings("ignore:X .* feature names")
@pytest.mark.parametrize("trained", ["numpy", "sparse array", "pandas"])
def test_features_may_change_their_container_after_training(trained):
    model = cheap("br").fit(FORMS[trained](X), Y.to_numpy())
    for form in ("numpy", "sparse matrix", "pandas"):
        np.testing.assert_array_equal(model.predict(FORMS[form](X)), Y)


def test_a_second_fit_forgets_the_first():
    model = cheap("br").fit(X.to_numpy()[:, :2], Y["y0"])
    model.fit(dmlc.Dataset(FRAME, "y*", id="id"))
    np.testing.assert_array_equal(model.predict(X), Y)


def test_a_random_state_object_decides_the_model():
    noise = np.random.default_rng(0).normal(size=X.shape)
    one, same, other = (
        cheap(random_state=state).fit(noise, Y).predict_proba(-noise).tolist()
        for state in map(np.random.RandomState, (1, 1, 2))
    )
    assert one == same != other


@pytest.mark.parametrize("labels", [2, 3])
def test_scorers_get_a_probability_for_each_label(labels):
    features, truth = X.to_numpy()[:, :1], Y.to_numpy()[:, :labels]
    halves = [(np.arange(45), np.arange(45, 90)), (np.arange(45, 90), np.arange(45))]
    found = cross_val_predict(cheap(), features, truth, cv=halves, method="predict_proba")
    scores = cross_val_score(cheap(), features, truth, cv=halves, scoring="roc_auc")
    assert scores == pytest.approx([roc_auc_score(truth[t], found[t]) for _, t in halves])


def test_a_grid_search_over_a_pipeline_is_the_same_under_joblibs_dask_back_end(cluster):
    def search():
        grid = {
            "factorclassifier__factors": ["br", "lp"],
            "factorclassifier__estimator__trees": [1, 3],
        }
        pipeline = make_pipeline(StandardScaler(), cheap())
        found = GridSearchCV(pipeline, grid, cv=2, scoring="f1_macro", error_score="raise")
        return found.fit(X + np.random.default_rng(0).normal(0, 0.3, X.shape), Y)

    expected = search().cv_results_["mean_test_score"].tolist()
    assert len(set(expected)) == 4
    with Client(cluster), joblib.parallel_config(backend="dask", n_jobs=2):
        assert search().cv_results_["mean_test_score"].tolist() == expected


@pytest.mark.parametrize(
    ("args", "message"),
    [
        ((X, Y[:5]), "X has 90 rows but the labels have 5"),
        ((X, Y * 2), "label column 'y0' holds 2"),
        ((X, csr_array(Y * 2)), "the labels hold 2"),
        ((X, Y.set_axis(list("aab"), axis=1)), "each label needs a name of its own"),
        ((X, Y, [1, 2]), "X has 90 rows but groups"),
        ((dmlc.Dataset(FRAME, "y*"), Y), "holds its own labels"),
    ],
)
def test_arrays_that_do_not_fit_together_are_refused(args, message):
    with pytest.raises(InputError, match=message):
        cheap().fit(*args)


@pytest.mark.parametrize("call", ["predict", "predict_proba", "score", "save"])
def test_an_unfitted_model_says_so(call):
    with pytest.raises(NotFittedError):
        getattr(cheap(), call)(dmlc.Dataset(FRAME, "y*"))
