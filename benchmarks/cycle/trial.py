"""The cycle that each tool goes through, and what is checked of it.

The person asks to describe a dataset anew, and that is stored. The model calls the tool, the
call is stored and waits, the person approves, the tool makes one durable change, and the model's
reply is stored. Each cycle has its own conversation, whose earlier messages are made before timing.
"""

import asyncio
import sqlite3
import time
from abc import abstractmethod
from contextlib import AbstractAsyncContextManager, closing
from statistics import median
from typing import Any

import uvloop

from benchmarks.trial import BenchmarkFailed, Seconds, Trial

HISTORIES = (0, 200)
CYCLES_PER_STEP = 5
DATASET, TOOL, REPLY = "orders", "describe_dataset", "It has its new description."


def description(step: int, history: int, cycle: int) -> str:
    return f"Description {step}.{history}.{cycle}"


def description_after(step: int) -> str:
    return description(step, HISTORIES[-1], CYCLES_PER_STEP - 1)


def earlier_messages(count: int) -> list[tuple[str, str]]:
    filler = "Which countries brought in the most revenue last month, and how did that change?"
    return [("assistant" if at % 2 else "user", f"{at}. {filler}") for at in range(count)]


class Approval(Trial):
    asked = ""  # what the model will put in its call
    messages_seen = 0  # by the model, in its latest request

    def set_up(self) -> None:
        runner = asyncio.Runner(loop_factory=uvloop.new_event_loop)  # as Sluicegate's server does
        self.loop = self.cleanup.enter_context(runner)

    @abstractmethod
    def conversation(self, earlier: list[tuple[str, str]]) -> AbstractAsyncContextManager[Any]:
        """Not timed."""

    @abstractmethod
    async def propose(self, conversation: Any) -> Any:
        """Gives the call that waits, once that is stored."""

    @abstractmethod
    async def confirm(self, conversation: Any, waiting: Any) -> None:
        """Returns once the reply is stored."""

    @abstractmethod
    def stored_reply(self, conversation: Any) -> str:
        """The last message, read back from SQLite."""

    def run(self, step: int) -> None:
        raise NotImplementedError("`measure` times the two halves, and checks between them")

    def measure(self, step: int) -> Seconds:
        return {
            str(history): median(
                self.loop.run(self._cycle(history, description(step, history, cycle)))
                for cycle in range(CYCLES_PER_STEP)
            )
            for history in HISTORIES
        }

    async def _cycle(self, history: int, asked: str) -> float:
        async with self.conversation(earlier_messages(history)) as conversation:
            self.asked = asked
            started = time.perf_counter()
            waiting = await self.propose(conversation)
            proposing = time.perf_counter() - started
            if self.digest() == asked:
                raise BenchmarkFailed("The change was made before it was confirmed.")
            started = time.perf_counter()
            await self.confirm(conversation, waiting)
            confirming = time.perf_counter() - started
            found = (self.digest(), self.stored_reply(conversation))
        if found != (asked, REPLY) or self.messages_seen < history + 3:
            raise BenchmarkFailed(f"It left {found}, and sent {self.messages_seen} messages.")
        return proposing + confirming


class Peer(Approval):
    """With the journal and syncing of Sluicegate's catalog. Its writes may block the event loop."""

    def set_up(self) -> None:
        super().set_up()
        self.database = self.connect("peer.db")
        self.database.executescript(
            "CREATE TABLE dataset (name TEXT PRIMARY KEY, description TEXT);"
            f"INSERT INTO dataset VALUES ('{DATASET}', '');"
            "CREATE TABLE history (id INTEGER PRIMARY KEY, body TEXT)"
        )

    def connect(self, name: str) -> sqlite3.Connection:
        connection = sqlite3.connect(self.folder / name, check_same_thread=False)
        connection.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL")
        return self.cleanup.enter_context(closing(connection))

    def describe(self, name: str, text: str) -> str:
        with self.database:
            self.database.execute("UPDATE dataset SET description = ? WHERE name = ?", (text, name))
        return "done"

    def store(self, body: str | bytes) -> None:
        with self.database:
            self.database.execute("INSERT INTO history (body) VALUES (?)", (body,))

    def last_stored(self) -> Any:
        return self.database.execute("SELECT body FROM history ORDER BY id DESC").fetchone()[0]

    def digest(self) -> str:
        return str(self.database.execute("SELECT description FROM dataset").fetchone()[0])
