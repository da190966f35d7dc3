from functools import partial

import pytest

from tests.syncs.syncing import ITEMS, Syncing


@pytest.fixture
def shop(postgres):
    postgres.execute(ITEMS)
    return postgres


@pytest.fixture
def sync(engine, shop):
    return partial(Syncing, engine, shop)


@pytest.fixture
def snapshot(sync):
    return partial(sync, read_mode="snapshot_only")
