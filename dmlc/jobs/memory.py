"""What a job remembers between runs: finished steps, the last good profiles, and records."""

import hashlib
import json
import posixpath
import uuid
from dataclasses import asdict, dataclass
from datetime import datetime
from pkgutil import resolve_name
from typing import Any

from pydantic import TypeAdapter

from dmlc.data.documents import put_json
from dmlc.data.files import Location, list_files, reaching
from dmlc.errors import InputError
from dmlc.imbalance.result import Profile
from dmlc.jobs.options import Step
from dmlc.results import Result
from dmlc.version import __version__

FORMAT = 1


def _digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:32]


def stamps(url: str | None) -> set[str]:
    """A mark for each file there, which changes when the file does. None if nothing is there."""
    if url is None:
        return set()
    location = Location.of(url)
    places = [location]
    if ".arff" in posixpath.basename(location.path).lower():  # its labels are named beside it
        places.append(Location(location.fs, f"{posixpath.dirname(location.path)}/*.[xX][mM][lL]"))
    try:
        with reaching(location):
            files = [file for place in places for file in list_files(place)]
    except InputError:  # the step itself will say what is wrong
        return set()
    return {_digest([file.path, file.size, file.stamp]) for file in files}


def fingerprint(step: Step) -> str:
    """Of all that decides a step's result. Lists the inputs, and reads none of them."""
    settings = step.settings() | {"overwrite": None}
    inputs = [sorted(stamps(url)) for url in step.inputs]
    return _digest([__version__, type(step).__name__, settings, inputs])


@dataclass(frozen=True)
class Memory:
    folder: Location

    def recall(self, step: Step, mark: str) -> Result | None:
        """The result of the same step on the same inputs, if all that it wrote is still there."""
        stored = self._get(self._step(step))
        if not stored or stored["fingerprint"] != mark:
            return None
        if not stamps(step.output).issuperset(stored["wrote"]):
            return None
        return TypeAdapter(resolve_name(step.result)).validate_python(stored["result"])

    def remember(self, step: Step, mark: str, wrote: set[str], result: Any) -> None:
        finished = {"fingerprint": mark, "wrote": sorted(wrote), "result": asdict(result)}
        self._put(self._step(step), finished)

    def baseline(self, name: str) -> Profile | None:
        """The last profile of this step that passed its gates."""
        stored = self._get(f"baselines/{_digest(name)}.json")
        return stored and Profile.from_dict(stored)

    def set_baseline(self, name: str, profile: Profile) -> None:
        self._put(f"baselines/{_digest(name)}.json", profile.to_dict())

    def record(self, started: datetime, record: dict[str, Any]) -> Location:
        name = f"runs/{started:%Y%m%dT%H%M%S.%fZ}-{uuid.uuid4().hex[:6]}.json"
        return self._put(name, record)

    def _step(self, step: Step) -> str:
        return f"steps/{_digest([type(step).__name__, step.settings() | {'overwrite': None}])}.json"

    def _put(self, name: str, value: dict[str, Any]) -> Location:
        location = Location(self.folder.fs, f"{self.folder.path}/{name}")
        put_json(location, {"format": FORMAT} | value)
        return location

    def _get(self, name: str) -> Any:
        path = f"{self.folder.path}/{name}"
        try:
            stored = json.loads(self.folder.fs.cat_file(path))
        except FileNotFoundError:
            return None
        except (ValueError, NotADirectoryError, PermissionError) as error:
            raise InputError(f"cannot read the job's state {path}: {error}") from error
        if stored["format"] > FORMAT:
            raise InputError(f"{path} was written by a later dmlc; upgrade dmlc")
        return stored
