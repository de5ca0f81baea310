"""`apmeter eval` with several protocols."""

import argparse

from apmeter.cli.arguments import emit
from apmeter.cli.progress_bar import progress_bar
from apmeter.errors import InputError
from apmeter.options import Options
from apmeter.present.blocks import blocks_text
from apmeter.present.side_by_side import side_by_side_blocks
from apmeter.reconciling import side_by_side
from apmeter.result import Result

FOR_ONE_PROTOCOL = ("ci", "plot", "scheduler")


def score_and_show(arguments: argparse.Namespace, options: Options, most_classes: int | None) -> list[Result]:
    for name in FOR_ONE_PROTOCOL:
        if getattr(arguments, name):
            raise InputError(f"--{name} is for one protocol. Name only one with --protocol.", "bad-option")
    predictions = [arguments.predictions, *arguments.more] if arguments.more else arguments.predictions
    with progress_bar():
        results = side_by_side(
            arguments.truth, predictions, arguments.protocol, arguments.iou_type, **options
        )
    emit(arguments, lambda: blocks_text(side_by_side_blocks(results, most_classes)), results.to_dict)
    return list(results.values())
