"""The public data sets, which are in data/ under the folder that DMLC_REFERENCE_DIR names."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.model_selection import KFold

import dmlc
from dmlc.cluster import compute
from dmlc.data.shards import Encoded
from dmlc.learners.base import narrowed

SLIDES = "emotions image scene yeast slashdot genbase medical enron bibtex corel5k".split()  # noqa: SIM905
REMEDIAL = ["cal500", "corel5k", "enron", "yeast", "genbase", "medical"]


def path_of(name: str) -> Path:
    if not (reference := os.environ.get("DMLC_REFERENCE_DIR")):
        raise SystemExit("set DMLC_REFERENCE_DIR to a folder with the public sets in data/")
    return Path(reference, "data", name)


def arrays(name: str) -> tuple[Any, np.ndarray]:
    """The features as dmlc's learners see them, and the labels, for every contender alike."""
    (rows,) = compute("", Encoded.of(dmlc.read(path_of(name)), 0).sample(100_000))
    return narrowed(rows.X), rows.Y.toarray()


def folds(name: str, count: int) -> Iterator[tuple[Any, np.ndarray, Any, np.ndarray]]:
    """Each fold's training features and labels, and its test features and labels."""
    X, Y = arrays(name)
    for train, test in KFold(count, shuffle=True, random_state=0).split(Y):
        yield X[train], Y[train], X[test], Y[test]
