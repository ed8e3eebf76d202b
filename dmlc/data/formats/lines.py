"""Text files as a stream of blocks of whole lines, and errors that point into them."""

import io
from collections.abc import Iterator
from dataclasses import dataclass

from dmlc.data.formats.base import BATCH_BYTES, MAX_COLUMNS, MAX_LINE_BYTES, File
from dmlc.errors import InputError

BLOCK_CHARS = BATCH_BYTES // 4
"""A cell takes at least two characters, and at most eight bytes as a number."""
HEAD_CHARS = 1 << 16


@dataclass(frozen=True)
class Block:
    """Whole lines, each ended by a line feed. `line` is the number of the first, from 1."""

    path: str
    line: int
    text: str

    def error(self, offset: int, problem: str) -> InputError:
        """An error about the line that holds the character at `offset`."""
        return line_error(self.path, self.line + self.text.count("\n", 0, offset), problem)


def line_error(path: str, line: int, problem: str) -> InputError:
    return InputError(f"{path}, line {line}: {problem}")


def too_wide(path: str) -> InputError:
    return InputError(
        f"{path} has more than {MAX_COLUMNS:,} columns; "
        "store its features in sparse form and its labels as one column of tags"
    )


def shown(text: str) -> str:
    """A value, quoted and cut short for a message."""
    return repr(text if len(text) <= 40 else text[:40] + "...")


def decoded_size(file: File) -> int:
    """A rough size in memory, taking compressed text to be a fifth of its size."""
    compressed = file.path.lower().endswith((".gz", ".bz2", ".xz", ".lzma", ".zst", ".zip"))
    return file.size * (5 if compressed else 1)


def blocks(file: File, encoding: str, size: int, skip: int = 0) -> Iterator[Block]:
    """The file after its first `skip` lines, about `size` characters at a time."""
    with file.open() as raw:
        try:
            stream = io.TextIOWrapper(raw, encoding)
        except LookupError:
            raise InputError(f"unknown --encoding {encoding!r}; try utf-8 or cp1252") from None
        try:
            yield from _cut(stream, file.path, size, skip)
        except UnicodeError as error:
            raise InputError(
                f"{file.path} is not {encoding.removesuffix('-sig')} text; "
                "pass its encoding, such as --encoding cp1252 or --encoding utf-16"
            ) from error


def _cut(stream: io.TextIOWrapper, path: str, size: int, skip: int) -> Iterator[Block]:
    for _ in range(skip):
        stream.readline()
    line = skip + 1
    while text := stream.read(size):
        text = (text + stream.readline(MAX_LINE_BYTES)).removesuffix("\n")
        block = Block(path, line, text + "\n")
        if len(text) - text.rfind("\n") > MAX_LINE_BYTES:
            problem = f"the line is longer than {MAX_LINE_BYTES >> 20} MiB; is this a text file?"
            raise block.error(len(text), problem)
        yield block
        line += block.text.count("\n")
