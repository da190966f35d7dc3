from contextlib import ExitStack

import pytest

from tests.capture.replica import Replica


@pytest.fixture
def replicate(tmp_path):
    with ExitStack() as replicas:

        def start(database, *tables, **options):
            replica = Replica(database, tmp_path, tables, **options)
            replicas.callback(replica.close)
            replica.start()
            return replica

        yield start
