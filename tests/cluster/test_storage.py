"""Files in S3-compatible storage."""

from datetime import timedelta

import pytest
from deltalake import DeltaTable

from core.backups.backup import back_up
from core.catalog.tables import now
from core.errors import Refusal
from core.opening import CatalogMismatch
from core.sql.errors import StorageUnavailable
from tests.engine.upkeep import let_time_pass, listed_files
from tests.harness import ORDERS, Engine, pipeline, refused
from tests.ports import free_port


@pytest.fixture
def engine(tmp_path, s3):
    with Engine(tmp_path / "data", storage_url=s3.new_url()) as opened:
        opened.upload("orders", ORDERS, partition_by="dt")
        yield opened


def test_datasets_live_in_the_bucket_through_writes_and_upkeep(engine, s3):
    big = "SELECT range AS n, md5(range::VARCHAR) AS text FROM range(300000), (FROM orders LIMIT 1)"
    assert engine.deploy(pipeline("big", big))["state"] == "Completed"
    engine.upload("orders", "id,dt,amount\n2,2026-10-01,6.00\n", mode="upsert", keys="id")
    engine.settle()
    engine.restart()
    assert engine.rows("SELECT sum(amount) FROM orders") == [["24.25"]]
    assert engine.rows("SELECT count(*) FROM big WHERE text = md5(n::VARCHAR)") == [[300000]]
    s3.client.put_object(Bucket="data", Key=f"{engine.settings.storage_url[10:]}/parquet/x.parquet")
    let_time_pass(engine, now() + timedelta(days=30))
    data = {f"parquet/{name}" for name in listed_files(engine)}
    assert s3.keys(engine.settings.storage_url) == {*data, "secret.key", "workspace.id"}
    assert list(engine.settings.data.rglob("*.parquet")) == []


@pytest.mark.parametrize(
    "sql",
    [
        "FROM read_blob('{url}/secret.key')",
        "FROM read_blob('{url}/parquet/../secret.key')",
        "FROM read_blob('{url}/parquet2/x')",
        "FROM glob('s3://data/*')",
        "COPY (SELECT 1) TO '{url}/parquet/new.parquet'",
    ],
)
def test_sql_reaches_only_data_files_and_writes_none(engine, s3, sql):
    url = engine.settings.storage_url
    before = s3.keys(url)
    with refused("SQL_NOT_ALLOWED"):
        engine.rows(sql.format(url=url))
    with pytest.raises(Refusal), engine.workspace.interactive.connection() as connection:
        connection.execute(sql.format(url=url)).fetchall()
    assert s3.keys(url) == before


def test_a_file_that_is_gone_is_a_coded_error(engine, s3):
    engine.workspace.store.discard(listed_files(engine))
    engine.restart()
    with refused("STORAGE_UNAVAILABLE", "NoSuchKey"):
        engine.rows("FROM orders")


def test_a_backup_writes_nothing_into_the_data_folder(engine, tmp_path):
    note = engine.settings.data / "storage.url"
    before = note.stat().st_ino
    assert len(back_up(engine.settings, tmp_path / "backup").data_files) == 3
    assert note.stat().st_ino == before


def test_a_delta_table_is_kept_in_the_data_folder(engine):
    assert DeltaTable(engine.call("publish_as_delta", name="orders")["path"]).count() == 4


def test_files_and_a_catalog_that_do_not_belong_together_are_refused(engine, s3, tmp_path):
    with (
        pytest.raises(CatalogMismatch, match="another catalog"),
        Engine(tmp_path / "other", storage_url=engine.settings.storage_url),
    ):
        pass
    with Engine(tmp_path / "local") as local:
        local.upload("orders", ORDERS)
    with (
        pytest.raises(CatalogMismatch, match="not in s3"),
        Engine(tmp_path / "local", storage_url=s3.new_url()),
    ):
        pass
    with Engine(tmp_path / "remote", storage_url=s3.new_url()):
        pass
    with pytest.raises(CatalogMismatch, match="files are in s3"), Engine(tmp_path / "remote"):
        pass


def test_storage_that_is_not_there_is_named_at_the_start(tmp_path, s3, monkeypatch):
    with (
        pytest.raises(StorageUnavailable, match="NoSuchBucket"),
        Engine(tmp_path / "a", storage_url="s3://absent"),
    ):
        pass
    monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{free_port()}")
    with (
        pytest.raises(StorageUnavailable, match="connect"),
        Engine(tmp_path / "b", storage_url="s3://data"),
    ):
        pass
