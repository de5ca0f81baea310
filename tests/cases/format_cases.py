"""One small scene, and a writer for it in every format."""

import json
import random
from typing import NamedTuple
from xml.sax.saxutils import escape, quoteattr

import pytest

import apmeter

CLASSES = ["cat", "traffic light", "行人"]
SIZES = {"a": (640, 480), "b.v2": (320, 512), "c": (800, 400), "empty": (128, 128)}


class Row(NamedTuple):
    image: str
    name: str
    left: float
    top: float
    right: float
    bottom: float
    score: float | None = None

    @property
    def xyxy(self):
        return list(self[2:6])

    @property
    def xywh(self):
        return [self.left, self.top, self.right - self.left, self.bottom - self.top]

    @property
    def yolo(self):
        x, y, w, h = self.xywh
        return [
            value / side
            for value, side in zip([x + w / 2, y + h / 2, w, h], SIZES[self.image] * 2, strict=True)
        ]

    @property
    def scores(self):
        return [] if self.score is None else [self.score]


def _scene():
    rng = random.Random(4)
    truth, predictions = [], []
    for image, (width, height) in list(SIZES.items())[:3]:
        for index in range(12):
            w, h = rng.randrange(21, 140), rng.randrange(21, 140)
            x, y = rng.randrange(6, width - w - 6), rng.randrange(6, height - h - 6)
            truth.append(Row(image, CLASSES[index % 3], x, y, x + w, y + h))
            moved = [round(value + rng.uniform(-5, 5), 2) for value in truth[-1].xyxy]
            name = CLASSES[index % 3] if index < 10 else rng.choice(CLASSES)
            predictions.append(Row(image, name, *moved, round(rng.random(), 4)))
    return truth, [*predictions, Row("empty", "cat", 10, 12, 60, 90, 0.9)]


TRUTH, PREDICTIONS = _scene()


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8", newline="")
    return path


def line(*fields, gap=" "):
    return gap.join(map(str, fields)) + "\n"


def by_image(rows):
    return {image: [row for row in rows if row.image == image] for image in SIZES}.items()


def coco_value(rows):
    """Predictions get a numbering of their own, as a second tool would give them."""
    is_truth = rows[0].score is None
    images, classes = (list(SIZES), CLASSES) if is_truth else (list(SIZES)[::-1], CLASSES[::-1])
    return {
        "images": [
            {"id": key, "file_name": f"{name}.jpg", "width": SIZES[name][0], "height": SIZES[name][1]}
            for key, name in enumerate(images, 1)
        ],
        "categories": [{"id": key, "name": name} for key, name in enumerate(classes, 1)],
        "annotations": [
            {"id": key, "image_id": images.index(row.image) + 1, "category_id": classes.index(row.name) + 1}
            | {"bbox": row.xywh, "area": row.xywh[2] * row.xywh[3], "iscrowd": 0}
            | ({} if is_truth else {"score": row.score})
            for key, row in enumerate(rows, 1)
        ],
    }


def results_value(rows=PREDICTIONS):
    return [
        {"image_id": list(SIZES).index(row.image) + 1, "category_id": CLASSES.index(row.name) + 1}
        | {"bbox": row.xywh, "score": row.score}
        for row in rows
    ]


def coco(folder, rows):
    return write(folder / "coco.json", json.dumps(coco_value(rows)))


def voc(folder, rows):
    for image, found in by_image(rows):
        objects = "".join(
            f"<object><name>{escape(row.name)}</name>{''.join(f'<score>{s}</score>' for s in row.scores)}\n"
            "<part><name>hand</name><bndbox><xmin>1</xmin><ymin>1</ymin><xmax>9</xmax><ymax>9</ymax></bndbox>"
            f"</part><bndbox><xmin>{row.left}</xmin><xmax>{row.right}</xmax><ymin>{row.top}</ymin>"
            f"<ymax>{row.bottom}</ymax></bndbox></object>\n"
            for row in found
        )
        size = "<size><width>{}</width><height>{}</height></size>".format(*SIZES[image])
        write(folder / "Annotations" / f"{image}.xml", f"<annotation>{size}\n{objects}</annotation>")
    return folder / "Annotations"


def voc_results(folder, rows, prefix="comp4_det_test_"):
    for name in CLASSES:
        lines = (line(row.image, row.score, *row.xyxy) for row in rows if row.name == name)
        write(folder / "results" / f"{prefix}{name}.txt", "".join(lines))
    return folder / "results"


def text(folder, rows):
    for image, found in by_image(rows):
        write(folder / "text" / f"{image}.txt", "".join(line(r.name, *r.scores, *r.xyxy) for r in found))
    return folder / "text"


