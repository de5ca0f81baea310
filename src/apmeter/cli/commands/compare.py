"""`apmeter compare`"""

import argparse
from pathlib import Path

from apmeter.api.compare import compare
from apmeter.cli.analysing import add_overlap, add_plot, add_resampling, add_score
from apmeter.cli.arguments import add_options, add_sides, options_of
from apmeter.cli.output import Printout, Reworded, emit
from apmeter.cli.progress_bar import progress_bar
from apmeter.present.blocks import printable
from apmeter.present.comparing.models import ShownComparison

EXAMPLES = """examples:
  apmeter compare truth.json old.json new.json
  apmeter compare truth.json old.json new.json --resamples 200 --plot difference.png --json -
  apmeter compare truth.json old.json new.json --table objects -o lost-and-gained.csv
  apmeter compare truth.json s.json m.json l.json --names small medium large --curves curves.png"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s TRUTH PREDICTIONS_A PREDICTIONS_B [MORE ...] [options]"
    parser.epilog = EXAMPLES
    add_sides(parser, "predictions_a", "predictions_b")
    parser.add_argument(
        "more", metavar="MORE", nargs="*", default=[], help="more models, which are then ranked"
    )
    parser.add_argument("--names", metavar="NAME", nargs="+", help="rank the models under these names")
    add_resampling(parser)
    add_score(
        parser, "for the objects that differ, keep detections that reach this score", "each model's best F1"
    )
    add_overlap(parser)
    add_plot(parser, "two models' difference in each class, or a ranking's curves")
    add_plot(parser, "each model's mean precision-recall curve", "--curves")
    add_options(parser)


def run(arguments: argparse.Namespace) -> int:
    options = options_of(arguments)
    a, b = arguments.predictions_a, arguments.predictions_b
    with progress_bar():
        comparison = compare(
            arguments.truth,
            a,
            b,
            *map(Path, arguments.more),  # a folder may have a protocol's name
            protocol=arguments.protocol,
            iou_type=arguments.iou_type,
            names=arguments.names,
            resamples=arguments.resamples,
            seed=arguments.seed,
            confidence=arguments.confidence,
            **options,
        )
    objects = comparison.objects(score=arguments.score, iou=arguments.at_iou)
    is_pair = isinstance(comparison, ShownComparison)
    if is_pair and arguments.plot is not None:
        comparison.plot(arguments.plot)
    for path in filter(None, [arguments.curves, None if is_pair else arguments.plot]):
        comparison.plot_curves(path, iou=arguments.at_iou)
    blocks = [f"A: {printable(a)}\nB: {printable(b)}" * is_pair, *objects.blocks(), *comparison.blocks()]
    shown = Reworded(Printout(comparison, objects), blocks)
    emit(arguments, lambda: comparison.to_dict() | {"objects": objects.to_dict()}, shown)
    return 0
