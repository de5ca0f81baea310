"""LVIS, as the `lvis` package scores it."""

from dataclasses import replace

from apmeter.protocols.coco import AP_FIGURES, COCO
from apmeter.protocols.rules import Figure

LVIS = replace(
    COCO,
    name="lvis",
    federated=True,
    crowd="ordinary",
    ignore_flag="ignored",
    drop_empty=True,
    max_dets=(300,),
    cap_per="image",
    figures=(
        *AP_FIGURES,
        Figure("APr", frequency="r"),
        Figure("APc", frequency="c"),
        Figure("APf", frequency="f"),
        Figure("AR@{cap}", "recall"),
        Figure("AR{band}@{cap}", "recall"),
    ),
)

LVIS_FIXED = replace(
    LVIS,
    name="lvis-fixed",
    mask_area=True,
    max_dets=(),
    cap_per="class",
    class_cap=10_000,
)
"""Fixed AP, of Dave and others (2021): classes don't compete for the places under an image's cap."""
