"""Every notice about input that could be scored."""

from collections import Counter
from dataclasses import replace
from itertools import chain

from apmeter.base.phrases import counted
from apmeter.checks.benchmark_hint import benchmark_hint
from apmeter.checks.record_notices import record_notices
from apmeter.checks.table_notices import table_notices
from apmeter.data.columns import Scene
from apmeter.engine.match_table import MatchTable
from apmeter.errors import Notice
from apmeter.protocols.rules import Protocol


def review(
    table: MatchTable,
    scene: Scene | None = None,
    *,
    default_protocol: bool = False,
    every_record: bool = False,
    threads: int = 1,
) -> tuple[Notice, ...]:
    """What limits the figure, or may surprise.

    Args:
        table: The matches.
        scene: The shapes behind them, if they were kept.
        default_protocol: The user named no protocol, and may have meant another.
        every_record: Count faulty predictions exactly, however many there are to look through.
    """
    notices = list(table_notices(table, scene, threads))
    if scene is not None:
        notices += record_notices(scene, table.protocol, every_record)
        uses_regions = table.protocol.paint_regions or table.protocol.truth_first
        if scene.truth.region is not None and not uses_regions and scene.truth.region.any():
            message = (
                f"The truth has {counted(int(scene.truth.region.sum()), 'ignore region')} without a class. "
                f"They play no part under the {table.protocol.name} rules, so a detection inside one is "
                f"wrong. The {'visdrone' if scene.truth.alpha is None else 'kitti'} rules take it out."
            )
            notices.append(Notice("regions-unused", message))
        if default_protocol:
            notices += benchmark_hint(scene.truth)
    return tuple(notices)


TRUE_OF_A_PART = ("over-cap", "cap-differs")
LIKELY_OF_A_PART = ("scores-cut", "equal-scores")
"""Other notices about a match table, such as a class without truth, may hold for a part and not the whole."""


def sampled_notices(scene: Scene, protocol: Protocol, table: MatchTable | None = None) -> list[Notice]:
    """Where only some of the images are at hand."""
    found = list(record_notices(scene, protocol, every_record=False))
    if table is not None:
        found += [each for each in review(table) if each.code in TRUE_OF_A_PART + LIKELY_OF_A_PART]
    scope = f"(This check looked at {counted(len(scene.images), 'image')}.)"
    return [replace(notice, message=f"{notice.message} {scope}") for notice in found]


def of_a_part(notices: tuple[Notice, ...], part: MatchTable) -> tuple[Notice, ...]:
    """The whole's, but for those about KITTI's cuts, which go by the part's own objects and detections."""
    if not part.protocol.integration.at_hits:
        return notices
    from apmeter.checks.cut_notices import CUT_CODES, cut_notices

    return (*(notice for notice in notices if notice.code not in CUT_CODES), *cut_notices(part))


def of_the_whole(parts: list[list[Notice]]) -> list[Notice]:
    """The first of each code, from the notices of all of an input's parts."""
    first = {notice.code: notice for notice in reversed(list(chain(*parts)))}
    counts = Counter(notice.code for part in parts for notice in part)
    return [
        notice
        for code, notice in first.items()
        if code not in LIKELY_OF_A_PART or 2 * counts[code] > len(parts)
    ]
