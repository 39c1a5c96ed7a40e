"""Tables and methods as LaTeX that needs no package."""

import re
from collections.abc import Iterator, Sequence

from fourfold.render.paper.methods import Methods
from fourfold.render.paper.tables import Exhibit
from fourfold.words import printable

# A float cannot break across pages, so a longer table is continued in another.
_ROWS_ON_A_PAGE = 40
_NAMED = {
    "\\": "textbackslash",
    "~": "textasciitilde",
    "^": "textasciicircum",
    "<": "textless",
    ">": "textgreater",
    "|": "textbar",
}
# Braces keep these from joining a neighbour into a ligature, or the line break before them into another command.
_ESCAPES = str.maketrans(
    {each: f"\\{each}" for each in "&%$#_{}"}
    | {each: f"\\{name}{{}}" for each, name in _NAMED.items()}
    | {each: f"{{{each}}}" for each in "[]*`"}
    | {'"': r"\texttt{\char34}"}
)


def latex(exhibits: Sequence[Exhibit], methods: Methods | None = None) -> str:
    parts = [text for exhibit in exhibits for text in _floats(exhibit)]
    if methods is not None:
        parts.append(f"\\paragraph{{Statistical methods.}}\n{_escaped(methods.paragraph)}")
        parts += [f"\\noindent {_escaped(each)}" for each in methods.references]
    return "\n\n".join(parts)


def _escaped(text: str) -> str:
    return re.sub(r"([-',])(?=\1)", r"\1{}", printable(text).translate(_ESCAPES))


def _line(cells: Sequence[str]) -> str:
    # A hyphen before a figure is a minus sign.
    return " & ".join(re.sub(r"(?<![\w}])-(?=\d)", "$-$", _escaped(cell)) for cell in cells) + r" \\"


def _floats(exhibit: Exhibit) -> Iterator[str]:
    table = exhibit.table
    for start in range(0, len(table.rows), _ROWS_ON_A_PAGE):
        lines = [
            r"\begin{table}[htbp]",
            f"\\caption{{{'Continued.' if start else _escaped(exhibit.caption)}}}",
            r"\smallskip\centering"
            + (r"\small" if len(table.header) <= 4 else r"\scriptsize\setlength{\tabcolsep}{3pt}"),
            f"\\begin{{tabular}}{{{table.align}}}",
            r"\hline",
            _line(table.header),
            r"\hline",
            *map(_line, table.rows[start : start + _ROWS_ON_A_PAGE]),
            r"\hline",
            r"\end{tabular}",
            r"\end{table}",
        ]
        yield "\n".join(lines)
