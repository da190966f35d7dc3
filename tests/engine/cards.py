"""Planning and applying a change as chat does, without a socket or a model."""

from dataclasses import replace

from assistant.service import OPERATIONS
from core.errors import Refusal
from core.operations.definition import Door
from tests.harness import Refused


class Card:
    def __init__(self, engine, operation, /, **arguments):
        self._engine, self._operation = engine, OPERATIONS[operation]
        chat = replace(engine.context, caller=replace(engine.context.caller, door=Door.CHAT))
        try:
            plan = self._operation.plan(chat, self._operation.parse(arguments))
        except Refusal as refusal:
            raise Refused(refusal.problem) from refusal
        self._plan = self._operation.load_plan(plan.model_dump_json())
        self.preview = plan.preview.model_dump(mode="json")
        self.warnings = [each["code"] for each in self.preview["warnings"]]

    def confirm(self):
        try:
            with self._engine.workspace.catalog.write("admin") as transaction:
                result, self.change_id = self._operation.apply(
                    transaction, self._plan, "chat", "assistant"
                )
        except Refusal as refusal:
            raise Refused(refusal.problem) from refusal
        return result.model_dump(mode="json")
