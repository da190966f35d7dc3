"""Driving one sync in a test."""

from tests.harness import eventually

ITEMS = """
    CREATE TABLE items (id int PRIMARY KEY, name varchar(40), price numeric(10, 2), seen int);
    INSERT INTO items VALUES (1, 'bolt', 0.10, 10), (2, 'nut', 0.05, 10), (3, NULL, NULL, 20);
"""
YEARLY = {"cron": "0 0 1 1 *"}


class Syncing:
    def __init__(self, client, database, name="copy", tables=("items",), **definition):
        self.client, self.database, self.name = client, database, name
        if "shop" not in [each["name"] for each in client.call("list_connections")["connections"]]:
            client.call("create_connection", **database.connection())
        self.definition = {
            "name": name,
            "connection": "shop",
            "tables": [each if isinstance(each, dict) else {"name": each} for each in tables],
            **definition,
        }
        self.created = client.call("create_sync", **self.definition)

    def change(self, **fields):
        self.definition |= fields
        return self.client.call("update_sync", **self.definition)

    def status(self):
        return self.client.call("get_sync", name=self.name)

    def command(self, verb, **arguments):
        """Gives the status once the observed state has followed."""
        self.client.call(f"{verb}_sync", name=self.name, **arguments)
        return self.client.call("get_sync", name=self.name, wait_seconds=60)

    def reaches(self, state):
        def arrived():
            status = self.status()
            assert state == "FAILED" or status["observed_state"] != "FAILED", status["error"]
            return status["observed_state"] == state and status

        return eventually(arrived, 60)

    def once(self):
        self.command("start")
        return self.reaches("COMPLETED")

    def failure(self):
        return self.reaches("FAILED")["error"]

    def log(self):
        entries = self.client.call("get_sync_logs", name=self.name, limit=1000)["entries"]
        return [entry["message"] for entry in entries]

    def copied(self, table="items"):
        return self.client.rows(f"SELECT COLUMNS(*)::VARCHAR FROM (FROM {table} ORDER BY 1)")

    def original(self, table="items", database=None):
        rows = (database or self.database).execute(f"SELECT * FROM {table} ORDER BY 1")
        return [[None if cell is None else str(cell) for cell in row] for row in rows]

    def catches_up(self, table="items"):
        wanted = self.original(table)

        def equal():
            status = self.status()
            assert status["observed_state"] != "FAILED", status["error"]
            datasets = [each["name"] for each in self.client.call("list_datasets")["datasets"]]
            return table in datasets and self.copied(table) == wanted

        eventually(equal, 60)
