"""The ways in which a file says which image its boxes are of. Each cuts it into named passages of boxes."""

import csv
import re
from collections.abc import Iterator

from apmeter.base.phrases import counted, examples, quoted
from apmeter.errors import InputError
from apmeter.formats.rows.samples import BOX_NUMBERS, DELIMITERS, EXTENSION
from apmeter.formats.table.meanings import Meaning, meaning_of
from apmeter.parsing.text.fields import Passage

MOST_TITLES = 5
PICTURE = rf"{EXTENSION}\b".encode()
PATH_FIRST = re.compile(rf'\s*+"?(?:(.+?{EXTENSION})"?(?:[\s,;]|$)|(\S+))'.encode())
PREDICTION_STRING = rb"(?i)prediction[ _]?string"
PREDICTED, PROMPT, DARKNET_BOX = b": Predicted in ", b"Enter Image Path:", b"(left_x:"
GAPS_AS_LINE_ENDS = bytes.maketrans(b" \t;", b"\n\n\n")
NAME_AND_COUNT = re.compile(rb".+\n(\d{1,9})\n")
COLUMN_NUMBERS = re.compile(rb"\W?0\W1\W2\W3\W4\W5(\W6(\W7(\W8(\W9)?)?)?)?\n")
"""The header that pandas writes for columns without names."""
EMPTY_CELLS = b' \t",;|'


def below_titles(file: Passage) -> Iterator[Passage]:
    """The whole file, but for a title or a header: lines at the top without a number or a picture."""
    if numbers := COLUMN_NUMBERS.match(file.text):
        yield Passage(file.path, 2, file.text[numbers.end() :], file.name)
        return
    if file.text[:1].isdigit():  # The usual case, of which a folder has thousands.
        yield file
        return
    start = skipped = 0
    for number, found in enumerate(re.finditer(rb".*\n?", file.text), 1):
        line = found[0]
        if number > MOST_TITLES or re.search(rb"(?<![\w.])\.?\d", line) or re.search(PICTURE, line):
            break
        if found.end() < len(file.text) or len(re.findall(rb"\w+", line)) > BOX_NUMBERS:
            start, skipped = found.end(), number
    yield Passage(file.path, 1 + skipped, file.text[start:], file.name)


def after_paths(file: Passage) -> Iterator[Passage]:
    """A line is a picture's path, which may have spaces, and then its boxes, each with commas in it."""
    for number, line in numbered_lines(next(below_titles(file))):
        if found := PATH_FIRST.match(line):
            boxes = line[found.end() :].replace(b", ", b",").translate(GAPS_AS_LINE_ENDS)
            yield Passage(file.path, number, boxes, (found[1] or found[2]).decode(), is_one_line=True)


def in_prediction_strings(file: Passage) -> Iterator[Passage]:
    """A CSV whose rows are an image, and all its boxes in one cell."""
    lines = numbered_lines(file)
    header = next((line for _, line in lines if re.search(PREDICTION_STRING, line)), b"")
    delimiter = next((mark for mark in DELIMITERS if mark in header), b",")
    names = _cells(header, delimiter)
    boxes = [place for place, name in enumerate(names) if re.fullmatch(PREDICTION_STRING, name)]
    # pandas writes its index under no name.
    others = [at for at, name in enumerate(names) if at not in boxes and not re.match(b"$|Unnamed:", name)]
    if len(others) > 1:
        others = [at for at in others if meaning_of(names[at].decode()) is not Meaning.HARMLESS]
    if len(boxes) != 1 or len(others) != 1:
        raise InputError(
            f"{file.path} must have two columns, the image and PredictionString. "
            f"It has {examples(map(bytes.decode, filter(None, names)), 12)}.",
            "missing-column",
        )
    for number, line in lines:
        if line == header:
            continue  # Files that were joined end to end repeat it.
        cells = _cells(line, delimiter)
        cells += [b""] * (len(names) - len(cells))
        if any(cells[len(names) :]) or delimiter not in line or not cells[others[0]]:
            raise _bad_line(file, number, line, f"a row must have the fields {quoted(header.decode())}")
        yield Passage(file.path, number, cells[boxes[0]], cells[others[0]].decode())


