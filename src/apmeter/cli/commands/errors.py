"""`apmeter errors`"""

import argparse
from typing import Any

from apmeter.analysis.at_threshold import AtThreshold
from apmeter.cli.analysing import add_background, add_overlap, add_plot, add_score, emit_analyses, evaluated
from apmeter.cli.arguments import add_options, add_sides
from apmeter.present.error_kinds import ShownErrorKinds
from apmeter.present.suspects import ShownMissingLabels, ShownWorstImages

EXAMPLES = """examples:
  apmeter errors truth.json predictions.json --plot errors.png
  apmeter errors truth.json predictions.json --top 100 --score 0.5 --json errors.json"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = EXAMPLES
    add_sides(parser)
    add_overlap(parser)
    add_background(parser)
    parser.add_argument(
        "--top", metavar="K", type=int, default=10, help="images and missing labels to list (default: 10)"
    )
    add_score(parser, "for those two lists, keep detections that reach this score")
    add_plot(parser, "the AP that each kind of error costs")
    add_options(parser)


def run(arguments: argparse.Namespace) -> int:
    result = evaluated(arguments)
    lane = AtThreshold(result, arguments.at_iou)
    kinds = ShownErrorKinds.of(lane, arguments.background)
    worst = ShownWorstImages.of(lane, arguments.top, arguments.score)
    missing = ShownMissingLabels.of(lane, arguments.top, worst.score)
    if arguments.plot is not None:
        kinds.plot(arguments.plot)

    def data() -> dict[str, Any]:
        return kinds.to_dict() | {"worst_images": worst.to_dict(), "missing_labels": missing.to_dict()}

    emit_analyses(arguments, result, data, kinds, worst, missing)
    return 0
