from contextlib import ExitStack

import pytest

from tests.harness import ORDERS, Served


@pytest.fixture
def chat(provider, server):
    server.upload("orders", ORDERS)
    with server.chat() as opened:
        yield opened


@pytest.fixture
def serve(provider, tmp_path, monkeypatch):
    """Starts a server with these settings, and gives it with an open chat."""

    def start(**settings):
        for name, value in settings.items():
            monkeypatch.setenv(f"SLUICEGATE_{name.upper()}", str(value))
        server = stack.enter_context(Served(tmp_path / "data"))
        server.upload("orders", ORDERS)
        return server, stack.enter_context(server.chat())

    with ExitStack() as stack:
        yield start
