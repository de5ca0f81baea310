"""A file that changes while it is read."""

import os

import format_cases as cases
import pytest

from apmeter.parsing.json.stream import JsonStream

pytestmark = pytest.mark.skipif(os.name != "posix", reason="Windows locks a file that is open")


def in_place(path):
    path.write_bytes(path.read_bytes().replace(b"1", b"2"))


def appended(path):
    path.write_bytes(path.read_bytes() + b"\n")


def cut(path):
    os.truncate(path, 20)


def replaced(path):
    path.with_name("new").write_bytes(path.read_bytes())
    path.with_name("new").replace(path)


@pytest.mark.parametrize("change", [in_place, appended, cut, replaced])
@pytest.mark.parametrize("write", [cases.coco, cases.json_lines, cases.csv, cases.cvat])
def test_it_is_refused(write, change, tmp_path, monkeypatch):
    path = write(tmp_path, cases.PREDICTIONS)
    os.utime(path, (1, 1))  # The clock may not tick before the change.
    pending = [change]

    def and_then_change(read):
        def wrapped(*arguments):
            output = read(*arguments)
            while pending and "" not in arguments:  # A stream without a name holds only the head.
                pending.pop()(path)
            return output

        return wrapped

    monkeypatch.setattr(os, "read", and_then_change(os.read))
    monkeypatch.setattr(JsonStream, "__init__", and_then_change(JsonStream.__init__))
    error = cases.refusal(cases.coco_value(cases.TRUTH), path)
    assert error.code == "changed-file"
    assert str(error).startswith(f"{path} changed while")
