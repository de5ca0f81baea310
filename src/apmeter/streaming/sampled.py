"""Notices where only some of the images are at hand."""

from apmeter.analysis.checks import review
from apmeter.analysis.checks.record_notices import record_notices
from apmeter.base.phrases import counted
from apmeter.data.columns import Scene
from apmeter.engine.match_table import MatchTable
from apmeter.errors import Notice
from apmeter.protocols.rules import Protocol

TRUE_OF_A_PART = ("over-cap", "scores-cut", "equal-scores", "cap-differs")
"""Other notices about a match table, such as a class without truth, may hold for a part and not the whole."""


def sampled_notices(scene: Scene, protocol: Protocol, table: MatchTable | None = None) -> list[Notice]:
    found = list(record_notices(scene, protocol, every_record=False))
    if table is not None:
        found += [notice for notice in review(table) if notice.code in TRUE_OF_A_PART]
    scope = f"(This check looked at {counted(len(scene.images), 'image')}.)"
    return [Notice(notice.code, f"{notice.message} {scope}") for notice in found]
