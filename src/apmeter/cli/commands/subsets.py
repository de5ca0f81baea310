"""`apmeter subsets`"""

import argparse
from pathlib import Path

from apmeter.base.output import refuse_overwriting
from apmeter.cli.analysing import emit_analyses, evaluated
from apmeter.cli.arguments import add_options, add_sides
from apmeter.present.subsets import Subsets

EXAMPLES = """examples:
  apmeter subsets truth.json predictions.json --subset day.txt --subset night.txt
  apmeter subsets truth.json predictions.json --subset images/indoors --json -"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = EXAMPLES
    add_sides(parser)
    parser.add_argument(
        "--subset",
        metavar="PATH",
        action="extend",
        nargs="+",
        required=True,
        help="a file with one image id or name a line, or a folder of pictures; give one or more",
    )
    add_options(parser)


def run(arguments: argparse.Namespace) -> int:
    paths = arguments.subset
    if arguments.json not in (None, "-"):
        refuse_overwriting(arguments.json, paths)
    stems = [Path(path).stem for path in paths]
    names = stems if len(set(stems)) == len(paths) else paths
    result = evaluated(arguments)
    subsets = Subsets(result, {name: result.subset(path) for name, path in zip(names, paths, strict=True)})
    emit_analyses(arguments, result, subsets.to_dict, subsets)
    return 0
