"""What apmeter tells users about their input."""

import importlib
from dataclasses import dataclass, field
from types import ModuleType
from typing import Any

from apmeter.spelling import command_line


class InputError(ValueError):
    """Input that can't be scored. The message names the file, the record and the remedy.

    Attributes:
        code: The kind of fault. docs/troubleshooting.md lists the codes.
        options: The keyword arguments to add, where apmeter has seen that they mend it.
    """

    def __init__(self, message: str, code: str = "bad-input", options: dict[str, Any] | None = None) -> None:
        super().__init__(message)
        self.code, self.options = code, options or {}


@dataclass(frozen=True)
class Notice:
    """Something that was assumed, or that looks wrong. Its attributes are those of `InputError`."""

    code: str
    message: str
    options: dict[str, Any] = field(default_factory=dict, hash=False)

    def to_dict(self) -> dict[str, Any]:
        """With the options as command-line arguments."""
        return {**vars(self), "options": command_line(self.options)}


def import_extra(module: str, extra: str, purpose: str) -> ModuleType:
    """Import an optional dependency, or name the extra that installs it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise InputError(
            f"{purpose} needs {module.partition('.')[0]}, which comes with the extra apmeter[{extra}]. "
            f'In the apmeter folder, run: pip install ".[{extra}]"',
            "missing-extra",
        ) from error
