"""Shortening what the model is sent of a long conversation. The history itself stays whole.

No model writes a summary, so nothing that a tool returned can come back as the person's wish.
Old tool calls go with their results, and what was said keeps the role of whoever said it.
"""

from collections.abc import Iterable, Mapping, Sequence

from assistant.entries import (
    CardNote,
    Compacted,
    Decided,
    Entry,
    Failure,
    Reply,
    RunOutcome,
    Said,
    ToolResult,
)
from assistant.messages import as_sent
from core.catalog.tables import Card, ProposalState

_BYTES_PER_TOKEN = 3  # prose has about four, and rows of numbers fewer
_TOKENS_PER_MESSAGE = 5
_RECENT_SHARE, _PERSON_SHARE = 0.25, 0.25  # the other half is room to go on, on a stable prefix
_SHORTEST_CUT = 400
_REPLIES_KEPT = 5
_SETTLED_CARDS_KEPT = 10
_RUNS_KEPT = 10


def weight(entries: Iterable[Entry]) -> int:
    """About how many tokens these are to the model."""
    return sum(_tokens(_text(entry)) for entry in entries if not isinstance(entry, Failure))


def compact(history: Sequence[Entry], cards: Mapping[str, Card], tokens: int) -> Compacted:
    """A stand-in for the older entries, so that what is sent takes about half of `tokens`."""
    cut = _cut(history, int(tokens * _RECENT_SHARE))
    older = history[:cut]
    asked = {at: each for at, each in enumerate(older) if isinstance(each, Said)}
    asked |= {  # a reason for declining can be a standing instruction too
        at: Said(text=f"(On declining card {each.proposal_id}) {each.reason}")
        for at, each in enumerate(older)
        if isinstance(each, Decided) and each.reason
    }
    latest = max((at for at, each in enumerate(history) if isinstance(each, Said)), default=-1)
    current = asked.pop(latest, None)
    # Of a message that was sent again, the last is the one that counts.
    distinct = {each.text: at for at, each in sorted(asked.items())}
    texts = _fitted({at: text for text, at in distinct.items()}, int(tokens * _PERSON_SHARE))
    earlier: dict[int, Said | Reply] = {
        at: Said(text=text, attachments=asked[at].attachments) for at, text in texts.items()
    }
    if current:
        earlier[latest] = Said(**current.model_dump(exclude={"workspace"}))
    first = min(earlier, default=cut)
    replies = [(at, each) for at, each in enumerate(older) if isinstance(each, Reply) and each.text]
    for at, reply in replies[-_REPLIES_KEPT:]:
        if at > first:  # providers want the person to speak first
            earlier[at] = Reply(text=_shortened(reply.text, _SHORTEST_CUT))
    pictures = [each.workspace for each in history if isinstance(each, Said) and each.workspace]
    pictured = any(isinstance(each, Said) and each.workspace for each in history[cut:])
    return Compacted(
        kept_from=cut,
        earlier=[earlier[at] for at in sorted(earlier)],
        left_out=len(distinct) - len(texts),
        cards=_card_notes(older, cards),
        workspace=pictures[-1] if pictures and not pictured else None,
    )


def weight_after(history: Sequence[Entry], compacted: Compacted) -> int:
    return weight(as_sent([*history, compacted]))


def _cut(history: Sequence[Entry], tokens: int) -> int:
    """The earliest place from which the rest fits, and that parts no result from its call."""
    floor = max((each.kept_from for each in history if isinstance(each, Compacted)), default=0)
    cut, spare = len(history), tokens
    for at in reversed(range(floor, len(history))):
        entry = history[at]
        if isinstance(entry, Compacted | Failure):
            continue
        tokens -= weight([entry])
        # The newest step may take more room: without its results, the model would only ask again.
        if tokens + (spare if cut == len(history) else 0) < 0:
            break
        if not isinstance(entry, ToolResult):
            cut = at
    return cut


def _fitted(texts: dict[int, str], tokens: int) -> dict[int, str]:
    """Long messages lose their middles first. If that is not enough, the middle messages go."""
    length = max(map(len, texts.values()), default=0)
    while length > _SHORTEST_CUT and sum(map(_tokens, texts.values())) > tokens:
        length = max(length * 3 // 4, _SHORTEST_CUT)
        texts = {at: _shortened(text, length) for at, text in texts.items()}
    order, kept = sorted(texts), {}
    from_both_ends = (at for pair in zip(order, reversed(order), strict=True) for at in pair)
    for at in dict.fromkeys(from_both_ends):
        if _tokens(texts[at]) <= tokens:
            kept[at] = texts[at]
            tokens -= _tokens(texts[at])
    return kept


def _shortened(text: str, length: int) -> str:
    """The end starts at a word, or it could be the unrecognisable rest of a key."""
    if len(text) <= length:
        return text
    _, *end = ("_" + text[-length // 2 :]).split(maxsplit=1)
    return f"{text[: length // 2]}… {''.join(end)}"


def _card_notes(older: Sequence[Entry], cards: Mapping[str, Card]) -> list[CardNote]:
    """The cards as the model knew them at the cut. Later events follow in their own place."""
    notes: dict[str, CardNote] = {}

    def note(card_id: str) -> CardNote:
        summary = cards[card_id].preview["summary"]
        return notes.setdefault(card_id, CardNote(proposal_id=card_id, summary=summary))

    for entry in older:
        match entry:
            case ToolResult(proposal_id=str(card_id)):
                note(card_id)
            case Decided():
                decided = note(entry.proposal_id)
                decided.state, decided.change_id = entry.state, entry.change_id
                if entry.state == ProposalState.SUPERSEDED and entry.result:
                    note(entry.result["proposal_id"])
            case RunOutcome():
                runs = [*note(entry.proposal_id).runs, entry.run]
                failed_first = sorted(runs, key=lambda run: run.error is None)
                note(entry.proposal_id).runs = failed_first[:_RUNS_KEPT]
    waiting = [each for each in notes.values() if each.state == ProposalState.PENDING]
    settled = [each for each in notes.values() if each.state != ProposalState.PENDING]
    return [*settled[-_SETTLED_CARDS_KEPT:], *waiting]


def _text(entry: Entry) -> str:
    assert not isinstance(entry, Failure)
    calls = entry.calls if isinstance(entry, Reply) else ()
    return entry.prompt + "".join(call.name + call.arguments for call in calls)


def _tokens(text: str) -> int:
    return len(text.encode()) // _BYTES_PER_TOKEN + _TOKENS_PER_MESSAGE
