from dataclasses import dataclass

import pytest

from core.datasets.readers.files import read_file
from core.datasets.readers.options import ReadOptions
from core.sql.columns import Column
from core.sql.quoting import string
from core.sql.sandbox import Pool


@dataclass
class Result:
    types: dict
    rows: list  # each value as DuckDB prints it
    notes: list

    @property
    def values(self):
        return [row[-1] for row in self.rows]

    @property
    def note(self):
        [note] = self.notes
        return note


@pytest.fixture(scope="session")
def read(tmp_path_factory):
    folder = tmp_path_factory.mktemp("uploads") / "it's [here]"
    folder.mkdir()
    pool = Pool(size=1, memory_bytes=2**30, seconds=60, folders=[folder], spill=folder)
    upload, output = folder / "upload", folder / "output.parquet"

    def read(content, existing=None, unpacked_mb=100, **options):
        upload.write_bytes(content.encode() if isinstance(content, str) else content)
        columns = existing and [Column(name=name, type=kind) for name, kind in existing.items()]
        with pool.connection() as connection:

            def write(select, columns):
                described = connection.execute(f"DESCRIBE {select}").fetchall()
                assert [row[:2] for row in described] == [(c.name, c.type) for c in columns]
                connection.execute(f"COPY ({select}) TO {string(str(output))}")
                return {column.name: column.type for column in columns}

            try:
                types, notes = read_file(
                    connection, upload, ReadOptions(**options), columns, write, unpacked_mb
                )
            finally:
                assert set(folder.iterdir()) <= {upload, output}
            printed = f"SELECT COLUMNS(*)::VARCHAR FROM {string(str(output))}"
            return Result(types, connection.execute(printed).fetchall(), notes)

    yield read
    pool.close()


def column_of(*values, delimiter=","):
    """A file whose last column, `v`, holds these values from line 2 on."""
    return f"k{delimiter}v\n" + "".join(f'k{delimiter}"{value}"\n' for value in values)
