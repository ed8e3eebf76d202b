"""What a factorisation finds: links between labels, and the factors that they connect."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from dmlc.learners.targets import Factors
from dmlc.results import Result


@dataclass(frozen=True)
class Link:
    """Labels that depend on each other. `strength` is their residuals' correlation, if known."""

    labels: tuple[int, ...]
    log_p: float
    strength: float | None = None


def components(labels: int, links: Sequence[Link]) -> Factors:
    """The connected groups of labels, in the order of their first labels."""
    pairs = np.array([(link.labels[0], other) for link in links for other in link.labels], int)
    graph = coo_array((np.ones(len(pairs)), pairs.reshape(-1, 2).T), shape=(labels, labels))
    count, component = connected_components(graph, directed=False)
    return sorted(np.flatnonzero(component == number).tolist() for number in range(count))


@dataclass(frozen=True)
class Structure:
    """A factorisation by label and feature number, and how many rows it rests on."""

    factors: Factors
    links: Sequence[Link]
    features: Sequence[Sequence[int]]
    rows: int
    boundaries: Sequence[Sequence[int]] | None = None


@dataclass(frozen=True)
class Edge:
    """Two labels, or more for `general`. `p_value` underflows to 0 where `log10_p` does not."""

    labels: list[str]
    p_value: float
    log10_p: float
    strength: float | None


@dataclass(frozen=True, repr=False)
class Factorization(Result):
    """The groups of labels to predict together, the evidence, and each group's main features.

    `boundaries` holds each label's Markov boundary, for `ilf-compo`.
    """

    method: str
    factors: list[list[str]]
    edges: list[Edge]
    features: list[list[str]]
    boundaries: dict[str, list[str]] | None
    rows_used: int

    @classmethod
    def of(
        cls, method: str, found: Structure, names: Sequence[str], feature: Any
    ) -> "Factorization":
        links = sorted(found.links, key=lambda link: (link.log_p, link.labels))
        boundaries = zip(names, found.boundaries or (), strict=False)
        return cls(
            method,
            [[names[label] for label in factor] for factor in found.factors],
            [
                Edge(
                    [names[j] for j in link.labels],
                    math.exp(link.log_p),
                    link.log_p / math.log(10),
                    link.strength,
                )
                for link in links
            ],
            [list(map(feature, features)) for features in found.features],
            {name: list(map(feature, boundary)) for name, boundary in boundaries} or None,
            found.rows,
        )

    def headline(self) -> str:
        sizes = list(map(len, self.factors))
        return (
            f"{sum(sizes):,} labels in {len(sizes):,} factor{'s' * (len(sizes) > 1)}, the largest "
            f"of {max(sizes):,}, by {self.method} on {self.rows_used:,} rows"
        )

    def records(self) -> list[dict[str, Any]]:
        pairs = enumerate(zip(self.factors, self.features, strict=True), 1)
        return [{"factor": n, "labels": labels, "features": found} for n, (labels, found) in pairs]

    def to_dict(self) -> dict[str, Any]:
        return {**vars(self), "edges": [dict(vars(edge)) for edge in self.edges]}
