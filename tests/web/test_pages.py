import html
import re
import socket
from pathlib import Path

import httpx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.harness import ADMIN_KEY, ORDERS, HttpClient, pipeline
from tests.people.team import page
from web import markup
from web.chat_html import ChatRenderer

AS_BROWSER = {"Accept": "text/html"}


def text_of(tagged):
    return html.unescape(re.sub(r"(?s)<template>.*?</template>|<[^>]*>", "", str(tagged)))


def words_of(tagged):
    return " ".join(text_of(tagged).split())


def drawn(*frames):
    return [frame.get("html") for frame in ChatRenderer().render(list(frames))]


def test_a_reply_is_drawn_once_for_each_batch_and_whole_each_time():
    renderer = ChatRenderer()
    parts = [{"type": "text", "text": text, "reply": 1} for text in ("**bo", "ld", "** move")]
    first, second = renderer.render(parts[:2])
    [third] = renderer.render(parts[2:])
    assert "html" not in first
    assert "**bold" in second["html"]
    assert "<strong>bold</strong> move" in third["html"]


@pytest.mark.parametrize(
    "reply",
    [
        "<script>alert(1)</script>",
        "![x](http://example.invalid/a.png)",
        "[x](http://example.invalid/?data=1)",
        "<http://example.invalid>",
        "[x]\n\n[x]: http://example.invalid",
        '```"><img src=x>\n<img src=x>\n```',
        "```sql\nSELECT '<img src=x>'\n```",
        "| a | b |\n|:-:|--:|\n| <a href=x> | 1 |",
    ],
)
def test_a_reply_holds_no_script_link_image_or_style(reply):
    assert not re.search(r"<(script|a|img)\b|<[^>]* style=", markup.markdown(reply))


@given(st.text() | st.text("SELECT '\"-/*$é€<&\n\0"))
def test_colouring_sql_never_changes_its_text(sql):
    assert text_of(markup.sql(sql)) == sql


def test_only_backticks_mean_anything_in_an_engine_message():
    assert markup.prose("`<a>` *is* <b> `") == "<code>&lt;a&gt;</code> *is* &lt;b&gt; `"


def test_cells_that_look_alike_are_told_apart(server):
    with server.chat() as chat:
        said = chat.say("/sql SELECT NULL::TEXT a, 'NULL' b, '' c, '  ' d, 1.50 e, '2' f")
    cells = re.findall(r"<td.*?</td>", drawn(said.one("tool"))[0])
    assert [text_of(cell) for cell in cells] == ["NULL", "NULL", "empty", "blank (2)", "1.50", "2"]
    assert cells[0] != cells[1]
    assert ['class="number"' in cell for cell in cells] == [False] * 4 + [True, False]


@pytest.mark.parametrize(
    "arguments",
    [{"sql": 1}, {"stages": "x"}, {"stages": [1, {}, {"sql": []}]}, {"stages": {"a": 1}, "": [[]]}],
)
def test_a_refused_call_is_shown_whatever_its_arguments(arguments):
    error = {"code": "INVALID_ARGUMENTS", "message": "It does not fit."}
    frame = {"type": "tool", "name": "query", "arguments": arguments, "error": error}
    assert "It does not fit." in drawn({**frame, "by_command": False})[0]


def test_every_read_and_card_in_chat_is_drawn_without_raw_json(server, caplog):
    server.upload("orders", ORDERS, partition_by="dt")
    server.deploy(pipeline("copy", "FROM orders", schedule={"cron": "0 6 * * *"}))
    server.upload("old", ORDERS)
    server.call("delete_dataset", name="old")
    shows = {
        "/help": "Run a query",
        "/datasets": "Bronze",
        "/datasets zzz": "There are no datasets",
        "/pipelines": "Deployed v1",
        "/runs": "Completed",
        "/describe orders": "DECIMAL",
        "/preview copy": "4 rows",
        "/sql SELECT * FROM range(5000)": "The first 1,000 rows. There are more.",
        '/get_run {"id": 1}': "System",
        '/get_pipeline {"name": "copy"}': "0 6 * * *",
        '/get_lineage {"name": "copy"}': "orders",
        '/list_pipeline_versions {"name": "copy"}': "FROM orders",
        "/list_alerts": "Total",
        '/profile_dataset {"name": "orders"}': "Unique by id",
        '/list_versions {"name": "copy"}': "by pipeline copy, run 1",
        '/diff_versions {"name": "copy", "from_version": 1}': "Unchanged total: amount",
        "/changes": "Pipeline copy: none → Working 1",
        "/list_deleted_datasets": "Restore",
        "/list_app_types": "pallet_planner",
        "/disable copy": "Confirm",
        "/deploy copy": "no run starts",
        "/delete pipeline copy": "Destructive",
    }
    with server.chat() as chat:
        for command, expected in shows.items():
            shown = words_of(drawn(*chat.say(command))[-2])
            assert expected in shown, command
            assert "{" not in shown or command in ("/help", "/list_app_types")
    assert not caplog.records


def test_a_card_that_cannot_be_drawn_cannot_be_confirmed_and_spares_the_rest():
    card = {"type": "proposal", "proposal_id": "card_1", "state": "pending", "preview": {}}
    broken, after = drawn(card, {"type": "text", "text": "Still here", "reply": 2})
    assert "Confirm" not in broken
    assert "Still here" in after


def test_a_dataset_page_shows_partitions_and_lineage(server):
    server.upload("orders", ORDERS, partition_by="dt")
    server.deploy(pipeline("doubled", "SELECT amount * 2 AS twice FROM orders"))
    assert "3 partitions by dt" in words_of(server.http.get("/datasets/orders").text)
    shown = words_of(server.http.get("/datasets/orders/lineage").text)
    assert "doubled.twice" in shown
    assert "orders → pipeline doubled → doubled" in shown


