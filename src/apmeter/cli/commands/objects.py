"""`apmeter objects`"""

import argparse

from apmeter.cli.analysing import add_verdict_options, emit_analyses, evaluated

EXAMPLES = """examples:
  apmeter objects truth.json predictions.json --score 0.5 -o objects.csv
  apmeter objects truth.json predictions.json --score thresholds.json --format csv"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = EXAMPLES
    add_verdict_options(parser)


def run(arguments: argparse.Namespace) -> int:
    result = evaluated(arguments)
    table = result.objects(score=arguments.score, iou=arguments.at_iou, background=arguments.background)
    emit_analyses(arguments, result, table.to_dict, table)
    return 0
