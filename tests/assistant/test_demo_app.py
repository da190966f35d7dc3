import pytest

from assistant.tour import shipment
from assistant.tour.shop import load_shop
from core.apps.types.pallet_planner.order import parse_order


@pytest.fixture
def waiting(engine):
    """Nothing runs, so nothing waits for the planner to compile."""
    with engine.paused():
        for name in ("products", "customers", "orders"):  # as in an earlier demo's folder
            engine.upload(name, "id\n1\n")
        yield engine


def test_the_demo_adds_its_order_and_app_once(waiting):
    for _ in range(2):
        load_shop(waiting.context)
    [run] = waiting.call("list_runs", app=shipment.APP.name)["runs"]
    assert waiting.call("get_dataset", name=shipment.DATASET)["version"] == 1
    order = waiting.call("preview_app_input", name=shipment.APP.name)
    lines = parse_order([column["name"] for column in order["columns"]], order["rows"])
    assert sum(line.quantity for line in lines) == 115

    waiting.call("cancel_run", id=run["id"])
    waiting.call("delete_app", name=shipment.APP.name)
    waiting.call("delete_dataset", name=shipment.DATASET)
    load_shop(waiting.context)
    assert waiting.call("list_apps")["apps"] == []
    assert waiting.call("list_datasets", contains=shipment.DATASET)["total"] == 0


def test_the_demo_leaves_a_dataset_of_the_same_name_alone(waiting):
    waiting.upload(shipment.DATASET, "mine\n1\n")
    load_shop(waiting.context)
    assert waiting.call("list_apps")["apps"] == []
    assert waiting.rows(f"FROM {shipment.DATASET}") == [[1]]
