import pytest

from tests.cli.terminal import Terminal
from tests.harness import ADMIN_KEY


@pytest.fixture
def offline(tmp_path, monkeypatch):
    """Runs verbs in an empty folder, with nothing saved and an address that leads nowhere."""
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")
    monkeypatch.setenv("SLUICEGATE_CONFIG", str(tmp_path / "config"))
    with Terminal.closed_port() as address:
        monkeypatch.setattr("cli.client.session.DEFAULT_ADDRESS", address)
        yield Terminal()


@pytest.fixture
def cli(offline, server, monkeypatch):
    """Runs verbs against `server`, as the admin."""
    monkeypatch.setenv("SLUICEGATE_URL", server.url)
    monkeypatch.setenv("SLUICEGATE_KEY", ADMIN_KEY)
    return offline
