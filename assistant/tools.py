"""The model's tools. They can read and they can plan; nothing here can apply a plan."""

import logging
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel, ValidationError

from assistant.entries import Json
from assistant.excerpt import STORED_CHARACTERS, fitted
from assistant.toolbox import CALL_OPERATION, CHAT_TOOLS, IndirectCall, describe_operation
from core.errors import InternalError, InvalidArguments, Refusal
from core.monitoring.metrics import measured
from core.operations.definition import Change, Context, Operation
from core.operations.plan import Plan
from core.operations.registry import ENGINE_OPERATIONS, find_operation
from core.outages import refusal_of
from core.sql.sandbox import in_thread

_KNOWN = ENGINE_OPERATIONS | {describe_operation.name: describe_operation}
_STORED_ROWS = 1000
_STORED_CELL_CHARACTERS = 10_000

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Planned:
    operation: str
    arguments: Json
    plan: Plan[Any]
    restricted: bool = False


def direct(name: str, arguments: str | Json) -> tuple[str, str | Json]:
    """The operation that a call is for, also where it came through `call_operation`."""
    if name != CALL_OPERATION or not isinstance(arguments, str):
        return name, arguments
    try:
        call = IndirectCall.model_validate_json(arguments)
    except ValidationError as error:
        raise InvalidArguments.explaining(error) from error
    return call.operation, call.arguments


async def use_tool(context: Context, name: str, arguments: str | Json) -> Json | Planned:
    """A read's result or a change's plan. Every failure is a refusal that can be passed on."""
    operation = _KNOWN.get(name) or find_operation(CHAT_TOOLS, name)
    try:
        if isinstance(operation, Change):
            return await in_thread(_plan, context, operation, arguments)
        context, parsed = await in_thread(_admit, context, operation, arguments)
        with measured(operation.name):
            result = (await operation.look(context, parsed)).model_dump(mode="json")
    except Refusal:
        raise
    except Exception as error:
        if isinstance(refusal := refusal_of(error), InternalError):
            log.exception("The tool %s hit a fault", name)
        raise refusal from error
    return fitted(result, STORED_CHARACTERS, _STORED_ROWS, _STORED_CELL_CHARACTERS)


def _plan(context: Context, change: Change, arguments: str | Json) -> Planned:
    context, parsed = _admit(context, change, arguments)
    with measured(change.name):
        plan = change.plan(context, parsed)
    return Planned(change.name, parsed.model_dump(mode="json", exclude_unset=True), plan)


def _admit(
    context: Context, operation: Operation, arguments: str | Json
) -> tuple[Context, BaseModel]:
    """A conversation outlives a request, so the caller's role is looked up again."""
    with context.workspace.catalog.read() as session:
        caller = context.caller.as_of(session)
    operation.admit(caller)
    return Context(context.workspace, caller), operation.parse(arguments)
