"""The prompt: lines become messages, and cards are shown once the assistant has finished."""

import sys
from collections.abc import Iterator

from cli.chat.cards import print_card
from cli.chat.conversation import Conversation
from cli.chat.deciding import decide
from cli.chat.link import open_link
from cli.chat.transcript import COMMANDS
from cli.client.asking import can_ask
from cli.client.line_editing import editing
from cli.client.output import counted, note, say
from cli.client.session import Session

_LAPSED = ("stale", "expired")


def talk(session: Session, conversation_id: str, opening: str | None) -> bool:
    """False if piped lines met a refusal."""
    is_live = can_ask()
    with open_link(session.server, conversation_id) as link, editing(None, lambda *_: COMMANDS):
        conversation = Conversation(link, as_json=session.format == "json")
        if is_live:
            say("/help lists the commands. Ctrl-C stops a reply, and Ctrl-D leaves.", err=True)
        conversation.open()
        if opening:
            conversation.say(opening, is_on_screen=False)
        _show_cards(conversation, is_live)
        for line in _typed_lines(conversation) if is_live else () if opening else sys.stdin:
            if (text := line.strip()) == "/exit":
                break
            _take_line(conversation, text, is_live)
            _show_cards(conversation, is_live)
    if not conversation.is_empty:
        left = len(conversation.waiting_cards())
        cards = f", with {counted(left, 'card')} to decide in a terminal" if left else ""
        say(f"`sluicegate chat --resume {conversation_id}` goes on from here{cards}.", err=True)
    return is_live or not conversation.had_refusal


def _take_line(conversation: Conversation, text: str, is_live: bool) -> None:
    conversation.catch_up()
    if text == "/cards":
        conversation.unshown = conversation.waiting_cards()
        if not conversation.unshown:
            note("No card waits.")
    elif text == "/again":
        lapsed = [key for key, card in conversation.cards.items() if card["state"] in _LAPSED]
        if lapsed:
            conversation.act_on(lapsed[-1], "propose_again")
        else:
            note("No card is stale or has expired.")
    elif text:
        conversation.say(text, is_on_screen=is_live)
    elif suggestion := conversation.tour.get("next"):
        conversation.say(suggestion, is_on_screen=False)


def _show_cards(conversation: Conversation, is_live: bool) -> None:
    while conversation.unshown:
        card = conversation.cards[conversation.unshown.pop(0)]
        if card["state"] != "pending":
            continue
        if not conversation.as_json:
            print_card(card["preview"])
        if is_live:
            decide(conversation, card)


def _typed_lines(conversation: Conversation) -> Iterator[str]:
    while True:
        if suggestion := conversation.tour.get("next"):
            say(f"This is a replay. Enter sends: {suggestion}", err=True, dim=True)
        try:
            line = input("> ")
            while line.endswith("\\"):
                line = f"{line[:-1]}\n{input('  ')}"
        except KeyboardInterrupt:
            say()
        except EOFError:
            say()
            return
        else:
            yield line
