"""The benchmark lake: an id, 32 normal features, and 100 labels with a power-law tail."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

LABELS = [f"label_{j}" for j in range(1, 101)]
FEATURES = [f"x_{j}" for j in range(32)]
FILE_ROWS = 250_000


def benchmark_lake(folder: Path, files=20, tags=False, unique=False) -> Path:
    """Write the lake unless it is there. With `unique`, nearly every row has its own labelset."""
    path = folder / f"lake-{files}{'-tags' * tags}{'-unique' * unique}"
    path.mkdir(parents=True, exist_ok=True)
    chances = np.full(100, 0.12) if unique else 0.5 / np.arange(1, 101) ** 1.1
    for number in range(files):
        file = path / f"part-{number}.parquet"
        if file.exists():
            continue
        random = np.random.default_rng(number)
        columns = {"id": np.arange(FILE_ROWS) + number * FILE_ROWS}
        columns |= {name: random.standard_normal(FILE_ROWS, np.float32) for name in FEATURES}
        labels = random.random((100, FILE_ROWS), np.float32) < chances[:, None]
        if tags:
            offsets = np.concatenate([[0], labels.sum(axis=0).cumsum()])
            names = pa.array(LABELS).take(labels.T.nonzero()[1])
            columns["tags"] = pa.ListArray.from_arrays(offsets, names)
        else:
            columns |= dict(zip(LABELS, labels.view(np.int8), strict=True))
        encoded = ["tags.list.element"] if tags else LABELS
        pq.write_table(pa.table(columns), file, use_dictionary=encoded)
    return path
