"""Confirming a card, and the whole cycle around one."""

from collections.abc import Iterator

from benchmarks import inputs
from benchmarks.comparison import compare
from benchmarks.contestant import BARE
from benchmarks.cycle.trial import HISTORIES, description_after
from benchmarks.rows import Row, slowest
from benchmarks.scenario import Bench

_PEERS = ("langgraph", "pydantic_ai", "openai_agents")
_LESS_DURABLE = "langgraph_exit"  # it has stored nothing when the model is asked


def confirm(bench: Bench) -> Iterator[Row]:
    found = compare(bench, inputs.join, [BARE], repeats=5)
    yield found.row("from Confirm until a 6M-row join can be queried", [BARE], at_most=1 / 10)
    cards = {kind: found.of(f"{kind}'s card") for kind in ("first deploy", "redeploy")}
    yield slowest("the work before that card", cards)


def cycle(bench: Bench) -> Iterator[Row]:
    found = compare(
        bench,
        lambda _, step: description_after(step),
        [*_PEERS, _LESS_DURABLE],
        repeats=21,
        warm_ups=2,
        package="benchmarks.cycle",
    )
    for history in HISTORIES:
        label = f"after {history} messages" if history else "propose, store, confirm and reply"
        yield found.row(label, _PEERS, at_most=1 / 2, beside=[_LESS_DURABLE], figure=str(history))
