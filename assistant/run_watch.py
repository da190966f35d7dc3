"""Waiting for the runs that a conversation's cards started."""

import asyncio
from collections.abc import Callable
from contextlib import suppress

from sqlalchemy.exc import OperationalError

from assistant.conversation import OpenConversation
from assistant.entries import RunOutcome, Withheld
from assistant.turns import AGAIN_SECONDS
from core.catalog.tables import Card
from core.errors import Problem
from core.operations.definition import Context
from core.restricted.withholding import told_error
from core.runs.operations import RunDetails, await_run


class RunWatch:
    def __init__(
        self, owner: Context, conversation: OpenConversation, on_end: Callable[[], None]
    ) -> None:
        self._owner, self._workspace, self._on_end = owner, owner.workspace, on_end
        self._conversation = conversation
        self.watchers: dict[asyncio.Task[RunOutcome], tuple[str, int]] = {}  # cards and runs

    def watch(self, card: Card) -> None:
        result = card.result or {}
        for run_id in result.get("run_ids") or [result.get("run_id")]:
            if run_id and (card.id, run_id) not in self._conversation.reported:
                watcher = asyncio.create_task(self._awaited(card.id, run_id))
                watcher.add_done_callback(self._ended)
                self.watchers[watcher] = (card.id, run_id)

    def ended(self) -> list[asyncio.Task[RunOutcome]]:
        return [watcher for watcher in self.watchers if watcher.done()]

    def outcomes(self) -> list[RunOutcome]:
        """Each is given until it has been stored."""
        ended = self.ended()
        for watcher in (each for each in ended if each.exception()):
            del self.watchers[watcher]
        return [watcher.result() for watcher in ended]

    def cards_under_way(self) -> set[str]:
        return {card_id for watcher, (card_id, _) in self.watchers.items() if not watcher.done()}

    def forget_reported(self) -> None:
        for watcher, run in list(self.watchers.items()):
            if run in self._conversation.reported:
                del self.watchers[watcher]
                watcher.cancel()

    def close(self) -> None:
        while self.watchers:
            self.watchers.popitem()[0].cancel()

    async def _awaited(self, proposal_id: str, run_id: int) -> RunOutcome:
        while True:
            with suppress(OperationalError):
                return await self._outcome(proposal_id, run_id)
            await asyncio.sleep(AGAIN_SECONDS)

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
        if watcher in self.watchers:
            self._on_end()