def test_an_agent_gets_no_more_from_a_page_than_from_the_api(server):
    agent = HttpClient(server.url, server.call("create_key", name="bot", scope="write")["key"])
    with server.chat() as chat, agent.http:
        chat.say("/sql SELECT 'private'")
        assert "private" not in agent.http.get("/runs").raise_for_status().text
        for path in ("/", "/panel/conversations", "/panel/welcome"):
            assert agent.http.get(path).status_code == 403


def test_a_key_gets_no_value_from_the_pages_of_a_restricted_dataset(server, caplog):
    value = "711.2"  # which no time holds
    for last_digit in "56":
        server.upload("orders", ORDERS.replace("7.25", value + last_digit), mode="replace")
    agent = HttpClient(server.url, server.call("create_key", name="bot", scope="read")["key"])
    paths = ["/rows", "/rows?version=1", "/profile/computed", "/diff/computed?from_version=1"]
    with agent.http:
        assert all(value in server.http.get(f"/datasets/orders{path}").text for path in paths)
        assert value in agent.http.get("/datasets/orders/profile/computed").text
        server.call("set_dataset_restricted", name="orders", restricted=True)
        assert not any(value in agent.http.get(f"/datasets/orders{path}").text for path in paths)
        assert agent.http.get("/").status_code < 500
    assert not caplog.records


def test_the_audit_log_and_versions_come_in_pages(server, monkeypatch):
    monkeypatch.setattr("web.settings_pages.CHANGES_SHOWN", 2)
    monkeypatch.setattr("web.dataset_pages.VERSIONS_SHOWN", 2)
    for _ in range(3):
        server.upload("orders", ORDERS, mode="append")
    for path, row in (("/audit", "change"), ("/datasets/orders/versions", "version")):
        first = server.http.get(path).text
        second = server.http.get(html.unescape(re.search(r'href="([^"]*)">Older', first)[1])).text
        shown = [re.findall(rf'id="{row}-(\d)"', page) for page in (first, second)]
        assert shown == [["3", "2"], ["1"]]
        assert "Older" not in second


def test_a_bad_address_is_refused_in_words(server, caplog):
    server.upload("orders", ORDERS)
    says = {
        "/audit?before_id=x": "before_id",
        "/datasets/orders/versions?before=-1": "before",
        "/datasets/orders/rows?version=9": "keeps versions 1 to 1",
        "/datasets/orders/rows?sort=nope": "nope",
        "/datasets/orders/rows?partition={": "partition",
        "/datasets/orders/rows?page=0": "page",
        "/datasets/orders/rows?page=99&from_column=x": "Rows 1 to 4 of 4",
        "/datasets/orders/partitions": "not partitioned",
        "/datasets?page=x&tier=Tin": "No dataset has this tier",
        "/datasets/orders/diff/computed?from_version=1&keys=nope": "nope",
        "/datasets/nothing/profile": "no dataset",
    }
    for path, expected in says.items():
        assert expected in words_of(server.http.get(path, headers=AS_BROWSER).text), path
    assert not caplog.records


def test_signed_out_and_missing_pages_say_what_to_do(server):
    signed_out = httpx.get(f"{server.url}/datasets/orders", headers=AS_BROWSER)
    assert signed_out.status_code == 401
    assert "sluicegate serve" in signed_out.text

    server.upload("orders", ORDERS)
    missing = server.http.get("/datasets/order", headers=AS_BROWSER)
    assert missing.status_code == 404
    assert "Did you mean orders?" in words_of(missing.text)
    assert 'href="/runs"' in missing.text
    part = server.http.get("/datasets/order", headers=AS_BROWSER | {"HX-Request": "true"})
    assert (part.status_code, 'href="/runs"' in part.text) == (404, False)


def test_a_page_is_not_drawn_for_whoever_used_the_connection_before(server):
    url = httpx.URL(server.url)
    ask = f"GET /nowhere HTTP/1.1\r\nHost: {url.host}\r\nAccept: text/html\r\n"
    signed_in = f"{ask}Authorization: Bearer {ADMIN_KEY}\r\n\r\n"
    stranger = f"{ask}Origin: http://other.example\r\nConnection: close\r\n\r\n"
    with socket.create_connection((url.host, url.port)) as line, line.makefile("rb") as answers:
        line.sendall((signed_in + stranger).encode())
        first, second = answers.read().split(b"HTTP/1.1 403")
    assert (b"Account and theme" in first, b"Account and theme" in second) == (True, False)


def test_a_wide_result_is_cut_short_and_says_so(server):
    sql = f"SELECT {', '.join(f'range AS c{at}' for at in range(200))} FROM range(101)"
    html = server.http.post("/editor/drawn/query", json={"sql": sql}).json()["html"]
    assert html.count("<td") == 100 * 200
    assert "The first 100 rows. There are more." in words_of(html)


def test_each_fixed_link_of_a_template_leads_to_a_page(server):
    templates = (Path(__file__).parents[2] / "web" / "templates").rglob("*.html")
    link = re.compile(r'(?:href|data-visit)="(/[^"{]*)"')
    addresses = {found for each in templates for found in link.findall(each.read_text("utf-8"))}
    assert "/datasets" in addresses
    assert [each for each in addresses if page(server, each).status_code != 200] == []


def test_the_profile_reaches_the_last_column_of_a_wide_dataset(server):
    server.upload("wide", ",".join(f"c{n}" for n in range(202)) + "\n" + ",".join("1" * 202))
    assert "page=2" in page(server, "/datasets/wide/profile").text
    shown = page(server, "/datasets/wide/profile/computed?page=2").text
    assert re.findall(r'class="name">(c\d+)<', shown) == ["c200", "c201"]
