"""Every notice about input that could be scored."""

from apmeter.analysis.checks.benchmark_hint import benchmark_hint
from apmeter.analysis.checks.record_notices import record_notices
from apmeter.analysis.checks.table_notices import table_notices
from apmeter.data.columns import Scene
from apmeter.engine.match_table import MatchTable
from apmeter.errors import Notice


def review(
    table: MatchTable,
    scene: Scene | None = None,
    *,
    default_protocol: bool = False,
    every_record: bool = False,
) -> tuple[Notice, ...]:
    """What limits the figure, or may surprise.

    Args:
        table: The matches.
        scene: The shapes behind them, if they were kept.
        default_protocol: The user named no protocol, and may have meant another.
        every_record: Count faulty predictions exactly, however many there are to look through.
    """
    notices = list(table_notices(table))
    if scene is not None:
        notices += record_notices(scene, table.protocol, every_record)
        if default_protocol:
            notices += benchmark_hint(scene.truth)
    return tuple(notices)
