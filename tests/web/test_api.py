import json

import httpx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

from assistant.service import OPERATIONS
from tests.harness import (
    ADMIN_KEY,
    ORDERS,
    SLOW_SQL,
    ChatClient,
    HttpClient,
    Served,
    pipeline,
    refused,
)


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    with Served(tmp_path_factory.mktemp("shop"), upload_mb=1) as served:
        served.upload("orders", ORDERS, partition_by="dt")
        served.deploy(pipeline("copy", "FROM orders"))
        yield served


def code_of(response):
    return response.status_code, response.json()["error"]["code"]


def socket_status(server, path, **options):
    try:
        with connect(server.url.replace("http", "ws") + path, **options):
            return 101
    except InvalidStatus as refusal:
        return refusal.response.status_code


def test_everything_but_health_and_sign_in_needs_a_credential(shop):
    with httpx.Client(base_url=shop.url) as stranger:
        assert stranger.get("/healthz").status_code == stranger.get("/login").status_code == 200
        for path in (
            "/",
            "/openapi.json",
            "/static/anything.js",
            "/nowhere",
            *(f"/api/{name}" for name in OPERATIONS),
        ):
            assert (
                code_of(stranger.post(path))
                == code_of(stranger.get(path))
                == (401, "UNAUTHENTICATED")
            )
        for header in ("Bearer wrong", "Bearer", f"Basic {ADMIN_KEY}", "Bearer é".encode()):
            assert (
                stranger.post("/api/list_datasets", headers={"Authorization": header}).status_code
                == 401
            )
    assert socket_status(shop, f"/ws/chat/{shop.call('create_conversation')['id']}") == 401


@pytest.mark.parametrize(
    ("headers", "code"),
    [
        ({"Origin": "http://evil.example"}, "ORIGIN_NOT_ALLOWED"),
        ({"Origin": "http://127.0.0.1:1"}, "ORIGIN_NOT_ALLOWED"),
        ({"Origin": "null"}, "ORIGIN_NOT_ALLOWED"),
        ({"Host": "evil.example", "Origin": "http://evil.example"}, "HOST_NOT_ALLOWED"),
        ({"Host": "127.0.0.1:x"}, "HOST_NOT_ALLOWED"),
    ],
)
def test_other_origins_and_hosts_are_refused_even_with_a_key(shop, headers, code):
    assert code_of(shop.http.post("/api/list_datasets", headers=headers)) == (403, code)


def test_the_socket_checks_its_origin_and_its_conversation(shop):
    key, path = (
        {"Authorization": f"Bearer {ADMIN_KEY}"},
        f"/ws/chat/{shop.call('create_conversation')['id']}",
    )
    assert socket_status(shop, path, additional_headers=key, origin=shop.url) == 101
    assert socket_status(shop, path, additional_headers=key, origin="http://evil.example") == 403
    assert socket_status(shop, "/ws/chat/unknown", additional_headers=key) == 404


def test_the_sign_in_link_works_once_and_signing_out_ends_the_session(server):
    token = server.sign_in_link.partition("token=")[2]
    with refused("UNAUTHENTICATED"):
        HttpClient(server.url, token).call("list_datasets")
    with httpx.Client(base_url=server.url) as browser:
        response = browser.get(server.sign_in_link)
        assert (response.status_code, "HttpOnly" in response.headers["set-cookie"]) == (303, True)
        assert browser.post("/api/list_datasets").status_code == 200
        assert code_of(httpx.get(server.sign_in_link)) == (401, "SIGN_IN_LINK_SPENT")
        cookies = dict(browser.cookies)
        browser.post("/logout")
    assert httpx.post(f"{server.url}/api/list_datasets", cookies=cookies).status_code == 401
    assert httpx.get(f"{server.url}/login?token={ADMIN_KEY}").status_code == 303


def test_an_agents_key_gets_only_its_share(shop):
    reader, writer = (
        HttpClient(shop.url, shop.call("create_key", name=scope, scope=scope)["key"])
        for scope in ("read", "write")
    )
    assert reader.call("run_pipeline", name="copy")["rows"]
    with refused("FORBIDDEN"):
        reader.save(pipeline("mine", "SELECT 1 AS n", []))
    assert writer.deploy(pipeline("mine", "SELECT 1 AS n", []))["state"] == "Completed"
    for name in (
        "start_run",
        "start_backfill",
        "rebuild_outdated",
        "delete_pipeline",
        "delete_dataset",
        "upload",
        "create_key",
        "create_conversation",
        "set_model",
    ):
        with refused("FORBIDDEN"):
            writer.call(name)
    path = f"/ws/chat/{shop.call('create_conversation')['id']}"
    assert (
        socket_status(shop, path, additional_headers={"Authorization": f"Bearer {writer.key}"})
        == 403
    )
    assert httpx.get(f"{shop.url}/login?token={writer.key}").status_code == 401

    shop.call("revoke_key", name="write")
    assert [key["name"] for key in shop.call("list_keys")["keys"]] == ["read"]
    with refused("UNAUTHENTICATED"):
        writer.call("list_datasets")


