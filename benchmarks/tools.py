"""The tools that several suites compare."""

from benchmarks import scripts
from benchmarks.cases import Tool

APMETER = Tool("apmeter", scripts.apmeter, "ours", command=scripts.apmeter_eval)
READ_BYTES = Tool("reading the bytes", scripts.read_bytes, "floor", figures=0)
PYCOCOTOOLS = Tool("pycocotools", scripts.pycocotools, on_request=True)
RUST_PEERS = (
    Tool("hotcoco", scripts.hotcoco),
    Tool("ultrafast-pycocotools", scripts.ultrafast),
    Tool("vernier", scripts.vernier),
)
COCO_TOOLS = (APMETER, *RUST_PEERS, PYCOCOTOOLS, READ_BYTES)
