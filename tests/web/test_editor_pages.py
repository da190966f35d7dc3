import io

import duckdb
from python_calamine import CalamineWorkbook

from tests.harness import ORDERS, HttpClient, pipeline
from tests.people.team import join


def test_a_download_holds_every_row_in_each_format(server, tmp_path):
    def download(kind):
        sent = {"sql": "SELECT range AS n, range AS n FROM range(1500);", "format": kind}
        return server.http.post("/editor/download", json=sent).raise_for_status().content

    assert download("csv").splitlines()[1:] == [b"%d,%d" % (n, n) for n in range(1500)]
    book = CalamineWorkbook.from_filelike(io.BytesIO(download("xlsx")))
    assert book.get_sheet_by_index(0, load_merged_cells=False).to_python()[1:] == [
        [n, n] for n in range(1500)
    ]
    (file := tmp_path / "query.parquet").write_bytes(download("parquet"))
    assert duckdb.read_parquet(str(file)).fetchall() == [(n, n) for n in range(1500)]


def test_bad_input_is_refused_by_code(server, caplog):
    cases = [
        ("drawn/query", b"[1]", "INVALID_ARGUMENTS"),
        ("drawn/query", b'{"sql": "FROM nowhere"}', "DATASET_NOT_FOUND"),
        ("drawn/delete_dataset", b'{"name": "orders"}', "NOT_FOUND"),
        ("diff", b"{", "INVALID_ARGUMENTS"),
        ("download", b'{"sql": "SELECT 1", "format": "pdf"}', "INVALID_ARGUMENTS"),
        ("download", b'{"sql": "SELECT nope", "format": "csv"}', "INVALID_SQL"),
    ]
    for path, body, code in cases:
        assert server.http.post(f"/editor/{path}", content=body).json()["error"]["code"] == code
    assert server.http.get("/new/pipeline?source=nowhere").status_code == 404
    assert not caplog.records


def test_only_its_readers_get_a_restricted_datasets_rows_from_the_editor(server):
    server.upload("orders", ORDERS)
    server.call("set_dataset_restricted", name="orders", restricted=True)
    agent = HttpClient(server.url, server.call("create_key", name="bot", scope="write")["key"])
    person = join(server, "sam", "editor")
    asked = {
        "drawn/query": {"sql": "FROM orders"},
        "drawn/show_chart": {"sql": "FROM orders", "kind": "bar", "x": "id", "y": "amount"},
        "drawn/preview_pipeline": pipeline("copy", "FROM orders"),
        "download": {"sql": "FROM orders", "format": "csv"},
    }

    def ways_in(client):
        answers = {way: client.http.post(f"/editor/{way}", json=asked[way]) for way in asked}
        return [way for way, answer in answers.items() if "7.25" in answer.text]

    with agent.http:
        assert ways_in(agent) == ways_in(person) == []
        server.call("set_dataset_reader", name="orders", user="sam")
        assert ways_in(person) == list(asked)
