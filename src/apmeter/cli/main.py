"""Chooses the subcommand, and turns its errors into messages and exit statuses."""

import argparse
import gc
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from io import TextIOWrapper

from apmeter.errors import InputError
from apmeter.present.blocks import printable
from apmeter.spelling import flags, spelled
from apmeter.version import VERSION

COMMANDS = {
    "eval": "score predictions against the truth",
    "check": "look for faults in the files, without scoring",
    "explain": "show, step by step, where a class's AP comes from",
    "thresholds": "give precision, recall and F1 at a score, or find the score to use",
    "errors": "show which kinds of error cost AP, the worst images and likely missing labels",
    "confusion": "show which classes are taken for which",
    "subsets": "score groups of images side by side",
    "report": "write one HTML file with curves, errors and the worst images",
    "compare": "test whether one model is better than another",
    "reconcile": "show why two protocols give different numbers",
    "run": "run a script with apmeter in the place of pycocotools",
}

BAD_INPUT, INTERRUPTED, BROKEN_PIPE = 2, 130, 141


def program() -> int:
    """`main` in a process of its own, which it may set up for a short life."""
    if sys.argv[1:2] == ["run"]:
        return main(sys.argv[1:])
    # apmeter does no linear algebra, and OpenBLAS's idle threads would spin on its cores for 0.1 s.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Searching the imported modules for garbage, again and again and at exit, would take 40 ms.
    gc.set_threshold(200_000)
    status = main(sys.argv[1:])
    gc.freeze()
    return status


def main(argv: Sequence[str]) -> int:
    words = list(argv)
    parser = argparse.ArgumentParser(
        prog="apmeter",
        description="Precision, recall, AP and mAP for object detectors, as the benchmarks define them.",
        epilog="Exit status: 0 done; 1 a gate failed, or check found an error; 2 bad input or usage.",
    )
    parser.add_argument("--version", action="version", version=f"apmeter {VERSION}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, purpose in COMMANDS.items():
        command = commands.add_parser(
            name,
            help=purpose,
            description=f"{purpose[0].upper()}{purpose[1:]}.",
            formatter_class=argparse.RawDescriptionHelpFormatter,
            allow_abbrev=False,
        )
        if words[:1] == [name]:  # the others' modules aren't even imported
            module = import_module(f"apmeter.cli.commands.{name}")
            module.add_arguments(command)
            command.set_defaults(run=module.run)
    arguments = parser.parse_args(words or ["--help"])
    if words[0] == "run":  # the script's output and errors are its own
        return int(arguments.run(arguments))

    with spelled(flags):
        return _run(arguments)


def _run(arguments: argparse.Namespace) -> int:
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        status = int(arguments.run(arguments))
        sys.stdout.flush()
    except InputError as error:
        return _fail(f"error [{error.code}]: {error}", BAD_INPUT)
    except MemoryError:
        return _fail("out of memory. Split the predictions into shards, or use a larger machine.", BAD_INPUT)
    except KeyboardInterrupt:
        return _fail("interrupted", INTERRUPTED)
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or the last flush would fail again
        return BROKEN_PIPE if isinstance(error, BrokenPipeError) else _fail(f"error: {error}", BAD_INPUT)
    return status


def _fail(message: str, status: int) -> int:
    print(f"apmeter: {printable(message)}", file=sys.stderr)
    return status
