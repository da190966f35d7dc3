"""Something that the server needs goes away and comes back, under load and with no restart."""

import os
import subprocess
import time
from contextlib import contextmanager

import pytest

from tests.faults.load import Load
from tests.faults.processes import serving
from tests.faults.proxy import Proxy
from tests.harness import HttpClient, refused

CATALOG, STORAGE, WEBHOOK = "CATALOG_UNAVAILABLE", "STORAGE_UNAVAILABLE", "WEBHOOK_UNAVAILABLE"
WRITES = (
    b"INSERT INTO run ",
    b"UPDATE run ",
    b"UPDATE proposal ",
    b"INSERT INTO conversationentry",
    b"app echo",
    b"UPDATE sync ",
    b"INSERT INTO webhook",
)


@pytest.fixture
def seconds(long):
    """How long an outage lasts."""
    return 30 if long else 0.5


@pytest.fixture
def small_disk(folder):
    folder.mkdir()
    if (
        os.geteuid()
        or subprocess.run(
            ["mount", "-t", "tmpfs", "-o", "size=200m", "tmpfs", folder], capture_output=True
        ).returncode
    ):
        pytest.skip("this test needs the right to mount a tmpfs")
    yield folder
    subprocess.run(["umount", "--lazy", folder], check=True)


@contextmanager
def filled(disk, leaving):
    free = os.statvfs(disk)
    with (filler := disk / "filler").open("wb", buffering=0) as file:
        left = free.f_bavail * free.f_frsize - leaving
        while left > 0:
            try:
                left -= file.write(bytes(min(left, 1 << 20)))
            except OSError:
                break
    try:
        yield
    finally:
        filler.unlink()


def test_a_full_disk(small_disk, postgres_server, chance, seconds, long):
    with serving(small_disk) as server:
        with Load(server, postgres_server, (CATALOG, STORAGE, WEBHOOK)) as load:
            for leaving in (0, *chance.sample(range(100_000), 5 * long)):
                load.goes_on()
                with filled(small_disk, leaving):
                    load.is_refused(STORAGE)
                    time.sleep(seconds / 5 if leaving else seconds)
            load.goes_on()
        print("A full disk:", load.verify(), load.refusals)


def test_a_catalog_that_restarts_or_loses_a_commit(
    folder, shared, postgres_server, chance, seconds, long
):
    with Proxy(postgres_server.port) as proxy:
        url = shared["catalog_url"].replace(f":{postgres_server.port}/", f":{proxy.port}/")
        with serving(folder, catalog_url=url) as server:
            agent = HttpClient(server.url, server.call("create_key", name="a", scope="read")["key"])
            with Load(server, postgres_server, (CATALOG,)) as load:
                load.goes_on()
                postgres_server.stop()
                try:
                    with refused(CATALOG):
                        agent.call("list_datasets")
                    load.is_refused(CATALOG)
                    time.sleep(seconds)
                finally:
                    postgres_server.start()
                cuts = [(write, arrives) for write in WRITES for arrives in (True, False)]
                for write, arrives in cuts if long else chance.sample(cuts[::2], 2):
                    assert proxy.lose_commit(write, arrives=arrives).wait(120), (
                        write,
                        load.faults[:1],
                    )
                load.goes_on()
            print("A lost catalog:", load.verify(), load.refusals)


@pytest.mark.long
def test_a_server_that_stalls_and_comes_back(folder, shared, postgres_server, chance):
    settings = shared | {"lease_seconds": 3}
    with serving(folder, **settings) as first, serving(folder, **settings) as second:
        with Load(first, postgres_server, (CATALOG,)) as load:
            for stalling, other in [(first, second), (second, first)] * 2:
                load.goes_on()
                time.sleep(chance.uniform(0, 0.3))
                load.server = other
                with stalling.stalled():
                    time.sleep(8)
            load.goes_on()
        print("Stalls:", load.verify(), load.refusals)


@pytest.mark.long
def test_a_storage_outage(folder, s3, postgres_server, monkeypatch, chance, seconds):
    with Proxy(int(s3.environment["AWS_ENDPOINT_URL"].rpartition(":")[2])) as proxy:
        monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{proxy.port}")
        with serving(folder, storage_url=s3.new_url()) as server:
            with Load(server, postgres_server, (STORAGE, WEBHOOK)) as load:
                for length in (seconds, 1, 3):
                    load.goes_on()
                    time.sleep(chance.uniform(0, 0.3))
                    with proxy.down():
                        load.is_refused(STORAGE)
                        time.sleep(length)
                load.goes_on()
            print("A storage outage:", load.verify(), load.refusals)
