"""Spare cores change when work is done, and nothing else."""

import threading
import time

import dask
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import dmlc
from dmlc.data.formats import csv_rows, parquet
from dmlc.threads import Crew, ahead, parallel_map, spare


def late(value):
    time.sleep(value % 3 / 5000)
    return value


@given(st.integers(1, 6), st.lists(st.lists(st.integers(0, 9), max_size=6), max_size=8))
def test_nested_work_ends_and_keeps_its_order(threads, lists):
    with Crew(threads):
        found = parallel_map(
            lambda each: list(parallel_map(late, ahead(iter(each)))), ahead(iter(lists))
        )
        assert list(found) == lists


def test_a_lone_task_works_on_two_cores_at_once():
    meeting = threading.Barrier(2, timeout=30)
    with Crew(2) as crew:
        met = crew.submit(lambda: list(parallel_map(lambda _: meeting.wait(), range(2)))).result()
    assert sorted(met) == [0, 1]


def test_nothing_is_lent_without_a_crew_or_while_every_core_has_a_task():
    begun, done = threading.Event(), threading.Barrier(2, timeout=30)

    def task():
        begun.wait()
        helpers = set(parallel_map(lambda _: threading.get_ident(), range(5))) - {
            threading.get_ident()
        }
        done.wait()
        return helpers

    with Crew(2) as crew:
        tasks = [crew.submit(task) for _ in range(2)]
        begun.set()
    assert [each.result() for each in tasks] == [set(), set()]
    assert spare() == 0


def test_few_items_are_held_and_the_first_error_is_the_one_raised():
    drawn, before = [], threading.active_count()

    def fail(item):
        time.sleep(0.02 * (item == 0))
        raise ValueError(item)

    with pytest.raises(ValueError, match=r"^0$"), Crew(3):
        list(parallel_map(fail, (drawn.append(item) or item for item in range(100))))
    assert len(drawn) <= 5
    assert threading.active_count() <= before


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_one_file_gives_the_same_results_on_any_number_of_cores(suffix, tmp_path, monkeypatch):
    monkeypatch.setattr(csv_rows, "BLOCK_CHARS", 5000)
    monkeypatch.setattr(parquet, "_MAX_BATCH_ROWS", 100)
    monkeypatch.setattr("dmlc.data.source._BATCH_ROWS", 600)
    planted, path = dmlc.planted(2000, 5, 3), tmp_path / f"one.{suffix}"
    getattr(planted.to_table().to_pandas(), f"to_{suffix}")(path, index=False)
    found = []
    for cores in (1, 5):
        with dask.config.set(num_workers=cores):
            data = dmlc.read(path, planted.roles.labels, id=planted.roles.id)
            model = dmlc.FactorClassifier("forest(trees=8)", "lp").fit(data).model_
            tables = dmlc.Remedial().fit_resample(data), model.predict_proba(data)
            results = dmlc.profile(data), model.score(data), dmlc.factorize(data)
            found.append([*(t.to_table() for t in tables), *(r.to_dict() for r in results)])
    assert np.all([one == other for one, other in zip(*found, strict=True)])
