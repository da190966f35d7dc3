"""Numbers and times in MySQL's binary forms, printed as a session in UTC prints them."""

import time
from decimal import Decimal

_GROUP_BYTES = (0, 1, 1, 2, 2, 3, 3, 4, 4, 4)  # by the digits in a group


def double_text(value: float) -> str:
    number = Decimal(repr(value)).normalize()
    point = number.adjusted() + 1
    is_plain = point >= -14 and (point <= 15 or len(number.as_tuple().digits) > point)
    return f"{number:f}" if is_plain else f"{number:e}".replace("e+", "e")


def decimal_groups(precision: int, scale: int) -> list[tuple[int, int]]:
    """The digits and the bytes of each group that a decimal is stored in."""
    whole = precision - scale
    digits = [whole % 9, *[9] * (whole // 9 + scale // 9), scale % 9]
    return [(each, _GROUP_BYTES[each]) for each in digits if each]


def decimal_text(raw: bytes, groups: list[tuple[int, int]], scale: int) -> bytes:
    is_negative, bits = raw[0] < 128, 8 * len(raw)
    number = int.from_bytes(raw) ^ (1 << bits - 1) ^ ((1 << bits) - 1 if is_negative else 0)
    text = b""
    for digits, size in groups:
        bits -= 8 * size
        text += b"%0*d" % (digits, number >> bits & (1 << 8 * size) - 1)
    point = len(text) - scale
    whole = b"-" * is_negative + (text[:point].lstrip(b"0") or b"0")
    return whole + b"." + text[point:] if scale else whole


def date_text(raw: bytes) -> bytes:
    day = int.from_bytes(raw, "little")
    return b"%04d-%02d-%02d" % (day >> 9, day >> 5 & 15, day & 31)


def packed_datetime(packed: int) -> bytes:
    year, month = divmod(packed >> 22, 13)
    return b"%04d-%02d-%02d %s" % (year, month, packed >> 17 & 31, packed_time(packed & 0x1FFFF))


def packed_time(packed: int) -> bytes:
    return b"%02d:%02d:%02d" % (packed >> 12, packed >> 6 & 63, packed & 63)


def datetime_text(raw: bytes, digits: int) -> bytes:
    whole = packed_datetime(int.from_bytes(raw[:5]) - (1 << 39))
    return whole + _fraction(int.from_bytes(raw[5:]), digits)


def timestamp_text(raw: bytes, digits: int) -> bytes:
    parts = time.gmtime(int.from_bytes(raw[:4]))[:6] if any(raw) else (0,) * 6
    return b"%04d-%02d-%02d %02d:%02d:%02d" % parts + _fraction(int.from_bytes(raw[4:]), digits)


def time_text(raw: bytes, digits: int) -> bytes:
    signed = int.from_bytes(raw) - (1 << 8 * len(raw) - 1)
    whole, fraction = divmod(abs(signed), 1 << 8 * (len(raw) - 3))
    return b"-" * (signed < 0) + packed_time(whole) + _fraction(fraction, digits)


def _fraction(stored: int, digits: int) -> bytes:
    """It is stored with an even number of digits."""
    return b".%0*d" % (digits, stored // 10 if digits % 2 else stored) if digits else b""
