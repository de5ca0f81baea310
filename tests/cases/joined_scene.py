from apmeter.api.evaluate import pipeline_for
from apmeter.formats.locate.source import locate
from apmeter.formats.request import Request
from apmeter.join.join import Join
from apmeter.join.lists import Lists
from apmeter.pipeline import checked, read


def load_side(source, side, iou_type, options, threads):
    request = Request(side, iou_type, options, threads)
    return checked(read(locate(source, request), request), request)


def load_join(truth, options):
    return Join(Lists.of(truth), pipeline_for(None, None, None, options).hints)


def load_scene(truth, predictions, iou_type, options, threads):
    """Both sides read and joined, without the diagnosis that `evaluate` adds."""
    truth, predictions = pipeline_for(truth, None, iou_type, {**options, "threads": threads}).read(
        predictions
    )
    return load_join(truth, options).scene(predictions)
