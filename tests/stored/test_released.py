"""What earlier releases stored still opens, whole. Never rewrite a folder here; add another.

Each folder holds a data set, its profile, models trained on it, and what they predicted.
"""

import json
from pathlib import Path

import numpy as np
import pytest

import dmlc
from tests.helpers import python_process

RELEASES = sorted(Path(__file__).parent.glob("format-*"))
MODELS = [model for release in RELEASES for model in sorted(release.glob("models/*"))]


@pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)
def test_a_data_set_keeps_its_roles_and_gives_the_profile_that_was_saved(release):
    data, saved = dmlc.read(release / "data"), dmlc.Profile.load(release / "profile.json")
    assert (data.roles.id, data.roles.text, data.keys) == ("id", ("title",), ("date",))
    assert dmlc.profile(data).records() == list(map(pytest.approx, saved.records()))


@pytest.mark.parametrize("path", MODELS, ids=lambda path: f"{path.parents[1].name}-{path.name}")
def test_a_model_predicts_what_it_did(path):
    release, model = path.parents[1], dmlc.load(path)
    table = model.predict(dmlc.read(release / "data"), probabilities=True).to_table()
    expected = json.loads((release / "predictions.json").read_text())[path.name]
    assert table["tags"].to_pylist() == expected["tags"]
    assert np.allclose(table["prob_a"], expected["prob_a"], atol=1e-3)


def test_models_load_in_a_process_that_has_trained_none():
    script = "import sys, dmlc; [dmlc.load(path) for path in sys.argv[1:]]"
    with python_process("-c", script, *MODELS) as process:
        assert process.wait(timeout=90) == 0
