"""The imbalance profile of a data set, as users see and store it."""

import json
import math
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from dmlc.data.documents import put_json
from dmlc.data.files import Location, StorageOptions, Url
from dmlc.errors import InputError
from dmlc.imbalance import measures
from dmlc.imbalance.labelsets import Census
from dmlc.results import Result, figure

FORMAT = 1


@dataclass(frozen=True)
class LabelProfile:
    name: str
    count: int
    irlbl: float | None
    scumble: float | None
    scumble_cv: float | None
    minority: bool


@dataclass(frozen=True)
class Concurrence:
    """`rows[i][j]` rows hold `minority[i]` and `majority[j]`, for the most entangled labels."""

    minority: list[str]
    majority: list[str]
    rows: list[list[int]]


@dataclass(frozen=True, repr=False)
class Profile(Result):
    """Imbalance measures. A figure that does not exist is None."""

    rows: int
    features: int
    cardinality: float
    density: float
    labelsets: int
    labelsets_estimated: bool
    mean_ir: float | None
    max_ir: float | None
    scumble: float
    scumble_cv: float | None
    tcs: float | None
    labels: list[LabelProfile]
    scumble_percentiles: list[float]
    concurrence: Concurrence

    @classmethod
    def of(cls, census: Census, sums: measures.ScumbleSums) -> "Profile":
        rows, counts = census.counts.rows, census.counts.counts
        names = census.counts.names.to_pylist()
        ratios, rare = measures.irlbl(counts), measures.minority(counts)
        scumble, scumble_cv = measures.mean_and_cv(sums.total, sums.squares, rows)
        by_label, cv_by_label = measures.mean_and_cv(sums.by_label, sums.squares_by_label, counts)
        columns = (
            counts.tolist(),
            *(map(figure, x.tolist()) for x in (ratios, by_label, cv_by_label)),
        )
        entangled = np.lexsort((-counts, -np.nan_to_num(sums.by_label.value)))
        shown = entangled[rare[entangled]][: measures.CONCURRENT_LABELS]
        return cls(
            rows=rows,
            features=0,
            cardinality=int(counts.sum()) / rows,
            density=int(counts.sum()) / rows / len(names),
            labelsets=census.labelsets,
            labelsets_estimated=not census.is_exact,
            mean_ir=figure(measures.mean_ir(ratios)),
            max_ir=figure(np.fmax.reduce(ratios)),
            scumble=float(scumble),
            scumble_cv=figure(scumble_cv),
            tcs=None,
            labels=list(map(LabelProfile, names, *columns, rare.tolist())),
            scumble_percentiles=sums.percentiles(),
            concurrence=Concurrence(
                [names[label] for label in shown],
                [names[label] for label in measures.leading_majority(counts)],
                sums.concurrence[shown].toarray().tolist(),
            ),
        )

    def with_features(self, features: int) -> "Profile":
        tcs = math.log(features * len(self.labels) * self.labelsets) if features else None
        return replace(self, features=features, tcs=tcs)

    def drift(self, earlier: "Profile") -> float:
        """The most by which any label's share of the rows differs between two profiles."""
        now, then = ({j.name: j.count / each.rows for j in each.labels} for each in (self, earlier))
        return max(abs(now.get(name, 0) - then.get(name, 0)) for name in now | then)

    def headline(self) -> str:
        about = "about " if self.labelsets_estimated else ""
        return (
            f"{self.rows:,} rows, {len(self.labels):,} labels, "
            f"{about}{self.labelsets:,} labelsets; "
            f"MeanIR {self.mean_ir or 0:,.2f}, SCUMBLE {self.scumble:.3g}"
        )

    def records(self) -> list[dict[str, Any]]:
        return [dict(vars(label)) for label in self.labels]

    def to_dict(self) -> dict[str, Any]:
        nested = {"labels": self.records(), "concurrence": asdict(self.concurrence)}
        return {"format": FORMAT, **vars(self), **nested}

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> "Profile":
        if stored["format"] > FORMAT:
            raise InputError("it was written by a later dmlc")
        fields = {name: stored[name] for name in cls.__dataclass_fields__}
        fields["labels"] = [LabelProfile(**label) for label in stored["labels"]]
        fields["concurrence"] = Concurrence(**stored["concurrence"])
        return cls(**fields)

    def save(
        self, url: Url, *, overwrite: bool = False, storage_options: StorageOptions = None
    ) -> None:
        """Write the profile as JSON, whole or not at all."""
        self.check_target(url, overwrite, storage_options)
        put_json(Location.of(url, storage_options), self.to_dict())

    @classmethod
    def check_target(
        cls, url: Url, overwrite: bool, storage_options: StorageOptions = None
    ) -> None:
        """Refuse to replace a file unasked, or one that is no profile."""
        location = Location.of(url, storage_options)
        if location.fs.exists(location.path):
            if not overwrite:
                raise InputError(f"{location} exists; pass --overwrite to replace it")
            cls.load(url, storage_options)

    @classmethod
    def load(cls, url: Url, storage_options: StorageOptions = None) -> "Profile":
        """Read what `save` wrote, or what `dmlc profile --json` printed."""
        location = Location.of(url, storage_options)
        try:
            return cls.from_dict(json.loads(location.fs.cat_file(location.path)))
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise InputError(f"cannot read {location} as a profile: {error!r}") from error
