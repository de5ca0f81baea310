"""One small scene, written as each tool and each kind of script would write it."""

import json

SIZES = {"a.jpg": (500, 250), "empty.jpg": (200, 100), "c.jpg": (250, 500)}
CLASSES = ["cat", "dog"]
OBJECTS = {
    "a.jpg": [("cat", 0.9, (10, 20, 110, 70)), ("dog", 0.8, (300, 100, 340, 240))],
    "empty.jpg": [],
    "c.jpg": [("dog", 0.7, (50, 60, 150, 400))],
}
EXPECTED = [(image[0], *each) for image, found in OBJECTS.items() for each in found]


def corners(box, names=("xmin", "ymin", "xmax", "ymax")):
    return dict(zip(names, box, strict=True))


def sized(box):
    return [box[0], box[1], box[2] - box[0], box[3] - box[1]]


def centred(box):
    return [(box[0] + box[2]) / 2, (box[1] + box[3]) / 2, box[2] - box[0], box[3] - box[1]]


def fractions(box, image, scale=1):
    return [scale * value / side for value, side in zip(box, SIZES[image] * 2, strict=True)]


def size(image):
    return dict(zip(("width", "height"), SIZES[image], strict=True))


def each(image, record):
    return [record(*found) for found in OBJECTS[image]]


def parallel(image, *keys):
    return {key: [found[place] for found in OBJECTS[image]] for place, key in enumerate(keys)}


XYWH = ("x", "y", "width", "height")


def darknet(image):
    names = ("center_x", "center_y", "width", "height")
    objects = each(
        image,
        lambda label, score, box: {
            "class_id": CLASSES.index(label),
            "name": label,
            "relative_coordinates": corners(fractions(centred(box), image), names),
            "confidence": score,
        },
    )
    return {"frame_id": list(SIZES).index(image) + 1, "filename": f"data/obj/{image}", "objects": objects}


def createml(image):
    found = each(image, lambda label, _, box: {"label": label, "coordinates": corners(centred(box), XYWH)})
    return {"image": image, "verified": False, "annotations": found}


def detectron2(image):
    def annotation(label, _, box):
        mode = CLASSES.index(label)
        return {"bbox": sized(box) if mode else box, "bbox_mode": mode, "category_id": label, "iscrowd": 0}

    number = list(SIZES).index(image)
    return {"file_name": image, **size(image), "image_id": number, "annotations": each(image, annotation)}


def megadetector(image):
    found = each(
        image,
        lambda label, score, box: {
            "category": str(CLASSES.index(label) + 1),
            "conf": score,
            "bbox": fractions(sized(box), image),
            "classifications": [["3", 0.9], ["1", 0.1]],
        },
    )
    return {"file": image, "detections": found or None}


def via(image, as_list=True):
    def region(label, _, box):
        shape = {"name": "rect", **corners(sized(box), XYWH)}
        if label == "dog":
            shape = {
                "name": "polygon",
                "all_points_x": [*box[::2], box[0]],
                "all_points_y": [box[1], *box[1::2]],
            }
        return {"shape_attributes": shape, "region_attributes": {"animal": label}}

    regions = each(image, region)
    regions = regions if as_list else dict(enumerate(regions))
    return {"filename": image, "size": len(image), "regions": regions, "file_attributes": {}}


def roboflow(image):
    found = each(
        image,
        lambda label, score, box: {
            **corners(centred(box), XYWH),
            "confidence": score,
            "class": label,
            "class_id": CLASSES.index(label),
            "detection_id": f"{score}-uuid",
        },
    )
    return {"frame_id": None, "time": 0.1 * len(image), "image": size(image), "predictions": found}


def ultralytics(image):
    return each(
        image,
        lambda label, score, box: {
            "name": label,
            "class": CLASSES.index(label),
            "confidence": score,
            "box": corners(box, ("x1", "y1", "x2", "y2")),
        },
    )


def pipeline(image):
    return each(image, lambda label, score, box: {"score": score, "label": label, "box": corners(box)})


