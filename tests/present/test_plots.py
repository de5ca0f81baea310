import warnings

import matplotlib
import pytest
from analysis_cases import HOSTILE_NAMES, muddled_case, result_under, scene

import apmeter

BOX = [0, 0, 100, 100]


def plots_of(result):
    analyses = (result, result.explain(), result.thresholds(), result.confusion(), result.errors())
    return [analysis.plot for analysis in (*analyses, result.bootstrap(5), result.compare(result, 5))]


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
