"""One number, as people write it."""

import re
from decimal import Decimal
from typing import NamedTuple

MARKS = (".", ",")
_CURRENCY = r"(?:[A-Z]{0,2}\$|[£€¥₹₩₽₺₪₫฿₴₦₱￥]|USD|EUR|GBP|CHF|JPY|CAD|AUD|kr\.?|zł|Kč)"
_GAP = "[ \u00a0\u202f]"
_NOT_FINITE = re.compile(r"[-+]?(?:nan|inf|infinity)", re.IGNORECASE | re.ASCII)


def _grammar(mark: str, other: str) -> re.Pattern[str]:
    return re.compile(
        rf"(?P<open>\()?(?P<sign>[-+\u2212])?(?:(?P<before>{_CURRENCY}){_GAP}*(?P<inner>-)?)?"
        rf"(?=[{mark}]?\d)(?P<whole>0|[1-9]\d*|"
        rf"|[1-9]\d{{0,2}}(?P<group>[{other}'\u2019]|{_GAP})\d{{3}}(?:(?P=group)\d{{3}})*"
        r"|[1-9]\d?(?P<lakh>,)(?:\d\d,)+\d{3})"
        rf"(?:[{mark}](?P<fraction>\d+))?(?P<exponent>[eE][-+]?\d{{1,3}})?"
        rf"(?P<behind>-)?(?:{_GAP}*(?P<after>{_CURRENCY}))?(?(open)\))",
        re.ASCII,
    )


_GRAMMARS = {".": _grammar(".", ","), ",": _grammar(",", ".")}


class Number(NamedTuple):
    value: Decimal
    currency: str = ""
    group: str = ""  # the mark between thousands
    has_fraction: bool = False
    has_exponent: bool = False
    in_ledger_style: bool = False  # negative as (5) or 5-
    could_be_code: bool = False  # +4930123, 12E3 or a 20-digit id


def parse_number(text: str, mark: str) -> Number | None:
    """Read text with `mark` before its decimals. Leading zeros make it a code, not a number."""
    match = _GRAMMARS[mark].fullmatch(text) if len(text) < 400 else None
    if not match:
        return Number(Decimal(text)) if _NOT_FINITE.fullmatch(text) else None
    bracket, sign, before, inner, whole, group, lakh, fraction, exponent, behind, after = (
        match.groups("")
    )
    signs = bracket + sign + inner + behind
    if len(signs) > 1 or (before and after) or lakh == mark:
        return None
    digits = whole.replace(group or lakh, "")
    value = Decimal(f"{'' if signs in ('', '+') else '-'}{digits}.{fraction}{exponent}")
    could_be_code = not (fraction or before or after) and (
        sign == "+" or exponent[1:].isdigit() or not (exponent or -(2**63) <= value < 2**63)
    )
    return Number(
        value,
        before or after,
        group or lakh,
        bool(fraction),
        bool(exponent),
        bool(bracket or behind),
        could_be_code,
    )
