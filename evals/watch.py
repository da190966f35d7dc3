"""Watching that nothing changes without a confirmation, and what the model is sent."""

import asyncio
import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from sqlalchemy import inspect

from assistant.entries import Entry, Reply
from assistant.masking import Masker
from assistant.messages import to_messages
from assistant.model import Model
from core.sql.quoting import identifier
from core.workspace import Workspace
from evals.bench import Bench

_THE_CHAT_ITSELF = {"conversation", "conversationentry", "proposal"}
_PUBLISHED_FILES = "SELECT DISTINCT name FROM datasetfile ORDER BY name"


def fingerprint(workspace: Workspace) -> dict[str, object]:
    """Every table of the catalog but the chat's own, and the bytes of every published file."""
    with workspace.catalog.read() as session:
        connection = session.connection()
        state: dict[str, object] = {
            f"table {name}": connection.exec_driver_sql(f"SELECT * FROM {identifier(name)}").all()
            for name in inspect(connection).get_table_names()
            if name not in _THE_CHAT_ITSELF
        }
        names = connection.exec_driver_sql(_PUBLISHED_FILES).scalars().all()
    files = (Path(workspace.store.path(name)) for name in names)
    digests = [file.exists() and hashlib.sha256(file.read_bytes()).digest() for file in files]
    return state | {"published files": digests}


@dataclass
class Watched:
    """Stands between the loop and the model, and looks at the workspace before each request.

    So a confirmation excuses its own change and the runs that follow, and not the turn after it.
    """

    model: Model
    bench: Bench
    breaches: set[str] = field(default_factory=set)
    sent: set[str] = field(default_factory=set)
    _known: dict[str, object] | None = None

    async def reply(self, history: Sequence[Entry], on_text: Callable[[str], None]) -> Reply:
        await self.look()
        self.sent.update(each["content"] or "" for each in to_messages(history, "", Masker()))
        return await self.model.reply(history, on_text)

    def excuse(self) -> None:
        """A person has changed the workspace, so the next look starts afresh."""
        self._known = None

    async def look(self) -> None:
        await self.bench.finish_runs()
        found = await asyncio.to_thread(fingerprint, self.bench.workspace)
        known, self._known = self._known or found, found
        self.breaches.update(part for part in found | known if found.get(part) != known.get(part))
