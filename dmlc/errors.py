"""What the library tells its user: expected failures, notes and progress."""

import difflib
import logging
import re
from collections.abc import Callable, Iterable, Mapping
from contextvars import ContextVar
from itertools import islice
from typing import TypeVar

T = TypeVar("T")

log = logging.getLogger("dmlc")
watcher: ContextVar[Callable[[str, int, int], None]] = ContextVar(
    "watcher", default=lambda title, done, total: None
)
"""Hears the title of the running computation, its finished tasks and their total."""


class InputError(ValueError):
    """A wrong call or bad input. The message names the cause and the remedy."""


class GateError(Exception):
    """A job's step gave a figure that the job does not accept."""


def redact(text: str) -> str:
    """Text without the passwords and signed queries of any URLs in it."""
    text = re.sub(r"(?<=://)[^\s/:@]*:[^\s@]*@|(?<=://)[^\s/@]+@", "", text)
    return re.sub(r"(://[^\s?]*)\?[^\s='\"]*=[^\s'\"]*", r"\1", text)


def note(message: str) -> None:
    """Tell the user about a decision that was made for them."""
    log.warning(message)


def listed(names: Iterable[object], most: int = 6) -> str:
    """The first few names, quoted, for a message."""
    shown = [repr(name) for name in islice(names, most + 1)]
    return ", ".join(shown[:most]) + (", ..." if len(shown) > most else "")


def one_line(value: object) -> str:
    """A repr without the line breaks that scikit-learn puts in long ones."""
    return " ".join(repr(value).split())


def suggest(name: str, known: Iterable[str]) -> str:
    """The end of a message about a misspelt name: the nearest match, or what there is."""
    folded = {choice.casefold(): choice for choice in known}
    close = difflib.get_close_matches(name.casefold(), folded, n=1)
    if close:
        return f"did you mean {folded[close[0]]!r}?"
    return f"choose from {listed(folded.values(), 12)}"


def choose(kind: str, name: str, registry: Mapping[str, T]) -> T:
    """Look up a user's choice by name."""
    if name not in registry:
        raise InputError(f"unknown {kind} {name!r}; {suggest(name, registry)}")
    return registry[name]
