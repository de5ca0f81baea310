from apmeter.pipeline import load_join, load_sides


def load_scene(truth, predictions, iou_type, options, threads):
    """Both sides read and joined, without the diagnosis that `evaluate` adds."""
    truth, predictions = load_sides(truth, predictions, iou_type, options, threads)
    return load_join(truth, options).scene(predictions)
