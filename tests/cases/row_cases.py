"""The shared scene in each layout without a header."""

from format_cases import CLASSES, SIZES, by_image, line, write

FRAMES = {image: frame for frame, image in enumerate(SIZES, 1)}


def keras_yolo3(folder, rows):
    def box(row):
        return ",".join(map(str, [*row.xyxy, CLASSES.index(row.name), *row.scores]))

    write(folder / "classes.txt", "\n".join(CLASSES))
    lines = (line(f"C:\\my data/{image}.JPG", *map(box, found)) for image, found in by_image(rows))
    return write(folder / "2007_val.txt", "".join(lines))


def retinanet(folder, rows, gap=","):
    lines = [line(f"my data/{row.image}.jpg", *row.xyxy, row.name, *row.scores, gap=gap) for row in rows]
    empty = [f"my data/{image}.jpg{gap * 5}\n" for image, found in by_image(rows) if not found]
    return write(folder / "val.csv", "".join(empty + lines))


def kaggle(folder, rows):
    def boxes(found):
        return " ".join(line(CLASSES.index(row.name), *row.scores, *row.xyxy).strip() for row in found)

    lines = (f'{index},{image},"{boxes(found)}"\n' for index, (image, found) in enumerate(by_image(rows)))
    return write(folder / "submission.csv", ",patientId,PredictionString\n" + "".join(lines))


def darknet(folder, rows):
    text = "net.optimized_memory = 0\n seen 64, trained: 32 K-images (0 Kilo-batches_64)\n"
    for image, found in by_image(rows):
        text += "Enter Image Path:  Detection layer: 139 - type = 28\n Detection layer: 150 - type = 28\n"
        text += f"data/{image}.jpg: Predicted in 20.1 milli-seconds.\n"
        for row in found:
            box = "(left_x: {:4}   top_y: {:4}   width: {:4}   height: {:4})".format(*row.xywh)
            text += f"{row.name}: {100 * row.score:.2f}%\t{box}\n"
    return write(folder / "result.txt", text + "Enter Image Path: ")


def mot_lines(rows):
    """With the truth's flag and class, or a detector's score."""
    return "".join(
        line(FRAMES[row.image], -1, *row.xywh, row.score, -1, -1, -1, gap=",")
        if row.scores
        else line(FRAMES[row.image], track, *row.xywh, 1, 1, 0.5, gap=",")
        for track, row in enumerate(rows, 1)
    )


def mot(folder, rows):
    side = "det" if rows[0].scores else "gt"
    return write(folder / side / f"{side}.txt", mot_lines(rows))


def visdrone(folder, rows):
    def fields(row):
        return [*row.xywh, *(row.scores or [1]), CLASSES.index(row.name) + 1, *[-len(row.scores)] * 2]

    for image, found in by_image(rows):
        write(folder / "annotations" / f"{image}.txt", "".join(line(*fields(row), gap=",") for row in found))
    return folder / "annotations"


def widerface(folder, rows):
    if rows[0].scores:
        for image, found in by_image(rows):
            boxes = "".join(line(*row.xywh, row.score) for row in found)
            write(folder / "results" / "0--Event" / f"{image}.txt", f"{image}\n{len(found)}\n{boxes}")
        return folder / "results"
    text = ""
    for image, found in by_image(rows):
        boxes = [line(*row.xywh, 2, 0, 0, 0, 1, 0, "") for row in found] or ["0 " * 10 + "\n"]
        text += f"0--Event/{image}.jpg\n{len(found)}\n{''.join(boxes)}"
    return write(folder / "wider_face_val_bbx_gt.txt", text)
