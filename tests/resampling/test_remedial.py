import csv

import numpy as np
import pyarrow as pa
import pytest

import dmlc
from dmlc.data.dataset import Dataset
from dmlc.resampling.remedial import Remedial
from tests.resampling.cases import label_array, naive_irlbl, naive_minority, plain_table, resampled

TABLE = plain_table()
Y = label_array(TABLE)


def naive_scumble(Y):
    own = [naive_irlbl(Y)[row == 1] for row in Y]
    return np.array([1 - r.prod() ** (1 / len(r)) / r.mean() if len(r) else 0 for r in own])


def naive_remedial(Y, threshold, as_published=False):
    rare, rows = naive_minority(Y), []
    for row, scumble in zip(Y, naive_scumble(Y), strict=True):
        halves = [row * rare, row * ~rare]
        split = scumble > threshold + 1e-9 and (as_published or all(map(np.any, halves)))
        rows += halves if split else [row]
    return np.array(rows)


@pytest.mark.parametrize("as_published", [False, True])
@pytest.mark.parametrize("threshold", [None, 0, 0.3, 1])
def test_agrees_with_the_naive_algorithm(threshold, as_published):
    result = resampled(Remedial(threshold, as_published=as_published), TABLE)
    threshold = naive_scumble(Y).mean() if threshold is None else threshold
    np.testing.assert_array_equal(label_array(result), naive_remedial(Y, threshold, as_published))


def test_a_quantile_sets_the_threshold():
    threshold = np.quantile(naive_scumble(Y), 0.9, method="inverted_cdf")
    sampler = Remedial(quantile=0.9)
    result = resampled(sampler, TABLE)
    assert sampler.threshold_ == pytest.approx(threshold, abs=1e-4)
    np.testing.assert_array_equal(label_array(result), naive_remedial(Y, threshold))


def test_a_saved_profile_splits_a_part_as_it_splits_the_whole():
    saved = dmlc.Profile.from_dict(dmlc.profile(Dataset(TABLE, "y*")).to_dict())
    part = resampled(Remedial(profile=saved), TABLE[:60], id="id")
    whole = resampled(Remedial(), TABLE, id="id")
    assert part.equals(whole.filter(whole["id"].to_numpy() < 60))


def test_a_tag_that_the_profile_has_not_seen_counts_as_its_rarest(caplog):
    earlier = Dataset(pa.table({"tags": [["a"]] * 20 + [["b"]] * 15 + [["a", "c"]]}), "tags")
    sampler = Remedial(profile=dmlc.profile(earlier))
    later = Dataset(pa.table({"tags": [["a", "new"], ["a", "b"]]}), "tags")
    assert sampler.fit_resample(later).to_table()["tags"].to_pylist() == [
        ["new"],
        ["a"],
        ["a", "b"],
    ]
    assert sampler.unseen_labels_ == ["new"]
    assert "has not seen 'new'" in caplog.text


def test_rows_added_to_the_public_data_sets(reference):
    with (reference / "expected" / "remedial-rows.csv").open() as file:
        for known in csv.DictReader(file):
            data = dmlc.read(reference / "data" / known["dataset"])
            for as_published, column in ((True, "over_threshold"), (False, "with_both_kinds")):
                rows = Remedial(as_published=as_published).fit_resample(data).label_counts.rows
                assert rows == int(known["rows"]) + int(known[column]), known["dataset"]
