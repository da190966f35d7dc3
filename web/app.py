"""Puts the web application together around an open workspace."""

import asyncio
from collections.abc import AsyncIterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from functools import cache

from fastapi import FastAPI
from fastapi.telemetry import TelemetryConfig
from sqlalchemy.exc import OperationalError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp

from assistant.service import Assistant
from core.accounts.credentials import admin
from core.background import Work
from core.errors import Refusal
from core.sources.webhooks.receiver import Receiver
from core.workspace import Workspace
from web import (
    api,
    app_pages,
    chat_socket,
    connection_pages,
    export,
    mcp_server,
    pages,
    sign_in,
    webhooks,
)
from web.guard import Doorkeeper, Guard
from web.monitoring import Health, Metrics
from web.openapi import openapi_document
from web.refusals import handle_error
from web.settings import WebSettings

# Threads mostly wait for a DuckDB slot. Enough of them keeps a confirm from queueing behind those.
_THREADS = 256
_NO_TELEMETRY: TelemetryConfig = {
    "tracing": False,
    "metrics": False,
    "logs": False,
    "auto_configure": False,
}


def create_app(workspace: Workspace, settings: WebSettings, work: Work) -> ASGIApp:
    assistant, receiver = Assistant(workspace), Receiver(workspace)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(_THREADS))
        assistant.warm_up()
        async with receiver.running():
            yield
        await assistant.close()

    app = FastAPI(lifespan=lifespan, openapi_url=None, telemetry=_NO_TELEMETRY)
    doorkeeper = Doorkeeper(workspace.catalog, settings, admin(workspace.catalog))
    app.state.workspace, app.state.assistant, app.state.doorkeeper = (
        workspace,
        assistant,
        doorkeeper,
    )
    app.state.exports = export.Exports()
    for kind in (Refusal, HTTPException, ClientDisconnect, OSError, OperationalError, Exception):
        app.add_exception_handler(kind, handle_error)
    app.add_route("/api/{name}", api.call, methods=["POST"])  # operations check their own input
    for feature in (
        chat_socket,
        sign_in,
        pages,
        app_pages,
        connection_pages,
        export,
        mcp_server,
    ):
        app.include_router(feature.router)
    app.add_api_route("/healthz", Health(workspace.catalog).answer)
    app.add_api_route("/metrics", Metrics(workspace.catalog, work).answer)
    app.add_api_route("/openapi.json", cache(openapi_document))
    app.mount("/static", StaticFiles(packages=[("web", "static")]))
    return Guard(webhooks.ahead_of(app, receiver), doorkeeper, workspace.events)
