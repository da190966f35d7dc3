import os
from concurrent.futures import ThreadPoolExecutor

import duckdb
import pytest

from core.datasets.lookup import require_dataset
from core.datasets.registered import paths
from core.sql.errors import SqlNotAllowed
from tests.harness import ORDERS, Engine, Served, pipeline, refused

MESSY = "Sales report\n\nzip;price;day\n01234;1,50;25/04/2026\n05021;-8,78;03/04/2026\n\nExported on Monday.\n"


@pytest.fixture
def share(tmp_path):
    (tmp_path / "share").mkdir()
    return tmp_path / "share"


@pytest.fixture
def engine(tmp_path, share):
    with Engine(tmp_path / "data", allowed_folders=str(share)) as opened:
        yield opened


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def parquet(path, sql):
    with duckdb.connect() as connection:
        connection.sql(sql).write_parquet(str(path))


def register(engine, path, name="t", **options):
    return engine.call("register_dataset", name=name, path=str(path), **options)


def copies(engine):
    return list(engine.workspace.store.scratch.rglob("*.parquet"))


def test_a_messy_file_gives_the_table_that_uploading_it_gives(engine, share):
    write(share, {"sales.csv": MESSY})
    uploaded, registered = engine.upload("up", MESSY), register(engine, "sales.csv")
    assert (registered["columns"], registered["notes"]) == (uploaded["columns"], uploaded["notes"])
    assert engine.rows("FROM t") == engine.rows("FROM up")
    engine.restart()
    assert engine.rows("FROM t WHERE zip = '05021'") == [["05021", "-8.78", "2026-04-03"]]
    assert [(each.name, each.read_text()) for each in share.iterdir()] == [("sales.csv", MESSY)]


