"""What the text formats share, and the helpers that their tests share."""

import pickle

import fsspec
import pyarrow as pa
import pytest

from dmlc.data.formats import arff, delimited, libsvm, lines
from dmlc.data.formats.base import File, ReadOptions
from dmlc.errors import InputError

ACCENTED = [
    (arff, "@attribute a string\n@data\ncafé\n"),
    (delimited, "a\ncafé\n"),
    (libsvm, "café 1:1\n"),
]


def stored(content, name="sample"):
    data = content.encode() if isinstance(content, str) else content
    fs, path = fsspec.filesystem("memory"), f"/text-formats/{name}"
    fs.pipe_file(path, data)
    return File(fs, path, len(data))


def read(module, content, **options):
    """All of a file, checked against what its scan promised."""
    file = content if isinstance(content, File) else stored(content)
    scan = module.scan(file, ReadOptions(**options))
    (piece,) = pickle.loads(pickle.dumps(scan.pieces))
    tables = list(piece.read(scan.schema.names))
    for table in tables:
        table.validate(full=True)
        assert table.schema.equals(scan.schema, check_metadata=True)
    batches = [batch for table in tables for batch in table.to_batches()]
    assert piece.rows in (None, sum(map(len, batches)))
    return pa.Table.from_batches(batches, scan.schema)


@pytest.mark.parametrize(("module", "text"), ACCENTED)
@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_must_be_named(module, text, encoding):
    with pytest.raises(InputError, match="--encoding"):
        read(module, text.encode(encoding))
    assert read(module, text.encode(encoding), encoding=encoding) == read(module, text)


@pytest.mark.parametrize(("module", "text"), ACCENTED)
def test_an_unknown_encoding_is_refused(module, text):
    with pytest.raises(InputError, match="unknown --encoding 'utf-9'"):
        read(module, text, encoding="utf-9")


@pytest.mark.parametrize(("module", "text"), ACCENTED)
def test_an_overlong_line_is_refused(module, text, monkeypatch):
    monkeypatch.setattr(lines, "MAX_LINE_BYTES", 100)
    with pytest.raises(InputError, match=r"line \d: the line is longer"):
        read(module, text + "x" * 200)


@pytest.mark.parametrize("size", [1, 3, 100])
def test_blocks_hold_whole_numbered_lines(size):
    found = list(lines.blocks(stored("a\r\nbb\r\rccc\n\nd"), "utf-8", size, skip=1))
    numbered = [pair for b in found for pair in enumerate(b.text.splitlines(), b.line)]
    assert numbered == [(2, "bb"), (3, ""), (4, "ccc"), (5, ""), (6, "d")]
