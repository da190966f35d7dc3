"""A canary in a restricted dataset, and every way in which it might reach a model or an agent."""

import json

import pytest

from tests.harness import HttpClient, Refused, pipeline, refused

# Each is too long to turn up by chance in a time or a random id.
CANARIES = ("zebra", "9876543210", "1987-06-05")
PEOPLE = (
    "id,name,salary,born\n1,zebra,9876543210.00,1987-06-05\n1,zebra two,9876543210.00,1987-06-05\n"
)
BY_DAY = pipeline(
    "by_day", "SELECT name::INT AS n FROM people WHERE born = '{{ run.born }}' AND id > 1"
)
CALLS = [
    ("query", {"sql": "FROM people"}),
    ("query", {"sql": "SUMMARIZE people"}),
    ("query", {"sql": "FROM people", "versions": {"people": 1}}),
    ("query", {"sql": "SELECT upper(name), salary FROM copy"}),
    ("query", {"sql": "SELECT name::INT FROM people"}),
    ("query", {"sql": "SELECT error(name) FROM people"}),
    ("query", {"sql": "SELECT nextval(name) FROM people"}),
    ("query", {"sql": "SELECT date_part(name, born) FROM people"}),
    ("get_dataset", {"name": "people"}),
    ("list_datasets", {}),
    ("profile_dataset", {"name": "people"}),
    ("diff_versions", {"name": "people", "from_version": 1}),
    ("list_versions", {"name": "people"}),
    ("get_lineage", {"name": "people"}),
    ("list_runs", {}),
    ("list_runs", {"pipeline": "by_day"}),
    ("get_run", {"id": 4}),
    ("list_alerts", {}),
    ("run_pipeline", {"name": "copy"}),
    ("preview_pipeline", pipeline("p", "FROM people", ["people"])),
    ("create_pipeline", pipeline("p", "FROM people WHERE born = '{{ run.born }}'", ["people"])),
    ("deploy_changes", {"pipelines": [pipeline("q", "FROM people", ["people"])]}),
    ("deploy_changes", {"pipelines": [pipeline("copy", "SELECT 1 AS salary", [])]}),
    ("deploy_changes", {"pipelines": [pipeline("r", "FROM people", ["people"], mode="upsert", keys=["born"])]}),
    ("deploy_changes", {"pipelines": [pipeline("s", "FROM people", ["people"], checks=[{"type": "condition", "sql": "false"}])]}),
]  # fmt: skip
CHAT_CALLS = [
    ("show_chart", {"sql": "SELECT name, salary FROM people", "kind": "bar", "x": "name", "y": ["salary"]}),
    ("restore_version", {"name": "people", "version": 1}),
    ("delete_dataset", {"name": "orphan"}),
    ("list_audit_log", {}),
]  # fmt: skip


@pytest.fixture
def shop(provider, server):
    server.upload("people", PEOPLE, partition_by="born")
    server.deploy(pipeline("copy", "FROM people", ["people"]))
    server.deploy(pipeline("orphan", "FROM copy", ["copy"]))
    server.call("delete_pipeline", name="orphan")
    server.deploy(BY_DAY | {"sources": [{"dataset": "people"}]}, born="1987-06-05")
    assert server.call("set_dataset_restricted", name="people", restricted=True) == {
        "restricted_downstream": ["by_day", "copy", "orphan"]
    }
    server.upload("people", PEOPLE.replace("\n1,", "\n2,"), mode="append")
    server.settle()
    return server


def leaked(text):
    return [canary for canary in CANARIES if canary in text]


def test_an_agents_key_gets_the_schema_and_no_values(shop):
    agent = HttpClient(shop.url, shop.call("create_key", name="agent", scope="write")["key"])
    assert leaked(json.dumps(shop.call("list_runs"))) == ["zebra", "1987-06-05"]
    for name, arguments in CALLS:
        try:
            told = json.dumps(agent.call(name, **arguments))
        except Refused as refusal:
            told = str(refusal)
        assert not told.startswith(("INVALID_ARGUMENTS", "FORBIDDEN"))
        assert leaked(told) == [], (name, arguments)
    shown = agent.call("query", sql="SELECT name FROM q")
    assert (shown["columns"], shown["rows"]) == ([{"name": "name", "type": "VARCHAR"}], [])
    assert shown == agent.call("query", sql="SELECT name FROM q WHERE false")
    with refused("INVALID_SQL", "nmae"):
        agent.call("query", sql="SELECT nmae FROM people")
    assert agent.call("profile_dataset", name="people")["columns"][1]["distinct"] == 2


def test_the_model_gets_no_values_and_the_person_sees_them(shop, provider):
    with shop.chat() as chat:
        for name, arguments in CALLS + CHAT_CALLS:
            provider.will_call(name, **arguments)
            chat.say("go on", viewing={"run": 5, "dataset": "people"})
        assert leaked(json.dumps(chat.say("/sql FROM people").one("tool"))) == list(CANARIES)
        provider.will_call("deploy_changes", pipelines=[pipeline("t", "SELECT name, (id * 50)::TINYINT FROM people", ["people"])])  # fmt: skip
        card = chat.say("build it").one("proposal")
        assert card["preview"]["restricted"]
        assert "zebra" in json.dumps(card["preview"]["sample"])
        shop.upload("people", "id,name,salary,born\n9876543210,x,1,1987-06-05\n", mode="append")
        assert "493827160500" in chat.confirm(card).one("run")["run"]["error"]["message"]
    with shop.chat(chat.id) as reopened:
        reopened.say("and now?")
    sent = json.dumps(provider.requests)
    assert (leaked(sent), "493827160500" in sent) == ([], False)
    assert "withheld" in sent


def test_open_data_stays_open_and_a_restriction_is_lifted_from_the_top(shop):
    shop.upload("open", "word\nzebra\n")
    agent = HttpClient(shop.url, shop.call("create_key", name="agent", scope="read")["key"])
    assert agent.rows("FROM open") == [["zebra"]]
    with refused("FORBIDDEN"):
        agent.call("set_dataset_restricted", name="people", restricted=False)
    with refused("RESTRICTION_INHERITED", "`people`"):
        shop.call("set_dataset_restricted", name="copy", restricted=False)
    shop.call("set_dataset_restricted", name="people", restricted=False)
    assert (len(agent.rows("FROM people")), agent.rows("FROM copy")) == (4, [])


def test_a_card_stays_open_when_only_something_downstream_is_restricted(shop):
    shop.upload("open", "id\n1\n")
    shop.deploy(pipeline("ids", "FROM open", ["open"]))
    shop.deploy(pipeline("both", "FROM ids JOIN people USING (id)", ["ids", "people"]))
    changed = {"pipelines": [pipeline("ids", "SELECT id + 1 AS id FROM open", ["open"])]}
    with shop.chat() as chat:
        card = chat.say(f"/deploy_changes {json.dumps(changed)}").one("proposal")["preview"]
    assert (card["downstream"], card["restricted"]) == (["both"], False)


def test_an_undo_that_brings_restricted_rows_back_restricts_them_again(shop):
    shop.call("deploy_changes", pipelines=[pipeline("copy", "SELECT 1 AS n", [])])
    [change] = shop.call("list_audit_log", limit=1)["changes"]
    shop.call("set_dataset_restricted", name="copy", restricted=False)
    assert shop.call("undo", change_id=change["change_id"])["data_restored"]
    assert shop.call("get_dataset", name="copy")["restricted"]
