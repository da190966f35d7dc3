"""Takes webhook requests for as long as the server runs."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterable, AsyncIterator
from contextlib import asynccontextmanager
from functools import partial

from core.catalog.tables import now
from core.errors import LimitExceeded
from core.sources.webhooks.admission import Admission, WaitingRoom
from core.sources.webhooks.batch import Delivery
from core.sources.webhooks.queue import CommitQueue
from core.sources.webhooks.receipts import MAX_KEY_CHARACTERS, forget_expired_keys
from core.timer import timer
from core.workspace import Workspace


class Receiver:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._admission = Admission(workspace.catalog, workspace.settings.webhook_rate)
        self._room = WaitingRoom()
        self._queues: dict[str, CommitQueue] = defaultdict(partial(CommitQueue, workspace))

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        events, catalog = self._workspace.events, self._workspace.catalog
        with (
            events.listening(self._admission.notice),
            timer(events, partial(forget_expired_keys, catalog)),
        ):
            await asyncio.to_thread(self._admission.load)
            yield
            await asyncio.gather(*(queue.drain() for queue in self._queues.values()))

    async def receive(self, name: str, secret: str, key: str, chunks: AsyncIterable[bytes]) -> str:
        """The answer as JSON. The body is read only if the secret is right."""
        hook = await self._admission.admit(name, secret)
        if len(key) > MAX_KEY_CHARACTERS:
            raise LimitExceeded(f"An Idempotency-Key has up to {MAX_KEY_CHARACTERS} characters.")
        async with self._room.holding(chunks) as body:
            delivery = Delivery(hook, body, (hook.id, key) if key else None, now())
            return await self._queues[hook.dataset].deliver(delivery)
