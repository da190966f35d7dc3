import subprocess
import sys

from core.catalog.embedded import empty_catalog
from tests.harness import pipeline

ORDERS = "OrderID,OrderDate\n1,1996-07-04 00:00:00.000\n2,1996-07-20 00:00:00.000\n3,1996-08-01 00:00:00.000\n"
LINES = (
    "OrderID,UnitPrice,Quantity,Discount\n1,14,12,0.0\n1,9.8,10,0.15\n2,34.8,5,0.0\n3,18.6,9,0.05\n"
)
SQL = """SELECT strftime(OrderDate, '%Y-%m') AS month, sum(UnitPrice * Quantity * (1 - Discount)) AS revenue
FROM orders JOIN lines USING (OrderID) GROUP BY month"""


def test_ask_see_a_card_confirm_and_the_data_is_there(provider, server):
    server.upload("orders", ORDERS)
    server.upload("lines", LINES)
    definition = pipeline("monthly", SQL, ["orders", "lines"])
    provider.will_call("preview_pipeline", **definition)
    provider.will_call("create_pipeline", **definition)
    provider.will_call("deploy_pipeline", name="monthly")
    provider.will_reply("It is there.")

    with server.chat() as chat:
        asked = chat.say("Monthly revenue, please")
        assert len(asked.one("tool")["result"]["rows"]) == 2
        assert server.call("list_pipelines")["pipelines"] == []

        created = chat.confirm(asked.one("proposal"))
        assert created.one("decision")["result"] == {"working_version": 1}
        card = created.one("proposal")
        assert (card["preview"]["rows_added"], card["preview"]["rows_removed"]) == (2, 0)
        assert len(server.call("list_datasets")["datasets"]) == 2

        deployed = chat.confirm(card)

    assert deployed.one("run")["run"]["state"] == "Completed"
    assert deployed.text == "It is there."
    assert "ended as Completed" in provider.last_told()
    assert server.rows("FROM monthly ORDER BY month") == [
        ["1996-07", "425.3000"],
        ["1996-08", "159.0300"],
    ]


def test_a_file_reaches_a_deployed_pipeline_with_no_model(server):
    server.upload("orders", ORDERS)
    server.upload("lines", LINES)
    with server.chat() as chat:
        assert chat.say("hello").one("error")["code"] == "NO_MODEL"
        chat.confirm(chat.say(f"/create monthly {SQL}").one("proposal"))
        assert (
            chat.confirm(chat.say("/deploy monthly").one("proposal")).one("run")["run"][
                "rows_written"
            ]
            == 2
        )
        total = chat.say("/sql SELECT sum(revenue) FROM monthly").one("tool")
    assert total["result"]["rows"] == [["584.3300"]]


def test_the_server_needs_no_extra(tmp_path):
    script = """
import sys
sys.modules.update(dict.fromkeys(["dask", "deltalake", "distributed", "psycopg2", "pymysql"]))
import web.server
from core.sources.connectors.installed import installed_connectors
assert len(installed_connectors()) == 4
with web.server.open_server(web.server.EngineSettings(), web.server.WebSettings(), "127.0.0.1", 0):
    pass
"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)


def test_a_start_on_a_current_folder_loads_nothing_that_it_can_do_without(tmp_path):
    (tmp_path / "catalog.db").write_bytes(empty_catalog())
    script = """
import sys, web.server as server
with server.open_server(server.EngineSettings(data="."), server.WebSettings(), "127.0.0.1", 0):
    print(*{"alembic", "httpx", "litellm", "mcp", "numpy", "sqlglot"} & sys.modules.keys())
"""
    assert subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path).strip() == b""
