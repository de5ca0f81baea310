"""The options that choose which objects count."""

from dataclasses import replace
from math import inf
from typing import Any

from apmeter.base.attribute_names import VISIBILITY
from apmeter.base.phrases import quoted
from apmeter.errors import InputError
from apmeter.options import RuleOptions
from apmeter.protocols.citypersons import SETTINGS, setting
from apmeter.protocols.rules import Protocol, Range
from apmeter.spelling import option

RANGE_OPTIONS = {"height_range": "height", "visibility_range": VISIBILITY}


def with_chosen_bands(protocol: Protocol, options: RuleOptions) -> Protocol:
    given: dict[str, Any] = {name: value for name, value in options.items() if value is not None}
    if stated := {
        attribute: _limits(given[name], name) for name, attribute in RANGE_OPTIONS.items() if name in given
    }:
        protocol = _with_ranges(protocol, stated)
    if "size_bands" in given:
        protocol = _with_size_bands(protocol, given["size_bands"])
    if "min_area" in given:
        # Some bands are there for one figure, such as a recall under a cap, and go with the headline.
        least, first = _limits((given["min_area"], inf), "min_area")[0], protocol.bands[0]
        bands = (
            replace(band, low=least) if (band.low, band.high) == (first.low, first.high) else band
            for band in protocol.bands
        )
        protocol = replace(protocol, bands=tuple(bands))
    return protocol


def _with_ranges(protocol: Protocol, stated: dict[str, tuple[float, float]]) -> Protocol:
    if protocol.bands == SETTINGS:  # One more setting, in the place of the four.
        ranges = {each.attribute: (each.low, each.high) for each in SETTINGS[0].where} | stated
        band = setting("stated", ranges["height"], ranges[VISIBILITY])
        return replace(protocol, bands=(band,), figures=(replace(protocol.figures[0], name="MR"),))
    where = tuple(Range(attribute, *limits) for attribute, limits in stated.items())
    return replace(protocol, bands=tuple(replace(band, where=band.where + where) for band in protocol.bands))


def _with_size_bands(protocol: Protocol, sizes: dict[str, Any]) -> Protocol:
    """In the place of its own. The bands that aren't sizes stay."""
    first, *rest = protocol.bands
    named = {figure.band for figure in protocol.figures}
    kept = (band for band in rest if band.name in named or band.pairing != first.pairing)
    new = (replace(first, name=name, low=float(low), high=float(high)) for name, (low, high) in sizes.items())
    figures = protocol.figures
    if not any("{band}" in figure.name for figure in figures):
        figures = (*figures, replace(figures[0], name=figures[0].name + "{band}"))
    return replace(protocol, bands=(first, *kept, *new), figures=figures)


def _limits(given: Any, name: str) -> tuple[float, float]:
    try:
        low, high = map(float, given)
    except (TypeError, ValueError, OverflowError):
        low = high = -1
    if not 0 <= low <= high:
        wanted = "a number from 0 up" if name == "min_area" else "a lower number and a higher one, from 0 up"
        shown = given[0] if name == "min_area" else given
        raise InputError(f"{option(name)} takes {wanted}, not {quoted(shown)}.", "bad-option")
    return low, high
