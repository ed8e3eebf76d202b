"""Rows in memory, as learners and tests of independence take them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csr_array, issparse, vstack

from dmlc.data.encoder import Matrix
from dmlc.data.labels import indicator


@dataclass(frozen=True)
class Rows:
    """Features `X` and labels `Y`, with each row's bookkeeping.

    `key` is the row's identity, which its copies share. Rows with the same `unit` stay on one side
    of every split. `weight` is below 1 for rows that were sampled for their rare labels.
    """

    X: Matrix
    Y: csr_array
    key: np.ndarray
    unit: np.ndarray
    copy: np.ndarray
    synthetic: np.ndarray
    weight: np.ndarray

    def __len__(self) -> int:
        return len(self.key)

    def __getitem__(self, rows: np.ndarray | slice) -> "Rows":
        return Rows(*(values[rows] for values in vars(self).values()))

    def __sizeof__(self) -> int:
        """Lets Dask's workers account for shards, and spill them."""
        sizes = (2 * v.data.nbytes if issparse(v) else v.nbytes for v in vars(self).values())
        return sum(sizes)

    @classmethod
    def join(cls, parts: Sequence["Rows"]) -> "Rows":
        """The rows of all parts in the order of their keys, each copy still after its original."""
        order = np.argsort(np.concatenate([part.key for part in parts]), kind="stable")
        places = np.split(np.argsort(order), np.cumsum([len(part) for part in parts[:-1]]))

        def joined(values: Sequence[Matrix]) -> Matrix:
            """Dense parts go straight to their places: a further copy of a shard might not fit."""
            if issparse(values[0]):
                return vstack(values, format="csr")[order]
            whole = np.empty((len(order), *values[0].shape[1:]), values[0].dtype)
            for place, part in zip(places, values, strict=True):
                whole[place] = part
            return whole

        return cls(*map(joined, zip(*(vars(part).values() for part in parts), strict=True)))

    def originals(self) -> "Rows":
        """The rows before resampling: clones and synthetic rows gone, split rows made whole."""
        if not self.copy.any():
            return self
        real = self[np.flatnonzero(~self.synthetic)]
        first = (real.copy == 0) | np.concatenate([[True], real.key[1:] != real.key[:-1]])
        starts = np.flatnonzero(first)
        copies = indicator(np.arange(len(real)), np.append(starts, len(real)), len(real))
        whole = (copies.astype(np.bool_) @ real.Y.astype(np.bool_)).astype(np.int8)
        whole.sort_indices()
        return replace(real[starts], Y=whole, copy=np.zeros(len(starts), np.int64))
