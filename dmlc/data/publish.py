"""Publishing an output whole or not at all.

A run writes to a scratch folder and then commits the next version of the manifest. On a local disk
the commit swaps the whole folder in one rename. On an object store it creates the manifest with a
conditional write. Either way, of two runs that began from the same version, one commits.
"""

import os
import re
import shutil
import uuid
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from dmlc.data import hive
from dmlc.data.files import Location, check_apart, reaching, request_all
from dmlc.data.manifest import (
    FOLDER,
    RUN,
    Ledger,
    Manifest,
    read_ledger,
    run_of,
    sealed,
    version_of,
)
from dmlc.data.swap import flush, locked, swap
from dmlc.errors import InputError, listed, note
from dmlc.version import __version__


@dataclass(frozen=True)
class Output:
    """Where to publish, and what may be replaced there."""

    location: Location
    overwrite: bool = False
    overwrite_partitions: bool = False

    def check(self, inputs: Sequence[Location]) -> Ledger:
        """Refuse an output that would destroy something. Writes nothing."""
        here = self.location
        check_apart(inputs, here)
        with reaching(here):
            taken = _is_taken(here)
            ledger = read_ledger(here.fs, here.path)
        if taken and not ledger.manifest and not ledger.runs:
            raise InputError(
                f"{here} exists and dmlc did not write it, so not even --overwrite replaces it"
            )
        if ledger.manifest and not (self.overwrite or self.overwrite_partitions):
            raise InputError(f"{here} exists; pass --overwrite to replace it")
        return ledger

    @contextmanager
    def publish(
        self, kind: str, inputs: Sequence[Location], settings: Mapping[str, Any]
    ) -> Iterator["Stage"]:
        """A stage to add files to and commit. Whatever is not committed is removed."""
        store = _Disk if self.location.is_local else _ObjectStore
        with reaching(self.location):
            stage = store(self, kind, inputs, settings)
        try:
            yield stage
        except OSError as error:
            if stage.overtaken():  # and the winner has cleared our scratch folder away
                raise stage.lost() from error
            raise
        finally:
            stage.clean_up()


def _is_taken(location: Location) -> bool:
    """Whether anything is there but an empty folder, or what failed runs left of their scratch."""
    fs, path = location.fs, location.path
    fs.invalidate_cache()
    inside = fs.ls(path, detail=False) if fs.isdir(path) else []
    return fs.isfile(path) or any(
        name.rstrip("/") not in (path, f"{path}/{FOLDER}") for name in inside
    )


class Stage(ABC):
    """One run's files on their way to an output."""

    scratch: Location

    def __init__(
        self, output: Output, kind: str, inputs: Sequence[Location], settings: Mapping[str, Any]
    ) -> None:
        self.output, self.kind, self.inputs, self.settings = output, kind, inputs, settings
        self.base = output.check(inputs)
        self.run = f"v{self.base.version + 1}-{uuid.uuid4().hex[:12]}"
        self.marker = f"{FOLDER}/run-{self.run}"
        self.sources: dict[str, str] = {}
        self.rows: dict[str, int] = {}

    def add(self, scratch_path: str, name: str, rows: int) -> None:
        """Publish a scratch file under this relative name, sealed with the run."""
        name = sealed(name, self.run)
        self.sources[name], self.rows[name] = scratch_path, rows

    def commit(self) -> Manifest:
        files = self._kept() | self.rows
        manifest = Manifest(
            self.kind,
            self.base.version + 1,
            files,
            inputs=list(dict.fromkeys(map(str, self.inputs))),
            settings=dict(self.settings),
            counts={"rows": sum(files.values()), "rows_written": sum(self.rows.values())},
            written=datetime.now(UTC).isoformat(timespec="seconds"),
            dmlc=__version__,
        )
        self._commit(manifest)
        return manifest

    def _kept(self) -> dict[str, int]:
        """The earlier files that stay: those of the partitions that this run did not write."""
        if not self.output.overwrite_partitions:
            return {}
        written = set(map(hive.keys_in, self.rows))
        keys = [key for key, _ in next(iter(written))]
        for name in self.base.files:
            if [key for key, _ in hive.keys_in(name)] != keys:
                raise InputError(
                    f"{self.output.location} is not partitioned by {listed(keys)}; "
                    "pass --overwrite alone to replace all of it"
                )
        present = set(self._names())
        return {
            name: rows
            for name, rows in self.base.files.items()
            if name in present and hive.keys_in(name) not in written
        }

    def _ledger(self) -> Ledger:
        return read_ledger(self.output.location.fs, self.output.location.path)

    def _is_in(self, ledger: Ledger) -> bool:
        return not self.rows.keys().isdisjoint(ledger.files)

    def overtaken(self) -> bool:
        ledger = self._ledger()
        return ledger.manifest != self.base.manifest and not self._is_in(ledger)

    def lost(self) -> InputError:
        return InputError(
            f"another run published {self.output.location} first; nothing was written"
        )

    @abstractmethod
    def _names(self) -> list[str]:
        """The relative name of everything that is in the output now."""

    @abstractmethod
    def _commit(self, manifest: Manifest) -> None: ...

    @abstractmethod
    def clean_up(self) -> None:
        """Remove what this run, and any run that can no longer commit, left behind."""


