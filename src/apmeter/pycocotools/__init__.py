"""pycocotools' interface on apmeter's engine: the modules `coco`, `cocoeval` and `mask`.

An evaluation takes one of two routes, with the same result. `scoring/at_once.py` scores columns, and builds
dicts only if they are asked for. `scoring/by_image.py` goes through the dicts image by image, for code that
overrides or calls the steps itself.
"""