def yolo(folder, rows):
    for image, found in by_image(rows):
        lines = (line(CLASSES.index(row.name), *row.yolo, *row.scores) for row in found)
        write(folder / "labels" / f"{image}.txt", "".join(lines))
    write(folder / "labels" / "classes.txt", "\n".join(CLASSES))
    return folder / "labels"


def cvat(folder, rows):
    images = "".join(
        f'<image id="{key}" name="{image}.jpg" width="{SIZES[image][0]}" height="{SIZES[image][1]}">\n'
        + "".join(
            f'<box label={quoteattr(r.name)} xtl="{r.left}" ytl="{r.top}" xbr="{r.right}" ybr="{r.bottom}">'
            + "".join(f'<attribute name="score">{score}</attribute>' for score in r.scores)
            + "</box>\n"
            for r in found
        )
        + "</image>"
        for key, (image, found) in enumerate(by_image(rows))
    )
    return write(folder / "annotations.xml", f"<annotations><version>1.1</version>{images}</annotations>")


def labelme(folder, rows):
    for image, found in by_image(rows):
        shapes = [
            {"label": r.name, "points": [[r.right, r.top], [r.left, r.bottom]], "shape_type": "rectangle"}
            | {"score": r.score}
            for r in found
        ]
        content = {"shapes": shapes, "imageWidth": SIZES[image][0], "imageHeight": SIZES[image][1]}
        write(folder / "labelme" / f"{image}.json", json.dumps(content, indent=1))
    return folder / "labelme"


def label_studio(folder, rows):
    def region(row):
        width, height = SIZES[row.image]
        percent = (100 * value / side for value, side in zip(row.xywh, (width, height) * 2, strict=True))
        value = dict(zip(("x", "y", "width", "height"), percent, strict=True), rectanglelabels=[row.name])
        return {"original_width": width, "original_height": height, "value": value, "score": row.score}

    key = "annotations" if rows[0].score is None else "predictions"
    tasks = [
        {"data": {"image": f"/data/upload/3/0a1b2c3d-{image}.jpg"}, key: [{"result": [*map(region, found)]}]}
        for image, found in by_image(rows)
    ]
    return write(folder / "export.json", json.dumps(tasks))


def open_images(folder, rows):
    lines = [
        line("ImageID,LabelName,XMin,XMax,YMin,YMax", "Score" if rows[0].scores else "Confidence", gap=",")
    ]
    for row in rows:
        width, height = SIZES[row.image]
        box = row.left / width, row.right / width, row.top / height, row.bottom / height
        lines.append(line(row.image, row.name, *box, row.score or 1, gap=","))
    return write(folder / "boxes.csv", "".join(lines))


def records(rows):
    keys = ("filename", "label", "xmin", "ymin", "xmax", "ymax", "confidence")
    return [dict(zip(keys, (f"{row.image}.jpg", *row[1:6], *row.scores), strict=False)) for row in rows]


def csv(folder, rows, name="table.csv", gap=","):
    found = records(rows)
    return write(
        folder / name, "".join(line(*cells, gap=gap) for cells in [found[0], *map(dict.values, found)])
    )


def tsv(folder, rows):
    return csv(folder, rows, "table.tsv", "\t")


def json_lines(folder, rows):
    return write(folder / "table.jsonl", "".join(json.dumps(record) + "\n" for record in records(rows)))


def json_table(folder, rows):
    return write(folder / "table.json", json.dumps(records(rows), indent=1))


def arrow(folder, rows):
    return pytest.importorskip("pyarrow").Table.from_pylist(records(rows))


def parquet(folder, rows):
    folder.mkdir(exist_ok=True)
    pytest.importorskip("pyarrow.parquet").write_table(arrow(folder, rows), folder / "table.parquet")
    return folder / "table.parquet"


def pandas(folder, rows):
    return pytest.importorskip("pandas").DataFrame(records(rows))


def polars(folder, rows):
    return pytest.importorskip("polars").DataFrame(records(rows))


def dict_records(folder, rows):
    return records(rows)


FILE_WRITERS = [
    coco,
    voc,
    text,
    yolo,
    cvat,
    labelme,
    label_studio,
    open_images,
    csv,
    tsv,
    json_lines,
    json_table,
]
WRITERS = [*FILE_WRITERS, parquet, arrow, pandas, polars, dict_records]


def refusal(truth, predictions, **options):
    with pytest.raises(apmeter.InputError) as caught:
        apmeter.evaluate(truth, predictions, **options)
    return caught.value


def notice_codes(result):
    return [notice.code for notice in result.notices]
