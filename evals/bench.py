"""A fresh workspace, and what happens in it outside the chat."""

import asyncio
import threading
from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from pydantic import ValidationError
from sqlmodel import col, select

from assistant.entries import Json
from assistant.replay import RecordedCall
from assistant.service import OPERATIONS
from core.accounts.credentials import admin
from core.background import executing_runs
from core.catalog.embedded import empty_catalog
from core.catalog.tables import Run, RunState
from core.datasets.upload import ReceivedFile
from core.engine import open_workspace
from core.errors import InvalidArguments
from core.operations.definition import Context
from core.operations.registry import find_operation
from core.runs.operations import await_run
from core.settings import EngineSettings
from evals.seeding import save_pipeline, write_rows
from evals.start import CsvData, Start, TypedUpload

_UNDER_WAY = [state for state in RunState if not state.ended and state != RunState.PAUSED]
_migrating = threading.Lock()  # Alembic keeps its connection in a global


class Bench:
    def __init__(self, context: Context) -> None:
        self.workspace, self.person = context.workspace, context.caller
        self._context = context
        self._colleague = replace(context, caller=replace(context.caller, name="a colleague"))

    async def set_up(self, start: Start) -> None:
        for name, data in start.datasets.items():
            if isinstance(data, CsvData):
                await self._upload({"dataset": name, **data.model_dump()})
            else:
                for version in data if isinstance(data, list) else [data]:
                    await self._upload({"dataset": name, **version.model_dump()})
        for pipeline in start.pipelines:
            await asyncio.to_thread(save_pipeline, self._colleague, pipeline)
        for call in start.setup:
            await self.do(call)

    async def do(self, call: RecordedCall) -> None:
        """What someone else does. It returns once the runs that this started have ended."""
        if call.name == "upload":
            await self._upload(call.arguments)
        else:
            await _perform(self._colleague, call.name, call.arguments)
        await self.finish_runs()

    async def call(self, name: str, arguments: Json) -> Json:
        return await _perform(self._context, name, arguments)

    async def finish_runs(self) -> None:
        while run_id := await asyncio.to_thread(self._run_under_way):
            await await_run(self.workspace, run_id, None)

    def _run_under_way(self) -> int | None:
        paused = select(Run.app_id).where(Run.state == RunState.PAUSED)
        is_free = col(Run.app_id).is_(None) | col(Run.app_id).not_in(paused)
        with self.workspace.catalog.read() as session:
            found = select(Run.id).where(col(Run.state).in_(_UNDER_WAY), is_free)
            return session.exec(found).first()

    async def _upload(self, arguments: Json) -> None:
        if "csv" not in arguments:
            try:
                typed = TypedUpload.model_validate(arguments)
            except ValidationError as error:
                raise InvalidArguments.explaining(error) from error
            await asyncio.to_thread(write_rows, self._colleague, typed)
            return
        options = {key: value for key, value in arguments.items() if key != "csv"}
        with self.workspace.store.draft() as path:
            await asyncio.to_thread(path.write_text, str(arguments["csv"]), "utf-8")
            await _perform(self._colleague, "upload", options | {"file": ReceivedFile(path)})


async def _perform(context: Context, name: str, arguments: Json) -> Json:
    operation = find_operation(OPERATIONS, name)
    result = await operation.perform(context, operation.parse(arguments))
    return result.model_dump(mode="json")


@asynccontextmanager
async def open_bench() -> AsyncIterator[Bench]:
    stack = ExitStack()
    try:
        yield Bench(await asyncio.to_thread(_open, stack))
    finally:
        await asyncio.to_thread(stack.close)


def _open(stack: ExitStack) -> Context:
    """Only runs are executed. A schedule or an alert would make a trial depend on the clock."""
    folder = Path(stack.enter_context(TemporaryDirectory()))
    # Not from the environment, whose settings are for a real workspace and may point into it.
    settings = EngineSettings.model_construct(data=folder)
    with _migrating:
        (folder / "catalog.db").write_bytes(empty_catalog())
        workspace = stack.enter_context(open_workspace(settings))
    stack.enter_context(executing_runs(workspace))
    return Context(workspace, admin(workspace.catalog))
