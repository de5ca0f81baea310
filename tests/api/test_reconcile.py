import json
import math
from dataclasses import fields, replace
from itertools import pairwise, permutations
from pathlib import Path

import pytest
from box_cases import random_case

import apmeter
from apmeter import Band, Figure, InputError, Integration, Protocol
from apmeter.cli.main import main
from apmeter.formats.registry import Found
from apmeter.pipeline import Pipeline
from apmeter.protocols import COCO, PROTOCOLS, VOC12
from apmeter.protocols.descriptions import RULES

ROOT = Path(__file__).parents[2]
EXAMPLE = [str(ROOT / "examples" / name) for name in ("truth.json", "predictions.json")]
OF_ONE_DATA_SET = ["visdrone", "widerface", "crowdhuman", "citypersons"]
DRIVING = ["nuscenes", "kitti", "kitti-r11"]
GENERAL = [name for name in PROTOCOLS if name not in (*OF_ONE_DATA_SET, "lvis-fixed", *DRIVING)]


def assert_joins(walk, start, end):
    assert (walk.start, walk.end) == (start, end)
    levels = [start, *(step.after for step in walk.steps)]
    assert [(step.before, step.after) for step in walk.steps] == list(pairwise(levels))
    assert levels[-1] == end


def test_every_pair_on_voc2007(reference_data, monkeypatch):
    read, kept = Found.read, {}
    monkeypatch.setattr(
        Found, "read", lambda part, request: kept.get(part) or kept.setdefault(part, read(part, request))
    )
    folder = reference_data("voc2007-test")
    options = {"iou_type": "bbox", "image_labels": "all", "hierarchy": "none"}
    sides = folder / "VOC2007", folder / "results"
    figures = {name: apmeter.evaluate(*sides, name, **options).map for name in GENERAL}
    assert figures["voc07"] == pytest.approx(0.721868, abs=1e-6)
    for source, target in permutations(GENERAL, 2):
        assert_joins(apmeter.reconcile(*sides, source, target, **options), figures[source], figures[target])


OWN = {
    "a figure at one of the thresholds": replace(COCO, figures=(Figure("AP75", threshold=0.75),)),
    "a figure for a band": replace(
        COCO, bands=(Band("all"), Band("big", 5000)), figures=(Figure("AP{band}"),)
    ),
    "recall at the lowest cap": replace(COCO, figures=(Figure("AR{cap}", "recall", each_cap=True),)),
    "a median": replace(VOC12, figures=(Figure("median", over_classes="median"),)),
    "pooled classes": replace(COCO, class_agnostic=True),
    "everything": Protocol(
        "mine",
        pixel=2.0,
        thresholds=(0.3, 0.6),
        strict_threshold=True,
        crowd="group",
        max_dets=(5,),
        cap_per="image",
        integration=Integration("3-points", (0.0, 0.5, 1.0)),
    ),
}


@pytest.mark.parametrize("own", OWN.values(), ids=OWN)
def test_a_protocol_of_ones_own(own):
    sides = random_case(1)
    figures = [apmeter.evaluate(*sides, protocol).map for protocol in (own, "imagenet")]
    assert_joins(apmeter.reconcile(*sides, own, "imagenet"), *figures)
    assert_joins(apmeter.reconcile(*sides, "imagenet", own), *figures[::-1])


def test_every_field_belongs_to_one_rule():
    worded = [field for rule in RULES for field in rule.fields]
    assert sorted(worded) == sorted(field.name for field in fields(Protocol) if field.name != "name")


def test_a_step_gives_each_classs_change_largest_first():
    old, new = (apmeter.evaluate(*EXAMPLE, name).per_class for name in ("voc07", "voc12"))
    (step,) = apmeter.reconcile(*EXAMPLE, "voc07", "voc12").steps
    assert (step.rule, step.old, step.new) == ("Integration", "11-points", "all-points")
    assert step.classes == {name: new[name].ap - old[name].ap for name in old}
    assert list(step.classes.values()) == sorted(step.classes.values(), key=abs, reverse=True)


def test_an_option_changes_both_ends():
    walk = apmeter.reconcile(*EXAMPLE, "ultralytics", "coco", iou=0.5)
    assert "Thresholds" not in [step.rule for step in walk.steps]
    assert walk.end == apmeter.evaluate(*EXAMPLE).metrics["AP50"]


def test_the_same_rules_need_no_step():
    walk = apmeter.reconcile(*EXAMPLE, "coco", replace(COCO, name="mine", max_dets=(100,)))
    assert (walk.steps, walk.start) == ((), walk.end)
    assert "the same rules" in repr(walk)
    assert walk.plot().axes


