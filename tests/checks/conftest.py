import pytest
from check_cases import in_python, on_command_line, saved

import apmeter


@pytest.fixture(params=["memory", "files", "command line"])
def score(request, tmp_path):
    """`score(truth, predictions, **options)` for COCO values, through each interface in turn."""
    if request.param == "memory":
        return in_python
    run = in_python if request.param == "files" else on_command_line
    return lambda truth, predictions, **options: run(*saved(tmp_path, truth, predictions), **options)


@pytest.fixture
def refused(score):
    """Likewise, for input that must be an error. Returns the error."""

    def run(truth, predictions, **options):
        with pytest.raises(apmeter.InputError) as caught:
            score(truth, predictions, **options)
        return caught.value

    return run
