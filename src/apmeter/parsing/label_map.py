"""TensorFlow's label map, which is in protocol buffers' text form."""

import codecs
import re
import warnings
from collections.abc import Iterator

from apmeter.base.phrases import quoted
from apmeter.errors import InputError

SPACE = r"(?:[\s,;]|#.*+)*+"
STRING = r"\"(?:[^\"\\\n]|\\.)*+\"|'(?:[^'\\\n]|\\.)*+'"
FIELD = rf"(?P<key>\w++)\s*+:?\s*+(?:(?P<open>[{{<])|(?P<string>{STRING})|(?P<word>[-+.\w]++))"
LABEL_MAP_START = rf"{SPACE}item\s*+:?\s*+[{{<]"
STEP = re.compile(rf"(?:{FIELD}|(?P<close>[}}>])){SPACE}")


def label_map_items(text: str, path: str) -> Iterator[dict[str, str]]:
    """The plain fields of each item. What is nested in it, such as its keypoints, is passed over."""
    position = next(re.finditer(SPACE, text)).end()
    depth, fields = 0, dict[str, str]()
    while position < len(text):
        step = STEP.match(text, position)
        is_repeat = step and depth == 1 and not step["open"] and step["key"] in fields
        if not step or is_repeat or not (depth or step["open"]):
            line, rest = text.count("\n", 0, position) + 1, text[position : position + 80].partition("\n")[0]
            raise InputError(
                f"{path}, line {line}: {quoted(rest.strip())} doesn't fit `item {{ id: 1 name: 'cat' }}`. "
                "Correct it, with plain quotes around each name.",
                "bad-class-list",
            )
        depth += bool(step["open"]) - bool(step["close"])
        if step["close"] and not depth:
            yield fields
            fields = {}
        elif depth == 1 and (step["word"] or step["string"]):
            fields[step["key"]] = step["word"] or _unescaped(step["string"][1:-1])
        position = step.end()
    if depth:
        raise InputError(
            f"{path} ends before its last item does. Close it, or copy the file again.", "bad-class-list"
        )


def _unescaped(text: str) -> str:
    """The library writes each byte of a letter outside ASCII as an octal escape."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return codecs.escape_decode(text.encode())[0].decode()
    except ValueError:
        return text
