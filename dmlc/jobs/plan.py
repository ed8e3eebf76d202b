"""Finding what a job would do, and refusing what it could not, before any work."""

from dmlc.errors import InputError, redact
from dmlc.jobs.file import Job, at
from dmlc.jobs.memory import Memory, files_at
from dmlc.jobs.places import check_distinct, check_places, check_state_apart, feeds
from dmlc.jobs.progress import Progress
from dmlc.jobs.visit import Status, Visit
from dmlc.report.destination import check_report


def plan(job: Job, memory: Memory) -> Progress:
    """Each step's likely status. Lists files, reads no rows and writes nothing."""
    settings, progress, stopped = job.settings, Progress(memory), False
    check_distinct({entry.name: entry.step for entry in job.entries if not entry.when})
    for entry in job.entries:
        with at(f"step {entry.name}"):
            check_places(entry.step, settings.report)
            check_state_apart(entry.step, memory.folders)
            visit = progress.begin(entry, Status.NOT_REACHED)
            if not stopped:
                _foresee(visit, progress)
                stopped = progress.closed_gate(entry) is not None
    if settings.report is not None:
        idle = not any(visit.is_ahead for visit in progress.visits.values())
        if not (idle and memory.has_report(settings, progress.fingerprints())):
            check_report(settings.report, settings.overwrite)
    return progress


def _foresee(visit: Visit, progress: Progress) -> None:
    entry, step = visit.entry, visit.entry.step
    ahead = [each for each in progress.visits.values() if each.is_ahead]
    writers = {url: [each for each in ahead if feeds(each.entry.step, url)] for url in step.inputs}
    upstream = {each.status for found in writers.values() for each in found}
    if progress.skips(entry):
        visit.status = Status.SKIPPED
    elif progress.awaits(entry) or upstream == {Status.MAY_RUN}:
        visit.status = Status.MAY_RUN
    elif upstream or not progress.recall(visit):
        visit.status = Status.WOULD_RUN
        for url, found in writers.items():
            if not found and not files_at(url):
                raise InputError(f"{redact(url)} holds no files")
        step.check_output()
