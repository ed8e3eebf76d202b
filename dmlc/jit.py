"""The one way in which kernels are compiled."""

from collections.abc import Callable
from typing import Any

import numba


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile with numba on first use: cached on disk, and free of the GIL for Dask's threads."""
    try:
        return numba.njit(function, cache=True, nogil=True)
    except RuntimeError:  # neither the installation nor the user's cache folder is writable
        return numba.njit(function, nogil=True)
