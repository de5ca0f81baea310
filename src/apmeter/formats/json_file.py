"""Opens a JSON file, a gzip file or a pipe as a stream."""

import os
import zlib
from collections.abc import Iterator
from contextlib import contextmanager

from apmeter.formats.files import unreadable
from apmeter.formats.json_stream import JsonStream
from apmeter.options import PathLike


@contextmanager
def open_json(path: PathLike) -> Iterator[JsonStream]:
    name = os.fspath(path)
    try:
        # A buffered file can't be closed on Ctrl-C while another thread waits to read it.
        with open(path, "rb", buffering=0) as file:
            if not name.lower().endswith(".gz"):
                yield JsonStream(file, name, os.fstat(file.fileno()).st_size)
                return
            from apmeter.formats.gzip_file import Unpacked

            with Unpacked(file, name) as unpacked:
                yield JsonStream(unpacked, name, 0)
    except (OSError, EOFError, zlib.error) as error:
        raise unreadable(name, error) from None
