"""Every rule of a protocol in words, in the order in which `reconcile` changes them."""

from collections.abc import Callable
from math import inf
from typing import NamedTuple

from apmeter.base.attribute_names import VISIBILITY
from apmeter.protocols.rules import Protocol, Range, Statistic, Treatment
from apmeter.protocols.signature import spell

FREQUENCIES = {"r": "rare", "c": "common", "f": "frequent"}
TREATMENTS: dict[Treatment, tuple[str, str]] = {
    "ordinary": ("ordinary", "must be found like any other"),
    "ignored": ("ignored once", "need not be found, and the one detection that takes it doesn't count"),
    "difficult": ("ignored", "need not be found, and no detection that matches it counts"),
    "region": ("ignored region", "need not be found, and no detection that lies inside it counts"),
    "group": ("group", "must be found once, by any detection that lies inside it"),
    "unfindable": ("missed region", "is always missed, and no detection that lies inside it counts"),
    "dropped": ("removed", "is taken out of the truth, so a detection of it is wrong"),
}
MEASURES: dict[Statistic, str] = {
    "ap": "AP",
    "recall": "recall",
    "precision": "precision",
    "f1": "F1",
    "miss-rate": "log-average miss rate",
    "jaccard": "Jaccard index",
    "best-f1-precision": "precision at the best F1",
    "best-f1-recall": "recall at the best F1",
    "translation-error": "translation error (m)",
    "scale-error": "scale error (1 - IoU)",
    "orientation-error": "orientation error (rad)",
    "velocity-error": "velocity error (m/s)",
    "attribute-error": "attribute error",
    "detection-score": "of mAP and of 1 - error",
    "orientation": "orientation similarity",
}
CUBOID_MEASURES = {
    "bev": "the IoU of their footprints",
    "3d": "the IoU of their volumes",
    "distance": "the distance between their centres, seen from above",
}
OVER_CLASSES = {"mean": "mean", "median": "median", "by-images": "weighted mean", "pooled": "pooled"}
ATTRIBUTES = {VISIBILITY: "visible share", "place": "place in the file"}


class Wording(NamedTuple):
    value: str
    """For a table's cell."""
    sentence: str


class Rule(NamedTuple):
    title: str
    fields: tuple[str, ...]
    """Those of `Protocol`. They change together, since one means nothing without the other."""
    word: Callable[[Protocol], Wording]


def _switch(title: str, field: str, off: tuple[str, str], on: tuple[str, str]) -> Rule:
    return Rule(title, (field,), lambda protocol: Wording(*(on if getattr(protocol, field) else off)))


def _flag(title: str, field: str, subject: str) -> Rule:
    def word(protocol: Protocol) -> Wording:
        value, predicate = TREATMENTS[getattr(protocol, field)]
        return Wording(value, f"{subject} {predicate}.")

    return Rule(title, (field,), word)


def _shapes(protocol: Protocol) -> Wording:
    shapes = value = protocol.shape.noun
    if protocol.iou_type == "boundary":
        return Wording(
            f"boundaries of {protocol.boundary_ratio:g}",
            "Overlap is the smaller of two masks' IoU and that of their boundaries, which are "
            f"{protocol.boundary_ratio:g} of the image's diagonal wide.",
        )
    if protocol.shape.is_cuboid:
        return Wording(
            protocol.shape.measure, f"3D boxes are compared by {CUBOID_MEASURES[protocol.iou_type]}."
        )
    sigmas = f", with the sigmas {spell('sigmas', protocol.sigmas)}" if protocol.sigmas else ""
    if protocol.iou_type == "keypoints" and not protocol.sigmas:
        usual = "1 / n for each of n points, unless they are COCO's 17" if protocol.even_sigmas else "COCO's"
        sigmas = f", and the sigmas are {'those of the data set, or else ' * protocol.stated_sigmas}{usual}"
        value += (
            f", {'stated or ' * protocol.stated_sigmas}{'even' if protocol.even_sigmas else 'COCO'} sigmas"
        )
    return Wording(value, f"Overlap is measured between {shapes}{sigmas}.")


