"""Parses JSON of any nesting into one column for each path, a piece of text at a time.

No path lies within itself, so the nodes hold all the state, and parsing can pause between any two values.
"""

from collections.abc import Callable

import cython
import numpy as np
from cython.cimports.apmeter.kernel_types import (
    BytePointer,
    MutF64Rows,
    MutF64s,
    MutI32s,
    MutU8s,
    f64,
    i32,
    i64,
    u8,
)
from cython.cimports.apmeter.parsing.decimal_kernel import read_decimal
from cython.cimports.libc.math import INFINITY, NAN
from cython.cimports.libc.string import memcmp

from apmeter.base.arrays import Bytes, Floats, Indices
from apmeter.parsing.json.fields import DEEPEST_NESTING, PADDING, Ending, ValueKind

FAILED = cython.declare(cython.const[i64], -1)
DEEPEST = cython.declare(i64, DEEPEST_NESTING)
LARGEST_EXACT = cython.declare(f64, 2.0**53 - 1)

NUMBER = cython.declare(u8, ValueKind.NUMBER)
TEXT = cython.declare(u8, ValueKind.TEXT)
FLAG = cython.declare(u8, ValueKind.FLAG)
NULL_VALUE = cython.declare(u8, ValueKind.NULL)
LIST = cython.declare(u8, ValueKind.LIST)
OBJECT = cython.declare(u8, ValueKind.OBJECT)


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def after_space(text: BytePointer, at: i64) -> i64:
    while text[at] <= ord(" ") and text[at] in (ord(" "), ord("\n"), ord("\r"), ord("\t")):
        at += 1
    return at


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def closing_quote(text: BytePointer, at: i64) -> i64:
    """Or the control character that comes first. Escapes are checked when the string is decoded."""
    at += 1
    while text[at] != ord('"') and text[at] >= ord(" "):
        at += 1 + (text[at] == ord("\\") and text[at + 1] != 0)
    return at


@cython.final
@cython.cclass
class Lead:
    """Records repeat their layout: the text that led to the next value last time, and that value's node."""

    text: bytes
    start: BytePointer
    length: i64
    closer: i64
    node: "Node"

    def __init__(self) -> None:
        self.closer = FAILED


@cython.final
@cython.cclass
class Node:
    """The values at one path. Value i lies in value `owners[i]` of the parent."""

    parent = cython.declare(object, visibility="readonly")
    count = cython.declare(i64, visibility="readonly")
    item = cython.declare(object, visibility="readonly")  # The node of a list's items and a map's values.
    keys = cython.declare(object, visibility="readonly")  # The node of a map's keys.
    is_map = cython.declare(cython.bint, visibility="public")
    is_kept = cython.declare(cython.bint, visibility="readonly")

    depth: i64
    room: i64
    kinds: MutU8s
    owners: MutI32s
    values: MutF64s
    member_by_text: dict[bytes, "Node"]
    # Of the list or object that is open at this path.
    closer: u8
    expected: Lead
    first_lead: Lead
    next_lead: Lead

    def __init__(self, parent: "Node | None", is_map: bool, is_kept: bool) -> None:
        self.parent, self.is_map, self.is_kept = parent, is_map or not is_kept, is_kept
        self.depth = 0 if parent is None else cython.cast(Node, parent).depth + 1
        self.kinds, self.owners, self.values = np.empty(0, np.uint8), np.empty(0, np.int32), np.empty(0)
        self.member_by_text = {}
        self.first_lead, self.next_lead = Lead(), Lead()
        self.expected = self.first_lead

    def release(self) -> tuple[Bytes, Indices, Floats]:
        """The kinds, owners and values. Nodes refer to each other, so they would hold the memory for long."""
        count = self.count
        arrays = (
            np.asarray(self.kinds)[:count],
            np.asarray(self.owners)[:count],
            np.asarray(self.values)[:count],
        )
        self.count = 0
        self.grow(0)
        return arrays

    def grow(self, room: i64) -> None:
        kinds, owners, values = np.empty(room, np.uint8), np.empty(room, np.int32), np.empty(room)
        for larger, old in ((kinds, self.kinds), (owners, self.owners), (values, self.values)):
            larger[: self.count] = np.asarray(old)[: self.count]
        self.kinds, self.owners, self.values, self.room = kinds, owners, values, room


