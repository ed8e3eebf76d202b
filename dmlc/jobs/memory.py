"""What a job remembers between runs: finished steps, the last good profiles, and records."""

import hashlib
import json
import posixpath
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pkgutil import resolve_name
from typing import Any

from pydantic import TypeAdapter, ValidationError

from dmlc.data.documents import put_json
from dmlc.data.files import Location, list_files, reaching
from dmlc.data.formats.base import File
from dmlc.errors import InputError
from dmlc.imbalance.result import Profile
from dmlc.jobs.file import Settings
from dmlc.jobs.options import Step
from dmlc.results import Result
from dmlc.version import __version__

FORMAT = 1


def _digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:32]


def files_at(url: str) -> list[File]:
    """The files that decide what is read at a URL."""
    location = Location.of(url)
    with reaching(location):
        files = list_files(location)
        if files and ".arff" in posixpath.basename(location.path).lower():
            beside = f"{posixpath.dirname(location.path)}/*.[xX][mM][lL]"  # may name its labels
            files += list_files(Location(location.fs, beside))
    return files


def stamps(url: str | None) -> set[str]:
    """A mark for each file there, which changes when the file does."""
    try:
        files = [] if url is None else files_at(url)
    except InputError:  # nothing is there yet, or the step itself will say what is wrong
        return set()
    return {_digest([file.path, file.size, file.stamp]) for file in files}


def _identity(step: Step) -> list[Any]:
    return [type(step).__name__, step.settings() | {"overwrite": None}]


def fingerprint(step: Step) -> str:
    """Of all that decides a step's result. Lists the inputs, and reads none of them."""
    return _digest([__version__, *_identity(step), [sorted(stamps(url)) for url in step.inputs]])


@dataclass(frozen=True)
class Memory:
    folder: Location

    @property
    def folders(self) -> list[Location]:
        """All that is written. The rest of the state folder is the user's."""
        return [self._place(name) for name in ("steps", "baselines", "runs")]

    def recall(self, step: Step, mark: str) -> Result | None:
        """The result of the same step on the same inputs, if all that it wrote is still there."""
        if not (stored := self._finished(_identity(step), mark, step.output)):
            return None
        try:
            return TypeAdapter(resolve_name(step.result)).validate_python(stored["result"])
        except ValidationError:  # from another build of this version
            return None

    def remember(self, step: Step, mark: str, wrote: set[str], result: Any) -> None:
        self._finish(_identity(step), mark, wrote, result=asdict(result))

    def has_report(self, job: Settings, shown: Sequence[Any]) -> bool:
        """Whether the job's report is there, and shows the steps with these fingerprints."""
        return bool(self._finished(job.report, _digest([job.name, shown]), job.report))

    def remember_report(self, job: Settings, shown: Sequence[Any]) -> None:
        self._finish(job.report, _digest([job.name, shown]), stamps(job.report))

    def baseline(self, name: str) -> Profile | None:
        """The last profile of this step that passed its gates."""
        stored = self._get(f"baselines/{_digest(name)}.json")
        return stored and Profile.from_dict(stored)

    def set_baseline(self, name: str, profile: Profile) -> None:
        if profile != self.baseline(name):
            self._put(f"baselines/{_digest(name)}.json", profile.to_dict())

    def record(self, run: str, record: dict[str, Any]) -> None:
        self._put(f"runs/{run}.json", record)

    def _finished(self, identity: Any, mark: str, output: str | None) -> Any:
        stored = self._get(f"steps/{_digest(identity)}.json")
        same = stored and stored["fingerprint"] == mark
        return stored if same and stamps(output).issuperset(stored["wrote"]) else None

    def _finish(self, identity: Any, mark: str, wrote: set[str], **more: Any) -> None:
        finished = {"fingerprint": mark, "wrote": sorted(wrote), **more}
        self._put(f"steps/{_digest(identity)}.json", finished)

    def _place(self, name: str) -> Location:
        return Location(self.folder.fs, f"{self.folder.path}/{name}")

    def _put(self, name: str, value: dict[str, Any]) -> None:
        put_json(self._place(name), {"format": FORMAT} | value)

    def _get(self, name: str) -> Any:
        place = self._place(name)
        with reaching(self.folder):
            try:
                stored = json.loads(place.fs.cat_file(place.path))
                later = stored["format"] > FORMAT
            except FileNotFoundError:
                return None
            except (ValueError, KeyError, TypeError) as error:
                raise InputError(f"the job's state file {place} is damaged; delete it") from error
        if later:
            raise InputError(f"{place} was written by a later dmlc; upgrade dmlc")
        return stored
