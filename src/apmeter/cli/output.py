"""Prints and writes what a command found, as --json, --format, --table and --output ask."""

import argparse
import json
import os
from collections.abc import Callable, Iterable
from typing import Any

from apmeter.cli.streams import to_stderr
from apmeter.engine.evaluation import Evaluation
from apmeter.errors import InputError
from apmeter.present.blocks import TextTable, blocks_text, json_ready
from apmeter.present.tabular import SUFFIXES, Tabular


def add_formats(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("tables").add_argument
    add("--format", choices=SUFFIXES, help="md gives all that is printed; the others give one table")
    add("--table", metavar="NAME", help="which table (default: the main one); a wrong name lists them")
    add("-o", "--output", metavar="FILE", help=f"write to a {', '.join(SUFFIXES.values())} file")


def chosen_format(arguments: argparse.Namespace) -> str | None:
    """The format that --format or the file's suffix names. Raises if the arguments don't fit together."""
    if "format" not in arguments:
        return None
    name: str | None = arguments.format
    if arguments.output not in (None, "-"):
        suffix = os.path.splitext(arguments.output)[1].lower()
        by_suffix = next((each for each, known in SUFFIXES.items() if known == suffix), None)
        if name is None and by_suffix is None:
            raise InputError(
                f"End the name {arguments.output} with one of {', '.join(SUFFIXES.values())}, "
                "or give --format. For JSON, use --json.",
                "bad-output",
            )
        return name or by_suffix
    if name == "parquet":
        raise InputError("Parquet can't be printed. Name a file: --output table.parquet.", "bad-output")
    if name is None and (arguments.table or arguments.output):
        raise InputError("Say in which format, such as --format csv or --output table.csv.", "bad-option")
    if name and arguments.json == "-":
        raise InputError("--json - prints nothing else. With --format, give it a file.", "bad-option")
    return name


class Printout(Tabular):
    """Results and analyses, one under another, with paragraphs between them. The first has the main table."""

    def __init__(self, *parts: Tabular | str) -> None:
        self._parts = parts
        self._tabular = [part for part in parts if isinstance(part, Tabular)]

    def blocks(self) -> list[str | TextTable]:
        return [each for part in self._parts for each in ([part] if isinstance(part, str) else part.blocks())]

    def document(self) -> list[str | TextTable]:
        return [
            each for part in self._parts for each in ([part] if isinstance(part, str) else part.document())
        ]

    def tables(self) -> list[TextTable]:
        return [table for part in self._tabular for table in part.tables()]

    def evaluations(self) -> Iterable[Evaluation]:
        return [evaluation for part in self._tabular for evaluation in part.evaluations()]


class Reworded(Printout):
    """The tables of `shown`, printed as other blocks."""

    def __init__(self, shown: Tabular, blocks: list[str | TextTable]) -> None:
        super().__init__(shown)
        self._blocks = blocks

    def blocks(self) -> list[str | TextTable]:
        return self._blocks

    document = blocks


def emit(arguments: argparse.Namespace, data: Callable[[], Any], *parts: Tabular | str) -> None:
    """`data` gives the JSON. What goes to a file doesn't change what is printed."""
    shown, name = Printout(*parts), chosen_format(arguments)
    is_printed = name is not None and arguments.output in (None, "-")
    if name is not None and not is_printed:
        write = {"md": shown.to_markdown, "csv": shown.to_csv, "latex": shown.to_latex}
        write.get(name, shown.to_parquet)(arguments.output, table=arguments.table)
    text = _formatted(shown, name, arguments.table) if is_printed else None
    if arguments.json is not None:
        encoded = json.dumps(json_ready(data()), indent=2, allow_nan=False)
        if arguments.json == "-":
            print(encoded)
            return
        from apmeter.base.output import write_whole

        write_whole(arguments.json, f"{encoded}\n".encode())
    print(f"{blocks_text(shown.blocks())}\n" if text is None else text, end="")


def _formatted(shown: Tabular, name: str | None, table: str | None) -> str:
    if name == "md" and table is None:
        return shown.to_markdown()
    # A table has no room for the notices.
    for block in dict.fromkeys(block for block in shown.blocks() if isinstance(block, str)):
        if block.startswith("Notice ["):
            to_stderr(f"{block}\n")
    if name == "csv":
        return shown.to_csv(table=table, for_terminal=True)
    return (shown.to_markdown if name == "md" else shown.to_latex)(table=table)
