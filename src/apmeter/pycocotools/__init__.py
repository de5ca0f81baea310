"""pycocotools' interface on apmeter's engine: the modules `coco`, `cocoeval` and `mask`.

An evaluation takes one of two routes, with the same result. `batch` scores columns, and builds dicts only
if they are asked for. `steps` goes through the dicts image by image, for code that overrides or calls
the steps itself.
"""
