"""What a person's waiting cards would add to the graph."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from pydantic import ValidationError
from sqlmodel import Session, col, select

from core.apps.definition import AppDefinition
from core.catalog.tables import Conversation, Proposal, ProposalState, now
from core.errors import Refusal
from core.landscape.flows import app_flow, external_flow, pipeline_flow, sync_flow
from core.landscape.graph import Flow, Graph, Kind, Presence, WaitingCard
from core.pipelines.definition import Definition
from core.sources.syncs.definition import SyncDefinition

Json = dict[str, Any]

_ONLY_SAVES = "update_pipeline"


def add_ghosts(session: Session, graph: Graph, user_id: int) -> None:
    waiting = (
        select(Proposal)
        .join(Conversation)
        .where(Conversation.owner_id == user_id, Proposal.state == ProposalState.PENDING)
        .where(Proposal.expires_at > now())
        .order_by(col(Proposal.proposed_at))
    )
    for proposal in session.exec(waiting):
        card = WaitingCard(
            proposal_id=proposal.id,
            conversation_id=proposal.conversation_id,
            summary=proposal.preview["summary"],
        )
        # Another release may have drawn the card, or its app's type may have been uninstalled.
        with suppress(ValidationError, Refusal):
            for flow in _flows(proposal):
                held = graph.nodes.get(flow.id)
                # A deployed pipeline is drawn from its Deployed version, which a save leaves.
                if not (
                    proposal.operation == _ONLY_SAVES and held and held.presence == Presence.REAL
                ):
                    _haunt(graph, flow, card)


def _haunt(graph: Graph, flow: Flow, card: WaitingCard) -> None:
    for node_id in (flow.id, *flow.produces):
        if (held := graph.nodes.get(node_id)) is None or held.presence == Presence.ABSENT:
            graph.add(node_id, "Proposed", presence=Presence.GHOST, card=card)
    graph.connect(flow, Presence.GHOST)


def _flows(proposal: Proposal) -> Iterator[Flow]:
    given = proposal.arguments
    match proposal.operation:
        case "create_connection":
            yield Flow(Kind.CONNECTION.id(given["name"].lower()), [], [])
        case "restore_dataset":
            yield Flow(Kind.DATASET.id(given["name"].lower()), [], [])
        case "create_external_dataset":
            yield external_flow(given["name"].lower(), given["connection"].lower())
        case "delete_pipeline" | "delete_app" | "delete_sync" | "run_app":
            pass  # their cards show a definition, but add nothing
        case _:
            for part in (proposal.preview, *proposal.preview.get("parts", ())):
                if flow := _flow_of(part.get("definition") or {}):
                    yield flow


def _flow_of(definition: Json) -> Flow | None:
    if "stages" in definition:
        return pipeline_flow(Definition.model_validate(definition))
    if "inputs" in definition:
        app = AppDefinition.model_validate(definition)
        return app_flow(app, app.output_datasets.values())
    if "tables" in definition:
        return sync_flow(SyncDefinition.model_validate(definition))
    return None
