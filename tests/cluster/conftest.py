import pytest

from tests import catalogs
from tests.services import DaskCluster, S3Server


@pytest.fixture
def shared(postgres_server, monkeypatch):
    monkeypatch.setattr(catalogs, "current", catalogs.Shared(postgres_server))
    return catalogs.current


@pytest.fixture(scope="session")
def s3_server():
    with S3Server() as started:
        yield started


@pytest.fixture
def s3(s3_server, monkeypatch):
    for name, value in s3_server.environment.items():
        monkeypatch.setenv(name, value)
    return s3_server


@pytest.fixture(scope="session")
def dask(s3_server):
    with DaskCluster(s3_server.environment) as started:
        yield started
