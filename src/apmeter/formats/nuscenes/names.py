"""The classes of the detection task, the categories that they stand for, and the attributes."""

CLASS_OF_CATEGORY = {
    "vehicle.car": "car",
    "vehicle.truck": "truck",
    "vehicle.bus.bendy": "bus",
    "vehicle.bus.rigid": "bus",
    "vehicle.trailer": "trailer",
    "vehicle.construction": "construction_vehicle",
    "human.pedestrian.adult": "pedestrian",
    "human.pedestrian.child": "pedestrian",
    "human.pedestrian.construction_worker": "pedestrian",
    "human.pedestrian.police_officer": "pedestrian",
    "vehicle.motorcycle": "motorcycle",
    "vehicle.bicycle": "bicycle",
    "movable_object.trafficcone": "traffic_cone",
    "movable_object.barrier": "barrier",
}
CLASSES = tuple(dict.fromkeys(CLASS_OF_CATEGORY.values()))
RACK = "static_object.bicycle_rack"

STATES = (
    "",
    *("vehicle.moving", "vehicle.parked", "vehicle.stopped"),
    *("cycle.with_rider", "cycle.without_rider"),
    *("pedestrian.moving", "pedestrian.standing", "pedestrian.sitting_lying_down"),
)
"""What nuScenes calls attributes. `Objects.state` is a position here."""

SAMPLE_ATTRIBUTES = ("scene", "location", "night", "rain")
OBJECT_ATTRIBUTES = ("category", "attribute", "visibility", "points", "speed")
"""What results can be sliced by."""
