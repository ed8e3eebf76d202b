"""Each command as one would write it with pyarrow, NumPy and scikit-learn, in memory."""

import pickle
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.dataset
import pyarrow.parquet as pq
from scipy.sparse import csr_array
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.metrics import accuracy_score, f1_score, label_ranking_loss, roc_auc_score
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.preprocessing import OneHotEncoder

from dmlc.data.sparse import to_csr
from dmlc.learners.base import narrowed


def _read(data: Path, starts: tuple[str, ...] = ("",)) -> pa.Table:
    lake = pyarrow.dataset.dataset(data, format=next(data.iterdir()).suffix[1:])
    return lake.to_table([name for name in lake.schema.names if name.startswith(starts)])


def _labels(table: pa.Table) -> csr_array:
    if "tags" not in table.column_names:
        columns = [table[name].to_numpy() for name in table.column_names if name[0] == "y"]
        return csr_array(np.array(columns).T)
    tags = table["tags"].combine_chunks()
    codes = tags.flatten().dictionary_encode().indices.to_numpy()
    Y = csr_array((np.ones(len(codes), bool), (pc.list_parent_indices(tags).to_numpy(), codes)))
    return Y.astype(np.int8)


def _features(table: pa.Table, encoder: OneHotEncoder) -> Any:
    X = table.select([name for name in table.column_names if name[0] == "x"])
    if pa.types.is_struct(kind := X.field(0).type):
        return narrowed(to_csr(X["x"], 50_000))
    if pa.types.is_fixed_size_list(kind):
        return pc.list_flatten(X["x"]).to_numpy().reshape(len(X), -1)
    if pa.types.is_string(kind):
        fitted = hasattr(encoder, "categories_")
        return (encoder.transform if fitted else encoder.fit_transform)(X.to_pandas())
    return np.array([column.to_numpy() for column in X.columns]).T


def _arrays(data: Path) -> tuple[Any, np.ndarray, OneHotEncoder]:
    table, encoder = _read(data), OneHotEncoder(handle_unknown="ignore")
    return _features(table, encoder), _labels(table).toarray(), encoder


def _scumble(Y: csr_array) -> tuple[np.ndarray, np.ndarray]:
    counts = np.maximum(Y.sum(axis=0), 1)
    ratios, sizes = counts.max() / counts, np.maximum(Y.sum(axis=1), 1)
    scumble = 1 - np.exp(Y @ np.log(ratios) / sizes) * sizes / np.maximum(Y @ ratios, 1)
    return scumble, ratios > ratios.mean()


def _fit(X: Any, Y: np.ndarray) -> RandomForestClassifier:
    return RandomForestClassifier(n_jobs=-1).fit(X, Y)


def _chances(forest: RandomForestClassifier, X: Any) -> np.ndarray:
    pairs = zip(forest.predict_proba(X), forest.classes_, strict=True)
    return np.column_stack([chances @ classes for chances, classes in pairs])


def _measure(Y: np.ndarray, chances: np.ndarray) -> list[float]:
    varied = np.ptp(Y, axis=0) > 0
    return [
        accuracy_score(Y, chances > 0.5),
        f1_score(Y, chances > 0.5, average="macro", zero_division=0),
        label_ranking_loss(Y, chances),
        roc_auc_score(Y[:, varied], chances[:, varied]),
    ]


def _apply(data: Path, out: Path) -> tuple[pa.Table, np.ndarray]:
    forest, encoder = pickle.loads((out.parent / "train").read_bytes())
    table = _read(data)
    return table, _chances(forest, _features(table, encoder))


def ingest(data: Path, out: Path) -> None:
    pq.write_table(_read(data), out, use_dictionary=False)


def profile(data: Path, out: Path) -> None:
    Y = _labels(_read(data, ("y", "tags")))
    _scumble(Y)
    np.unique(Y @ np.random.default_rng(0).random(Y.shape[1]))


def resample(data: Path, out: Path) -> None:
    """A floor: it finds and doubles REMEDIAL's rows, but leaves their labels as they are."""
    table = _read(data)
    scumble, rare = _scumble(Y := _labels(table))
    split = (scumble > scumble.mean()) & (Y @ rare > 0) & (Y @ ~rare > 0)
    pq.write_table(table.take(np.arange(len(table)).repeat(1 + split)), out, use_dictionary=False)


def factorize(data: Path, out: Path) -> None:
    X, Y, _ = _arrays(data)
    forest = RandomForestRegressor(max_features="sqrt", min_samples_leaf=5, n_jobs=-1)
    residuals = Y - cross_val_predict(forest, X, Y, cv=3)
    residuals.T @ residuals


def train(data: Path, out: Path, rows: int | None = None) -> None:
    X, Y, encoder = _arrays(data)
    out.write_bytes(pickle.dumps((_fit(X[:rows], Y[:rows]), encoder)))


def predict(data: Path, out: Path) -> None:
    table, chances = _apply(data, out)
    labels = {f"y{j}": column for j, column in enumerate((chances.T > 0.5).astype(np.int8))}
    pq.write_table(pa.table({"id": table["id"]} | labels), out)


def score(data: Path, out: Path) -> None:
    table, chances = _apply(data, out)
    _measure(_labels(table).toarray(), chances)


def evaluate(data: Path, out: Path) -> None:
    X, Y, _ = _arrays(data)
    for seen, new in KFold(2, shuffle=True, random_state=0).split(Y):
        _measure(Y[new], _chances(_fit(X[seen], Y[seen]), X[new]))
