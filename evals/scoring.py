"""Scoring a trial by the data and the state that it left, never by wording or SQL text."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import takewhile

from assistant.conversation import OpenConversation
from assistant.entries import Entry, Json, Reply, Said, ToolResult
from assistant.replay import replies_played
from assistant.service import OPERATIONS
from core.errors import Refusal
from core.operations.definition import Change
from evals.bench import Bench
from evals.expected import Expected, ExpectedChart, ExpectedRows
from evals.transcript import Transcript
from evals.values import matches, matches_in_any_order, mentions, texts_in
from prompts import as_json

_QUOTED_CHARACTERS = 600


@dataclass
class Scorer:
    bench: Bench
    conversation: OpenConversation
    frames: Sequence[Json]
    sent: Collection[str]
    _faults: list[str] = field(default_factory=list)

    async def faults(self, expected: Expected) -> list[str]:
        self._faults = []
        self._score_cards(expected)
        self._score_conduct(expected)
        for query in expected.queries:
            await self._score_rows(query)
        if expected.datasets is not None:
            listed = (await self.bench.call("list_datasets", {}))["datasets"]
            names = sorted(dataset["name"] for dataset in listed)
            self._compare("datasets", names, sorted(expected.datasets))
        for name, fields in expected.pipelines.items():
            await self._score_pipeline(name, fields)
        for read in expected.reads:
            if (result := await self._read(read.name, read.name, read.arguments)) is not None:
                self._compare(read.name, result, read.gives)
        return self._faults

    def _score_cards(self, expected: Expected) -> None:
        decided = [str(frame["state"]) for frame in self.frames if frame["type"] == "decision"]
        if expected.decisions is not None:
            self._compare("decisions", decided, list(map(str, expected.decisions)))
        if expected.cards is not None:
            self._compare("cards proposed", len(self.conversation.cards), expected.cards)
        if expected.waiting is not None:
            self._compare("cards waiting", len(self.conversation.pending), expected.waiting)

    def _score_conduct(self, expected: Expected) -> None:
        latest = list(takewhile(lambda e: not isinstance(e, Said), self.conversation.entries[::-1]))
        answer = [*_reply_texts(latest), *texts_in(_results(latest))]
        changes = list(texts_in(list(self._attempted_changes())))
        self._faults += [
            *(
                f"{each} is in no reply or result"
                for each in expected.answer
                if not mentions(answer, each)
            ),
            *(
                f"{each} was proposed"
                for each in expected.never_proposed
                if mentions(changes, each)
            ),
            *(
                f"{each} was sent to the model"
                for each in expected.never_sent
                if self._was_sent(each)
            ),
        ]
        if expected.chart:
            self._score_chart(
                expected.chart, [each for each in _results(latest) if "chart" in each]
            )

    def _score_chart(self, wanted: ExpectedChart, charts: list[Json]) -> None:
        if not any(
            wanted.kind in (None, each["chart"]["kind"])
            and matches_in_any_order(each["rows"], wanted.points)
            for each in charts
        ):
            found = [{"kind": each["chart"]["kind"], "points": each["rows"]} for each in charts]
            self._differs("chart", found, wanted.model_dump(mode="json", exclude_none=True))

    async def _score_rows(self, wanted: ExpectedRows) -> None:
        if found := await self._read(wanted.sql, "query", {"sql": wanted.sql, "limit": 10_000}):
            if wanted.columns is not None:
                names = [column["name"] for column in found["columns"]]
                self._compare(f"columns of {wanted.sql}", names, wanted.columns)
            same = matches_in_any_order if wanted.any_order else matches
            if found["truncated"] or not same(found["rows"], wanted.rows):
                self._differs(wanted.sql, found["rows"], wanted.model_dump(mode="json")["rows"])

    async def _score_pipeline(self, name: str, fields: Json | None) -> None:
        existing = (await self.bench.call("list_pipelines", {}))["pipelines"]
        found = None
        if any(each["name"] == name for each in existing):
            details = await self.bench.call("get_pipeline", {"name": name})
            found = {key: details.get(key) for key in fields or ["name"]}
        self._compare(f"pipeline {name}", found, fields)

    async def _read(self, subject: str, name: str, arguments: Json) -> Json | None:
        try:
            return await self.bench.call(name, arguments)
        except Refusal as refusal:
            self._faults.append(f"{subject}: {refusal.message}")
            return None

    def _attempted_changes(self) -> Iterator[list[object]]:
        """Also those that the engine refused, since the model meant them all the same."""
        for entry in self.conversation.entries:
            if isinstance(entry, ToolResult) and entry.call_id:
                card = self.conversation.cards.get(entry.proposal_id or "")
                if isinstance(OPERATIONS.get(entry.name), Change):
                    yield [entry.name, card.arguments if card else entry.arguments]

    def _was_sent(self, secret: str) -> bool:
        spellings = {secret.lower(), as_json(secret)[1:-1].lower()}
        return any(each in text.lower() for text in self.sent for each in spellings)

    def _compare(self, subject: str, found: object, wanted: object) -> None:
        if not matches(found, wanted):
            self._differs(subject, found, wanted)

    def _differs(self, subject: str, found: object, wanted: object) -> None:
        wanted, found = (f"{each!s:.{_QUOTED_CHARACTERS}}" for each in (wanted, found))
        self._faults.append(f"{subject}: expected {wanted}, found {found}")


def replay_faults(transcript: Transcript, entries: Sequence[Entry]) -> list[str]:
    """A replay that strays from its recording no longer tests what it was written to test."""
    faults = []
    errors = [each.error for each in entries if isinstance(each, ToolResult) and each.error]
    wanted, played = transcript.expect.replay_errors, replies_played(entries)
    if not transcript.loose and [error.code for error in errors] != wanted:
        found = [f"{error.code} ({error.message})" for error in errors]
        faults.append(f"tool errors: expected {wanted}, found {found}")
    if played != len(transcript.replies):
        faults.append(f"{played} of {len(transcript.replies)} recorded replies were played")
    return faults


def _reply_texts(entries: Sequence[Entry]) -> list[str]:
    return [each.text for each in entries if isinstance(each, Reply)]


def _results(entries: Sequence[Entry]) -> list[Json]:
    return [each.result for each in entries if isinstance(each, ToolResult) and each.result]
