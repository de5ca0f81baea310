"""The detections of `coco` in nested JSON. A file may take 4 times its time and 3 times its memory."""

from dataclasses import replace

from benchmarks import nested_files as files
from benchmarks.cases import Case, Tool, Workload
from benchmarks.nested_files import NestedFiles
from benchmarks.nested_scripts import load_json_files
from benchmarks.suites.standard import COCO
from benchmarks.tools import APMETER, READ_BYTES

PLAIN_LOADER = Tool("plain-loader", load_json_files, figures=0)
AS_MEGADETECTOR = (b'{"detection_categories": {}, "images": [', b"]}")


def nested_case(name: str, about: str, written: NestedFiles) -> Case:
    tools = (APMETER, READ_BYTES) if "." in written.name else (APMETER, PLAIN_LOADER, READ_BYTES)
    return Case(name, f"coco, as {about}", Workload(name, written, predictions=written.name), tools)


CASES = [
    replace(COCO, name="flat-json"),
    nested_case("darknet-json", "Darknet's result.json", NestedFiles(files.darknet, "result.json")),
    nested_case("createml", "CreateML", NestedFiles(files.createml, "x.json")),
    nested_case("detectron2-dicts", "Detectron2's dicts", NestedFiles(files.detectron2, "x.json")),
    nested_case(
        "megadetector", "MegaDetector", NestedFiles(files.megadetector, "x.json", around=AS_MEGADETECTOR)
    ),
    nested_case("via", "VIA's export", NestedFiles(files.via, "x.json", True)),
    nested_case("hf-lines", "Hugging Face's JSON Lines", NestedFiles(files.hugging_face, "x.jsonl")),
    nested_case("hf-parquet", "Hugging Face's Parquet", NestedFiles(files.hugging_face, "x.parquet")),
    nested_case("hf-pipeline", "a pipeline's output by image", NestedFiles(files.pipeline, "x.json", True)),
    nested_case("box-2d", "Gemini's box_2d by image", NestedFiles(files.gemini, "x.json", True)),
    nested_case("parallel-lists", "parallel lists by image", NestedFiles(files.lists, "x.json", True)),
    nested_case("roboflow-files", "Roboflow's output in 5k files", NestedFiles(files.roboflow, "out")),
    nested_case(
        "ultralytics-files", "Ultralytics' to_json in 5k files", NestedFiles(files.ultralytics, "out")
    ),
]
