"""Hosts one trial in its tool's environment: reads step numbers, answers with lines of JSON."""

import json
import os
import sys
from contextlib import ExitStack
from importlib import import_module
from importlib.metadata import version
from pathlib import Path

from benchmarks.trial import Trial


def main(module: str, scenario: str, folder: str, inputs: str) -> None:
    # Tools print, so answers get the real standard output to themselves.
    answers = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)
    kind: type[Trial] = getattr(import_module(module), scenario.title().replace("_", ""))
    with answers, ExitStack() as cleanup:
        trial = kind(Path(folder), Path(inputs), cleanup)
        trial.set_up()
        print(json.dumps({name: version(name) for name in trial.packages}), file=answers)
        for step in map(int, sys.stdin):
            trial.prepare(step)
            os.sync()  # or this tool's fsync could wait for what another left unwritten
            seconds = trial.measure(step)
            print(json.dumps({"seconds": seconds, "digest": trial.digest()}), file=answers)


if __name__ == "__main__":
    main(*sys.argv[1:])
