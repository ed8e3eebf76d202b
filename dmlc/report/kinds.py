"""Choosing by a result's class without importing it, which could load Dask or scikit-learn."""

from collections.abc import Callable, Mapping
from typing import Any, TypeVar

T = TypeVar("T")


def for_kind(result: Any, makers: Mapping[str, Callable[[Any], T]]) -> T:
    """Call the maker that is named after the nearest of dmlc's classes that the result has."""
    for kind in type(result).__mro__:
        if kind.__module__.startswith("dmlc.") and kind.__name__ in makers:
            return makers[kind.__name__](result)
    raise TypeError(f"{type(result).__name__} is not a result of dmlc")
