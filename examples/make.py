"""Writes the example files: invented scenes, and two simulated detectors. Run it from any folder."""

import json
import random
from pathlib import Path

CLASSES = {1: "cat", 2: "dog", 3: "bird"}
WIDTH, HEIGHT, IMAGES = 640, 480, 40


def random_box(rng, label):
    side = rng.uniform(14, 90) if CLASSES[label] == "bird" else rng.uniform(28, 260)
    width, height = round(side * rng.uniform(0.8, 1.3)), round(side * rng.uniform(0.8, 1.3))
    return [rng.randint(0, WIDTH - width), rng.randint(0, HEIGHT - height), width, height]


def make_truth(rng):
    images = [
        {"id": n, "file_name": f"scene-{n:02}.jpg", "width": WIDTH, "height": HEIGHT}
        for n in range(1, IMAGES + 1)
    ]
    annotations = []
    for image in images:
        for label in rng.choices(list(CLASSES), k=rng.randint(1, 5)):
            box = random_box(rng, label)
            record = {"id": len(annotations) + 1, "image_id": image["id"], "category_id": label, "bbox": box}
            annotations.append({**record, "area": box[2] * box[3], "iscrowd": 0})
    categories = [{"id": label, "name": name} for label, name in CLASSES.items()]
    return {"images": images, "categories": categories, "annotations": annotations}


def detect(rng, truth, jitter):
    """Near hits, duplicates, wrong labels and clutter."""
    found = []

    def add(image_id, label, box, score):
        box = [round(value, 1) for value in box]
        found.append({"image_id": image_id, "category_id": label, "bbox": box, "score": round(score, 4)})

    for target in truth["annotations"]:
        for copy in range(rng.choices([0, 1, 2], [1, 6, 2])[0]):
            label = target["category_id"] if rng.random() < 0.9 else rng.choice(list(CLASSES))
            spread = jitter * (1 + copy)
            box = [
                value + rng.gauss(0, spread * target["bbox"][2 + i % 2])
                for i, value in enumerate(target["bbox"])
            ]
            add(target["image_id"], label, box, rng.betavariate(2, 4) if copy else rng.betavariate(5, 2))
    for image in truth["images"]:
        for label in rng.choices(list(CLASSES), k=rng.randint(1, 4)):
            add(image["id"], label, random_box(rng, label), rng.betavariate(1, 5))
    return sorted(found, key=lambda record: (record["image_id"], -record["score"]))


def lines(records):
    return "[\n" + ",\n".join(map(json.dumps, records)) + "\n]"


if __name__ == "__main__":
    folder, rng = Path(__file__).parent, random.Random(7)
    truth = make_truth(rng)
    sections = ",\n".join(f'"{name}": {lines(records)}' for name, records in truth.items())
    (folder / "truth.json").write_text(f"{{\n{sections}\n}}\n")
    (folder / "predictions.json").write_text(lines(detect(rng, truth, 0.06)) + "\n")
    (folder / "predictions-b.json").write_text(lines(detect(rng, truth, 0.04)) + "\n")
