"""How far a job has come: its steps' results, and what they mean for conditions and gates."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from dmlc.errors import GateError
from dmlc.imbalance.result import Profile
from dmlc.jobs.conditions import DRIFT, Condition, figures_of
from dmlc.jobs.file import Entry
from dmlc.jobs.memory import Memory, fingerprint
from dmlc.jobs.visit import Status, Visit
from dmlc.results import Result


@dataclass
class Progress:
    """The visits so far, by step name. Reads the job's memory, and never writes it."""

    memory: Memory
    visits: dict[str, Visit] = field(default_factory=dict)

    def begin(self, entry: Entry, status: Status) -> Visit:
        self.visits[entry.name] = Visit(entry, status)
        return self.visits[entry.name]

    def recall(self, visit: Visit) -> bool:
        """Finish the visit from memory, if neither the step nor its files have changed."""
        visit.fingerprint = fingerprint(visit.entry.step)
        result = self.memory.recall(visit.entry.step, visit.fingerprint)
        if result is not None:
            self.finish(visit, Status.UNCHANGED, result)
        return result is not None

    def finish(self, visit: Visit, status: Status, result: Result) -> None:
        entry = visit.entry
        visit.status, visit.result = status, result
        visit.figures = {name: read(result) for name, read in figures_of(entry.command).items()}
        if isinstance(result, Profile):
            baseline = self.memory.baseline(entry.name)
            visit.figures[DRIFT] = result.drift(baseline) if baseline else 0.0

    def awaits(self, entry: Entry) -> bool:
        """Whether a step's conditions name a figure that is yet to be computed."""
        return any(self._source(condition, entry).is_ahead for condition in entry.when)

    def skips(self, entry: Entry) -> bool:
        return self._unmet(entry.when, entry) is not None

    def closed_gate(self, entry: Entry) -> GateError | None:
        """The first gate that a finished step does not pass."""
        if self.visits[entry.name].result is None or not (gate := self._unmet(entry.gates, entry)):
            return None
        value = self._figure(gate, entry)
        shown = "missing" if value is None else f"{value:.10g}"
        return GateError(f"step {entry.name} requires {gate}, and {gate.figure} is {shown}")

    def finished(self) -> dict[str, Result]:
        return {name: visit.result for name, visit in self.visits.items() if visit.result}

    def fingerprints(self) -> list[tuple[str, str]]:
        return [(name, self.visits[name].fingerprint) for name in self.finished()]

    def _unmet(self, conditions: Iterable[Condition], entry: Entry) -> Condition | None:
        known = (each for each in conditions if not self._source(each, entry).is_ahead)
        return next((each for each in known if not each.holds(self._figure(each, entry))), None)

    def _figure(self, condition: Condition, entry: Entry) -> float | None:
        return self._source(condition, entry).figures.get(condition.figure)

    def _source(self, condition: Condition, entry: Entry) -> Visit:
        return self.visits[condition.step or entry.name]