def _cells(line: bytes, delimiter: bytes) -> list[bytes]:
    cells = line.split(delimiter)
    if any(cell.count(b'"') % 2 for cell in cells) and len(line) < csv.field_size_limit():
        row = next(csv.reader([line.decode()], delimiter=delimiter.decode(), skipinitialspace=True))
        cells = [cell.encode() for cell in row]
    return [cell.strip(b' "') for cell in cells]


def after_darknets_timings(file: Passage) -> Iterator[Passage]:
    """`NAME: Predicted in ...` and then a line for each detection, among Darknet's other output."""
    text, path = file.text, file.path
    at = text.find(PREDICTED)
    line = 1 + text.count(b"\n", 0, at)
    if at < 0 or DARKNET_BOX in text[:at]:
        raise InputError(
            f"{path} doesn't name its first image with a line `IMAGE{PREDICTED.decode()}...`. Save all that "
            "`darknet detector test ... -ext_output` prints.",
            "malformed-file",
        )
    while at >= 0:
        name = text[text.rfind(b"\n", 0, at) + 1 : at].rpartition(PROMPT)[2].strip()
        following = text.find(PREDICTED, at + 1)
        rest = text[at:following].rpartition(b"\n")[0] if following >= 0 else text[at:]
        if not rest:
            raise _bad_line(file, line, name, "each image needs a line of its own")
        body = rest.partition(b"\n")[2]
        stop = (body + b"\n").find(b"\n", max(body.rfind(b"%"), body.rfind(DARKNET_BOX)))
        yield Passage(path, line + 1, _with_shared_boxes(body[:stop]) if b"%" in body else b"", name.decode())
        at, line = following, line + rest.count(b"\n") + 1


def _with_shared_boxes(body: bytes) -> bytes:
    """Older versions print a box once, and its further classes below it."""
    if not re.search(rb"% *+(?:\n|\Z)", body):
        return body
    lines, box = [], b""
    for line in body.split(b"\n"):
        _, mark, numbers = line.partition(DARKNET_BOX)
        box = mark + numbers if mark else box
        lines.append(line + box if line.rstrip().endswith(b"%") else line)
    return b"\n".join(lines)


def after_counts(file: Passage) -> Iterator[Passage]:
    """A name, the number of its boxes, and so many lines. A file of one image goes by its own name."""
    if file.name and (top := NAME_AND_COUNT.match(file.text)):
        boxes = file.text[top.end() :]
        if boxes.count(b"\n") == int(top[1]) and boxes[-1:] in b"\n":  # The usual case, likewise.
            yield Passage(file.path, 3, boxes, file.name)
            return
    lines = file.text.split(b"\n")
    filled = [place for place, line in enumerate(lines) if line.strip(EMPTY_CELLS)]
    at = 0
    while at < len(filled):
        name, count, *_ = [lines[place].strip(EMPTY_CELLS) for place in filled[at : at + 2]] + [b""]
        if not re.fullmatch(rb"\d{1,9}(\.0*)?", count):
            fault = "an image's name and then its number of boxes must follow the last image's boxes"
            raise _bad_line(file, filled[at] + 1, name, fault)
        stop = at + 2 + int(float(count))
        if stop > len(filled):
            fault = f"the file ends before this image's {counted(int(float(count)), 'box')}"
            raise _bad_line(file, filled[at] + 1, name, fault)
        first, last = filled[at + 1] + 1, filled[stop - 1]
        if stop == at + 2 and stop < len(filled) and re.fullmatch(rb"(0\W+){4}[0\W]*", lines[filled[stop]]):
            stop += 1  # The truth has a line of zeros for an image without a face.
        own = file.name if at == 0 and stop == len(filled) else ""
        yield Passage(file.path, first + 1, b"\n".join(lines[first : last + 1]), own or name.decode())
        at = stop


def numbered_lines(file: Passage) -> Iterator[tuple[int, bytes]]:
    """Without those that are empty or comments."""
    for number, line in enumerate(file.text.split(b"\n"), file.line):
        if line.strip(EMPTY_CELLS) and not (line.startswith(b"#") and not re.search(PICTURE, line)):
            yield number, line


def _bad_line(file: Passage, number: int, line: bytes, fault: str) -> InputError:
    return InputError(f"{file.path}, line {number}: {quoted(line.decode())}: {fault}.", "bad-row")
