"""Expected failures, and the notes that accompany a result."""

import difflib
import logging
from collections.abc import Iterable, Mapping
from itertools import islice
from typing import TypeVar

T = TypeVar("T")

log = logging.getLogger("dmlc")


class InputError(ValueError):
    """A wrong call or bad input. The message names the cause and the remedy."""


def note(message: str) -> None:
    """Tell the user about a decision that was made for them."""
    log.warning(message)


def listed(names: Iterable[object], most: int = 6) -> str:
    """The first few names, quoted, for a message."""
    shown = [repr(name) for name in islice(names, most + 1)]
    return ", ".join(shown[:most]) + (", ..." if len(shown) > most else "")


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
