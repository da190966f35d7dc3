import random

import pytest

from tests import catalogs
from tests.apps.conftest import example_types  # noqa: F401
from tests.cluster.conftest import s3, s3_server  # noqa: F401


@pytest.fixture
def chance(request):
    return random.Random(request.config.getoption("seed"))


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "data"


@pytest.fixture
def shared(postgres_server, folder):
    """The setting for a catalog in PostgreSQL."""
    return catalogs.Shared(postgres_server).settings(folder)


@pytest.fixture(params=["sqlite", pytest.param("postgresql", marks=pytest.mark.long)])
def kind(request):
    """Of catalog. The short run leaves PostgreSQL to the test of its outages."""
    return request.param


@pytest.fixture
def settings(kind, request):
    return request.getfixturevalue("shared") if kind == "postgresql" else {}
