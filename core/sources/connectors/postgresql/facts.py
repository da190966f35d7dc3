"""What PostgreSQL's catalog says of a table, as far as change capture depends on it."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from core.sources.connectors.following import Need
from core.sources.connectors.postgresql.driver import Driver, rows_of

_FACTS = """
WITH RECURSIVE tree (root, member) AS (
    SELECT id, id FROM unnest(%(ids)s::oid[]) id
    UNION SELECT root, inhrelid FROM tree JOIN pg_inherits ON inhparent = member
), members AS (
    SELECT root, c.oid, c.relfilenode, c.relkind, c.relpersistence,
        -- From version 18, a FULL identity with generated columns makes updates fail.
        c.relreplident = 'f' AND NOT (current_setting('server_version_num')::int >= 180000
            AND EXISTS (SELECT FROM pg_attribute WHERE attrelid = c.oid AND attgenerated <> '')
        ) AS is_full,
        (SELECT indkey::int2[] FROM pg_index WHERE indrelid = c.oid AND indisprimary) AS key,
        (SELECT indnkeyatts FROM pg_index WHERE indrelid = c.oid AND indisprimary) AS key_size,
        (SELECT (indkey::int2[])[0:indnkeyatts - 1] FROM pg_index
         WHERE indrelid = c.oid AND indimmediate AND indisvalid AND CASE c.relreplident
            WHEN 'd' THEN indisprimary WHEN 'i' THEN indisreplident END) AS identity
    FROM tree JOIN pg_class c ON c.oid = member
), whole AS (
    SELECT root,
        array_remove(array_agg(oid::bigint ORDER BY oid), root::bigint) AS parts,
        array_agg(relfilenode::bigint ORDER BY oid) AS files,
        bool_and(relkind IN ('r', 'p') AND relpersistence = 'p') AS is_logged,
        bool_and(is_full OR identity IS NOT NULL) AS has_identity,
        bool_and(coalesce(
            key IS NOT NULL AND (is_full OR identity @> key[0:key_size - 1]), false
        )) AS identity_has_key,
        min(to_json(key[0:key_size - 1])::text) FILTER (WHERE oid = root)::json AS key
    FROM members GROUP BY root
)
SELECT c.oid, format('%%I.%%I', nspname, relname), relkind = 'p', parts, files, is_logged,
    has_identity, identity_has_key, coalesce(key, '[]'), attributes.*,
    EXISTS (SELECT FROM pg_index WHERE indrelid = c.oid AND indisprimary AND NOT indimmediate),
    pg_has_role(relowner, 'USAGE') AND has_table_privilege(c.oid, 'SELECT'),
    row_security_active(c.oid), pubname, entry
FROM whole JOIN pg_class c ON c.oid = root JOIN pg_namespace n ON n.oid = relnamespace
CROSS JOIN LATERAL (
    SELECT json_agg(json_build_array(
            attnum, attname, atttypid::bigint, atttypmod, format_type(atttypid, atttypmod),
            nullif(attcollation, 0)::regcollation::text, pg_get_expr(adbin, adrelid)
        ) ORDER BY attnum), array_agg(a.xmin::text ORDER BY attnum)
    FROM pg_attribute a
    LEFT JOIN pg_attrdef ON adrelid = attrelid AND adnum = attnum AND attgenerated <> ''
    WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped
) attributes
LEFT JOIN LATERAL (
    SELECT pubname, r.oid AS entry
    FROM pg_publication_rel r JOIN pg_publication p ON p.oid = prpubid
    WHERE prrelid = c.oid AND pubname = ANY (%(publications)s) LIMIT 1
) published ON true
"""


class Attribute(NamedTuple):
    number: int
    name: str
    type_id: int
    modifier: int
    declared: str
    collation: str | None
    generated_as: str | None


@dataclass(frozen=True)
class Facts:
    oid: int
    quoted: str
    is_partitioned: bool
    parts: list[int]  # its partitions, or the tables that inherit from it
    files: list[int]
    is_logged: bool
    has_identity: bool  # without one, publishing updates makes them fail
    identity_has_key: bool
    key: list[int]  # its columns' numbers
    attributes: list[list[Any]] | None
    column_versions: list[str]
    key_is_deferrable: bool
    is_ours: bool
    hides_rows: bool
    publication: str | None
    entry: int | None  # in the publication. It has a new id if it was ever left out.

    @property
    def columns(self) -> list[Attribute]:
        return [Attribute(*each) for each in self.attributes or ()]

    @property
    def can_publish_updates(self) -> bool:
        """A new partition inherits a key, but not REPLICA IDENTITY FULL."""
        return self.identity_has_key if self.is_partitioned else self.has_identity

    @property
    def shape(self) -> list[str]:
        """To attach, detach or truncate a partition sends no rows, so partitions are in it."""
        partitions = (self.parts, self.files) if self.is_partitioned else None
        layout = (self.quoted, self.entry, self.attributes, self.key, partitions)
        return [
            hashlib.blake2b(repr(each).encode(), digest_size=6).hexdigest()
            for each in (layout, self.files, self.column_versions)
        ]

    def has_shape(self, earlier: Sequence[str]) -> bool:
        """ALTER COLUMN ... USING can change every value and no type. It shows as new files
        together with an altered column, each of which is harmless alone."""
        layout, files, columns = (a == b for a, b in zip(self.shape, earlier, strict=True))
        return layout and (files or columns)

    def needs(self, *, inserts_only: bool) -> list[Need]:
        table = f"`{self.quoted}`"
        key_is_sent = not any(c.generated_as and c.number in self.key for c in self.columns)
        return [
            (self.is_logged, f"{table} is a view, or a foreign or unlogged table", ""),
            (self.is_partitioned or not self.parts, f"other tables inherit from {table}", ""),
            (
                self.is_ours,
                f"only the owner of {table} can publish it",
                "Grant the owner's role to the connection's user.",
            ),
            (
                not self.hides_rows,
                f"row-level security would hide rows of {table} from its snapshot",
                "Give the connection's user BYPASSRLS.",
            ),
            (
                inserts_only or key_is_sent,
                f"the primary key of {table} has a generated column, which the log leaves out",
                "",
            ),
            (
                inserts_only or not self.key_is_deferrable,
                f"the primary key of {table} is deferrable, so two rows can share it for a moment",
                "Make the key NOT DEFERRABLE.",
            ),
            (
                inserts_only or self.identity_has_key,
                f"{table} does not log the primary key of rows that are updated or deleted",
                f"It needs a primary key, and `ALTER TABLE {self.quoted} REPLICA IDENTITY DEFAULT`"
                + (", as does each partition." if self.parts else "."),
            ),
        ]


def facts_of(
    connection: Driver, ids: Sequence[int], publications: Sequence[str]
) -> dict[int, Facts]:
    """A table that has been dropped is left out."""
    rows = rows_of(connection, _FACTS, {"ids": list(ids), "publications": list(publications)})
    return {row[0]: Facts(*row) for row in rows}
