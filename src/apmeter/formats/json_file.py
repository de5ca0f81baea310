"""Opens a JSON file, a gzip file or a pipe as a stream."""

import os
import zlib
from collections.abc import Iterator
from contextlib import contextmanager

from apmeter.errors import InputError
from apmeter.formats.json_stream import JsonStream
from apmeter.options import PathLike


@contextmanager
def open_json(path: PathLike) -> Iterator[JsonStream]:
    name = os.fspath(path)
    try:
        with open(path, "rb") as file:
            if not name.lower().endswith(".gz"):
                yield JsonStream(file, name, os.fstat(file.fileno()).st_size)
                return
            import gzip

            with gzip.GzipFile(fileobj=file) as unpacked:
                yield JsonStream(unpacked, name, 0)
    except (OSError, EOFError, zlib.error) as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(
            f"Can't read {name}: {reason}. Check the path and the file.", "unreadable-file"
        ) from None
