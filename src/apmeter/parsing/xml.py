"""Parses XML, without entities."""

import re
from xml.etree.ElementTree import Element, ParseError, XMLParser

from apmeter.errors import InputError
from apmeter.parsing.files import decoded, given_encoding, read_stored

DECLARATION = re.compile(rb"""\s*+<\?xml[^>]{0,99}?encoding\s*=\s*["']([\w.:-]{1,40})""")
MEANT = {"gb2312": "gbk", "utf-16": "utf-8"}
"""Windows writes GBK under the older name. A declaration that can be read as ASCII is not in UTF-16."""


def read_xml(path: str) -> Element:
    parser = XMLParser()
    try:
        text = _text_of(read_stored(path), path)
        # No labelling tool declares entities, and a few of them can expand to gigabytes.
        if "<!ENTITY" in text.replace("\0", ""):
            raise InputError(
                f"{path} declares XML entities, which apmeter doesn't expand. Remove them.", "too-large"
            )
        parser.feed(text.lstrip())
        return parser.close()
    except InputError:
        raise
    except (ParseError, ValueError, LookupError) as error:
        raise InputError(
            f"{path} is not valid XML: {error}. If it is cut short, copy it again.", "bad-xml"
        ) from None


def _text_of(data: bytes, path: str) -> str:
    if data.isascii() and b"\0" not in data:
        return data.decode()
    if not (declared := DECLARATION.match(data)):
        return decoded(data, path, given_encoding())
    name = declared[1].decode().lower()
    remedy = "Its first line declares that encoding. Correct the declaration, or save the file as it says."
    return decoded(data, path, MEANT.get(name, name), remedy)


def is_true(text: str | None) -> bool:
    return text is not None and text.strip().lower() in ("1", "1.0", "true", "yes")


def number(text: str | None) -> float:
    """Tools that follow the locale write a decimal comma."""
    if text is None:
        raise ValueError("a number is missing")
    return float(text.replace(",", "."))
