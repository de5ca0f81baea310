"""`apmeter check`"""

import argparse

from apmeter.api.check import check
from apmeter.cli.arguments import add_options, options_of
from apmeter.cli.output import emit
from apmeter.cli.progress_bar import progress_bar

EXAMPLES = """examples:
  apmeter check instances_val2017.json
  apmeter check data.yaml predictions.json --image-sizes images/val --json findings.json

exit status: 0 if the files can be scored, with or without notices; 1 if they have an error"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = EXAMPLES
    parser.add_argument("truth", metavar="TRUTH", help="a file or folder, in any format that eval reads")
    parser.add_argument(
        "predictions", metavar="PREDICTIONS", nargs="?", help="leave out to check the truth alone"
    )
    add_options(parser, tables=False)
    parser.set_defaults(protocol=None)


def run(arguments: argparse.Namespace) -> int:
    options = options_of(arguments)
    with progress_bar():
        findings = check(
            arguments.truth, arguments.predictions, arguments.protocol, arguments.iou_type, **options
        )
    emit(arguments, findings.to_dict, repr(findings))
    return 0 if findings.ok else 1
