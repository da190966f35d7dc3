"""A conversation's history and decisions, as the steps of a transcript."""

from collections.abc import Sequence
from itertools import takewhile

from assistant.entries import Command, Entry, Json, Reply, Said, ToolResult
from assistant.export.notebook import Notebook
from assistant.toolbox import CHAT_TOOLS, describe_operation
from core.catalog.tables import Card, ProposalState
from core.operations.definition import Change
from prompts import as_json

# These need nothing but the datasets and pipelines that a transcript starts with.
_SELF_CONTAINED = {
    *("create_pipeline", "update_pipeline", "deploy_pipeline", "deploy_changes", "delete_pipeline"),
    *("roll_back_pipeline", "set_pipeline_enabled", "delete_dataset", "describe_dataset"),
    *("expect_updates", "restore_version", "create_app"),
}
_NEEDS_OWN = {
    **dict.fromkeys(("configure_app", "run_app", "delete_app"), "create_app"),
    "restore_dataset": "delete_dataset",
}
_NOT_RUN = ("CALL_INTERRUPTED", "REPLY_CUT_OFF", "LIMIT_EXCEEDED", "TIME_LIMIT_EXCEEDED")


class CannotGoOn(Exception):
    """Its argument is a change that a replay cannot make."""


class Script:
    """A card that a replay cannot draw is left out. If it was applied, the script ends there."""

    def __init__(self, cards: dict[str, Card], notebook: Notebook) -> None:
        self._cards, self._notebook = cards, notebook
        self.steps: list[Json] = []
        self.decisions: list[str] = []
        self.applied: list[Card] = []
        self._numbers: dict[str, int] = {}
        self._waiting: dict[str, int] = {}  # with the number of changes that came before each
        self._changes = 0

    def add_meanwhile(self, call: Json) -> None:
        self.steps.append({"meanwhile": call})
        self._changes += 1

    def add_entry(self, entry: Entry, later: Sequence[Entry]) -> None:
        results = [
            each
            for each in takewhile(lambda each: isinstance(each, ToolResult), later)
            if isinstance(each, ToolResult) and not each.follows
        ]
        match entry:
            case Said():
                self._say(entry)
            case Command() if results:
                self._command(entry, results[0])
            case Reply():
                calls = [call for each in results if each.call_id and (call := self._call(each))]
                if reply := _given(text=entry.text, calls=calls):
                    self.steps.append({"reply": reply})
            case ToolResult(proposal_id=str(card), follows=follows) if follows:
                self._follow_up(self._cards[card], follows.by, follows.proposal_id)

    def add_decision(self, card: Card) -> None:
        if card.id not in self._waiting:
            if card.state == ProposalState.APPLIED:
                raise CannotGoOn(card.preview["summary"])
            return
        alike = (each for each in self._waiting if self._cards[each].operation == card.operation)
        which = card.operation if next(alike) == card.id else self._numbers[card.id]
        match card.state:
            case ProposalState.APPLIED:
                self.steps.append({"confirm": which})
                self.applied.append(card)
                self._changes += 1
            case ProposalState.STALE if self._changes > self._waiting[card.id]:
                self.steps.append({"confirm": which})
            case ProposalState.DECLINED:
                self.steps.append(_given(decline=which, reason=card.reason))
            case ProposalState.SUPERSEDED if card.result and (
                arguments := self._draw(self._cards[card.result["proposal_id"]])
            ):
                self.steps.append({"revise": which, "arguments": arguments})
            case _:
                summary = card.preview["summary"]
                self._notebook.note(f"The card “{summary}” was {card.state}, and here waits on.")
                return
        del self._waiting[card.id]
        self.decisions.append(str(card.state))

    def _say(self, said: Said | Command) -> None:
        self.steps.append(_given(say=said.text, attachments=said.attachments))

    def _command(self, command: Command, result: ToolResult) -> None:
        if result.name == "undo" and result.proposal_id:
            self._follow_up(self._cards[result.proposal_id], "undo", None)
        elif result.name == "help" or self._call(result):
            self._say(command)

    def _follow_up(self, card: Card, button: str, pressed_on: str | None) -> None:
        if button == "propose_again" and pressed_on in self._numbers.keys() - self._waiting.keys():
            if self._draw(card):
                self.steps.append({button: self._numbers[str(pressed_on)]})
        elif card.operation == "undo" and card.arguments.get("rebuild"):
            self._leave_out(card)
        elif arguments := self._draw(card):
            if card.operation == "undo":
                self.steps.append({"undo": arguments["change_id"]["card"]})
            else:
                self.steps.append({"say": f"/{card.operation} {as_json(arguments)}"})

    def _call(self, result: ToolResult) -> Json | None:
        if result.proposal_id:
            arguments = self._draw(self._cards[result.proposal_id])
            return None if arguments is None else {"name": result.name, "arguments": arguments}
        code = result.error.code if result.error else None
        operation = (CHAT_TOOLS | {describe_operation.name: describe_operation}).get(result.name)
        if isinstance(operation, Change):
            # It must fail again, or it would draw a card that the conversation never had.
            sure = code == "INVALID_ARGUMENTS" or (code == "INVALID_SQL" and self._notebook.exact)
            is_kept = sure and result.name in _SELF_CONTAINED
        else:
            is_kept = operation is not None and code not in _NOT_RUN
        if is_kept and result.arguments is not None:
            return _given(name=result.name, arguments=result.arguments)
        self._notebook.note(f"A call that ended in {code} is left out.")
        return None

    def _draw(self, card: Card) -> Json | None:
        """Counts the card, and gives the arguments that draw it in a replay, if any do."""
        arguments, own = card.arguments, _NEEDS_OWN.get(card.operation)
        is_replayable = card.operation in _SELF_CONTAINED
        for earlier in self.applied:
            if card.operation == "undo" and earlier.audit_id == card.arguments["change_id"]:
                arguments = arguments | {"change_id": {"card": self._numbers[earlier.id]}}
                is_replayable = True
            elif earlier.operation == own and earlier.arguments["name"] == arguments["name"]:
                is_replayable = not arguments.get("id")
        if not is_replayable:
            self._leave_out(card)
            return None
        self._numbers[card.id], self._waiting[card.id] = len(self._numbers) + 1, self._changes
        return arguments

    def _leave_out(self, card: Card) -> None:
        self._notebook.note(
            f"The card “{card.preview['summary']}” is left out, since it needs more than a "
            "transcript holds."
        )


def _given(**fields: object) -> Json:
    return {name: value for name, value in fields.items() if value}
