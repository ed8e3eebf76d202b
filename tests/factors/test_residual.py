"""Factors from residuals and from labelset evidence, on structures that are known."""

from functools import reduce

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from scipy.sparse import csr_array

import dmlc
from dmlc.factors import residual
from dmlc.factors.evidence import merge_by_evidence
from dmlc.factors.moments import Moments
from tests.helpers import cuts, partitioned, split

PLANTED = [["y0", "y1", "y2"], ["y3", "y4"], ["y5"], ["y6"], ["y7"]]


def labelled(X, Y):
    columns = {f"x{j}": x for j, x in enumerate(X.T)} | {f"y{j}": y for j, y in enumerate(Y.T)}
    return dmlc.Dataset(pa.table(columns), "y*")


def test_planted_factors_are_recovered_with_their_strengths():
    found = dmlc.factorize(dmlc.planted(5000, 8, imbalance=0))
    assert (found.method, found.factors, found.rows_used) == ("residual", PLANTED, 5000)
    assert len(found.edges) == 4
    assert all(edge.strength > 0.1 and edge.p_value < 1e-4 for edge in found.edges)


def test_labels_that_depend_only_on_the_same_features_stay_apart():
    random = np.random.default_rng(0)
    X = random.normal(size=(3000, 4))
    signal = 2 * X[:, :1] + np.sin(2 * X[:, 1:2])
    found = dmlc.factorize(labelled(X, signal + random.logistic(size=(3000, 4)) > 0))
    assert found.factors == [["y0"], ["y1"], ["y2"], ["y3"]]
    assert {features[0] for features in found.features} == {"x0"}


def test_only_general_finds_parity_and_it_leaves_independent_labels_apart():
    random = np.random.default_rng(0)
    Y = random.random((2000, 23)) < 0.5
    Y[:, 0] = Y[:, 1] ^ Y[:, 2] ^ (random.random(2000) < 0.05)
    data = labelled(random.normal(size=(2000, 2)), Y)
    alone = [[f"y{j}"] for j in range(23)]
    assert dmlc.factorize(data, "general").factors == [["y0", "y1", "y2"], *alone[3:]]
    assert dmlc.factorize(data, "residual").factors == alone


def test_a_higher_order_finds_a_longer_parity():
    random = np.random.default_rng(0)
    Y = random.random((600, 5)) < 0.5
    Y[:, 0] = Y[:, 1] ^ Y[:, 2] ^ Y[:, 3]
    data = labelled(random.normal(size=(600, 2)), Y)
    assert len(dmlc.factorize(data, "general").factors) == 5
    assert dmlc.factorize(data, "general", order=4).factors == [["y0", "y1", "y2", "y3"], ["y4"]]


@given(cuts)
def test_moments_add_up_to_the_naive_sums(at):
    random = np.random.default_rng(0)
    Y, chances = (random.random((40, 4)) < 0.4).astype(np.int8), random.random((40, 4))
    parts = (Moments.of(Y[rows], chances[rows], 3) for rows in split(np.arange(40), at))
    whole, r = reduce(Moments.merge, parts), Y - chances
    assert whole.products[0] == pytest.approx(np.einsum("ni,nj->ij", r, r))
    triples = np.einsum("ni,nj,nk->ijk", r, r, r)[np.triu_indices(4, 1)]
    assert whole.products[1] == pytest.approx(triples)


@settings(max_examples=3)
@given(cuts)
def test_rows_beyond_the_regression_s_sample_count_under_any_partitioning(at):
    table = dmlc.planted(900, 4, 2, factor_sizes=(2,), imbalance=0).to_table()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(residual, "REGRESSION_ROWS", 300)
        whole, cut = (dmlc.factorize(partitioned(table, c, "y*", id="id")) for c in ([], at))
    assert (cut, whole.rows_used) == (whole, 900)
    assert whole.factors == [["y0", "y1"], ["y2", "y3"]]


def test_evidence_groups_rare_labels_that_exclude_each_other():
    picks = np.random.default_rng(0).integers(20, size=(1500, 2))
    Y = np.hstack([picks[:, :1] == np.arange(20), picks[:, 1:] == np.arange(20)])
    assert merge_by_evidence(csr_array(Y.astype(np.int8))) == [[*range(20)], [*range(20, 40)]]


@pytest.mark.parametrize(
    ("method", "options", "message"),
    [
        ("residul", {}, "did you mean 'residual'"),
        ("residual", {"rule": "and"}, "residual takes no --rule"),
        ("residual", {"alpha": 2}, "--alpha must be between 0 and 1"),
        ("ilf-compo", {"rule": "xor"}, "--rule is 'or' or 'and'"),
        ("general", {"order": 1}, "--order must be at least 2"),
        ("general", {"order": 9}, "too many to test in groups of 9"),
    ],
)
def test_a_wrong_call_is_named(method, options, message):
    with pytest.raises(dmlc.InputError, match=message):
        dmlc.factorize(dmlc.planted(50, 40), method, **options)
