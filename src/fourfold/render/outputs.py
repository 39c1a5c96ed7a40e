"""The methods that turn any result into text, data, a page or a file. Each renderer loads when first used."""

import os
from typing import TYPE_CHECKING, Any, Literal, cast

from fourfold.errors import InputError
from fourfold.output import PathName, write_whole

if TYPE_CHECKING:
    from fourfold.render.frame import Library
    from fourfold.render.text import Result

FORMATS = {
    ".html": "to_html",
    ".htm": "to_html",
    ".md": "to_markdown",
    ".json": "to_json",
    ".csv": "to_csv",
    ".tex": "to_latex",
    ".docx": "to_docx",
    ".txt": "__str__",
}
# Indenting takes several times the time and memory, and nobody reads JSON with more classes or segments than this.
_MOST_INDENTED = 500


def format_of(path: PathName) -> str:
    """Return the name of the method that writes a file with this ending."""
    suffix = os.path.splitext(path)[1].lower()
    if suffix not in FORMATS:
        raise InputError(f"Cannot tell the format of {path}. End its name in one of {', '.join(FORMATS)}.")
    return FORMATS[suffix]


def _is_large(data: dict[str, Any]) -> bool:
    """Whether a result's data, or that of any result within it, has many classes or segments."""
    if "format" in data and any(len(data.get(key) or ()) > _MOST_INDENTED for key in ("groups", "classes")):
        return True
    return any(_is_large(each) for each in data.values() if isinstance(each, dict))


class Outputs:
    """The formats that every result has."""

    @property
    def _result(self) -> "Result":
        return cast("Result", self)

    def __str__(self) -> str:
        from fourfold.render.text import plain_text

        return plain_text(self._result)

    __repr__ = __str__

    def to_dict(self, *, curves: bool = False) -> dict[str, Any]:
        """Return the result as strict JSON data, described in docs/formats.md.

        `curves` adds the points of the curves, a few thousand for each.

        >>> import fourfold as ff
        >>> ff.from_counts(tp=20, fp=50, fn=5, tn=1000).to_dict()["metrics"]["recall"]["value"]
        0.8
        """
        from fourfold.render.data import as_data

        return as_data(self._result, curves=curves)

    def to_json(self, *, curves: bool = False) -> str:
        """Return `to_dict` as JSON text. `curves` adds the points of the curves.

        >>> import json, fourfold as ff
        >>> json.loads(ff.from_counts(tp=20, fp=50, fn=5, tn=1000).to_json())["rows"]
        1075
        """
        import json

        data = self.to_dict(curves=curves)
        return json.dumps(data, indent=None if _is_large(data) else 1, allow_nan=False)

    def to_html(self) -> str:
        """Return one HTML page that needs no other file and no network.

        >>> import fourfold as ff
        >>> ff.from_counts(tp=20, fp=50, fn=5, tn=1000).to_html()[:15]
        '<!doctype html>'
        """
        from fourfold.render.page.document import page

        return page(self._result)

    def _repr_html_(self) -> str:
        from fourfold.render.page.document import notebook_fragment

        return notebook_fragment(self._result)

    def to_markdown(self) -> str:
        """Return what `print` shows, as Markdown for a pull request.

        >>> import fourfold as ff
        >>> print(ff.from_counts(tp=20, fp=50, fn=5, tn=1000, metrics="recall").to_markdown().splitlines()[-1])
        | recall | 0.800 | 0.609 to 0.911 |
        """
        from fourfold.render.markdown import markdown
        from fourfold.render.text import sections_of

        return markdown(sections_of(self._result))

    def to_frame(self, library: Literal["pandas", "polars", "pyarrow"] | None = None) -> Any:
        """Return a tidy table with a row for each estimate, difference or condition.

        `library` is the kind of frame. By default it is pandas if that is installed, else Polars.

        >>> import fourfold as ff
        >>> ff.from_counts(tp=20, fp=50, fn=5, tn=1000, metrics="recall").to_frame("polars").row(0)[:2]
        ('recall', 0.8)
        """
        from fourfold.render.frame import columns_of

        return self._as_frame(columns_of(self._result), library)

    @staticmethod
    def _as_frame(columns: dict[str, list[Any]], library: "Library | None") -> Any:
        from fourfold.render.frame import as_frame

        return as_frame(columns, library)

    def to_csv(self) -> str:
        """Return the table of `to_frame` as CSV text. Text that a spreadsheet would run gets an apostrophe first.

        >>> import fourfold as ff
        >>> ff.from_counts(tp=20, fp=50, fn=5, tn=1000, metrics="recall", interval="none").to_csv().split()
        ['metric,value,low,high,method,basis,label,segment', 'recall,0.8,,,none,observed,,']
        """
        from fourfold.render.frame import columns_of
        from fourfold.render.spreadsheet import as_csv

        return as_csv(columns_of(self._result))

    def to_latex(self, *, methods: bool = True) -> str:
        """Return tables for a paper as LaTeX, with the counts behind each share. `methods` adds `to_methods`.

        >>> import fourfold as ff
        >>> report = ff.from_counts(tp=34, fp=27, fn=7, tn=45, metrics="recall", interval="wilson")
        >>> report.to_latex().splitlines()[7][:44]
        'Sensitivity & 34/41 & 0.829 (0.687 to 0.915)'
        """
        from fourfold.render.paper.latex import latex
        from fourfold.render.paper.manuscript import manuscript

        exhibits, paragraph = manuscript(self)
        return latex(exhibits, paragraph if methods else None)

    def to_docx(self) -> bytes:
        """Return the same tables and methods as a Word document.

        >>> import fourfold as ff
        >>> ff.from_counts(tp=34, fp=27, fn=7, tn=45).to_docx()[:2]
        b'PK'
        """
        from fourfold.render.paper.manuscript import manuscript
        from fourfold.render.paper.word import word_document

        return word_document(*manuscript(self))

    def to_methods(self) -> str:
        """Return a methods paragraph that says what was run, followed by its references.

        >>> import fourfold as ff
        >>> "Clopper and Pearson [1]" in ff.from_counts(tp=34, fp=27, fn=7, tn=45, interval="exact").to_methods()
        True
        """
        from fourfold.render.paper.manuscript import manuscript

        return str(manuscript(self)[1])

    def save(self, path: PathName, *, curves: bool = False) -> None:
        """Write the result to a file, whole or not at all, and never over an input.

        The ending of `path` picks the format: .html, .md, .json, .csv, .tex, .docx or .txt. `curves` adds their points
        to the JSON.

        >>> import os, tempfile, fourfold as ff
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     ff.from_counts(tp=20, fp=50, fn=5, tn=1000).save(f"{folder}/report.html")
        ...     os.listdir(folder)
        ['report.html']
        """
        inputs = getattr(self, "report", self).source.paths  # type: ignore[union-attr]
        method = format_of(path)
        content = self.to_json(curves=curves) if method == "to_json" else getattr(self, method)()
        write_whole(path, content if isinstance(content, bytes) else content + "\n", inputs=inputs)
