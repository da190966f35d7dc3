"""Deciding a card. Only a control key does, so no word, typed ahead or piped in, can."""

import os
import shlex
import subprocess
import tempfile
import time
from operator import itemgetter
from pathlib import Path

import typer
import yaml

from cli.chat.conversation import Conversation
from cli.client.asking import ask, ask_unseen, drop_typed_ahead
from cli.client.errors import Json
from cli.client.output import note, one_line, say
from core.yaml_text import yaml_text

CONFIRM, DECLINE, EDIT = "\x19", "\x0e", "\x05"
_LATER = ("\r", "\n", "\x1b")
SECONDS_TO_LOOK = 0.5
KEYS = "Ctrl-Y Confirm   Ctrl-N Decline   Ctrl-E Edit   Enter Not now"


def decide(conversation: Conversation, card: Json) -> None:
    proposal_id = card["proposal_id"]
    say(f"{one_line(card['preview']['summary'])}?", err=True, bold=True)
    say(KEYS, err=True, fg="cyan")
    try:
        key = pressed_key()
        reason = ask("Why? (Enter gives no reason)") if key == DECLINE else None
        arguments = _revised(card) if key == EDIT else None
        secrets = _typed_secrets(card) if key == CONFIRM else {}
    except (KeyboardInterrupt, EOFError):
        key, arguments, secrets = None, None, {}
    if secrets:
        _confirm_with(conversation, card, secrets)
    elif key == CONFIRM:
        conversation.act_on(proposal_id, "confirm")
    elif key == DECLINE:
        conversation.act_on(proposal_id, "decline", reason=reason or None)
    elif arguments:
        conversation.act_on(proposal_id, "revise", arguments=arguments)
    if card["state"] == "pending":
        note("The card waits, and nothing has changed. /cards brings it back.")


def _typed_secrets(card: Json) -> Json:
    typed = {}
    for asked in card["preview"].get("asks") or ():
        without = "keeps the one it has" if asked["is_set"] else "gives none"
        typed[asked["name"]] = ask_unseen(f"{asked['label']} (Enter {without}):")
    return {name: secret for name, secret in typed.items() if secret}


def _confirm_with(conversation: Conversation, card: Json, secrets: Json) -> None:
    """The secrets make a new card, which Confirm carries over to if it says nothing new."""
    arguments = card["arguments"] | {"config": card["arguments"]["config"] | secrets}
    conversation.act_on(card["proposal_id"], "revise", arguments=arguments)
    successor = conversation.cards.get(card.get("successor", ""))
    said = itemgetter("summary", "definition", "previous_definition")
    if successor and said(successor["preview"]) == said(card["preview"]):
        conversation.act_on(successor["proposal_id"], "confirm")


def pressed_key() -> str:
    """Keys that arrive together are read as one piece, so a paste is none of these."""
    drop_typed_ahead()
    since = time.monotonic()
    while True:
        key = typer.getchar()
        if key.startswith(CONFIRM) and time.monotonic() - since < SECONDS_TO_LOOK:
            since = time.monotonic()  # still held, or pressed twice, for the card before
            note("That came too soon to count. Press it again to confirm.")
        elif key in (CONFIRM, DECLINE, EDIT, *_LATER):
            return key


def _revised(card: Json) -> Json | None:
    if alternatives := card["preview"].get("alternatives"):
        numbered = {str(number): each for number, each in enumerate(alternatives, 1)}
        for number, each in numbered.items():
            say(f"{number}  {one_line(each['label'])}", err=True)
        if chosen := numbered.get(ask("Instead, which? (Enter opens the editor)")):
            return dict(chosen["arguments"])
    try:
        edited = yaml.safe_load(_in_editor(yaml_text(card["arguments"])))
    except (OSError, ValueError, subprocess.CalledProcessError, yaml.YAMLError) as error:
        note(f"The edit was not used: {error}")
        return None
    return edited if isinstance(edited, dict) and edited != card["arguments"] else None


def _in_editor(text: str) -> str:
    editor = os.environ.get("VISUAL") or os.environ.get("EDITOR") or "vi"
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "card.yml")
        path.write_text(f"{text}\n", "utf-8")
        subprocess.run([*shlex.split(editor), path], check=True)
        return path.read_text("utf-8")
