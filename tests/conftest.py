import gc
import ipaddress
import os
import socket
from collections import Counter
from unittest.mock import patch

import pytest
from hypothesis import HealthCheck, settings
from hypothesis.internal.conjecture import providers

from tests import catalogs
from tests.databases import MariaDbServer, PostgresServer
from tests.harness import Engine, Served
from tests.scripted_provider import ScriptedProvider

# litellm's default transport would get past respx.
os.environ["DISABLE_AIOHTTP_TRANSPORT"] = "True"
for variable in list(os.environ):
    if variable.startswith(("SLUICEGATE_", "ANTHROPIC_", "OPENAI_", "GEMINI_")):
        del os.environ[variable]

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


ON_BOTH_CATALOGS = ("tests/engine/", "tests/assistant/test_gate.py")


def pytest_addoption(parser):
    parser.addoption("--catalog", choices=["sqlite", "postgresql"], help="for all tests")
    parser.addoption(
        "--long", action="store_true", help="every case, and the whole length of each test"
    )
    parser.addoption("--seed", type=int, default=1, help="of the moments in tests/faults")


def pytest_configure(config):
    """Hypothesis also draws on the constants of whichever of our modules are loaded just then. So
    even with a seed, its examples would differ with each edit, and with the order of the tests."""
    if not config.getoption("long"):
        none = providers._local_constants
        patch.object(providers, "_get_local_constants", lambda: none).start()


def pytest_generate_tests(metafunc):
    test, kinds = metafunc.definition, ["sqlite", "postgresql"]
    if test.get_closest_marker("embedded") or not {"engine", "server"} & {*metafunc.fixturenames}:
        return
    if chosen := metafunc.config.getoption("catalog"):
        metafunc.parametrize("catalog", [chosen], indirect=True)
    elif test.nodeid.startswith(ON_BOTH_CATALOGS):
        metafunc.parametrize("catalog", kinds, indirect=True)


def pytest_collection_modifyitems(config, items):
    """The short run repeats each test on PostgreSQL with its first case, and samples long lists."""
    seen = Counter()

    def is_in_short_run(item):
        sampled, case = item.get_closest_marker("sampled"), getattr(item, "callspec", None)
        catalog = case and not config.getoption("catalog") and case.params.get("catalog")
        seen[key := (item.path, item.originalname, catalog)] += 1
        if catalog == "postgresql":
            return seen[key] == 1 and not sampled
        step = sampled.args[0] if sampled else 1
        return (seen[key] - 1) % step == 0 and not item.get_closest_marker("long")

    if not config.getoption("long"):
        kept = {item: is_in_short_run(item) for item in items}
        config.hook.pytest_deselected(items=[item for item in items if not kept[item]])
        items[:] = filter(kept.get, items)
    # Or each full collection would walk all that the tests have imported.
    gc.freeze()
    gc.set_threshold(20_000)


@pytest.fixture
def long(request):
    return request.config.getoption("long")


@pytest.fixture(autouse=True)
def catalog(request, monkeypatch):
    if getattr(request, "param", None) == "postgresql":
        shared = catalogs.Shared(request.getfixturevalue("postgres_server"))
        monkeypatch.setattr(catalogs, "current", shared)
    return catalogs.current


@pytest.fixture(autouse=True)
def only_loopback(monkeypatch):
    connect = socket.socket.connect

    def guarded(self, address):
        if self.family != socket.AF_UNIX and not ipaddress.ip_address(address[0]).is_loopback:
            raise AssertionError(f"a test tried to reach {address}")
        return connect(self, address)

    monkeypatch.setattr(socket.socket, "connect", guarded)


@pytest.fixture(autouse=True)
def runs_count_as_quick(monkeypatch):
    """A card's run is reported in the turn of its decision, however busy the machine is."""
    monkeypatch.setattr("assistant.chat._QUICK_RUN_SECONDS", 30)


@pytest.fixture
def engine(tmp_path):
    with Engine(tmp_path / "data") as opened:
        yield opened


@pytest.fixture
def provider(monkeypatch):
    """The model's provider, over HTTP. Ask for it before `server`, which reads the settings."""
    with ScriptedProvider() as scripted:
        monkeypatch.setenv("SLUICEGATE_MODEL", "openai/scripted")
        monkeypatch.setenv("SLUICEGATE_MODEL_API_BASE", scripted.url)
        monkeypatch.setenv("OPENAI_API_KEY", "sk-unused-in-tests")
        yield scripted


@pytest.fixture
def server(tmp_path):
    with Served(tmp_path / "data") as served:
        yield served


@pytest.fixture(scope="session")
def postgres_server():
    with PostgresServer() as started:
        yield started


@pytest.fixture(scope="session")
def mariadb_server():
    with MariaDbServer() as started:
        yield started


@pytest.fixture
def postgres(postgres_server):
    return postgres_server.new_database()


@pytest.fixture
def mariadb(mariadb_server):
    return mariadb_server.new_database()
