import numpy as np
import pytest
from scipy.sparse import csr_array, csr_matrix, issparse

from dmlc import neighbours
from dmlc.neighbours import Index


def naive(X, queries, k, units=None, own=None):
    span = np.ptp(X, axis=0)
    scale = np.divide(1, span, out=np.zeros(len(span)), where=span > 0)
    found = np.full((len(queries), k), -1)
    for number, query in enumerate(queries):
        order = np.argsort((((X - query) * scale) ** 2).sum(axis=1), kind="stable")
        order = order if own is None else order[units[order] != own[number]]
        found[number, : len(order)] = order[:k]
    return found


def own_units(X):
    return np.arange(X.shape[0], dtype=np.uint64)


def uneven(rows, seed=0):
    """Columns of very different ranges, one far from zero and one constant."""
    values = np.random.default_rng(seed).standard_normal((rows, 5))
    return (values * [1, 1e6, 1e-6, 1, 0] + [0, 0, 0, 1000, 7]).astype(np.float32)


def binary(rows, seed=0):
    return (np.random.default_rng(seed).random((rows, 12)) < 0.2).astype(np.float32)


def clustered(rows, seed=0):
    random = np.random.default_rng(seed)
    centres = 3 * random.standard_normal((30, 16))
    return (centres[random.integers(30, size=rows)] + random.standard_normal((rows, 16))).astype(
        np.float32
    )


@pytest.fixture
def cells(monkeypatch):
    monkeypatch.setattr(neighbours, "EXACT_ROWS", 100)


@pytest.mark.parametrize("container", [np.asarray, csr_array, csr_matrix])
@pytest.mark.parametrize("make", [uneven, binary])
def test_exact_search_agrees_with_sorting_all_distances(make, container):
    X, queries = make(1500), make(200, seed=1)
    units = own_units(X) // 3
    index = Index.build(container(X), units, 0)
    assert (index.query(container(queries), 7) == naive(X, queries, 7)).all()
    found = index.query(container(X[:200]), 7, units[:200])
    assert (found == naive(X, X[:200], 7, units, units)).all()


def test_queries_need_not_come_in_the_container_of_the_index():
    X = binary(100)
    dense, sparse = Index.build(X, own_units(X), 0), Index.build(csr_array(X), own_units(X), 0)
    assert (dense.query(csr_array(X), 3) == sparse.query(X, 3)).all()


@pytest.mark.parametrize("container", [np.asarray, csr_array])
def test_too_few_rows_are_padded(container):
    X, units = container(np.array([[0.0], [1], [3]])), np.array([5, 5, 6], np.uint64)
    found = Index.build(X, units, 0).query(X, 3, units)
    assert found.tolist() == [[2, -1, -1], [2, -1, -1], [1, 0, -1]]
    assert (Index.build(X[:0], units[:0], 0).query(X, 2) == -1).all()
    assert Index.build(X, units, 0).query(X[:0], 2).shape == (0, 2)


@pytest.mark.parametrize("container", [np.asarray, csr_array])
def test_identical_rows_are_taken_in_order(cells, container):
    X = container(np.ones((300, 2)))
    assert Index.build(X, own_units(X), 0).query(X[:1], 3).tolist() == [[0, 1, 2]]


def test_a_query_far_outside_the_range_has_neighbours():
    X = np.array([[0], [1e-30], [2e-30]])
    assert Index.build(X, own_units(X), 0).query(np.array([[1e30]]), 1).tolist() == [[2]]


@pytest.mark.parametrize("container", [np.asarray, csr_array])
def test_cells_find_most_neighbours_in_few_probes(cells, container):
    X = clustered(6000)
    units = own_units(X)
    index = Index.build(container(X), units, 0)
    found = index.query(container(X[:300]), 10, units[:300])
    truth = naive(X, X[:300], 10, units, units)
    assert (found[:, :, None] == truth[:, None, :]).any(axis=2).mean() > 0.92
    assert index.probes < len(index.centres) / 5


@pytest.mark.parametrize("make", [clustered, binary])
def test_neighbours_depend_on_the_seed_alone(cells, make):
    X = make(2000)
    whole = Index.build(X, own_units(X), 3).query(X, 5)
    again = Index.build(X, own_units(X), 3)
    parts = [again.query(part, 5) for part in np.split(X, [1, 3, 700])]
    assert (np.concatenate(parts) == whole).all()


def test_a_unit_that_fills_the_probed_cells_is_searched_past(cells):
    X = clustered(2000)
    X[:60] = 100 + X[:60] / 100
    units = np.maximum(own_units(X), 59)
    assert (Index.build(X, units, 0).query(X[:60], 5, units[:60]) >= 60).all()


def test_an_index_holds_plain_values_only(cells):
    index = Index.build(csr_array(binary(500)), np.zeros(500, np.uint64), 0)
    assert all(isinstance(v, np.ndarray | int) or issparse(v) for v in vars(index).values())
