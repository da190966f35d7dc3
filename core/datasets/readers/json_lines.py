"""One checked pass by DuckDB over JSON Lines that are flat, and all like the first ones.

DuckDB's own parser would round long numbers, so each line must first match a pattern that allows
none. Any line that does not raises, and the file is then read by Python.
"""

import json
import re
from collections.abc import Mapping
from pathlib import Path

from core.datasets.readers.reading import SURPRISE
from core.datasets.readers.shapes import Shape
from core.sql.quoting import string

_LONGEST_LINE = 1_000_000
_MOST_KEYS = 100  # the pattern grows with them


def guarded_lines(path: Path, keys: list[str], shapes: Mapping[int, Shape]) -> str | None:
    """A SELECT with a typed column, such as c3, for each shape that a sample has settled."""
    flat = [shapes[at].flat(f"t{at}") if at in shapes else None for at in range(len(keys))]
    if len(keys) > _MOST_KEYS or "" in keys or None in flat:
        return None
    names = [re.escape(json.dumps(key, ensure_ascii=False)) for key in keys]
    members = (
        f"{name} ?: ?(?:null|{each.token})" for name, each in zip(names, flat, strict=True) if each
    )
    pattern = rf"\{{ ?{' ?, ?'.join(members)} ?\}} *"
    pointers = ", ".join(string("/" + key.replace("~", "~0").replace("/", "~1")) for key in keys)
    texts = ", ".join(f"found[{at + 1}] AS t{at}" for at in range(len(keys)))
    lines = (
        f"read_csv({string(str(path))}, columns = {{line: 'VARCHAR'}}, header = false, quote = '',"
        f" delim = chr(1), max_line_size = {_LONGEST_LINE}, auto_detect = false,"
        " strict_mode = true, compression = 'none', hive_partitioning = false)"
    )
    checked = f"CASE WHEN regexp_full_match(line, {string(pattern)}) THEN line ELSE {SURPRISE} END"
    cells = ", ".join(f"{each.value} AS c{at}" for at, each in enumerate(flat) if each)
    return f"""SELECT {cells} FROM (SELECT {texts} FROM (
                   SELECT json_extract_string({checked}, [{pointers}]) AS found
                   FROM {lines} WHERE line IS NOT NULL))"""
