"""JSON of any nesting as a tree of columns, one for each path.

An object whose keys are data, such as the names of images, is a map: its values share one path.
"""

import json
import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from typing import Any, TypeAlias

import numpy as np

from apmeter.base.arrays import Bytes, Counts, Floats, Indices
from apmeter.base.phrases import quoted
from apmeter.data.columns import too_long_id
from apmeter.errors import InputError
from apmeter.parsing.files import decoded_piece
from apmeter.parsing.json.fields import PADDING, Ending, ValueKind
from apmeter.parsing.json.stream import LARGEST_VALUE, LONGEST_TOKEN, JsonStream
from apmeter.parsing.json.tree_kernel import Node, TreeParser
from apmeter.parsing.keys import Keys, factorise
from apmeter.parsing.vocabulary_kernel import Vocabulary

JsonPath: TypeAlias = tuple[str | None, ...]
"""None stands for any item of a list, or any value of a map. The documents are at `(None,)`."""

PIECE_SIZE = 1 << 18
MOST_PATHS = 20_000
MOST_MEMBERS = 1000
MOST_NESTED_MEMBERS = 64
"""An object with more is a map."""
DATA_KEY = re.compile(r"(?is)\d+|.*\d{3}|.*\.(jpe?g|png|bmp|tiff?|webp|gif|mp4|avi|mov)(-?\d+)?")
"""So is one whose first key is like this, and holds a list or an object."""


@dataclass(eq=False)
class Branch:
    """The values at one path, in the order of the text. Value i lies in value `owners[i]` of the parent."""

    path: JsonPath
    parent: "Branch | None"
    kinds: Bytes
    owners: Indices
    values: Floats
    """A number or a flag, or a text's position in `texts`. A list or an object has none."""
    texts: list[Any]
    members: dict[str, "Branch"] = field(default_factory=dict)
    item: "Branch | None" = None
    keys: "Branch | None" = None
    """A map's."""

    def __len__(self) -> int:
        return len(self.kinds)

    @cached_property
    def present(self) -> set[int]:
        """The kinds of its values, but for null."""
        low, high = int(self.kinds.min(initial=ValueKind.OBJECT)), int(self.kinds.max(initial=0))
        kinds = {kind for kind in range(low, high + 1) if low == high or (self.kinds == kind).any()}
        return kinds - {ValueKind.NULL}

    @property
    def is_scalar(self) -> bool:
        return max(self.present, default=0) < ValueKind.LIST

    @cached_property
    def starts(self) -> Counts:
        """Where the items of each value begin, and where the last ones end."""
        owners = np.empty(0, np.int32) if self.item is None else self.item.owners
        return np.concatenate([[0], np.bincount(owners, minlength=len(self)).cumsum()])

    def walk(self) -> Iterator["Branch"]:
        yield self
        for child in [*self.members.values(), *([] if self.item is None else [self.item])]:
            yield from child.walk()

    def level(self) -> "Branch":
        """The nearest branch, itself or above, that repeats: a list's items, or a map's values."""
        return self.parent.level() if self.parent is not None and self.path[-1] is not None else self

    def places_in(self, ancestor: "Branch") -> Indices:
        """Which of the ancestor's values each of these lies in."""
        if self is ancestor or self.parent is None:
            return np.arange(len(self), dtype=np.int32)
        return self.owners if self.parent is ancestor else self.parent.places_in(ancestor)[self.owners]

    def numbers(self) -> Floats | None:
        """NaN for null. None if some are texts, lists or objects."""
        return self.values if self.present <= {ValueKind.NUMBER, ValueKind.FLAG} else None

    def distinct(self) -> Keys:
        """Any list or object counts as its text."""
        if self.present == {ValueKind.TEXT} and not np.isnan(self.values).any():
            used, codes = factorise(self.values.astype(np.int32))
            return Keys([self.texts[int(place)] for place in used], codes)
        return Keys(*factorise(self.cells() if self.is_scalar else map(str, self.cells())))

    def cells(self) -> list[Any]:
        """The values as the `json` module gives them, but that whole numbers are ints. This is slow."""
        items = [] if self.item is None else self.item.cells()
        keys = iter(() if self.keys is None else self.keys.cells())
        cells: list[Any] = []
        spans = pairwise(self.starts.tolist())
        for kind, value, (start, stop) in zip(self.kinds.tolist(), self.values.tolist(), spans, strict=True):
            if kind == ValueKind.NUMBER:
                cells.append(int(value) if value.is_integer() else value)
            elif kind == ValueKind.TEXT:
                cells.append(self.texts[int(value)])
            elif kind == ValueKind.LIST:
                cells.append(items[start:stop])
            elif kind == ValueKind.OBJECT:
                cells.append({next(keys): item for item in items[start:stop]})
            else:
                cells.append(None if kind == ValueKind.NULL else bool(value))
        for name, member in self.members.items():
            for owner, cell in zip(member.owners.tolist(), member.cells(), strict=True):
                cells[owner][name] = cell
        return cells

    def address(self, index: int) -> str:
        """Where a value is in its document: images[2].boxes[0]."""
        parent, owner = self.parent, int(self.owners[index])
        if parent is None:
            return ""
        if parent.parent is None:
            first, stop = parent.starts[owner : owner + 2]
            return f"record {index - first + 1}" * int(stop - first > 1)
        if self.path[-1] is not None:
            return f"{parent.address(owner)}.{self.path[-1]}".removeprefix(".")
        if parent.keys is None or parent.kinds[owner] == ValueKind.LIST:
            return f"{parent.address(owner)}[{index - parent.starts[owner]}]"
        place = int(np.searchsorted(parent.keys.owners, owner)) + index - parent.starts[owner]
        return f"{parent.address(owner)}[{quoted(self.texts[int(parent.keys.values[place])])}]"


