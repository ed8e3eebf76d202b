"""Names and numbers as they are shown, the same in a terminal, a figure and a page."""

import re
from typing import Any

from dmlc.errors import redact

# Controls, what reorders the text around it, and what neither UTF-8 nor XML can hold.
_UNSAFE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
_ITEMS = 12


def plain(text: str) -> str:
    """A user's text with no credentials, and with control characters spelt out."""
    return _UNSAFE.sub(lambda match: ascii(match[0])[1:-1], redact(text))


def shown(value: Any, items: int = _ITEMS) -> str:
    """Any value of a result as one line of plain text, with the first `items` of a list."""
    match value:
        case None:
            return "-"
        case bool():
            return "yes" if value else "no"
        case int():
            return f"{value:,}"
        case float():
            return f"{value:,.4f}" if abs(value) < 10 else f"{value:,.1f}"
        case list() | tuple():
            return some(value, items) or "-"
    return plain(str(value))


def some(items: list[Any] | tuple[Any, ...], most: int) -> str:
    """The first few items, and how many are left out."""
    rest = f" and {len(items) - most:,} more" if len(items) > most else ""
    return ", ".join(map(shown, items[:most])) + rest


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def share(part: int, whole: int, noun: str) -> str:
    return f"{'the' if part == whole else f'{part:,} of'} {counted(whole, noun)}"
