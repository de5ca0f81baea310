"""WIDER FACE, as its MATLAB evaluation tools score it."""

from apmeter.base.attribute_names import WIDER_SETTINGS
from apmeter.protocols.rules import THOUSAND_CUTS, Band, Figure, Protocol, Range

WIDERFACE = Protocol(
    name="widerface",
    pixel=1.0,
    second_choice=False,
    ignored_last=False,
    skip_empty_images=True,
    bands=tuple(Band(name, where=(Range(name, 1, 1),)) for name in WIDER_SETTINGS),
    out_of_band="difficult",
    integration=THOUSAND_CUTS,
    figures=(Figure(WIDER_SETTINGS[0]), *(Figure(name, band=name) for name in WIDER_SETTINGS[1:])),
)
