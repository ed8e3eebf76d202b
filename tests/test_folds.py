"""Random, grouped, stratified and time-ordered splits."""

from datetime import datetime, timedelta

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from scipy.sparse import csr_array

import dmlc
from dmlc import InputError, folds
from dmlc.stratification import stratify
from tests.helpers import column_of, cuts, labelled_table, partitioned

ROWS = 120
TABLE = labelled_table(ROWS).append_column("user", [[f"u{row % 17}" for row in range(ROWS)]])


def held_out(data, *args, **options):
    return [set(column_of(each.test, "id")) for each in folds.split(data, *args, **options)]


@pytest.mark.parametrize("stratified", [False, True])
def test_each_repeat_tests_every_row_once_on_a_model_of_the_others(stratified):
    splits = folds.split(dmlc.Dataset(TABLE, "y*"), 4, 2, stratified=stratified)
    tests = [column_of(each.test, "id") for each in splits]
    for each, test in zip(splits, tests, strict=True):
        assert sorted(test + column_of(each.train, "id")) == list(range(ROWS))
        assert abs(len(test) - ROWS / 4) <= stratified
    for repeat in (tests[:4], tests[4:]):
        assert sorted(np.concatenate(repeat)) == list(range(ROWS))
    assert not any(test in tests[:4] for test in tests[4:])


@pytest.mark.parametrize("roles", [{}, {"id": "id"}, {"group": "user"}])
@pytest.mark.parametrize("stratified", [False, True])
@settings(max_examples=5)
@given(cuts)
def test_folds_are_the_same_for_any_partitioning(roles, stratified, at):
    whole, parts = (partitioned(TABLE, each, "y*", **roles) for each in ([], at))
    assert held_out(parts, 3, stratified=stratified) == held_out(whole, 3, stratified=stratified)


@pytest.mark.parametrize("stratified", [False, True])
def test_folds_follow_the_id_and_the_seed_not_the_order(stratified):
    def of(table, seed):
        return held_out(dmlc.Dataset(table, "y*", id="id"), 3, stratified=stratified, seed=seed)

    assert of(TABLE[::-1], 0) == of(TABLE, 0) != of(TABLE, 1)


@pytest.mark.parametrize("role", ["group", "id"])
@pytest.mark.parametrize("stratified", [False, True])
def test_rows_of_one_entity_stay_in_one_fold(role, stratified):
    tests = held_out(dmlc.Dataset(TABLE, "y*", **{role: "user"}), 5, stratified=stratified)
    users = [{row % 17 for row in test} for test in tests]
    assert all(users)
    assert sum(map(len, users)) == 17


def test_rows_without_a_group_stand_alone_and_copies_stay_together():
    lonely = TABLE.append_column("team", pa.nulls(ROWS, pa.string()))
    assert list(map(len, held_out(dmlc.Dataset(lonely, "y*", group="team"), 3))) == [40] * 3
    cloned = dmlc.MLROS().fit_resample(dmlc.Dataset(TABLE, "y*"))
    assert cloned.label_counts.rows > ROWS
    assert sum(map(len, held_out(cloned, 3))) == ROWS


def naive_stratification(Y, count, random):
    """Algorithm 1 of Sechidis et al."""
    wanted, room = np.tile(Y.sum(axis=0) / count, (count, 1)), np.full(count, len(Y) / count)
    dealt = np.full(len(Y), -1)
    while (left := Y[dealt < 0].sum(axis=0)).any():
        label = np.where(left > 0, left, np.inf).argmin()
        for row in np.flatnonzero((dealt < 0) & (Y[:, label] > 0)):
            fold = max(range(count), key=lambda f: (wanted[f, label], room[f], random.random()))
            dealt[row] = fold
            wanted[fold] -= Y[row]
            room[fold] -= 1
    return dealt


def test_stratified_folds_are_as_balanced_as_the_published_algorithms():
    def unevenness(Y, dealt):
        return np.std([Y[dealt == fold].sum(axis=0) for fold in range(5)], axis=0).mean()

    found = []
    for seed in range(8):
        random = np.random.default_rng(seed)
        Y = (random.random((400, 20)) < 0.4 / np.arange(1, 21)).astype(np.int8)
        ours = stratify(csr_array(Y), np.ones(400, np.int64), 5, seed)
        assert np.ptp(np.bincount(ours)) <= 1
        rivals = naive_stratification(Y, 5, random), random.permutation(400) % 5
        found.append([unevenness(Y, dealt) for dealt in (ours, *rivals)])
    ours, naive, at_random = np.mean(found, axis=0)
    assert ours <= 1.1 * naive < at_random / 3


def test_rows_without_any_label_can_be_stratified():
    data = dmlc.Dataset(pa.table({"id": range(9), "y": [0] * 9}), "y")
    assert list(map(len, held_out(data, 3, stratified=True))) == [3, 3, 3]


DAYS = [datetime(2027, 1, 1) + timedelta(row // 10) for row in range(ROWS)]
TIMES = {
    "timestamps": pa.array(DAYS),
    "dates": pa.array([day.date() for day in DAYS]),
    "numbers": pa.array([day.day for day in DAYS]),
    "ISO dates": pa.array([str(day.date()) for day in DAYS]),
    "ISO times with a zone": pa.array([f"{day.isoformat()}Z" for day in DAYS]),
    "numbers as text": pa.array([str(day.day) for day in DAYS]),
    "categories": pa.array([str(day.date()) for day in DAYS]).dictionary_encode(),
}


@pytest.mark.parametrize("form", TIMES)
@settings(max_examples=3)
@given(cuts)
def test_each_period_is_tested_on_those_before_it(form, at):
    table = TABLE.append_column("when", TIMES[form])[::-1]
    splits = folds.split(partitioned(table, at, "y*"), 3, time="when")
    for each, start in zip(splits, (30, 60, 90), strict=True):
        assert sorted(column_of(each.train, "id")) == list(range(start))
        assert sorted(column_of(each.test, "id")) == list(range(start, start + 30))


def test_no_period_is_empty_when_most_rows_share_a_time():
    table = TABLE.append_column("when", [[0] * 117 + [1, 2, 3]])
    assert held_out(dmlc.Dataset(table, "y*"), 3, time="when") == [{117}, {118}, {119}]


@pytest.mark.parametrize(
    ("roles", "options", "message"),
    [
        ({}, {"folds": 1}, "--folds must be at least 2"),
        ({}, {"folds": 2.5}, "whole numbers"),
        ({}, {"repeats": 0}, "--repeats at least 1"),
        ({}, {"folds": 121}, "as many distinct rows, and the data has 120"),
        ({"group": "user"}, {"folds": 18}, "as many groups, and the data has 17"),
        ({}, {"time": "x0", "repeats": 2}, "--time fixes the folds"),
        ({"group": "user"}, {"time": "x0"}, "--time fixes the folds"),
        ({}, {"time": "usr"}, "--time names 'usr'.*did you mean 'user'"),
        ({}, {"time": "user"}, "'user' must hold numbers or ISO dates"),
        ({}, {"time": "y0"}, "6 distinct times, and 'y0' has 2"),
        ({}, {"time": "null"}, "'null' has missing values"),
        ({}, {"time": "nan"}, "'nan' has missing values"),
    ],
)
def test_a_split_that_cannot_be_made_says_why(roles, options, message):
    table = TABLE.append_column("null", [[None, *range(1, ROWS)]])
    table = table.append_column("nan", [[np.nan, *range(1, ROWS)]])
    with pytest.raises(InputError, match=message):
        folds.split(dmlc.Dataset(table, "y*", **roles), **options)
