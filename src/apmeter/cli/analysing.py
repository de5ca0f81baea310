"""What the commands that analyse a result share."""

import argparse
import os
from collections.abc import Callable
from typing import Any

from apmeter.api.evaluate import evaluate
from apmeter.cli.arguments import add_options, add_sides, options_of
from apmeter.cli.output import emit
from apmeter.cli.progress_bar import progress_bar
from apmeter.errors import InputError
from apmeter.present.blocks import printable
from apmeter.present.summary import notice_lines
from apmeter.present.tabular import Tabular
from apmeter.result import Result


def add_overlap(
    parser: argparse.ArgumentParser, purpose: str = "which of the protocol's thresholds to look at"
) -> None:
    parser.add_argument(
        "--at-iou",
        metavar="T",
        type=float,
        help=f"{purpose} (default: 0.5, or else the first)",
    )


def add_score(
    parser: argparse.ArgumentParser,
    purpose: str = "keep detections that reach this score",
    default: str = "the one with the best F1",
) -> None:
    parser.add_argument(
        "--score",
        metavar="S",
        type=_number_or_path,
        help=f"{purpose}, or their class's in a JSON file of thresholds (default: {default})",
    )


def _number_or_path(text: str) -> float | str:
    try:
        return float(text)
    except ValueError:
        if not os.path.exists(os.path.expanduser(text)):
            raise argparse.ArgumentTypeError(
                f"{text!r} is neither a number, such as 0.5, nor a file"
            ) from None
        return text


def add_background(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--background",
        metavar="T",
        type=float,
        default=0.1,
        help="with no more overlap than this, a detection is on background (default: %(default)s)",
    )


def add_verdict_options(parser: argparse.ArgumentParser) -> None:
    add_sides(parser)
    add_score(parser, default="keep all")
    add_overlap(parser)
    add_background(parser)
    add_options(parser)


def add_plot(parser: argparse.ArgumentParser, subject: str, flag: str = "--plot") -> None:
    parser.add_argument(flag, metavar="FILE", type=_plot_path, help=f"draw {subject}, as .png, .svg or .pdf")


def _plot_path(path: str) -> str:
    """Finds out before the work, and not after it, whether the plot can be written."""
    try:
        from apmeter.present.plots.canvas import file_kind

        file_kind(path)
    except InputError as error:
        raise argparse.ArgumentTypeError(printable(str(error))) from None
    return path


def add_resampling(parser: argparse.ArgumentParser, resamples: int = 1000) -> None:
    parser.add_argument(
        "--resamples",
        metavar="N",
        type=int,
        default=resamples,
        help=f"resamples of the images (default: {resamples})",
    )
    parser.add_argument("--seed", metavar="N", type=int, default=0, help="for the resamples (default: 0)")
    parser.add_argument(
        "--confidence", metavar="C", type=float, default=0.95, help="the intervals' level (default: 0.95)"
    )


def evaluated(arguments: argparse.Namespace) -> Result:
    options = options_of(arguments)
    with progress_bar():
        return evaluate(
            arguments.truth, arguments.predictions, arguments.protocol, arguments.iou_type, **options
        )


def emit_analyses(
    arguments: argparse.Namespace, result: Result, data: Callable[[], Any], *analyses: Tabular
) -> None:
    """Print the analyses, and then the notices on the result that they rest on."""
    emit(arguments, data, *analyses, notice_lines(result.notices))
