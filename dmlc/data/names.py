"""Matching and ordering names as people expect."""

import fnmatch
import re
from collections.abc import Iterable, Sequence


def matching(patterns: Iterable[str], names: Sequence[str], any_case: bool = True) -> list[str]:
    """The names that any pattern picks, in their own order.

    A pattern is first taken as a name, then as a glob, and last as either in any letter case.
    """
    known, picked = set(names), set()
    for pattern in patterns:
        if pattern in known:
            picked.add(pattern)
            continue
        glob = fnmatch.translate(pattern)
        exact, loose = re.compile(glob), re.compile(glob, re.IGNORECASE if any_case else 0)
        picked.update(list(filter(exact.match, names)) or filter(loose.match, names))
    return [name for name in names if name in picked]


def natural(text: str) -> tuple[list[str | int], str]:
    """A sort key that puts part-2 before part-10."""
    parts = re.split(r"([0-9]+)", text)
    return [int(part) if place % 2 else part for place, part in enumerate(parts)], text
