"""Column names: made distinct, and matched to a dataset's."""

import difflib
import json
import unicodedata
from collections.abc import Mapping, Sequence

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
    if changed := [
        f"column {position + 1} ({shown(given) if given else 'no name'}) is `{name}`"
        for position, name in kept.items()
        if (given := header[position].strip()) != name
    ]:
        more = f", and {len(changed) - 10} more" if len(changed) > 10 else ""
        notes.append(f"Each column needs its own name, so {', '.join(changed[:10])}{more}.")
    if dropped := [str(at + 1) for at in range(len(header)) if at not in kept]:
        notes.append(f"Left out columns with no name and no values: {', '.join(dropped)}.")
    return notes


def renamed(names: Sequence[str], renames: Mapping[str, str]) -> list[str]:
    """A rename of a column that the file lacks is ignored: saved renames come with every file."""
    wanted = {name_key(given): name for given, name in renames.items()}
    result = [wanted.get(name_key(given), given) for given in names]
    taken: dict[str, str] = {}
    for given, name in zip(names, result, strict=True):
        if (other := taken.setdefault(name_key(name), given)) != given:
            raise ColumnMismatch(
                f"With `renames`, the file's `{other}` and `{given}` would both be `{name}`.",
                hint="Change `renames`, or leave one of the columns out of the file.",
            )
    return result


def check_same_columns(found: Mapping[str, str], expected: Sequence[str]) -> None:
    """`found` has the file's own name for each column, and its name after `renames`."""
    found_keys, expected_keys = set(map(name_key, found.values())), set(map(name_key, expected))
    missing = [name for name in expected if name_key(name) not in found_keys]
    extra = [given for given, name in found.items() if name_key(name) not in expected_keys]
    faults = []
    if missing:
        faults.append(f"The file lacks {_columns(missing)}.")
    if extra:
        faults.append(f"The dataset has no {_columns([found[given] for given in extra])}.")
    if not faults:
        return
    hint = None
    if likely := _likely_renames(extra, missing):
        pairs = ", ".join(f"`{given}` to `{name}`" for given, name in likely.items())
        working = {given: name for given, name in found.items() if given != name}
        value = json.dumps(working | likely, ensure_ascii=False)
        hint = f"If they are the same, rename {pairs}: set `renames` to {value}"
    mismatch = ColumnMismatch(" ".join(faults), hint=hint)
    mismatch.extra = [found[given] for given in extra]
    raise mismatch


def _likely_renames(extra: list[str], missing: list[str]) -> dict[str, str]:
    """Pairs the most alike names first, and then the last two if no others are left."""
    scored = [
        (difflib.SequenceMatcher(None, name_key(given)[:60], name_key(name)[:60]).ratio(), at, name)
        for at, given in enumerate(extra[:50])
        for name in missing[:50]
    ]
    likely: dict[str, str] = {}
    for score, at, name in sorted(scored, key=lambda each: -each[0]):
        is_last_pair = len(extra) == len(missing) == len(likely) + 1
        if (
            (score >= 0.6 or is_last_pair)
            and extra[at] not in likely
            and name not in likely.values()
        ):
            likely[extra[at]] = name
    return likely


def some(names: Sequence[str], joiner: str = "and") -> str:
    """A list for a message, which stays short however many names a file has."""
    more = f", and {len(names) - 20} more" if len(names) > 20 else ""
    return listed((shown(name)[1:-1] for name in names[:20]), joiner) + more


def _columns(names: list[str]) -> str:
    return f"column{'s' if len(names) > 1 else ''} {some(names)}"
