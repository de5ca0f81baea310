"""`apmeter eval`"""

import argparse
import sys

from apmeter.api import evaluate
from apmeter.cli.arguments import add_options, add_sides, emit, options_of
from apmeter.cli.progress_bar import progress_bar
from apmeter.present.summary import MOST_CLASSES_SHOWN, summary_text
from apmeter.present.text import show

EXAMPLES = """examples:
  apmeter eval instances_val2017.json results.json
  apmeter eval instances_val2017.json results.json --iou-type segm --json scores.json
  apmeter eval VOCdevkit/VOC2007 results/ --protocol voc07
  apmeter eval data.yaml predictions.json --image-sizes images/val --fail-under 0.4"""


def fraction(text: str) -> float:
    if not 0 <= float(text) <= 1:
        raise argparse.ArgumentTypeError(f"give a figure from 0 to 1, such as 0.4, not {text}")
    return float(text)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = EXAMPLES
    add_sides(parser)
    parser.add_argument(
        "--fail-under", metavar="X", type=fraction, help="exit with 1 if the headline figure is under X"
    )
    parser.add_argument(
        "--all-classes", action="store_true", help=f"list every class, even past {MOST_CLASSES_SHOWN}"
    )
    add_options(parser)


def run(arguments: argparse.Namespace) -> int:
    options = options_of(arguments)
    with progress_bar():
        result = evaluate(
            arguments.truth, arguments.predictions, arguments.protocol, arguments.iou_type, **options
        )
    most_classes = None if arguments.all_classes else MOST_CLASSES_SHOWN
    emit(arguments, lambda: summary_text(result, most_classes), result.to_dict)
    # COCO's rules can leave a perfect score one rounding error under 1.
    if arguments.fail_under is not None and not result.map + 1e-12 >= arguments.fail_under:
        print(f"apmeter: {show(result.map, 6)} is under --fail-under {arguments.fail_under}", file=sys.stderr)
        return 1
    return 0
