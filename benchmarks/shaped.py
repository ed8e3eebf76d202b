"""Generated inputs of awkward shapes, each with an `id`, features, and labels that follow them."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
from scipy.sparse import csr_array, random_array

from dmlc.data.sparse import from_csr

Columns = dict[str, object]
Features = Callable[[int, np.random.Generator], tuple[Columns, np.ndarray]]
"""Gives some rows' feature columns, and four numbers a row on which its labels depend."""


def numbers(width: int) -> Features:
    def make(rows: int, random: np.random.Generator) -> tuple[Columns, np.ndarray]:
        X = random.standard_normal((width, rows), np.float32)
        return {f"x{j}": column for j, column in enumerate(X)}, X[:4].T

    return make


def embeddings(rows: int, random: np.random.Generator) -> tuple[Columns, np.ndarray]:
    causes = random.standard_normal((rows, 4))
    X = causes @ random.standard_normal((4, 768)) + 3 * random.standard_normal((rows, 768))
    return {"x": pa.FixedSizeListArray.from_arrays(X.astype(np.float32).ravel(), 768)}, causes


def sparse(rows: int, random: np.random.Generator) -> tuple[Columns, np.ndarray]:
    """About 50 of 50,000 words a row, of which a few are common."""
    words = (50_000 ** random.random(rows * 50)).astype(int) - 1
    X = csr_array((np.ones(len(words)), (np.arange(rows).repeat(50), words)), (rows, 50_000))
    causes = X[:, 10:200] @ random_array((190, 4), density=0.1, rng=random).toarray()
    return {"x": from_csr(X)}, (causes - causes.mean(axis=0)) / causes.std(axis=0)


def categories(rows: int, random: np.random.Generator) -> tuple[Columns, np.ndarray]:
    sizes = (3, 5, 10, 20, 50, 100, 200, 500)
    codes = [random.integers(size, size=rows) for size in sizes]
    columns = {f"x{j}": np.char.add("level ", each.astype(str)) for j, each in enumerate(codes)}
    return columns, np.column_stack([random.standard_normal(500)[each] for each in codes[:4]])


@dataclass(frozen=True)
class Shape:
    rows: int
    features: Features
    labels: int = 8
    files: int = 1
    suffix: str = "parquet"

    @property
    def tagged(self) -> bool:
        return self.labels > 1000

    def write(self, folder: Path, scale: int) -> None:
        random, rows = np.random.default_rng(0), self.rows * scale
        columns, causes = self.features(rows, random)
        table = pa.table({"id": np.arange(rows)} | columns | self._labels(causes, random))
        folder.mkdir(parents=True)
        for number in range(self.files):
            part = table.slice(number * rows // self.files, rows // self.files)
            path = folder / f"part-{number}.{self.suffix}"
            if self.suffix == "csv":
                pyarrow.csv.write_csv(part, path)
            else:
                pq.write_table(part, path, row_group_size=rows)

    def _labels(self, causes: np.ndarray, random: np.random.Generator) -> Columns:
        rows = len(causes)
        if self.tagged:
            drawn = (self.labels ** random.random(rows * 4)).astype(int)
            names = pa.array([f"tag {j}" for j in range(self.labels)]).take(drawn)
            return {"tags": pa.ListArray.from_arrays(np.arange(rows + 1) * 4, names)}
        weights = random.standard_normal((self.labels, 4))
        weights /= np.linalg.norm(weights, axis=1, keepdims=True)
        bars = 0.5 + 1.8 * np.log(np.arange(1, self.labels + 1)) ** 0.85
        scores = (1.5 * causes @ w + random.logistic(size=rows) for w in weights)
        pairs = enumerate(zip(scores, bars, strict=True))
        return {f"y{j}": (score > bar).astype(np.int8) for j, (score, bar) in pairs}


SHAPES = {
    "tiny": Shape(500, numbers(10)),
    "small-files": Shape(4000, numbers(10), files=2000),
    "row-group": Shape(300_000, numbers(10)),
    "columns": Shape(500, numbers(5000)),
    "embeddings": Shape(1000, embeddings),
    "sparse": Shape(1000, sparse),
    "labels": Shape(1000, numbers(10), labels=1000),
    "tags": Shape(100_000, numbers(10), labels=50_000),
    "categories": Shape(2000, categories, suffix="csv"),
}
