"""Waiting for the runs that a conversation's cards started."""

import asyncio
from collections.abc import Callable, Container

from assistant.entries import RunOutcome
from core.catalog.tables import Proposal
from core.runs.operations import RunDetails, await_run
from core.workspace import Workspace


class RunWatch:
    def __init__(self, workspace: Workspace, on_end: Callable[[], None]) -> None:
        self._workspace, self._on_end = workspace, on_end
        self.cards: dict[asyncio.Task[RunDetails], str] = {}  # of the runs not yet reported

    def watch(self, card: Proposal, reported: Container[int] = ()) -> None:
        result = card.result or {}
        for run_id in result.get("run_ids") or [result.get("run_id")]:
            if run_id and run_id not in reported:
                watcher = asyncio.create_task(await_run(self._workspace, run_id, None))
                watcher.add_done_callback(self._ended)
                self.cards[watcher] = card.id

    def take_outcomes(self) -> list[RunOutcome]:
        ended = [watcher for watcher in self.cards if watcher.done()]
        return [RunOutcome(proposal_id=self.cards.pop(each), run=each.result()) for each in ended]

    def close(self) -> None:
        while self.cards:
            self.cards.popitem()[0].cancel()

    def _ended(self, watcher: asyncio.Task[RunDetails]) -> None:
        if watcher in self.cards:
            self._on_end()
