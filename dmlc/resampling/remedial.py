"""REMEDIAL (Charte et al. 2015): split rows in which rare and common labels concur."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array

from dmlc.cluster import share
from dmlc.data.dataset import Dataset
from dmlc.data.labels import LabelCounts, Labels, pick_entries
from dmlc.errors import InputError, listed, note
from dmlc.imbalance.measures import TOLERANCE, irlbl, minority, row_scumble
from dmlc.imbalance.profile import label_profile
from dmlc.imbalance.result import Profile
from dmlc.resampling.base import Sampler, check_fraction, copy_stride, repeat_rows, transformed


class Remedial(Sampler):
    """A row whose SCUMBLE is above the threshold becomes two, with its labels shared between them.

    The original keeps the minority labels and the copy the majority ones. Only rows that hold both
    kinds are split, unless `as_published`, which also makes twins without labels.

    The threshold is the mean SCUMBLE, or `threshold`, or the `quantile` of the rows' SCUMBLE to the
    nearest per cent. With a `profile` of other data, such as the whole lake, its statistics are
    used; a label that it has not seen counts as its rarest, and is listed in `unseen_labels_`.
    Fitting takes a pass over the labels.
    """

    def __init__(
        self,
        threshold: float | None = None,
        quantile: float | None = None,
        profile: Profile | None = None,
        as_published: bool = False,
    ) -> None:
        self.threshold = threshold
        self.quantile = quantile
        self.profile = profile
        self.as_published = as_published

    def resample(self, data: Dataset) -> Dataset:
        if self.threshold is not None and self.quantile is not None:
            raise InputError("give REMEDIAL a threshold or a quantile, not both")
        for name, value in (("threshold", self.threshold), ("quantile", self.quantile)):
            if value is not None:
                check_fraction(f"REMEDIAL's {name}", value)
        profile = self.profile or label_profile(data)
        known = LabelCounts(
            profile.rows,
            pa.array([label.name for label in profile.labels]),
            np.array([label.count for label in profile.labels]),
        )
        counts = known.over(data.labels.names).counts
        unseen = (counts == 0) & (data.label_counts.counts > 0)
        self.unseen_labels_ = data.labels.names.filter(unseen).to_pylist()
        if self.unseen_labels_:
            note(
                f"the profile has not seen {listed(self.unseen_labels_)}; they count as its rarest"
            )
        self.threshold_ = self._threshold(profile)
        rule = Rule.of(known.counts, counts, self.threshold_, self.as_published)
        return transformed(data, _split, share(data.labels), share(rule), copy_stride(data))

    def _threshold(self, profile: Profile) -> float:
        if self.quantile is not None:
            return profile.scumble_percentiles[round(100 * self.quantile)]
        return profile.scumble if self.threshold is None else self.threshold


@dataclass(frozen=True)
class Rule:
    """Which rows to split, by the statistics of the whole data set."""

    ratios: np.ndarray
    minority: np.ndarray
    threshold: float
    as_published: bool

    @classmethod
    def of(
        cls, known: np.ndarray, counts: np.ndarray, threshold: float, as_published: bool
    ) -> "Rule":
        """For labels with these `counts` in a data set whose labels have the `known` counts."""
        counts = np.where(counts > 0, counts, known[known > 0].min(initial=known.max()))
        common = known[minority(known)].max(initial=0)
        return cls(
            irlbl(np.append(counts, known.max()))[:-1], counts <= common, threshold, as_published
        )

    def splits(self, labels: csr_array) -> np.ndarray:
        rare = labels @ self.minority.astype(np.int32)
        both = (rare > 0) & (rare < np.diff(labels.indptr))
        split = np.ones_like(both) if self.as_published else both
        rows = np.flatnonzero(split)
        split[rows] = row_scumble(labels[rows], self.ratios) > self.threshold + TOLERANCE
        return split

    def halves(self, labels: csr_array) -> csr_array:
        """Two rows for each: its minority labels, then its majority labels."""
        twice = labels[np.repeat(np.arange(labels.shape[0]), 2)]
        is_first = np.repeat(np.arange(twice.shape[0]) % 2 == 0, np.diff(twice.indptr))
        return pick_entries(twice, self.minority[twice.indices] == is_first)


def _split(table: pa.Table, labels: Labels, rule: Rule, stride: int) -> pa.Table:
    matrix = labels.read(table)
    split = rule.splits(matrix)
    table, _ = repeat_rows(table, 1 + split, stride)
    twins = np.flatnonzero(np.repeat(split, 1 + split))
    return labels.rewrite(table, twins, rule.halves(matrix[np.flatnonzero(split)]))
