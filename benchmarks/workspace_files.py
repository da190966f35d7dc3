"""Times `validate`, `apply`, `diff` and `export` as whole processes, on a chain of pipelines."""

import argparse
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks.server import serving
from benchmarks.start_up import PROGRAM, environment_for, seconds_of

PIPELINE = """kind: pipeline
name: p{number}
sources: [{{dataset: d{source}}}]
stages: [{{name: result, sql_file: p{number}.sql}}]
destination: {{dataset: d{number}}}
"""


def write_workspace(folder: Path, pipelines: int) -> None:
    folder.mkdir()
    (folder / "d0.yml").write_text("kind: dataset\nname: d0\n")
    for number in range(1, pipelines + 1):
        (folder / f"p{number}.yml").write_text(PIPELINE.format(number=number, source=number - 1))
        (folder / f"p{number}.sql").write_text(
            f"SELECT id, amount + 1 AS amount FROM d{number - 1}"
        )


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks.workspace_files", description=__doc__
    )
    parser.add_argument("--pipelines", type=int, default=200, metavar="N")
    parser.add_argument("--repeats", type=int, default=5, metavar="N")
    options = parser.parse_args()
    with TemporaryDirectory() as folder, serving(Path(folder, "data")) as api:
        write_workspace(workspace := Path(folder, "work"), options.pipelines)
        (first := Path(folder, "first.csv")).write_text("id,amount\n1,2\n")
        api.upload(first, dataset="d0")
        environment = environment_for(api, "write")
        print(f"| Command, on {options.pipelines:,} pipelines | Median |\n|---|---|")
        for verb, expected, repeats in (
            ("validate", "No faults", options.repeats),
            ("apply", "CREATED", 1),
            ("apply", "UNCHANGED", options.repeats),
            ("diff", "Nothing differs", options.repeats),
            ("export", "UNCHANGED", options.repeats),
        ):
            command = [PROGRAM, "-w", str(workspace), verb]
            seconds = median(seconds_of(command, environment, expected) for _ in range(repeats))
            print(f"| `{verb}`: {expected} | {seconds:.2f} s |")


if __name__ == "__main__":
    main()