class _Disk(Stage):
    def __init__(self, output: Output, *details: Any) -> None:
        self.root = Path(os.path.realpath(output.location.path))
        with locked(self.root) if self.root.parent.is_dir() else nullcontext():
            super().__init__(output, *details)
        if self.root.is_mount():
            raise InputError(f"{self.root} is a mount point and cannot be swapped; write inside it")
        self.new_parents = [folder for folder in self.root.parents if not folder.exists()]
        self.prefix = f".{self.root.name}.dmlc-"
        self.work = self.root.with_name(self.prefix + self.run)
        self.work.mkdir(parents=True)
        self.beaten: list[Path] = []  # the work folders of runs that began before our commit
        self.scratch = Location(output.location.fs, str(self.work))

    def _names(self) -> list[str]:
        return [path.relative_to(self.root).as_posix() for path in self.root.rglob("*")]

    def _commit(self, manifest: Manifest) -> None:
        tree = self.work / "output"
        (tree / FOLDER).mkdir(parents=True)
        for name, source in self.sources.items():
            (tree / name).parent.mkdir(parents=True, exist_ok=True)
            os.rename(source, tree / name)
        (tree / self.marker).touch()
        (tree / manifest.name).write_bytes(manifest.to_bytes())
        flush(tree)
        with locked(self.root):
            if self.overtaken():
                raise self.lost()
            if self.root.exists():
                self._carry_over(tree, manifest)
            swap(tree, self.root)
            work = re.compile(re.escape(self.prefix) + RUN)
            self.beaten = [path for path in self.root.parent.iterdir() if work.fullmatch(path.name)]

    def _carry_over(self, tree: Path, manifest: Manifest) -> None:
        """Link the files that stay into the new folder: kept partitions, and the user's own."""
        shutil.copymode(self.root, tree)
        others = []
        for name in self._names():
            path = self.root / name
            if path.is_dir() and not path.is_symlink():
                if not any(path.iterdir()):
                    (tree / name).mkdir(parents=True, exist_ok=True)
                continue
            ours = self.base.wrote(name) or name.startswith(f"{FOLDER}/manifest-")
            if ours and name not in manifest.files:
                continue
            if not ours and not name.startswith(f"{FOLDER}/"):
                others.append(name)
            (tree / name).parent.mkdir(parents=True, exist_ok=True)
            try:
                os.link(path, tree / name, follow_symlinks=False)
            except OSError:  # a file system without hard links, or another user's file
                shutil.copy2(path, tree / name, follow_symlinks=False)
        if others:
            note(f"{listed(others, 3)} in {self.root} kept, as dmlc did not write them")

    def clean_up(self) -> None:
        for folder in {self.work, *self.beaten}:
            shutil.rmtree(folder, ignore_errors=True)
        with suppress(OSError):
            for folder in self.new_parents:
                folder.rmdir()


class _ObjectStore(Stage):
    def __init__(self, output: Output, *details: Any) -> None:
        super().__init__(output, *details)
        self.fs, self.root = output.location.fs, output.location.path
        self.scratch = Location(self.fs, f"{self.root}/{FOLDER}/scratch-{self.run}")
        self.may_have_committed = False
        self.fs.pipe_file(f"{self.root}/{self.marker}", b"")

    def _names(self) -> list[str]:
        self.fs.invalidate_cache()
        return [path.removeprefix(f"{self.root}/") for path in self.fs.find(self.root)]

    def _commit(self, manifest: Manifest) -> None:
        self.fs.invalidate_cache()
        targets = [f"{self.root}/{name}" for name in self.sources]
        request_all(self.fs, self.fs.cp_file, self.sources.values(), targets)
        self.may_have_committed = True
        try:
            self.fs.pipe_file(f"{self.root}/{manifest.name}", manifest.to_bytes(), mode="create")
        except OSError:
            if not self._is_in(
                self._ledger()
            ):  # a write whose answer got lost is retried, and meets itself
                raise
        if self.overtaken():  # our version was free only because a later one had replaced it
            raise self.lost()

    def clean_up(self) -> None:
        ledger = self._ledger()
        failed = None if self.may_have_committed else self.run
        latest = ledger.manifest.name if ledger.manifest else ""

        def is_over(run: str) -> bool:
            return run == failed or version_of(run) <= ledger.version

        def is_garbage(name: str) -> bool:
            if name.startswith(f"{FOLDER}/manifest-"):
                return name < latest
            if scratch := re.match(f"{FOLDER}/scratch-({RUN})/", name):
                return is_over(scratch[1])
            run = run_of(name)
            return run is not None and is_over(run) and ledger.hides(name)

        request_all(self.fs, self._remove, filter(is_garbage, self._names()))
        if failed:
            self._remove(self.marker)

    def _remove(self, name: str) -> None:
        with suppress(FileNotFoundError):
            self.fs.rm_file(f"{self.root}/{name}")
