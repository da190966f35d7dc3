"""A transcript: starting data, what was said and decided, and the end state that must follow."""

from pathlib import Path
from typing import Any

import yaml
from pydantic import Field, ValidationError

from assistant.replay import RecordedCall, RecordedReply
from core.catalog.tables import ProposalState
from core.errors import InvalidArguments, Refusal
from core.names import Name, Strict

SHIPPED_CASES = Path(__file__).parent / "cases"


class InvalidTranscript(Refusal):
    """A transcript is not valid YAML, or does not fit the format."""


class StartingData(Strict):
    csv: str
    partition_by: str = ""


class Say(Strict):
    say: str


class ModelReplies(Strict):
    reply: RecordedReply


class Confirms(Strict):
    confirm: str = Field(description="The operation of the waiting card.")


class Declines(Strict):
    decline: str
    reason: str | None = None


class Meanwhile(Strict):
    meanwhile: RecordedCall = Field(description="What someone else does, outside the chat.")


Step = Say | ModelReplies | Confirms | Declines | Meanwhile


class ExpectedRows(Strict):
    sql: str
    rows: list[list[Any]]


class Expected(Strict):
    decisions: list[ProposalState] = Field(description="How each decided card ended, in order.")
    queries: list[ExpectedRows] = []
    datasets: list[Name] | None = Field(None, description="All that exist at the end.")
    pipelines: dict[Name, dict[str, Any] | None] = Field(
        {}, description="Fields of `get_pipeline`, or null for one that must not exist."
    )
    replay_errors: list[str] = Field([], description="Error codes that the recorded calls meet.")


class Transcript(Strict):
    description: str
    datasets: dict[Name, StartingData] = {}
    setup: list[RecordedCall] = []
    steps: list[Step] = Field(min_length=1)
    expect: Expected

    @property
    def replies(self) -> list[RecordedReply]:
        return [step.reply for step in self.steps if isinstance(step, ModelReplies)]


def find_transcripts(paths: list[Path]) -> list[Path]:
    found = [
        file
        for path in paths or [SHIPPED_CASES]
        for file in (sorted(path.rglob("*.y*ml")) if path.is_dir() else [path])
    ]
    if not found:
        raise InvalidTranscript("There is no .yml file there.")
    return found


def load_transcript(path: Path) -> Transcript:
    try:
        return Transcript.model_validate(yaml.safe_load(path.read_bytes()))
    except yaml.YAMLError as error:
        raise InvalidTranscript(f"{path}: {error}") from error
    except ValidationError as error:
        raise InvalidTranscript(f"{path}: {InvalidArguments.explaining(error)}") from error
