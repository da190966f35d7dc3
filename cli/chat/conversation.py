"""A conversation as this client knows it: its cards, and whether the server is still at work."""

from collections.abc import Callable
from typing import Any

from cli.chat.link import Link
from cli.chat.transcript import Transcript
from cli.client.errors import Json
from cli.client.output import note, print_json, waiting

# A turn's error is followed at once by its end. A refused frame starts no turn, and has none.
_SECONDS_AFTER_AN_ERROR = 1


class Conversation:
    def __init__(self, link: Link, as_json: bool) -> None:
        self._link, self.as_json, self._transcript = link, as_json, Transcript()
        self.cards: dict[str, Json] = {}
        self.unshown: list[str] = []
        self.tour: Json = {}
        self.is_empty, self.had_refusal = True, False
        self._is_busy = False
        self._open_runs: set[int] = set()
        self._on_screen: str | None = None  # what was typed, which need not be printed again

    def waiting_cards(self) -> list[str]:
        return [key for key, card in self.cards.items() if card["state"] == "pending"]

    def open(self) -> None:
        while (frame := self._link.receive()) and self._take(frame) != "ready":
            pass
        self.had_refusal = False
        self._open_runs.clear()  # so that an old, long run does not keep the prompt away
        self._follow(None)

    def catch_up(self) -> None:
        """Takes in what happened, here or in another window, while the person was typing."""
        while frame := self._link.receive(0):
            self._take(frame)
        self._follow(None)

    def say(self, text: str, is_on_screen: bool) -> None:
        self.catch_up()
        self._on_screen = text.strip() if is_on_screen else None
        self._link.send("message", text=text)
        self._follow(lambda frame: frame["type"] == "message")

    def act_on(self, proposal_id: str, action: str, **fields: Any) -> None:
        self._link.send(action, proposal_id=proposal_id, **fields)
        if action == "propose_again":
            self._is_busy = True
            self._follow(None)
        else:
            self._follow(lambda frame: frame.get("proposal_id") == proposal_id)

    def _follow(self, is_answer: Callable[[Json], bool] | None) -> None:
        """Prints until the answer has come, and its turn and runs are over. Ctrl-C stops it."""
        patience, has_stopped = None, False
        while is_answer or self._is_busy or self._open_runs:
            try:
                if not (frame := self._next(patience)):
                    break
                patience = _SECONDS_AFTER_AN_ERROR if self._take(frame) == "error" else None
                if is_answer and is_answer(frame):
                    is_answer = None
            except KeyboardInterrupt:
                self._transcript.end_line()
                if self._open_runs:
                    note("What was confirmed goes on. /runs shows how it ends.")
                    self._open_runs.clear()
                if has_stopped:
                    raise
                if is_answer or self._is_busy:
                    self._link.send("stop")
                    note("Stopped.")
                    has_stopped = True
        self._is_busy = False
        self._transcript.end_line()

    def _next(self, seconds: float | None) -> Json | None:
        if self._transcript.is_mid_line:
            return self._link.receive(seconds)
        with waiting("Working. Ctrl-C stops." if self._is_busy else "Waiting"):
            return self._link.receive(seconds)

    def _take(self, frame: Json) -> str:
        kind: str = frame["type"]
        self._remember(frame)
        if self.as_json:
            print_json(frame, indent=None)
        elif kind == "message" and frame["text"].strip() == self._on_screen:
            self._on_screen = None
        else:
            card = self.cards.get(frame.get("proposal_id", ""))
            self._transcript.print(frame, card["preview"]["summary"] if card else "")
        return kind

    def _remember(self, frame: Json) -> None:
        match frame:
            case {"type": "proposal", "proposal_id": proposal_id}:
                self.cards[proposal_id] = frame
                if proposal_id not in self.unshown:
                    self.unshown.append(proposal_id)
            case {"type": "decision", "proposal_id": proposal_id, "state": state}:
                card, result = self.cards[proposal_id], frame.get("result", {})
                if card["state"] == "pending":  # told again, it starts nothing
                    self._is_busy = True
                    self._open_runs |= {*(result.get("run_ids") or [result.get("run_id")])} - {None}
                card["state"], card["successor"] = state, result.get("proposal_id", "")
            case {"type": "run", "run": run}:
                self._open_runs.discard(run["id"])
                self._is_busy = True
            case {"type": "message" | "text" | "working"}:
                self.is_empty, self._is_busy = False, True
            case {"type": "ready" | "turn_end"}:
                self._is_busy, self.tour = frame.get("busy", False), frame.get("tour", {})
            case {"type": "error"} | {"type": "tool", "by_command": True, "error": _}:
                self.had_refusal = True
