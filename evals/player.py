"""Playing a transcript's steps, against its recording or a live model."""

from collections.abc import Sequence
from itertools import dropwhile, takewhile

from assistant.chat import Chat
from assistant.entries import Json
from assistant.frames import Message
from assistant.replay import replies_played
from core.errors import InternalError
from evals.bench import Bench
from evals.person import Person, Stuck
from evals.recording import Recording
from evals.scoring import Scorer
from evals.steps import (
    Confirms,
    Declines,
    Expects,
    Meanwhile,
    ModelReplies,
    ProposesAgain,
    Revises,
    Say,
    Step,
    Undoes,
)
from evals.transcript import Transcript
from evals.watch import Watched


class Player:
    def __init__(
        self,
        transcript: Transcript,
        bench: Bench,
        chat: Chat,
        watched: Watched,
        frames: list[Json],
        recording: Recording | None,
    ) -> None:
        self._transcript, self._bench, self._watched = transcript, bench, watched
        self._conversation, self._frames, self._recording = chat.conversation, frames, recording
        self._person = Person(chat, watched, frames)
        self._scorer = Scorer(bench, chat.conversation, frames, watched.sent)

    async def play(self) -> None:
        steps = [*self._transcript.steps, Expects(expect=self._transcript.expect)]
        await self._watched.look()
        for at, step in enumerate(steps):
            if isinstance(step, ModelReplies):
                continue
            later = steps[at + 1 :]
            self._release(later)
            await self._take(step)
            if self._recording is None:
                await self._answer_if_asked(step, later)
            elif self._transcript.loose:
                await self._play_what_is_due(self._recording)
            self._require_no_error()

    async def _take(self, step: Step) -> None:
        match step:
            case Say():
                said = Message(text=step.say, attachments=step.attachments, viewing=step.viewing)
                await self._person.say(said)
            case Meanwhile():
                await self._bench.do(step.meanwhile)
                self._watched.excuse()
                await self._watched.look()
            case Expects():
                if faults := await self._scorer.faults(step.expect):
                    raise Stuck(*faults)
            case Confirms() | Declines() | Revises() | Undoes() | ProposesAgain():
                await self._person.press(step)

    def _release(self, later: Sequence[Step]) -> None:
        """A loose recording gives out only the replies that come before the person's next step."""
        if self._recording:
            replies = self._transcript.replies
            held_back = sum(map(_is_reply, dropwhile(_is_reply, later)))
            due = len(replies) - (held_back if self._transcript.loose else 0)
            self._recording.replies += replies[len(self._recording.replies) : due]
            self._recording.cards = self._conversation.cards

    async def _play_what_is_due(self, recording: Recording) -> None:
        while (played := replies_played(self._conversation.entries)) < len(recording.replies):
            await self._person.say(Message(text="Go on."))
            if replies_played(self._conversation.entries) == played:
                return

    async def _answer_if_asked(self, step: Step, later: Sequence[Step]) -> None:
        """A good model may ask first, where the recorded one went straight to a card."""
        until_said = takewhile(lambda each: not isinstance(each, Say), later)
        card_is_due = any(isinstance(each, Confirms | Declines | Revises) for each in until_said)
        if isinstance(step, Say | Declines) and card_is_due and not self._conversation.pending:
            self._require_no_error()
            await self._person.say(Message(text=self._transcript.if_asked))

    def _require_no_error(self) -> None:
        """A real conversation has its mistyped commands and its step limits, and goes on."""
        errors = [each for each in self._frames if each["type"] == "error"]
        if self._transcript.loose and self._recording:
            errors = [each for each in errors if each["code"] == InternalError.code()]
        if errors:
            raise Stuck(*(f"{each['code']}: {each['message']}" for each in errors))


def _is_reply(step: Step) -> bool:
    return isinstance(step, ModelReplies)
