"""A settled card's buttons, Undo and Propose again. Each plans a new card, with no model."""

from assistant.conversation import OpenConversation
from assistant.entries import FollowUp
from assistant.frames import ProposeAgain, Undo, is_undoable, proposal_frame
from assistant.loop import Turn
from assistant.tools import Planned
from core.catalog.tables import ProposalState
from core.errors import Refusal


class WrongCardState(Refusal):
    """Only a stale or expired card can be proposed again, and only an applied one undone."""

    status = 409


async def follow_up(
    conversation: OpenConversation, turn: Turn, request: ProposeAgain | Undo
) -> None:
    card = conversation.card(request.proposal_id)
    if isinstance(request, Undo):
        if not is_undoable(card):
            applied = card.state == ProposalState.APPLIED
            raise WrongCardState("This change has no undo." if applied else None)
        operation, arguments, from_model = "undo", {"change_id": card.audit_id}, False
    elif card.state in (ProposalState.STALE, ProposalState.EXPIRED):
        operation, arguments, from_model = card.operation, card.arguments, card.from_model
    else:
        raise WrongCardState
    for waiting in conversation.pending.values():
        pressed_before = waiting.proposed_at > (card.decided_at or card.proposed_at)
        if pressed_before and (waiting.operation, waiting.arguments) == (operation, arguments):
            conversation.emit(proposal_frame(waiting))
            return
    conversation.emit({"type": "working", "name": operation})
    planned = await turn.look(operation, arguments)
    assert isinstance(planned, Planned)
    await turn.propose(planned, from_model, follows=FollowUp(by=request.type, proposal_id=card.id))
