"""`apmeter run`: becomes a Python in which, as in its workers, pycocotools is apmeter's."""

import argparse
import os
import subprocess
import sys
from pathlib import Path

STARTUP = Path(__file__).resolve().parents[2] / "pycocotools" / "startup"
EXAMPLES = """examples:
  apmeter run train.py --epochs 3
  apmeter run -m torch.distributed.run --nproc-per-node 8 train.py     (this is torchrun)

The output and the exit status are the script's own."""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [-h] (SCRIPT | -m MODULE) [ARGS...]"
    parser.epilog = EXAMPLES
    parser.add_argument("-m", dest="is_module", action="store_true", help="run a module, as python -m does")
    parser.add_argument(
        "words", nargs=argparse.REMAINDER, metavar="SCRIPT", help="the script or module, and its arguments"
    )
    parser.set_defaults(refuse=parser.error)


def run(arguments: argparse.Namespace) -> int:
    words = arguments.words[1:] if arguments.words[:1] == ["--"] else arguments.words
    if not words:
        arguments.refuse("name a script, or a module after -m")
    if not arguments.is_module and not os.path.exists(words[0]):
        arguments.refuse(f"there is no script {words[0]!r}. Give a Python file's path, or a module after -m")
    command = [sys.executable, "-m" if arguments.is_module else "--", *words]
    folders = filter(None, [str(STARTUP), os.environ.get("PYTHONPATH")])
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(folders)}
    if os.name == "posix":  # taking this process's place leaves signals and the exit status to the script
        os.execve(sys.executable, command, environment)
    return subprocess.call(command, env=environment)
