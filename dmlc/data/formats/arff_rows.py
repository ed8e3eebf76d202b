"""The rows of an ARFF file, dense or sparse, as entries of row, attribute and text."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dmlc.data.formats.arff_header import without_comments
from dmlc.data.formats.arff_types import QUOTED, unquote
from dmlc.data.formats.cells import Cells, flags, sparse_indices
from dmlc.data.formats.lines import Block, line_error

_QUOTED_OR_OPEN = re.compile(rf"""({QUOTED})|['"].*""")
_STAND_IN = "'"


@dataclass(frozen=True)
class Entries:
    """The values that `count` rows spell out, in file order. Missing ones are null."""

    count: int
    rows: np.ndarray
    attributes: np.ndarray
    values: Cells

    def __getitem__(self, which: np.ndarray | slice) -> "Entries":
        return Entries(self.count, self.rows[which], self.attributes[which], self.values[which])

    def batches(self, most: int) -> Iterator["Entries"]:
        """The same entries, at most so many rows at a time."""
        for first in range(0, self.count, most):
            part = self[slice(*np.searchsorted(self.rows, [first, first + most]))]
            yield replace(part, count=min(most, self.count - first), rows=part.rows - first)


def read_entries(block: Block, width: int) -> Entries:
    """Parse a block of rows, given the number of attributes."""
    block, quoted = _set_quoted_aside(block)
    rows = Cells.rows(block).trim()
    sparse = flags(pc.starts_with(rows.texts, "{"))
    cells, counts = _without_braces(rows, sparse).split(",")
    rows.require(
        sparse | (counts == width),
        lambda row: f"has {counts[row]} values, but there are {width} attributes",
    )
    cells, owners = cells.trim(), np.arange(len(rows)).repeat(counts)
    if sparse.all():
        entries = _sparse(len(rows), owners, cells, width)
    else:
        places = np.arange(len(cells)) - (counts.cumsum() - counts).repeat(counts)
        entries = Entries(len(rows), owners, places, cells)
        if sparse.any():
            paired = sparse[owners]
            entries = _merged(
                entries[~paired], _sparse(len(rows), owners[paired], cells[paired], width)
            )
    return replace(entries, values=_put_quoted_back(_missing_as_null(entries.values), quoted))


def _set_quoted_aside(block: Block) -> tuple[Block, list[str]]:
    """Drop comments and put a stand-in for each quoted value, so that every comma separates."""
    text = without_comments(block.text)
    parts = _QUOTED_OR_OPEN.split(text) if "'" in text or '"' in text else [text]
    between, quoted = parts[::2], parts[1::2]
    if not all(quoted):
        closed = [bool(value) for value in quoted].index(False)
        line = block.line + "".join(between[: closed + 1]).count("\n")
        problem = "a quote is not closed; put the whole value in quotes and escape those inside"
        raise line_error(block.path, line, problem)
    return replace(block, text=_STAND_IN.join(between)), quoted


def _put_quoted_back(values: Cells, quoted: list[str]) -> Cells:
    if not quoted:
        return values
    stands_in = flags(pc.equal(values.texts, _STAND_IN))
    values.require(
        stands_in | ~flags(pc.match_substring(values.texts, _STAND_IN)),
        "is only partly in quotes; put the whole value in quotes and escape those inside",
    )
    words = pa.array(quoted)
    escaped = flags(pc.match_substring(words, "\\"))
    unescaped = pa.array(map(unquote, words.filter(escaped).to_pylist()), pa.string())
    words = pc.replace_with_mask(pc.utf8_slice_codeunits(words, 1, -1), escaped, unescaped)
    return values.holding(pc.replace_with_mask(values.texts, stands_in, words))


def _without_braces(rows: Cells, sparse: np.ndarray) -> Cells:
    inner = rows.trim("{}")
    rows.require(
        ~flags(pc.match_substring(inner.texts, "{")),
        "has a { inside it; instance weights are not supported, and text needs quotes",
    )
    rows.require(sparse == flags(pc.ends_with(rows.texts, "}")), "has a brace without a partner")
    return inner


def _sparse(count: int, owners: np.ndarray, cells: Cells, width: int) -> Entries:
    given = flags(pc.binary_length(cells.texts).cast(pa.bool_()))
    indices, values = cells[given].pairs(None, "is not an index and a value")
    return Entries(count, owners[given], sparse_indices(indices, width), values)


def _merged(one: Entries, other: Entries) -> Entries:
    texts = pa.concat_arrays([one.values.texts, other.values.texts])
    values = Cells(one.values.path, texts, np.r_[one.values.lines, other.values.lines])
    rows, attributes = np.r_[one.rows, other.rows], np.r_[one.attributes, other.attributes]
    return Entries(one.count, rows, attributes, values)[rows.argsort(kind="stable")]


def _missing_as_null(values: Cells) -> Cells:
    missing = pc.or_(pc.equal(values.texts, "?"), pc.equal(values.texts, ""))
    if not missing.true_count:
        return values
    return values.holding(pc.if_else(missing, None, values.texts))
