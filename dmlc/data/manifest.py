"""The record that commits an output, and which of an output's files it makes visible.

An output folder holds `_dmlc/manifest-<version>.json` and an empty `_dmlc/run-<run>` for every
run that has written there. Each file's name ends in its run and a seal, a checksum of its path
within the folder. A file is hidden when its seal holds, its run is known in the folder, and the
latest manifest does not list it: it is then superseded or was never committed. Every other file,
a moved or renamed copy of one of dmlc's too, belongs to the user.
"""

import json
import os
import posixpath
import re
import zlib
from dataclasses import asdict, dataclass, field
from typing import Any

from fsspec import AbstractFileSystem

from dmlc.errors import InputError

FORMAT = 1
FOLDER = "_dmlc"
RUN = r"v[0-9]+-[0-9a-f]{12}"
_SEALED = re.compile(rf"-({RUN})-[0-9a-f]{{8}}(?=(\.\w+)?$)")


@dataclass(frozen=True)
class Manifest:
    """What one committed version of an output holds. `files` maps relative paths to rows."""

    kind: str
    version: int
    files: dict[str, int]
    inputs: list[str] = field(default_factory=list)
    settings: dict[str, Any] = field(default_factory=dict)
    counts: dict[str, int] = field(default_factory=dict)
    written: str = ""
    dmlc: str = ""
    format: int = FORMAT

    @property
    def name(self) -> str:
        return f"{FOLDER}/manifest-{self.version:08}.json"

    def to_bytes(self) -> bytes:
        return json.dumps(asdict(self), indent=1, default=str).encode()


@dataclass(frozen=True)
class Ledger:
    """An output folder's latest manifest, if any, and the runs that have written there."""

    manifest: Manifest | None
    runs: frozenset[str]

    @property
    def version(self) -> int:
        return self.manifest.version if self.manifest else 0

    @property
    def files(self) -> dict[str, int]:
        return self.manifest.files if self.manifest else {}

    def wrote(self, name: str) -> bool:
        """Whether dmlc put a file under this relative name, committed or not."""
        return run_of(name) in self.runs

    def hides(self, name: str) -> bool:
        return self.wrote(name) and name not in self.files


def sealed(name: str, run: str) -> str:
    """A relative name with the run and the seal before its suffix."""
    stem, suffix = posixpath.splitext(name)
    return f"{stem}-{run}-{zlib.crc32(os.fsencode(name)):08x}{suffix}"


def run_of(name: str) -> str | None:
    """The run that gave a file this relative name, if one did."""
    match = _SEALED.search(name)
    return match[1] if match and name == sealed(_SEALED.sub("", name), match[1]) else None


def home_of(path: str) -> str | None:
    """The output folder that dmlc wrote a file to, if it is still where dmlc put it."""
    slashes = (place for place, character in enumerate(path) if character == "/")
    return next((path[:place] for place in slashes if run_of(path[place + 1 :])), None)


def version_of(run: str) -> int:
    """The version that a run set out to commit."""
    return int(run[1:].partition("-")[0])


def read_ledger(fs: AbstractFileSystem, root: str) -> Ledger:
    folder = f"{root}/{FOLDER}"
    while True:
        fs.invalidate_cache()
        try:
            names = sorted(map(posixpath.basename, fs.ls(folder, detail=False)))
        except (FileNotFoundError, NotADirectoryError):
            names = []
        runs = frozenset(name.removeprefix("run-") for name in names if name.startswith("run-"))
        manifests = [name for name in names if name.startswith("manifest-")]
        if not manifests:
            return Ledger(None, runs)
        path = f"{folder}/{manifests[-1]}"
        try:
            return Ledger(_parse(path, fs.cat_file(path)), runs)
        except FileNotFoundError:
            continue  # a newer version has just replaced it


def _parse(path: str, content: bytes) -> Manifest:
    try:
        stored = json.loads(content)
        if stored["format"] <= FORMAT:
            return Manifest(**stored)
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path} is damaged: {error}") from error
    raise InputError(f"{path} has format {stored['format']}, from a later dmlc; upgrade dmlc")
