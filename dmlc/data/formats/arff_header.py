"""The header of an ARFF file: its relation, its attributes, and where its rows start."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

from dmlc.data.formats.arff_types import (
    INTEGER,
    ISO_DATE,
    QUOTED,
    REAL,
    STRING,
    Date,
    Nominal,
    Type,
    unquote,
)
from dmlc.data.formats.base import File
from dmlc.data.formats.lines import HEAD_CHARS, blocks, line_error, shown
from dmlc.errors import InputError

MAX_ATTRIBUTES = 5_000_000

_COMMENT = re.compile(rf"""({QUOTED}|['"].*)|%.*""")
_KEYWORD = re.compile(r"@(relation|attribute|data)\b\s*(.*)", re.IGNORECASE)
_ATTRIBUTE = re.compile(rf"""({QUOTED}|[^\s'"{{][^\s{{]*(?=[\s{{]))\s*(\S.*)""")
_LEVEL = re.compile(rf"""\s*({QUOTED}|[^\s,'"][^,]*)\s*(?:,|$)""")
_PLAIN_TYPES: dict[str, Type] = {
    "numeric": REAL,
    "real": REAL,
    "integer": INTEGER,
    "string": STRING,
}


@dataclass(frozen=True)
class Header:
    """`lines` counts the lines up to and with @data; `sparse` describes the first row."""

    relation: str
    attributes: dict[str, Type]
    lines: int
    sparse: bool


def without_comments(text: str) -> str:
    return _COMMENT.sub(r"\1", text) if "%" in text else text


def read_header(file: File, encoding: str) -> Header:
    relation, attributes = "", dict[str, Type]()
    statements = _statements(file, encoding)
    for line, statement in statements:
        try:
            keyword, rest = _keyword(statement)
            if keyword == "relation":
                relation = rest
            elif keyword == "attribute":
                _declare(rest, attributes)
            elif rest or not attributes:
                raise _Malformed("@data must stand alone, after the @attribute lines")
            else:
                _, first_row = next(statements, (0, ""))
                return Header(relation, attributes, line, first_row.startswith("{"))
        except _Malformed as error:
            raise line_error(file.path, line, str(error)) from None
    raise InputError(f"{file.path} has no @data line; is it a whole ARFF file?")


class _Malformed(Exception):
    """What is wrong with a line of the header."""


def _statements(file: File, encoding: str) -> Iterator[tuple[int, str]]:
    """The numbered lines that hold more than a comment."""
    for block in blocks(file, encoding, HEAD_CHARS):
        for line, text in enumerate(without_comments(block.text).split("\n"), block.line):
            if statement := text.strip():
                yield line, statement


def _keyword(statement: str) -> tuple[str, str]:
    if match := _KEYWORD.fullmatch(statement):
        return match[1].lower(), match[2]
    raise _Malformed(f"expected @relation, @attribute or @data, but found {shown(statement)}")


def _declare(declaration: str, attributes: dict[str, Type]) -> None:
    match = _ATTRIBUTE.fullmatch(declaration)
    if not match:
        raise _Malformed(f"expected a name and a type, but found {shown(declaration)}")
    name = unquote(match[1])
    if name in attributes:
        raise _Malformed(f"attribute {shown(name)} is declared twice; rename one")
    if len(attributes) == MAX_ATTRIBUTES:
        raise _Malformed(f"there are more than {MAX_ATTRIBUTES:,} attributes; use LIBSVM form")
    attributes[name] = _type(match[2])


@lru_cache(maxsize=64)
def _type(text: str) -> Type:
    if text.startswith("{") and text.endswith("}"):
        return Nominal(_levels(text[1:-1].strip()))
    word, *rest = text.split(maxsplit=1)
    word = word.lower()
    if word in _PLAIN_TYPES and (not rest or rest[0].startswith(("[", "("))):  # a range of values
        return _PLAIN_TYPES[word]
    if word == "date":
        return Date(unquote(rest[0]) if rest else ISO_DATE)
    if word == "relational":
        raise _Malformed("relational attributes are not supported; flatten them into columns")
    raise _Malformed(
        f"{shown(text)} is not a type; use numeric, integer, string, date or {{levels}}, "
        "and quote a name that holds spaces"
    )


def _levels(text: str) -> tuple[str, ...]:
    levels, place = list[str](), 0
    while place < len(text) or not levels:
        level = _LEVEL.match(text, place)
        if not level:
            raise _Malformed(f"expected a nominal level, but found {shown(text[place:])}")
        levels.append(unquote(level[1].rstrip()))
        place = level.end()
    return tuple(levels)
