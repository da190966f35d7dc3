"""Gives each data folder of a test a catalog that is already migrated, of either kind."""

import secrets
import sqlite3
from contextlib import closing
from functools import cache

from sqlalchemy.util import LRUCache

from core.catalog import embedded
from core.catalog.embedded import empty_catalog
from core.catalog.shared import engines
from core.catalog.shared.catalog import SharedCatalog
from core.events import Events


class Embedded:
    is_shared = False

    def settings(self, folder):
        if not folder.exists():
            folder.mkdir(mode=0o700, parents=True)
            (folder / "catalog.db").write_bytes(empty_catalog())
            with closing(sqlite3.connect(folder / "catalog.db")) as catalog, catalog:
                catalog.execute(_new_identity())
        return {}


class Shared:
    is_shared = True

    def __init__(self, server):
        self._server, self.databases = server, {}

    def settings(self, folder):
        if folder not in self.databases:
            self.databases[folder] = self._server.new_database(_migrated(self._server))
            self.databases[folder].execute(_new_identity())
        return {"catalog_url": self.databases[folder].url}


def _new_identity():
    return f"UPDATE catalogidentity SET id = '{secrets.token_hex(4)}'"


@cache
def _migrated(server):
    template = server.new_database()
    with closing(SharedCatalog(template.url, Events(), 60)) as catalog:
        catalog.migrate()
    return template.name


class _Compiled(LRUCache):
    """SQL that is compiled once for all the tests' catalogs, and not again for each."""

    def get(self, key):
        return super().get((key[0].name, *key[1:]))

    def __setitem__(self, key, compiled):
        super().__setitem__((key[0].name, *key[1:]), compiled)


def sharing_compiled_sql(create_engine, shared=_Compiled(5000)):  # noqa: B008
    return lambda *given, **options: create_engine(
        *given, **options, execution_options={"compiled_cache": shared}
    )


for module in (embedded, engines):
    module.create_engine = sharing_compiled_sql(module.create_engine)

current = Embedded()
