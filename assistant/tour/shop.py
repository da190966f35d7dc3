"""The demo's shop: generated products, customers and orders, the same every time."""

import csv
import random
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import date, timedelta
from decimal import Decimal

from sqlmodel import Session, select

from assistant.tour import shipment
from core.apps.operations import create_app, run_app
from core.catalog.tables import App
from core.datasets.lookup import ALL_DATASETS, find_dataset
from core.datasets.upload import ReceivedFile, Upload, upload
from core.errors import Refusal
from core.names import Named
from core.operations.definition import Context

_FIRST_DAY, _DAYS, _CUSTOMERS = date(2026, 10, 1), 92, 1200
_RANGE = {
    "Camping": {"Tent": 240, "Sleeping bag": 130, "Stove": 65, "Lantern": 30},
    "Clothing": {"Rain jacket": 150, "Fleece": 70, "Wool socks": 16, "Gloves": 32},
    "Footwear": {"Hiking boots": 180, "Trail shoes": 125, "Sandals": 55},
    "Packs": {"Daypack": 75, "Trekking pack": 210, "Dry bag": 22},
    "Navigation": {"Compass": 28, "Headlamp": 45, "GPS watch": 320},
}
_GRADES = {"Basic": Decimal("0.7"), "Trail": Decimal(1), "Summit": Decimal("1.5")}
_COUNTRIES = {"Germany": 30, "United Kingdom": 22, "France": 18, "Netherlands": 12, "Norway": 6}
_COLUMNS = {
    "products": ["product_id", "name", "category", "price"],
    "customers": ["customer_id", "country", "segment", "signed_up"],
    "orders": ["order_id", "dt", "customer_id", "product_id", "quantity", "amount", "status"],
}


def has_shop(session: Session) -> bool:
    return all(
        (dataset := find_dataset(session, name))
        and [column["name"] for column in dataset.columns] == columns
        for name, columns in _COLUMNS.items()
    )


def load_shop(context: Context) -> None:
    """Uploads the shop as CSV files, leaving alone any dataset that is already there."""
    with context.workspace.catalog.read() as session:
        existing = {dataset.name for dataset in session.exec(ALL_DATASETS)}
    chance = random.Random(7)
    products = list(_products())
    tables: dict[str, Sequence[Sequence[object]]] = {
        "products": products,
        "customers": list(_customers(chance)),
        "orders": list(_orders(chance, [price for *_, price in products])),
    }
    for name in (name for name in tables if name not in existing):
        _upload(context, name, [_COLUMNS[name], *tables[name]], "dt" if name == "orders" else "")
    _add_planner(context)


def _add_planner(context: Context) -> None:
    """Once, so that it stays away if it is deleted. Its run goes on while the server starts."""
    with context.workspace.catalog.read() as session:
        if session.exec(select(App.id).where(App.name == shipment.APP.name)).first():
            return
        lines = find_dataset(session, shipment.DATASET)
    if not lines:
        _upload(context, shipment.DATASET, [shipment.COLUMNS, *shipment.LINES])
    elif [column["name"] for column in lines.columns] != shipment.COLUMNS:
        return
    with suppress(Refusal):  # something of the person's own is in its way
        create_app.plan_and_apply(context, shipment.APP)
        run_app.plan_and_apply(context, Named(name=shipment.APP.name))


def _upload(
    context: Context, name: str, rows: Sequence[Sequence[object]], partition_by: str = ""
) -> None:
    with context.workspace.store.draft() as path:
        with path.open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows(rows)
        upload.plan_and_apply(
            context, Upload(file=ReceivedFile(path), dataset=name, partition_by=partition_by)
        )


def _products() -> Iterator[tuple[int, str, str, Decimal]]:
    items = [(category, *item) for category, items in _RANGE.items() for item in items.items()]
    graded = [(item, grade) for item in items for grade in _GRADES.items()]
    for number, ((category, name, price), (grade, factor)) in enumerate(graded, start=1):
        yield number, f"{name} {grade}", category, round(price * factor) - Decimal("0.05")


def _customers(chance: random.Random) -> Iterator[tuple[object, ...]]:
    for number in range(1, _CUSTOMERS + 1):
        [country] = chance.choices(list(_COUNTRIES), list(_COUNTRIES.values()))
        [segment] = chance.choices(["consumer", "club", "business"], [80, 12, 8])
        yield number, country, segment, _FIRST_DAY - timedelta(days=chance.randint(1, 900))


def _orders(chance: random.Random, prices: list[Decimal]) -> Iterator[tuple[object, ...]]:
    number, appeal = 100_000, [float(price) ** -0.5 for price in prices]
    for day in (_FIRST_DAY + timedelta(days=offset) for offset in range(_DAYS)):
        on_sale = date(2026, 11, 27) <= day <= date(2026, 11, 30)
        busy = (1.3 if day.weekday() >= 5 else 1) * (2.5 if on_sale else 1)
        for _ in range(round(chance.gauss(180, 20) * busy)):
            number += 1
            [product] = chance.choices(range(len(prices)), appeal)
            [quantity] = chance.choices([1, 2, 3, 4], [75, 17, 5, 3])
            [status] = chance.choices(["delivered", "shipped", "refunded"], [88, 9, 3])
            amount = round(prices[product] * quantity * Decimal("0.8" if on_sale else 1), 2)
            customer = int(chance.triangular(1, _CUSTOMERS, 1))
            yield number, day, customer, product + 1, quantity, amount, status
