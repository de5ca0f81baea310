"""The settings files of YOLO data sets: Ultralytics' YAML and Darknet's `key = value` lines."""

import os
from collections.abc import Callable
from typing import Any

from apmeter.errors import InputError
from apmeter.join.file_names import DEEPEST
from apmeter.parsing.files import exists, read_text, suffix_of
from apmeter.spelling import option

SETTINGS_SUFFIXES = (".yaml", ".yml", ".data")
LONGEST_YAML = 1_000_000
DEEPEST_YAML = 20
MOST_ALIASES = 100


def read_settings(path: str) -> dict[str, Any]:
    """Every value is text, or a list or dict of it: a class called `no` or `007` keeps its name."""
    text = read_text(path)
    if suffix_of(path) == ".data":
        pairs = (line.partition("=") for line in text.splitlines() if not line.lstrip().startswith("#"))
        return {key.strip(): value.strip() for key, equals, value in pairs if equals}
    settings = _parse_yaml(text, path)
    if not isinstance(settings, dict):
        raise InputError(f"{path} must hold keys such as `val` and `names`.", "bad-yaml")
    return settings


def relocate(home: str, written: str, is_there: Callable[[str], bool] = exists) -> str | None:
    """A path that was written for another working folder or machine: its longest end that is under `home`."""
    written = written.replace("\\", "/")
    parts = written.split("/")[-DEEPEST:]
    ends = (written, *("/".join(parts[start:]) for start in range(len(parts))))
    return next(filter(is_there, (os.path.normpath(os.path.join(home, end)) for end in ends if end)), None)


def _parse_yaml(text: str, path: str) -> object:
    import yaml

    too_large = InputError(
        f"{path} is past the limits for YAML: {LONGEST_YAML:,} characters, {DEEPEST_YAML} levels and "
        f"{MOST_ALIASES} aliases. Put a very long class list in a text file, and pass {option('classes')}.",
        "too-large",
    )
    if len(text) > LONGEST_YAML:
        raise too_large
    loader = yaml.CBaseLoader if yaml.__with_libyaml__ else yaml.BaseLoader
    depth = aliases = 0
    try:
        for event in yaml.parse(text, loader):
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
            aliases += isinstance(event, yaml.AliasEvent)
            if depth > DEEPEST_YAML or aliases > MOST_ALIASES:
                raise too_large
        return yaml.load(text, loader)
    except yaml.YAMLError as error:
        raise InputError(f"{path} is not valid YAML: {' '.join(str(error).split())}", "bad-yaml") from None