def test_an_undefined_figure_is_shown_as_such(tmp_path):
    truth = [{"boxes": [[0, 0, 9, 9]], "labels": [1], "iscrowd": [1]}]
    found = [{"boxes": [[0, 0, 9, 9]], "labels": [1], "scores": [1]}]
    walk = apmeter.reconcile(truth, found, "lvis", "coco", image_labels="all")
    assert (walk.start, math.isnan(walk.end), walk.to_dict()["to"]["map"]) == (pytest.approx(1), True, None)
    assert "Takes out of the mean: 1." in repr(walk)
    walk.plot(tmp_path / "steps.svg")
    assert "nan" not in repr(walk)


def test_the_waterfalls_bars_are_the_steps():
    walk = apmeter.reconcile(*EXAMPLE, "voc07", "coco")
    bars = [(bar.get_x(), bar.get_width()) for bar in walk.plot().axes[0].patches]
    assert bars == [pytest.approx((step.before, step.change)) for step in walk.steps]


def test_a_class_name_stays_text(tmp_path):
    truth, found = random_case(2, labels=1)
    truth["categories"][0]["name"] = "$\\x$<b>\x1b[2J"
    for shown in (
        apmeter.reconcile(truth, found, "voc07", "coco"),
        apmeter.side_by_side(truth, found, "voc07,coco"),
    ):
        assert "\x1b" not in repr(shown)
        assert "&lt;b&gt;" in shown._repr_html_()
    apmeter.reconcile(truth, found, "voc07", "coco").plot(tmp_path / "steps.png")


def test_the_command(tmp_path, capsys):
    outputs = ["--json", str(tmp_path / "steps.json"), "--plot", str(tmp_path / "steps.png")]
    assert main(["reconcile", *EXAMPLE, "--from", "voc07", "--to", "coco", *outputs]) == 0
    printed, data = capsys.readouterr().out, json.loads((tmp_path / "steps.json").read_text())
    assert data["to"]["map"] == apmeter.evaluate(*EXAMPLE).map
    assert data["from"]["map"] + sum(step["change"] for step in data["steps"]) == pytest.approx(
        data["to"]["map"]
    )
    assert all(step["sentence"] in printed for step in data["steps"])
    assert "another order" in printed
    assert (tmp_path / "steps.png").read_bytes().startswith(b"\x89PNG")


def test_side_by_side_reads_once_and_gives_each_protocols_own_result(monkeypatch):
    reads = []
    read = Pipeline.read
    monkeypatch.setattr(Pipeline, "read", lambda *given: reads.append(given) or read(*given))
    results = apmeter.side_by_side(*EXAMPLE, "voc07, VOC12,coco,coco")
    assert (list(results), len(reads)) == (["voc07", "voc12", "coco"], 1)
    for name, result in results.items():
        assert result.to_dict() == apmeter.evaluate(*EXAMPLE, name).to_dict()


@pytest.mark.parametrize("protocols", [",", ["coco", replace(COCO, pixel=1.0)], "voc07,yolo"])
def test_side_by_side_refuses(protocols):
    with pytest.raises(InputError, match="protocol"):
        apmeter.side_by_side(*EXAMPLE, protocols)


def test_eval_with_several_protocols_gates_on_each(capsys):
    command = ["eval", *EXAMPLE, "--protocol", "voc07,coco"]
    assert main([*command, "--json", "-", "--fail-under", "0.1"]) == 0
    figures = {name: data["map"] for name, data in json.loads(capsys.readouterr().out)["protocols"].items()}
    assert main([*command, "--fail-under", str(sum(figures.values()) / 2)]) == 1
    printed = capsys.readouterr()
    assert all(f"{figure:.4f}" in printed.out for figure in figures.values())
    assert ("coco" in printed.err, "voc07" in printed.err) == (True, False)


def test_eval_with_several_protocols_reads_every_shard(tmp_path, capsys):
    found = json.loads(Path(EXAMPLE[1]).read_text())
    shards = [tmp_path / f"{half}.json" for half in (0, 1)]
    for half, shard in enumerate(shards):
        shard.write_text(json.dumps([record for record in found if record["image_id"] % 2 == half]))
    command = ["eval", EXAMPLE[0], *map(str, shards), "--protocol", "voc07,coco"]
    assert main([*command, "--json", "-"]) == 0
    assert json.loads(capsys.readouterr().out)["protocols"]["coco"]["map"] == apmeter.evaluate(*EXAMPLE).map
    assert main([*command, "--ci"]) == 2


def rule_table(names):
    """Without the rules in which they all agree."""
    rows = [[rule.title, *(rule.word(PROTOCOLS[name]).value for name in names)] for rule in RULES]
    rows = [row for row in rows if len(set(row[1:])) > 1]
    rows = [["Rule", *(f"`{name}`" for name in names)], ["---"] * len(rows[0]), *rows]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


@pytest.mark.parametrize(
    ("page", "names"), [("protocols.md", GENERAL), ("people-and-drones.md", ["coco", *OF_ONE_DATA_SET])]
)
def test_the_docs_table_is_true(page, names):
    assert rule_table(names) in (ROOT / "docs" / page).read_text(encoding="utf-8"), rule_table(names)
