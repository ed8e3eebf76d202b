"""File formats. Each is a module whose `scan(file, options)` returns a `Scan`."""

import lzma
import posixpath
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module

import pyarrow as pa
from fsspec.utils import infer_compression

from dmlc.data.formats.base import MAX_COLUMNS, File, ReadOptions, Scan
from dmlc.errors import InputError, choose

FORMATS = {"parquet": "parquet", "arff": "arff", "csv": "delimited", "libsvm": "libsvm"}
_SUFFIXES = {name: name for name in FORMATS} | {
    "parq": "parquet",
    "pq": "parquet",
    "tsv": "csv",
    "tab": "csv",
    "svm": "libsvm",
    "svmlight": "libsvm",
}


def format_of(file: File) -> str | None:
    """The format that a file's name shows. Hive and Athena leave Parquet without a suffix."""
    name = posixpath.basename(file.path).lower()
    if infer_compression(name):
        name = name.rpartition(".")[0]
    _, dot, suffix = name.rpartition(".")
    if dot and not re.fullmatch("c[0-9]{3}", suffix):  # how Spark ends the files of Hive tables
        return _SUFFIXES.get(suffix)
    magic = file.size and file.fs.cat_file(file.path, start=0, end=4)
    return "parquet" if magic == b"PAR1" else None


@contextmanager
def naming(file: File) -> Iterator[None]:
    """Turn the errors of a truncated or corrupt file into one that names it."""
    damage = (OSError, EOFError, pa.ArrowException, zlib.error, lzma.LZMAError, zipfile.BadZipFile)
    try:
        yield
    except (ConnectionError, TimeoutError, MemoryError):
        raise
    except FileNotFoundError as error:
        raise InputError(f"{file.path} was removed while it was being read; run again") from error
    except (*damage, UnicodeDecodeError) as error:
        raise InputError(f"cannot read {file.path}: {' '.join(str(error).split())}") from error


def scan(file: File, options: ReadOptions, format: str | None = None) -> Scan:
    with naming(file):
        format = format or format_of(file)
        if format is None:
            raise InputError(
                f"cannot tell the format of {file.path} from its name; "
                f"pass --format with one of {', '.join(FORMATS)}"
            )
        module = import_module(f"{__name__}.{choose('format', format, FORMATS)}")
        found: Scan = module.scan(file, options)
    if len(found.schema) > MAX_COLUMNS:
        raise InputError(
            f"{file.path} has {len(found.schema):,} columns and the limit is {MAX_COLUMNS:,}; "
            "store labels as a list column, and features as a list or sparse column"
        )
    return found
