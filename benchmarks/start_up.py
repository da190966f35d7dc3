"""Times client verbs as whole processes, from start to exit, against a running server."""

import argparse
import os
import subprocess
import sys
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks.server import Api, serving
from benchmarks.trial import BenchmarkFailed

PROGRAM = str(Path(sys.executable).with_name("sluicegate"))
TARGET_SECONDS = 0.3
# What each verb must print, so that a quick failure cannot pass for a quick answer.
VERBS = {
    ("ls",): "orders",
    ("get", "orders"): "rows: 2",
    ("status",): "State",
    ("query", "SELECT sum(amount) FROM orders"): "4242",
    ("connectors", "-o", "json"): "postgresql",
}


def environment_for(api: Api, scope: str) -> dict[str, str]:
    return os.environ | {
        "SLUICEGATE_URL": "http://{}:{}".format(*api.address),
        "SLUICEGATE_KEY": api.call("create_key", name="timing", scope=scope)["key"],
    }


def seconds_of(command: list[str], environment: dict[str, str], expected: str) -> float:
    started = time.perf_counter()
    ended = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    seconds = time.perf_counter() - started
    if ended.returncode or expected not in ended.stdout:
        raise BenchmarkFailed(f"{command} printed: {ended.stdout}{ended.stderr}")
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.start_up", description=__doc__)
    parser.add_argument("--repeats", type=int, default=21, metavar="N")
    repeats = parser.parse_args().repeats
    with TemporaryDirectory() as folder, serving(Path(folder, "data")) as api:
        (orders := Path(folder, "orders.csv")).write_text("id,amount\n1,4200\n2,42\n")
        api.upload(orders, dataset="orders")
        environment = environment_for(api, "read")
        print(f"| Command | Median | Slowest | Under {TARGET_SECONDS} s |\n|---|---|---|---|")
        for words, expected in VERBS.items():
            _, *samples = (
                seconds_of([PROGRAM, *words], environment, expected) for _ in range(repeats + 1)
            )
            verdict = "yes" if (middle := median(samples)) < TARGET_SECONDS else "NO"
            print(f"| `{' '.join(words)}` | {middle:.3f} s | {max(samples):.3f} s | {verdict} |")


if __name__ == "__main__":
    main()
