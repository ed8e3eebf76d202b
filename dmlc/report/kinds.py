"""Telling a result's class without importing it, which could load Dask or scikit-learn."""

from collections.abc import Container


def kind_of(result: object, kinds: Container[str]) -> str:
    """The name of its nearest class that is dmlc's and among `kinds`; empty if none is."""
    ours = (kind.__name__ for kind in type(result).__mro__ if kind.__module__.startswith("dmlc."))
    return next((name for name in ours if name in kinds), "")
