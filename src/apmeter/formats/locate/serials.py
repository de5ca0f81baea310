"""Numbered shards, and the gaps between their numbers."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice
from math import gcd

from apmeter.base.phrases import counted, examples
from apmeter.errors import InputError
from apmeter.parsing.files import exists, suffix_of
from apmeter.spelling import option

UUID = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|[0-9a-f]{16,}"
SERIAL_NUMBER = rf"{UUID}|\d+"
RUN_NUMBER = r"(?i)(?:epoch|step|iter|ckpt|checkpoint|run|seed|fold|model|exp|version|(?<![a-z])v)[-_=]?\d+"
SHARD_WORD = r"(?i)(?<![a-z])(part|partition|shard|rank|chunk|batch|worker|gpu|proc|node|block|piece)[-_.=]?"
OF_TOTAL = r"(?i)(\d{1,9})[-_. ]?of[-_. ]?(\d{1,9})"
FROM_ZERO = r"(?i)rank[-_.=]?\d|part-\d{5}"
OWN_NUMBER = (
    r"(?i)(im|img|image|pic|picture|photo|frame|class|category|cls"
    r"|video|vid|seq|sequence|clip|scene|cam|camera)[-_.=]?$"
)
"""Such a number is an id, and ids have gaps."""


def are_parts(files: list[str]) -> bool:
    """Unlike train.json and val.json, val2014.json and val2017.json, or the results of several epochs."""
    names = [os.path.basename(file) for file in files]
    if len({re.sub(SERIAL_NUMBER, "", name) for name in names}) != 1:
        return False
    if len({tuple(re.findall(RUN_NUMBER, file)) for file in files}) != 1:
        return False
    is_counted = any(number.lstrip("0") in ("", "1") for name in names for number in re.findall(r"\d+", name))
    return is_counted or suffix_of(names[0]) == ".parquet"


def refuse_gaps(paths: Sequence[str], are_chosen: bool) -> None:
    """Files that the user chose one by one need follow each other only if they are named as shards."""
    for missing, count, example in _gaps(paths):
        if are_chosen and not (
            re.search(SHARD_WORD + r"\d", name := os.path.basename(example)) or re.search(OF_TOTAL, name)
        ):
            continue
        raise InputError(
            f"The shards named like {example} lack {counted(count, 'number')}: {examples(missing, 5)}. "
            f"Restore those files. If they would hold nothing, pass {option('as_is', True)}.",
            "missing-shard",
        )


def _gaps(paths: Sequence[str]) -> Iterator[tuple[list[int], int, str]]:
    series: dict[tuple[str, str], list[str]] = defaultdict(list)
    for path in paths:
        folder, name = os.path.split(path)
        total = re.search(OF_TOTAL, name)
        series[("", total[2]) if total else (folder, re.sub(SERIAL_NUMBER, "0", name))].append(path)
    for own in series.values():
        numbers, expected = _numbering(own)
        if (count := len(expected) - sum(number in expected for number in numbers)) > 0:
            yield list(islice((each for each in expected if each not in numbers), 6)), count, own[0]


def _numbering(paths: Sequence[str]) -> tuple[set[int], range]:
    """The numbers that one series of files has, and those that it should have."""
    folder, names = os.path.dirname(paths[0]), [re.sub(UUID, "", os.path.basename(path)) for path in paths]
    if totals := [found for name in names if (found := re.search(OF_TOTAL, name))]:
        numbers, total = {int(found[1]) for found in totals}, int(totals[0][2])
        # The second number is a count, but some write the last index there.
        return numbers, range(total) if 0 in numbers or total not in numbers else range(1, total + 1)
    columns = zip(*(re.finditer(r"\d+", name) for name in names), strict=False)
    varied = [column for column in columns if len({found[0] for found in column}) > 1]
    # Spark writes no file for an empty partition, and says when it has written them all.
    is_sparse = "=" in os.path.basename(folder) or (
        names[0] != os.path.basename(paths[0]) and exists(os.path.join(folder, "_SUCCESS"))
    )
    if len(varied) != 1 or is_sparse or len({tuple(re.findall(RUN_NUMBER, name)) for name in names}) > 1:
        return set(), range(0)
    numbers, before = {int(found[0]) for found in varied[0]}, names[0][: varied[0][0].start()]
    first, last = min(numbers), max(numbers)
    step = gcd(*(number - first for number in numbers))
    step = step if step >= 8 else 1  # Each may be named after its first row or image.
    if re.search(SHARD_WORD + "$", before) and last < 1_000_000 * step:
        return numbers, range(
            0 if re.search(FROM_ZERO, names[0]) else first % step if step > 1 else min(first, 1),
            last + 1,
            step,
        )
    is_dense = first <= 1 and (last - first) // step < 2 * len(numbers) and not re.search(OWN_NUMBER, before)
    return numbers, range(first, last + 1, step) if is_dense else range(0)