def _pose_area(protocol: Protocol) -> Wording:
    if not (share := protocol.box_share):
        return Wording("as stated", "OKS scales distances by the object's stated area, or else its box's.")
    return Wording(f"{share:g} of the box", f"OKS scales distances by {share:g} of the truth's box's area.")


def _faulty_labels(protocol: Protocol) -> Wording:
    if (tolerance := protocol.label_tolerance) is None:
        return Wording("count", "YOLO labels count as written, even with a number outside 0 to 1.")
    limits = f"{0 - tolerance:g} to {1 + tolerance:g}"
    return Wording(
        f"{limits}, or no image",
        f"An image is left out if its YOLO labels have a number outside {limits}, or mix boxes and polygons.",
    )


def _thresholds(protocol: Protocol) -> Wording:
    if by_class := protocol.thresholds_by_class():
        value = ", ".join(f"{name} {threshold:g}" for name, threshold in by_class.items())
        return Wording(value, f"Only these classes are scored, each at its own overlap threshold: {value}.")
    thresholds = protocol.thresholds
    value = spell("thresholds", thresholds)
    kind = "distance" if protocol.shape.is_distance else "overlap"
    if len(thresholds) == 1:
        return Wording(value, f"The figure is taken at the one {kind} threshold {value}.")
    extent = f"{len(thresholds)} {kind} thresholds, from {min(thresholds):g} to {max(thresholds):g}"
    return Wording(value, f"The figure is averaged over {extent}.")


def _small_objects(protocol: Protocol) -> Wording:
    if not (margin := protocol.small_object_margin):
        return Wording("same threshold", "Small objects need the same overlap as large ones.")
    return Wording(
        f"{margin:g} px slack", f"A small object needs less overlap, as if {margin:g} pixels were slack."
    )


def _pixel(protocol: Protocol) -> Wording:
    if not protocol.pixel:
        return Wording("xmax - xmin", "A box's width and height are the distances between its corners.")
    return Wording(
        f"xmax - xmin + {protocol.pixel:g}", f"Every box is {protocol.pixel:g} pixel wider and taller."
    )


def _iou_tie(protocol: Protocol) -> Wording:
    which = protocol.iou_tie
    return Wording(
        f"{which} object", f"Of two objects that it overlaps equally, a detection takes the {which}."
    )


def _amount(title: str, field: str, off: tuple[str, str], on: tuple[str, str]) -> Rule:
    """`on` has {} where the field's value goes."""

    def word(protocol: Protocol) -> Wording:
        value = getattr(protocol, field)
        return Wording(*(text.format(spell(field, value)) for text in (on if value else off)))

    return Rule(title, (field,), word)


def overlap_words(protocol: Protocol, thresholds: str) -> str:
    """Such as "IoU 0.5"."""
    shape = protocol.shape
    return f"centre distance {thresholds} m" if shape.is_distance else f"{shape.measure} {thresholds}"


def range_words(limits: Range) -> str:
    """Such as "height 50 to 75". The signature has a shorter spelling, which must not change."""
    name, low, high = ATTRIBUTES.get(limits.attribute, limits.attribute), limits.low, limits.high
    if limits == Range("place", high=high):
        return f"first {high:g} per image"
    if low == high:
        return f"objects marked {name}" if low == 1 else f"{name} {low:g}"
    bounds = [f"{'at least' if limits.ends[0] == '[' else 'over'} {low:g}"] * (low > -inf)
    bounds += [f"{'at most' if limits.ends[1] == ']' else 'under'} {high:g}"] * (high < inf)
    if len(bounds) == 2 and limits.ends == "[]":
        return f"{name} {low:g} to {high:g}"
    return f"{name} {' and '.join(bounds)}" if bounds else f"any {name}"


