"""What became of one step in one run of a job."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from dmlc.errors import redact
from dmlc.jobs.file import Entry
from dmlc.results import Result


class Status(StrEnum):
    RUNNING = "running"
    DONE = "done"
    UNCHANGED = "unchanged"
    SKIPPED = "skipped"
    FAILED = "failed"
    # Only in a plan:
    WOULD_RUN = "would run"
    MAY_RUN = "may run"
    NOT_REACHED = "not reached"


@dataclass
class Visit:
    entry: Entry
    status: Status
    seconds: float = 0
    fingerprint: str = ""
    result: Result | None = None
    figures: dict[str, float | None] = field(default_factory=dict)

    @property
    def is_ahead(self) -> bool:
        """Whether the step's result is yet to be computed."""
        return self.status in (Status.WOULD_RUN, Status.MAY_RUN)

    def to_dict(self) -> dict[str, Any]:
        return {
            "name": self.entry.name,
            "command": self.entry.command,
            "status": self.status.value,
            "seconds": round(self.seconds, 3),
            "options": {key: _redacted(value) for key, value in self.entry.step.settings().items()},
            "figures": self.figures,
            "result": self.result and self.result.to_dict(),
        }


def _redacted(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_redacted, value))
    return redact(value) if isinstance(value, str) else value
