"""Data folders as earlier releases wrote them, in a state that does not depend on today's date."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

FOR_GOOD = {"history_days": 36_500}  # the setting under which retention leaves them alone


def unpack_format(number, folder):
    """Its waiting cards expired a day after it was written, and are made to wait on."""
    shutil.unpack_archive(Path(__file__).parent / "formats" / f"{number}.tar.xz", folder)
    with closing(sqlite3.connect(folder / "catalog.db")) as catalog, catalog:
        catalog.execute("UPDATE proposal SET expires_at = '2999-01-01 00:00:00.000000'")
