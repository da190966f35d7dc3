"""Times Home's canvas in Chromium, on workspaces of several shapes, and prints a Markdown table.

Each workspace is built through the API, and all its pipelines have run. A time ends with the frame
after the one that first holds every node. The exit status is 1 if a median misses the target.
"""

import argparse
import random
import shutil
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from playwright.sync_api import Browser, Page, sync_playwright

from benchmarks.figures import Unit
from benchmarks.server import Api, serving

TARGET_SECONDS = 1

# Each dataset in turn, with the datasets that its pipeline reads. One that reads none is uploaded.
Steps = Iterator[tuple[str, list[str]]]

_WHEN_DRAWN = """window.whenDrawn = (selector, count) => new Promise((resolve) => {
  const look = () => document.querySelectorAll(selector).length >= count
    ? requestAnimationFrame(() => resolve(performance.now())) : requestAnimationFrame(look);
  requestAnimationFrame(look);
});"""
_AFTER_A_CLICK = """async ([pressed, selector, count]) => {
  const start = performance.now();
  document.querySelector(pressed).click();
  return await whenDrawn(selector, count) - start;
}"""


def warehouse(nodes: int, chance: random.Random) -> Steps:
    """Raw tables, one staging model each, then layers that join up to four earlier models."""
    models = []
    for number in range(nodes // 8):
        yield f"raw_{number}", []
        yield f"staged_{number}", [f"raw_{number}"]
        models.append(f"staged_{number}")
    for layer in ("joined", "fact", "mart", "report", "extract"):
        earlier = models.copy()
        for number in range(nodes // 14 + 1):
            models.append(f"{layer}_{number}")
            yield models[-1], chance.sample(earlier, min(len(earlier), chance.randint(1, 4)))


def hub(nodes: int, chance: random.Random) -> Steps:
    """One dataset that every pipeline reads."""
    yield "events", []
    yield from ((f"events_of_customer_{number}", ["events"]) for number in range(nodes))


def chain(nodes: int, chance: random.Random) -> Steps:
    """One long line, whose steps now and then read a much earlier one too."""
    yield "step_0", []
    for number in range(1, nodes):
        earlier = chance.randrange(number) if chance.random() < 0.2 else number - 1
        yield f"step_{number}", sorted({f"step_{number - 1}", f"step_{earlier}"})


def teams(nodes: int, chance: random.Random) -> Steps:
    """Many small flows that share nothing, among uploads that nothing reads."""
    for team in range(nodes):
        own = [f"team_{team}_upload_{number}" for number in range(chance.randint(2, 5))]
        yield from ((name, []) for name in own)
        for number in range(chance.randint(1, 6)):
            yield f"team_{team}_model_{number}", chance.sample(own, 2)
            own.append(f"team_{team}_model_{number}")


SHAPES: dict[str, Callable[[int, random.Random], Steps]] = {
    shape.__name__: shape for shape in (warehouse, hub, chain, teams)
}


def build(api: Api, steps: Steps, nodes: int, rows: Path) -> None:
    for name, sources in steps:
        if nodes <= 0:
            return
        nodes -= 2 if sources else 1
        if not sources:
            api.upload(rows, dataset=name)
            continue
        api.call(
            "create_pipeline",
            name=f"build_{name}",
            sources=[{"dataset": each} for each in sources],
            stages=[{"name": "result", "sql": " UNION ".join(f"FROM {each}" for each in sources)}],
            destination={"dataset": name},
        )
        api.wait(api.call("deploy_pipeline", name=f"build_{name}")["run_id"])


def trial(browser: Browser, api: Api, nodes: int) -> list[float]:
    """A first visit with nothing cached, a return from another page, and a click on a node."""
    with browser.new_context(viewport={"width": 1920, "height": 1080}) as context:
        context.add_init_script(f"{_WHEN_DRAWN} window.drawn = whenDrawn('.node', {nodes});")
        page = context.new_page()
        page.goto(api.sign_in_link)
        first = page.evaluate("drawn") / 1000
        _click(page, "#pages [href='/runs']", "#runs")
        back = _click(page, "#pages [href='/']", ".node", nodes)
        return [first, back, _click(page, ".node.pipeline", ".pane")]


def _click(page: Page, pressed: str, awaited: str, count: int = 1) -> float:
    page.wait_for_timeout(1000)  # as a person would, so that the last step's work is over
    return float(page.evaluate(_AFTER_A_CLICK, [pressed, awaited, count])) / 1000


def measure(browser: Browser, shape: str, nodes: int, trials: int) -> bool:
    with TemporaryDirectory() as folder, serving(Path(folder, "data")) as api:
        (rows := Path(folder, "rows.csv")).write_text("id,amount\n1,2.50\n2,4.00\n")
        build(api, SHAPES[shape](nodes, random.Random(1)), nodes, rows)
        sizes = [len(part) for part in api.call("get_landscape").values()]
        times = list(zip(*(trial(browser, api, sizes[0]) for _ in range(trials)), strict=True))
    medians = [median(each) for each in times]
    cells = [shape, *map(str, sizes), *map(Unit.SECONDS.show, [*medians, max(map(max, times))])]
    print(f"| {' | '.join(cells)} |", flush=True)
    return max(medians) <= TARGET_SECONDS


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.canvas", description=__doc__)
    parser.add_argument("--shape", action="append", choices=SHAPES, help="by default, all")
    parser.add_argument("--nodes", type=int, default=500)
    parser.add_argument("--trials", type=int, default=5)
    arguments = parser.parse_args()
    if not (chromium := shutil.which("chromium")):
        parser.error("this needs `chromium` on PATH")
    print("| Shape | Nodes | Edges | First visit | From another page | Opening a pane | Slowest |")
    print("|---|---|---|---|---|---|---|")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=chromium, args=["--disable-background-networking"]
        )
        shapes = arguments.shape or SHAPES
        met = [measure(browser, each, arguments.nodes, arguments.trials) for each in shapes]
    sys.exit(0 if all(met) else 1)


if __name__ == "__main__":
    main()
