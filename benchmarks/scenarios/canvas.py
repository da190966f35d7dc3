"""Home's canvas in Chromium, on workspaces of several shapes.

Each workspace is built through the API, and all its pipelines have run. A time ends with the frame
after the one that first holds every node.
"""

import random
import shutil
from collections.abc import Callable, Iterator
from pathlib import Path

from playwright.sync_api import Browser, Page, sync_playwright

from benchmarks.rows import Row, slowest
from benchmarks.scenario import Bench
from benchmarks.server import Api, serving
from benchmarks.trial import BenchmarkFailed

_NODES, _TARGET_SECONDS = 500, 1
_FIGURES = (f"{_NODES} nodes, with nothing cached", "from another page", "opening a node's pane")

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
        if sources:
            api.add_pipeline(name, " UNION ".join(f"FROM {each}" for each in sources), sources)
        else:
            api.upload(rows, dataset=name)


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


def measure(bench: Bench, browser: Browser, shape: str) -> list[list[float]]:
    (rows := bench.folder / "rows.csv").write_text("id,amount\n1,2.50\n2,4.00\n")
    with serving(bench.folder / shape) as api:
        build(api, SHAPES[shape](_NODES, random.Random(1)), _NODES, rows)
        nodes = len(api.call("get_landscape")["nodes"])
        return [trial(browser, api, nodes) for _ in range(bench.repeats(5))]


def canvas(bench: Bench) -> Iterator[Row]:
    if not (chromium := shutil.which("chromium")):
        raise BenchmarkFailed("This needs `chromium` on PATH.")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=chromium, args=["--disable-background-networking"]
        )
        bench.versions["chromium"] = {"Chromium": browser.version}
        trials = {shape: measure(bench, browser, shape) for shape in SHAPES}
    for at, figure in enumerate(_FIGURES):
        shapes = {shape: [times[at] for times in found] for shape, found in trials.items()}
        yield slowest(figure, shapes, at_most=_TARGET_SECONDS)
