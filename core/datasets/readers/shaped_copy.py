"""Values that Python has typed, handed to DuckDB as a JSON file."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import repeat
from pathlib import Path
from typing import Any

from core.datasets.readers.copies import copy_beside
from core.datasets.readers.json_scanner import MAX_RECORD_CHARACTERS
from core.datasets.readers.shapes import Shape, text_leaves
from core.sql.quoting import string
from core.sql.sandbox import Connection


@contextmanager
def shaped_copy(
    connection: Connection,
    beside: Path,
    shapes: Mapping[int, Shape],
    batches: Iterable[Iterable[Sequence[Any]]],
) -> Iterator[str]:
    """A SELECT with a typed column, such as c3, for each shape. A batch has each one's values."""
    names = [f"c{position}" for position in shapes]
    encode = json.JSONEncoder(
        ensure_ascii=False, check_circular=False, separators=(",", ":")
    ).encode
    longest = 0
    with copy_beside(beside) as copy:
        with copy.open("wb") as file:
            for columns in batches:
                rows = zip(*map(Shape.spelled, shapes.values(), columns), strict=True)
                if objects := encode(list(map(dict, map(zip, repeat(names), rows))))[1:-1]:
                    longest = max(
                        longest, file.write((("," if longest else "[") + objects).encode())
                    )
            file.write(b"]" if longest else b"[]")
        texts, casts = [], []
        for name, shape in zip(names, shapes.values(), strict=True):
            as_text = text_leaves(connection.sqltype(shape.type))
            texts.append(f"{name}: {string(as_text)}")
            casts.append(f"{name}::{shape.type} AS {name}")
        yield (
            f"SELECT {', '.join(casts)} FROM read_json({string(str(copy))},"
            f" columns = {{{', '.join(texts)}}}, format = 'array', records = true,"
            f" maximum_object_size = {max(2 * longest, MAX_RECORD_CHARACTERS)},"
            " compression = 'none', hive_partitioning = false)"
        )
