"""Job files: TOML in, checked steps out, before any work is done."""

import re
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, fields, replace
from datetime import UTC, date, datetime, timedelta
from difflib import get_close_matches
from itertools import product
from pathlib import Path
from typing import Any, ClassVar, TypeVar

from pydantic import TypeAdapter, ValidationError

from dmlc.errors import InputError, choose, redact, suggest
from dmlc.jobs.conditions import DRIFT, Condition, figures_of
from dmlc.jobs.options import Several, Step, listing
from dmlc.jobs.steps import STEPS

T = TypeVar("T")
_PARAMETER = re.compile(r"\$\{([^}]*)\}")


@dataclass(frozen=True)
class _Frame:
    """The keys of a step that are not its command's options."""

    __pydantic_config__: ClassVar = Step.__pydantic_config__
    command: str
    name: str | None = None
    when: Several = field(default_factory=list)
    require: Several = field(default_factory=list)


@dataclass(frozen=True)
class Settings:
    """The keys at the top of a job file."""

    __pydantic_config__: ClassVar = Step.__pydantic_config__
    name: str
    steps: list[dict[str, Any]]
    defaults: dict[str, Any] = field(default_factory=dict)
    state: str | None = None
    report: str | None = None
    overwrite: bool = False
    workers: int | None = None
    scheduler: str | None = None
    memory_limit: str = "auto"


@dataclass(frozen=True)
class Entry:
    """A step, the conditions under which it runs, and the gates that its result must pass."""

    name: str
    command: str
    step: Step
    when: Sequence[Condition]
    gates: Sequence[Condition]


@dataclass(frozen=True)
class Job:
    settings: Settings
    entries: Sequence[Entry]

    @classmethod
    def load(cls, path: str, assignments: Sequence[str] = (), **overruled: Any) -> "Job":
        """Read and check a job file. `assignments` are `key=value`, for its parameters."""
        try:
            document = tomllib.loads(Path(path).read_text("utf-8-sig"))
        except (OSError, ValueError) as error:
            raise InputError(f"cannot read the job file {path}: {error}") from error
        with at(path):
            parameters = _parameters(document.pop("parameters", {}), assignments)
            later = {key: document.pop(key) for key in ("steps", "defaults") if key in document}
            top = {"name": Path(path).stem} | _filled(document, parameters) | later | overruled
            settings = _built(Settings, top, also=["parameters"])
            settings = replace(settings, name=redact(settings.name))
            entries: dict[str, Entry] = {}
            for number, table in enumerate(settings.steps, 1):
                with at(f"step {number}"):
                    for own in _combinations(table.pop("each", {}), parameters):
                        entry = _entry(table, own, parameters | own, settings, entries)
                        entries[entry.name] = entry
            _check_defaults(settings.defaults, entries)
        return cls(settings, list(entries.values()))


@contextmanager
def at(place: str) -> Iterator[None]:
    """Say where in the job a refusal comes from."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from error


def _parameters(declared: Any, assignments: Sequence[str]) -> dict[str, str]:
    """Each may use those before it. One that is declared empty must be given."""
    if not isinstance(declared, dict):
        raise InputError("parameters must be a table")
    given = dict(declared)
    for key, equals, value in (assignment.partition("=") for assignment in assignments):
        if not equals:
            raise InputError("--set takes key=value")
        choose("parameter", key, declared)
        given[key] = value
    today = datetime.now(UTC).date()
    known = {"today": str(today), "yesterday": str(today - timedelta(1))}
    for key, value in given.items():
        if value == "":
            raise InputError(f"the parameter {key!r} needs a value; pass --set {key}=...")
        if not isinstance(value, str | int | float | date):
            raise InputError(f"the parameter {key!r} must be text, a number or a date")
        known[key] = _filled(str(value), known)
    return known


def _filled(value: Any, parameters: Mapping[str, str]) -> Any:
    match value:
        case str():
            return _PARAMETER.sub(lambda found: choose("parameter", found[1], parameters), value)
        case list():
            return [_filled(each, parameters) for each in value]
        case dict():
            return {key: _filled(each, parameters) for key, each in value.items()}
    return value


def _combinations(each: Any, parameters: Mapping[str, str]) -> list[dict[str, str]]:
    if not isinstance(each, dict) or not all(isinstance(v, list) and v for v in each.values()):
        raise InputError("each must be a table of lists, such as each.set = ['a', 'b']")
    choices = _filled(each, parameters).values()
    return [dict(zip(each, map(str, chosen), strict=True)) for chosen in product(*choices)]


def _entry(
    table: dict[str, Any],
    own: dict[str, str],
    parameters: dict[str, str],
    job: Settings,
    earlier: Mapping[str, Entry],
) -> Entry:
    options = _filled(table, parameters)
    if "command" not in options and (near := get_close_matches("command", options, n=1)):
        raise InputError(f"unknown key {near[0]!r}; did you mean 'command'?")
    frame = _built(_Frame, {key: options.pop(key) for key in _keys(_Frame) if key in options})
    kind = choose("command", frame.command, STEPS)
    defaults = {key: value for key, value in job.defaults.items() if key in _keys(kind)}
    options = {"overwrite": job.overwrite} | _filled(defaults, parameters) | options
    step = _built(kind, options, also=["each", *_keys(_Frame)])
    step.check()
    name = redact(frame.name or "-".join([frame.command, *own.values()]))
    if name in earlier:
        raise InputError(f"an earlier step is also called {name!r}; give one of them a name")
    when, gates = (list(map(Condition.parse, listing(x))) for x in (frame.when, frame.require))
    for condition in when:
        if condition.step is None:
            raise InputError(f"when needs an earlier step's figure, as in 'step.{condition}'")
    for condition in (*when, *gates):
        command = (
            choose("step", condition.step, earlier).command if condition.step else frame.command
        )
        drift = [DRIFT] * (command == "profile")
        choose("figure", condition.figure, dict.fromkeys([*figures_of(command), *drift]))
    return Entry(name, frame.command, step, when, gates)


def _check_defaults(defaults: Mapping[str, Any], entries: Mapping[str, Entry]) -> None:
    if not entries:
        raise InputError("the job has no steps")
    taken = dict.fromkeys(key for entry in entries.values() for key in _keys(type(entry.step)))
    with at("defaults"):
        for key in defaults:
            choose("key", key, taken)


def _keys(kind: Any) -> list[str]:
    return [each.name for each in fields(kind)]


def _built(kind: type[T], values: Mapping[str, Any], also: Sequence[str] = ()) -> T:
    for key in values:
        if key not in _keys(kind):
            raise InputError(f"unknown key {key!r}; {suggest(key, [*_keys(kind), *also])}")
    try:
        return TypeAdapter(kind).validate_python(values)
    except ValidationError as error:
        first = error.errors()[0]
        problem = "is missing" if first["type"] == "missing" else f"is wrong: {first['msg']}"
        raise InputError(f"the key {first['loc'][0]!r} {problem}") from None
