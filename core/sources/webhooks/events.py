"""A request's body as events, with every number and every key as it was written."""

import json
import re
from collections.abc import Iterator

from core.datasets.readers.errors import shown
from core.datasets.readers.json_values import Number, as_text, too_deep
from core.errors import LimitExceeded, Refusal

MAX_BODY_BYTES = 10 * 10**6
MAX_EVENTS = 100_000
MAX_NAMESAKES = 10
_SURROGATE = re.compile("[\ud800-\udfff]")
_SPACE = re.compile(r"[ \t\r\n]*")


class InvalidEvents(Refusal):
    """The body is not a JSON object, an array of objects, or JSON Lines."""


Fields = dict[str, "Value"]
Value = None | bool | str | Number | list["Value"] | Fields


def spellings(name: str) -> Iterator[str]:
    """The names that fields of one name get, in turn."""
    yield name
    yield from (f"{name}__{number}" for number in range(2, MAX_NAMESAKES + 1))
    raise LimitExceeded(f"Up to {MAX_NAMESAKES} fields can share the name {shown(storable(name))}.")


def _object(pairs: list[tuple[str, Value]]) -> Fields:
    """A key that comes twice keeps both of its values."""
    given = dict(pairs)
    if len(given) == len(pairs):
        return given
    fields: Fields = {}
    for key, value in pairs:
        free = (each for each in spellings(key) if each == key or each not in given)
        fields[next(each for each in free if each not in fields)] = value
    return fields


_DECODER = json.JSONDecoder(
    object_pairs_hook=_object, parse_int=Number, parse_float=Number, parse_constant=Number
)


def parse_events(body: bytes | bytearray) -> list[Fields]:
    events: list[Fields] = []
    try:
        text, at = body.decode("utf-8-sig").rstrip(" \t\r\n"), 0
        while not at or at < len(text):
            at = space.end() if (space := _SPACE.match(text, at)) else at
            value, at = _DECODER.raw_decode(text, at)
            events += value if isinstance(value, list) else [value]
            if len(events) > MAX_EVENTS:
                raise LimitExceeded(f"A request may hold up to {MAX_EVENTS:,} events.")
    except ValueError as error:
        raise InvalidEvents(
            f"The body is not JSON in UTF-8: {error}.",
            hint="Send an object, an array of objects or JSON Lines, not compressed or in a form.",
        ) from error
    except RecursionError as error:
        raise too_deep() from error
    for position, event in enumerate(events, 1):
        if not isinstance(event, dict):
            raise InvalidEvents(f"Event {position:,} is not a JSON object.")
    return events


def as_json(value: Value) -> str:
    """DuckDB refuses the escape of half a surrogate pair, so its backslash is escaped too."""
    text = json.dumps(value, ensure_ascii=False) if type(value) is str else as_text(value)
    return _SURROGATE.sub(lambda half: "\\" + storable(half[0]), text)


def storable(text: str) -> str:
    """UTF-8 cannot hold half of a surrogate pair, so that stays the escape that it was sent as."""
    return text if text.isascii() else text.encode(errors="backslashreplace").decode()
