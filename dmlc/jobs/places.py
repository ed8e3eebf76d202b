"""Keeping what a command or a job writes apart from what it reads. Nothing here writes."""

import re
from collections.abc import Iterable, Sequence
from itertools import combinations

from dmlc.data.files import Location, check_apart
from dmlc.errors import InputError
from dmlc.jobs.options import Step

_KEYS_IN_URL = re.compile(r"\bs3a?://[^/]*:[^@]*@")


def location(url: str) -> Location:
    """S3 would take keys in a URL for part of the bucket's name, and quote them in its error."""
    if _KEYS_IN_URL.search(url):
        raise InputError("an S3 URL takes no keys; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY")
    return Location.of(url)


def locations(urls: Iterable[str | None]) -> list[Location]:
    return [location(url) for url in urls if url is not None]


def check_places(step: Step, report: str | None) -> None:
    """Refuse outputs, the report among them, that overlap an input or each other."""
    inputs, outputs = locations(step.inputs), locations([*step.outputs, report])
    for output in outputs:
        check_apart(inputs, output)
    for one, other in combinations(outputs, 2):
        if one.overlaps(other):
            raise InputError(f"the outputs {one} and {other} overlap; write one elsewhere")


def check_state_apart(step: Step, state: Sequence[Location]) -> None:
    """State within an output would block it, and within an input change it, unless hidden."""
    for folder in state:
        exposed = [each for each in locations(step.inputs) if not _hides(each, folder)]
        for place in [*exposed, *locations([step.output])]:
            if place.overlaps(folder):
                raise InputError(f"the job's state {folder} overlaps {place}; keep it elsewhere")


def _hides(place: Location, folder: Location) -> bool:
    """Whether the folder is below a dotted name within the place, where readers do not look."""
    outer, inner = place.resolved().path, folder.resolved().path
    return inner.startswith(f"{outer}/") and "/." in inner.removeprefix(outer)


def check_distinct(steps: dict[str, Step]) -> None:
    """Refuse steps that would replace each other's output on every run."""
    outputs = {name: location(step.output) for name, step in steps.items() if step.output}
    for first, second in combinations(outputs, 2):
        if not steps[second].keeps_partitions and outputs[first].overlaps(outputs[second]):
            raise InputError(
                f"the steps {first} and {second} both write {outputs[second]}; change one out"
            )


def feeds(earlier: Step, url: str) -> bool:
    """Whether a step writes something that is read at this URL."""
    return earlier.output is not None and Location.of(url).overlaps(Location.of(earlier.output))
