import json

from cli.chat.deciding import CONFIRM, KEYS, SECONDS_TO_LOOK
from tests.cli.keyboard import Keyboard
from tests.databases import PASSWORD


def test_confirming_a_connection_asks_for_its_password_unseen(cli, server, postgres):
    arguments = postgres.connection() | {"config": postgres.config | {"password": None}}
    with Keyboard("chat") as person:
        person.sees("> ")
        person.type(f"/create_connection {json.dumps(arguments)}\n")
        assert "asked for when you confirm" in person.sees(KEYS)
        person.press(CONFIRM, after=SECONDS_TO_LOOK)
        person.sees("Password (Enter gives none):")
        person.type(f"{PASSWORD}\n")
        person.sees("Applied")
        assert PASSWORD not in person.screen
    assert server.call("test_connection", name="shop")["answer"].startswith("PostgreSQL")
