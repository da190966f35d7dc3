"""A request's body as events, with every number and every key as it was written."""

import json
import re
from json.encoder import encode_basestring

from core.errors import LimitExceeded, Refusal
from core.sql.columns import MAX_NESTING

MAX_BODY_BYTES = 10 * 10**6
MAX_EVENTS = 100_000
_SPACE = re.compile(r"[ \t\r\n]*")


class InvalidEvents(Refusal):
    """The body is not a JSON object, an array of objects, or JSON Lines."""


class NestedTooDeeply(Exception):
    pass


class Number(str):
    """A JSON number's text. A float would round it."""

    __slots__ = ()


# An object is its pairs, since a dict would drop the first of two equal keys.
Fields = tuple[tuple[str, "Value"], ...]
Value = None | bool | str | Number | list["Value"] | Fields

_DECODER = json.JSONDecoder(
    object_pairs_hook=tuple, parse_int=Number, parse_float=Number, parse_constant=Number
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
        raise too_deep("An event") from error
    for position, event in enumerate(events, 1):
        if not isinstance(event, tuple):
            raise InvalidEvents(f"Event {position:,} is not a JSON object.")
    return events


def too_deep(subject: str) -> LimitExceeded:
    return LimitExceeded(f"{subject} nests objects and arrays more than {MAX_NESTING} deep.")


def as_json(value: Value, depth: int = 1) -> str:
    if isinstance(value, str):
        return value if isinstance(value, Number) else encode_basestring(storable(value))
    if value is None or isinstance(value, bool):
        return json.dumps(value)
    if depth > MAX_NESTING:
        raise NestedTooDeeply
    if isinstance(value, list):
        return f"[{','.join([as_json(item, depth + 1) for item in value])}]"
    pairs = [f"{as_json(key)}:{as_json(item, depth + 1)}" for key, item in value]
    return f"{{{','.join(pairs)}}}"


def storable(text: str) -> str:
    """UTF-8 cannot hold half of a surrogate pair, so that stays the escape that it was sent as."""
    return text.encode(errors="backslashreplace").decode()
