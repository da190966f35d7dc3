"""What an xlsx file says about its cells that calamine does not pass on."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import date
from xml.etree import ElementTree
from zipfile import ZipFile

from core.sql.sandbox import stop_if_cancelled

WORKBOOK = "xl/workbook.xml"
_BLOCK_BYTES = 2_000_000
_CELL = rb"<(?:\w+:)?c( [^<>]*)"
_FORMULA = re.compile(
    _CELL
    + rb"(?<!/)>\s*<(?:\w+:)?f\b[^<>]*(?:/>|>[^<]*</[^<>]+>)\s*(?:<(?:\w+:)?v\b[^<>]*>([^<]*))?"
)
_ROW_END = re.compile(rb".*</(?:\w+:)?row>", re.DOTALL)
_PLACE = re.compile(rb' r="([A-Z]{1,3})(\d{1,7})"')


@dataclass
class Details:
    """Cells are given by line, and then by column from 0."""

    epoch: date | None = None
    masks: dict[int, dict[int, str]] = field(default_factory=lambda: defaultdict(dict))
    uncomputed: dict[int, list[int]] = field(default_factory=lambda: defaultdict(list))


def details_of(archive: ZipFile, sheet: str) -> Details:
    book = _parsed(archive, WORKBOOK)
    is_1904 = _is_set(book, "workbookPr", "date1904")
    details = Details(date(1904, 1, 1) if is_1904 else date(1899, 12, 30))
    masks = _masks(archive)
    styled = re.compile(_CELL[:-1] + rb' s="(%s)"[^<>]*)' % b"|".join(masks))
    # Some libraries save 0 for every formula, and ask Excel to compute them when it opens the file.
    are_zeros_fake = _is_set(book, "calcPr", "fullCalcOnLoad")
    zeros: list[tuple[int, int]] = []
    for xml in _blocks(archive, _part_of(archive, book, sheet)):
        for cell, value in _FORMULA.findall(xml) if b"<f" in xml or b":f" in xml else ():
            if not value and b't="str"' not in cell:
                for line, column in _place(cell):
                    details.uncomputed[line].append(column)
            are_zeros_fake &= value in (b"", b"0")
            if are_zeros_fake and value:
                zeros.extend(_place(cell))
        for cell, style in styled.findall(xml) if masks else ():
            for line, column in _place(cell):
                details.masks[line][column] = masks[style]
    for line, column in zeros if are_zeros_fake else ():
        details.uncomputed[line].append(column)
    return details


def _masks(archive: ZipFile) -> dict[bytes, str]:
    """The styles that pad a number with zeros, as for postal codes."""
    if "xl/styles.xml" not in archive.namelist():
        return {}
    styles = _parsed(archive, "xl/styles.xml")
    codes = {
        each.get("numFmtId"): re.sub(r'[\\"]', "", each.get("formatCode", ""))
        for each in styles.iterfind("{*}numFmts/{*}numFmt")
    }
    return {
        b"%d" % number: code
        for number, style in enumerate(styles.iterfind("{*}cellXfs/{*}xf"))
        if re.fullmatch("0[-0 ]*0", code := codes.get(style.get("numFmtId"), ""))
    }


def _part_of(archive: ZipFile, book: ElementTree.Element, sheet: str) -> str | None:
    ids = [
        value
        for each in book.iterfind("{*}sheets/{*}sheet")
        for name, value in each.items()
        if each.get("name") == sheet and name.endswith("}id")
    ]
    for link in _parsed(archive, "xl/_rels/workbook.xml.rels"):
        if link.get("Id") in ids:
            return posixpath.normpath(posixpath.join("/xl", link.get("Target", "")))[1:]
    return None


def _blocks(archive: ZipFile, part: str | None) -> Iterator[bytes]:
    """A sheet's XML, in pieces that each end with a row."""
    if part is None or part not in archive.namelist():
        return
    rest = b""
    with archive.open(part) as file:
        while block := file.read(_BLOCK_BYTES):
            stop_if_cancelled()
            end = match.end() if (match := _ROW_END.match(block)) else len(block)
            yield rest + block[:end]
            rest = block[end:]


def _place(attributes: bytes) -> Iterator[tuple[int, int]]:
    for letters, line in _PLACE.findall(attributes):
        column = 0
        for letter in letters:
            column = 26 * column + letter - ord("A") + 1
        yield int(line), column - 1


def _is_set(book: ElementTree.Element, tag: str, name: str) -> bool:
    return any(each.get(name) in ("1", "true") for each in book.iterfind("{*}" + tag))


def _parsed(archive: ZipFile, part: str) -> ElementTree.Element:
    return ElementTree.fromstring(archive.read(part))
