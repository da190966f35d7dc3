"""Waiting for the runs that a conversation's cards started."""

import asyncio
from collections.abc import Callable, Container

from assistant.entries import RunOutcome, Withheld
from core.catalog.tables import Proposal
from core.errors import Problem
from core.operations.definition import Context
from core.restricted.withholding import told_error
from core.runs.operations import RunDetails, await_run


class RunWatch:
    def __init__(self, owner: Context, on_end: Callable[[], None]) -> None:
        self._owner, self._workspace, self._on_end = owner, owner.workspace, on_end
        self.cards: dict[asyncio.Task[RunOutcome], str] = {}  # of the runs not yet reported

    def watch(self, card: Proposal, reported: Container[int] = ()) -> None:
        result = card.result or {}
        for run_id in result.get("run_ids") or [result.get("run_id")]:
            if run_id and run_id not in reported:
                watcher = asyncio.create_task(self._outcome(card.id, run_id))
                watcher.add_done_callback(self._ended)
                self.cards[watcher] = card.id

    def take_outcomes(self) -> list[RunOutcome]:
        ended = [watcher for watcher in self.cards if watcher.done()]
        for watcher in ended:
            del self.cards[watcher]
        return [watcher.result() for watcher in ended]

    def close(self) -> None:
        while self.cards:
            self.cards.popitem()[0].cancel()

    async def _outcome(self, proposal_id: str, run_id: int) -> RunOutcome:
        run = await await_run(self._workspace, run_id, None)
        if run.error:  # a restriction may have come since the card was confirmed
            run = RunDetails(**await asyncio.to_thread(self._owner.shown, run.model_dump(), {}))
        told = await asyncio.to_thread(self._told_error, run) if run.error else None
        withheld = None if told == run.error else Withheld(error=told)
        return RunOutcome(proposal_id=proposal_id, run=run, withheld=withheld)

    def _told_error(self, run: RunDetails) -> Problem | None:
        with self._workspace.catalog.read() as session:
            return told_error(session, run.owner, run.error) if run.error else None

    def _ended(self, watcher: asyncio.Task[RunOutcome]) -> None:
        if watcher in self.cards:
            self._on_end()
