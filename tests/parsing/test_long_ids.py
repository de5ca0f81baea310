"""Python refuses to spell an integer of over 4,300 digits."""

import json

import format_cases as cases
import pytest


@pytest.mark.parametrize("key", ["image_id", "category_id"])
def test_in_coco(key, tmp_path):
    results = cases.results_value()
    results[2][key] = "LONG"
    path = cases.write(tmp_path / "p.json", json.dumps(results).replace('"LONG"', "9" * 5000))
    results[2][key] = 10**5000
    for source in (path, results):
        error = cases.refusal(cases.coco_value(cases.TRUTH), source)
        assert f'record 3: its "{key}" is a number of thousands of digits' in str(error)


@pytest.mark.parametrize("key", ["filename", "label"])
def test_in_a_table(key, tmp_path):
    rows = cases.records(cases.PREDICTIONS)
    rows[2][key] = "LONG"
    path = cases.write(tmp_path / "p.json", json.dumps(rows).replace('"LONG"', "9" * 5000))
    rows[2][key] = 10**5000
    for source in (path, rows):
        assert cases.refusal(cases.records(cases.TRUTH), source).code == "too-large"
