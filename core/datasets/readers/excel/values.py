"""A cell's value as text that the column typing reads."""

from datetime import date, timedelta
from decimal import Decimal

from python_calamine import CellError

# Numbers that could be days: 1927 to 2099. Below them lie years and counts.
SERIALS = (10_000, 73_051)
_NOISE = 1e-9


def as_text(value: object) -> str:
    if isinstance(value, float):
        return number_text(value)
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, CellError):
        return value.value
    if isinstance(value, timedelta):
        minutes, seconds = divmod(Decimal(abs(value) // timedelta(milliseconds=1)) / 1000, 60)
        sign = "-" if value < timedelta(0) else ""
        return f"{sign}{minutes // 60:02}:{minutes % 60:02}:{'0' * (seconds < 10)}{seconds}"
    return str(value)


def number_text(value: float) -> str:
    """The number that was typed or meant, without the noise of binary arithmetic."""
    if value.is_integer() and abs(value) < 2**53:
        return str(int(value))
    text = f"{value:.15g}"  # all that Excel shows
    digits = text.partition("e")[0].lstrip("-0.")
    if len(digits) < 13 or len(text.partition(".")[2]) < 10:
        return text
    # Taking 100 from 100.1 leaves 0.0999999999999943, and a zero's residue has few binary digits.
    short = round(value, 4)
    if 0 < abs(value - short) < _NOISE and (short or abs(value.as_integer_ratio()[0]) < 2**10):
        return number_text(short)
    return repr(value)


def masked(value: float, mask: str) -> str:
    """A whole number as a format such as 00000 or 000-00-0000 shows it."""
    if value < 0 or value != int(value):
        return as_text(value)
    digits = list(str(int(value)).zfill(mask.count("0")))
    shown = [digits.pop() if sign == "0" else sign for sign in reversed(mask)]
    return "".join(digits + shown[::-1])


def serial_text(value: float, epoch: date) -> str:
    days, seconds = divmod(round(value * 86_400), 86_400)
    return f"{epoch + timedelta(days)}{f' {timedelta(seconds=seconds)}' if seconds else ''}"
