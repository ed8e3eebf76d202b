"""The result of a step that writes a data set."""

from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any

from dmlc.errors import redact
from dmlc.results import Result

if TYPE_CHECKING:
    from dmlc.data.manifest import Manifest


def new_files(out: str, manifest: "Manifest") -> list[str]:
    """The URLs of the files that this version added, without the partitions that it kept."""
    from dmlc.data.manifest import run_of, version_of

    runs = {name: run for name in manifest.files if (run := run_of(name))}
    fresh = (name for name, run in runs.items() if version_of(run) == manifest.version)
    return [f"{out.rstrip('/')}/{name}" for name in fresh]


@dataclass(frozen=True, repr=False)
class Written(Result):
    """`rows` were written by this run. `files` and `total_rows` count earlier partitions too."""

    out: str
    rows: int
    files: int
    total_rows: int

    @classmethod
    def of(cls, out: str, manifest: "Manifest") -> "Written":
        counts = manifest.counts
        return cls(redact(out), counts["rows_written"], len(manifest.files), counts["rows"])

    def headline(self) -> str:
        held = f", which now holds {self.total_rows:,}" * (self.total_rows != self.rows)
        return f"Wrote {self.rows:,} rows to {self.out}{held}"

    def records(self) -> list[dict[str, Any]]:
        return []

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)
