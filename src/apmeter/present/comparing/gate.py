"""A gate's checks, for a terminal, a pull request and JSON."""

import math
from typing import Any

from apmeter.analysis.gate import Gate, GateCheck
from apmeter.base.phrases import counted
from apmeter.present.blocks import Cell, TextTable, printable, show
from apmeter.present.shown import Shown

MOST_CHECKS_SHOWN = 30


class ShownGate(Gate, Shown):
    """Whether the result `passed`, and the `checks`. It is true if it passed."""

    def failures(self) -> list[str]:
        return [
            printable(f"{self.evaluation.protocol.name} {check.figure} {_fault(check)}")
            for check in self.checks
            if not check.passed
        ]

    def blocks(self) -> list[str | TextTable]:
        rows: list[list[Cell]] = [
            [
                check.figure,
                check.value,
                check.baseline,
                None if check.baseline is None else check.value - check.baseline,
                check.limit,
                "passed" if check.passed else "FAILED",
            ]
            for check in sorted(self.checks, key=lambda check: check.passed)
        ]
        header = ("Figure", "Value", "Baseline", "Change", "Limit", "Check")
        rest, failed = len(rows) - MOST_CHECKS_SHOWN, len(self.failures())
        outcome = f"failed {failed:,} of" if failed else "passed"
        return [
            TextTable(header, rows, name="gate", most=MOST_CHECKS_SHOWN),
            f"... and {counted(rest, 'more check')}: see --json or --table gate." * (rest > 0),
            printable(
                f"The gate for {self.evaluation.protocol.name} {outcome} {counted(len(rows), 'check')}."
            ),
        ]

    def _data(self) -> dict[str, Any]:
        checks = [vars(check) | {"passed": check.passed} for check in self.checks]
        return {"passed": self.passed, "checks": checks}


def _fault(check: GateCheck) -> str:
    if math.isnan(check.value) or math.isnan(check.limit):
        return "is undefined" + " in the baseline" * (not math.isnan(check.value))
    side = "over" if check.lower_is_better else "under"
    since = "" if check.baseline is None else f"; the baseline has {show(check.baseline, 6)}"
    return f"is {show(check.value, 6)}, {side} {check.limit:.6g}{since}"
