"""The demo's delivery to one of the shop's stores, and the app that plans it. A model wrote it."""

from core.apps.definition import AppDefinition, Binding, InputQuery

DATASET = "store_order_lines"
COLUMNS = [
    "order_id",
    "sku",
    "quantity",
    "length_mm",
    "width_mm",
    "height_mm",
    "weight_kg",
    "max_load_kg",
    "vertical_sides",
]
_ORDERS = {
    "OSLO-1042": [
        ("Tent Trail", 10, 600, 400, 300, 13.6, 140, "h"),
        ("Tent Summit", 4, 600, 400, 250, 11.2, 140, "h"),
        ("Sleeping bag Trail", 12, 600, 400, 400, 7.8, 70, "h"),
        ("Hiking boots Trail", 14, 400, 400, 300, 9.4, 110, "h"),
        ("Trail shoes Basic", 10, 400, 300, 300, 5.1, 80, "h"),
        ("Stove Trail", 12, 400, 300, 200, 8.3, 120, "h"),
        ("Lantern Basic", 8, 300, 200, 250, 3.2, 15, "h"),
        ("Rain jacket Summit", 9, 400, 300, 250, 4.6, 50, "lwh"),
        ("Fleece Trail", 8, 600, 400, 200, 6.0, 50, "wh"),
        ("Wool socks Trail", 12, 300, 200, 200, 2.9, 40, "lwh"),
        ("Daypack Basic", 6, 600, 300, 300, 5.5, 45, "wh"),
        ("Headlamp Trail", 10, 300, 200, 150, 2.4, 30, "lwh"),
    ],
    "LYON-1043": [
        ("Tent Basic", 6, 600, 400, 300, 14.8, 140, "h"),
        ("Sandals Trail", 16, 400, 300, 200, 4.2, 70, "h"),
        ("Trekking pack Summit", 5, 800, 400, 300, 8.9, 60, "wh"),
        ("Dry bag Basic", 9, 300, 200, 200, 3.1, 40, "lwh"),
        ("GPS watch Summit", 3, 300, 200, 150, 1.8, 10, "h"),
    ],
}
LINES = [(order, *line) for order, lines in _ORDERS.items() for line in lines]
APP = AppDefinition(
    name="store_delivery",
    type="pallet_planner",
    inputs=[Binding(alias="lines", dataset=DATASET, trigger_on_update=True)],
    input_queries=[
        InputQuery(
            name="order_lines", sql="SELECT * FROM inputs.lines WHERE order_id = 'OSLO-1042'"
        )
    ],
    settings={"max_height_mm": 1800, "max_weight_kg": 500},
)
