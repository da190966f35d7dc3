"""The markup that the page shows for each chat frame.

Each piece has one root element. The page puts it in place of the element with the same id, if
there is one, and otherwise at the end of the conversation.
"""

import hashlib
import json
import logging
import threading
from collections import defaultdict

from cachetools import LRUCache, cached

from assistant.entries import Json
from assistant.frames import error_frame
from core.errors import InternalError
from web.templating import drawn_for, render

_KEPT_CHARACTERS = 5 * 10**6

log = logging.getLogger(__name__)


def _all_that_it_shows(template: str, **values: object) -> bytes:
    caller = drawn_for.get()  # a role decides which buttons there are
    return hashlib.sha256(json.dumps([template, caller and caller.role, values]).encode()).digest()


# Each page that is loaded opens the whole conversation again.
_drawn = cached(LRUCache(_KEPT_CHARACTERS, len), _all_that_it_shows, threading.Lock())(render)


class ChatRenderer:
    """One for each socket. A later frame redraws a reply or a card, so it remembers them."""

    def __init__(self) -> None:
        self._replies: dict[int, str] = defaultdict(str)
        self._cards: dict[str, Json] = defaultdict(lambda: {"runs": {}})

    def render(self, frames: list[Json]) -> list[Json]:
        last_parts = {frame["reply"]: frame for frame in frames if frame["type"] == "text"}
        rendered = []
        for frame in frames:
            self._remember(frame)
            more_follows = frame["type"] == "text" and last_parts[frame["reply"]] is not frame
            html = None if more_follows else self._html_or_fault(frame)
            rendered.append({**frame, "html": html} if html else frame)
        return rendered

    def _remember(self, frame: Json) -> None:
        match frame["type"]:
            case "text":
                self._replies[frame["reply"]] += frame["text"]
            case "proposal" | "decision":
                self._cards[frame["proposal_id"]].update(frame)
            case "run":
                self._cards[frame["proposal_id"]]["runs"][frame["run"]["id"]] = frame["run"]

    def _html_or_fault(self, frame: Json) -> str | None:
        """One frame that cannot be drawn must not keep the whole conversation from opening."""
        try:
            return self._html(frame)
        except Exception:
            log.exception("A %s frame could not be drawn", frame["type"])
            return self._html(error_frame(InternalError().problem))

    def _html(self, frame: Json) -> str | None:
        match frame:
            case {"type": "text", "reply": position}:
                return _drawn("chat/reply.html", position=position, text=self._replies[position])
            case {"type": "proposal", "state": "pending"} | {"type": "decision"}:
                return _drawn("chat/card.html", card=self._cards[frame["proposal_id"]])
            case {"type": "run", "run": {"id": run_id}}:
                card = self._cards[frame["proposal_id"]]
                return _drawn("chat/outcome.html", card=card, run_id=run_id)
            case {"type": "message" | "working" | "tool" | "compacted" | "error" as kind}:
                return _drawn(f"chat/{kind}.html", frame=frame)
        return None
