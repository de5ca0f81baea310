import sys

from apmeter.cli.main import program

if __name__ == "__main__":
    sys.exit(program())