def counted_objects(protocol: Protocol) -> Wording:
    band = protocol.bands[0]
    limits = [f"{band.low:g} to {band.high:g}"] * ((band.low, band.high) != (-inf, inf))
    sentences = [f"Only objects and unmatched detections with an area of {each} count." for each in limits]
    if objects := ", ".join(map(range_words, band.where)):
        limits.append(objects)
        sentences.append(f"The figure is limited to {objects}.")
    if detections := ", ".join(map(range_words, band.detections)):
        sentences.append(f"Only these detections are kept: {detections}.")
    return Wording(
        ", ".join(limits) or "any", " ".join(sentences) or "Objects and detections of any area count."
    )


def _out_of_band(protocol: Protocol) -> Wording:
    value, predicate = TREATMENTS[protocol.out_of_band or "ignored"]
    return Wording(value, f"An object that the figure doesn't cover {predicate}.")


def miss_rate_reading(protocol: Protocol) -> Wording:
    value, where = {
        None: ("last within", "the last rank within it, and is 1 if there is none"),
        "last-within-or-end": ("last within, or end", "the last rank within it, or else at the very last"),
        "first-reaching": ("first reaching", "the first rank that reaches it, or else at the very last"),
    }[protocol.miss_rate_at]
    return Wording(value, f"For each mark of false positives per image, the miss rate is read at {where}.")


def _cap(protocol: Protocol) -> Wording:
    if not protocol.max_dets:
        return Wording("none", "Every detection counts, however many an image has.")
    cap, scope = protocol.max_dets[-1], "image and class" if protocol.cap_per == "class" else "image"
    if protocol.raise_cap:
        return Wording(
            f"{cap:,} or more per {scope}",
            f"Only the best {cap:,} detections of each {scope} count, or as many as the fullest image has "
            "objects.",
        )
    if protocol.cap_in_file_order:
        return Wording(
            f"first {cap:,} per {scope}",
            f"Only the first {cap:,} detections of each {scope} count, in the file's order.",
        )
    return Wording(f"{cap:,} per {scope}", f"Only the best {cap:,} detections of each {scope} count.")


def _score_tie(protocol: Protocol) -> Wording:
    if protocol.score_tie == "file-reversed":
        return Wording("file order, reversed", "Of equal scores, the later in the file goes first.")
    if protocol.score_tie == "file":
        return Wording("file order", "Detections with equal scores keep the order of the file.")
    return Wording("by image", "Detections with equal scores are ranked by image, and then as in the file.")


def _integration(protocol: Protocol) -> Wording:
    rule = protocol.integration
    if rule.raw:
        return Wording(rule.name, "AP is a sum of trapezoids under the curve itself, with no envelope.")
    if rule.score_cuts:
        return Wording(
            rule.name,
            f"AP is the area under the envelope of {rule.score_cuts:,} points, at even cuts of the scores.",
        )
    if rule.at_hits:
        return Wording(
            rule.name,
            f"AP is the mean of the precision envelope at {len(rule.levels)} of 41 cuts of the score.",
        )
    if not rule.levels:
        return Wording(rule.name, "AP is the exact area under the precision envelope.")
    levels = f"{len(rule.levels)} recall levels"
    if rule.on_lines:
        return Wording(
            rule.name,
            f"AP is the mean of the precision above {rule.least_precision:g}, stretched to run from 0 to 1, "
            f"at {levels} from {rule.levels[0]:g} on. It is read on straight lines, with no envelope.",
        )
    method = f"the mean of the precision envelope at {levels}"
    if rule.average == "trapezoid":
        method = f"a sum of trapezoids between {levels}"
    tail = ", with a straight line from the last recall reached on to full recall" * (rule.tail == "line")
    return Wording(rule.name, f"AP is {method}{tail}.")


def _figure(protocol: Protocol) -> Wording:
    figure = protocol.figures[0]
    value = f"{OVER_CLASSES[figure.over_classes]} {MEASURES[figure.measure]}"
    kind = f"{FREQUENCIES.get(figure.frequency, figure.frequency)} " if figure.frequency else ""
    which = "" if protocol.required_classes else " that have an object to find"
    sentence = f"The figure is the {value} of the {kind}classes{which}."
    sentence += " A class counts once for each image that has it." * (figure.over_classes == "by-images")
    return Wording(f"{value} of {kind}classes" if kind else value, sentence)


