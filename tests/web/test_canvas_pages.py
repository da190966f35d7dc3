from core.accounts.credentials import new_session
from core.catalog.tables import Role
from tests.engine.test_landscape import LINES, SERVER, nodes_of
from tests.harness import ORDERS, HttpClient, Served, pipeline
from tests.web.test_ghosts import add_user
from tests.web.test_pages import words_of


def test_each_tab_of_each_kind_of_node_draws_for_an_admin_and_a_viewer(tmp_path):
    (inbox := tmp_path / "inbox").mkdir()
    (inbox / "first.csv").write_text(ORDERS)
    with Served(tmp_path / "data", allowed_folders=str(inbox)) as server:
        server.upload("lines", LINES)
        server.deploy(pipeline("copy", "FROM lines", ["lines"], description="<b>Mine</b>"))
        server.save(pipeline("draft", "FROM lines", ["lines"]))
        server.call("create_webhook", name="shop", dataset="events")
        server.call("create_file_processor", name="feed", folder=str(inbox), dataset="files")
        server.call("create_connection", name="db", connector="postgresql", config=SERVER)
        inputs = [{"alias": "lines", "dataset": "lines"}]
        server.call("create_app", name="ship", type="pallet_planner", inputs=inputs)
        token = new_session(server.workspace.catalog, add_user(server, Role.VIEWER))
        viewer = HttpClient(server.url, token)

        def pane(client, node, tab):
            page = client.http.get("/", params={"node": node, "tab": tab}).raise_for_status()
            return words_of(page.text.partition('<section class="pane"')[2].split("</main>")[0])

        with viewer.http:
            for client in (server, viewer):
                for key, node in nodes_of(client).items():
                    for tab in ("details", "config", "runs"):
                        assert node["name"] in pane(client, key, tab)
        assert "<b>Mine</b>" in pane(server, "pipeline:copy", "no such tab")
        assert "Runs of copy, which produces it" in pane(server, "dataset:copy", "runs")
        assert "Deploy this pipeline before" in pane(server, "pipeline:draft", "runs")
        assert "reader" in (config := pane(server, "connection:db", "config"))
        assert SERVER["password"] not in config
        assert pane(server, "pipeline:gone", "runs") == ""


def test_the_workspaces_runs_come_in_pages_that_keep_the_filter(server, monkeypatch):
    monkeypatch.setattr("web.run_pages.RUNS_SHOWN", 2)
    server.upload("orders", ORDERS)
    server.deploy(pipeline("other", "FROM orders"))
    ids = [server.deploy(pipeline("copy", "FROM orders"))["id"]]
    ids += [server.run("copy")["id"] for _ in range(2)]

    def page(query):
        text = server.http.get(f"/runs?{query}").raise_for_status().text
        return [each for each in range(10) if f'data-run="{each}"' in text], text

    shown, text = page("owner=pipeline:copy")
    assert shown == ids[1:]
    assert f"owner=pipeline%3Acopy&amp;before_id={ids[1]}" in text
    shown, text = page(f"owner=pipeline:copy&before_id={ids[1]}")
    assert (shown, "Older runs" in text) == (ids[:1], False)
    assert "No run matches" in page("state=Failed")[1]
    assert server.http.get("/runs?state=nonsense").status_code == 400
