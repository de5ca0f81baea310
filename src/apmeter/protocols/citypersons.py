"""CityPersons, as its Python script scores it."""

from math import inf

from apmeter.base.attribute_names import VISIBILITY
from apmeter.protocols.rules import Band, Figure, Protocol, Range

HEIGHT_SLACK = 1.25


def setting(name: str, heights: tuple[float, float], visibility: tuple[float, float]) -> Band:
    """People in both ranges count. A detection far outside their heights is taken out."""
    return Band(
        name,
        where=(Range("height", *heights), Range(VISIBILITY, *visibility)),
        detections=(Range("height", heights[0] / HEIGHT_SLACK, heights[1] * HEIGHT_SLACK, "[)"),),
    )


SETTINGS = (
    setting("reasonable", (50, inf), (0.65, inf)),
    setting("small", (50, 75), (0.65, inf)),
    setting("heavy", (50, inf), (0.2, 0.65)),
    setting("all", (20, inf), (0.2, inf)),
)

CITYPERSONS = Protocol(
    name="citypersons",
    iou_tie="last",
    crowd="ordinary",
    ignore_flag="region",
    bands=SETTINGS,
    out_of_band="region",
    max_dets=(1000,),
    miss_rate_at="last-within-or-end",
    figures=(
        Figure("reasonable", "miss-rate"),
        *(Figure(band.name, "miss-rate", band=band.name) for band in SETTINGS[1:]),
    ),
)
