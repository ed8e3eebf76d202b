from collections import Counter

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array

from dmlc import LPROS, LPRUS, MLROS, MLRUS
from dmlc.data.dataset import Dataset
from dmlc.data.identity import draw, scramble
from dmlc.errors import InputError
from dmlc.resampling import randomised, strata
from dmlc.resampling.budgets import clones_by_label, share_evenly
from dmlc.resampling.lottery import Lottery
from tests.resampling.cases import label_array, naive_irlbl, naive_minority, plain_table, resampled

TABLE = plain_table(3000)
Y = label_array(TABLE)


def naive_shares(budget, room):
    shares = [0] * len(room)
    while budget and shares != room:
        for taker in sorted(range(len(room)), key=lambda taker: -room[taker]):
            if budget and shares[taker] < room[taker]:
                shares[taker] += 1
                budget -= 1
    return shares


def naive_clones(budget, Y):
    """Labels take turns, rarest first, to add the mean of their rows."""
    counts, goal, clones = Y.sum(axis=0) * 1.0, naive_irlbl(Y).mean(), Counter()
    rare = np.flatnonzero(naive_minority(Y))
    turns = sorted(rare, key=lambda label: counts[label])
    while turns := [j for j in turns if counts.max() / counts[j] > goal][:budget]:
        for label in turns:
            counts += Y[Y[:, label] == 1].mean(axis=0)
        clones.update(turns)
        budget -= len(turns)
    return [clones[label] for label in rare]


def labelset_sizes(table):
    return Counter(map(tuple, label_array(table)))


@given(st.integers(0, 100), st.lists(st.integers(0, 20), max_size=10))
def test_a_budget_is_shared_as_if_in_turns(budget, room):
    assert share_evenly(budget, np.array(room, int)).tolist() == naive_shares(budget, room)


@pytest.mark.parametrize("budget", [0, 7, 100, 5000])
def test_clones_are_planned_as_if_in_turns(budget):
    together = csr_array(Y[:, naive_minority(Y)].T.astype(int) @ Y)
    assert clones_by_label(budget, Y.sum(axis=0), together).tolist() == naive_clones(budget, Y)


@pytest.mark.parametrize("quota", [1, 5000, 49_999])
def test_a_narrow_window_finds_the_lowest_lots(quota):
    labels, keys = csr_array((50_000, 1), dtype=np.int8), scramble(np.arange(50_000))
    lottery = Lottery.of(strata.all_rows, np.array([50_000]), np.array([quota]), salt=1)
    window = lottery.window(labels, keys, spread=6)
    picked = np.flatnonzero(lottery.settle(window).picks(labels, keys))
    assert set(picked) == set(np.argsort(draw(keys, 1))[:quota])
    assert len(window.lots) < 1000


def test_a_window_that_misses_is_widened(monkeypatch):
    at_once = resampled(LPRUS(), TABLE)
    monkeypatch.setattr(randomised, "_SPREADS", (0.01, 0.5, 1e18))
    assert resampled(LPRUS(), TABLE).equals(at_once)


@pytest.mark.parametrize("percent", [0, 1, 10, 99])
@pytest.mark.parametrize("sampler", [LPROS, LPRUS])
def test_labelsets_move_evenly_towards_the_mean(sampler, percent):
    before, after = labelset_sizes(TABLE), labelset_sizes(resampled(sampler(percent), TABLE))
    sign, mean = -1 if sampler.deletes else 1, 3000 / len(before)
    room = [max(0, int(sign * (mean - size))) for size in before.values()]
    moved = [sign * (after[labelset] - size) for labelset, size in before.items()]
    shares = naive_shares(30 * percent, room)
    assert sorted(zip(room, moved, strict=True)) == sorted(zip(room, shares, strict=True))


def test_lp_ros_leaves_a_small_empty_labelset_alone():
    Y = np.array([[1, 0]] * 20 + [[0, 1], [0, 0]])
    _, cloned = LPROS(100).fit_resample(np.zeros((22, 1)), Y)
    assert Counter(map(tuple, cloned)) == {(1, 0): 20, (0, 1): 7, (0, 0): 1}


def test_too_many_labelsets_are_refused(monkeypatch):
    monkeypatch.setattr(strata, "MAX_LABELSETS", 10)
    with pytest.raises(InputError, match="over 10 distinct labelsets"):
        LPROS().fit_resample(Dataset(TABLE, "y*"))


def test_ml_ros_spends_a_small_budget_on_minority_rows():
    result = resampled(MLROS(2), TABLE)
    clones = label_array(result)[result["_copy"].to_numpy() > 0]
    assert len(clones) == 60
    assert clones[:, naive_minority(Y)].any(axis=1).all()


def test_ml_ros_stops_near_the_mean_imbalance():
    after = label_array(resampled(MLROS(500), TABLE))
    assert naive_irlbl(after)[naive_minority(Y)] == pytest.approx(naive_irlbl(Y).mean(), rel=0.1)


def test_ml_ros_counts_a_clone_for_all_its_labels():
    Y = np.array([[1, 0, 0, 0]] * 100 + [[0, 1, 0, 0]] * 100 + [[0, 0, 1, 1]] * 10)
    _, cloned = MLROS(100).fit_resample(np.zeros((210, 1)), Y)
    assert cloned.sum(axis=0).tolist() == [100, 100, 20, 20]


@pytest.mark.parametrize("percent", [10, 99])
def test_ml_rus_deletes_only_rows_without_a_minority_label(percent):
    rare = Y[:, naive_minority(Y)].any(axis=1)
    kept = resampled(MLRUS(percent), TABLE)["_origin"].to_numpy()
    assert len(kept) == max(3000 - 30 * percent, rare.sum())
    assert rare[kept].sum() == rare.sum()


def test_rows_that_share_an_id_go_together_and_within_the_budget():
    table = pa.table({"id": np.arange(3000) // 300, "y0": np.ones(3000), "y1": np.ones(3000)})
    sizes = Counter(resampled(MLRUS(25), table, id="id")["id"].to_pylist())
    assert list(sizes.values()) == [300] * 8
