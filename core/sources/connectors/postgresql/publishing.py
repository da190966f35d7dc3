"""A sync's two publications: one of all changes, and one for tables that have no key to log."""

from collections.abc import Iterable, Sequence

from core.sources.connectors.postgresql.driver import Driver, rows_of
from core.sources.connectors.postgresql.facts import Facts, facts_of
from core.sql.quoting import identifier, identifiers

_MEMBERS = """
    SELECT prrelid FROM pg_publication_rel JOIN pg_publication p ON p.oid = prpubid
    WHERE pubname = ANY (%s)
"""


class Publications:
    def __init__(self, connection: Driver, label: str) -> None:
        self._connection, self._all, self._inserts = connection, label, f"{label}_inserts"
        self.names = [self._all, self._inserts]

    def exist(self) -> bool:
        query = "SELECT 1 FROM pg_publication WHERE pubname = ANY (%s)"
        return len(rows_of(self._connection, query, [self.names])) == len(self.names)

    def create(self) -> None:
        for name, more in ((self._all, ", update, delete"), (self._inserts, "")):
            rows_of(
                self._connection,
                f"""CREATE PUBLICATION {identifier(name)}
                    WITH (publish = 'insert, truncate{more}', publish_via_partition_root)""",
            )

    def drop(self) -> None:
        rows_of(self._connection, f"DROP PUBLICATION IF EXISTS {identifiers(self.names)}")

    def facts(self, ids: Sequence[int]) -> dict[int, Facts]:
        return facts_of(self._connection, ids, self.names)

    def members(self) -> dict[int, Facts]:
        return self.facts([oid for (oid,) in rows_of(self._connection, _MEMBERS, [self.names])])

    def publish_only(self, tables: Iterable[Facts]) -> None:
        wanted = {each.oid: each for each in tables}
        for oid, each in (self.members() | wanted).items():
            fitting = self._all if each.can_publish_updates else self._inserts
            self._move(each, fitting if oid in wanted else None)

    def withdraw_keyless(self) -> dict[int, Facts]:
        """A table that has lost its key refuses its own updates for as long as they are published.

        Gives the members as they were found.
        """
        members = self.members()
        for each in members.values():
            if each.publication == self._all and not each.can_publish_updates:
                self._move(each, None)
        return members

    def _move(self, table: Facts, to: str | None) -> None:
        if table.publication != to:
            steps = [
                f"ALTER PUBLICATION {identifier(name)} {verb} TABLE ONLY {table.quoted}"
                for name, verb in ((table.publication, "DROP"), (to, "ADD"))
                if name
            ]
            rows_of(self._connection, "; ".join(steps))
