"""The little of a source that is looked at to recognise its format."""

import os
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from apmeter.base.phrases import examples
from apmeter.errors import InputError
from apmeter.formats.locate.folders import NOT_LABELS, annotations_folder
from apmeter.formats.locate.strays import LABEL_SUFFIXES, head_of
from apmeter.formats.nuscenes.recognition import ANNOTATIONS, is_submission, version_folders
from apmeter.formats.request import Request
from apmeter.parsing.files import as_path, is_file, is_folder, is_pipe, suffix_of

WIDER_SETTING = "wider_hard_val.mat"
NAMES_SAMPLED = 200
"""A folder's kind shows in this many label files."""


@dataclass(frozen=True, eq=False, repr=False)
class Glance:
    source: object
    suffix: str
    """A file's extension, or the commonest in a folder. "" for a pipe. In memory: "arrays", "table" or ""."""
    head: bytes = b""
    """The start of the file, or of one in the folder."""
    files: Sequence[str] = ()
    """The file, or some of the folder's with that extension."""
    is_folder: bool = False

    def has(self, *pieces: bytes) -> bool:
        return all(piece in self.head for piece in pieces)

    def is_named(self, pattern: str) -> bool:
        """Whether most of the files have such a name."""
        names = (os.path.basename(file).lower().removesuffix(".gz") for file in self.files)
        named = [name for name in names if "_cls_" not in name]  # A devkit's classification results.
        return self.suffix == ".txt" and 2 * sum(bool(re.fullmatch(pattern, name)) for name in named) > len(
            named
        )

    @property
    def first_line(self) -> bytes:
        return next((line.strip() for line in self.head.splitlines() if line.strip()[:1] not in b"#"), b"")

    def only_file(self) -> str:
        if len(self.files) != 1:
            names = examples(sorted(map(os.path.basename, self.files)))
            raise InputError(
                f"{self.source} is a folder, with {names}. Give one file, or a quoted pattern such as "
                f"'folder/*{self.suffix}' to read them all as one set.",
                "unknown-format",
            )
        return self.files[0]


def glance_at(source: object, request: Request) -> Glance:
    if not isinstance(source, str | os.PathLike):
        return Glance(source, _kind_in_memory(source))
    if is_folder(path := as_path(source, request.side)):
        return _at_folder(path, request)
    # What is read from a pipe is gone, so only its name is looked at.
    head = b"" if is_pipe(path) else head_of(path)
    suffix = suffix_of(path)
    is_json = suffix not in (*LABEL_SUFFIXES, ".yaml", ".yml") and head.startswith((b"{", b"["))
    return Glance(path, ".json" if is_json else suffix, head, [path])


def _kind_in_memory(source: object) -> str:
    if hasattr(source, "columns"):
        return "table"
    if is_submission(source):
        return "nuscenes-results"
    first = source
    if isinstance(source, Sequence) and source:
        # An image with nothing in it may have no keys but its id.
        first = next(
            (item for item in source if not isinstance(item, Mapping) or item.keys() - {"image_id"}),
            {"boxes": []},
        )
    if not isinstance(first, Mapping) or "annotations" in first or "images" in first:
        return ""
    if first.keys() & {"boxes", "masks", "corners", "cuboids"}:
        return "arrays"
    from apmeter.formats.table.roles import COCO_KEYS, is_table

    if not is_table(first) and ("labels" in first or ("scores" in first and "bbox" not in first)):
        return "arrays"
    return "table" if (first is source or not first.keys() >= COCO_KEYS) and is_table(first) else ""


def _at_folder(path: str, request: Request) -> Glance:
    if is_file(settings := os.path.join(path, WIDER_SETTING)):
        return Glance(path, ".mat", b"", [settings], is_folder=True)
    if versions := version_folders(path, request):
        return Glance(path, "nuscenes", b"", [os.path.join(versions[0], ANNOTATIONS)], is_folder=True)
    folder, files = annotations_folder(path, request), []
    for file in request.folders.walk(folder):
        stem, suffix = os.path.basename(file).lower().rpartition(".")[0], suffix_of(file)
        if suffix in LABEL_SUFFIXES and not (suffix == ".txt" and stem in NOT_LABELS):
            files.append(os.path.join(folder, file))
            if len(files) == NAMES_SAMPLED:
                break
    suffixes = Counter(map(suffix_of, files))
    # With no label files at all, it is a folder of text files in which nothing was found.
    suffix = max(LABEL_SUFFIXES, key=suffixes.__getitem__) if files else ".txt"
    files = sorted(file for file in files if suffix_of(file) == suffix)
    return Glance(path, suffix, next(filter(None, map(head_of, files)), b""), files, is_folder=True)
