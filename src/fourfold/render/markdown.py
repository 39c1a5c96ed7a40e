"""Laying blocks out as GitHub-flavoured Markdown."""

import re
from collections.abc import Sequence

from fourfold.render.blocks import Paragraph, Section, Table
from fourfold.words import printable

# Only what could act as markup is escaped, so that `roc_auc >= 0.9` stays readable in the source.
_MARKUP = re.compile(r"[\\`*\[\]|~$&]|<(?![ =])|(?<![^\W_])_|_(?![^\W_])|:(?=\S)|(?<=www)\.|(?<=\w)@(?=[^\W\d])", re.I)
_BLOCK_START = re.compile(r"^(\d+(?=[.)](?: |$))|(?=[-+#>=<]))")
# No backslash keeps a code host from notifying @someone or linking #12; an invisible word joiner does.
_MENTION = re.compile(r"(?<!\w)@(?=\w)|#(?=\d)")


def markdown(sections: Sequence[Section]) -> str:
    blocks = (block for section in sections for block in section)
    return "\n\n".join(_paragraph(block) if isinstance(block, Paragraph) else _table(block) for block in blocks)


def _escaped(text: str) -> str:
    plain = _MARKUP.sub(r"\\\g<0>", printable(text.replace("\xa0", " ")).strip())
    return _MENTION.sub(r"\g<0>&NoBreak;", plain)


def _paragraph(paragraph: Paragraph) -> str:
    text = _BLOCK_START.sub(r"\1\\", _escaped(paragraph.text))
    return {"strong": f"**{text}**", "warning": f"> {text}"}.get(paragraph.tone, text)


def _table(table: Table) -> str:
    rows = [list(map(_escaped, row)) for row in table.rows]
    for row, tone in zip(rows, table.tones or (), strict=False):
        if tone in ("good", "bad"):
            row[:] = [cell and f"**{cell}**" for cell in row]
    columns = []
    for heading, side, *cells in zip(map(_escaped, table.header), table.align, *rows, strict=False):
        if any(cells):
            width = max(3, len(heading), *map(len, cells))
            heading, *cells = (cell.rjust(width) if side == "r" else cell.ljust(width) for cell in (heading, *cells))
            columns.append([heading, ":".rjust(width, "-") if side == "r" else "-" * width, *cells])
    return "\n".join(f"| {' | '.join(line)} |" for line in zip(*columns, strict=True))
