"""What the user sees of a command: results on stdout; progress, notes and errors on stderr."""

import logging
import signal
import sys
import threading
import time
import traceback
import warnings
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any, Self

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

from dmlc.errors import GateError, InputError, log, note, redact, watcher
from dmlc.results import Result

if TYPE_CHECKING:
    from dmlc.jobs.visit import Visit

_LOG_SECONDS = 15
_EXIT_CODES = {InputError: 2, GateError: 3, OSError: 1, MemoryError: 1}
_STORES = ("aiohttp", "botocore")
"""Packages whose errors, such as missing credentials, are no OSError and yet no fault of dmlc."""


def _explain(error: Exception) -> tuple[str, int]:
    """What to print, and the exit code. Only an unexpected failure gets a traceback."""
    codes = [code for kind, code in _EXIT_CODES.items() if isinstance(error, kind)]
    if not codes and not type(error).__module__.startswith(_STORES):
        return "".join(traceback.format_exception(error)), 1
    line = " ".join(str(error).splitlines()) or type(error).__name__
    return f"error: {line}", next(iter(codes), 1)


def _never(record: logging.LogRecord) -> bool:
    return False


class Session(logging.Handler):
    """While entered it shows progress and notes, and it turns a failure into an exit code."""

    def __init__(self, quiet: bool) -> None:
        super().__init__()
        self.quiet = quiet
        self.out = Console(highlight=False, width=None if sys.stdout.isatty() else 120)
        self.err = Console(stderr=True, highlight=False, markup=False, emoji=False, soft_wrap=True)
        columns = TextColumn("{task.description}"), BarColumn(), MofNCompleteColumn()
        self.bar = Progress(
            *columns, TimeElapsedColumn(), console=self.err, transient=True, redirect_stdout=False
        )
        self.task = self.bar.add_task("")
        self.title, self.logged = "", time.monotonic()
        self.noted: set[str] = set()
        self.undo = ExitStack()

    def __enter__(self) -> Self:
        log.addHandler(self)
        self.undo.callback(log.removeHandler, self)
        self.undo.callback(log.setLevel, log.level)
        log.setLevel(logging.INFO)
        client_log = logging.getLogger("distributed.client")  # its failures reach us as errors
        client_log.addFilter(_never)
        self.undo.callback(client_log.removeFilter, _never)
        self.undo.callback(watcher.reset, watcher.set(self._progress))
        self.undo.callback(self._clear)
        self.undo.enter_context(warnings.catch_warnings())
        warnings.showwarning = lambda message, *_: note(str(message).strip().partition("\n")[0])
        if threading.current_thread() is threading.main_thread():  # so that a stopped job cleans up
            earlier = signal.signal(signal.SIGTERM, signal.default_int_handler)
            self.undo.callback(signal.signal, signal.SIGTERM, earlier)
        return self

    def __exit__(self, _kind: Any, error: BaseException | None, _trace: Any) -> None:
        self.undo.close()
        if not isinstance(error, Exception) or isinstance(error, BrokenPipeError):
            return
        text, code = _explain(error)
        self.err.print(redact(text), style="red")
        raise SystemExit(code)

    def emit(self, record: logging.LogRecord) -> None:
        """Each note once, though every fold may make it."""
        if (message := record.getMessage()) not in self.noted:
            self.noted.add(message)
            self.say(f"note: {message}")

    def say(self, text: str) -> None:
        if not self.quiet:
            self.err.print(redact(text), style="dim")

    def show(self, result: Result) -> None:
        from dmlc.report.terminal import show

        self._clear()
        show(result, self.out)

    def announce(self, visit: "Visit") -> None:
        took = f" in {visit.seconds:.1f} s" * (visit.status == "done")
        self.say(f"{visit.entry.name}: {visit.status}{took}")

    def narrate(self, visit: "Visit") -> None:
        self.announce(visit)
        if visit.result is not None:
            self.show(visit.result)
            self.out.print()

    def list_plan(self, steps: list[dict[str, Any]]) -> None:
        for step in steps:
            options = " ".join(f"{key}={value!r}" for key, value in step["options"].items())
            self.out.out(f"{step['name']}: {step['status']}\n    {step['command']} {options}")

    def _progress(self, title: str, done: int, total: int) -> None:
        """A bar in a terminal, and in a log a line now and then."""
        if self.quiet:
            return
        if self.err.is_terminal:
            if title != self.title:
                self.bar.reset(self.task, description=title)
                self.bar.start()
                self.title = title
            self.bar.update(self.task, completed=done, total=total)
        elif time.monotonic() - self.logged > _LOG_SECONDS:
            self.logged = time.monotonic()
            self.say(f"{title}: {done:,} of {total:,} tasks")

    def _clear(self) -> None:
        if self.title:
            self.bar.stop()
            self.title = ""
