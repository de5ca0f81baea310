"""500,000 detections in each layout without a header. The truth is COCO JSON throughout."""

from dataclasses import replace

from benchmarks import row_scripts
from benchmarks.cases import Case, Tool, Workload
from benchmarks.recipes import COCO
from benchmarks.row_files import FOLDER, RowFiles
from benchmarks.tools import APMETER, READ_BYTES

ONE_CLASS = replace(COCO, classes=1)
FILES = {
    "keras-yolo3": RowFiles(
        COCO,
        " {x},{y},{x2},{y2},{id},{score}",
        lambda image: f"/data/JPEGImages/{image.stem}.jpg{''.join(image.boxes)}\n",
    ),
    "retinanet": RowFiles(COCO, "images/{frame:012}.jpg,{x},{y},{x2},{y2},{name},{score}\n"),
    "mot": RowFiles(ONE_CLASS, "{frame},-1,{x},{y},{w},{h},{score},-1,-1,-1\n"),
    "kaggle": RowFiles(
        COCO,
        "{id} {score} {x} {y} {x2} {y2}",
        lambda image: f"{image.stem},{' '.join(image.boxes)}\n",
        header="image_id,PredictionString\n",
        path="submission.csv",
    ),
    "darknet-results": RowFiles(
        COCO,
        "{name}: {percent:.0f}%\t(left_x: {x:4.0f}   top_y: {y:4.0f}   width: {w:4.0f}   height: {h:4.0f})\n",
        lambda image: f"data/{image.stem}.jpg: Predicted in 20.1 milli-seconds.\n{''.join(image.boxes)}",
        step=1,
        score_digits=2,
    ),
    "chosen-columns": RowFiles(COCO, "{score} {frame} {x} {y} {w} {h} {name}\n"),
    "visdrone-results": RowFiles(COCO, "{x},{y},{w},{h},{score},{id},-1,-1\n", path=FOLDER),
    "widerface-results": RowFiles(
        ONE_CLASS,
        "{x} {y} {w} {h} {score}\n",
        lambda image: f"{image.stem}\n{len(image.boxes)}\n{''.join(image.boxes)}",
        path=FOLDER,
    ),
}
IN_JSON = Tool("apmeter on COCO JSON", row_scripts.same_in_coco_json)
PLAIN_LOADER = Tool("plain-loader", row_scripts.load_folder, figures=0)

CASES = [
    Case(
        name,
        "500k boxes in 5k files, against a script that only loads them"
        if files.path == FOLDER
        else "500k boxes in one file, against the same in COCO JSON",
        Workload(name, files, predictions=files.path),
        (APMETER, PLAIN_LOADER if files.path == FOLDER else IN_JSON, READ_BYTES),
        {"pred_columns": "score,image,x,y,w,h,class"} if name == "chosen-columns" else {},
    )
    for name, files in FILES.items()
]
