"""MySQL's binary JSON, printed as the server prints it. MariaDB's JSON is text already."""

import json
import struct
from base64 import encodebytes

from core.sources.connectors.mysql import printing

_LITERAL, _DOUBLE, _STRING, _OPAQUE = 4, 11, 12, 15
_INTEGERS = {5: "<h", 6: "<H", 7: "<i", 8: "<I", 9: "<q", 10: "<Q"}
_DECIMAL, _DATE, _TIME, _DATETIMES = 246, 10, 11, (7, 12)


def json_text(raw: bytes) -> bytes:
    return _value(raw, raw[0], 1).encode() if raw else b"null"


def _value(raw: bytes, kind: int, at: int) -> str:
    if kind < _LITERAL:
        return _container(raw, at, is_array=bool(kind & 2), size=4 if kind & 1 else 2)
    if kind == _LITERAL:
        return ("null", "true", "false")[raw[at]]
    if kind == _DOUBLE:
        text = printing.double_text(struct.unpack_from("<d", raw, at)[0])
        return text if "." in text or "e" in text else f"{text}.0"
    if kind == _STRING:
        return _quoted(_sized(raw, at))
    if kind == _OPAQUE:
        return _opaque(raw[at], _sized(raw, at + 1))
    return str(struct.unpack_from(_INTEGERS[kind], raw, at)[0])


def _container(raw: bytes, start: int, *, is_array: bool, size: int) -> str:
    def number(at: int, size: int = size) -> int:
        return int.from_bytes(raw[at : at + size], "little")

    count, keys, items = number(start), start + 2 * size, []
    values = keys + (0 if is_array else count * (size + 2))
    for place in range(count):
        kind = raw[entry := values + place * (size + 1)]
        is_inline = _LITERAL <= kind <= (8 if size == 4 else 6)
        item = _value(raw, kind, entry + 1 if is_inline else start + number(entry + 1))
        if not is_array:
            at = start + number(entry := keys + place * (size + 2))
            item = f"{_quoted(raw[at : at + number(entry + size, 2)])}: {item}"
        items.append(item)
    return f"[{', '.join(items)}]" if is_array else f"{{{', '.join(items)}}}"


def _opaque(kind: int, raw: bytes) -> str:
    if kind == _DECIMAL:
        groups = printing.decimal_groups(raw[0], raw[1])
        return printing.decimal_text(raw[2:], groups, raw[1]).decode()
    if kind not in (_DATE, _TIME, *_DATETIMES):
        return _quoted(b"base64:type%d:%s" % (kind, encodebytes(raw).rstrip()))
    signed = int.from_bytes(raw, "little", signed=True)
    whole, microseconds = divmod(abs(signed), 1 << 24)
    text = printing.packed_time(whole) if kind == _TIME else printing.packed_datetime(whole)
    text = b"%s%s.%06d" % (b"-" * (signed < 0), text, microseconds)
    return _quoted(text[:10] if kind == _DATE else text)


def _sized(raw: bytes, at: int) -> bytes:
    """The size comes first, seven bits to a byte."""
    size = shift = 0
    while True:
        size, shift, at = size | (raw[at] & 127) << shift, shift + 7, at + 1
        if raw[at - 1] < 128:
            return raw[at : at + size]


def _quoted(text: bytes) -> str:
    return json.dumps(text.decode(), ensure_ascii=False)
