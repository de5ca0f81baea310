"""WIDER FACE, as its MATLAB evaluation tools score it."""

from apmeter.protocols.rules import THOUSAND_CUTS, Band, Figure, Protocol, Range

SETTINGS = ("hard", "medium", "easy")
"""Each is a list of the faces that count. The hard one holds the others."""

WIDERFACE = Protocol(
    name="widerface",
    pixel=1.0,
    second_choice=False,
    ignored_last=False,
    skip_empty_images=True,
    bands=tuple(Band(name, where=(Range(name, 1, 1),)) for name in SETTINGS),
    out_of_band="difficult",
    integration=THOUSAND_CUTS,
    figures=(Figure(SETTINGS[0]), *(Figure(name, band=name) for name in SETTINGS[1:])),
)
