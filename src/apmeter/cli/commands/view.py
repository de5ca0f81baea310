"""`apmeter view`"""

import argparse
import threading
import webbrowser

from apmeter.api.compare import score_models
from apmeter.cli.analysing import add_overlap, add_score
from apmeter.cli.arguments import add_options, add_sides, options_of
from apmeter.cli.commands.report import wanted_slices
from apmeter.cli.output import emit
from apmeter.cli.progress_bar import progress_bar
from apmeter.cli.slicing import add_slicing
from apmeter.cli.streams import to_stderr
from apmeter.errors import import_extra
from apmeter.present.blocks import printable, show
from apmeter.present.export.markup import csv_text
from apmeter.present.pictures.copies import Pictures
from apmeter.present.report.exhibit import Exhibit
from apmeter.present.report.sections import file_name
from apmeter.present.summary import notice_lines

EXAMPLES = """examples:
  apmeter view truth.json predictions.json
  apmeter view truth.json old.json new.json --names old new --pictures val2017
  apmeter view truth.json predictions.json --no-browser --port 8765   # ssh -L 8765:127.0.0.1:8765 HOST"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s TRUTH PREDICTIONS [MORE ...] [options]"
    parser.epilog = EXAMPLES
    add_sides(parser)
    add = parser.add_argument
    add("more", metavar="MORE", nargs="*", default=[], help="more models, to see what each finds and loses")
    add("--names", metavar="NAME", nargs="+", help="a name for each model (default: its file's)")
    add("--pictures", metavar="FOLDER", help="the images, if the data set doesn't say where they are")
    add("--port", metavar="N", type=int, default=0, help="listen on this port (default: any free one)")
    add("--no-browser", action="store_true", help="only print the address")
    add_score(parser, "at first, keep detections that reach this score")
    add_overlap(parser)
    add_slicing(parser)
    add_options(parser, tables=False)


def run(arguments: argparse.Namespace) -> int:
    for module in ("flask", "waitress"):
        import_extra(module, "view", "The viewer")
    from apmeter.viewer.server import Viewer, listening

    options, wanted = options_of(arguments), wanted_slices(arguments)
    paths = [arguments.predictions, *arguments.more]
    names = arguments.names or list(map(file_name, paths))
    are_distinct = arguments.names or (all(names) and len(set(names)) == len(names))
    with listening(arguments.port) as listener:
        with progress_bar():
            results = score_models(
                arguments.truth,
                paths,
                names if are_distinct else None,
                arguments.protocol,
                arguments.iou_type,
                options,
            )
        models = {name: (result, Pictures.of(result, arguments.pictures)) for name, result in results.items()}
        title = " and ".join(results)
        viewer = Viewer(Exhibit(models, arguments.score, arguments.at_iou, wanted), title, listener)

        lines = [
            f"{notice_lines(result.notices)}\n".lstrip()
            + printable(f"{name}: {next(iter(result.metrics))} {show(result.map)}")
            for name, result in results.items()
        ]
        lines.append(f"Open {viewer.address}\nPress Ctrl-C to stop.")
        emit(
            arguments,
            lambda: {"models": {name: result.to_dict() for name, result in results.items()}},
            "\n".join(lines),
        )
        if arguments.json == "-":
            to_stderr(lines[-1] + "\n")
        print(end="", flush=True)
        if not arguments.no_browser:
            threading.Thread(target=webbrowser.open, args=[viewer.first_address], daemon=True).start()
        try:
            viewer.run()
        finally:
            if not viewer.marks.is_saved:
                to_stderr(
                    f"\nThese marks weren't saved:\n{csv_text(viewer.marks.table(), for_terminal=True)}"
                )
    return 0
