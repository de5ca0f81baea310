"""Parses XML, without entities."""

from xml.etree.ElementTree import Element, ParseError, XMLParser

from apmeter.errors import InputError
from apmeter.parsing.files import UTF16_MARKS, read_stored


def read_xml(path: str) -> Element:
    data = read_stored(path)
    # No labelling tool declares entities, and a few of them can expand to gigabytes. UTF-16 adds the zeros.
    if b"<!ENTITY" in data.replace(b"\0", b""):
        raise InputError(
            f"{path} declares XML entities, which apmeter doesn't expand. Remove them.", "too-large"
        )
    # An editor that saves as UTF-16 leaves the declaration as it was.
    parser = XMLParser(encoding="utf-16" if data.startswith(UTF16_MARKS) else None)
    try:
        parser.feed(data.lstrip())
        return parser.close()
    except (ParseError, ValueError, LookupError) as error:
        raise InputError(
            f"{path} is not valid XML: {error}. If it is cut short, copy it again; it must be UTF-8.",
            "bad-xml",
        ) from None


def is_true(text: str | None) -> bool:
    return text is not None and text.strip().lower() in ("1", "1.0", "true", "yes")


def number(text: str | None) -> float:
    """Tools that follow the locale write a decimal comma."""
    if text is None:
        raise ValueError("a number is missing")
    return float(text.replace(",", "."))
