"""What resampling changed."""

from dataclasses import dataclass
from typing import Any

from dmlc.imbalance.result import Profile
from dmlc.results import Result

_MEASURES = ("rows", "labelsets", "cardinality", "mean_ir", "max_ir", "scumble")


@dataclass(frozen=True, repr=False)
class Rebalancing(Result):
    """The imbalance before and after a resampler, and any labels that its profile had not seen."""

    method: str
    before: Profile
    after: Profile
    unseen_labels: tuple[str, ...] = ()

    def headline(self) -> str:
        before, after = self.before, self.after
        return (
            f"{self.method}: {before.rows:,} rows became {after.rows:,}; "
            f"MeanIR {before.mean_ir or 0:,.2f} to {after.mean_ir or 0:,.2f}, "
            f"SCUMBLE {before.scumble:.3g} to {after.scumble:.3g}"
        )

    def records(self) -> list[dict[str, Any]]:
        pairs = (
            (name, getattr(self.before, name), getattr(self.after, name)) for name in _MEASURES
        )
        return [{"measure": name, "before": one, "after": other} for name, one, other in pairs]

    def to_dict(self) -> dict[str, Any]:
        return {
            "method": self.method,
            "rows_in": self.before.rows,
            "rows_out": self.after.rows,
            "unseen_labels": list(self.unseen_labels),
            "before": self.before.to_dict(),
            "after": self.after.to_dict(),
        }
