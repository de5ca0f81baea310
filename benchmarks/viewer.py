"""How soon `apmeter view` is up, how fast it answers, and what browsing does to its memory.

python -m benchmarks.viewer TRUTH PREDICTIONS [--rounds 200] [more arguments of apmeter view]
"""

import argparse
import json
import random
import re
import statistics
import subprocess
import sys
import time
from collections import defaultdict
from typing import Any
from urllib.parse import urlencode
from urllib.request import ProxyHandler, build_opener

SECTIONS = ("counts", "errors", "confusion", "slices", "missing_labels", "worst_images")
"""With the examples, what the page asks again when the score moves."""


def resident_megabytes(process: int) -> float:
    return int(subprocess.check_output(["ps", "-o", "rss=", "-p", str(process)])) / 1024


def browse(address: str, process: int, rounds: int, start: float) -> None:
    opener, seconds = build_opener(ProxyHandler({})), defaultdict(list)

    def get(path: str) -> bytes:
        with opener.open(address + path) as response:
            return bytes(response.read())

    def ask(topic: str, step: str = "", **words: object) -> Any:
        before = time.perf_counter()
        answer = json.loads(get(f"ask/{topic}?{urlencode(words)}"))
        seconds[step].append(time.perf_counter() - before)
        assert "refusal" not in answer, answer
        return answer

    get("")
    overview = ask("overview")
    ask("examples")
    print(f"first examples after {time.perf_counter() - start:.2f} s")
    for topic in SECTIONS:
        ask(topic)
    print(f"whole page after {time.perf_counter() - start:.2f} s")

    rng, memory = random.Random(0), []
    for turn in range(rounds):
        score, label = round(rng.uniform(*overview["score_range"]), 3), rng.choice(overview["labels"])
        ask("examples", "examples at a new score", score=score)
        for topic in SECTIONS:
            ask(topic, f"{topic} at a new score", score=score)
        ask("curve", "another class's curve", curve=label)
        words = {"score": score, "class": label, "kind": rng.choice(list(overview["kinds"]))}
        for place, tile in enumerate(ask("examples", "examples by class and kind", **words)["tiles"]):
            if not place:
                ask("opened", "an opened picture", score=score, focus=tile["shapes"][0]["id"])
            if tile["close_up"]:
                get(tile["close_up"])
        if (turn + 1) % max(rounds // 5, 1) == 0:
            memory.append(f"{resident_megabytes(process):.0f}")
    for step, times in seconds.items():
        if step:
            print(f"{step}: median {statistics.median(times):.3f} s, slowest {max(times):.3f} s")
    print(f"resident MB after each fifth of {rounds} rounds: {', '.join(memory)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--rounds", type=int, default=200)
    own, passed_on = parser.parse_known_args()
    start = time.perf_counter()
    command = [sys.executable, "-m", "apmeter", "view", *passed_on, "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            lines = (re.match(r"Open (\S+)", line) for line in server.stdout or ())
            found = next(filter(None, lines), None) or sys.exit("apmeter view didn't start")
            print(f"address after {time.perf_counter() - start:.2f} s")
            browse(found[1], server.pid, own.rounds, start)
        finally:
            server.terminate()


if __name__ == "__main__":
    main()
