"""Exporting a conversation."""

import heapq
import re
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from functools import partial
from operator import itemgetter
from typing import Any

import yaml
from pydantic import BaseModel, Field
from sqlmodel import Session, col, select

from assistant.choice import stored_choice
from assistant.conversation import ConversationNotFound, OpenConversation
from assistant.entries import Command, Json, Reply, Said
from assistant.export.notebook import Notebook
from assistant.export.outside import Happening, Outside
from assistant.export.past import Past, scope_of
from assistant.export.script import CannotGoOn, Script
from assistant.export.states import expected_state, starting_state
from assistant.loop import MAX_CALLS_PER_REPLY
from assistant.masking import Masker
from core.catalog.tables import AuditEntry, ConversationEntry, now
from core.errors import Refusal
from core.names import Strict
from core.operations.definition import Context, read
from prompts import as_json

MAX_OUTSIDE_CHANGES = 200
_ALWAYS_REVERSIBLE = (
    *("upload", "delete_dataset", "create_pipeline", "update_pipeline", "deploy_pipeline"),
    *("roll_back_pipeline", "set_pipeline_enabled", "delete_pipeline"),
)

_Event = tuple[datetime, Callable[[], None] | Happening]


class CannotExport(Refusal):
    """The conversation has nothing that a transcript could replay."""

    status = 409


class ConversationId(Strict):
    id: str = Field(max_length=100)


class Exported(BaseModel):
    transcript: str = Field(description="YAML, for `sluicegate eval`.")
    notes: list[str] = Field(description="How it differs from the conversation.")


@read(chat=False, agents=False)
def export_conversation(context: Context, arguments: ConversationId) -> Exported:
    """One of your conversations as a transcript for `sluicegate eval`, with the data that it
    used."""
    workspace = context.workspace
    conversation = OpenConversation.load(workspace.catalog, arguments.id)
    if conversation.record.owner_id != context.caller.user_id:
        raise ConversationNotFound
    choice = stored_choice(workspace)
    mask = Masker([choice.api_key] if choice else [])
    with workspace.catalog.read() as session:
        fields = _transcript(session, conversation, Notebook(workspace), mask)
    text = yaml.dump(
        fields,
        Dumper=_Dumper,
        sort_keys=False,
        allow_unicode=True,
        default_flow_style=None,
        width=10_000,
    )
    return Exported(transcript=text, notes=fields.get("notes", []))


def _transcript(
    session: Session, conversation: OpenConversation, notebook: Notebook, mask: Masker
) -> Json:
    stored = select(ConversationEntry.at).where(
        ConversationEntry.conversation_id == conversation.record.id
    )
    times = session.exec(stored.order_by(col(ConversationEntry.position))).all()
    if not conversation.entries:
        raise CannotExport
    start, cards = Past(session, times[0]), list(conversation.cards.values())
    _require_recorded_changes(start)
    scope = scope_of(session, set(_words(conversation)))
    state = starting_state(start, scope, cards, notebook)
    script = Script(conversation.cards, notebook)
    outside = Outside(start, scope, cards, notebook).happenings()
    end = _write_steps(script, conversation, list(times), outside, notebook)
    if not script.steps:
        raise CannotExport(hint=" ".join(notebook.notes) or None)
    notebook.count([step for step in script.steps if "meanwhile" not in step])
    if any(card.operation == "create_app" for card in script.applied):
        notebook.doubt("An app can give other rows each time.")
    played = state | {"steps": script.steps}
    if _masked(played, mask) != played:
        notebook.doubt("Secrets are masked.")
    expected = expected_state(start, Past(session, end), scope, notebook)
    fields = {
        # A title is cut short, and part of a key is not known for one, so it is made anew.
        "description": " ".join(mask(_opening(conversation)).split())[:80],
        "notes": list(notebook.notes),
        "loose": True,
        **played,
        "expect": {"decisions": script.decisions, **expected},
    }
    masked: Json = _masked({key: each for key, each in fields.items() if each}, mask)
    return masked


def _write_steps(
    script: Script,
    conversation: OpenConversation,
    times: list[datetime],
    outside: Iterator[Happening],
    notebook: Notebook,
) -> datetime:
    """Gives the moment up to which the steps account for all that happened."""
    own = _own_events(script, conversation, times)
    others = ((each.at, each) for each in outside)
    events: Iterable[_Event] = heapq.merge(own, others, key=itemgetter(0))
    replayed = 0
    for at, event in events:
        try:
            if not isinstance(event, Happening):
                event()
            elif not event.matters:
                if at <= own[-1][0]:
                    notebook.note(f"Done outside the chat, and left out: “{event.what}”.")
            elif at > own[-1][0]:
                return at
            elif (replayed := replayed + 1) <= MAX_OUTSIDE_CHANGES and (call := event.call()):
                script.add_meanwhile(call)
            else:
                raise CannotGoOn(event.what)
        except CannotGoOn as change:
            notebook.note(f"It ends early, before a change that it cannot replay: “{change}”.")
            return at
    return now()


def _own_events(
    script: Script, conversation: OpenConversation, times: list[datetime]
) -> list[_Event]:
    """A decision enters the history between turns, so its moment is taken from its card."""
    entries = conversation.entries
    events: list[_Event] = [
        (at, partial(script.add_entry, entry, entries[after : after + MAX_CALLS_PER_REPLY]))
        for after, (entry, at) in enumerate(zip(entries, times, strict=False), start=1)
    ]
    decided = ((card.decided_at, card) for card in conversation.cards.values())
    events += ((at, partial(script.add_decision, card)) for at, card in decided if at)
    return sorted(events, key=itemgetter(0))


def _require_recorded_changes(start: Past) -> None:
    later = select(AuditEntry.reversal).where(
        AuditEntry.at >= start.moment, col(AuditEntry.operation).in_(_ALWAYS_REVERSIBLE)
    )
    first = start.session.exec(later.order_by(col(AuditEntry.id)).limit(1)).all()
    if first and not first[0]:
        raise CannotExport("Release 0.1 did not record how things stood before its changes.")


def _words(conversation: OpenConversation) -> Iterator[str]:
    texts = [as_json(card.arguments) for card in conversation.cards.values()]
    for entry in conversation.entries:
        if isinstance(entry, Said | Command):
            texts += [entry.text, *entry.attachments, getattr(entry, "viewing", None) or ""]
        elif isinstance(entry, Reply):
            texts += (call.arguments for call in entry.calls)
    for text in texts:
        yield from re.findall(r"\w+", re.sub(r"\\+[nrt]", " ", text.lower()))


def _opening(conversation: OpenConversation) -> str:
    return next((e.text for e in conversation.entries if isinstance(e, Said | Command)), "Chat")


def _masked(value: Any, mask: Masker) -> Any:
    match value:
        case str():
            return mask(value)
        case list():
            return [_masked(each, mask) for each in value]
        case dict():
            return {mask(key): _masked(each, mask) for key, each in value.items()}
    return value


class _Dumper(yaml.SafeDumper):
    def represent_text(self, text: str) -> yaml.Node:
        """YAML reads some characters as line ends, unless they are escaped."""
        style = '"' if re.search("[\x85\u2028\u2029]", text) else "|" if "\n" in text else None
        return self.represent_scalar("tag:yaml.org,2002:str", text, style)


_Dumper.add_representer(str, _Dumper.represent_text)