@pytest.mark.parametrize(
    ("path", "options", "expected"),
    [
        ("query", {"content": b'{"sql": '}, (400, "INVALID_ARGUMENTS")),
        ("query", {"content": b"\xff\xfe"}, (400, "INVALID_ARGUMENTS")),
        ("query", {"content": b'{"sql": "SELECT \'\\ud800\'"}'}, (400, "INVALID_ARGUMENTS")),
        ("query", {"content": b"[" * 100_000}, (400, "INVALID_ARGUMENTS")),
        ("query", {"json": {"sql": "SELECT 1", "limit": 10_001}}, (400, "INVALID_ARGUMENTS")),
        ("query", {"content": b" " * (10**7 + 1)}, (413, "LIMIT_EXCEEDED")),
        ("qeury", {}, (404, "UNKNOWN_OPERATION")),
        ("get_dataset", {"json": {"name": "nope"}}, (404, "DATASET_NOT_FOUND")),
        (
            "upload",
            {"json": {"file": {"path": "catalog.db"}, "dataset": "x"}},
            (400, "INVALID_ARGUMENTS"),
        ),
        (
            "upload",
            {"files": {"file": (None, "catalog.db"), "dataset": (None, "x")}},
            (400, "INVALID_ARGUMENTS"),
        ),
        (
            "upload",
            {"content": b"junk", "headers": {"Content-Type": "multipart/form-data; boundary=b"}},
            (400, "INVALID_ARGUMENTS"),
        ),
        (
            "upload",
            {"files": {"file": ("a.csv", b"a\n1\n")}, "data": {"dataset": "../x"}},
            (400, "INVALID_ARGUMENTS"),
        ),
        (
            "upload",
            {"files": {"file": ("a.csv", b"a\n" * 10**6)}, "data": {"dataset": "x"}},
            (413, "LIMIT_EXCEEDED"),
        ),
    ],
    ids=lambda value: str(value)[:30],
)
def test_bad_requests_get_a_coded_refusal(shop, path, options, expected):
    assert code_of(shop.http.post(f"/api/{path}", **options)) == expected


def test_other_addresses_and_methods_are_refused_in_the_same_form(shop):
    assert code_of(shop.http.get("/api/query")) == (405, "METHOD_NOT_ALLOWED")
    assert code_of(shop.http.get("/no/such/page")) == (404, "NOT_FOUND")


ODD = st.sampled_from(
    [
        None,
        True,
        0,
        -1,
        1,
        2**64,
        1.5,
        "",
        " ",
        "orders",
        "copy",
        "dt",
        "'",
        "\0",
        "é" * 300,
        "{{ run.x }}",
        "SELECT 1",
        [],
        {},
        [{}],
        {"run": {"x": "\0"}},
        {"run": {"x": 10**40}},
    ]
)
GOOD = {
    "name": "copy",
    "pipeline": "copy",
    "id": 1,
    "sql": "FROM orders",
    "version": 1,
    "before": 1,
    "after": 1,
    "enabled": True,
    "stages": [{"name": "s", "sql": "SELECT {{ run.x }}"}],
}


@settings(max_examples=500)
@given(
    st.sampled_from(
        sorted(
            set(OPERATIONS) - {"delete_pipeline", "delete_dataset", "set_alert_url", "set_model"}
        )
    ),
    st.data(),
)
def test_odd_arguments_never_give_a_500(shop, name, data):
    fields = list(OPERATIONS[name].arguments.model_fields)
    odd = data.draw(st.dictionaries(st.sampled_from(fields or ["x"]), ODD, max_size=2))
    response = shop.http.post(
        f"/api/{name}", json={key: GOOD[key] for key in fields if key in GOOD} | odd
    )
    assert response.status_code < 500


def test_responses_carry_a_strict_policy(shop):
    policy = shop.http.get("/login").headers["content-security-policy"]
    assert "default-src 'none'" in policy
    assert "unsafe" not in policy


def test_openapi_describes_every_operation(shop):
    document = shop.http.get("/openapi.json").json()
    assert set(document["paths"]) == {f"/api/{name}" for name in OPERATIONS}
    assert "deployed_version" in document["components"]["schemas"]["Deployed"]["properties"]


def test_a_model_is_offered_but_never_chosen_for_the_user(server, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "sk-in-the-environment")
    status = server.call("get_model")
    assert status["model"] is None
    assert [offer["key_variable"] for offer in status["offers"] if not offer["needs_key"]] == [
        "ANTHROPIC_API_KEY",
        None,
    ]
    server.call("set_model", model="openai/x", api_key="sk-typed-on-the-page")
    server.restart()
    assert server.call("get_model")["model"] == "openai/x"
    assert b"sk-typed" not in b"".join(
        path.read_bytes() for path in server.settings.data.glob("catalog.db*")
    )


def test_a_socket_is_of_no_use_after_signing_out(server):
    with httpx.Client(base_url=server.url) as browser:
        browser.get(server.sign_in_link)
        cookie = "=".join(next(iter(browser.cookies.items())))
        address = (
            f"{server.url.replace('http', 'ws')}/ws/chat/{server.call('create_conversation')['id']}"
        )
        with connect(address, additional_headers={"Cookie": cookie}) as socket:
            chat = ChatClient(socket, None)
            card = chat.say("/create p SELECT 1 AS n").one("proposal")
            browser.post("/logout")
            with pytest.raises(ConnectionClosed, match="4401"):
                chat.confirm(card)
    assert server.call("list_pipelines")["pipelines"] == []


def test_a_client_that_hangs_up_frees_its_slot(server):
    server.save(pipeline("slow", SLOW_SQL, []))
    for _ in range(server.settings.parallel_runs + 1):
        with pytest.raises(httpx.ReadTimeout):
            server.http.post("/api/deploy_pipeline", json={"name": "slow"}, timeout=0.2)
    assert server.upload("orders", ORDERS)["rows"] == 4


def test_a_number_that_json_cannot_hold_is_never_stored(shop):
    definition = json.dumps(
        pipeline(
            "p", "SELECT 1", checks=[{"type": "accepted_values", "columns": ["a"], "values": [7]}]
        )
    )
    response = shop.http.post("/api/create_pipeline", content=definition.replace("[7]", "[1e999]"))
    assert code_of(response) == (400, "INVALID_ARGUMENTS")
