"""The rows of a delimited file, streamed as columns of text."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from dmlc.data.formats.base import MAX_LINE_BYTES, File
from dmlc.data.formats.csv_layout import Layout, records
from dmlc.data.formats.lines import BLOCK_CHARS, Block, blocks, line_error, shown
from dmlc.threads import ahead

_OPENED = r'"(?:[^"]|"")*'


def row_blocks(file: File, encoding: str, layout: Layout, neat: bool) -> Iterator[Block]:
    """Blocks of whole rows. In a `neat` file, each line is known to be a row."""
    lines = ahead(blocks(file, encoding, BLOCK_CHARS, layout.skip))
    return lines if neat else _whole_rows(lines, Block(file.path, layout.skip + 1, ""), layout)


def _whole_rows(lines: Iterator[Block], rest: Block, layout: Layout) -> Iterator[Block]:
    for block in lines:
        whole, rest = _cut_after_rows(replace(rest, text=rest.text + block.text), layout.delimiter)
        rest = rest if rest.text else replace(rest, line=block.line + block.text.count("\n"))
        yield whole
        if len(rest.text) > MAX_LINE_BYTES:
            break
    if rest.text:
        raise rest.error(0, "a quote in this row is never closed; close it or remove it")


def tidied(block: Block, layout: Layout) -> Block:
    """The block with blank rows and repeated headers as empty lines."""
    return replace(block, text=_tidy(_without_headers(block.text, layout), layout.delimiter))


def read_cells(
    block: Block, layout: Layout, types: Mapping[int, pa.DataType]
) -> list[pa.ChunkedArray]:
    """The columns at these places: in these types if Arrow can parse them so, else as text."""
    with suppress(pa.ArrowInvalid):
        return _parse(block, layout, types)
    try:
        return _parse(block, layout, dict.fromkeys(types, pa.string()))
    except pa.ArrowInvalid:
        _refuse_ragged(block, layout)
        raise


def _parse(block: Block, layout: Layout, types: Mapping[int, pa.DataType]) -> list[pa.ChunkedArray]:
    data = b"\n" + block.text.encode()  # or a leading U+FEFF would be taken for a byte-order mark
    wanted = {str(place): type_ for place, type_ in types.items()}
    return pyarrow.csv.read_csv(
        pa.py_buffer(data),
        pyarrow.csv.ReadOptions(
            column_names=list(map(str, range(layout.width))),
            block_size=len(data) + 1,
            use_threads=False,
        ),
        pyarrow.csv.ParseOptions(delimiter=layout.delimiter, newlines_in_values=True),
        pyarrow.csv.ConvertOptions(
            column_types=wanted, include_columns=list(wanted), null_values=[""], check_utf8=False
        ),
    ).columns


def _refuse_ragged(block: Block, layout: Layout) -> None:
    for record in records(block, layout.delimiter):
        if len(record.cells) != layout.width:
            remedy = "complete it, or delete it if it is not data"
            if len(record.cells) > layout.width:
                remedy = f"quote cells that hold {layout.delimiter!r}, or pass --delimiter"
            found = f"{shown(record.text.strip())} has {len(record.cells)} cells"
            raise line_error(block.path, record.line, f"{found}, not {layout.width}; {remedy}")


def _cut_after_rows(block: Block, delimiter: str) -> tuple[Block, Block]:
    """The whole rows, and a last one whose quoted cell goes on in the next block."""
    if '"' not in block.text:
        return block, replace(block, text="")
    between = _literal(delimiter)
    plain, space = rf"[^{between}\n]", _space(delimiter)
    unquoted = rf'(?:[^ "{between}\n]{plain}*)?'
    starts_with_quotation = rf'"[^"{between}\n]*"[^"{between}\n]{plain}*'
    cell = rf'{space}(?:{_OPENED}"{space}|{starts_with_quotation}|{unquoted})'
    text = _replace(block.text, rf"\A(?:(?:{cell}{between})*{cell}\n)*", "")
    whole = block.text[: len(block.text) - len(text)]
    rest = Block(block.path, block.line + whole.count("\n"), text)
    if text and not _holds(text, rf"\A(?:{cell}{between})*{space}{_OPENED}\z"):
        raise rest.error(0, 'the quotes in this row do not pair up; inside quotes, write " as ""')
    return replace(block, text=whole), rest


def _without_headers(text: str, layout: Layout) -> str:
    """Blank the copies of the header that joining files leaves."""
    if layout.width == 1 or layout.header not in text:
        return text
    text, blank = "\n" + text, "\n" * layout.header.count("\n")
    for header in (layout.header, "\ufeff" + layout.header):
        while "\n" + header in text:
            text = text.replace("\n" + header, "\n" + blank)
    return text[1:]


def _tidy(text: str, delimiter: str) -> str:
    """Empty the rows of blank cells, and drop the spaces before opening quotes."""
    between = _literal(delimiter)
    pad = rf"[^\S\n{between}]"
    nothing = rf'(?:{_space(delimiter)}"{pad}*")?(?:{pad}|[\pZ\x0b\x1c-\x1f\x85])*'
    blank_row = rf"^(?:{nothing}{between})*{nothing}$"
    spaced_quote = rf'(?:^|{between}) +"'
    if not _holds(text.removesuffix("\n"), f"(?m){blank_row}|{spaced_quote}"):
        return text
    quoted = rf'(^|{between}){_space(delimiter)}({_OPENED}")'
    return _replace(text, f"(?m){blank_row}|{quoted}", r"\1\2")


def _literal(character: str) -> str:
    return rf"\x{ord(character):02x}"


def _space(delimiter: str) -> str:
    return "" if delimiter == " " else " *"


def _holds(text: str, pattern: str) -> bool:
    """Search with Arrow's RE2, which takes linear time and releases the GIL."""
    return pc.match_substring_regex(text, pattern).as_py()


def _replace(text: str, pattern: str, replacement: str) -> str:
    return pc.replace_substring_regex(text, pattern, replacement).as_py()