@cython.final
@cython.cclass
class TreeParser:
    """The root is a list without brackets or commas, whose items are the documents.

    `new_node` is given a parent, a key (None for items) and whether a list or an object follows. It returns
    None if it has made the parent a map instead.
    """

    buffer = cython.declare(object, visibility="readonly")
    string_spans = cython.declare(object, visibility="readonly")
    string_count = cython.declare(i64, visibility="readonly")  # In this piece.
    ending = cython.declare(i64, visibility="readonly")
    fault_position = cython.declare(i64, visibility="readonly")
    growth = cython.declare(f64, visibility="public")  # How many times its size a full column should get.

    new_node: Callable[[Node, bytes | None, bool], Node | None]
    innermost: Node
    text: BytePointer
    spans: MutF64Rows
    earlier_strings: i64
    kind: u8
    value: f64

    def __init__(self, root: Node, new_node: Callable[[Node, bytes | None, bool], Node | None]) -> None:
        self.innermost, self.new_node, self.growth = root, new_node, 2

    def make_room(self, room: i64) -> None:
        self.buffer = np.empty(room + PADDING, np.uint8)
        self.spans = self.string_spans = np.empty((room // 2 + 2, 2))
        view: MutU8s = self.buffer
        self.text = cython.address(view[0])

    def is_between_documents(self) -> bool:
        return self.innermost.parent is None

    def parse(self, end: i64, safe_end: i64) -> int:
        """Take the values of the buffer that end by `safe_end`, and return where they end."""
        self.buffer[end : end + PADDING] = 0
        self.earlier_strings += self.string_count
        self.string_count, self.ending = 0, Ending.END_OF_TEXT
        text: BytePointer = self.text
        node: Node = self.innermost
        done: i64 = 0
        while True:
            lead: Lead = node.expected
            child: Node
            key_start: i64 = FAILED
            at: i64 = FAILED
            is_as_before: cython.bint = lead.closer == node.closer and done + lead.length <= end
            if is_as_before and memcmp(text + done, lead.start, lead.length) == 0:
                at = after_space(text, done + lead.length)
            if at != FAILED and text[at] != node.closer and node.depth:
                child = lead.node
            else:
                at = after_space(text, done)
                if not node.depth and text[at] == ord("`"):  # Language models put a fence around their JSON.
                    while text[at] == ord("`") or ord("a") <= text[at] | 32 <= ord("z"):
                        at += 1
                    if at > safe_end:
                        break
                    done = at
                    continue
                if at == end:
                    done = at
                    break
                if text[at] == node.closer and node.depth:
                    node, done = cython.cast(Node, node.parent), at + 1
                    continue
                if node.depth and lead is not node.first_lead:
                    at = after_space(text, at + 1) if text[at] == ord(",") else self.fail(Ending.SYNTAX, at)
                if at != FAILED and node.closer == ord("}"):
                    key_start, at = at, self.after_key(at)
                if at == FAILED or at > safe_end:
                    break
                child = self.child_of(node, key_start, at)
                if key_start == FAILED or not node.is_map:
                    lead.text = text[done:at]
                    lead.start = cython.cast(BytePointer, lead.text)
                    lead.length, lead.closer, lead.node = at - done, node.closer, child
                    key_start = FAILED

            stop: i64 = self.read_value(at)
            if stop == FAILED or stop > safe_end:
                break
            owner: i32 = node.count - 1
            if key_start != FAILED and node.is_kept:
                number: f64 = self.add_string(key_start, closing_quote(text, key_start) + 1)
                self.append(cython.cast(Node, node.keys), TEXT, owner, number)
            if child.is_kept:
                if child is not node.item and child.count and child.owners[child.count - 1] == owner:
                    self.fail(Ending.REPEATED_KEY, done)
                    break
                self.append(
                    child, self.kind, owner, self.add_string(at, stop) if self.kind == TEXT else self.value
                )
            node.expected, done = child.next_lead, stop
            if self.kind >= LIST:
                if child.depth > DEEPEST:
                    self.fail(Ending.TOO_DEEP, at)
                    break
                node = child
                node.closer, node.expected = ord("]") if self.kind == LIST else ord("}"), node.first_lead
        self.innermost = node
        return done

    @cython.cfunc
    @cython.exceptval(check=False)
    def fail(self, ending: i64, at: i64) -> i64:
        self.ending, self.fault_position = ending, at
        return FAILED

    @cython.cfunc
    @cython.exceptval(-2)
    def after_key(self, at: i64) -> i64:
        if self.text[at] != ord('"'):
            return self.fail(Ending.SYNTAX, at)
        at = closing_quote(self.text, at)
        if self.text[at] != ord('"'):
            return self.fail(Ending.SYNTAX, at)
        at = after_space(self.text, at + 1)
        return after_space(self.text, at + 1) if self.text[at] == ord(":") else self.fail(Ending.SYNTAX, at)

    @cython.cfunc
    def child_of(self, node: Node, key_start: i64, value_start: i64) -> Node:
        if key_start != FAILED and not node.is_map:
            key: bytes = self.text[key_start : closing_quote(self.text, key_start) + 1]
            member = node.member_by_text.get(key)
            if member is None:
                member = self.new_node(node, key, self.text[value_start] in (ord("["), ord("{")))
            if member is not None:
                node.member_by_text[key] = member
                return member
        if key_start != FAILED and node.keys is None:
            node.keys = Node(node, False, True)
        if node.item is None:
            node.item = self.new_node(node, None, False)
        item: Node = node.item
        return item

    @cython.cfunc
    @cython.inline
    @cython.exceptval(-2)
    def read_value(self, at: i64) -> i64:
        """Set `kind` and `value`, and return where the value ends, or where a list or an object begins."""
        text: BytePointer = self.text
        first: u8 = text[at]
        end: i64
        if first == ord('"'):
            self.kind, end = TEXT, closing_quote(text, at)
            return end + 1 if text[end] == ord('"') else self.fail(Ending.SYNTAX, end)
        if first == ord("[") or first == ord("{"):
            self.kind = LIST if first == ord("[") else OBJECT
            return at + 1
        self.kind, end = NUMBER, read_decimal(text, at, cython.address(self.value))
        if end == FAILED:
            return self.read_word(at)
        if self.value > LARGEST_EXACT or self.value < -LARGEST_EXACT:
            self.kind = TEXT
        return end

    @cython.cfunc
    @cython.exceptval(-2)
    def read_word(self, at: i64) -> i64:
        """Python's `json` module also writes NaN and Infinity."""
        word: BytePointer = self.text + at
        if memcmp(word, b"true", 4) == 0 or memcmp(word, b"false", 5) == 0:
            self.kind, self.value = FLAG, word[0] == ord("t")
            return at + 4 + (word[0] == ord("f"))
        if memcmp(word, b"null", 4) == 0 or memcmp(word, b"NaN", 3) == 0:
            self.kind, self.value = NULL_VALUE if word[0] == ord("n") else NUMBER, NAN
            return at + 3 + (word[0] == ord("n"))
        is_negative: i64 = word[0] == ord("-")
        if memcmp(word + is_negative, b"Infinity", 8) == 0:
            self.value = -INFINITY if is_negative else INFINITY
            return at + is_negative + 8
        while ord("-") <= self.text[at] <= ord("9"):  # Blame a number's end, where it may have been cut.
            at += 1
        return self.fail(Ending.SYNTAX, at)

    @cython.cfunc
    @cython.inline
    @cython.exceptval(check=False)
    def add_string(self, start: i64, stop: i64) -> f64:
        """Its number among all the strings so far."""
        self.spans[self.string_count, 0], self.spans[self.string_count, 1] = start, stop
        self.string_count += 1
        return self.earlier_strings + self.string_count - 1

    @cython.cfunc
    @cython.inline
    @cython.exceptval(-1)
    def append(self, node: Node, kind: u8, owner: i32, value: f64) -> i64:
        if node.count == node.room:
            node.grow(cython.cast(i64, node.count * self.growth) + 64)
        node.kinds[node.count], node.owners[node.count] = kind, owner
        if kind < LIST:  # Pages that are never written take no memory.
            node.values[node.count] = value
        node.count += 1
        return 0
