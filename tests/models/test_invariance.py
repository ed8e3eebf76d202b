"""The same model for any partitioning, on any scheduler, and whatever happens to a worker."""

import os
import signal
from functools import cache
from pathlib import Path

import pytest
from distributed import Client
from hypothesis import example, given, settings
from sklearn.tree import DecisionTreeClassifier

import dmlc
from tests.helpers import cuts, dask_cluster, partitioned, put, split
from tests.models.cases import FOREST, NAMES, cheap, predicted

TABLE = dmlc.planted(150, 5, 3, imbalance=3).to_table()
VARIANTS = {
    "whole": {},
    "sharded": {"shard_rows": 60, "resample": "remedial", "objective": "macro-f1"},
}


def outcome(model, data):
    model.fit(data)
    return model.model_.summary, predicted(model, data)


@cache
def unpartitioned(name, variant):
    return outcome(cheap(name, **VARIANTS[variant]), partitioned(TABLE, [], "y*", exclude="id"))


@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize("name", NAMES)
@settings(max_examples=3)
@given(cuts.filter(len))
@example([0, 0.01, 0.5, 0.5, 1])
def test_any_partitioning_gives_the_same_factors_and_predictions(name, variant, at):
    data = partitioned(TABLE, at, "y*", exclude="id")
    assert outcome(cheap(name, **VARIANTS[variant]), data) == unpartitioned(name, variant)


def test_the_default_model_follows_ids_and_the_seed_not_the_order_or_partitions():
    def of(table, at, seed):
        model = dmlc.FactorClassifier(random_state=seed).fit(partitioned(table, at, "y*", id="id"))
        return predicted(model, dmlc.Dataset(TABLE))

    assert of(TABLE[::-1], [0, 0.3], 0) == of(TABLE, [], 0) != of(TABLE, [], 1)


def test_rows_sorted_by_label_train_as_well_as_shuffled_ones():
    table = dmlc.planted(4000, 3, 3, imbalance=1).to_table()
    train, test = table[:2000], dmlc.Dataset(table[2000:], "y*")
    shuffled, in_order = (
        cheap(shard_rows=300, max_shards=4)
        .fit(partitioned(rows, [0.25, 0.5, 0.75], "y*", features="x*"))
        .model_
        for rows in (train, train.sort_by([(f"y{j}", "ascending") for j in range(3)]))
    )
    found, expected = in_order.score(test).metrics, shuffled.score(test).metrics
    for name in ("subset_accuracy", "micro_f1", "macro_auc"):
        assert found[name] == pytest.approx(expected[name], abs=0.03)
    summary = in_order.summary
    assert (summary.rows, summary.shards) == (2000, 4)
    assert summary.rows_used == pytest.approx(1200, rel=0.1)


@pytest.fixture
def lake(tmp_path):
    for number, part in enumerate(split(TABLE, [0.3, 0.6])):
        put(tmp_path / f"lake/day={number}/part.parquet", part)
    return dmlc.read(tmp_path / "lake", "y*", id="id")


def test_a_cluster_gives_what_local_threads_do(lake, cluster):
    def results():
        scores = dmlc.evaluate(lake, "br", "remedial", folds=2, stratify=True, estimator=FOREST)
        return outcome(cheap("auto", shard_rows=60), lake), scores

    expected = results()
    with Client(cluster):
        assert results() == expected


class Fatal(DecisionTreeClassifier):
    """Kills the worker that starts the seventh fit, which by then has results to lose."""

    def fit(self, X, y, sample_weight=None):
        if folder := os.environ.get("FITS"):
            for number in range(7):
                try:
                    Path(folder, str(number)).touch(exist_ok=False)
                except FileExistsError:
                    continue
                if number == 6:
                    os.kill(os.getpid(), signal.SIGKILL)
                break
        return super().fit(X, y, sample_weight)


def test_a_worker_killed_in_training_changes_no_prediction(lake, tmp_path):
    model = dmlc.FactorClassifier(Fatal(max_features=1), "br", shard_rows=60)
    expected = outcome(model, lake)
    with dask_cluster(env={"FITS": str(tmp_path)}) as address, Client(address) as client:
        assert outcome(model, lake) == expected
        assert len(client.nthreads()) == 1
