"""The learners' array code against scikit-learn and a few naive lines."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score, pairwise_distances
from sklearn.neighbors import NearestNeighbors
from sklearn.tree import DecisionTreeClassifier

import dmlc
from dmlc.data.rows import Rows
from dmlc.learners.choice import Choices, fit_weights
from dmlc.learners.homer import balanced_clusters
from dmlc.learners.ridge import Ridge
from dmlc.learners.targets import Targets, singletons
from dmlc.learners.trees import Trees, nodes_of
from dmlc.models.thresholds import learn_thresholds

seeds = st.integers(0, 999)


def problem(seed, rows=120, labels=4):
    random = np.random.default_rng(seed)
    X = random.normal(size=(rows, 5)).astype(np.float32)
    Y = X @ random.normal(size=(5, labels)) + random.normal(size=(rows, labels)) > 1
    return X, Y.astype(np.int8)


def as_rows(X, Y):
    keys, none = np.arange(len(Y), dtype=np.uint64), np.zeros(len(Y), np.int64)
    return Rows(X, csr_array(Y), keys, keys, none, none > 0, np.ones(len(Y)))


@given(seeds, st.sampled_from([[[0, 1, 2, 3]], [[0, 2], [1, 3]], [[0], [1, 2], [3]]]))
def test_labels_survive_the_way_through_classes(seed, factors):
    Y = csr_array(problem(seed)[1])
    targets = Targets.of(factors, Y)
    classes = targets.encode(Y)
    assert (targets.mode(classes) != Y).nnz == (targets.marginals(classes) != Y).nnz == 0
    assert len(targets) == sum(np.unique(Y[:, f].toarray(), axis=0).any(1).sum() for f in factors)


def test_the_likeliest_labelset_wins_even_if_no_label_of_it_is_likelier_than_not():
    Y = csr_array(np.array([[1, 0, 0], [0, 1, 0], [0, 0, 1]], np.int8))
    targets = Targets.of([[0, 1, 2]], Y)
    scores = csr_array([[0.3, 0.4, 0.2], [0.3, 0.2, 0.1]]) @ targets.encode(Y)
    assert targets.mode(scores).toarray().tolist() == [[0, 1, 0], [0, 0, 0]]


@given(seeds, st.sampled_from([np.asarray, csr_array]))
def test_plain_trees_predict_as_the_scikit_learn_trees_that_they_came_from(seed, form):
    (X, Y), new = problem(seed), problem(seed + 1)[0]
    grown = [DecisionTreeClassifier(max_depth=d, random_state=0).fit(X, Y[:, 0]) for d in (2, 6)]
    truth = csr_array(Y[:, :1].astype(np.float32))
    trees = [Trees.of(nodes_of(tree), np.arange(5), X, truth, np.ones(120)) for tree in grown]
    forest = Trees.join(trees)
    expected = np.mean([tree.predict_proba(new) @ tree.classes_ for tree in grown], axis=0)
    assert forest.scores(form(new)).toarray()[:, 0] == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("exact", [True, False])
def test_ridge_is_scikit_learns_kernel_ridge(exact):
    (X, Y), new = problem(0), problem(1)[0]
    ridge = Ridge.fit(as_rows(X, Y), Targets.of(singletons(4), csr_array(Y)), False, exact)

    def kernel(rows):
        distances = pairwise_distances(rows / X.std(axis=0), X / X.std(axis=0))
        return np.exp(-1.5 * distances / np.sqrt(2 * X.shape[1]))

    peer = KernelRidge(alpha=0.1, kernel="precomputed").fit(kernel(X), Y - Y.mean(axis=0))
    assert ridge.outputs(new) == pytest.approx(peer.predict(kernel(new)) + Y.mean(axis=0), abs=0.01)


def test_the_conditional_logit_recovers_the_weights_of_its_choices():
    random, weights = np.random.default_rng(0), np.array([1.5, -0.5])
    clues = random.normal(size=(8000, 3, 2)).astype(np.float32)
    merit = np.column_stack([np.zeros(8000), clues @ weights]) + random.gumbel(size=(8000, 4))
    choices = Choices(np.tile(np.arange(3, dtype=np.int32), (8000, 1)), clues, np.array([0, 3]))
    seen = choices.observed(merit.argmax(axis=1)[:, None])
    assert fit_weights([seen], np.zeros(2), np.ones(2)) == pytest.approx(weights, abs=0.06)


def test_a_forest_s_size_does_not_follow_the_number_of_labelsets():
    X, Y = problem(0, rows=1500, labels=40)
    model = dmlc.FactorClassifier("forest(trees=4)", "lp").fit(X, Y).model_
    assert len(model.predictor.targets[0]) > 1000
    (forest,) = model.predictor.scorers
    assert sum(trees.values.nnz for trees in forest.members) <= 4 * len(X)


@given(seeds, st.integers(1, 25), st.integers(2, 5))
def test_homer_s_clusters_are_a_balanced_partition(seed, labels, count):
    Y = csr_array(problem(seed, labels=labels)[1].astype(np.float32))
    clusters = balanced_clusters(Y, count, np.random.default_rng(seed))
    assert sorted(np.concatenate(clusters)) == list(range(labels))
    assert max(map(len, clusters)) <= -(-labels // count)


def test_homer_learns_labels_at_every_depth():
    X = np.random.default_rng(0).random((600, 11)) < 0.3
    model = dmlc.HOMER("tree").fit(X[:500] * 1.0, X[:500])
    assert (model.predict(X[500:] * 1.0) == X[500:]).mean() > 0.98


def test_iblr_is_logistic_regression_on_the_neighbours_labels():
    (X, Y), new = problem(0, rows=300), problem(1)[0]
    search = NearestNeighbors(n_neighbors=10).fit(X / np.ptp(X, axis=0))
    own = Y[search.kneighbors(return_distance=False)].mean(axis=1)
    theirs = Y[search.kneighbors(new / np.ptp(X, axis=0), return_distance=False)].mean(axis=1)
    peers = [LogisticRegression(C=10, tol=1e-8).fit(own, y) for y in Y.T]
    expected = np.column_stack([peer.predict_proba(theirs)[:, 1] for peer in peers])
    assert dmlc.IBLR().fit(X, Y).predict_proba(new) == pytest.approx(expected, abs=0.02)


@pytest.mark.parametrize(
    ("objective", "average"),
    [("macro-f1", "macro"), ("micro-f1", "micro"), ("example-f1", "samples")],
)
def test_thresholds_do_as_well_on_new_rows_as_the_best_shared_one(objective, average):
    random = np.random.default_rng(0)
    chances = random.beta(0.5, [1, 3, 10, 30], (2, 4000, 4))
    seen, new = random.random(chances.shape) < chances

    def score(thresholds):
        return f1_score(new, chances[1] > thresholds, average=average, zero_division=0)

    learnt = score(learn_thresholds(objective, csr_array(seen.astype(np.int8)), chances[0]))
    assert learnt > max(map(score, np.linspace(0.02, 0.5, 13))) - 0.005
    assert learnt > score(0.5) + 0.02
