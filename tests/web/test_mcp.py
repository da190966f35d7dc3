"""MCP, through the SDK's own client."""

import asyncio
import json
import os
import subprocess
import sys
from contextlib import asynccontextmanager
from pathlib import Path

import httpx
import httpx2
import pytest
from mcp import Client, MCPError, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

from assistant.service import OPERATIONS
from core.names import Named
from core.operations.definition import Context, change
from core.operations.plan import Plan
from core.pipelines.changes import Delete
from tests.harness import ADMIN_KEY, ORDERS, SLOW_SQL, Served, pipeline
from web.mcp_tools import MAX_RESULT_CHARACTERS

ROOT = Path(__file__).parents[2]
COMMAND = [sys.executable, "-m", "cli", "mcp"]
READS = {"query", "get_dataset", "get_pipeline", "run_pipeline", "preview_pipeline", "get_run"}
WRITES = {"create_pipeline", "update_pipeline", "deploy_pipeline", "set_pipeline_enabled"}
NEVER = {"upload", "delete_dataset", "delete_pipeline", "start_run", "start_backfill", "create_key"}

pytestmark = pytest.mark.anyio


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    with Served(tmp_path_factory.mktemp("mcp")) as server:
        server.upload("orders", ORDERS)
        server.reader, server.writer = (new_key(server, each, each) for each in ("read", "write"))
        yield server


def new_key(server, name, scope="read"):
    return server.call("create_key", name=name, scope=scope)["key"]


@asynccontextmanager
async def over_http(server, key=None, mode="auto", **headers):
    headers |= {"Authorization": f"Bearer {key}"} if key else {}
    async with (
        httpx2.AsyncClient(headers=headers, timeout=60) as http,
        Client(streamable_http_client(f"{server.url}/mcp", http_client=http), mode=mode) as client,
    ):
        yield client


def over_stdio(server, key, mode="auto"):
    environment = {"SLUICEGATE_URL": server.url, "SLUICEGATE_KEY": key}
    command = StdioServerParameters(command=COMMAND[0], args=COMMAND[1:], env=environment, cwd=ROOT)
    return Client(command, mode=mode)


async def tools(client):
    return {tool.name: tool for tool in (await client.list_tools()).tools}


async def call(client, tool, /, **arguments):
    result = await client.call_tool(tool, arguments)
    assert not result.is_error, result
    assert json.loads(result.content[0].text) == result.structured_content
    return result.structured_content


async def refusal(client, tool, /, **arguments):
    result = await client.call_tool(tool, arguments)
    assert result.is_error, result
    return json.loads(result.content[0].text)["error"]["code"]


@pytest.mark.parametrize("mode", ["auto", "legacy"])
@pytest.mark.parametrize("connect", [over_http, over_stdio])
async def test_a_write_key_deploys_at_once_and_stops_when_it_is_revoked(shop, connect, mode):
    name = f"{connect.__name__}_{mode}"
    async with connect(shop, new_key(shop, name, "write"), mode) as client:
        assert "no confirmation" in client.instructions
        assert set(await tools(client)) >= READS | WRITES
        await call(client, "create_pipeline", **pipeline(name, "SELECT sum(amount) s FROM orders"))
        deployed = await call(client, "deploy_pipeline", name=name)
        run = await call(client, "get_run", id=deployed["run_id"], wait_seconds=30)
        assert run["state"] == "Completed"
        assert (await call(client, "query", sql=f"FROM {name}"))["rows"] == [["23.75"]]
        assert await refusal(client, "query", sql="FROM nothing") == "DATASET_NOT_FOUND"
        shop.call("revoke_key", name=name)
        with pytest.raises(MCPError, match="UNAUTHENTICATED"):
            await client.call_tool("query", {"sql": "FROM orders"})


async def test_a_read_key_neither_sees_nor_calls_write_tools(shop):
    async with over_http(shop, shop.reader) as client:
        seen = await tools(client)
        assert set(seen) >= READS
        assert all(tool.annotations.read_only_hint for tool in seen.values())
        for name in set(OPERATIONS) - set(seen):
            assert await refusal(client, name) == "FORBIDDEN"
        assert await refusal(client, "create_pipelin") == "UNKNOWN_OPERATION"
        assert await refusal(client, "query", sqll="FROM orders") == "INVALID_ARGUMENTS"


async def test_the_admin_key_and_a_cookie_get_what_a_write_key_gets(shop):
    signed_in = await asyncio.to_thread(httpx.get, f"{shop.url}/login?token={ADMIN_KEY}")
    [(name, value)] = signed_in.cookies.items()
    async with over_http(shop, shop.writer) as client:
        expected = await tools(client)
    assert not NEVER & set(expected)
    for connected in (over_http(shop, ADMIN_KEY), over_http(shop, Cookie=f"{name}={value}")):
        async with connected as client:
            assert await tools(client) == expected
            assert await refusal(client, "delete_dataset", name="orders") == "FORBIDDEN"


