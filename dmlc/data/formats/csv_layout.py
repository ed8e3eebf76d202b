"""Where the table lies in a delimited file: its separator, its header and its width."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice, pairwise

from dmlc.data.formats.base import MAX_COLUMNS, File, ReadOptions
from dmlc.data.formats.lines import HEAD_CHARS, Block, blocks, line_error, too_wide
from dmlc.errors import InputError, listed, note

_DELIMITERS = "\t;,|"
_SAMPLE_ROWS, _SAMPLE_CHARS = 40, 1 << 20
_SEP_LINE = re.compile(r'"?sep=([\t -!#-~])"?[,;\t ]*\n', re.IGNORECASE)
_QUOTED = re.compile(rf'(?<![^{_DELIMITERS} \n])"[^"]*(?:""[^"]*)*(?:"|\Z)')
_NUMBER = re.compile(r"[-+]?[0-9]+(?:[.,][0-9]+)?(?:[eE][-+]?[0-9]+)?")


@dataclass(frozen=True)
class Record:
    """One row of trimmed cells, the line that it starts on, and its text as written."""

    line: int
    cells: list[str]
    text: str

    @property
    def filled(self) -> int:
        return sum(map(bool, self.cells))


@dataclass(frozen=True)
class Layout:
    """The rows follow line `skip`, and have `width` cells each. `header` is as written."""

    delimiter: str
    header: str
    skip: int
    width: int


def records(block: Block, delimiter: str) -> Iterator[Record]:
    """The whole rows that are not blank, cell by cell: slow, but fit for a sample or a message."""
    ends = re.escape(delimiter) + r"\n"
    cell = re.compile(rf'(?: *"([^"]*(?:""[^"]*)*)(?:"|\Z))?([^{ends}]*)([{ends}]|\Z)')
    line, start, cells = block.line, 0, []
    for match in cell.finditer(block.text):
        cells.append(((match[1] or "").replace('""', '"') + match[2]).strip())
        if len(cells) > MAX_COLUMNS:
            raise too_wide(block.path)
        if match[3] == "\n":
            text = block.text[start : match.end()]
            if any(cells):
                yield Record(line, cells, text)
            line, start, cells = line + text.count("\n"), match.end(), []


def find_layout(file: File, options: ReadOptions) -> tuple[Layout, list[str]]:
    """The layout and the header's cells, judged from the first rows."""
    head, delimiter = _head(file, options.encoding), _given_delimiter(options)
    if declared := _SEP_LINE.match(head.text):
        head, delimiter = Block(file.path, 2, head.text[declared.end() :]), delimiter or declared[1]
    delimiter = delimiter or _likeliest_delimiter(head)
    sample = _sample(head, delimiter)
    if not sample:
        raise InputError(f"{file.path} has no header: it is empty, or a quote is never closed")
    header = _header(file.path, sample)
    names = [unicodedata.normalize("NFC", name) for name in header.cells]
    _check_names(file.path, header.line, names)
    rows = [record for record in sample if record.line > header.line]
    named = max(place for place, name in enumerate(names, 1) if name)
    width = max(named, _usual_width(rows or [header])[0])
    skip = header.line + header.text.count("\n") - 1
    return Layout(delimiter, header.text, skip, width), names[:width]


def _head(file: File, encoding: str) -> Block:
    text = ""
    for block in blocks(file, encoding, HEAD_CHARS):
        text += block.text
        if text.count("\n") > _SAMPLE_ROWS or len(text) > _SAMPLE_CHARS:
            break
    if "\0" in text.partition("\n")[0]:
        raise InputError(f"{file.path} is not plain text; if it is UTF-16, pass --encoding utf-16")
    return Block(file.path, 1, text)


def _given_delimiter(options: ReadOptions) -> str | None:
    given = "\t" if options.delimiter in (r"\t", "tab") else options.delimiter
    if given is not None and (len(given) != 1 or not given.isascii() or given in '"\r\n\0'):
        raise InputError(f"--delimiter must be one character such as ';', or tab, not {given!r}")
    return given


def _sample(head: Block, delimiter: str) -> list[Record]:
    return list(islice(records(head, delimiter), _SAMPLE_ROWS))


def _usual_width(rows: Sequence[Record]) -> tuple[int, int]:
    """The commonest number of cells, and how many rows have it."""
    return Counter(len(record.cells) for record in rows).most_common(1)[0]


def _likeliest_delimiter(head: Block) -> str:
    """The separator that splits the most rows alike. A file of one column has none."""
    head = replace(head, text=_QUOTED.sub("x", head.text))

    def agreeing(delimiter: str) -> int:
        sample = _sample(head, delimiter) if delimiter in head.text else []
        split = [record for record in sample if len(record.cells) > 1]
        if not split:
            return 0
        count = _usual_width(split)[1]
        below = sum(record.line >= split[0].line for record in sample)
        return count if split[0] is sample[0] or count > max(1, below / 2) else 0

    scores = {delimiter: agreeing(delimiter) for delimiter in _DELIMITERS}
    return max(scores, key=scores.__getitem__) if any(scores.values()) else ","


def _header(path: str, sample: Sequence[Record]) -> Record:
    """The first row that fills most of the table. Emptier rows above it are titles."""
    usual = _usual_width(sample[len(sample) // 2 :])[0]
    fullest = min(usual, max(record.filled for record in sample))
    header = next(
        record
        for record in sample
        if record.filled > fullest / 2 or (len(record.cells) == usual and all(record.cells[1:]))
    )
    if header is not sample[0]:
        if any(map(_NUMBER.fullmatch, header.cells)):
            problem = "the header must name every column; complete it, or delete rows above it"
            raise line_error(path, sample[0].line, problem)
        note(f"{path}: the header is taken to be line {header.line}; the text above it is skipped")
    return header


def _check_names(path: str, line: int, names: Sequence[str]) -> None:
    given = [name for name in names if name]
    if all(map(_NUMBER.fullmatch, given)):
        numbers = [float(name.replace(",", ".")) for name in given]
        if any(left >= right for left, right in pairwise(numbers)):
            raise line_error(path, line, "these are numbers, not column names; add a header row")
    if repeated := [name for name, count in Counter(given).items() if count > 1]:
        problem = f"the header repeats {listed(repeated)}; give each column a name of its own"
        raise line_error(path, line, problem)
