"""A transcript: starting data, what was said and decided, and the end state that must follow."""

from pathlib import Path
from typing import TypeVar

import yaml
from pydantic import BaseModel, Field, ValidationError

from assistant.replay import RecordedReply
from core.errors import InvalidArguments, Refusal
from core.names import Name
from evals.expected import Expected
from evals.start import Start
from evals.steps import ModelReplies, Step

SHIPPED_CASES = Path(__file__).parent / "cases"
SHIPPED_STARTS = Path(__file__).parent / "starts"
_START_SUFFIX = ".start.yml"

M = TypeVar("M", bound=BaseModel)


class InvalidTranscript(Refusal):
    """A transcript is not valid YAML, or does not fit the format."""


class Transcript(Start):
    description: str
    tags: list[Name] = []
    notes: list[str] = Field([], description="How an export differs from its conversation.")
    start: list[Name] = Field([], description="Shared starting data, set up before its own.")
    if_asked: str = Field(
        "Use your best judgement, and go ahead.",
        description="What the person answers if a live model talks where a card is due.",
    )
    loose: bool = Field(
        False, description="Play each reply at the step that it follows, however the turns fall."
    )
    steps: list[Step] = Field(min_length=1)
    expect: Expected

    @property
    def replies(self) -> list[RecordedReply]:
        return [step.reply for step in self.steps if isinstance(step, ModelReplies)]


class Case(BaseModel, frozen=True):
    name: str
    transcript: Transcript
    shared: list[Start]


def find_cases(paths: list[Path], tags: list[str], skipped_tags: list[str]) -> list[Case]:
    cases = [
        load_case(file)
        for path in paths or [SHIPPED_CASES]
        for file in (sorted(path.rglob("*.y*ml")) if path.is_dir() else [path])
        if not file.name.endswith(_START_SUFFIX)
    ]
    if not cases:
        raise InvalidTranscript("There is no .yml file there.")
    known = {tag for case in cases for tag in case.transcript.tags}
    picked = [
        case
        for case in cases
        if (not tags or set(tags) & set(case.transcript.tags))
        and not set(skipped_tags) & set(case.transcript.tags)
    ]
    # A misspelt tag to skip would run the very cases that were to be held back.
    if not picked or not known.issuperset([*tags, *skipped_tags]):
        raise InvalidArguments(
            "A tag is unknown, or the tags leave no case.",
            hint=f"The tags are: {', '.join(sorted(known)) or 'none'}.",
        )
    return picked


def load_case(path: Path) -> Case:
    transcript = _load(Transcript, path)
    try:
        shared = [load_start(name, path.parent) for name in transcript.start]
    except InvalidTranscript as error:
        raise InvalidTranscript(f"{path}: {error.message}") from error
    return Case(name=path.stem, transcript=transcript, shared=shared)


def load_start(name: str, folder: Path = SHIPPED_STARTS) -> Start:
    for place in (folder, SHIPPED_STARTS):
        if (path := place / f"{name}{_START_SUFFIX}").exists():
            return _load(Start, path)
    raise InvalidTranscript(f"There is no {name}{_START_SUFFIX} in {folder}.")


def _load(kind: type[M], path: Path) -> M:
    try:
        return kind.model_validate(yaml.safe_load(path.read_bytes()))
    except yaml.YAMLError as error:
        raise InvalidTranscript(f"{path}: {error}") from error
    except ValidationError as error:
        raise InvalidTranscript(f"{path}: {InvalidArguments.explaining(error)}") from error
