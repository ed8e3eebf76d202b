"""Running a job: skip what is unchanged, stop at a gate, and leave a record."""

import glob
import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

from dmlc.cluster import connect
from dmlc.data.files import Location, reaching
from dmlc.errors import GateError, InputError, redact
from dmlc.imbalance.result import Profile
from dmlc.jobs.conditions import DRIFT, Condition, figures_of
from dmlc.jobs.file import Entry, Job
from dmlc.jobs.memory import Memory, fingerprint, stamps
from dmlc.report.page import check_report, write_report
from dmlc.results import Result
from dmlc.version import __version__


@dataclass
class Visit:
    """What became of one step: done, unchanged, skipped or failed; in a dry run, what would."""

    entry: Entry
    status: str = "failed"
    seconds: float = 0
    result: Result | None = None
    figures: dict[str, float | None] = field(default_factory=dict)

    def to_dict(self) -> dict[str, Any]:
        return {
            "name": redact(self.entry.name),
            "command": self.entry.command,
            "status": self.status,
            "seconds": round(self.seconds, 3),
            "options": {key: _redacted(value) for key, value in self.entry.step.settings().items()},
            "figures": self.figures,
            "result": self.result and self.result.to_dict(),
        }


def _redacted(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_redacted, value))
    return redact(value) if isinstance(value, str) else value


class Run:
    """One run of a job. `watch` hears of each step as it starts, and again with its result."""

    def __init__(self, job: Job, watch: Callable[[Visit], None] = lambda visit: None) -> None:
        self.job, self.watch = job, watch
        self.memory = Memory(Location.of(job.settings.state or f".dmlc/{job.settings.name}"))
        self.visits: dict[str, Visit] = {}
        self.record: dict[str, Any] = {}
        self._started, self._connected = datetime.now(UTC), False

    def plan(self) -> None:
        """Find what would run, and refuse missing inputs and outputs in the way. Writes nothing."""
        pending: list[Location] = []
        for entry in self.job.entries:
            step, visit = entry.step, Visit(entry, "may run" if entry.when else "would run")
            inputs = list(map(Location.of, step.inputs))
            settled = [each for each in inputs if not any(map(each.overlaps, pending))]
            if settled == inputs and self.memory.recall(step, fingerprint(step)):
                visit.status = "unchanged"
            elif not entry.when:
                for location in settled:
                    _check_exists(location)
                step.check_output()
            if step.output and visit.status != "unchanged":
                pending.append(Location.of(step.output))
            self._check_state_apart(entry, inputs)
            self.visits[entry.name] = visit
        settings = self.job.settings
        if settings.report and any(visit.status == "would run" for visit in self.visits.values()):
            check_report(settings.report, settings.overwrite)
        self._close("planned")

    def run(self) -> None:
        """Run the steps in order. Raises what stopped them, once the record is written."""
        self.plan()
        self.visits.clear()
        try:
            with ExitStack() as cluster:
                for entry in self.job.entries:
                    self._visit(entry, cluster)
            self._report()
            self._close("done")
        except GateError as error:
            self._close("stopped at a gate", error)
            self._report()
            raise
        except BaseException as error:
            self._close("failed", error)
            raise
        finally:
            self.memory.record(self._started, self.record)

    def _visit(self, entry: Entry, cluster: ExitStack) -> None:
        step, visit = entry.step, self.visits.setdefault(entry.name, Visit(entry))
        if not all(condition.holds(self._figure(condition, visit)) for condition in entry.when):
            visit.status = "skipped"
            return self.watch(visit)
        mark, start = fingerprint(step), time.perf_counter()
        status, result = "unchanged", self.memory.recall(step, mark)
        if result is None:
            self.watch(Visit(entry, "running"))
            step.check_output()
            self._connect(cluster)
            before = stamps(step.output)
            status, result = "done", step.run()
            self.memory.remember(step, mark, stamps(step.output) - before, result)
        visit.status, visit.result, visit.seconds = status, result, time.perf_counter() - start
        visit.figures = {name: read(result) for name, read in figures_of(entry.command).items()}
        if isinstance(result, Profile):
            baseline = self.memory.baseline(entry.name)
            visit.figures[DRIFT] = result.drift(baseline) if baseline else 0.0
        self.watch(visit)
        for gate in entry.gates:
            if not gate.holds(value := self._figure(gate, visit)):
                shown = "missing" if value is None else f"{value:.6g}"
                raise GateError(f"step {entry.name} requires {gate}, and {gate.figure} is {shown}")
        if isinstance(result, Profile) and result != baseline:
            self.memory.set_baseline(entry.name, result)
        return None

    def _figure(self, condition: Condition, own: Visit) -> float | None:
        return (self.visits[condition.step] if condition.step else own).figures.get(
            condition.figure
        )

    def _connect(self, cluster: ExitStack) -> None:
        """At the first step with work to do, so that an idle rerun needs no cluster."""
        if not self._connected:
            settings, self._connected = self.job.settings, True
            cluster.enter_context(
                connect(settings.workers, settings.scheduler, settings.memory_limit)
            )

    def _check_state_apart(self, entry: Entry, inputs: list[Location]) -> None:
        """State inside an input would change it with every run; inside an output, block it."""
        state, output = self.memory.folder, entry.step.output
        for place in [*inputs, *([Location.of(output)] if output else [])]:
            if place.overlaps(
                Location(state.fs, f"{state.path}/steps")
            ) and "/." not in state.path.removeprefix(place.path):
                raise InputError(f"the job's state {state} lies within {place}; keep it elsewhere")

    def _report(self) -> None:
        settings = self.job.settings
        worked = any(visit.status == "done" for visit in self.visits.values())
        if settings.report and (worked or settings.overwrite or not stamps(settings.report)):
            results = {name: visit.result for name, visit in self.visits.items() if visit.result}
            write_report(
                results, settings.report, title=settings.name, overwrite=settings.overwrite
            )

    def _close(self, status: str, error: BaseException | None = None) -> None:
        self.record = {
            "job": self.job.settings.name,
            "dmlc": __version__,
            "started": self._started.isoformat(timespec="seconds"),
            "seconds": round((datetime.now(UTC) - self._started).total_seconds(), 3),
            "status": status,
            "error": error and redact(str(error) or type(error).__name__),
            "steps": [visit.to_dict() for visit in self.visits.values()],
        }


def _check_exists(location: Location) -> None:
    fs, path = location.fs, location.path
    with reaching(location):
        if not fs.exists(path) and not (glob.has_magic(path) and fs.glob(path)):
            raise InputError(f"{location} does not exist")
