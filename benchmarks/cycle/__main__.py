"""Times one propose, persist, confirm, reply cycle with an instant model, beside three peers."""

import argparse
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks.contestant import SLUICEGATE, Contestant
from benchmarks.cycle.trial import CYCLES_PER_STEP, HISTORIES, description_after
from benchmarks.environments import PEERS_FOLDER, programs
from benchmarks.trial import BenchmarkFailed, Seconds

PEERS = ("langgraph", "pydantic_ai", "openai_agents")
LESS_DURABLE = "langgraph_exit"  # shown, but not a rival
TARGET = 0.5
_WARM_UP_STEPS = 2
_NO_TELEMETRY = {
    "DO_NOT_TRACK": "1",
    "LANGSMITH_TRACING": "false",
    "LANGCHAIN_TRACING_V2": "false",
    "OPENAI_AGENTS_DISABLE_TRACING": "1",
    "OTEL_SDK_DISABLED": "true",
    "PYDANTIC_AI_NO_BANNER": "1",
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.cycle", description=__doc__)
    parser.add_argument("--repeats", type=int, default=21, metavar="N", help="by default, 21")
    if (repeats := parser.parse_args().repeats) < 1:
        parser.error("--repeats must be at least 1")
    try:
        print(_measure(repeats))
    except BenchmarkFailed as failure:
        sys.exit(str(failure))


def _measure(repeats: int) -> str:
    samples: dict[str, list[Seconds]] = {tool: [] for tool in (SLUICEGATE, *PEERS, LESS_DURABLE)}
    PEERS_FOLDER.mkdir(exist_ok=True)
    with ExitStack() as stack:
        # The system's temporary folder may be in memory, where durable writes cost nothing.
        folder = Path(stack.enter_context(TemporaryDirectory(prefix="run-", dir=PEERS_FOLDER)))
        contestants = [stack.enter_context(_started(tool, folder / tool)) for tool in samples]
        for step in range(_WARM_UP_STEPS + repeats):
            first = step % len(contestants)
            for contestant in contestants[first:] + contestants[:first]:
                seconds, stored = contestant.take(step)
                if stored != description_after(step):
                    raise BenchmarkFailed(f"After step {step}, {contestant.tool} holds {stored}.")
                if step >= _WARM_UP_STEPS:
                    samples[contestant.tool].append(seconds)
    versions = {" ".join(pair): None for each in contestants for pair in each.versions.items()}
    return (
        f"{_table(samples)}\n\nMedians of {repeats} rounds, each the median of {CYCLES_PER_STEP} "
        f"cycles. Every cycle's result was checked. {LESS_DURABLE} does not store a message "
        f"before the model is asked, so it is not a rival.\n\nVersions: {', '.join(versions)}."
    )


def _table(samples: dict[str, list[Seconds]]) -> str:
    header = ["Earlier messages", *samples, "Of the fastest peer's time", "Target", "Met"]
    rows = [header, ["---"] * len(header)]
    for history in map(str, HISTORIES):
        times = {tool: median(each[history] for each in found) for tool, found in samples.items()}
        share = times[SLUICEGATE] / min(times[peer] for peer in PEERS)
        shown = [f"{seconds * 1000:.2f} ms" for seconds in times.values()]
        rows.append(
            [history, *shown, f"{share:.2f}", str(TARGET), "no" if share > TARGET else "yes"]
        )
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


@contextmanager
def _started(tool: str, folder: Path) -> Iterator[Contestant]:
    """None of the caller's environment is passed on, so no key or tracing setting is."""
    folder.mkdir()
    log = folder / "output.log"
    python = (
        sys.executable if tool == SLUICEGATE else programs(tool.removesuffix("_exit")) / "python"
    )
    with (
        log.open("w") as output,
        subprocess.Popen(
            [
                python,
                "-m",
                "benchmarks.worker",
                f"benchmarks.cycle.{tool}",
                "cycle",
                folder,
                folder,
            ],
            cwd=folder,
            env={"PATH": os.defpath, "PYTHONPATH": str(Path(__file__).parents[2]), **_NO_TELEMETRY},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=output,
            text=True,
        ) as process,
    ):
        yield Contestant(tool, process, log)


if __name__ == "__main__":
    main()
