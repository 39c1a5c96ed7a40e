"""Tables and methods as a Word document: the three parts that the Office Open XML format requires."""

import io
import zipfile
from collections.abc import Sequence
from html import escape

from fourfold.render.blocks import Table
from fourfold.render.paper.methods import Methods
from fourfold.render.paper.tables import Exhibit
from fourfold.words import printable

_SCHEMAS = "http://schemas.openxmlformats.org"
_CONTENT_TYPES = (
    f'<Types xmlns="{_SCHEMAS}/package/2006/content-types">'
    '<Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>'
    '<Override PartName="/word/document.xml" '
    'ContentType="application/vnd.openxmlformats-officedocument.wordprocessingml.document.main+xml"/></Types>'
)
_RELATIONSHIPS = (
    f'<Relationships xmlns="{_SCHEMAS}/package/2006/relationships"><Relationship Id="rId1" '
    f'Type="{_SCHEMAS}/officeDocument/2006/relationships/officeDocument" Target="word/document.xml"/></Relationships>'
)
_RULE = 'w:val="single" w:sz="6" w:space="0" w:color="auto"'
# The width of the text on a page, in twentieths of a point.
_TEXT_WIDTH = 9000


def word_document(exhibits: Sequence[Exhibit], methods: Methods) -> bytes:
    """The bytes of a .docx file with the tables and the methods paragraph."""
    body = [
        _paragraph(f"Table {number}. {each.caption}", layout="<w:keepNext/>") + _table(each.table) + _paragraph("")
        for number, each in enumerate(exhibits, 1)
    ]
    body.append(_paragraph("Statistical methods", bold=True))
    body += map(_paragraph, (methods.paragraph, "", *methods.references))
    document = (
        f'<w:document xmlns:w="{_SCHEMAS}/wordprocessingml/2006/main"><w:body>{"".join(body)}</w:body></w:document>'
    )
    parts = {"[Content_Types].xml": _CONTENT_TYPES, "_rels/.rels": _RELATIONSHIPS, "word/document.xml": document}
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, text in parts.items():  # without a date, so that equal results give equal files
            xml = f'<?xml version="1.0" encoding="UTF-8" standalone="yes"?>{text}'
            archive.writestr(zipfile.ZipInfo(name), xml, zipfile.ZIP_DEFLATED)
    return content.getvalue()


def _paragraph(text: str, *, layout: str = "", bold: bool = False, points: int = 10) -> str:
    style = "<w:b/>" * bold + f'<w:sz w:val="{2 * points}"/>'
    run = f'<w:r><w:rPr>{style}</w:rPr><w:t xml:space="preserve">{escape(printable(text))}</w:t></w:r>'
    return f"<w:p><w:pPr>{layout}</w:pPr>{run}</w:p>"


def _table(table: Table) -> str:
    letters = [min(max(map(len, column)), 28) + 3 for column in zip(table.header, *table.rows, strict=True)]
    widths = [_TEXT_WIDTH * each // sum(letters) for each in letters]

    def row(cells: Sequence[str], *, heading: bool = False) -> str:
        rule, written = f"<w:tcBorders><w:bottom {_RULE}/></w:tcBorders>" * heading, []
        for text, side, width in zip(cells, table.align, widths, strict=True):
            content = _paragraph(text, layout='<w:jc w:val="right"/>' * (side == "r"), bold=heading, points=9)
            written.append(f'<w:tc><w:tcPr><w:tcW w:w="{width}" w:type="dxa"/>{rule}</w:tcPr>{content}</w:tc>')
        return f"<w:tr>{'<w:trPr><w:tblHeader/></w:trPr>' * heading}{''.join(written)}</w:tr>"

    margins = '<w:tblCellMar><w:left w:w="70" w:type="dxa"/><w:right w:w="70" w:type="dxa"/></w:tblCellMar>'
    style = f"<w:tblPr><w:tblBorders><w:top {_RULE}/><w:bottom {_RULE}/></w:tblBorders>{margins}</w:tblPr>"
    grid = "".join(f'<w:gridCol w:w="{width}"/>' for width in widths)
    rows = row(table.header, heading=True) + "".join(map(row, table.rows))
    return f"<w:tbl>{style}<w:tblGrid>{grid}</w:tblGrid>{rows}</w:tbl>"
