"""Streaming one partition into Parquet files that any reader can open."""

import uuid
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from dmlc.data import hive
from dmlc.data.files import Location
from dmlc.data.formats.base import BATCH_BYTES
from dmlc.data.schema import conform, is_text
from dmlc.data.sparse import is_list
from dmlc.data.swap import start_flush

_FILE_BYTES = 256 << 20
_MAX_OPEN_FILES = 64


@dataclass
class Written:
    """A file in the scratch folder, and the hive folder that it belongs in."""

    path: str
    folder: str
    rows: int = 0
    nbytes: int = 0


def write_partition(
    batches: Iterator[pa.Table],
    scratch: Location,
    schema: pa.Schema,
    keys: Sequence[str],
    spelt: Mapping[tuple[str, str | None], str],
) -> list[Written]:
    """Write under fresh names, so that a task that is run again cannot touch its earlier files."""
    stored = pa.schema([field for field in schema if field.name not in keys], schema.metadata)
    options = _encodings(stored)
    written: list[Written] = []
    with ExitStack() as closing:
        current: dict[hive.Keys, tuple[Written, pq.ParquetWriter]] = {}
        for values, table in _row_groups(batches, keys):
            full = values in current and current[values][0].nbytes >= _FILE_BYTES
            if full or (values not in current and len(current) == _MAX_OPEN_FILES):
                closing.close()
                current.clear()
            if values not in current:
                file = Written(f"{scratch.path}/{uuid.uuid4().hex}", hive.folder_for(values, spelt))
                sink = closing.enter_context(_create(scratch, file.path))
                current[values] = (
                    file,
                    closing.enter_context(pq.ParquetWriter(sink, stored, **options)),
                )
                written.append(file)
            file, writer = current[values]
            writer.write_table(conform(table.drop_columns(keys), stored))
            file.rows += len(table)
            file.nbytes += table.nbytes
    return written


@contextmanager
def _create(scratch: Location, path: str) -> Iterator[Any]:
    with pa.OSFile(path, "wb") if scratch.is_local else scratch.fs.open(path, "wb") as sink:
        yield sink
        if scratch.is_local:
            start_flush(sink.fileno())


def _row_groups(
    batches: Iterator[pa.Table], keys: Sequence[str]
) -> Iterator[tuple[hive.Keys, pa.Table]]:
    """Rows by hive key, held back until there are enough for a row group."""
    waiting: dict[hive.Keys, list[pa.Table]] = defaultdict(list)
    nbytes = 0
    for batch in batches:
        for values, table in _split(batch, keys):
            waiting[values].append(table)
        nbytes += batch.nbytes
        if nbytes >= BATCH_BYTES // 2:
            yield from ((values, pa.concat_tables(tables)) for values, tables in waiting.items())
            waiting, nbytes = defaultdict(list), 0
    yield from ((values, pa.concat_tables(tables)) for values, tables in waiting.items())


def _split(table: pa.Table, keys: Sequence[str]) -> Iterator[tuple[hive.Keys, pa.Table]]:
    if not keys:
        yield (), table
        return
    columns = {f"key {name}": table[name].cast(pa.string()) for name in keys}
    numbered = pa.table({**columns, "row": np.arange(len(table))})
    groups = numbered.group_by(list(columns), use_threads=False).aggregate([("row", "list")])
    for number, values in enumerate(groups.select(list(columns)).to_pylist()):
        rows = table if len(groups) == 1 else table.take(groups["row_list"][number].values)
        yield tuple(zip(keys, values.values(), strict=True)), rows


def _encodings(schema: pa.Schema) -> dict[str, object]:
    """Dictionaries pay only for text. Statistics are kept where a query could filter on them.

    Floats skip zstd's entropy coding, which saves them little space and takes most of its time.
    """
    tags = [
        field.name for field in schema if is_list(field.type) and is_text(field.type.value_type)
    ]
    text = [field.name for field in schema if is_text(field.type)]
    floats = [field.name for field in schema if pa.types.is_floating(field.type)]
    unfiltered = (pa.float32(), pa.int8(), pa.uint8(), pa.bool_())
    return {
        "use_dictionary": text + [f"{name}.list.element" for name in tags],
        "write_statistics": [field.name for field in schema if field.type not in unfiltered],
        "compression": "zstd",
        "compression_level": dict.fromkeys(floats, -1),
        "write_page_checksum": True,
        "max_rows_per_page": 1 << 18,
        "write_batch_size": 1 << 13,
    }