def test_changed_new_and_removed_files_show_at_once_and_leave_no_copies(engine, share):
    write(share, {"a.csv": "n\n1\n", "README.txt": "hi", ".b.csv": "x", "~$a.xlsx": "x"})
    register(engine, share)
    [first] = copies(engine)
    write(share, {"deep/er/b.csv": "n\n2\n"})
    assert engine.rows("FROM t") == [[1], [2]]
    assert first in copies(engine)
    before = (share / "a.csv").stat()
    write(share, {"a.csv": "n\n7\n"})
    os.utime(share / "a.csv", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert engine.rows("FROM t") == [[7], [2]]
    (share / "a.csv").unlink()
    details = engine.call("get_dataset", name="t")
    assert (details["kind"], details["rows"], details["path"]) == ("registered", 1, str(share))
    assert len(copies(engine)) == 1


def test_a_reader_keeps_its_rows_while_the_file_is_replaced(engine, share):
    write(share, {"a.csv": "n\n1\n"})
    register(engine, "a.csv")
    workspace = engine.workspace
    with workspace.catalog.read() as session:
        table = workspace.table(require_dataset(session, "t"))
    write(share, {"a.csv": "n\n22\n"})
    assert engine.rows("FROM t") == [[22]]
    with workspace.interactive.connection() as connection:
        assert connection.execute(workspace.store.scan(table)).fetchall() == [(1,)]


def test_parquet_is_read_in_place_and_outlives_its_dataset(engine, share):
    parquet(share / "a.parquet", "SELECT 1 AS n, {'a': [1]} AS s")
    parquet(share / "b.parquet", "SELECT {'a': [2]} AS s, 2 AS n")
    os.utime(share / "a.parquet", (0, 0))
    register(engine, "*.parquet")
    assert engine.rows("FROM t") == [[1, {"a": [1]}], [2, {"a": [2]}]]
    parquet(share / "a.parquet", "SELECT 3 AS n, {'a': [1]} AS s")
    os.utime(share / "a.parquet", (0, 0))
    assert engine.rows("SELECT n FROM t") == [[3], [2]]
    assert not copies(engine)
    engine.call("delete_dataset", name="t")
    engine.restart()
    assert len(list(share.iterdir())) == 2


def test_the_columns_fit_every_file(engine, share):
    write(
        share,
        {
            "1.csv": "id,price,zip,due\n1,5,12345,\n",
            "2.csv": "ID,price,zip,due,note\n2,2.75,01234,2026-10-01,x\n",
        },
    )
    assert register(engine, share)["notes"][0] == "Some files lack `note`, and give NULL there."
    expected = [[1, "5.00", "12345", None, None], [2, "2.75", "01234", "2026-10-01", "x"]]
    assert engine.rows("FROM t") == expected
    engine.restart()
    assert engine.rows("FROM t") == expected


@pytest.mark.parametrize(
    ("text", "row"),
    [("n,m\n2.5,1\n", ["2.50", 1]), ("n\n2\n", [2, None]), ("n,m,k\n2,3,4\n", [2, 3, 4])],
)
def test_a_file_that_no_longer_fits_is_named_until_the_columns_are_refreshed(
    engine, share, text, row
):
    write(share, {"a.csv": "n,m\n1,1\n"})
    register(engine, share)
    write(share, {"b.csv": text})
    with refused("FILE_DOES_NOT_FIT", "b.csv"):
        engine.rows("FROM t")
    assert engine.call("get_dataset", name="t")["read_error"] == "FILE_DOES_NOT_FIT"
    engine.call("refresh_dataset", name="t")
    assert engine.rows("FROM t")[1] == row


def test_wildcards_in_a_real_name_match_nothing_else(engine, share):
    write(share, {"q[1].csv": "n\n1\n", "q1.csv": "n\n2\n", "it's [x]/a.csv": "n\n3\n"})
    register(engine, "q[1].csv")
    register(engine, "it's [x]/*.csv", "u")
    assert engine.rows("FROM t UNION ALL FROM u") == [[1], [3]]
    (share / "q[1].csv").unlink()
    with refused("FILES_UNAVAILABLE", "q[1].csv"):
        engine.rows("FROM t")


def test_patterns_and_links_give_each_file_once(engine, share):
    write(share, {"a/1.csv": "n\n1\n", "a/b/2.csv": "n\n2\n", "a/b/2.tsv": "n\n3\n"})
    (share / "a/latest.csv").symlink_to(share / "a/1.csv")
    (share / "a/b/loop").symlink_to(share / "a")
    for pattern, expected in {"a": [1, 2, 3], "**/*.csv": [1, 2], "*/b/2.?sv": [2, 3]}.items():
        register(engine, pattern, replace=True)
        assert [n for [n] in engine.rows("FROM t ORDER BY n")] == expected


def test_no_path_leads_outside(engine, share, tmp_path):
    write(tmp_path, {"share-not/secret.csv": "n\n1\n", "share/in/a.csv": "n\n2\n"})
    outside = tmp_path / "share-not"
    (share / "link.csv").symlink_to(outside / "secret.csv")
    (share / "door").symlink_to(outside)
    for path in (
        outside / "secret.csv",
        outside / "missing.csv",
        tmp_path / "shar*/*.csv",
        "../share-not",
        "*/../../share-not/*.csv",
        "link.csv",
        "door/secret.csv",
        "d*/*.csv",
        share,
    ):
        with refused("PATH_NOT_ALLOWED"):
            register(engine, path)
    register(engine, "in")
    (share / "in/b.csv").symlink_to(outside / "secret.csv")
    with refused("PATH_NOT_ALLOWED", "b.csv"):
        engine.rows("FROM t")


def test_an_allowed_folder_does_not_expose_the_data_folder_within_it(share):
    write(share, {"a.csv": "n\n1\n"})
    with Engine(share / "data", allowed_folders=str(share)) as engine:
        engine.upload("orders", ORDERS)
        assert register(engine, share)["files"] == 1
        (share / "key.csv").symlink_to(share / "data/secret.key")
        for path in ("data", "data/catalog.db", "data/parquet/*", "key.csv"):
            with refused("PATH_NOT_ALLOWED", "data folder"):
                register(engine, path, "u")
        with refused("FILES_UNAVAILABLE"):
            register(engine, "d*/*.db", "u")
        with pytest.raises(SqlNotAllowed), engine.workspace.interactive.connection() as connection:
            connection.execute(f"FROM read_blob('{share}/data/catalog.db')")


def test_a_folder_that_is_empty_gone_or_no_longer_allowed_is_an_error(engine, share):
    write(share, {"in/a.csv": "n\n1\n"})
    register(engine, "in")
    for remove in ((share / "in/a.csv").unlink, (share / "in").rmdir):
        remove()
        with refused("FILES_UNAVAILABLE"):
            engine.rows("FROM t")
    engine.settings = engine.settings.model_copy(update={"allowed_folders": ""})
    engine.restart()
    with refused("PATH_NOT_ALLOWED"):
        engine.rows("FROM t")
    engine.call("delete_dataset", name="t")


def test_bad_registrations_are_refused(engine, share, monkeypatch):
    write(share, {"a.csv": "n\n1\n", "b.csv": "n\n1\n", "bad/x.parquet": "PAR1\x15 cut off"})
    write(share, {"delta/_delta_log/0.json": "{}"})
    os.mkfifo(share / "pipe.csv")
    engine.upload("orders", ORDERS)
    for code, path, options in (
        ("NAME_TAKEN", "a.csv", {"name": "orders"}),
        ("DATASET_NOT_REGISTERED", "a.csv", {"name": "orders", "replace": True}),
        ("FILES_UNAVAILABLE", "pipe.csv", {}),
        ("FILES_UNAVAILABLE", "x" * 300, {}),
        ("INVALID_ARGUMENTS", "a\0.csv", {}),
        ("INVALID_ARGUMENTS", "delta", {}),
        ("UNREADABLE_FILE", "bad", {}),
    ):
        with refused(code):
            register(engine, path, **options)
    monkeypatch.setattr(paths, "MAX_FILES", 1)
    with refused("LIMIT_EXCEEDED"):
        register(engine, "*.csv")


def test_a_pipeline_reads_it_and_nothing_writes_it(engine, share):
    write(share, {"a.csv": "n\n1\n"})
    register(engine, share)
    engine.deploy(
        pipeline("total", "SELECT sum(n) FROM t", [{"dataset": "t", "trigger_on_update": False}])
    )
    write(share, {"b.csv": "n\n2\n"})
    assert engine.run("total")["state"] == "Completed"
    assert engine.rows("FROM total") == [["3"]]
    with refused("DATASET_NOT_MATERIALIZED"):
        engine.upload("t", "n\n1\n", mode="append")


def test_a_confirmed_deploy_reads_the_files_as_they_are_then(tmp_path, share):
    write(share, {"a.csv": "n\n1\n"})
    with Served(tmp_path / "data", allowed_folders=str(share)) as server, server.chat() as chat:
        register(server, share)
        server.save(
            pipeline("big", "FROM t WHERE n > 5", [{"dataset": "t", "trigger_on_update": False}])
        )
        card = chat.say("/deploy big").one("proposal")
        write(share, {"a.csv": "n\n9\n"})
        chat.confirm(card)
        server.settle()
        assert server.rows("FROM big") == [[9]]
        write(share, {f"{n}.csv": f"n\n{n}\n" for n in range(5)})
        with ThreadPoolExecutor(6) as threads:
            assert list(threads.map(server.rows, ["SELECT sum(n) FROM t"] * 6)) == [[[19]]] * 6


def test_parquet_in_place_has_the_names_that_an_upload_gives(engine, share):
    parquet(file := share / "a.parquet", 'SELECT 1 AS qq, 2 AS zz, 3 AS " x "')
    file.write_bytes(file.read_bytes().replace(b"zz", b"QQ"))
    uploaded, registered = engine.upload("up", file.read_bytes()), register(engine, file)
    assert [column["name"] for column in registered["columns"]] == ["qq", "QQ_2", "x"]
    assert registered["notes"] == uploaded["notes"]


def test_a_file_with_no_records_adds_no_rows_and_excuses_no_column(engine, share):
    write(share, {"a.json": "[]"})
    with refused("EMPTY_FILE"):
        register(engine, share)
    write(share, {"b.json": '[{"n": 1, "m": 2}]'})
    assert register(engine, share)["notes"] == []
    write(share, {"c.json": '{"data": []}'})
    assert engine.rows("FROM t") == [[1, 2]]


def test_only_the_fields_that_disagree_become_text(engine, share):
    write(share, {"a.json": '{"s": {"n": 1, "v": 1}}', "b.json": '{"s": {"n": 2, "v": {"x": 1}}}'})
    register(engine, share)
    assert engine.rows("SELECT s.n, s.v FROM t") == [[1, "1"], [2, '{"x":1}']]
