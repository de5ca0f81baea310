"""Time apmeter and its peers on generated workloads, and check that their figures agree. Linux only."""

import argparse
import json
import os
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from benchmarks import report
from benchmarks.cases import Case, discover_suites, select_cases
from benchmarks.runner import HERE, Limits, Rounds, compile_sources, faults, run_tools


def make_parser(suites: Mapping[str, Sequence[Case]]) -> argparse.ArgumentParser:
    listing = [
        f"suite {suite}:\n" + "".join(f"  {case.name:<20}  {case.about}\n" for case in cases)
        for suite, cases in suites.items()
    ]
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks",
        description=__doc__,
        epilog="\n".join(listing),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("names", nargs="*", default=["standard"], metavar="CASE", help="cases, suites or all (standard)")
    add("--tools", help="only these, by commas; +pycocotools adds a tool that runs on request")
    add("--threads", type=int, default=len(os.sched_getaffinity(0)), help="cores for each tool (all)")
    add("--repeats", type=int, default=5, help="runs of each tool, of which the median counts (5)")
    add("--pause", type=float, default=0.3, metavar="SECONDS", help="before each run (0.3)")
    add("--seed", type=int, action="append", help="of the workloads; given again, the runs take turns (0)")
    add("--scale", type=float, default=1, help="multiplies each workload's size (1)")
    add(
        "--data", type=Path, default=HERE.parent / "build/workloads", help="keeps workloads (build/workloads)"
    )
    add("--folder", type=Path, help="run one case on this folder's files, laid out as its workload is")
    add("--generate-only", action="store_true", help="write the workloads and print their folders")
    add("--timeout", type=float, default=300, metavar="SECONDS", help="stops a run (300)")
    add("--memory-cap", type=float, default=12_000, metavar="MB", help="stops a run (12000)")
    add("--json", type=Path, metavar="FILE", help="save every run's measurements and figures")
    return parser


def wanted_tools(cases: Sequence[Case], request: str | None) -> set[str]:
    usual = {tool.name for case in cases for tool in case.tools if not tool.on_request}
    if request is None:
        return usual
    return set(request.removeprefix("+").split(",")) | (usual if request.startswith("+") else set())


def prepared_folders(case: Case, args: argparse.Namespace) -> list[Path]:
    if args.folder:
        return [Path(args.folder).resolve()]
    folders = [case.workload.folder(args.data.resolve(), seed, args.scale) for seed in args.seed]
    for seed, folder in zip(args.seed, folders, strict=True):
        case.workload.generate(folder, seed, args.scale)
    return folders


def run_cases(cases: Sequence[Case], tool_names: set[str], args: argparse.Namespace) -> list[report.Result]:
    """Print each case's table as soon as it is known."""
    machine = report.describe_machine(tool_names)
    source = f"Files of {args.folder}" if args.folder else f"Seeds {args.seed}, scale {args.scale:g}"
    setting = f"{machine}. {source}, median of {args.repeats}."
    print(setting, end="\n\n", flush=True)
    results = []
    for case in cases:
        jobs = [case.job(folder, args.threads) for folder in prepared_folders(case, args)]
        tools = [tool for tool in case.tools if tool.name in tool_names]
        outcomes = run_tools(
            tools, jobs, Rounds(args.repeats, args.pause), Limits(args.timeout, args.memory_cap)
        )
        results.append(report.Result(case, jobs[0].threads, outcomes))
        print(report.case_table(results[-1]), flush=True)
        if args.json:
            measured = {result.case.name: report.as_data(result) for result in results}
            args.json.write_text(json.dumps({"setting": setting, "cases": measured}, indent=1))
    return results


def main(argv: Sequence[str] | None = None) -> int:
    suites = discover_suites()
    parser = make_parser(suites)
    args = parser.parse_intermixed_args(argv)
    args.seed = args.seed or [0]
    try:
        cases = select_cases(args.names, suites)
    except KeyError as name:
        parser.error(f"no case or suite is named {name}; --help lists them")
    tool_names = wanted_tools(cases, args.tools)
    offered = {tool.name for case in cases for tool in case.tools}
    if unknown := tool_names - offered:
        parser.error(f"no tool named {min(unknown)} here; choose from {', '.join(sorted(offered))}")
    if min(args.threads, args.repeats, args.scale) <= 0:
        parser.error("--threads, --repeats and --scale must be above 0")
    if args.folder and len(cases) > 1:
        parser.error("--folder takes one case")

    if args.generate_only:
        print(*dict.fromkeys(folder for case in cases for folder in prepared_folders(case, args)), sep="\n")
        return 0
    compile_sources()
    results = run_cases(cases, tool_names, args)
    print(report.ratio_table(results), report.growth_table(results), sep="\n", end="")
    found = [f"{case.name}: {fault}" for case, _, outcomes in results for fault in faults(outcomes)]
    for fault in found:
        print(f"FAILED {fault}", file=sys.stderr)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
