"""The person of a transcript, who talks and presses the cards' buttons through the real chat."""

import asyncio
import re
from functools import partial
from typing import Any

from assistant.chat import Chat
from assistant.entries import Json
from assistant.frames import Confirm, Decline, Message, ProposeAgain, Request, Revise, Undo
from core.catalog.tables import Card, ProposalState
from core.resources.documents import with_texts
from evals.recording import with_change_id
from evals.steps import ALL, ANY, Confirms, Declines, ProposesAgain, Revises, Undoes, WhichCard
from evals.watch import Watched

MAX_CARDS_IN_A_ROW = 12


class Stuck(Exception):
    """The transcript cannot go on, for the reasons that are its arguments."""


class Person:
    def __init__(self, chat: Chat, watched: Watched, frames: list[Json]) -> None:
        self._chat, self._watched, self._frames = chat, watched, frames

    async def say(self, message: Message) -> None:
        await self._send(message)

    async def press(self, step: Confirms | Declines | Revises | Undoes | ProposesAgain) -> None:
        match step:
            case Confirms():
                await self._decide(step.confirm, Confirm(proposal_id=""))
            case Declines():
                await self._decide(step.decline, Decline(proposal_id="", reason=step.reason))
            case Revises():
                await self._revise(step)
            case Undoes():
                await self._send(Undo(proposal_id=self._card(step.undo, ProposalState.APPLIED).id))
            case ProposesAgain():
                card = self._card(step.propose_again, ProposalState.STALE)
                await self._send(ProposeAgain(proposal_id=card.id))

    async def _decide(self, which: WhichCard, decision: Confirm | Decline) -> None:
        async def decide(card: Card) -> None:
            await self._send(decision.model_copy(update={"proposal_id": card.id}))

        if which != ALL:
            await decide(self._card(which))
            return
        for _ in range(MAX_CARDS_IN_A_ROW):
            if self._chat.conversation.pending:
                await decide(self._card(ANY))
        if self._chat.conversation.pending:
            raise Stuck(f"the assistant was still proposing after {MAX_CARDS_IN_A_ROW} cards")

    async def _revise(self, step: Revises) -> None:
        card, cards = self._card(step.revise), list(self._chat.conversation.cards.values())
        if step.arguments is not None:
            arguments = with_change_id(step.arguments, cards)
        elif (arguments := _edited(card.arguments, step.replace)) == card.arguments:
            raise Stuck(f"the card holds no {' or '.join(step.replace)} to edit")
        # The chat plans a revision beside its turns, so only a frame tells that it is done.
        done = asyncio.Event()

        def notice(frame: Json) -> None:
            if frame["type"] in ("proposal", "error"):
                done.set()

        def answer(frame: Json) -> None:
            self._frames.append(frame)
            done.set()

        self._chat.conversation.listeners.append(notice)
        await self._chat.handle(Revise(proposal_id=card.id, arguments=arguments), answer)
        await done.wait()
        self._chat.conversation.listeners.remove(notice)
        await self._settle()

    async def _send(self, request: Request) -> None:
        await self._chat.handle(request, self._frames.append)
        card = self._chat.conversation.card
        if (
            isinstance(request, Confirm)
            and card(request.proposal_id).state == ProposalState.APPLIED
        ):
            self._watched.excuse()
        await self._settle()

    async def _settle(self) -> None:
        await self._chat.settled()
        await self._watched.look()

    def _card(self, which: WhichCard, state: ProposalState = ProposalState.PENDING) -> Card:
        """The oldest that waits, or the latest that was settled."""
        found = [
            card
            for number, card in enumerate(self._chat.conversation.cards.values(), start=1)
            if card.state == state and which in (ANY, number, card.operation)
        ]
        is_pending = state == ProposalState.PENDING
        if not found:
            kind = "card" if which == ANY else f"{which} card"
            kind = f"card {which}" if isinstance(which, int) else kind
            raise Stuck(f"no {kind} was {'waiting' if is_pending else state}")
        return found[0 if is_pending else -1]


def _edited(value: Any, edits: dict[str, str]) -> Any:
    old = re.compile("|".join(map(re.escape, edits)))
    return with_texts(value, partial(old.sub, lambda found: edits[found[0]]))
