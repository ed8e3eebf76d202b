"""The grower of trees against scikit-learn's extra trees."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array
from sklearn.tree import ExtraTreeRegressor

import dmlc
from dmlc.learners.extra_tree import grow
from dmlc.learners.trees import Trees, nodes_of

FORMS = [np.asarray, csr_array]
EXTREME = np.finfo(np.float32).max


def leaves_of(nodes, X):
    found = []
    for row in X:
        place = 0
        while nodes[place]["feature"] >= 0:
            feature, threshold, right = nodes[place]
            place = place + 1 if row[feature] <= threshold else right
        found.append(nodes[place]["right"])
    return np.array(found)


@given(
    st.integers(0, 999),
    st.integers(1, 80),
    st.integers(1, 12),
    st.sampled_from([0.0, 0.1, 0.5, 1.0]),
    st.sampled_from([[1], [-1], [-2, 0, 0.5, 3], [-EXTREME, EXTREME], [1, 1 + 2**-23]]),
    st.integers(2, 6),
    st.booleans(),
)
def test_a_node_is_split_exactly_while_it_can_and_should_be(
    seed, rows, width, density, values, least, sparse
):
    random = np.random.default_rng(seed)
    stored = np.nonzero(random.random((rows, width)) < density)
    X = csr_array((random.choice(values, len(stored[0])), stored), (rows, width), np.float32)
    classes = random.integers(3, size=rows)
    some, tries = (
        np.flatnonzero(np.r_[1, random.random(rows - 1) < 0.8]),
        random.integers(width) + 1,
    )
    nodes = grow(X if sparse else X.toarray(), some, np.eye(3)[classes], tries, least, random)
    X = X.toarray()

    def check(place, held):
        feature, threshold, right = nodes[place]
        varied = len(set(classes[held])) > 1 and (X[held] != X[held[0]]).any()
        assert (feature >= 0) == (varied and len(held) >= least)
        if feature >= 0:
            left = X[held, feature] <= threshold
            check(place + 1, held[left])
            check(right, held[~left])

    check(0, some)
    assert set(leaves_of(nodes, X)) == set(range((len(nodes) + 1) // 2))


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("form", FORMS)
def test_among_all_flags_it_picks_scikit_learn_s_splits(seed, form):
    random = np.random.default_rng(seed)
    X = (random.random((400, 12)) < 0.2) * random.choice([-1, 1], 12).astype(np.float32)
    codes = np.rint(random.normal(size=(400, 8)) * 64)
    ours = leaves_of(grow(form(X), np.arange(400), codes, 12, 20, random), X)
    theirs = ExtraTreeRegressor(min_samples_split=20, random_state=0).fit(X, codes).apply(X)
    assert len(set(zip(ours, theirs, strict=True))) == len(set(ours)) == len(set(theirs)) > 10


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("filled", [0.03, 1])
def test_with_few_tries_its_forest_is_like_scikit_learn_s(form, filled):
    random = np.random.default_rng(0)
    X = np.float32((random.random((900, 200)) < filled) * random.normal(1, 1, (900, 200)))
    Y = (X[:, :20] @ random.normal(size=(20, 4)) > 0.3).astype(np.float32)
    seen, truth = form(X[:600]), csr_array(Y[:600])
    peer = ExtraTreeRegressor(max_features=14, min_samples_split=6)
    growers = (
        lambda seed: grow(seen, np.arange(600), Y[:600], 14, 6, np.random.default_rng(seed)),
        lambda seed: nodes_of(peer.set_params(random_state=seed).fit(X[:600], Y[:600])),
    )
    found = []
    for each in growers:
        trees = [Trees.of(each(n), np.arange(200), seen, truth, np.ones(600)) for n in range(200)]
        forest = Trees.join(trees)
        error = np.mean((forest.scores(X[600:]).toarray() - Y[600:]) ** 2)
        found.append((len(forest.nodes), error))
    assert found[0] == pytest.approx(found[1], rel=0.05)


@pytest.mark.parametrize("max_features", [None, 1000, 1.0, 40, "log2"])
@pytest.mark.parametrize("form", FORMS)
def test_forests_take_scikit_learn_s_max_features(max_features, form):
    X = (np.random.default_rng(0).random((1200, 60)) < 0.04).astype(np.float32)
    forest = dmlc.Forest(20, max_features)
    model = dmlc.FactorClassifier(forest, "br").fit(form(X[:1000]), X[:1000, :2])
    assert model.predict(form(X[1000:]))[X[1000:, :2] > 0].mean() > 0.7
