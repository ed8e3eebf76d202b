"""Small tables for the resamplers, and plain views of what comes out."""

import numpy as np
import pyarrow as pa

from dmlc.data.dataset import Dataset
from tests.helpers import labelled_table

LABELS = [f"y{j}" for j in range(8)]
LAYOUTS = {
    "columns": {"labels": "y*"},
    "list": {"labels": "tags"},
    "text": {"labels": "tags", "label_sep": "|"},
}


def plain_table(rows=300, seed=0):
    return labelled_table(rows, len(LABELS), seed)


def mixed_table(layout="columns", rows=300):
    """With an integer, a category and a comment besides, and the labels in this layout."""
    table, random = plain_table(rows), np.random.default_rng(1)
    tags = [[name for name in LABELS if row[name]] for row in table.to_pylist()]
    if layout != "columns":
        cells = tags if layout == "list" else ["|".join(row) for row in tags]
        table = table.drop_columns(LABELS).append_column("tags", pa.array(cells))
    count = pa.array(random.integers(0, 50, rows, np.int16), mask=random.random(rows) < 0.1)
    colour = pa.array(random.choice(["red", "green", "blue"], rows)).dictionary_encode()
    comment = pa.array(f"comment on row number {row}" for row in range(rows))
    for name, column in {"count": count, "colour": colour, "comment": comment}.items():
        table = table.append_column(name, column)
    return table


def label_array(table):
    return np.column_stack([table[name].to_numpy() for name in LABELS])


def feature_array(table):
    return np.column_stack([table["x0"].to_numpy(), table["x1"].to_numpy()])


def resampled(sampler, table, **roles):
    """The rows that the sampler makes of a table with 0/1 label columns."""
    return sampler.fit_resample(Dataset(table, "y*", **roles)).to_table()


def naive_irlbl(Y):
    return Y.sum(axis=0).max() / Y.sum(axis=0)


def naive_minority(Y):
    return naive_irlbl(Y) > naive_irlbl(Y).mean()
