"""Single files, such as a profile or a run's record, written whole or not at all."""

import json
import posixpath
import uuid
from contextlib import suppress
from typing import Any

from dmlc.data.files import Location, reaching


def put(location: Location, content: bytes) -> None:
    """An object store shows an upload only once it is whole. Elsewhere, a rename does that."""
    target = location.resolved()
    fs, folder = target.fs, posixpath.dirname(target.path)
    with reaching(location):
        if fs.async_impl:
            fs.pipe_file(target.path, content)
            return
        fs.makedirs(folder, exist_ok=True)
        draft = posixpath.join(folder, f".dmlc-draft-{uuid.uuid4().hex}")
        try:
            fs.pipe_file(draft, content)
            fs.mv(draft, target.path)
        finally:
            with suppress(FileNotFoundError):
                fs.rm_file(draft)


def put_json(location: Location, value: Any) -> None:
    put(location, json.dumps(value, indent=1, allow_nan=False).encode())
