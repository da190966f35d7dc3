"""Which requests get in: the secret, the rate, and room in memory. None of it reads the catalog."""

import threading
import time
from collections.abc import AsyncIterable, AsyncIterator
from contextlib import asynccontextmanager
from typing import NamedTuple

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
            self._hooks = {
                (each.name, each.secret_digest): Hook(each.id, each.name, each.dataset)
                for each in session.exec(select(Webhook))
            }

    def notice(self, event: Event) -> None:
        """Runs before the change is answered, so an old secret never outlives that answer."""
        if event.covers(_CHANGED):
            self.load()

    def admit(self, name: str, secret: str) -> Hook:
        """One look-up, so that a wrong name and a wrong secret cannot be told apart."""
        if not (hook := self._hooks.get((name, token_digest(secret)))):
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
