"""Writes output files whole or not at all."""

import os
from collections.abc import Iterable
from pathlib import Path

from apmeter.errors import InputError


def refuse_overwriting(path: str | os.PathLike[str], inputs: Iterable[object]) -> None:
    """Raise if `path` is an input file, matches an input pattern, or could be read from an input folder."""
    target = Path(path).resolve()
    if not target.is_file():
        return
    from glob import glob

    may_be_input = target.suffix.lower() not in (".html", ".svg", ".pdf")
    for source in inputs:
        if not isinstance(source, str | os.PathLike):
            continue
        # A path into an archive reads the archive.
        source = next(filter(Path.is_file, Path(source).expanduser().parents), source)
        for found in [source] if os.path.exists(source) else glob(os.path.expanduser(source), recursive=True):
            if os.path.exists(found) and (
                target.samefile(found) or (may_be_input and target.is_relative_to(Path(found).resolve()))
            ):
                raise InputError(
                    f"The output {path} would overwrite the input {source}. Choose another path.",
                    "bad-output",
                )


def write_whole(path: str | os.PathLike[str], content: bytes) -> None:
    """Replace `path` with `content` in one step. A pipe or a device is written directly."""
    try:
        if os.path.exists(path) and not os.path.isfile(path):
            Path(path).write_bytes(content)
            return
        target = Path(path).resolve()
        partial = target.with_name(f".apmeter-{os.urandom(6).hex()}.partial")
        try:
            with partial.open("xb") as file:
                if target.exists():
                    partial.chmod(target.stat().st_mode)
                file.write(content)
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(
            f"Can't write {path}: {error.strerror}. Choose another path, or make room.", "bad-output"
        ) from error
