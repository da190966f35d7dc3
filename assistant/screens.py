"""What each of a conversation's sockets has open, and the rule that protects unsaved work."""

from collections.abc import Hashable
from contextlib import suppress
from typing import Any

from pydantic import ValidationError

from assistant.frames import Screen
from assistant.toolbox import CHAT_TOOLS
from core.catalog.tables import Card
from core.errors import Refusal, listed
from core.operations.definition import Change
from core.operations.plan import Plan

_DEPLOYS = ("deploy_changes", "deploy_pipeline", "roll_back_pipeline", "undo")


class UnsavedChanges(Refusal):
    """A pipeline has unsaved changes in the editor, so chat cannot deploy it."""

    status = 409


class Screens(dict[Hashable, Screen]):
    @property
    def unsaved(self) -> list[str]:
        return sorted({name for screen in self.values() for name in screen.unsaved})

    def require_saved(self, operation: str, plan: Plan[Any]) -> None:
        touched = plan.effect.touches() if operation in _DEPLOYS else None
        if touched and (names := [name for name in self.unsaved if name in touched.pipelines]):
            raise UnsavedChanges(
                f"The editor has unsaved changes to {listed(names)}.",
                hint="Save or dismiss them there first.",
            )

    def require_saved_for(self, card: Card) -> None:
        if self.unsaved and isinstance(operation := CHAT_TOOLS.get(card.operation), Change):
            with suppress(ValidationError):  # another release's plan, which the gate refuses
                self.require_saved(card.operation, operation.load_plan(card.plan))
