"""A result as paragraphs and tables, free of any format. The terminal and Markdown both lay these out."""

from typing import Literal, NamedTuple, TypeAlias

Tone: TypeAlias = Literal["plain", "strong", "faint", "good", "bad", "warning"]

_TONES: dict[str | None, Tone] = {"better": "good", "pass": "good", "worse": "bad", "fail": "bad"}


def tone_of(outcome: str | None, otherwise: Tone = "plain") -> Tone:
    """The tone of a verdict or a status. One that is neither good nor bad gets `otherwise`."""
    return _TONES.get(outcome, otherwise)


class Paragraph(NamedTuple):
    """Text that may hold users' labels as they are: each format makes it safe in its own way."""

    text: str
    tone: Tone = "plain"


class Table(NamedTuple):
    """Rows of cells. `align` has a letter for each column: l or r, or L for users' names, which may be cut to fit."""

    header: list[str]
    rows: list[list[str]]
    align: str
    tones: list[Tone] | None = None


Block: TypeAlias = Paragraph | Table
# Blocks that belong together; an empty section is left out.
Section: TypeAlias = list[Block]