class NeedsMaps(Exception):
    """The objects at this path have turned out to be maps, so the text must be read again."""

    def __init__(self, path: JsonPath) -> None:
        self.path = path


class TreeReading:
    """Gathers any number of documents. Members whose key `is_wanted` refuses are left without values."""

    def __init__(self, maps: Collection[JsonPath], is_wanted: Callable[[str], bool]) -> None:
        self._maps, self._is_wanted = maps, is_wanted
        self._root = Node(None, False, True)
        self._paths: dict[Node, JsonPath] = {self._root: ()}
        self._members: dict[Node, dict[str, Node]] = {}
        self._nested: dict[Node, int] = {}
        self._parser = TreeParser(self._root, self._new_node)
        self._parser.make_room(PIECE_SIZE)
        self._vocabulary, self._codes = Vocabulary(), [np.empty(0, np.int32)]
        self._name, self._document_counts = "", [0]

    def add(self, stream: JsonStream, share: tuple[float, float] = (0, 1), is_whole: bool = True) -> None:
        """`share` is where this text begins and ends among all that is to be added, from 0 to 1."""
        parser, self._name = self._parser, stream.name
        while True:
            start, room = stream.position, len(parser.buffer) - PADDING
            size = stream.read_into(memoryview(parser.buffer)[:room])
            is_last = size < room
            done = share[0] + (share[1] - share[0]) * start / (stream.size or np.inf)
            parser.growth = min(max(1.1 / done, 1.25), 64) if done else 2
            consumed = parser.parse(size, size if is_last else size - LONGEST_TOKEN)
            self._codes.append(np.empty(parser.string_count, np.int32))
            self._vocabulary.encode(
                parser.buffer, parser.string_spans[: parser.string_count], self._codes[-1]
            )
            is_cut = parser.ending == Ending.SYNTAX and parser.fault_position + LONGEST_TOKEN > size
            if parser.ending != Ending.END_OF_TEXT and not (is_cut and not (is_last and is_whole)):
                raise self._fault(stream, parser.buffer[:size].tobytes(), start)
            if is_last:
                break
            stream.put_back(parser.buffer[consumed:size].tobytes())
            if not consumed:
                if room >= LARGEST_VALUE:
                    raise stream.too_large()
                parser.make_room(4 * room)
        if is_whole and not parser.is_between_documents():
            raise stream.truncated()
        self._document_counts.append(self._root.item.count if self._root.item else 0)

    def _fault(self, stream: JsonStream, text: bytes, start: int) -> InputError:
        ending, at = self._parser.ending, self._parser.fault_position
        if ending != Ending.REPEATED_KEY:
            return stream.syntax_error(ending, text, at, start)
        key = text[at:].partition(b":")[0].strip(b", \t\r\n").decode(errors="replace")
        return InputError(
            f"{stream.name} has the key {quoted(key)} twice in one object, at byte {start + at}. Remove one.",
            "malformed-file",
        )

    def _new_node(self, parent: Node, key: bytes | None, is_nested: bool) -> Node | None:
        name = None if key is None else str(_decoded(key, self._name)[0])
        members = self._members.setdefault(parent, {})
        if name in members:  # With other escapes.
            return members[name]
        if name is not None:
            if is_nested and not members and DATA_KEY.fullmatch(name):
                parent.is_map = True
                return None
            self._nested[parent] = self._nested.get(parent, 0) + is_nested
            if len(members) == MOST_MEMBERS or self._nested[parent] > MOST_NESTED_MEMBERS:
                raise NeedsMaps(self._paths[parent])
        if len(self._paths) == MOST_PATHS:
            raise too_varied(self._name)
        path = (*self._paths[parent], name)
        node = Node(parent, path in self._maps, parent.is_kept and (name is None or self._is_wanted(name)))
        self._paths[node] = path
        if name is not None:
            members[name] = node
        return node

    def tree(self, source: str) -> Branch:
        """The root has a value for each text that was added: the list of its documents."""
        texts, codes = _decoded(self._vocabulary.tokens(), source), np.concatenate(self._codes)

        def branch(node: Node, path: JsonPath, parent: Branch | None) -> Branch:
            found = Branch(path, parent, *node.release(), texts)
            if ValueKind.TEXT in found.present:
                is_text = found.kinds == ValueKind.TEXT
                found.values[is_text] = codes[found.values[is_text].astype(np.intp)]
            for name, member in self._members.get(node, {}).items():
                found.members[name] = branch(member, (*path, name), found)
            if node.item is not None and node.item.count:
                found.item = branch(node.item, (*path, None), found)
                found.keys = node.keys and branch(node.keys, path, found)
            return found

        counts = np.diff(self._document_counts)
        files = container((), None, ValueKind.LIST, np.zeros(len(counts), np.int32))
        files.item = branch(self._root.item or Node(None, False, True), (None,), files)
        files.item.owners = np.repeat(np.arange(len(counts), dtype=np.int32), counts)
        return files


def container(path: JsonPath, parent: Branch | None, kind: int, owners: Indices) -> Branch:
    return Branch(path, parent, np.full(len(owners), kind, np.uint8), owners, np.empty(len(owners)), [])


def too_varied(name: str) -> InputError:
    return InputError(
        f"{name} has too many different keys to be read as records. Save only the images and their boxes.",
        "too-large",
    )


def _decoded(tokens: bytes, name: str) -> list[Any]:
    text = f"[{decoded_piece(tokens, name)}]"
    try:
        return list(json.loads(text))
    except json.JSONDecodeError as error:
        raise InputError(
            f"{name} isn't valid JSON near {quoted(text[max(error.pos - 20, 1) : error.pos + 20])}. "
            "Write each backslash in a text twice, or use / in paths.",
            "malformed-file",
        ) from None
    except ValueError:  # Python limits an integer's digits.
        raise too_long_id(f"A value in {name}") from None
