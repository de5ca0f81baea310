"""Accounts for the files of a folder: those that weren't read, and those that would be read twice."""

import os
import re
from collections.abc import Collection, Iterable, Mapping

from apmeter.base.phrases import counted, examples, quoted
from apmeter.errors import InputError
from apmeter.formats.locate.serials import SERIAL_NUMBER
from apmeter.formats.request import Request
from apmeter.join.file_names import PICTURE_EXTENSIONS, all_names
from apmeter.parsing.files import (
    ARCHIVE_SUFFIX,
    codec_for,
    given_encoding,
    is_file,
    opened,
    read_stored,
    suffix_of,
    unreadable,
)
from apmeter.spelling import option

HEAD_SIZE = 8192
LABEL_SUFFIXES = (".xml", ".txt", ".json", ".csv", ".tsv", ".jsonl", ".ndjson", ".parquet")
VIDEO_SUFFIXES = (".mp4", ".avi", ".mov", ".mkv", ".webm", ".m4v", ".mpg", ".mpeg", ".wmv")
HARMLESS_SUFFIXES = (
    *(f".{extension}" for extension in PICTURE_EXTENSIONS),
    *VIDEO_SUFFIXES,
    *(".md", ".rst", ".pdf", ".html", ".svg", ".log", ".py", ".ipynb", ".sh"),
    *(".yaml", ".yml", ".toml", ".ini", ".cfg", ".data", ".names", ".labels", ".pbtxt"),
    *(".cache", ".crc", ".md5", ".sha256", ".lock", ".db", ".dvc", ".tfw", ".jgw", ".pgw", ".aux.xml"),
)
SIDE_FILE = r"(^|/)_(SUCCESS|(common_)?metadata|committed|started|temporary/|delta_log/|spark_metadata/)"
LABELS = (
    rb'\APAR1|<annotation|"(shapes|bbox|box|boxes|x_?min|x1|segmentation|keypoints|annotations)"\s*:'
    rb"|\A\s*[^\s{\[][^\s:=]*( [^\s:=]+){0,3}?([ \t,;]+[-+.\d][-+.\deE]*){4}"
)
COPY_FOLDER = r"(?i)(?<![a-z])(backups?|bak|bkp|old|copy|orig|originals?|previous|archive)(?![a-z])"
COPY_ENDING = r"(?i)([-_ ]+\(?(copy|backup|bak|old)( ?\d+)?\)?( \(\d+\))?| ?\(\d+\))$"


def head_of(path: str) -> bytes:
    try:
        with opened(path) as file:
            head = file.read(HEAD_SIZE)
    except InputError:
        raise
    except (OSError, ValueError) as error:
        raise unreadable(path, error) from None
    if path[-3:].lower() == ".gz":
        import zlib

        try:
            head = zlib.decompressobj(zlib.MAX_WBITS | 16).decompress(head, HEAD_SIZE)
        except zlib.error as error:
            raise unreadable(path, error) from None
    return head.decode(codec_for(head, given_encoding()), "replace").encode().lstrip()


def refuse_strays(folder: str, read: Collection[str], request: Request, *, are_shards: bool = False) -> None:
    """`read` are the files that count, as `walk` names them. No other may look as if it should too."""
    if request.options.get("as_is"):
        return
    unread = [
        file
        for file in set(request.folders.walk(folder)).difference(read)
        if not file.lower().endswith(HARMLESS_SUFFIXES)
        and not re.search("(^|/)_" if are_shards else SIDE_FILE, file)
    ]
    if not unread:
        return
    # Tools leave the same labels in a second format, and editors leave a.txt.bak.
    stems = {*read, *(() if are_shards else map(_stem, read))}
    patterns = {re.sub(SERIAL_NUMBER, "", _stem(file)) for file in read}

    def is_stray(file: str) -> bool:
        if _stem(file) in stems or file.rstrip("~") in stems:
            return False
        if read and request.forced_format and not are_shards and suffix_of(file) in LABEL_SUFFIXES:
            return False
        if ARCHIVE_SUFFIX.search(os.path.basename(file)):  # Listing one can take minutes.
            head = b"\0"
        elif not is_file(path := os.path.join(folder, file)) or not (head := head_of(path)):
            return False
        if b"\0" in head and not head.startswith(b"PAR1"):  # Only its name can tell.
            is_alike = re.sub(SERIAL_NUMBER, "", _stem(file)) in patterns and (
                are_shards or suffix_of(file) != ".npy"
            )
            return is_alike or not read
        return _holds_labels(head) or (are_shards and re.sub(SERIAL_NUMBER, "", _stem(file)) in patterns)

    if strays := sorted(filter(is_stray, unread)):
        beside = f"beside {examples(sorted(read), 1)}" if read else "and no other label file"
        raise InputError(
            f"{folder} has {counted(len(strays), 'file')} that may hold {request.side} but wouldn't be read "
            f"({examples(strays)}), {beside}. Give them the suffix of their format and name all files "
            "to read with a quoted pattern, or move them away. "
            f"To leave them out, pass {option('as_is', True)}.",
            "unread-file",
        )


def _stem(file: str) -> str:
    return os.path.splitext(file.removesuffix(".gz"))[0]


def _holds_labels(head: bytes) -> bool:
    from apmeter.formats.table.roles import find_box, find_roles

    words = re.findall(r"[A-Za-z]\w*", head.partition(b"\n")[0].decode(errors="replace"))
    return bool(re.search(LABELS, head) or (not head.startswith(b"{") and find_box(find_roles(words))))


def refuse_copies(
    folder: str, labels: Mapping[str, str], pictures: Collection[str], request: Request
) -> None:
    """`labels` are paths by name. day/1 and night/1 are two images, but 1 and backup/1 are one."""
    if request.options.get("as_is") or (request.is_truth and request.options.get("images") is not None):
        return
    if pairs := sorted(_copies(labels, pictures, request)):
        copy, original = (os.path.relpath(labels[name], folder) for name in pairs[0])
        raise InputError(
            f"{folder} seems to hold a second copy of {counted(len(pairs), 'file')}, such as {quoted(copy)} "
            f"of {quoted(original)}, and both would count. Move the copies away. If they are of other "
            f"images, pass {option('as_is', True)}.",
            "second-copy",
        )


def _copies(
    labels: Mapping[str, str], pictures: Collection[str], request: Request
) -> Iterable[tuple[str, str]]:
    by_folder: dict[str, set[str]] = {}
    for name in labels:
        inner, _, stem = name.rpartition("/")
        by_folder.setdefault(inner, set()).add(stem)
        original = re.sub(COPY_ENDING, "", name) if name[-1:] in ")ypkdYPKD" else name
        is_suspect = original != name and original in labels and name not in pictures
        if is_suspect and read_stored(labels[name]) == read_stored(labels[original]) != b"":
            yield name, original
    if len(by_folder) < 2:
        return
    real = {name.rpartition("/")[0] for name in pictures}
    if request.truth is not None:
        real = {part for name in all_names(request.truth.images) for part in name.split("/")[:-1]}
    for inner, stems in by_folder.items():
        parts = inner.split("/")
        is_real = (inner in real or parts[-1] in real) and not (
            request.is_truth and re.search(COPY_FOLDER, inner)
        )
        for outer in (
            ["/".join(parts[:depth]) for depth in range(len(parts))] if inner and not is_real else ()
        ):
            for stem in stems & by_folder.get(outer, set()):
                yield f"{inner}/{stem}", f"{outer}/{stem}".lstrip("/")
