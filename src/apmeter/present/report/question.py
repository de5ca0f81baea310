"""What the page asks. Its words are those of the page's address, so they may be anything."""

import math
from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar

from apmeter.base.phrases import quoted
from apmeter.errors import InputError

Answer: TypeAlias = dict[str, Any]
Value = TypeVar("Value", int, float)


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
