"""SQL for a worksheet's cells. A value that Excel would alter is written as text."""

from dataclasses import dataclass

from duckdb.sqltypes import DuckDBPyType

from core.exports.cells import FLOATS, as_text, family_of
from core.sql.columns import INTEGERS, Column
from core.sql.quoting import identifier, string

_MOST_DECIMALS = 30
_DATE, _TIME = "yyyy-mm-dd", "hh:mm:ss"
_FIXED = tuple(f"0.{'0' * decimals}".rstrip(".") for decimals in range(_MOST_DECIMALS + 1))
# A cell's style is its format's place here. Text and the header have the two styles after these.
NUMBER_FORMATS = ("General", _DATE, _TIME, f"{_DATE} {_TIME}", *_FIXED)
TEXT_STYLE, HEADER_STYLE = len(NUMBER_FORMATS), len(NUMBER_FORMATS) + 1

_DAY_MICROSECONDS = 86_400_000_000
_DAY_OF_1970 = 25_569
_NOT_IN_XML = r"[\x00-\x08\x0b\x0c\x0e-\x1f\x{fffe}\x{ffff}]"


@dataclass(frozen=True)
class _Number:
    value: str
    is_safe: str
    format: str


def cell(column: Column, place: str) -> str:
    """`place` is SQL for the cell's address. NULL gives no cell."""
    value, text = identifier(column.name), as_text(column)
    if column.type == "BOOLEAN":
        return _element(place, 't="b"><v>', f"{value}::INTEGER", "</v>")
    number = _number(column)
    if number is None:
        return text_cell(text, place)
    style = NUMBER_FORMATS.index(number.format)
    numeric = _element(place, f's="{style}"><v>', number.value, "</v>")
    return f"if({number.is_safe}, {numeric}, {_string(text, place, TEXT_STYLE)})"


def text_cell(text: str, place: str, style: int = TEXT_STYLE) -> str:
    return _string(_escaped(text), place, style)


def _number(column: Column) -> _Number | None:
    value, text, kind = identifier(column.name), as_text(column), family_of(column)
    days = f"(epoch_us({value}) + {_DAY_OF_1970 * _DAY_MICROSECONDS}) / {_DAY_MICROSECONDS}"
    # Excel counts a 29 February 1900, and readers disagree about the days before it.
    in_calendar = f"{value} >= '1900-03-01' AND {value} < '10000-01-01'"
    in_milliseconds = rf"NOT regexp_matches({text}, '\.\d{{4}}')"
    if kind in INTEGERS:
        return _Number(text, f"abs({value}::DOUBLE) < 1e15", _FIXED[0])
    if kind == "DECIMAL":
        decimals = dict(DuckDBPyType(column.type).children)["scale"]
        assert isinstance(decimals, int)
        digits = f"length(trim(replace({text}, '.', ''), '-0'))"
        fits = f"{digits} <= 15 AND abs({value}::DOUBLE) < 1e15"
        return _Number(text, fits, _FIXED[decimals] if decimals <= _MOST_DECIMALS else "General")
    if kind in FLOATS:
        fits = f"{value} = 0 OR abs({value}::DOUBLE) BETWEEN 2.2251e-308 AND 9.99999999999999e307"
        return _Number(text, fits, "General")
    if kind == "DATE":
        return _Number(f"{value} - DATE '1899-12-30'", in_calendar, _DATE)
    if kind == "TIMESTAMP":
        return _Number(days, f"{in_calendar} AND {in_milliseconds}", f"{_DATE} {_TIME}")
    if kind == "TIME":
        fits = f"{value} < '24:00:00' AND {in_milliseconds}"
        return _Number(f"epoch_us({value}) / {_DAY_MICROSECONDS}", fits, _TIME)
    return None


def _string(xml: str, place: str, style: int) -> str:
    opening = f's="{style}" t="inlineStr"><is><t xml:space="preserve">'
    return _element(place, opening, xml, "</t></is>")


def _element(place: str, opening: str, content: str, closing: str) -> str:
    return f"""'<c r="' || {place} || '" {opening}' || ({content}) || '{closing}</c>'"""


def _escaped(text: str) -> str:
    """Excel spells what XML cannot hold as `_x0001_`, so text that looks like that is escaped."""
    xml = rf"regexp_replace({text}, '_(x[0-9A-Fa-f]{{4}})', '_x005F_\1', 'g')"
    for character, entity in (("&", "&amp;"), ("<", "&lt;"), (">", "&gt;"), ("\r", "&#13;")):
        xml = f"replace({xml}, {string(character)}, '{entity}')"
    spelt = f"if(regexp_matches(c, '{_NOT_IN_XML}'), printf('_x%04X_', unicode(c)), c)"
    by_character = (
        f"array_to_string(list_transform(string_split({xml}, ''), lambda c: {spelt}), '')"
    )
    return f"if(regexp_matches({text}, '{_NOT_IN_XML}'), {by_character}, {xml})"
