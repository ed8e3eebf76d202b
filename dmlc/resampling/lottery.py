"""Picking an exact number of random rows from each stratum, without holding the rows.

Each row draws a lot in each of its strata, and the lowest lots win. The q-th lowest of n uniform
lots lies close to q / n, so one pass finds it by keeping only the lots in a window around there.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csr_array

from dmlc.data.identity import draw
from dmlc.resampling.strata import Strata


@dataclass(frozen=True)
class Window:
    """How many lots of each stratum lie below its window, and the lots that lie within."""

    below: np.ndarray
    strata: np.ndarray
    lots: np.ndarray

    def merge(self, other: "Window") -> "Window":
        return Window(
            self.below + other.below,
            np.concatenate([self.strata, other.strata]),
            np.concatenate([self.lots, other.lots]),
        )


@dataclass(frozen=True)
class Lottery:
    """Picks every row of a stratum `rounds` times, and once more its `winners`, of lowest lot.

    A stratum's cut is its lowest lot that does not win, and NaN until a window has caught it.
    """

    strata: Strata
    sizes: np.ndarray
    rounds: np.ndarray
    winners: np.ndarray
    salt: int
    cuts: np.ndarray

    @classmethod
    def of(cls, strata: Strata, sizes: np.ndarray, quotas: np.ndarray, salt: int) -> "Lottery":
        """For strata of these `sizes` that are to yield these `quotas` of picks."""
        sizes = np.maximum(1, sizes)
        rounds, winners = np.divmod(quotas, sizes)
        return cls(strata, sizes, rounds, winners, salt, np.where(winners > 0, np.nan, 0))

    @property
    def is_settled(self) -> bool:
        return not np.isnan(self.cuts).any()

    def window(self, labels: csr_array, keys: np.ndarray, spread: float) -> Window:
        """The lots within about `spread` standard deviations of where each cut is expected."""
        _, strata, lots = self._draw(labels, keys)
        unsettled = np.isnan(self.cuts[strata])
        strata, lots = strata[unsettled], lots[unsettled]
        sizes = self.sizes[strata]
        share = self.winners[strata] / sizes
        reach = spread * (np.sqrt(share * (1 - share) / sizes) + 2 / sizes)
        below = lots < share - reach
        within = ~below & (lots < share + reach)
        return Window(
            np.bincount(strata[below], minlength=len(self.sizes)), strata[within], lots[within]
        )

    def settle(self, window: Window) -> "Lottery":
        """The lottery with those cuts fixed that the window has caught."""
        lots = window.lots[np.lexsort((window.lots, window.strata))]
        held = np.bincount(window.strata, minlength=len(self.sizes))
        rank = self.winners - window.below
        caught = (rank >= 0) & (rank < held)
        cuts = self.cuts.copy()
        cuts[caught] = lots[(np.cumsum(held) - held + rank)[caught]]
        return replace(self, cuts=cuts)

    def picks(self, labels: csr_array, keys: np.ndarray) -> np.ndarray:
        """How often each row is picked, once the lottery is settled."""
        rows, strata, lots = self._draw(labels, keys)
        times = self.rounds[strata] + (lots < self.cuts[strata])
        return np.bincount(rows, times, minlength=len(keys)).astype(np.intp)

    def _draw(
        self, labels: csr_array, keys: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        rows, strata = self.strata(labels)
        return rows, strata, draw(keys[rows] + strata.astype(np.uint64), self.salt)
