"""Running a job: skip what is unchanged, stop at a gate, and leave a record."""

import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from datetime import UTC, datetime
from itertools import takewhile
from typing import Any

from dmlc.connection import connect
from dmlc.errors import GateError, note, redact
from dmlc.imbalance.result import Profile
from dmlc.jobs.file import Entry, Job
from dmlc.jobs.memory import FORMAT, Memory, stamps
from dmlc.jobs.places import location
from dmlc.jobs.plan import plan
from dmlc.jobs.progress import Progress
from dmlc.jobs.visit import Status, Visit
from dmlc.report.page import write_report
from dmlc.version import __version__


class Run:
    """One run of a job. `watch` hears of each step as it starts, and again with its result."""

    def __init__(self, job: Job, watch: Callable[[Visit], None] = lambda visit: None) -> None:
        self.job, self.watch = job, watch
        self.memory = Memory(location(job.settings.state or f".dmlc/{job.settings.name}"))
        self.progress = Progress(self.memory)
        self.record: dict[str, Any] = {}
        self._started = datetime.now(UTC)
        self._id = f"{self._started:%Y%m%dT%H%M%S.%fZ}-{uuid.uuid4().hex[:6]}"

    def plan(self) -> None:
        """Put what would run in `record`. Writes nothing."""
        self.progress = plan(self.job, self.memory)
        self._describe("planned")

    def run(self) -> None:
        """Run the steps in order. Raises what stopped them, once the record is written.

        A job that is refused, or that cannot reach its cluster, writes nothing.
        """
        foreseen = plan(self.job, self.memory).visits.values()
        settled = {v.entry.name: v for v in takewhile(lambda v: not v.is_ahead, foreseen)}
        settings = self.job.settings
        cluster = connect(settings.workers, settings.scheduler, settings.memory_limit)
        with nullcontext() if len(settled) == len(foreseen) else cluster, self._recording():
            gate = self._walk(settled)
            self._report()
            if gate:
                raise gate

    def _walk(self, settled: dict[str, Visit]) -> GateError | None:
        """Visit the steps up to the first closed gate. The plan has `settled` the first few."""
        for entry in self.job.entries:
            visit = settled.get(entry.name) or self._visit(entry)
            self.progress.visits[entry.name] = visit
            self.watch(visit)
            if gate := self.progress.closed_gate(entry):
                return gate
            if isinstance(visit.result, Profile):
                self.memory.set_baseline(entry.name, visit.result)
        return None

    def _visit(self, entry: Entry) -> Visit:
        visit = self.progress.begin(entry, Status.FAILED)  # until it is known to be otherwise
        start = time.perf_counter()
        try:
            if self.progress.skips(entry):
                visit.status = Status.SKIPPED
            elif not self.progress.recall(visit):
                self._work(visit)
        finally:
            visit.seconds = time.perf_counter() - start
        return visit

    def _work(self, visit: Visit) -> None:
        step = visit.entry.step
        self.watch(Visit(visit.entry, Status.RUNNING))
        step.check_output()
        others = stamps(step.output) if step.keeps_partitions else set()
        result = step.run()
        self.memory.remember(step, visit.fingerprint, stamps(step.output) - others, result)
        self.progress.finish(visit, Status.DONE, result)

    def _report(self) -> None:
        """Write the page, unless it already shows these results."""
        settings, shown = self.job.settings, self.progress.fingerprints()
        if settings.report is not None and not self.memory.has_report(settings, shown):
            results = self.progress.finished()
            write_report(
                results, settings.report, title=settings.name, overwrite=settings.overwrite
            )
            self.memory.remember_report(settings, shown)

    @contextmanager
    def _recording(self) -> Iterator[None]:
        """The first record proves that the state can be written, and outlives a killed run."""
        self._save("running")
        try:
            yield
        except BaseException as error:
            try:
                self._save("stopped at a gate" if isinstance(error, GateError) else "failed", error)
            except Exception as second:  # the store may be what failed, and the first cause matters
                note(f"the run's record could not be written: {second}")
            raise
        self._save("done")

    def _save(self, status: str, error: BaseException | None = None) -> None:
        self._describe(status, error)
        self.memory.record(self._id, self.record)

    def _describe(self, status: str, error: BaseException | None = None) -> None:
        self.record = {
            "format": FORMAT,
            "job": self.job.settings.name,
            "dmlc": __version__,
            "started": self._started.isoformat(timespec="seconds"),
            "seconds": round((datetime.now(UTC) - self._started).total_seconds(), 3),
            "status": status,
            "error": error and redact(str(error) or type(error).__name__),
            "steps": [visit.to_dict() for visit in self.progress.visits.values()],
        }
