"""Finding the groups of labels that must be predicted together."""

from inspect import signature
from typing import Any

from dask.delayed import Delayed

from dmlc.cluster import compute
from dmlc.data.dataset import Dataset, require_dataset
from dmlc.data.shards import Encoded
from dmlc.errors import InputError, choose
from dmlc.factors.structure import Factorization
from dmlc.registry import FACTORISERS

MAX_LABELS = 5000


def factorize(
    data: Dataset, method: str = "residual", *, seed: int = 0, **settings: Any
) -> Factorization:
    """Partition the labels into groups that are independent given the features. Computes.

    Every method takes the level `alpha`. `residual` and `general` take the least strength `floor`,
    `general` the size of groups `order`, and `ilf-compo` the `rule`, "or" or "and". A worker holds
    a bounded sample; `residual` and `general` then pass once over all partitions.
    """
    require_dataset("factorize", data)
    settings = {name: value for name, value in settings.items() if value is not None}
    taken = signature(choose("method", method, FACTORISERS)()).parameters
    for name in settings.keys() - taken.keys():
        raise InputError(f"{method} takes no --{name}")
    if not 0 < settings.get("alpha", 0.5) < 1:
        raise InputError("--alpha must be between 0 and 1")
    encoded = Encoded.of(data.cached(), seed)
    (found,) = compute("Factorising", structure(encoded, method, **settings))
    coder = encoded.coder
    return Factorization.of(method, found, coder.labels.names.to_pylist(), coder.encoder.name)


def structure(encoded: Encoded, method: str, **settings: Any) -> Delayed:
    """The graph of a method's `Structure`."""
    check_pairs(len(encoded.coder.labels))
    return FACTORISERS[method]()(encoded, **settings)


def check_pairs(labels: int) -> None:
    if labels > MAX_LABELS:
        raise InputError(
            f"{labels:,} labels are more than the {MAX_LABELS:,} whose pairs can be tested; "
            "drop the rarest with --min-label-count"
        )
