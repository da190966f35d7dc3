"""What the values of one JSON key turn out to be: plain values, lists, objects, or a mix."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any, NamedTuple, cast

from duckdb.sqltypes import DuckDBPyType

from core.datasets.readers.column_profile import ColumnProfile
from core.datasets.readers.errors import ValueDoesNotFit, shown
from core.datasets.readers.json_values import Number, as_cells, as_text, by_key, too_deep
from core.datasets.readers.names import some
from core.datasets.readers.numbers import DECIMAL_COMMA, Numbers, room_of
from core.datasets.readers.options import ReadOptions
from core.sql.columns import MAX_NESTING, family, fold, is_exact_number, with_leaves
from core.sql.quoting import identifier
from core.sql.sandbox import Connection

_STRING = r'"(?:[^"\\]|\\.)*"'
_DOUBLE_DIGITS = 15
MAX_FIELDS = 200  # past this, an object's keys are more likely data than names
_KINDS: dict[type, str] = {dict: "an object", list: "a list"}
_DECLARED_KINDS = {"LIST": _KINDS[list], "STRUCT": _KINDS[dict], "MAP": _KINDS[dict]}
_PLAIN = "a plain value"
_PLAIN_KINDS = {str: "text", Number: "a number", bool: "true or false"}


@dataclass(frozen=True)
class Setting:
    connection: Connection
    options: ReadOptions
    place: str  # what messages call a row
    text_holds_json: bool = False  # in a JSON column, a string is JSON text and not a JSON string


class Flat(NamedTuple):
    token: str  # a pattern for the JSON of values that need no more care than the sample's
    value: str  # SQL, which raises on any value that would have changed the shape


def is_nested(column_type: str) -> bool:
    return column_type.endswith("]") or column_type.startswith(("STRUCT(", "MAP("))


def text_leaves(kind: DuckDBPyType) -> str:
    return with_leaves(kind, lambda _: "VARCHAR")


class Shape:
    def __init__(self, setting: Setting, name: str, declared: str | None, depth: int = 0) -> None:
        if depth > MAX_NESTING:
            raise too_deep()
        self._setting, self._name, self._declared, self._depth = setting, name, declared, depth
        self._kind: str | None = None
        self._is_json = declared == "JSON" and not setting.text_holds_json
        self._is_text = declared == "VARCHAR" or self._is_json
        self._is_map = False
        self._why_text: str | None = None
        self._first_rows: dict[type, int] = {}
        self._parts: dict[str, Shape] = {}  # an object's fields, a list's items, a map's halves
        self._new_keys: list[str] = []
        self._mark = setting.options.decimal_separator or "."
        if declared:
            self._declare(setting.connection.sqltype(declared))
        self._profile = ColumnProfile(
            setting.connection,
            name,
            None if self._parts else declared,
            setting.options,
            self._mark,
            setting.place,
        )

    @property
    def type(self) -> str:
        if self._is_text:
            return "JSON" if self._is_json else "VARCHAR"
        if self._is_map:
            return f"MAP({self._parts['key'].type}, {self._parts['value'].type})"
        if self._kind == _KINDS[list]:
            return f"{self._parts[''].type}[]"
        if self._kind == _KINDS[dict]:
            fields = ", ".join(
                f"{identifier(key)} {part.type}" for key, part in self._parts.items()
            )
            return str(self._setting.connection.sqltype(f"STRUCT({fields})"))
        return self._profile.type

    def add(self, values: Sequence[Any], rows: Sequence[int]) -> None:
        if self._is_text:
            return None
        types = list(map(type, values))
        for each in dict.fromkeys(types):
            if each is not type(None) and each not in self._first_rows:
                self._first_rows[each] = row = rows[types.index(each)]
                kind = _KINDS.get(each, _PLAIN)
                self._kind = self._kind or kind
                if kind != self._kind:
                    return self._give_up(
                        f"{self._setting.place} {row} has {kind}, not {self._kind}."
                    )
        if self._kind == _KINDS[list]:
            items = [
                (item, row) for each, row in zip(values, rows, strict=True) for item in each or ()
            ]
            self._part("").add([item for item, _ in items], [row for _, row in items])
        elif self._is_map:
            places = [row for each, row in zip(values, rows, strict=True) for _ in each or ()]
            for name, half in _halves(values).items():
                self._parts[name].add(half, places)
        elif self._kind == _KINDS[dict]:
            self._add_objects(values, rows)
        else:
            self._profile.add(as_cells(values, self._mark), rows)
        return None

    def settle(self) -> None:
        if self._is_text:
            return
        for part in self._parts.values():
            part.settle()
        if self._kind == _KINDS[dict] and not self._parts:
            self._is_text = True
        elif not self._parts:
            self._settle_plain_values()

    def spelled(self, values: Sequence[Any]) -> Sequence[Any]:
        """The values with each plain one as text that DuckDB's cast reads."""
        if self._is_json:
            return [None if each is None else as_text(each, depth=1) for each in values]
        if self._is_map:
            halves = (self._parts[name].spelled(half) for name, half in _halves(values).items())
            entries = zip(*halves, strict=True)
            maps = [None if each is None else dict(islice(entries, len(each))) for each in values]
            for new, given in zip(maps, values, strict=True):
                if new and (None in new or len(new) < len(given)):
                    self._give_up(f"{shown(as_text(given))} has a missing or repeated key.")
            return maps
        if self._is_text or not (self._parts or self._profile.reading):
            return [each if each is None or type(each) is str else as_text(each) for each in values]
        if self._kind == _KINDS[list]:
            items = iter(self._parts[""].spelled([item for each in values for item in each or ()]))
            return [None if each is None else [next(items) for _ in each] for each in values]
        if self._kind == _KINDS[dict]:
            objects: list[Any] = [None if each is None else {} for each in values]
            for key, (members, places) in by_key(values, range(len(values))).items():
                for at, member in zip(places, self._parts[key].spelled(members), strict=True):
                    objects[at][key] = member
            return objects
        return [cell or None for cell in self._profile.canonical(as_cells(values, self._mark))]

    def flat(self, text: str) -> Flat | None:
        """Once settled on a sample, if its values are plain and of one kind. `text` is SQL."""
        profile, kinds = self._profile, list(self._first_rows)
        if self._parts or self._is_json or self._why_text or kinds[1:] or {dict, list} & {*kinds}:
            return None
        if self._is_text:
            return Flat(_STRING, text) if self._declared or profile.likely_kind else None
        if not kinds:
            return Flat("null", f"NULL::{self.type}")
        field = f"coalesce({text}, '')"
        value = profile.checked(field, profile.cast(field))
        if not (value and profile.reading and profile.plain and self._mark == "."):
            return None
        if kinds != [Number]:
            return Flat(_STRING if kinds == [str] else "true|false", value)
        if not is_exact_number(self.type) or (scale := room_of(self.type)[1]) >= _DOUBLE_DIGITS:
            return None
        fraction = rf"|\d{{1,{_DOUBLE_DIGITS - scale}}}\.\d{{1,{scale}}}" if scale else ""
        return Flat(rf"-?(?:\d{{1,18}}{fraction})", value)

    def notes(self) -> dict[str, list[str]]:
        """By the name of this key, or of one inside it."""
        if self._is_text:
            return (
                {self._name: [f"kept as text, because {self._why_text}"]} if self._why_text else {}
            )
        if self._parts:
            inner = {
                name: said for part in self._parts.values() for name, said in part.notes().items()
            }
            if self._declared and self._new_keys:
                inner[self._name] = [
                    f"added the new keys {some(self._new_keys)}, as NULL in older rows."
                ]
            return inner
        notes = self._profile.notes()
        if str not in self._first_rows:  # any comma was put there by `as_cells`
            notes = [note for note in notes if note != DECIMAL_COMMA]
        if (
            self._profile.reading
            and str in self._first_rows
            and len(self._first_rows) > 1
            and not notes
        ):
            notes.append(f"values in quotes were read as {self.type} too.")
        return {self._name: notes}

    def _declare(self, kind: DuckDBPyType) -> None:
        self._kind = _DECLARED_KINDS.get(family(kind), _PLAIN)
        self._is_map = family(kind) == "MAP"
        if self._kind != _PLAIN:
            for key, child in cast(list[tuple[str, DuckDBPyType]], kind.children):
                self._part(key if self._kind == _KINDS[dict] else "", str(child))

    def _part(self, key: str, declared: str | None = None) -> "Shape":
        if key not in self._parts:
            name = f"{self._name}.{key}" if key else f"{self._name}[]"
            self._parts[key] = Shape(self._setting, name, declared, self._depth + 1)
        return self._parts[key]

    def _add_objects(self, values: Sequence[Any], rows: Sequence[int]) -> None:
        has_grown = False
        for key, (members, places) in by_key(values, rows).items():
            if key not in self._parts:
                if not (key and key.isprintable()) or fold(key) in map(fold, self._parts):
                    has_key = f"{self._setting.place} {places[0]} has the key {shown(key)}"
                    return self._give_up(f"{has_key}, which SQL could not tell apart.")
                has_grown = True
                self._new_keys.append(key)
            self._part(key).add(members, places)
            if has_grown and len(self._parts) > MAX_FIELDS:
                break
        if (has_grown or not self._declared) and self._fields() > MAX_FIELDS:
            self._give_up(f"its objects have more than {MAX_FIELDS} different keys.")
        return None

    def _settle_plain_values(self) -> None:
        profile = self._profile
        profile.settle(set(), None)
        if self._declared:
            return
        if self._first_rows.keys() == {str}:
            # Quotes around every value mean text, but JSON has no other way to give a date.
            self._is_text = profile.likely_kind != "date"
            if profile.type.startswith("DECIMAL"):
                self._why_text = "its numbers are all in quotes."
        elif isinstance(profile.reading, Numbers) and profile.reading.rounds:
            self._give_up("no type holds all of its numbers exactly.")
        elif len(self._first_rows) > 1 and not (profile.reading or profile.notes()):
            mix = (
                f"{self._setting.place} {row} has {_PLAIN_KINDS[each]}"
                for each, row in self._first_rows.items()
            )
            self._give_up(f"{' and '.join(mix)}.")

    def _fields(self) -> int:
        return sum(part._fields() for part in self._parts.values()) or 1

    def _give_up(self, reason: str) -> None:
        if self._declared:
            raise ValueDoesNotFit(f"Column `{self._name}` is {self._declared}, but {reason}")
        self._is_text, self._why_text, self._parts = True, reason, {}


def _halves(maps: Sequence[Any]) -> dict[str, list[Any]]:
    entries = [entry for each in maps if each for entry in each.items()]
    return {"key": [key for key, _ in entries], "value": [value for _, value in entries]}
