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