RULES = (
    Rule("Shapes", ("iou_type", "boundary_ratio", "sigmas", "stated_sigmas", "even_sigmas"), _shapes),
    Rule("A pose's area", ("box_share",), _pose_area),
    _switch(
        "Pose without labelled points",
        "every_pose",
        ("ignored", "A pose without labelled points need not be found."),
        ("missed", "A pose without labelled points is missed, and of two numbers, (0, 0) is labelled."),
    ),
    _switch(
        "Oriented overlap",
        "gaussian",
        ("exact", "Oriented boxes overlap by the exact IoU of their outlines."),
        ("ProbIoU", "Oriented boxes overlap by ProbIoU, the likeness of two Gaussians. It is mostly higher."),
    ),
    _switch(
        "Polygons",
        "refuse_polygons",
        ("scored", "A polygon is a mask at the image's own size, and its bounds are a box."),
        ("refused", "A polygon stands neither for a mask nor for a predicted box."),
    ),
    Rule("Thresholds", ("thresholds", "class_thresholds"), _thresholds),
    _switch(
        "Overlap at the threshold",
        "strict_threshold",
        ("passes", "An overlap that equals the threshold is enough."),
        ("fails", "An overlap must be above the threshold: equalling it isn't enough."),
    ),
    Rule("Small objects", ("small_object_margin",), _small_objects),
    Rule("Box width", ("pixel",), _pixel),
    _switch(
        "Boxes past the edge",
        "clip_to_image",
        ("as given", "A box may reach outside its image."),
        ("clipped", "Every box is cut at its image's edge."),
    ),
    _amount(
        "IoU's denominator",
        "union_epsilon",
        ("the union", "IoU divides by the union."),
        ("union + {}", "IoU divides by the union plus {}."),
    ),
    _switch(
        "A predicted mask's area",
        "mask_area",
        ("its box's", "A predicted mask that comes with a box has the box's area."),
        ("its own", "A predicted mask has its own area, even if it comes with a box."),
    ),
    _switch(
        "IoU arithmetic",
        "float32",
        ("float64", "IoU is computed in double precision."),
        ("float32", "IoU is computed in single precision, which can tip one that is just at a threshold."),
    ),
    _switch(
        "Who chooses",
        "truth_first",
        ("detections", "Each detection in turn, best score first, takes an object."),
        (
            "objects",
            "At each cut of the score, each object in file order takes the detection that fits best.",
        ),
    ),
    _amount(
        "Neighbouring classes",
        "neighbours",
        ("none", "A detection on an object of another class is wrong."),
        ("{}", "Objects of one class are ignored objects of another: {}."),
    ),
    _switch(
        "Class without detections",
        "every_class",
        (
            "as usual",
            "A class without detections has no figure if the objects choose, and otherwise scores 0.",
        ),
        ("scores 0", "A class without detections scores 0."),
    ),
    _switch(
        "Best object is taken",
        "second_choice",
        ("false positive", "A detection whose best object is taken is wrong, even if another would fit."),
        ("next best", "A detection whose best object is taken tries the next best."),
    ),
    _switch(
        "Ignored objects",
        "ignored_last",
        ("compete", "A detection goes to the object that it overlaps most, even if that one is ignored."),
        ("come last", "A detection goes to an ignored object only if no other fits."),
    ),
    Rule("IoU tie", ("iou_tie",), _iou_tie),
    _amount(
        "Renamed classes",
        "class_map",
        ("none", "Each class keeps its name."),
        ("{}", "These classes are renamed on both sides, and those of one name are one: {}."),
    ),
    _amount(
        "Chosen classes",
        "only_classes",
        ("all", "Every class is scored."),
        ("{}", "Only these classes are scored: {}."),
    ),
    _amount(
        "Classes left out",
        "dropped_classes",
        ("none", "Objects of every class count."),
        ("{}", "Objects of these classes are taken out of the truth: {}."),
    ),
    _flag("Crowd or group-of", "crowd", "A crowd"),
    _flag("Difficult object", "difficult", "A difficult object"),
    _flag("Object flagged ignore", "ignore_flag", "An object flagged ignore"),
    _switch(
        "Shapes without area",
        "drop_empty",
        ("count", "Objects and detections without area count, and match nothing."),
        ("left out", "Objects and detections without area are left out."),
    ),
    _switch(
        "Flat or inverted detections",
        "drop_flat_detections",
        ("count", "A detection without width or height is a false positive."),
        ("left out", "A detection without width or height is left out."),
    ),
    _switch(
        "Repeated YOLO label",
        "drop_repeated_labels",
        ("counts again", "Each copy of a repeated YOLO label must be found."),
        ("counts once", "A YOLO label that repeats another of its image counts once."),
    ),
    Rule("YOLO labels out of range", ("label_tolerance",), _faulty_labels),
    _switch(
        "Regions without a class",
        "paint_regions",
        ("no part", "An ignore region without a class plays no part."),
        ("take out", "Objects and detections that ignore regions half cover are taken out."),
    ),
    _amount(
        "Range",
        "class_ranges",
        ("any", "A 3D box counts at any distance."),
        ("by class", "A box on either side counts only if nearer to the car than its class's range: {}."),
    ),
    _switch(
        "3D box without points",
        "drop_without_points",
        ("counts", "A 3D box counts even if it holds no lidar or radar point."),
        ("left out", "A 3D box that holds no lidar or radar point is left out."),
    ),
    _amount(
        "3D box in a rack",
        "region_classes",
        ("counts", "A 3D box counts even in a bicycle rack."),
        ("left out", "A box of these classes is left out if its centre is in a rack: {}."),
    ),
    _switch(
        "Image that isn't listed",
        "every_image_listed",
        ("missed", "If the predictions don't name an image, its objects are missed."),
        ("refused", "The predictions must name every image, even one in which they found nothing."),
    ),
    _switch(
        "Images without objects",
        "skip_empty_images",
        ("count", "A detection in an image without objects is wrong."),
        ("skipped", "No detection is wrong in an image without objects."),
    ),
    Rule("Areas", ("bands",), counted_objects),
    Rule("Objects out of range", ("out_of_band",), _out_of_band),
    _switch(
        "A class is scored in",
        "federated",
        ("every image", "Each class is scored in every image."),
        ("verified images", "A class is scored only in the images where someone looked for it."),
    ),
    Rule("Cap", ("max_dets", "cap_per", "raise_cap", "cap_in_file_order"), _cap),
    _amount(
        "Cap on a class",
        "class_cap",
        ("none", "A class may have any number of detections."),
        ("{}", "Only each class's best {} detections in the whole set count."),
    ),
    _amount(
        "Most detections allowed",
        "most_detections",
        ("any", "No image is refused for its number of detections."),
        ("{}", "An image with more than {} detections is refused, unless there is a cap."),
    ),
    Rule("Score tie", ("score_tie",), _score_tie),
    Rule("Integration", ("integration",), _integration),
    _switch(
        "Class hierarchy",
        "hierarchy",
        ("no", "An object belongs to its own class alone."),
        ("yes", "An object must also be detected as each ancestor of its class."),
    ),
    _switch(
        "Classes",
        "class_agnostic",
        ("apart", "Each class is scored on its own."),
        ("pooled", "All objects and detections are scored as one class."),
    ),
    _amount(
        "Class without objects",
        "required_classes",
        ("left out", "A class with no object to find is left out of the mean."),
        ("counts as 0", "These classes stay in the mean, with an AP of 0, if there is nothing to find: {}."),
    ),
    _amount(
        "Half a turn",
        "half_turn_classes",
        ("an error", "A 3D box that faces backwards has an orientation error of half a turn."),
        ("none for {}", "A box of these classes may face backwards without an orientation error: {}."),
    ),
    Rule("Over classes", ("figures",), _figure),
    Rule("Miss rate is read at", ("miss_rate_at",), miss_rate_reading),
)
