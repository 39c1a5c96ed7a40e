"""Users' text in Matplotlib: never read as mathematics, wrapped if long, and in a font that has its letters."""

from collections.abc import Iterable
from functools import cache
from typing import Any

import matplotlib
from matplotlib import font_manager
from rich.cells import cell_len, chop_cells

from fourfold.words import printable

_MOST_LINES = 3


def wrapped(text: str, width: int) -> str:
    """Wrap a name. Beyond three lines the middle goes, since long names tend to differ at an end."""
    lines: list[str] = []
    for word in printable(text).split(" "):
        if lines and cell_len(f"{lines[-1]} {word}") <= width:
            lines[-1] += f" {word}"
        else:
            lines += chop_cells(word, width)
    if len(lines) > _MOST_LINES:
        lines[_MOST_LINES - 2 :] = [f"{lines[_MOST_LINES - 2]}…", lines[-1]]
    return "\n".join(lines)


def as_text(texts: Iterable[str]) -> dict[str, Any]:
    """The properties under which Matplotlib shows these texts as they are."""
    families = list(matplotlib.rcParams["font.family"])
    missing = {ord(letter) for text in texts for letter in text if not letter.isascii()}
    if missing:
        missing -= _letters(font_manager.findfont(font_manager.FontProperties()))
    fonts = font_manager.fontManager.ttflist
    for font in sorted(fonts, key=lambda font: ("Sans" not in font.name, "Mono" in font.name, font.name)):
        if not missing:
            break
        # The last resort has a box for every letter.
        if font.style == "normal" and "Last Resort" not in font.name and missing & _letters(font.fname):
            families.append(font.name)
            missing -= _letters(font.fname)
    return {"parse_math": False, "usetex": False, "fontfamily": families}


@cache
def _letters(path: str) -> frozenset[int]:
    try:
        return frozenset(font_manager.get_font(path).get_charmap())
    except (OSError, RuntimeError):  # a font that was removed or is damaged
        return frozenset()
