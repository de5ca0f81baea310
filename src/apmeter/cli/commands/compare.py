"""`apmeter compare`"""

import argparse

from apmeter.api.compare import compare
from apmeter.cli.analysing import add_plot, add_resampling
from apmeter.cli.arguments import add_options, add_sides, options_of
from apmeter.cli.output import emit
from apmeter.cli.progress_bar import progress_bar
from apmeter.present.blocks import printable

EXAMPLES = """examples:
  apmeter compare truth.json old.json new.json
  apmeter compare truth.json old.json new.json --resamples 200 --plot difference.png --json -"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = EXAMPLES
    add_sides(parser, "predictions_a", "predictions_b")
    add_resampling(parser)
    add_plot(parser, "each class's difference with its interval")
    add_options(parser)


def run(arguments: argparse.Namespace) -> int:
    options = options_of(arguments)
    a, b = arguments.predictions_a, arguments.predictions_b
    with progress_bar():
        comparison = compare(
            arguments.truth,
            a,
            b,
            arguments.protocol,
            arguments.iou_type,
            resamples=arguments.resamples,
            seed=arguments.seed,
            confidence=arguments.confidence,
            **options,
        )
    if arguments.plot is not None:
        comparison.plot(arguments.plot)
    emit(arguments, comparison.to_dict, f"A: {printable(a)}\nB: {printable(b)}", comparison)
    return 0
