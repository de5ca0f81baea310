"""`apmeter subsets`"""

import argparse
from pathlib import Path
from typing import Any

from apmeter.cli.analysing import add_resampling, emit_analyses, evaluated
from apmeter.cli.arguments import add_options, add_sides
from apmeter.cli.progress_bar import progress_bar
from apmeter.cli.slicing import add_slicing, check_slicing, slicings
from apmeter.present.slices.listed import Subsets
from apmeter.result import Result

EXAMPLES = """examples:
  apmeter subsets truth.json predictions.json                # find the worst slices
  apmeter subsets truth.json predictions.json --by camera --attributes images.csv
  apmeter subsets truth.json predictions.json --by-object height --bins 32,96
  apmeter subsets truth.json predictions.json --subset day.txt --subset night.txt"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = EXAMPLES
    add_sides(parser)
    parser.add_argument(
        "--subset",
        metavar="PATH",
        action="extend",
        nargs="+",
        help="a file with one image id or name a line, or a folder of pictures; give one or more",
    )
    parser.add_argument(
        "--count",
        metavar="N",
        type=int,
        default=5,
        help="worst slices to list, of images and of objects (default: 5)",
    )
    add_resampling(parser, 200)
    add_slicing(parser)
    add_options(parser)


def run(arguments: argparse.Namespace) -> int:
    searches = not (arguments.subset or arguments.by or arguments.by_object)
    check_slicing(arguments, searches=searches)
    result = evaluated(arguments)
    if searches:
        with progress_bar():
            worst = result.worst_slices(
                arguments.count,
                attributes=arguments.attributes,
                resamples=arguments.resamples,
                seed=arguments.seed,
                confidence=arguments.confidence,
            )
        emit_analyses(arguments, result, worst.to_dict, worst)
        return 0
    subsets, sliced = _listed(result, arguments.subset or []), slicings(arguments, result)

    def data() -> dict[str, Any]:
        return subsets.to_dict() | ({"by": [each.to_dict() for each in sliced]} if sliced else {})

    emit_analyses(arguments, result, data, *([subsets] if subsets.parts else []), *sliced)
    return 0


def _listed(result: Result, paths: list[str]) -> Subsets:
    stems = [Path(path).stem for path in paths]
    names = stems if len(set(stems)) == len(paths) else paths
    return Subsets(result, {name: result.subset(path) for name, path in zip(names, paths, strict=True)})
