"""The XML of a workbook, all but its rows."""

from collections.abc import Iterable

from core.exports.excel_cells import NUMBER_FORMATS

SHEET = "xl/worksheets/sheet1.xml"
SHEET_END = "</sheetData></worksheet>"
_XML = '<?xml version="1.0" encoding="UTF-8" standalone="yes"?>\n'
_SCHEMAS = "http://schemas.openxmlformats.org"
_MAIN = f"{_SCHEMAS}/spreadsheetml/2006/main"
_RELATION = f"{_SCHEMAS}/officeDocument/2006/relationships"
_MEDIA = "application/vnd.openxmlformats-officedocument.spreadsheetml"
_FIRST_CUSTOM_FORMAT = 164
_SHEET_NAME_CHARACTERS = 31


def fixed_parts(dataset: str) -> dict[str, str]:
    # Excel keeps the name History for a sheet of its own.
    sheet = "history_" if dataset == "history" else dataset[:_SHEET_NAME_CHARACTERS]
    return {
        "[Content_Types].xml": f"""{_XML}<Types xmlns="{_SCHEMAS}/package/2006/content-types">
<Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>
<Default Extension="xml" ContentType="application/xml"/>
<Override PartName="/xl/workbook.xml" ContentType="{_MEDIA}.sheet.main+xml"/>
<Override PartName="/xl/styles.xml" ContentType="{_MEDIA}.styles+xml"/>
<Override PartName="/{SHEET}" ContentType="{_MEDIA}.worksheet+xml"/></Types>""",
        "_rels/.rels": _relations(officeDocument="xl/workbook.xml"),
        "xl/_rels/workbook.xml.rels": _relations(
            worksheet=SHEET.removeprefix("xl/"), styles="styles.xml"
        ),
        "xl/workbook.xml": f"""{_XML}<workbook xmlns="{_MAIN}" xmlns:r="{_RELATION}">
<bookViews><workbookView/></bookViews>
<sheets><sheet name="{sheet}" sheetId="1" r:id="rId1"/></sheets></workbook>""",
        "xl/styles.xml": _styles(),
    }


def sheet_start(last_cell: str, widths: Iterable[int]) -> str:
    columns = "".join(
        f'<col min="{at}" max="{at}" width="{width}" customWidth="1"/>'
        for at, width in enumerate(widths, start=1)
    )
    return f"""{_XML}<worksheet xmlns="{_MAIN}"><dimension ref="A1:{last_cell}"/>
<sheetViews><sheetView workbookViewId="0">
<pane ySplit="1" topLeftCell="A2" activePane="bottomLeft" state="frozen"/>
</sheetView></sheetViews><cols>{columns}</cols><sheetData>"""


def _relations(**targets: str) -> str:
    listed = "".join(
        f'<Relationship Id="rId{at}" Type="{_RELATION}/{kind}" Target="{target}"/>'
        for at, (kind, target) in enumerate(targets.items(), start=1)
    )
    namespace = f"{_SCHEMAS}/package/2006/relationships"
    return f'{_XML}<Relationships xmlns="{namespace}">{listed}</Relationships>'


def _styles() -> str:
    """`quotePrefix` keeps text such as `=1+1` as text even after someone edits its cell."""
    custom = dict(enumerate(NUMBER_FORMATS[1:], start=_FIRST_CUSTOM_FORMAT))
    formats = "".join(
        f'<numFmt numFmtId="{at}" formatCode="{code}"/>' for at, code in custom.items()
    )
    plain = 'fillId="0" borderId="0" xfId="0"'
    styles = [
        *(f'<xf numFmtId="{at}" fontId="0" {plain} applyNumberFormat="1"/>' for at in (0, *custom)),
        f'<xf numFmtId="0" fontId="0" {plain} quotePrefix="1"/>',
        f'<xf numFmtId="0" fontId="1" {plain} quotePrefix="1" applyFont="1"/>',
    ]
    font = '<sz val="11"/><name val="Calibri"/>'
    return f"""{_XML}<styleSheet xmlns="{_MAIN}"><numFmts count="{len(custom)}">{formats}</numFmts>
<fonts count="2"><font>{font}</font><font><b/>{font}</font></fonts>
<fills count="2"><fill><patternFill patternType="none"/></fill>
<fill><patternFill patternType="gray125"/></fill></fills>
<borders count="1"><border><left/><right/><top/><bottom/><diagonal/></border></borders>
<cellStyleXfs count="1"><xf numFmtId="0" fontId="0" fillId="0" borderId="0"/></cellStyleXfs>
<cellXfs count="{len(styles)}">{"".join(styles)}</cellXfs>
<cellStyles count="1"><cellStyle name="Normal" xfId="0" builtinId="0"/></cellStyles></styleSheet>"""
