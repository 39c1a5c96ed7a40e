"""A result as paragraphs and tables, free of any format. The terminal and Markdown both lay these out."""

from typing import Literal, NamedTuple, TypeAlias

Tone: TypeAlias = Literal["plain", "strong", "faint", "good", "bad", "warning"]


class Paragraph(NamedTuple):
    """Text that may hold users' labels as they are: each format makes it safe in its own way."""

    text: str
    tone: Tone = "plain"


class Table(NamedTuple):
    """`align` has a letter for each column: l or r, or L for users' names, which may be cut to fit."""

    header: list[str]
    rows: list[list[str]]
    align: str
    tones: list[Tone] | None = None


Block: TypeAlias = Paragraph | Table
# Blocks that belong together; an empty section is left out.
Section: TypeAlias = list[Block]
