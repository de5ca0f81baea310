"""The steps from one protocol's figure to another's, as a table and as JSON."""

from itertools import islice
from typing import Any

from apmeter.analysis.rule_steps import NEGLIGIBLE, Step, Walk
from apmeter.base.phrases import counted
from apmeter.engine.figures import named_figures
from apmeter.present.blocks import Cell, TextTable, printable, show
from apmeter.present.shown import paragraph
from apmeter.present.summary import notice_lines
from apmeter.protocols.rules import Protocol
from apmeter.protocols.signature import signature

CLASSES_NAMED = 3
ORDER_MATTERS = (
    "Each change is measured on top of those before it. In another order the rules would split the gap "
    "differently; its total would be the same."
)


def figure_name(protocol: Protocol) -> str:
    """Such as "coco AP"."""
    return f"{protocol.name} {next(named_figures(protocol)).name}"


def signed(change: float) -> str:
    """A change with its sign. One too small for four decimals is still told from none at all."""
    if abs(change) <= NEGLIGIBLE:
        return "0"
    if abs(change) < 0.00005:
        return f"{change:+.0e}"
    return "+" * (change > 0) + show(change)


def largest_moves(step: Step, most: int) -> list[tuple[str, str]]:
    return [(name, signed(change)) for name, change in islice(step.classes.items(), most)]


def walk_blocks(walk: Walk) -> list[str | TextTable]:
    first, last = figure_name(walk.source), figure_name(walk.target)
    gap, steps = signed(walk.end - walk.start), counted(len(walk.steps), "step")
    title = f"From {first} {show(walk.start)} to {last} {show(walk.end)}: {gap} in {steps}"
    ending = [
        notice_lines(walk.notices),
        f"From: {printable(signature(walk.source))}\nTo: {printable(signature(walk.target))}",
    ]
    if not walk.steps:
        return [printable(title), "The two have the same rules for this figure.", *ending]
    changes = [signed(step.change) for step in walk.steps]
    width = max(map(len, [*changes, gap]))
    rows: list[list[Cell]] = [[None, first, None, None, None, walk.start]]
    rows += [
        [number, step.rule, step.old, step.new, change.rjust(width), step.after]
        for number, (step, change) in enumerate(zip(walk.steps, changes, strict=True), 1)
    ]
    rows.append([None, last, None, None, gap.rjust(width), walk.end])
    return [
        printable(title),
        TextTable(("Step", "Rule", "From", "To", "Change", "Figure"), rows),
        "\n".join(_explained(number, step) for number, step in enumerate(walk.steps, 1)),
        paragraph(ORDER_MATTERS) if len(walk.steps) > 1 else "",
        *ending,
    ]


def _explained(number: int, step: Step) -> str:
    lines = [step.sentence]
    if step.classes:
        moves = ", ".join(f"{name} {change}" for name, change in largest_moves(step, CLASSES_NAMED))
        most = ", most" * (len(step.classes) > CLASSES_NAMED)
        lines.append(f"Moves {counted(len(step.classes), 'class')}{most}: {moves}.")
    for verb, names in (("Brings into", step.classes_added), ("Takes out of", step.classes_removed)):
        if names:
            rest = f" and {len(names) - CLASSES_NAMED:,} more" * (len(names) > CLASSES_NAMED)
            lines.append(f"{verb} the mean: {', '.join(names[:CLASSES_NAMED])}{rest}.")
    return f"{number:>2}. " + "\n    ".join(map(printable, lines))


def walk_dict(walk: Walk) -> dict[str, Any]:
    """What `--json` writes."""
    ends = {"from": (walk.source, walk.start), "to": (walk.target, walk.end)}
    return {
        **{
            key: {"protocol": protocol.name, "map": figure, "signature": signature(protocol)}
            for key, (protocol, figure) in ends.items()
        },
        "steps": [
            {key: value for key, value in vars(step).items() if key != "protocol"} | {"change": step.change}
            for step in walk.steps
        ],
        "note": ORDER_MATTERS,
        "notices": [notice.to_dict() for notice in walk.notices],
    }
