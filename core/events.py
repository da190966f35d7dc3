"""Tells whoever is waiting that a transaction changed something."""

import asyncio
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from enum import Enum, auto
from typing import TypeVar

T = TypeVar("T")

ANY = "*"  # the subject after a gap, in which anything may have happened


class Topic(Enum):
    DATASET_WRITTEN = auto()
    RUN_QUEUED = auto()
    RUN_ENDED = auto()
    APPS_CHANGED = auto()
    SYNC_COMMANDED = auto()
    SYNC_MOVED = auto()
    CREDENTIALS_ENDED = auto()
    CONVERSATION_MOVED = auto()
    LEASE_MOVED = auto()
    TIMERS_CHANGED = auto()
    WORKSPACE_CHANGED = auto()


@dataclass(frozen=True)
class Event:
    topic: Topic
    subject: int | str | None = None
    detail: object = None

    def covers(self, wanted: "Event") -> bool:
        return self.topic == wanted.topic and self.subject in (wanted.subject, ANY)


class Events:
    def __init__(self) -> None:
        self._listeners: list[Callable[[Event], None]] = []

    def publish(self, event: Event) -> None:
        for listener in tuple(self._listeners):
            listener(event)

    @contextmanager
    def listening(self, listener: Callable[[Event], None]) -> Iterator[None]:
        """The listener is called on the committing thread, so it must be quick."""
        self._listeners.append(listener)
        try:
            yield
        finally:
            self._listeners.remove(listener)

    @contextmanager
    def served_by(
        self,
        name: str,
        listener: Callable[[Event], None],
        work: Callable[[], None],
        stop: Callable[[], None],
        count: int = 1,
    ) -> Iterator[None]:
        """Threads that do `work`, woken by the listener. `stop` must make all of them return."""
        threads = [threading.Thread(target=work, name=name, daemon=True) for _ in range(count)]
        with self.listening(listener):
            for thread in threads:
                thread.start()
            try:
                yield
            finally:
                stop()
                for thread in threads:
                    thread.join()

    @contextmanager
    def signal(self, wanted: Event) -> Iterator[asyncio.Event]:
        """A flag on the running event loop that is set by the wanted event."""
        loop, flag = asyncio.get_running_loop(), asyncio.Event()

        def listener(event: Event) -> None:
            if event.covers(wanted) and not loop.is_closed():
                loop.call_soon_threadsafe(flag.set)

        with self.listening(listener):
            yield flag

    async def until(
        self,
        wanted: Event,
        look: Callable[[], T],
        is_done: Callable[[T], bool],
        seconds: float | None,
    ) -> T:
        """What `look` gives once that is done, or when the time is up."""
        with self.signal(wanted) as happened:
            seen = await asyncio.to_thread(look)
            with suppress(TimeoutError):
                async with asyncio.timeout(seconds):
                    while not is_done(seen):
                        await happened.wait()
                        happened.clear()
                        seen = await asyncio.to_thread(look)
            return seen if is_done(seen) or seconds == 0 else await asyncio.to_thread(look)