async def test_annotations_are_true_and_a_new_change_gets_the_careful_ones(shop, monkeypatch):
    @change(chat=False, agents=True)
    def scrap_pipeline(context: Context, arguments: Named) -> Plan[Delete]:
        """Something new."""

    monkeypatch.setitem(OPERATIONS, "scrap_pipeline", scrap_pipeline)
    async with over_http(shop, shop.writer) as client:
        seen = {name: tool.annotations for name, tool in (await tools(client)).items()}
        definition = pipeline("twice", "FROM orders")
        await call(client, "create_pipeline", **definition)
        assert await refusal(client, "create_pipeline", **definition) == "NAME_TAKEN"
    hints = {
        name: (each.read_only_hint, each.destructive_hint, each.idempotent_hint)
        for name, each in seen.items()
    }
    assert hints["query"] == hints["run_pipeline"] == (True, False, True)
    assert hints["create_pipeline"] == (False, False, True)
    assert hints["set_pipeline_enabled"] == (False, True, True)
    assert hints["deploy_pipeline"] == hints["scrap_pipeline"] == (False, True, False)
    assert {each.open_world_hint for each in seen.values()} == {False}


async def test_a_large_table_loses_whole_rows_and_says_so(shop):
    async with over_http(shop, shop.reader) as client:
        sql = "SELECT range, repeat('x', 3000) FROM range(1000)"
        result = await call(client, "query", sql=sql)
        assert result["truncated"]
        assert result["rows"] == [[at, "x" * 3000] for at in range(len(result["rows"]))]
        assert len(json.dumps(result, separators=(",", ":"))) > MAX_RESULT_CHARACTERS - 3100
        assert len(json.dumps(result, separators=(",", ":"))) <= MAX_RESULT_CHARACTERS
        assert await refusal(client, "query", sql="SELECT repeat('x', 300000)") == "LIMIT_EXCEEDED"


async def test_restricted_values_are_withheld_even_from_the_admin_key(shop):
    shop.upload("staff", "person,team\nhush,hush\n", partition_by="team")
    run = shop.deploy(pipeline("staff_copy", "FROM staff", ["staff"]))
    shop.call("set_dataset_restricted", name="staff", restricted=True)
    async with over_http(shop, ADMIN_KEY) as client:
        results = [
            await call(client, "get_dataset", name="staff"),
            await call(client, "profile_dataset", name="staff"),
            await call(client, "query", sql="FROM staff_copy"),
            await call(client, "get_run", id=run["id"]),
            await call(client, "list_datasets"),
        ]
    assert [column["name"] for column in results[0]["columns"]] == ["person", "team"]
    assert "hush" not in json.dumps(results)


async def test_a_wait_that_outlives_its_key_gives_nothing(shop):
    shop.upload("awaited", ORDERS)
    async with over_http(shop, new_key(shop, "waiter")) as client:
        listeners = len(shop.workspace.events._listeners)
        wait = asyncio.create_task(
            refusal(client, "await_dataset", name="awaited", after_version=1)
        )
        while len(shop.workspace.events._listeners) == listeners:  # noqa: ASYNC110
            await asyncio.sleep(0.005)
        shop.call("revoke_key", name="waiter")
        shop.upload("awaited", ORDERS, mode="overwrite")
        assert await wait == "UNAUTHENTICATED"


def post(server, path="/mcp", timeout=20, **call):
    message = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call}
    accept = {"Accept": "application/json, text/event-stream"}
    return server.http.post(path, json=message, headers=accept, timeout=timeout)


def test_clients_that_hang_up_leave_no_query_running(shop):
    for _ in range(4):
        with pytest.raises(httpx.ReadTimeout):
            post(shop, timeout=0.2, name="query", arguments={"sql": SLOW_SQL})
    answer = post(shop, name="query", arguments={"sql": "SELECT 1"})
    assert answer.json()["result"]["structuredContent"]["rows"] == [[1]]


def test_the_path_is_guarded_like_any_other(shop):
    anonymous = httpx.post(f"{shop.url}/mcp", json={})
    assert (anonymous.status_code, anonymous.headers["www-authenticate"]) == (401, "Bearer")
    assert shop.http.post("/mcp", headers={"Origin": "http://other.invalid"}).status_code == 403
    assert shop.http.get("/mcp").status_code == 405


def test_the_command_says_why_it_cannot_start_and_loads_no_server_code(shop):
    def run(key):
        environment = os.environ | {"SLUICEGATE_URL": shop.url, "SLUICEGATE_KEY": key}
        command = [COMMAND[0], "-X", "importtime", *COMMAND[1:]]
        ended = subprocess.run(
            command, env=environment, cwd=ROOT, input="", capture_output=True, text=True
        )
        assert (ended.returncode, ended.stdout) == (1, "")
        return ended.stderr.splitlines()

    assert "Set SLUICEGATE_KEY" in run("")[-1]
    *imports, said = run("wrong")
    assert "UNAUTHENTICATED" in said
    packages = {line.rpartition("|")[2].strip().partition(".")[0] for line in imports}
    assert "mcp" in packages
    assert not packages & {"core", "assistant", "web"}


def test_the_server_starts_without_the_heavy_libraries():
    code = "import sys, web.server; print({'mcp', 'deltalake', 'xlsxwriter'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, text=True) == "set()\n"
