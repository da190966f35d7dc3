"""Group commit: the requests that wait for one dataset share its next version."""

import asyncio
from collections import deque
from contextlib import suppress

from core.errors import Refusal
from core.sources.webhooks.batch import Delivery, Outcome, Streak, store_batch
from core.sources.webhooks.events import MAX_BODY_BYTES
from core.workspace import Workspace

LONGEST_WAIT_SECONDS = 0.1
_MAX_BATCH_REQUESTS = 5000

_Waiting = tuple[Delivery, asyncio.Future[Outcome]]


class CommitQueue:
    """After a commit, the next one waits for as many requests as were open when it ended.

    Senders that wait for their answers are all back at once, so they lose no time. Senders that
    do not wait raise that number with each commit, until only the longest wait ends a batch.
    """

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._waiting: deque[_Waiting] = deque()
        self._expected = 0
        self._enough = asyncio.Event()
        self._committer: asyncio.Task[None] | None = None

    async def deliver(self, delivery: Delivery) -> str:
        """The answer, once the events are durable and can be queried."""
        answered: asyncio.Future[Outcome] = asyncio.get_running_loop().create_future()
        self._waiting.append((delivery, answered))
        if self._committer is None or self._committer.done():
            self._committer = asyncio.create_task(self._commit_until_idle())
        elif len(self._waiting) >= self._expected:
            self._enough.set()
        if isinstance(outcome := await answered, Refusal):
            raise outcome
        return outcome

    async def drain(self) -> None:
        if self._committer:
            await self._committer

    async def _commit_until_idle(self) -> None:
        streak = Streak()
        while self._waiting:
            deliveries, futures = zip(*self._next_batch(), strict=True)
            is_behind = bool(self._waiting)
            outcomes = await asyncio.to_thread(store_batch, self._workspace, deliveries, streak)
            for answered, outcome in zip(futures, outcomes, strict=True):
                if not answered.cancelled():
                    answered.set_result(outcome)
            self._expected = len(deliveries) + len(self._waiting)
            self._enough.clear()
            if not is_behind:
                with suppress(TimeoutError):
                    async with asyncio.timeout(LONGEST_WAIT_SECONDS):
                        await self._enough.wait()

    def _next_batch(self) -> list[_Waiting]:
        batch: list[_Waiting] = []
        size = 0
        while self._waiting and len(batch) < _MAX_BATCH_REQUESTS and size < MAX_BODY_BYTES:
            batch.append(self._waiting.popleft())
            size += len(batch[-1][0].body)
        return batch
