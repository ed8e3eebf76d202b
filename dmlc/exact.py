"""Sums of fractions that come out the same in any order."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import sparray

_BITS = 26


@dataclass(frozen=True)
class ExactSum:
    """Sums of numbers in [0, 1], each rounded to 52 bits and added as two integers.

    Floating-point sums depend on the partitioning; these do not, for up to 2^37 rows.
    """

    digits: np.ndarray

    @classmethod
    def of(cls, values: np.ndarray, weights: np.ndarray | sparray) -> "ExactSum":
        """`weights @ values`, for integer weights in a vector or a matrix."""
        fixed = np.rint(values * 2.0 ** (2 * _BITS)).astype(np.int64)
        return cls(np.array([weights @ (fixed >> _BITS), weights @ (fixed & (1 << _BITS) - 1)]))

    def __add__(self, other: "ExactSum") -> "ExactSum":
        return ExactSum(self.digits + other.digits)

    @property
    def value(self) -> np.ndarray:
        high, low = self.digits
        return high * 2.0**-_BITS + low * 2.0 ** (-2 * _BITS)
