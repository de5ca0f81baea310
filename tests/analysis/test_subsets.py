import numpy as np
import pytest
from analysis_cases import scene

import apmeter

BOX, MASK = [0, 0, 100, 100], [True, False, False, True]


@pytest.fixture
def result():
    objects = [(1, BOX, {"image_id": image}) for image in range(4)]
    return scene(objects, [(1, 0.9, BOX, {"image_id": image}) for image in (0, 3)], images=range(4))


def tensor(values):
    return pytest.importorskip("torch").tensor(values)


def series(values):
    return pytest.importorskip("pandas").Series(values)


CONTAINERS = [list, iter, np.array, lambda values: list(np.array(values)), tensor, series]


@pytest.mark.parametrize("make", [*CONTAINERS, lambda values: dict(enumerate(values))])
def test_a_mask_is_refused(result, make):
    with pytest.raises(apmeter.InputError, match="is a mask"):
        result.subset(make(MASK))


def test_a_mask_of_numbers_is_refused(result):
    with pytest.raises(apmeter.InputError, match="is a mask"):
        result.subset(np.array(MASK, int))


@pytest.mark.parametrize("make", CONTAINERS)
def test_ids_are_taken(result, make):
    assert result.subset(make([0, 3])).map == pytest.approx(1)
    assert result.subset(make([0, 1, 1])).map == pytest.approx(51 / 101)
