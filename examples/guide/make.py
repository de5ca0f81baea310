"""Rewrites the tables and figures of the guide, "Understanding mAP", from the scene in this folder.

Run it with the plot extra installed: python examples/guide/make.py
"""

import re
from pathlib import Path

import numpy as np

import apmeter
from apmeter.present.blocks import TextTable, show

HERE = Path(__file__).resolve().parent
DOCS = HERE.parents[1] / "docs"
IMAGE_SIZE = (320, 240)

# Longer phrases come before the words that they contain.
CHINESE = {
    "overlaps no object of its class": "与同类目标都不重叠",
    r"duplicate of rank (\d+)": r"与第 \1 名重复",
    r"IoU ([\d.]+) under ([\d.]+)": r"IoU \1，低于 \2",
    r"fits the class (\w+)": r"框住的是 \1",
    "matched": "匹配成功",
    "Best at K": "取自第 K 名",
    "Precision(?!@)": "精确率",
    "Recall(?!@)": "召回率",
    "Image": "图像",
    "Score": "置信度",
    "Verdict": "判定",
    "Reason": "原因",
    "Arithmetic": "算式",
    "Rule": "方法",
    "Protocol": "协议",
    "Mean": "平均",
    "[Aa]ll points": "全点法",
    r"(\d+) points": r"\1 点法",
    " to ": " 至 ",
    "never": "未达到",
}
PAGES = {DOCS / "understanding-map.md": {}, DOCS / "understanding-map.zh-CN.md": CHINESE}


def scored(protocol="voc12", **options):
    return apmeter.evaluate(HERE / "truth.csv", HERE / "predictions.csv", protocol, **options)


def tables():
    result = scored()
    cat = result.explain("cat")
    points = [result.thresholds(score=score).per_class["cat"] for score in (0.85, 0.55, 0.25)]
    protocols = {name: scored(name) for name in ("voc07", "voc12", "imagenet")}
    protocols |= {"coco, IoU 0.5": scored("coco", iou=0.5), "coco": scored("coco")}
    arithmetic = cat.arithmetic_table()
    return {
        "counts": TextTable(
            ("Score ≥", "TP", "FP", "FN", "Precision", "Recall", "F1"),
            [(str(p.threshold), p.tp, p.fp, p.fn, p.precision, p.recall, p.f1) for p in points],
        ),
        "ranking": cat.ranking_table(),
        "envelope": cat.envelope_table(),
        "arithmetic": TextTable(
            arithmetic.header,
            [(rule.rstrip(" *"), terms.replace("x", "×"), ap) for rule, terms, ap in arithmetic.rows],
        ),
        "protocols": TextTable(
            ("Protocol", "cat", "dog", "Mean"),
            [
                (name, each.per_class["cat"].ap, each.per_class["dog"].ap, each.map)
                for name, each in protocols.items()
            ],
        ),
    }


def markdown(table, language):
    rule = ["---" if isinstance(cell, str) else "--:" for cell in table.rows[0]]
    text = "".join(f"| {' | '.join(map(show, row))} |\n" for row in [table.header, rule, *table.rows])
    for english, translation in language.items():
        text = re.sub(english, translation, text)
    return text


def filled(page, language):
    """The page, with each `<!-- table: NAME -->` followed by that table."""
    made = tables()
    return re.sub(
        r"(<!-- table: (\w+) -->\n\n)(\|.*\n)*",
        lambda found: found[1] + markdown(made[found[2]], language),
        page,
    )


def draw_box(axes, box, **style):
    from matplotlib.patches import Rectangle

    left, top, right, bottom = box
    return axes.add_patch(Rectangle((left, top), right - left, bottom - top, **style))


def draw_scene(result):
    """The truth, and the cat detections numbered by rank and coloured by verdict."""
    from apmeter.present.plots.canvas import FAINT, GREEN, GREY, INK, RED, canvas

    truth, predictions, cat = result.scene.truth, result.scene.predictions, result.explain("cat")
    colours = {"TP": GREEN, "FP": RED}
    with canvas(6.2, 4.8) as figure:
        *panels, key = figure.subplots(2, 2).flat
        for image, axes in enumerate(panels):
            axes.set(xlim=(0, IMAGE_SIZE[0]), ylim=(IMAGE_SIZE[1], 0), xticks=[], yticks=[], aspect="equal")
            axes.set_title(truth.images.name(image), fontsize=10, pad=4)
            axes.spines[:].set_visible(True)
        for image, label, box in zip(truth.image, truth.label, truth.boxes, strict=True):
            shaded = draw_box(panels[image], box, facecolor=FAINT, edgecolor=GREY, linestyle="--")
            middle = (box[1] + box[3]) / 2 if box[3] - box[1] > 30 else box[3] + 16
            panels[image].text(
                (box[0] + box[2]) / 2, middle, truth.classes.name(label), ha="center", va="center", color=INK
            )
        outlined = {}
        for row, detection in zip(cat.rows, cat.detections(), strict=True):
            axes, box, colour = (
                panels[predictions.image[row]],
                predictions.boxes[row],
                colours[detection.verdict],
            )
            outlined[detection.verdict] = draw_box(axes, box, fill=False, edgecolor=colour, linewidth=1.6)
            badge = {"boxstyle": "circle,pad=0.2", "facecolor": colour, "linewidth": 0}
            axes.text(
                box[0] - 6, box[1] - 6, detection.rank, color="white", ha="center", va="center", bbox=badge
            )
        key.axis("off")
        names = ["Labelled object", "Cat detection: TP", "Cat detection: FP"]
        key.legend([shaded, outlined["TP"], outlined["FP"]], names, loc="center", title="Numbers are ranks")
    return figure


def draw_overlaps():
    from apmeter.present.plots.canvas import BLUE, FAINT, GREY, LIGHT_BLUE, canvas

    truth = np.array([0, 0, 100, 100])
    with canvas(7, 2.1) as figure:
        for axes, shift in zip(figure.subplots(1, 4), (3, 7, 18, 42), strict=True):
            draw_box(axes, truth, facecolor=FAINT, edgecolor=GREY, linestyle="--")
            draw_box(axes, (shift, shift, 100, 100), facecolor=LIGHT_BLUE)
            draw_box(axes, truth + shift, fill=False, edgecolor=BLUE, linewidth=1.6)
            axes.set(xlim=(-3, 145), ylim=(145, -3), aspect="equal")
            axes.set_title(f"IoU {apmeter.box_iou(truth, truth + shift).item():.2f}")
            axes.axis("off")
    return figure


def write_figures(folder):
    from PIL import Image

    from apmeter.present.plots.canvas import saved

    result = scored()
    saved(draw_overlaps(), folder / "iou.png")
    saved(draw_scene(result), folder / "scene.png")
    result.explain("cat").plot(folder / "curve.png")
    result.explain("cat").plot(folder / "curve-11-points.png", points=11)
    halves = [np.array(Image.open(folder / name).convert("RGB")) for name in ("scene.png", "curve.png")]
    Image.fromarray(np.hstack(halves)).save(folder / "overview.png", optimize=True)


if __name__ == "__main__":
    write_figures(DOCS / "images")
    for path, language in PAGES.items():
        path.write_text(filled(path.read_text("utf-8"), language), "utf-8", newline="\n")
