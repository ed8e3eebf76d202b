"""Training on, predicting for and scoring the data that people really have."""

from datetime import datetime, timedelta

import numpy as np
import pyarrow as pa
import pytest
from sklearn.metrics import f1_score

import dmlc
from dmlc import InputError
from dmlc.data.schema import with_column
from dmlc.models import make_model
from tests.helpers import column_of, put, split
from tests.models.cases import NAMES, cheap, easy_table, predicted

TABLE = easy_table()
FEATURES = TABLE.select(["id", "x0", "x1", "x2"])
LABELS = ["y0", "y1", "y2"]
Y = np.column_stack(TABLE.select(LABELS))


def spelt(no, yes, type_=None):
    columns = (pa.array([yes if y else no for y in column], type_) for column in Y.T)
    return dict(zip(LABELS, columns, strict=True))


def listing(names):
    return [[names[j] for j in np.flatnonzero(row)] for row in Y]


def beside(table, columns):
    return pa.table(dict(zip(table.column_names, table.columns, strict=True)) | columns)


CATEGORY = pa.dictionary(pa.int32(), pa.string())
LAYOUTS = {
    "0/1": spelt(0, 1, pa.uint8()),
    "floats": spelt(0.0, 1.0),
    "bool": spelt(False, True),
    "yes/no": spelt("No", "Yes"),
    "categories": spelt("false", "true", CATEGORY),
    "list of text": {"tags": listing("abc")},
    "list of int": {"tags": pa.array(listing([2, 10, 30]), pa.large_list(pa.int16()))},
    "list of categories": {"tags": pa.array(listing("abc")).cast(pa.list_(CATEGORY))},
    "delimited": {"tags": ["|".join(tags) for tags in listing("abc")]},
}


@pytest.fixture(scope="module")
def model():
    return cheap("br").fit(dmlc.Dataset(TABLE, "y*", id="id")).model_


@pytest.mark.parametrize("layout", LAYOUTS)
def test_predictions_have_the_layout_and_types_of_the_training_labels(layout, tmp_path):
    table, names = beside(FEATURES, LAYOUTS[layout]), list(LAYOUTS[layout])
    data = dmlc.Dataset(table, names, id="id", label_sep="|" if layout == "delimited" else None)
    cheap("br").fit(data).save(tmp_path / "model")
    dmlc.load(tmp_path / "model").predict(dmlc.Dataset(FEATURES)).write(tmp_path / "out")
    out = dmlc.read(tmp_path / "out")
    assert out.schema.types == table.select(["id", *names]).schema.types
    assert out.to_table().to_pylist() == table.select(["id", *names]).to_pylist()
    assert out.label_counts.counts.tolist() == Y.sum(axis=0).tolist()


def test_lists_of_a_fixed_size_are_predicted_as_plain_lists():
    tags = [["a", "b" if y else "c"] for y in Y[:, 0]]
    data = dmlc.Dataset(
        beside(FEATURES, {"tags": pa.array(tags, pa.list_(pa.string(), 2))}), "tags"
    )
    assert column_of(cheap().fit(data).predict(data), "tags") == tags


@pytest.mark.parametrize("name", NAMES)
def test_constant_labels_get_constant_predictions(name):
    table = beside(TABLE, {"y_never": [0] * len(Y), "y_always": [1] * len(Y)})
    data = dmlc.Dataset(table, "y*", id="id")
    found = predicted(cheap(name).fit(data), data)
    assert found.select(["id", *data.roles.labels]) == table.drop_columns(["x0", "x1", "x2"])
    assert np.max(found["prob_y_never"]) < 0.02
    assert np.min(found["prob_y_always"]) > 0.98


