"""The types that an ARFF attribute can have, and how text becomes values of each."""

import re
from dataclasses import dataclass
from datetime import datetime
from typing import Protocol

import pyarrow as pa
import pyarrow.compute as pc

from dmlc.errors import listed

QUOTED = r"""'[^'\\\n]*(?:\\.[^'\\\n]*)*'|"[^"\\\n]*(?:\\.[^"\\\n]*)*\""""
ISO_DATE = "yyyy-MM-dd'T'HH:mm:ss"

_ESCAPE = re.compile(r"\\(u(?![dD][89a-fA-F])[0-9a-fA-F]{4}|[0-3][0-7]{2}|.)")
_CONTROLS = {"n": "\n", "r": "\r", "t": "\t", "b": "\b", "f": "\f"}
_ISO_PATTERN = re.compile(r"yyyy-MM-dd(?:(?:'T'| )HH:mm(?::ss(?:\.SSS)?)?)?")
_DATE_PART = re.compile(r"'([^']*)'|([A-Za-z])\2*|%")
_DIRECTIVES = {
    "yy": "%y", "y": "%Y", "MMMM": "%B", "MMM": "%b", "M": "%m", "d": "%d", "EEEE": "%A",
    "E": "%a", "H": "%H", "h": "%I", "m": "%M", "s": "%S", "SSS": "%f", "a": "%p", "X": "%z",
    "Z": "%z", "z": "%Z", "%": "%%",
}  # fmt: skip


def unquote(word: str) -> str:
    """A name or value without its quotes and escapes."""
    return _ESCAPE.sub(_unescape, word[1:-1]) if word.startswith(("'", '"')) else word


def _unescape(match: re.Match[str]) -> str:
    code = match[1]
    if len(code) == 1:
        return _CONTROLS.get(code, code)
    return chr(int(code[1:], 16) if code[0] == "u" else int(code, 8))


class Type(Protocol):
    @property
    def arrow(self) -> pa.DataType: ...

    @property
    def omitted(self) -> object:
        """The value that a sparse row means by leaving the attribute out."""

    @property
    def expected(self) -> str:
        """What a value must be, for a message."""

    def convert(self, texts: pa.Array) -> pa.Array:
        """The values that these texts spell. Raises ValueError if one spells none."""


class Real:
    arrow, omitted, expected = pa.float64(), 0.0, "a number"

    def convert(self, texts: pa.Array) -> pa.Array:
        return texts.cast(self.arrow)


class Integer:
    arrow, omitted, expected = pa.int64(), 0, "a 64-bit integer"

    def convert(self, texts: pa.Array) -> pa.Array:
        try:
            return texts.cast(self.arrow)
        except pa.ArrowInvalid:
            return pc.replace_substring_regex(texts, r"^\+|\.0*$", "").cast(self.arrow)


class String:
    arrow, omitted, expected = pa.string(), "", "text"

    def convert(self, texts: pa.Array) -> pa.Array:
        return texts


@dataclass(frozen=True)
class Nominal:
    levels: tuple[str, ...]

    @property
    def arrow(self) -> pa.DataType:
        return pa.int8() if self._binary else pa.string()

    @property
    def omitted(self) -> object:
        return int(self.levels[0]) if self._binary else self.levels[0]

    @property
    def expected(self) -> str:
        return f"one of {listed(self.levels)}"

    @property
    def _binary(self) -> bool:
        return self.levels in (("0", "1"), ("1", "0"))

    def convert(self, texts: pa.Array) -> pa.Array:
        if pc.index_in(texts, pa.array(self.levels)).null_count > texts.null_count:
            raise ValueError("undeclared level")
        return texts.cast(self.arrow)


@dataclass(frozen=True)
class Date:
    """`pattern` is in the notation of Java's SimpleDateFormat. Zoned times become UTC."""

    pattern: str
    arrow, omitted = pa.timestamp("us"), 0

    @property
    def expected(self) -> str:
        return f"a date of the form {self.pattern}"

    def convert(self, texts: pa.Array) -> pa.Array:
        if _ISO_PATTERN.fullmatch(self.pattern):
            return texts.cast(self.arrow)
        layout, distinct = _DATE_PART.sub(_directive, self.pattern), texts.dictionary_encode()
        try:
            times = [datetime.strptime(text, layout) for text in distinct.dictionary.to_pylist()]
        except re.error as error:
            raise ValueError("the pattern repeats a part") from error
        return pa.array(times, self.arrow).take(distinct.indices)


def _directive(part: re.Match[str]) -> str:
    """The strptime form of one part of a date pattern."""
    if part[1] is not None:
        return part[1].replace("%", "%%") or "'"
    if directive := _DIRECTIVES.get(part[0]) or _DIRECTIVES.get(part[0][0]):
        return directive
    raise ValueError(f"unsupported date part {part[0]}")


REAL, INTEGER, STRING, BINARY = Real(), Integer(), String(), Nominal(("0", "1"))
