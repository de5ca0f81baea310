"""The arguments that the commands share."""

import argparse
import os
from typing import cast, get_args

from apmeter.cli.output import add_formats, chosen_format
from apmeter.errors import InputError
from apmeter.options import InputOptions, Option, Options, RuleOptions
from apmeter.protocols import PROTOCOLS
from apmeter.protocols.rules import IouType

OUTPUTS = ("metrics_summary", "json", "csv", "output", "plot", "curves")
"""The arguments that name a file to write."""
WORDS = (
    "protocol",
    "by",
    "by_object",
    "split",
    "title",
    "name",
    "names",
    "format",
    "table",
    "truth_format",
    "pred_format",
)
"""These may happen to spell a folder's name. Any other argument that names a file is an input."""


def add_sides(parser: argparse.ArgumentParser, *predictions: str, are_optional: bool = False) -> None:
    """TRUTH, and the predictions under these names (by default, one named "predictions")."""
    helps = {"truth": "a file or folder: COCO, VOC, ImageNet, YOLO, CVAT, a table..."}
    helps |= dict.fromkeys(predictions or ["predictions"], "a detector's output, in any of the same formats")
    for name, text in helps.items():
        # Not nargs="?": Python before 3.12 fills those in too early if an option stands between the two.
        parser.add_argument(name, metavar=name.upper(), help=text).required = not are_optional


def add_options(parser: argparse.ArgumentParser, *, protocol: bool = True, tables: bool = True) -> None:
    """Every option of `apmeter.evaluate`, --json, and the formats for tables."""
    parser.usage = parser.usage or f"%(prog)s {' '.join(_positionals(parser))} [options]"
    parser.add_argument(
        "--json", metavar="FILE", help="write the result as JSON; - prints it and nothing else"
    )
    if tables:
        add_formats(parser)
    rules, reading = parser.add_argument_group("rules"), parser.add_argument_group("reading the files")
    if protocol:
        rules.add_argument("--protocol", metavar="NAME", help=f"{', '.join(PROTOCOLS)} (default: coco)")
    rules.add_argument(
        "--iou-type",
        choices=get_args(IouType),
        metavar="TYPE",
        help=f"{', '.join(get_args(IouType))} (default: the protocol's own, usually bbox)",
    )
    for name, annotation in Options.__annotations__.items():
        if not isinstance(option := annotation.__metadata__[0], Option):
            continue
        group = (
            rules
            if name in RuleOptions.__annotations__
            else reading
            if name in InputOptions.__annotations__
            else parser
        )
        flag = "--" + name.replace("_", "-")
        if option.value is None:
            group.add_argument(flag, action="store_true", default=None, help=option.help)
        else:
            group.add_argument(
                flag, metavar=option.value, type=option.parse, choices=option.choices, help=option.help
            )


def _positionals(parser: argparse.ArgumentParser) -> list[str]:
    return [
        word
        for word in parser.format_usage().split()
        if word.strip("[]").startswith(("TRUTH", "PREDICTIONS"))
    ]


def options_of(arguments: argparse.Namespace) -> Options:
    """The options that were given. Also refuses, before any work, an output that would replace an input."""
    chosen_format(arguments)
    given = {name: value for name, value in vars(arguments).items() if value is not None}
    values = [value for name, value in given.items() if name not in OUTPUTS + WORDS]
    inputs = [each for value in values for each in (value if isinstance(value, list) else [value])]
    outputs = [given[name] for name in OUTPUTS if given.get(name, "-") != "-"]
    for path in outputs:
        from apmeter.base.output import refuse_overwriting

        refuse_overwriting(path, inputs)
    files = [os.path.realpath(path) for path in outputs if os.path.isfile(path) or not os.path.exists(path)]
    if len(set(files)) < len(files):
        raise InputError("Two outputs name the same file. Give each its own.", "bad-output")
    return cast(Options, {name: value for name, value in given.items() if name in Options.__annotations__})
