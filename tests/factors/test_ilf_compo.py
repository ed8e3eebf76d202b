"""ILF-Compo's tests against permutations and SciPy, and its factors on known structures."""

import math
from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array
from scipy.stats import chi2, chi2_contingency

import dmlc
from dmlc.data.arrays import from_arrays
from dmlc.factors.boundaries import Variables, above_median, markov_boundary
from dmlc.factors.independence import expected_g, log_chi2_tail, xlogx_table
from dmlc.synth import duplicated


def g(one, other):
    table = np.histogram2d(one, other, [[0, 1, 2]] * 2)[0]
    if not (table.sum(axis=0).all() and table.sum(axis=1).all()):
        return 0
    return chi2_contingency(table, correction=False, lambda_="log-likelihood").statistic


def permuted_log_p(one, other, strata, random):
    """The G-test whose degrees of freedom are the mean of G over shuffles within the strata."""
    groups = [strata == value for value in np.unique(strata)]
    statistic = sum(g(one[rows], other[rows]) for rows in groups)
    shuffled = [
        sum(g(one[rows], random.permutation(other[rows])) for rows in groups) for _ in range(300)
    ]
    error = 4 * np.std(shuffled) / math.sqrt(len(shuffled))
    return [chi2.logsf(statistic, np.mean(shuffled) + shift) for shift in (-error, error)]


@given(st.lists(st.tuples(st.integers(0, 1), st.integers(0, 1)), min_size=2, max_size=7))
def test_the_degrees_of_freedom_are_the_mean_over_all_permutations(pairs):
    one, other = np.array(pairs).T
    mean = np.mean([g(one, np.array(order)) for order in set(permutations(other))])
    exact = expected_g(xlogx_table(len(one)), len(one), one.sum(), other.sum())
    assert exact == pytest.approx(mean, abs=1e-9)


@pytest.mark.parametrize("conditions", [0, 1, 2])
@pytest.mark.parametrize("rate", [0.5, 0.08])
def test_p_values_agree_with_a_permutation_reference(conditions, rate):
    random = np.random.default_rng(conditions)
    X = (random.random((200, 3)) < 0.4).astype(np.float32)
    y = (random.random(200) < rate * (0.5 + X[:, 0])).astype(np.int8)
    given_ = list(range(2, 2 + conditions))
    (found,) = Variables.of(X, csr_array(y[:, None])).test(0, [1], given_)
    strata = X[:, 1 : 1 + conditions] @ 2 ** np.arange(conditions)
    low, high = permuted_log_p(y, X[:, 0], strata, random)
    assert low <= found <= high


@given(st.floats(0.01, 900), st.floats(0.05, 300))
def test_the_chi_squared_tail_is_scipys(statistic, freedom):
    expected = chi2.logsf(statistic, freedom)
    assert log_chi2_tail(statistic, freedom) == pytest.approx(expected, rel=1e-8, abs=1e-12)


def test_log_p_still_ranks_where_p_underflows():
    assert -math.inf < log_chi2_tail(2e7, 3) < log_chi2_tail(1e7, 3) < -1e6


@given(st.lists(st.lists(st.integers(-2, 2), min_size=3, max_size=3), min_size=2, max_size=12))
def test_a_cut_never_makes_a_column_constant_and_is_the_same_for_sparse_features(rows):
    X = np.array(rows, np.float32)
    cut = above_median(X).toarray()
    assert (np.ptp(cut.astype(int), axis=0) == (np.ptp(X, axis=0) > 0)).all()
    assert (above_median(csr_array(X)).toarray() == cut).all()


def test_a_boundary_drops_a_feature_that_later_ones_make_needless():
    random = np.random.default_rng(0)
    a, b, noise, slip = (random.random((4, 3000)) < [[0.3], [0.3], [0.5], [0.08]]).astype(int)
    X = np.column_stack([a, b, (a | b) ^ slip, noise]).astype(np.float32)
    y = ((a | b) ^ (random.random(3000) < 0.05)).astype(np.int8)
    assert sorted(markov_boundary(Variables.of(X, csr_array(y[:, None])), 0, 1e-4)) == [1, 2]


def test_labels_that_only_share_a_feature_stay_apart_and_the_evidence_is_shown():
    random = np.random.default_rng(0)
    x, hidden = random.random((2, 2000)) < 0.5
    Y = np.column_stack([x, x, hidden, hidden]) ^ (random.random((2000, 4)) < 0.15)
    found = dmlc.factorize(from_arrays(x[:, None] * 1.0, Y), "ilf-compo")
    first, second, third, fourth = found.boundaries
    assert found.factors == [[first], [second], [third, fourth]]
    assert list(map(len, found.boundaries.values())) == [1, 1, 0, 0]
    assert [(edge.labels, edge.p_value < 1e-4) for edge in found.edges] == [([third, fourth], True)]


def test_the_and_rule_keeps_some_of_the_or_rule_s_edges(reference):
    data = dmlc.read(reference / "data/yeast")
    either, both = (
        {tuple(edge.labels) for edge in dmlc.factorize(data, "ilf-compo", rule=rule).edges}
        for rule in ("or", "and")
    )
    assert set() < both < either


@pytest.mark.parametrize("name", ["emotions", "image", "scene", "yeast"])
def test_the_halves_of_a_duplicated_set_stay_apart(reference, name):
    data = dmlc.read(reference / "data" / name)
    originals = set(data.labels.names.to_pylist())
    factors = dmlc.factorize(duplicated(data), "ilf-compo").factors
    assert all(originals >= set(factor) or originals.isdisjoint(factor) for factor in factors)
    assert len(factors) <= 4
