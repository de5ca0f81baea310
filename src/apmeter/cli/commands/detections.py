"""`apmeter detections`"""

import argparse

from apmeter.cli.analysing import add_verdict_options, emit_analyses, evaluated

EXAMPLES = """examples:
  apmeter detections truth.json predictions.json -o detections.parquet
  apmeter detections truth.json predictions.json --score 0.5 --at-iou 0.75 --format csv"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = EXAMPLES
    add_verdict_options(parser)


def run(arguments: argparse.Namespace) -> int:
    result = evaluated(arguments)
    table = result.detections(score=arguments.score, iou=arguments.at_iou, background=arguments.background)
    emit_analyses(arguments, result, table.to_dict, table)
    return 0
