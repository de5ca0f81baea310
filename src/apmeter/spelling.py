"""Names an option as the user would type it: a keyword in Python, a flag on the command line."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeAlias

Spelling: TypeAlias = Callable[[Mapping[str, Any]], str]
"""Spells options with their values. `...` stands for a value that is up to the user."""


def keywords(options: Mapping[str, Any]) -> str:
    return ", ".join(f"{name}={'' if value is ... else repr(value)}" for name, value in options.items())


def flags(options: Mapping[str, Any]) -> str:
    import shlex

    return shlex.join(command_line(options))


def command_line(options: Mapping[str, Any]) -> list[str]:
    """The arguments that stand for these keywords."""
    words = []
    for name, value in options.items():
        flag = "--" + name.replace("_", "-")
        if value is ... or value is True:
            words.append(flag)
        else:
            is_like_a_flag = isinstance(value, str) and value.startswith("-")
            words += [f"{flag}={value}"] if is_like_a_flag else [flag, _as_text(value)]
    return words


def _as_text(value: Any) -> str:
    import json

    if isinstance(value, tuple):
        return "x".join(map(str, value))
    return json.dumps(value, ensure_ascii=False) if isinstance(value, dict | list) else str(value)


in_use: ContextVar[Spelling] = ContextVar("apmeter_spelling", default=keywords)


@contextmanager
def spelled(spelling: Spelling) -> Iterator[None]:
    """Messages that are written meanwhile name their options this way."""
    token = in_use.set(spelling)
    try:
        yield
    finally:
        in_use.reset(token)


def option(name: str, value: Any = ...) -> str:
    return passing({name: value})


def passing(options: Mapping[str, Any]) -> str:
    return in_use.get()(options)
