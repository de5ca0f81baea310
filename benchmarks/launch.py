"""Run one command under limits and record its wall time and peak memory. Linux only.

    python -I -S launch.py REPORT CORES SECONDS MEGABYTES COMMAND...

A child's `ru_maxrss` starts from its parent's size. This parent is a bare interpreter, smaller than any
tool, so the figure is the tool's own high-water mark.
"""

import os
import signal
import sys
import time

WATCH_INTERVAL = 0.1


def resident_megabytes(pid: int) -> float:
    with open(f"/proc/{pid}/statm") as statm:
        return int(statm.read().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 1e6


def main(report: str, cores: str, seconds: str, megabytes: str, *command: str) -> None:
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: int(cores)])
    stopped = ""
    start = time.perf_counter()
    pid = os.posix_spawn(command[0], command, os.environ)

    def watch(*_: object) -> None:
        # Resident memory, since a limit on address space would punish allocators that only reserve it.
        nonlocal stopped
        if time.perf_counter() - start > float(seconds):
            stopped = f"over the time limit of {seconds} s"
        elif resident_megabytes(pid) > float(megabytes):
            stopped = f"over the memory cap of {megabytes} MB"
        if stopped:
            os.kill(pid, signal.SIGKILL)

    signal.signal(signal.SIGALRM, watch)
    signal.setitimer(signal.ITIMER_REAL, WATCH_INTERVAL, WATCH_INTERVAL)
    os.waitid(os.P_PID, pid, os.WEXITED | os.WNOWAIT)  # the pid stays valid until the watch is off
    elapsed = time.perf_counter() - start
    signal.signal(signal.SIGALRM, signal.SIG_IGN)
    _, status, usage = os.wait4(pid, 0)
    with open(report, "w") as file:
        print(
            elapsed,
            usage.ru_maxrss * 1024 / 1e6,
            os.waitstatus_to_exitcode(status),
            stopped,
            sep="\n",
            file=file,
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
