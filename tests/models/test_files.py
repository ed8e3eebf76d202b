"""Saving and loading, and files that cannot be trusted."""

import io
import zipfile

import numpy as np
import pytest
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import LinearSVC

import dmlc
from dmlc import InputError
from dmlc.models import storage
from tests.helpers import put
from tests.models.cases import NAMES, cheap, easy_table, predicted

DATA = dmlc.planted(80, 4, 3, imbalance=1)
ESTIMATORS = [
    LogisticRegression(),
    make_pipeline(StandardScaler(), LinearSVC()),
    RandomForestClassifier(3),
    HistGradientBoostingClassifier(max_iter=2, min_samples_leaf=3),
]
MODELS = {
    "default": dmlc.FactorClassifier(),
    "sharded": cheap("br", shard_rows=30, objective="macro-f1", resample="remedial"),
    **{name: cheap(name) for name in NAMES},
    **{type(each).__name__: cheap(estimator=each) for each in ESTIMATORS},
}


class Homemade(LogisticRegression):
    pass


def file_in(folder):
    (path,) = folder.glob("*.npz")
    return path


def members(content):
    """The name and bytes of everything in an archive, and in the archives that it holds."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        for name in archive.namelist():
            inner = archive.read(name)
            if name.endswith(".npy"):
                inner = np.load(io.BytesIO(inner), allow_pickle=False).tobytes()
            yield name, inner
            if inner.startswith(b"PK\3\4"):
                yield from members(inner)


@pytest.fixture(scope="module")
def model():
    return cheap().fit(DATA)


@pytest.fixture
def saved(model, tmp_path):
    model.save(tmp_path / "model")
    return tmp_path / "model"


@pytest.mark.parametrize("name", MODELS)
def test_a_loaded_model_predicts_the_same_and_its_file_holds_no_pickle(name, tmp_path):
    model = MODELS[name].fit(DATA)
    model.save(tmp_path / "model")
    loaded = dmlc.load(tmp_path / "model")
    assert predicted(loaded, DATA) == predicted(model, DATA)
    assert loaded.summary.to_dict() == model.model_.summary.to_dict()
    names = [name for name, _ in members(file_in(tmp_path / "model").read_bytes())]
    assert {name.rpartition(".")[2] for name in names} <= {"npy", "json"}
    assert ("schema.json" in names) == (name[0].isupper())


def test_a_model_of_arrays_takes_arrays_after_loading(tmp_path):
    X = np.random.default_rng(0).random((30, 2))
    model = cheap().fit(X, X > 0.5)
    model.save(tmp_path / "model")
    np.testing.assert_array_equal(dmlc.load(tmp_path / "model").predict(X), model.predict(X))


def test_models_live_on_s3_too(model, s3):
    url, options = f"{s3.bucket()}/model", {"storage_options": s3.options}
    with pytest.raises(InputError, match="does not exist"):
        dmlc.load(url, **options)
    cheap("br").fit(DATA).save(url, **options)
    with pytest.raises(InputError, match="pass --overwrite"):
        model.save(url, **options)
    model.save(url, overwrite=True, **options)
    assert predicted(dmlc.load(url, **options), DATA) == predicted(model, DATA)
    assert len(s3.fs.glob(f"{url}/*.npz")) == 1


def test_an_unknown_type_loads_only_when_it_is_trusted(tmp_path, caplog):
    model, name = cheap(estimator=Homemade()).fit(DATA), f"{__name__}.Homemade"
    model.save(tmp_path / "model")
    assert f"will need --trust {name}" in caplog.text
    with pytest.raises(InputError, match=f"pass --trust {name}"):
        dmlc.load(tmp_path / "model", trusted=["other.Type"])
    for trusted in ([name], name):
        loaded = dmlc.load(tmp_path / "model", trusted=trusted)
        assert predicted(loaded, DATA) == predicted(model, DATA)


def test_a_model_that_could_never_be_loaded_is_not_saved(tmp_path):
    estimator = make_pipeline(FunctionTransformer(lambda X: X), LogisticRegression())
    with pytest.raises(InputError, match=r"<lambda>.*define it by name"):
        cheap(estimator=estimator).fit(DATA).save(tmp_path / "model")
    assert not list(tmp_path.iterdir())


def flipped(content, place):
    return content[:place] + bytes([content[place] ^ 0x55]) + content[place + 1 :]


def dumped(value):
    storage.dump(value, file := io.BytesIO())
    return file.getvalue()


DAMAGE = {
    "empty": lambda content: b"",
    "text": lambda content: b"not a model",
    "cut short": lambda content: content[:-200],
    "a changed value": lambda content: flipped(content, content.index(b"subset-accuracy")),
    "a changed directory": lambda content: flipped(content, content.index(b"PK\1\2") + 10),
    "something else": lambda content: dumped([1, 2]),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_file_is_named(saved, damage):
    path = file_in(saved)
    path.write_bytes(DAMAGE[damage](path.read_bytes()))
    with pytest.raises(InputError, match=f"{path} is damaged"):
        dmlc.load(saved)


def test_what_is_no_model_is_named(saved, tmp_path):
    DATA.write(tmp_path / "data")
    file_in(saved).unlink()
    for name, message in (("data", "is not a model"), ("none", "not exist"), ("model", "missing")):
        with pytest.raises(InputError, match=f"{tmp_path / name}.* {message}"):
            dmlc.load(tmp_path / name)


def test_a_later_format_is_refused(model, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(storage, "FORMAT", storage.FORMAT + 1)
        model.save(tmp_path / "model")
    with pytest.raises(InputError, match="later dmlc; upgrade"):
        dmlc.load(tmp_path / "model")


@pytest.mark.parametrize("target", ["model", "model/inside", "lake", "."])
def test_predictions_never_replace_the_model_or_the_data(saved, tmp_path, target):
    data = dmlc.read(put(tmp_path / "lake/part.parquet", DATA.to_table()).parent)
    with pytest.raises(InputError, match="overlaps the input"):
        dmlc.load(saved).predict(data).write(tmp_path / target, overwrite=True)


def test_a_model_never_replaces_its_training_data(tmp_path):
    dmlc.Dataset(easy_table(), "y*").write(tmp_path / "lake")
    with pytest.raises(InputError, match="overlaps the input"):
        cheap().fit(dmlc.read(tmp_path / "lake")).save(tmp_path / "lake", overwrite=True)