@pytest.mark.parametrize("name", [*NAMES, "default"])
@pytest.mark.parametrize(
    "labels",
    [
        [[1, 0]],
        [[1, 0], [0, 1]],
        [[0, 0]] * 3,
        [[1]] * 2 + [[0]] * 3,
        [[1, 1, 0]] * 9 + [[0, 0, 1]],
    ],
    ids=["one row", "two rows", "no label set", "one label", "ten rows"],
)
def test_tiny_data_trains_and_predicts(name, labels):
    columns = {f"y{j}": column for j, column in enumerate(np.transpose(labels))}
    data = dmlc.Dataset(pa.table({"x": np.arange(len(labels)) / 2, **columns}), "y*")
    model = dmlc.FactorClassifier() if name == "default" else cheap(name, objective="micro-f1")
    found = predicted(model.fit(data), data)
    probabilities = np.column_stack([found[f"prob_{label}"] for label in columns])
    assert probabilities.shape == np.shape(labels)
    assert ((probabilities >= 0) & (probabilities <= 1)).all()
    if not np.any(labels):
        assert not np.any(found.select(list(columns)))


def test_missing_numbers_categories_and_times_are_learnt_from_in_any_column_order():
    saturday = datetime(2027, 1, 2)
    features = {
        "amount": [None if y else 1.0 for y in Y[:, 0]],
        "colour": ["red" if y else ("blue", None)[row % 2] for row, y in enumerate(Y[:, 1])],
        "when": [saturday + timedelta(days=0 if y else 3) for y in Y[:, 2]],
    }
    model = cheap("br").fit(dmlc.Dataset(beside(TABLE.select(LABELS), features), "y*"))
    later = {
        "when": [saturday, None],
        "new": [1, 2],
        "colour": ["red", "green"],
        "amount": [None, 1.0],
    }
    found = model.predict(dmlc.Dataset(pa.table(later))).to_table().to_pydict()
    assert found == {"_origin": [0, 1], "y0": [1, 0], "y1": [1, 0], "y2": [1, 0]}


@pytest.mark.parametrize("estimator", ["forest(trees=20)", "LogisticRegression(C=100)"])
def test_a_lake_of_text_and_tags_trains_as_it_is(estimator, tmp_path):
    columns = {
        "id": range(len(Y)),
        "title": [" ".join(words) or None for words in listing(["dask", "arrow", "spark"])],
        "body": [f"about lake {row % 3}" for row in range(len(Y))],
        "tags": listing("abc"),
    }
    data = dmlc.read(put(tmp_path / "lake.parquet", **columns), "tags", text="title,body", id="id")
    make_model("br", estimator=estimator).fit(data).save(tmp_path / "model")
    later = dmlc.Dataset(pa.table({"title": ["Spark, Dask!", None], "body": ["about lake"] * 2}))
    assert column_of(dmlc.load(tmp_path / "model").predict(later), "tags") == [["a", "c"], []]


@pytest.mark.parametrize("layout", ["0/1", "list of text"])
def test_labels_below_the_least_count_are_neither_predicted_nor_features(layout):
    table, names = beside(FEATURES, LAYOUTS[layout]), list(LAYOUTS[layout])
    data = dmlc.Dataset(table, names, id="id", min_label_count=Y[:, 2].sum() + 1)
    model = cheap("br").fit(data).model_
    assert model.encoder.columns == ["x0", "x1", "x2"]
    counts = model.predict(dmlc.Dataset(table)).label_counts.counts
    assert counts.tolist() == Y.sum(axis=0)[:2].tolist()
    assert model.score(dmlc.Dataset(table, names)).metrics["subset_accuracy"] == 1


def test_hive_keys_are_carried_through_prediction(model, tmp_path):
    for key, part in zip(("007", "8"), split(FEATURES, [0.5]), strict=True):
        put(tmp_path / f"lake/shop={key}/part.parquet", part)
    model.predict(dmlc.read(tmp_path / "lake")).write(tmp_path / "out")
    found = dmlc.read(tmp_path / "out", where="shop=007").to_table()
    assert found.drop_columns("shop") == TABLE.select(["id", *LABELS])[:45]
    assert set(found["shop"].to_pylist()) == {"007"}


