"""What the page asks. Its words are those of the page's address, so they may be anything."""

import json
import math
from collections.abc import Callable
from itertools import accumulate
from typing import Any, TypeAlias, TypeVar

from apmeter.base.phrases import quoted
from apmeter.errors import InputError

Answer: TypeAlias = dict[str, Any]
Value = TypeVar("Value", int, float)


def json_text(answer: object) -> str:
    """Compact, with null for NaN and infinity. To mend the text is far quicker than to walk the values."""
    text = json.dumps(answer, separators=(",", ":"), check_circular=False)
    if '\\"' in text:  # Spell these otherwise, so that each quote begins or ends a string.
        text = text.replace("\\\\", "\\u005c").replace('\\"', "\\u0022")
    for word in ("NaN", "-Infinity", "Infinity"):
        *before, last = text.split(word)
        quotes = accumulate(part.count('"') for part in before)
        mended = (part + (word if count % 2 else "null") for part, count in zip(before, quotes, strict=True))
        text = "".join([*mended, last])
    return text


class Question(dict[str, str]):
    def several(self, name: str, kind: Callable[[str], Value], count: int) -> tuple[Value, ...] | None:
        """So many numbers with commas between them, or None if the word is absent."""
        if not (text := self.get(name)):
            return None
        try:
            values = tuple(map(kind, text.split(",")))
            if len(values) == count and all(map(math.isfinite, values)):
                return values
        except (ValueError, OverflowError):
            pass
        raise self.refusal(name)

    def number(self, name: str) -> float | None:
        values = self.several(name, float, 1)
        return values[0] if values else None

    def place(self, name: str, count: int) -> int | None:
        """A position among so many."""
        values = self.several(name, int, 1)
        if values and not 0 <= values[0] < count:
            raise self.refusal(name)
        return values[0] if values else None

    def refusal(self, name: str) -> InputError:
        return InputError(f"In the address, {name} can't be {quoted(self.get(name, ''))}.", "bad-option")

    def but(self, **words: object) -> "Question":
        return Question(self | {name: str(value) for name, value in words.items()})
