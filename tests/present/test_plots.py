import sys
import warnings

import matplotlib
import pytest
from analysis_cases import HOSTILE_NAMES, muddled_case, result_under, scene
from matplotlib.figure import Figure

import apmeter

BOX = [0, 0, 100, 100]


def plots_of(result):
    analyses = (result, result.explain(), result.thresholds(), result.confusion(), result.errors())
    analyses += (result.bootstrap(5), result.compare(result, 5), apmeter.rank({"_a": result, "$": result}, 5))
    return [result.plot_curves, *(analysis.plot for analysis in analyses)]


def lines_of(figure):
    return {line.get_label(): line for line in figure.axes[0].lines}


def test_the_curve_shows_the_numbers_behind_ap():
    explanation = result_under("voc07").explain()
    lines = lines_of(explanation.plot())
    assert lines["Precision@K"].get_ydata().tolist() == explanation.precision.tolist()
    assert lines["11 samples"].get_ydata().mean() == pytest.approx(explanation.ap["11-points"])
    x, y = lines["Envelope"].get_data()
    assert (x[1:] - x[:-1]) @ y[1:] == pytest.approx(explanation.ap["all-points"])
    assert "101 samples" in lines_of(explanation.plot(points=101))


def test_the_other_plots_show_their_figures():
    result = result_under("coco")
    widths = [bar.get_width() for bar in result.plot().axes[0].patches]
    assert widths == sorted((each.ap for each in result.per_class.values()), reverse=True)
    errors = result.errors()
    assert [bar.get_width() for bar in errors.plot().axes[0].patches] == [
        each.cost for each in errors.overall.values()
    ]
    points = result.thresholds()
    assert lines_of(points.plot(name="class 2"))["F1"].get_ydata().max() == points.per_class["class 2"].f1
    confusion = result.confusion()
    assert sum(int(text.get_text()) for text in confusion.plot().axes[0].texts) == confusion.matrix.sum()


def test_the_mean_curve_is_the_mean_of_the_classes_envelopes():
    result = result_under("coco")
    mean = result.plot_curves(iou=0.75).axes[0].lines[0].get_ydata()
    assert mean == pytest.approx(result.precision[5, :, :, 0, -1].mean(axis=1))
    assert mean.mean() == pytest.approx(result.metrics["AP75"])
    figure = apmeter.rank({"_a": result, "b": result}, 2).plot_curves(iou=0.75)
    assert [line.get_ydata().tolist() for line in figure.axes[0].lines] == [mean.tolist()] * 2
    assert [text.get_text()[:2] for text in figure.legends[0].texts] == ["_a", "b:"]


def test_every_plot_draws_on_the_given_axes_alone():
    steps = apmeter.reconcile(*muddled_case(1), "voc07", "voc12")
    for plot in [*plots_of(result_under("coco")), steps.plot]:
        figure = Figure()
        mine, other = figure.subplots(2)
        assert plot(ax=mine) is figure
        assert mine.has_data() and not (other.has_data() or figure.legends or figure.texts)


@pytest.mark.parametrize(
    ("cell", "count"),
    [("r.plot(); r.errors().plot(); x = 1", 2), ("r.plot()", 1), ("r.plot('a.png'); x = 1", 0), ("x = 1", 0)],
)
def test_a_notebook_shows_each_plot_once(cell, count, tmp_path, monkeypatch):
    shells = pytest.importorskip("IPython.core.interactiveshell").InteractiveShell
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])  # the shell replaces it
    shell, shown = shells.instance(user_ns={"r": result_under("coco")}), []
    monkeypatch.setattr(shell.display_pub, "publish", lambda data, **_: shown.append(data["image/png"]))
    try:
        assert shell.run_cell(cell).success and shell.run_cell("x = 2").success
    finally:
        shells.clear_instance()
    assert len(shown) == count


CASES = {
    "hostile names": lambda: apmeter.evaluate(*muddled_case(1, names=HOSTILE_NAMES[1:], labels=3)),
    "no detections": lambda: scene([(1, BOX)], [], images=(1, 2)),
    "no objects": lambda: scene([], [(1, 0.5, BOX)], images=(1, 2)),
}


@pytest.mark.parametrize("case", CASES)
def test_every_plot_is_written_without_a_warning(case, tmp_path):
    settings = dict(matplotlib.rcParams.copy())
    for number, plot in enumerate(plots_of(CASES[case]())):
        with warnings.catch_warnings(action="error"):
            plot(tmp_path / f"{number}.svg")
        assert b"<svg" in (tmp_path / f"{number}.svg").read_bytes()
    assert dict(matplotlib.rcParams.copy()) == settings


def test_many_classes_are_cut():
    result = apmeter.evaluate(*muddled_case(1, labels=90, images=60))
    assert len(result.plot().axes[0].patches) == 50
    assert len(result.confusion().plot().axes[0].get_yticks()) == 31


def test_file_kinds(tmp_path):
    result = result_under("coco")
    assert (
        result.plot(tmp_path / "ap.PNG")._repr_png_()[:4]
        == (tmp_path / "ap.PNG").read_bytes()[:4]
        == b"\x89PNG"
    )
    with pytest.raises(apmeter.InputError, match=r"\.png, \.svg or \.pdf"):
        result.plot(tmp_path / "ap.txt")
