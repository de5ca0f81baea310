"""The arguments that slice a result, which `eval` and `subsets` share."""

import argparse
from typing import TYPE_CHECKING

from apmeter.errors import InputError
from apmeter.options import numbers
from apmeter.result import Result

if TYPE_CHECKING:
    from apmeter.present.slices.by_attribute import ShownSlices


def bins(text: str) -> int | list[float]:
    return int(text) if text.isdigit() else numbers(text)


def add_slicing(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("slices").add_argument
    add("--by", metavar="NAME", action="append", help="score each value of an attribute of the images")
    add(
        "--by-object",
        metavar="NAME",
        action="append",
        help="the same for objects; height, width, area, aspect and crowding need no column",
    )
    add(
        "--bins",
        type=bins,
        help="for numbers: how many bins of equal count (4), or where to cut (32,96 or 50.0)",
    )
    add("--attributes", metavar="FILE", help="a table with a row an image, by id or name, and its attributes")


def check_slicing(arguments: argparse.Namespace, *, searches: bool = False) -> None:
    """Refuses an argument that would have no effect. A search for the worst slices uses a table too."""
    if arguments.bins is not None and not (arguments.by or arguments.by_object):
        raise InputError("--bins needs an attribute. Name one with --by or --by-object.", "bad-option")
    if arguments.attributes is not None and not (arguments.by or searches):
        raise InputError("--attributes has the images' attributes. Name one with --by.", "bad-option")


def slicings(arguments: argparse.Namespace, result: Result) -> list["ShownSlices[Result]"]:
    return [
        *(
            result.by(name, bins=arguments.bins, attributes=arguments.attributes)
            for name in arguments.by or ()
        ),
        *(result.by_object(name, bins=arguments.bins) for name in arguments.by_object or ()),
    ]
