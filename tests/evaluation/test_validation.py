"""Cross-validation is what doing it by hand gives, and nothing leaks into it."""

import json
import pickle

import dask
import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings

import dmlc
from dmlc import InputError
from dmlc.evaluation import validation
from dmlc.evaluation.result import Estimate
from dmlc.folds import split
from tests.helpers import cuts, partitioned
from tests.models.cases import FOREST, NAMES, cheap, easy_table

DATA = dmlc.planted(120, 5, 3, imbalance=3)


def evaluate(data=DATA, models="lp", resample=None, **options):
    return dmlc.evaluate(data, models, resample, **{"folds": 2, "estimator": FOREST} | options)


@pytest.mark.parametrize("resample", ["none", "remedial", "mlsmote+lp-rus"])
def test_each_fold_is_a_model_of_its_training_rows_alone_scored_on_untouched_rows(resample):
    """Medians, levels, resampling, factors and thresholds would all differ if test rows leaked."""
    table = DATA.to_table()
    gappy = pa.array(np.exp(table["x0"]), mask=np.arange(120) % 3 == 0)
    table = table.drop_columns("x0").append_column("gappy", gappy)
    table = table.append_column("kind", [(table["x1"].to_numpy() * 4).astype(int).astype(str)])
    data, options = dmlc.Dataset(table, "y*", id="id"), {"objective": "macro-f1"}
    (found,) = evaluate(data, "auto", resample, zero_division=1, seed=3, **options).results
    for number, fold in enumerate(split(data, 2, seed=3)):
        train, test = (dmlc.Dataset(p.to_table(), "y*", id="id") for p in (fold.train, fold.test))
        model = cheap("auto", resample=resample, random_state=3, **options).fit(train).model_
        expected = model.score(test, zero_division=1).metrics
        del expected["minority_f1"]  # the evaluation's minority is that of all rows
        assert {name: found.metrics[name].folds[number] for name in expected} == expected
        assert found.rows_used[number] == model.summary.rows_used
        assert found.factors[number] == len(model.summary.factors)


@settings(max_examples=4)
@given(cuts)
def test_the_evaluation_is_the_same_for_any_partitioning(at):
    parts = partitioned(DATA.to_table(), at, "y*", id="id")
    assert evaluate(parts, "br", "ml-ros", shard_rows=40) == evaluate(
        DATA, "br", "ml-ros", shard_rows=40
    )


def test_results_keep_their_places_however_many_folds_share_a_graph(monkeypatch):
    found = evaluate(DATA, "br,lp", [None, "remedial"], folds=3, repeats=2)
    assert [each.name for each in found.results] == ["br", "lp", "br + remedial", "lp + remedial"]
    monkeypatch.setattr(validation, "_ROWS_AT_ONCE", 100)
    assert evaluate(DATA, "br", "remedial", folds=3, repeats=2).results == [found.results[2]]
    br, lp = (each.metrics["micro_f1"].folds for each in found.results[:2])
    first = found.comparisons[0]
    assert (first.first, first.second, len(found.comparisons)) == ("lp", "br", 6)
    assert first.differences["micro_f1"] == Estimate.of(np.subtract(lp, br), 1 / 2)
    assert json.loads(json.dumps(found.to_dict(), allow_nan=False)) == found.to_dict()


def test_every_configuration_has_a_name_of_its_own():
    models = ["lp", cheap(resample="ml-ros"), "lp"]
    found = evaluate(DATA, models, [None, dmlc.Remedial(threshold=0.1)])
    assert [each.name for each in found.results] == [
        *("lp", "lp + ml-ros", "lp (2)"),
        *(f"{name} + Remedial(threshold=0.1)" for name in ("lp", "lp (2)", "lp (3)")),
    ]
    assert min(found.results[1].rows_used) > max(found.results[0].rows_used)


def test_groups_keep_a_model_from_scoring_by_memory():
    random = np.random.default_rng(0)
    users = pa.table({"user": range(60), "x": random.random(60), "y": random.random(60) < 0.5})
    table = users.take(np.arange(300) % 60)
    leaky, honest = (
        evaluate(dmlc.Dataset(table, "y", features="x", group=group)).best.metrics
        for group in (None, "user")
    )
    assert honest["subset_accuracy"].mean < 0.7 < 0.9 < leaky["subset_accuracy"].mean


def test_a_time_split_trains_on_the_past():
    found = evaluate(dmlc.planted(120, 3, 2, days=4), folds=3, time="date")
    assert found.results[0].rows_used == [30, 60, 90]


@pytest.mark.parametrize("resample", ["none", "remedial", "ml-ros"])
def test_a_tag_that_a_training_fold_lacks_is_never_predicted(resample):
    table = easy_table(40)
    tags = [["common"] * y + ["once"] * (row == 0) for row, y in enumerate(table["y0"].to_pylist())]
    data = dmlc.Dataset(pa.table({"x": table["x0"], "tags": tags}), "tags")
    for each in evaluate(data, NAMES if resample == "none" else "auto", resample).results:
        common, once = each.labels
        assert (common.name, once.name, once.count, once.recall) == ("common", "once", 1, 0)
        assert common.f1 > 0.9


@pytest.mark.parametrize("stratify", [False, True])
def test_as_few_rows_as_folds_are_enough(stratify):
    data = dmlc.Dataset(pa.table({"x": [0.0, 1.0], "tags": [["a"], []]}), "tags")
    found = evaluate(data, "auto,lp", "none,remedial", stratify=stratify, estimator=None)
    assert [each.metrics["subset_accuracy"].folds for each in found.results] == [[0, 0]] * 4


def test_what_reaches_the_client_does_not_grow_with_the_rows(monkeypatch):
    monkeypatch.setattr("dmlc.data.source.SMALL_BYTES", 0)
    monkeypatch.setattr("dmlc.folds._CUT_ROWS", 100)

    def received(rows):
        sizes = []

        def get(graph, keys, **options):
            results = dask.get(graph, keys, **options)
            sizes.append(len(pickle.dumps(results)))
            return results

        with dask.config.set(scheduler=get):
            evaluate(dmlc.planted(rows, 3, 3, imbalance=1), "auto", "remedial", shard_rows=2000)
        return sum(sizes)

    assert received(4000) < received(400) + 2000


def test_resampled_data_is_refused_whether_lazy_or_stored(tmp_path):
    lazy = dmlc.Remedial().fit_resample(DATA)
    lazy.write(tmp_path / "out")
    for data in (lazy, dmlc.read(tmp_path / "out")):
        with pytest.raises(InputError, match=r"already resampled.*--resample"):
            evaluate(data)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"models": "iblr"}, "iblr takes no --estimator"),
        ({"models": []}, "at least one model"),
        ({"resample": []}, "one resampler"),
        ({"resample": "smote"}, "did you mean 'mlsmote'"),
        ({"objective": "auc"}, "unknown objective 'auc'"),
        ({"zero_division": 2}, "--zero-division must be 0"),
        ({"data": "lake.parquet"}, "takes a Dataset, not str"),
    ],
)
def test_a_wrong_call_is_named(options, message):
    with pytest.raises(InputError, match=message):
        evaluate(**options)
