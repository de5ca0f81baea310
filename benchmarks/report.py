"""Outcomes as Markdown tables, and as plain data for a JSON file."""

import os
import platform
import textwrap
from collections.abc import Iterable, Sequence
from importlib import metadata
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.cases import Case
from benchmarks.runner import Cost, Outcome, disagreement, finished

LEGEND = (
    "Speed is the fastest peer's time over apmeter's. Memory is apmeter's peak over the leanest peer's. "
    "Inside is from the inputs to the summary, without start-up."
)


class Result(NamedTuple):
    case: Case
    threads: int
    outcomes: list[Outcome]


def describe_machine(tool_names: Iterable[str]) -> str:
    models = [
        line for line in Path("/proc/cpuinfo").read_text().splitlines() if line.startswith("model name")
    ]
    processor = models[0].partition(": ")[2] if models else platform.machine()
    installed = {package.name: package.version for package in metadata.distributions()}
    versions = [f"{name} {installed[name]}" for name in sorted({"numpy", *tool_names} & set(installed))]
    cores = len(os.sched_getaffinity(0))
    return ", ".join([processor, f"{cores} cores", f"Python {platform.python_version()}", *versions])


def case_table(result: Result) -> str:
    rows = [
        [outcome.tool.name, "", "", "", "failed: " + textwrap.shorten(outcome.failure, 120)]
        if outcome.failure
        else [outcome.tool.name, *_costs(outcome.typical), _agreement(outcome, result.outcomes)]
        for outcome in result.outcomes
    ]
    table = markdown_table(["Tool", "Inside", "Whole process", "Peak memory", "Figures"], rows)
    return f"### {result.case.name}\n\n{result.case.about}. Threads: {result.threads}.\n\n{table}"


def ratio_table(results: Sequence[Result]) -> str:
    header = ["Case", "Inside", "Speed", "Whole process", "Speed", "Peak memory", "Memory", "Fastest peer"]
    rows = []
    for case, _, outcomes in results:
        for ours in (outcome for outcome in outcomes if outcome.tool.role == "ours"):
            name = case.name if ours.tool.name == "apmeter" else f"{case.name}: {ours.tool.name}"
            rows.append([name, *_against_peers(ours, finished(outcomes, "peer"))])
    return f"### apmeter against the best peer\n\n{LEGEND}\n\n{markdown_table(header, rows)}"


def growth_table(results: Sequence[Result]) -> str:
    """Empty unless some case is a larger version of another."""
    typical = {
        (case.name, outcome.tool.name): outcome.typical
        for case, _, outcomes in results
        for outcome in outcomes
        if not outcome.failure
    }
    smaller = {case.name: case.grown_from.name for case, _, _ in results if case.grown_from}
    rows = [
        [f"{name} over {smaller[name]}", tool, *(f"{a / b:.1f}×" for a, b in zip(cost, base, strict=True))]
        for (name, tool), cost in typical.items()
        if (base := typical.get((smaller.get(name, ""), tool)))
    ]
    header = ["Cases", "Tool", "Inside", "Whole process", "Peak memory"]
    return f"### Growth\n\n{markdown_table(header, rows)}" if rows else ""


def as_data(result: Result) -> dict[str, Any]:
    tools = {
        outcome.tool.name: {
            "runs": [cost._asdict() for cost in outcome.costs],
            "figures": outcome.figures,
            "failure": outcome.failure or None,
        }
        for outcome in result.outcomes
    }
    return {"about": result.case.about, "threads": result.threads, "tools": tools}


def _against_peers(ours: Outcome, peers: Sequence[Outcome]) -> list[str]:
    if ours.failure:
        return ["failed", *[""] * 6]
    inside, whole, memory = _costs(ours.typical)
    if not peers:
        return [inside, "", whole, "", memory, "", "none finished"]
    rival = Cost.least(peer.typical for peer in peers)
    fastest = min(peers, key=lambda peer: peer.typical.inside)
    return [
        *(inside, f"{rival.inside / ours.typical.inside:.2f}×"),
        *(whole, f"{rival.whole / ours.typical.whole:.2f}×"),
        *(memory, f"{ours.typical.megabytes / rival.megabytes:.2f}"),
        f"{fastest.tool.name}, {rival.inside:.3f} s",
    ]


def _costs(cost: Cost) -> list[str]:
    return [f"{cost.inside:.3f} s", f"{cost.whole:.3f} s", f"{cost.megabytes:.0f} MB"]


def _agreement(outcome: Outcome, outcomes: Sequence[Outcome]) -> str:
    gap = disagreement(outcome, outcomes)
    if gap is None:
        checked = any(disagreement(other, outcomes) is not None for other in outcomes)
        return f"{first[0]:.6f}{'' if checked else ', unchecked'}" if (first := outcome.figures[0]) else ""
    if gap > outcome.tool.tolerance:
        return f"DIFFER by {gap:.1e}"
    return f"within {gap:.0e}" if gap else "equal"


def markdown_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """Padded to read well in a terminal. The columns between the first and the last are set right."""
    cells = [[cell.replace("|", "\\|") for cell in row] for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:-1]), "-" * widths[-1]])
    padded = (
        [first.ljust(widths[0]), *map(str.rjust, middle, widths[1:]), last.ljust(widths[-1])]
        for first, *middle, last in cells
    )
    return "".join(f"| {' | '.join(row)} |\n" for row in padded)
