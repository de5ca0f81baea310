"""The arguments that make `eval` a gate."""

import argparse
import re
from collections.abc import Iterable
from typing import TYPE_CHECKING

from apmeter.errors import InputError
from apmeter.protocols import PROTOCOLS
from apmeter.result import Result

if TYPE_CHECKING:
    from apmeter.present.comparing.gate import ShownGate

LIMITS = {
    "fail_under": "exit with 1 if a figure is worse than X: 0.4 for the headline, or AP50=0.7,AP/cat=0.3",
    "max_drop": "exit with 1 if a figure is worse than the baseline's by more than X (default: 0)",
    "max_class_drop": "the same, for every class",
}


def add_gate(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("gate").add_argument
    add("--baseline", metavar="FILE", help="an earlier run's --json file")
    for name, purpose in LIMITS.items():
        add(f"--{name.replace('_', '-')}", metavar="[NAME=]X", type=_limits, action="extend", help=purpose)


def _limits(text: str) -> list[tuple[str, float]]:
    from apmeter.analysis.gate import highest_limit

    limits = []
    for part in re.split(r"(?<=\d),(?=[^=]+=)", text):  # a class's name may hold a comma too
        name, _, number = part.rpartition("=")
        is_number = re.fullmatch(r"\s*(\d+\.?\d*|\.\d+)([eE]-?\d+)?\s*", number)
        if not is_number or float(number) > highest_limit(name, PROTOCOLS.values()):
            raise argparse.ArgumentTypeError(
                f"give a figure from 0 to 1, such as 0.4 or AP50=0.7, not {part!r}"
            )
        limits.append((name.strip() or "map", float(number)))
    return limits


def gates(arguments: argparse.Namespace, results: Iterable[Result]) -> list["ShownGate"]:
    """One for each result, if the arguments ask for a gate."""
    given = {name: getattr(arguments, name) for name in LIMITS if getattr(arguments, name)}
    if not given and arguments.baseline is None:
        return []
    if any(len(dict(limits)) < len(limits) for limits in given.values()):
        raise InputError("One figure has two limits. Give each figure once.", "bad-option")
    limits = {name: dict(each) for name, each in given.items()}
    return [result.gate(arguments.baseline, **limits) for result in results]