def test_prediction_ignores_the_labels_that_the_data_has(model):
    table = with_column(TABLE.drop_columns("y1"), "y0", pa.nulls(len(Y), pa.int8()))
    data = dmlc.Dataset(table, "y*")
    assert model.predict(data).to_table() == TABLE.select(["id", *LABELS])
    assert model.predict(data).frame.compute().shape == (len(Y), 4)
    assert not len(model.predict(dmlc.Dataset(TABLE[:0])).to_table())


def test_an_arff_file_without_label_values_can_be_predicted_but_not_trained_on(reference):
    known, unknown = (
        dmlc.read(reference / f"data/formats/{name}.arff")
        for name in ("Music", "Music_missing_classes")
    )
    model = cheap().fit(known)
    assert model.predict(unknown).label_counts.rows == len(unknown.to_table())
    for call in (model.score, cheap().fit):
        with pytest.raises(InputError, match="has missing values"):
            call(unknown)


@pytest.mark.parametrize("sampler", [dmlc.Remedial(), dmlc.MLROS(), dmlc.MLSMOTE()], ids=repr)
def test_data_that_resample_wrote_trains_like_resampling_on_the_way(sampler, tmp_path):
    data = dmlc.planted(150, 5, 3, imbalance=3)
    sampler.fit_resample(data).write(tmp_path / "out")
    stored = cheap("auto", objective="macro-f1").fit(dmlc.read(tmp_path / "out"))
    direct = cheap("auto", objective="macro-f1", resample=sampler).fit(data)
    assert stored.model_.encoder.columns == ["x0", "x1", "x2"]
    assert stored.model_.summary.rows == direct.model_.summary.rows > 150
    assert predicted(stored, data) == predicted(direct, data)


@pytest.mark.parametrize("call", ["predict", "score"])
@pytest.mark.parametrize("data", [TABLE, "lake.parquet"], ids=["table", "path"])
def test_a_path_or_an_arrow_table_must_become_a_dataset_first(model, call, data):
    with pytest.raises(InputError, match=f"{call} takes a Dataset, not .*dmlc.read"):
        getattr(model, call)(data)


def test_a_prediction_never_has_two_columns_of_one_name():
    data = dmlc.Dataset(beside(TABLE, {"prob_y0": TABLE["y0"]}), "*y?")
    with pytest.raises(InputError, match="two columns 'prob_y0'"):
        predicted(cheap().fit(data), data)


def test_scores_are_those_of_the_predictions(model):
    noisy = with_column(TABLE, "y1", TABLE["y2"])
    scores = model.score(dmlc.Dataset(noisy, LABELS[::-1]))
    expected = f1_score(Y[:, [0, 2, 2]], Y, average=None)
    assert scores.rows == len(Y)
    assert scores.metrics["macro_f1"] == pytest.approx(expected.mean())
    assert [label.f1 for label in scores.labels] == pytest.approx(expected)
    assert scores.labels[1].recall == pytest.approx(Y[Y[:, 2] == 1, 1].mean())
    assert model.score(dmlc.Dataset(noisy)) == scores


def test_labels_in_another_layout_are_scored_and_unknown_ones_noted(model, caplog):
    tags = [[*row, "new"] for row in listing(LABELS)]
    scores = model.score(dmlc.Dataset(beside(FEATURES, {"tags": tags}), "tags"))
    assert scores.metrics["subset_accuracy"] == 1
    assert "does not know 'new'" in caplog.text


@pytest.mark.parametrize(
    ("call", "table", "labels", "message"),
    [
        ("predict", TABLE.drop_columns("x1"), None, "lacks 'x1', which the model was trained on"),
        ("score", TABLE, "y0,y1", "lacks the model's labels 'y2'"),
        ("score", TABLE, "y0", "lacks the model's labels 'y1', 'y2'"),
        ("score", FEATURES, None, "name them with --labels"),
        ("score", TABLE[:0], "y*", "no rows"),
        ("score", beside(FEATURES, LAYOUTS["list of text"]), "tags", "none of the model's labels"),
    ],
)
def test_data_that_does_not_fit_the_model_is_refused(model, call, table, labels, message):
    with pytest.raises(InputError, match=message):
        getattr(model, call)(dmlc.Dataset(table, labels))
