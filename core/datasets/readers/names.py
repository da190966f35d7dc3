"""Column names: made distinct, and matched to a dataset's."""

import difflib
import unicodedata
from collections.abc import Sequence

from core.datasets.readers.errors import ColumnMismatch, shown
from core.errors import listed


def name_key(name: str) -> str:
    return unicodedata.normalize("NFC", name.strip()).lower()


def distinct_names(header: Sequence[str]) -> list[str]:
    """A name for each column. A name that the file gives only once is never changed."""
    given = [cell.replace("\0", "").strip() for cell in header]
    reserved = set(map(name_key, given))
    names: dict[str, str] = {}
    for position, wanted in enumerate(given, 1):
        stem = name = wanted or f"column_{position}"
        copy = 1
        while (key := name_key(name)) in names or (name != wanted and key in reserved):
            copy += 1
            name = f"{stem}_{copy}"
        names[key] = name
    return list(names.values())


def renaming_notes(header: Sequence[str], kept: dict[int, str]) -> list[str]:
    notes = []
    if renamed := [
        f"column {position + 1} ({shown(given) if given else 'no name'}) is `{name}`"
        for position, name in kept.items()
        if (given := header[position].strip()) != name
    ]:
        more = f", and {len(renamed) - 10} more" if len(renamed) > 10 else ""
        notes.append(f"Each column needs its own name, so {', '.join(renamed[:10])}{more}.")
    if dropped := [str(at + 1) for at in range(len(header)) if at not in kept]:
        notes.append(f"Left out columns with no name and no values: {', '.join(dropped)}.")
    return notes


def check_same_columns(found: Sequence[str], expected: Sequence[str]) -> None:
    found_keys, expected_keys = set(map(name_key, found)), set(map(name_key, expected))
    missing = [name for name in expected if name_key(name) not in found_keys]
    extra = {name_key(name): name for name in found if name_key(name) not in expected_keys}
    faults = []
    if missing:
        faults.append(f"The file lacks {_some(missing)}.")
    if extra:
        faults.append(f"The dataset has no {_some(list(extra.values()))}.")
    if not faults:
        return
    cutoff = 0 if len(missing) == len(extra) == 1 else 0.6
    renames = [
        f"`{extra[key]}` to `{name}`"
        for name in missing[:10]
        for key in difflib.get_close_matches(name_key(name), extra, n=1, cutoff=cutoff)
    ]
    hint = f"If they are the same, rename {', '.join(renames)} in the file." if renames else None
    raise ColumnMismatch(" ".join(faults), hint=hint)


def _some(names: list[str]) -> str:
    more = f", and {len(names) - 20} more" if len(names) > 20 else ""
    return f"column{'s' if len(names) > 1 else ''} {listed(names[:20])}{more}"
