"""LIBSVM multi-label text: each row is `label,label index:value index:value`."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dmlc.data.formats.base import File, ReadOptions, Scan
from dmlc.data.formats.cells import Cells, flags, row_offsets, sparse_column, sparse_indices
from dmlc.data.formats.lines import BLOCK_CHARS, blocks, decoded_size
from dmlc.data.sparse import sparse_field
from dmlc.errors import InputError
from dmlc.threads import ahead

_COUNTS = re.compile(r"([0-9]{1,18})[ \t]+[0-9]+[ \t]+[0-9]+[ \t]*\n")
_COMMENT = re.compile(r"(?m)(?:^|(?<=[ \t]))#.*")
_INTEGER = r"^(?:[-+]?[1-9][0-9]{0,17}|0)(?:\.0*)?$"


def scan(file: File, options: ReadOptions) -> Scan:
    """Stream the file once, to count its rows and see whether all its labels are integers."""
    count, integers = 0, True
    for rows in _rows(file, options.encoding):
        count += len(rows)
        labels = pc.unique(_labels(rows).flatten())
        integers &= bool(flags(pc.match_substring_regex(labels, _INTEGER)).all())
    label_type = pa.list_(pa.int64() if integers else pa.string())
    schema = pa.schema([("labels", label_type), sparse_field("features")])
    return Scan(schema, (LibsvmPiece(file, options.encoding, count, integers),), ("labels",))


@dataclass(frozen=True)
class LibsvmPiece:
    file: File
    encoding: str
    rows: int
    integer_labels: bool

    @property
    def nbytes(self) -> int:
        return decoded_size(self.file)

    def read(self, columns: Sequence[str]) -> Iterator[pa.Table]:
        readers = {"labels": self._typed_labels, "features": _features}
        for rows in _rows(self.file, self.encoding):
            yield pa.table({name: readers[name](rows) for name in columns})

    def _typed_labels(self, rows: Cells) -> pa.Array:
        labels = _labels(rows)
        if not self.integer_labels:
            return labels
        digits = pc.replace_substring_regex(labels.values, r"^\+|\.0*$", "")
        return pa.ListArray.from_arrays(labels.offsets, digits.cast(pa.int64()))


def _rows(file: File, encoding: str) -> Iterator[Cells]:
    """The rows without comments, checked against the `rows features labels` line if any."""
    announced, found = None, 0
    for block in ahead(blocks(file, encoding, BLOCK_CHARS)):
        if block.line == 1 and (counts := _COUNTS.match(block.text)):
            announced = int(counts[1])
            block = replace(block, line=2, text=block.text[counts.end() :])
        if "#" in block.text:
            block = replace(block, text=_COMMENT.sub("", block.text))
        if rows := Cells.rows(block).trim():
            found += len(rows)
            yield rows
    if announced is not None and found != announced:
        raise InputError(
            f"{file.path} holds {found:,} rows, but its first line announces {announced:,}; "
            "if the file is whole, delete that line"
        )


def _label_text(rows: Cells) -> pa.Array:
    """What comes before each row's first `index:value`."""
    before_colon = pc.list_element(pc.split_pattern(rows.texts, ":", max_splits=1), 0)
    has_features = pc.not_equal(pc.binary_length(before_colon), pc.binary_length(rows.texts))
    less_index = pc.replace_substring_regex(before_colon, r"\S*$", "")
    return pc.if_else(has_features, less_index, before_colon)


def _labels(rows: Cells) -> pa.ListArray:
    parts, counts = rows.holding(_label_text(rows)).split(",")
    labels = parts.trim()
    labels.require(
        ~flags(pc.match_substring_regex(labels.texts, r"\s")),
        "is not a label; a row is labels joined by commas, then index:value pairs",
    )
    given = flags(pc.not_equal(labels.texts, ""))
    owners = np.arange(len(rows)).repeat(counts)[given]
    return pa.ListArray.from_arrays(row_offsets(owners, len(rows)), labels[given].texts)


def _features(rows: Cells) -> pa.Array:
    words, counts = rows.split()
    owners = np.arange(len(rows)).repeat(counts)
    places = np.arange(len(words)) - (counts.cumsum() - counts)[owners]
    label_words = pc.count_substring_regex(_label_text(rows), r"\S+").to_numpy()
    wanted = (places >= label_words[owners]) & ~flags(pc.starts_with(words.texts, "qid:"))
    indices, values = words[wanted].pairs(":", "is not of the form index:value")
    return sparse_column(
        row_offsets(owners[wanted], len(rows)),
        sparse_indices(indices),
        values.cast(pa.float64(), "is not a number").to_numpy(),
    )