def hugging_face(image):
    objects = parallel(image, "category", "score", "bbox")
    return {"file_name": image, **size(image), "objects": {"id": list(range(len(OBJECTS[image]))), **objects}}


def gemini(image):
    def found(label, _, box):
        left, top, right, bottom = fractions(box, image, 1000)
        return {"box_2d": [top, left, bottom, right], "label": label}

    return each(image, found)


def qwen(image):
    return each(image, lambda label, _, box: {"bbox_2d": box, "label": label})


def listed(entry):
    return {"x.json": json.dumps([entry(image) for image in SIZES])}


def lines(entry):
    return {"x.jsonl": "".join(json.dumps(entry(image)) + "\n" for image in SIZES)}


def keyed(entry, key=str, wrap=lambda content: content):
    return {"x.json": json.dumps(wrap({key(image): entry(image) for image in SIZES}), indent=2)}


def folder(entry, form="{}"):
    return {f"x/{image[:-4]}.json": form.format(json.dumps(entry(image))) for image in SIZES}


def sahi(image):
    return each(
        image,
        lambda label, score, box: {
            "bbox": corners(box, ("minx", "miny", "maxx", "maxy")),
            "category": {"id": CLASSES.index(label), "name": label},
            "det": {"confidence": score},
            "color": [255, 0, 0, 255],
        },
    )


def _lists(image):
    return parallel(image, "labels", "scores", "boxes")


SCORED = {
    "darknet": listed(darknet),
    "megadetector": {
        "x.json": json.dumps(
            {
                "images": list(map(megadetector, SIZES)),
                "detection_categories": {"1": "cat", "2": "dog"},
                "info": {"detector": "v5", "detector_metadata": {"image_size": 1280}},
            }
        )
    },
    "roboflow": folder(roboflow),
    "roboflow-keyed": keyed(roboflow),
    "ultralytics": folder(ultralytics),
    "pipeline": folder(pipeline),
    "pipeline-keyed": keyed(pipeline),
    "pipeline-by-stem": keyed(pipeline, lambda image: image[:-4]),
    "pipeline-wrapped": keyed(pipeline, lambda image: image[:-4], lambda all: {"name": "m", "results": all}),
    "pipeline-in-a-split": keyed(pipeline, wrap=lambda all: {"val": all}),
    "pipeline-lines": lines(lambda image: {"path": image, "output": pipeline(image)}),
    "pipeline-lines-a-file": {f"x/{i[:-4]}.json": "\n".join(map(json.dumps, pipeline(i))) for i in SIZES},
    "hugging-face": lines(hugging_face),
    "lists-keyed": keyed(_lists),
    "lists-by-stem": keyed(_lists, lambda image: image[:-4]),
    "lists-listed": listed(lambda image: {"name": image, **_lists(image)}),
    "lists-a-file": folder(_lists),
    "lists-of-lists": {
        "x.json": json.dumps(
            {"images": list(SIZES)}
            | {key: [_lists(image)[key] for image in SIZES] for key in _lists("a.jpg")}
        )
    },
    "lists-of-coordinates": keyed(
        lambda image: (
            parallel(image, "classes", "confidences")
            | corners([[box[place] for *_, box in OBJECTS[image]] for place in range(4)])
        )
    ),
    "deep": listed(lambda image: {"image": {"path": image, **size(image)}, "out": {"found": sahi(image)}}),
}
UNSCORED = {
    "createml": listed(createml),
    "createml-a-file": folder(lambda image: [createml(image)]),
    "detectron2": listed(detectron2),
    "via": keyed(via, lambda image: f"{image}5"),
    "via-project": keyed(via, lambda image: f"{image}5", lambda all: {"_via_img_metadata": all}),
    "via-1": keyed(lambda image: via(image, False), lambda image: f"{image}5"),
    "gemini": folder(gemini, "```json\n{}\n```"),
    "qwen": keyed(qwen),
}


def write(files, folder):
    """And return the path to give."""
    for name, text in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return folder / name.partition("/")[0]
