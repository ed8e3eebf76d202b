"""Hive partition keys: `date=2027-01-02` folders, whose values are always text."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import takewhile
from urllib.parse import quote, unquote

from dmlc.data.formats.base import File
from dmlc.data.names import matching
from dmlc.errors import InputError, listed, suggest

Keys = tuple[tuple[str, str | None], ...]
Where = str | Sequence[str] | Mapping[str, object]
NULL = "__HIVE_DEFAULT_PARTITION__"


def key_of(folder: str) -> tuple[str, str | None]:
    name, _, value = folder.partition("=")
    return unquote(name), None if value == NULL else unquote(value)


def keys_in(relative: str) -> Keys:
    """The keys in the folders of a file's path below its data set's root."""
    return tuple(key_of(folder) for folder in relative.split("/")[:-1] if "=" in folder[1:])


def lake_root(folder: str) -> str:
    """The folder above any key folders at the end of this one."""
    parts = folder.split("/")
    inside = len(list(takewhile(lambda part: "=" in part[1:], reversed(parts))))
    return "/".join(parts[: len(parts) - inside])


def spellings(files: Iterable[File]) -> dict[tuple[str, str | None], str]:
    """How the input spelt each key's folder, as writers differ in what they escape."""
    folders = {part for file in files if file.keys for part in file.path.split("/")[:-1]}
    return {key_of(folder): folder for folder in sorted(folders) if "=" in folder[1:]}


def folder_for(keys: Keys, spelt: Mapping[tuple[str, str | None], str]) -> str:
    return "".join(
        spelt.get((name, value), f"{_escape(name)}={NULL if value is None else _escape(value)}")
        + "/"
        for name, value in keys
    )


def _escape(text: str) -> str:
    """Text that neither hides a folder, by a leading dot, nor reads back as null."""
    escaped = quote(text, safe="")
    return f"%{ord(text[0]):02X}{escaped[1:]}" if text.startswith(".") or text == NULL else escaped


def _shown(value: str | None) -> str:
    return NULL if value is None else value


def select(files: Sequence[File], where: Where) -> list[File]:
    """The files whose keys match. Values may be globs; several for one key are alternatives."""
    chosen = list(files)
    for name, patterns in _conditions(where).items():
        values = sorted({_shown(v) for file in files for key, v in file.keys if key == name})
        if not values:
            known = {key for file in files for key, _ in file.keys}
            hint = suggest(name, sorted(known)) if known else "the data has no key=value folders"
            raise InputError(f"--where names {name!r}, which is no hive key; {hint}")
        wanted = set(matching(patterns, values, any_case=False))
        chosen = [file for file in chosen if _shown(dict(file.keys).get(name)) in wanted]
        if not chosen:
            raise InputError(
                f"no partition matches --where {name}={','.join(patterns)}; "
                f"{name} has {listed(reversed(values))}"
            )
    return chosen


def _conditions(where: Where) -> dict[str, list[str]]:
    if isinstance(where, Mapping):
        return {
            name: [NULL if value is None else str(value) for value in _several(values)]
            for name, values in where.items()
        }
    conditions: dict[str, list[str]] = {}
    for condition in [where] if isinstance(where, str) else where:
        name, equals, value = condition.partition("=")
        if not equals:
            raise InputError(f"--where {condition!r} must look like date=2027-01-02")
        conditions.setdefault(name.strip(), []).append(value.strip())
    return conditions


def _several(values: object) -> Iterable[object]:
    return values if isinstance(values, list | tuple | set) else [values]
