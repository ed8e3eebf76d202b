"""The public data sets ingest without column flags, and have the measures that mldr stored."""

import json
import math

import pytest

import dmlc
from dmlc import InputError

SHAPES = {
    "emotions": (593, 72, 6),
    "image": (2000, 135, 5),
    "scene": (2407, 294, 6),
    "yeast": (2417, 103, 14),
    "slashdot": (3782, 1079, 22),
    "genbase": (662, 1185, 27),
    "medical": (978, 1449, 45),
    "enron": (1702, 1001, 53),
    "bibtex": (7395, 1836, 159),
    "corel5k": (5000, 499, 374),
    "cal500": (502, 68, 174),
    "imdb": (120919, 1001, 28),
}
MEASURES = {
    "labelsets": "num.labelsets",
    "cardinality": "cardinality",
    "density": "density",
    "mean_ir": "meanIR",
    "scumble": "scumble",
    "scumble_cv": "scumble.cv",
    "tcs": "tcs",
}
BY_LABEL = {"count": "count", "irlbl": "IRLbl", "scumble": "SCUMBLE", "scumble_cv": "SCUMBLE.CV"}


def ingest(source, out):
    dmlc.read(source).write(out)
    return dmlc.read(out)


@pytest.mark.parametrize("name", SHAPES)
def test_a_set_has_its_shape_and_measures(reference, tmp_path, caplog, name):
    found = dmlc.profile(ingest(reference / "data" / name, tmp_path / "out"))
    assert (found.rows, found.features, len(found.labels)) == SHAPES[name]
    assert ("left out of the features" in caplog.text) == (name == "genbase")
    if name in ("image", "imdb"):
        return
    mldr = json.loads((reference / "expected/mldr-measures.json").read_text())[name]
    expected = {ours: mldr["measures"][theirs] for ours, theirs in MEASURES.items()}
    if name == "slashdot":  # mldr averages in a 0 for each of two absent labels
        expected["mean_ir"] *= 22 / 20
    if name == "genbase":  # mldr counts the id as a feature
        expected["tcs"] -= math.log(1186 / 1185)
    assert {key: getattr(found, key) for key in MEASURES} == pytest.approx(expected, abs=1e-9)
    labels = {label.name: label for label in found.labels}
    for ours, theirs in BY_LABEL.items():
        values = [getattr(labels[label], ours) or 0 for label in mldr["labels"]["name"]]
        assert values == pytest.approx([value or 0 for value in mldr["labels"][theirs]], abs=1e-9)


@pytest.mark.parametrize(
    ("file", "labels"),
    [
        ("hierarchical-*.arff", 364),
        ("sparseDataSet-*.arff", 6),
        ("Music.arff", 6),
        ("Enron.arff.bz2", 53),
        ("VirusGO.arff", 6),
        ("yeast_test.libsvm.gz", 14),
    ],
)
def test_a_format_sample_is_ingested_unchanged(reference, tmp_path, file, labels):
    source = reference / "data/formats" / file
    data = ingest(source, tmp_path / "out")
    assert data.to_table() == dmlc.read(source).to_table()
    assert len(dmlc.profile(data).labels) == labels


def test_samples_that_cannot_be_profiled_say_why(reference, tmp_path):
    for file, message in [
        ("Music_missing_classes.arff", "has missing values"),
        ("solar_flare.arff", "c-class"),
        ("CHD_49.arff", "--labels"),
    ]:
        with pytest.raises(InputError, match=message):
            dmlc.profile(ingest(reference / "data/formats" / file, tmp_path / file))
