"""What apmeter tells users about their input."""

import importlib
from dataclasses import dataclass
from types import ModuleType


class InputError(ValueError):
    """Input that can't be scored. The message names the file, the record and the remedy."""

    def __init__(self, message: str, code: str = "bad-input") -> None:
        super().__init__(message)
        self.code = code


@dataclass(frozen=True)
class Notice:
    """Something that was assumed, or that looks wrong. docs/troubleshooting.md lists the codes."""

    code: str
    message: str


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
