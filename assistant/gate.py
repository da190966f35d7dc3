"""The gate: the one place where a proposal from chat becomes a change.

A proposal is settled in the transaction that applies it, by an update that holds only while it
is pending. So it is applied once, whoever else confirms it, and whenever the server dies.
"""

import logging
import secrets
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from pydantic import ValidationError
from sqlalchemy import bindparam
from sqlalchemy.exc import OperationalError
from sqlmodel import and_, col, select, update

from assistant.conversation import ProposalNotFound, add_card, announce_move
from assistant.toolbox import CHAT_TOOLS
from assistant.tools import Planned
from core.catalog.database import Transaction
from core.catalog.tables import CARD_LIFETIME, Card, Proposal, ProposalState, now
from core.errors import Forbidden, InternalError, Refusal
from core.events import Topic
from core.operations.basis import Stale
from core.operations.definition import Caller, Change, Context, Door
from core.sql.errors import StorageUnavailable

_OURS = and_(
    Proposal.id == bindparam("card"), Proposal.conversation_id == bindparam("conversation")
)
_FIND = select(Proposal).where(_OURS)
_AMEND = update(Proposal).where(_OURS)
_SETTLE = _AMEND.where(col(Proposal.state) == ProposalState.PENDING).returning(Proposal)

log = logging.getLogger(__name__)


class ProposalExpired(Refusal):
    """The card waited for more than 24 hours. Ask again to get a fresh one."""


def require_person(caller: Caller) -> None:
    if caller.door != Door.PERSON:
        raise Forbidden("Only a signed-in person can open a chat or decide on a card.")


def new_proposal(conversation_id: str, planned: Planned, *, from_model: bool) -> Card:
    return Card(
        id=f"card_{secrets.token_hex(8)}",
        conversation_id=conversation_id,
        from_model=from_model,
        operation=planned.operation,
        arguments=planned.arguments,
        preview=planned.plan.preview.model_dump(mode="json")
        | {"undoable": planned.plan.effect.touches() is not None, "restricted": planned.restricted},
        plan=planned.plan.model_dump_json(),
        kept_files=planned.plan.effect.kept_files(),
        kept_versions=[list(each) for each in planned.plan.effect.kept_versions()],
        expires_at=now() + CARD_LIFETIME,
    )


class Gate:
    """Each decision gives the settled proposal, and whether this call is what settled it."""

    def __init__(self, context: Context, conversation_id: str) -> None:
        require_person(context.caller)
        self._context = context
        self._conversation_id = conversation_id

    def confirm(self, proposal_id: str, kept_files: Iterable[str]) -> tuple[Card, bool]:
        try:
            # Asked before the write begins, since storage that hangs would hold up all writers.
            apply = partial(self._apply, self._context.workspace.store.has(kept_files))
            return self._settle(proposal_id, ProposalState.APPLIED, apply)
        except (ProposalNotFound, StorageUnavailable, OSError, OperationalError):
            raise  # the card can wait
        except ProposalExpired:
            return self.expire(proposal_id)
        except Refusal as refusal:  # it was sound when planned, so the workspace has moved
            state, problem = ProposalState.STALE, refusal.problem
        except Exception:
            log.exception("Applying %s hit a fault", proposal_id)
            state, problem = ProposalState.FAILED, InternalError().problem
        return self._settle(proposal_id, state, error=problem.model_dump(exclude_none=True))

    def decline(self, proposal_id: str, reason: str | None) -> tuple[Card, bool]:
        return self._settle(proposal_id, ProposalState.DECLINED, reason=reason)

    def expire(self, proposal_id: str) -> tuple[Card, bool]:
        error = ProposalExpired().problem.model_dump(exclude_none=True)
        return self._settle(proposal_id, ProposalState.EXPIRED, error=error)

    def supersede(self, proposal_id: str, successor: Card) -> tuple[Card, bool]:
        return self._settle(
            proposal_id,
            ProposalState.SUPERSEDED,
            lambda transaction, _: add_card(transaction, successor),
            result={"proposal_id": successor.id, "arguments": successor.arguments},
        )

    def _settle(
        self,
        proposal_id: str,
        state: ProposalState,
        act: Callable[[Transaction, Card], None] | None = None,
        **details: Any,
    ) -> tuple[Card, bool]:
        workspace, ours = self._context.workspace, self._ours(proposal_id)
        with workspace.catalog.write(self._context.caller.name) as transaction:
            execute = transaction.connection().execute
            values = {**ours, "state": state, "decided_at": now(), **details}
            settled = execute(_SETTLE, values).mappings().first()
            if not (row := settled or execute(_FIND, ours).mappings().first()):
                raise ProposalNotFound
            proposal = Card(**row)
            if settled and act:
                act(transaction, proposal)
            if settled:
                transaction.announce(Topic.WORKSPACE_CHANGED)  # its ghosts go
                announce_move(transaction, self._conversation_id)
        if settled and state != ProposalState.APPLIED:
            workspace.store.discard(proposal.kept_files)
        return proposal, bool(settled)

    def _ours(self, proposal_id: str) -> dict[str, str]:
        return {"card": proposal_id, "conversation": self._conversation_id}

    def _apply(self, has_files: bool, transaction: Transaction, proposal: Card) -> None:
        if proposal.expires_at <= now():
            raise ProposalExpired
        if not has_files:
            raise Stale("The files of this card's dry run are gone.", hint="Ask again.")
        operation = CHAT_TOOLS[proposal.operation]
        assert isinstance(operation, Change)
        try:
            plan = operation.load_plan(proposal.plan)
        except ValidationError as error:
            raise Stale(
                "Another release of Sluicegate drew this card.", hint="Ask again."
            ) from error
        operation.admit_to(transaction, self._context.caller, plan)
        proposer = "assistant" if proposal.from_model else transaction.actor
        result, proposal.audit_id = operation.apply(transaction, plan, Door.CHAT, proposer)
        proposal.result = result.model_dump(mode="json")
        outcome = {"result": proposal.result, "audit_id": proposal.audit_id}
        transaction.connection().execute(_AMEND, {**self._ours(proposal.id), **outcome})
