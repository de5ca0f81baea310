"""Chooses the subcommand, and turns its errors into messages and exit statuses.

Until `program` has begun, Ctrl-C gives a traceback. So all that takes time to import is imported after that.
"""

import gc
import os
import signal
import sys
from collections.abc import Callable, Sequence

from apmeter.cli.streams import open_closed_streams, silence, to_stderr

COMMANDS = {
    "eval": "score predictions against the truth",
    "check": "look for faults in the files, without scoring",
    "explain": "show, step by step, where a class's AP comes from",
    "thresholds": "give precision, recall and F1 at a score, or find the score to use",
    "errors": "show which kinds of error cost AP, the worst images and likely missing labels",
    "confusion": "show which classes are taken for which",
    "detections": "list every detection with its verdict and the reason",
    "objects": "list every truth object with its verdict and the reason",
    "show": "draw the worst examples of a class or a kind of error into PNG files",
    "subsets": "find the worst slices of the data, or score groups of images or objects side by side",
    "lrp": "give the LRP error, its parts, and each class's best threshold",
    "calibration": "show how far the scores are from the chance of being right",
    "miss-rate": "give the log-average miss rate, and its curve against false positives per image",
    "view": "browse from any number to the pictures behind it",
    "report": "write one HTML file with curves, errors and the pictures of the worst examples",
    "compare": "test whether one model is better than another, or rank many",
    "reconcile": "show why two protocols give different numbers",
    "run": "run a script with apmeter in the place of pycocotools",
}

BAD_INPUT, CRASHED, INTERRUPTED, BROKEN_PIPE = 2, 70, 130, 141


def program() -> int:
    """`main` in a process of its own, which it may set up for a short life."""
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, _leave_at_once)
    open_closed_streams()
    if sys.argv[1:2] != ["run"]:
        # apmeter does no linear algebra, and OpenBLAS's idle threads would spin on its cores for 0.1 s.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
        # Searching the imported modules for garbage, again and again and at exit, would take 40 ms.
        gc.set_threshold(200_000)
    try:
        status = main(sys.argv[1:])
    except SystemExit as leaving:  # argparse has printed the help, or a fault in the usage
        code = int(leaving.code or 0)
        status = _reported(lambda: code)
    except Exception:  # Python would exit with 1, which means a failed gate
        import traceback

        to_stderr(traceback.format_exc())
        status = CRASHED
    to_stderr("")  # a warning may be waiting for a stream that can't take it
    gc.freeze()
    return status


def _leave_at_once(number: int, frame: object) -> None:
    """Before and after the work there is nothing to clean up, and an import may garble an exception."""
    try:
        os.write(2, b"apmeter: interrupted\n")
    finally:
        os._exit(INTERRUPTED)


def main(argv: Sequence[str]) -> int:
    import argparse
    from importlib import import_module

    from apmeter.spelling import flags, spelled
    from apmeter.version import VERSION

    words = list(argv)
    parser = argparse.ArgumentParser(
        prog="apmeter",
        description="Precision, recall, AP and mAP for object detectors, as the benchmarks define them.",
        epilog="Exit status: 0 done; 1 a gate failed, or check found an error; 2 bad input or usage.",
    )
    parser.add_argument("--version", action="version", version=f"apmeter {VERSION}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    chosen = words[0] if words and words[0] in COMMANDS else None
    for name in [chosen] if chosen else COMMANDS:  # The others would only take time.
        purpose = COMMANDS[name]
        command = commands.add_parser(
            name,
            help=purpose,
            description=f"{purpose[0].upper()}{purpose[1:]}.",
            formatter_class=argparse.RawDescriptionHelpFormatter,
            allow_abbrev=False,
        )
        if chosen:
            module = import_module(f"apmeter.cli.commands.{name.replace('-', '_')}")
            module.add_arguments(command)
            command.set_defaults(run=module.run)
    arguments = parser.parse_args(words or ["--help"])
    if words[0] == "run":  # the script's output and errors are its own
        return int(arguments.run(arguments))

    with spelled(flags):
        return _reported(lambda: _run(lambda: int(arguments.run(arguments))))


def _run(work: Callable[[], int]) -> int:
    """A signal during the work unwinds it, so that no working folder or partial file stays behind."""
    from io import TextIOWrapper

    from apmeter.base.stopping import unwinding_before_a_stop

    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    is_ours = signal.getsignal(signal.SIGINT) is _leave_at_once
    try:
        if is_ours:
            signal.signal(signal.SIGINT, signal.default_int_handler)
        with unwinding_before_a_stop():
            return work()
    finally:
        if is_ours:
            signal.signal(signal.SIGINT, _leave_at_once)


def _reported(work: Callable[[], int]) -> int:
    from apmeter.errors import InputError

    try:
        status = work()
        sys.stdout.flush()
    except InputError as error:
        return _fail(f"error [{error.code}]: {error}", BAD_INPUT)
    except MemoryError:
        return _fail("out of memory. Split the predictions into shards, or use a larger machine.", BAD_INPUT)
    except KeyboardInterrupt:
        return _fail("interrupted", INTERRUPTED)
    except OSError as error:
        silence(sys.stdout.fileno())
        return BROKEN_PIPE if isinstance(error, BrokenPipeError) else _fail(f"error: {error}", BAD_INPUT)
    return status


def _fail(message: str, status: int) -> int:
    from apmeter.present.blocks import printable

    to_stderr(f"apmeter: {printable(message)}\n")
    return status
