"""Which requests get in: the secret, the rate, and room in memory."""

import asyncio
import threading
import time
from collections.abc import AsyncIterable, AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import NamedTuple

from sqlalchemy.exc import OperationalError
from sqlmodel import select

from core.accounts.credentials import Unauthenticated, token_digest
from core.catalog.database import Catalog, Transaction
from core.errors import Refusal
from core.events import Event, Topic
from core.sources.webhooks.tables import Webhook

PATH_PREFIX = "/hooks/"
MAX_WAITING_BYTES = 200 * 10**6
_BYTES_PER_REQUEST = 10_000  # what a waiting request holds besides its body
_CHANGED = Event(Topic.WORKSPACE_CHANGED, "webhooks")


class RateLimited(Refusal):
    """The webhook got more requests in a second than it takes."""

    status = 429


class WebhookUnavailable(Refusal):
    """Too many events are waiting to be stored. Nothing was added: send the request again."""

    status = 503


class Hook(NamedTuple):
    id: int
    name: str
    dataset: str
    secret_digest: str


ALL_HOOKS = select(Webhook.id, Webhook.name, Webhook.dataset, Webhook.secret_digest)


def announce_change(transaction: Transaction) -> None:
    transaction.announce(_CHANGED.topic, _CHANGED.subject)


def unknown_hook() -> Unauthenticated:
    return Unauthenticated(
        "No webhook has this address and secret.",
        hint="Send `Authorization: Bearer SECRET`, or end the URL with `/SECRET`.",
    )


class Admission:
    def __init__(self, catalog: Catalog, rate: int) -> None:
        self._catalog = catalog
        self._rate = rate
        self._loading = threading.Lock()
        self._hooks: dict[tuple[str, str], Hook] = {}
        self._allowances: dict[int, tuple[float, float]] = {}  # requests left, and as of when

    def load(self) -> None:
        with self._loading, self._catalog.read() as session:
            hooks = map(Hook._make, session.exec(ALL_HOOKS))
            self._hooks = {(each.name, each.secret_digest): each for each in hooks}

    def notice(self, event: Event) -> None:
        """An old secret that is let in before this has run is refused at its commit."""
        if event.covers(_CHANGED):
            with suppress(OperationalError):
                self.load()

    def _look_for(self, secret_digest: str) -> None:
        """Another server may have made it a moment ago."""
        with self._catalog.read() as session:
            found = session.exec(ALL_HOOKS.where(Webhook.secret_digest == secret_digest)).first()
        if found:
            self.load()

    async def admit(self, name: str, secret: str) -> Hook:
        """One look-up, so that a wrong name and a wrong secret cannot be told apart."""
        key = (name, token_digest(secret))
        if key not in self._hooks and self._catalog.is_shared:
            await asyncio.to_thread(self._look_for, key[1])
        if not (hook := self._hooks.get(key)):
            raise unknown_hook()
        moment = time.monotonic()
        left, since = self._allowances.get(hook.id, (self._rate, moment))
        left = min(self._rate, left + (moment - since) * self._rate)
        if left < 1:
            raise RateLimited(
                f"A webhook takes up to {self._rate:,} requests a second.",
                hint="Send several events in one request, as an array or as JSON Lines.",
            )
        self._allowances[hook.id] = (left - 1, moment)
        return hook


class WaitingRoom:
    """Bounds the memory of all requests that are being received, or wait for their commit."""

    def __init__(self) -> None:
        self._held_bytes = 0

    @asynccontextmanager
    async def holding(self, chunks: AsyncIterable[bytes]) -> AsyncIterator[bytearray]:
        """A request's body, which takes up room until the block ends."""
        body = bytearray()
        self._take(_BYTES_PER_REQUEST)
        try:
            async for chunk in chunks:
                self._take(len(chunk))
                body += chunk
            yield body
        finally:
            self._held_bytes -= _BYTES_PER_REQUEST + len(body)

    def _take(self, size: int) -> None:
        if self._held_bytes + size > MAX_WAITING_BYTES:
            raise WebhookUnavailable
        self._held_bytes += size
