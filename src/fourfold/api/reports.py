"""Results with the ways to show them. Each way loads when first used."""

import os
from typing import TYPE_CHECKING, Any, Literal

from fourfold.api.plots import ComparisonPlots, Plots
from fourfold.errors import InputError
from fourfold.evaluation.check import Checked
from fourfold.evaluation.comparison import Compared
from fourfold.evaluation.findings import Findings
from fourfold.output import PathName, write_whole

if TYPE_CHECKING:
    from pathlib import Path

FORMATS = {".html": "to_html", ".htm": "to_html", ".md": "to_markdown", ".json": "to_json", ".txt": "__str__"}


def format_of(path: PathName) -> str:
    """The method that writes a file of this name."""
    suffix = os.path.splitext(path)[1].lower()
    if suffix not in FORMATS:
        raise InputError(f"Cannot tell the format of {path}. End its name in one of {', '.join(FORMATS)}.")
    return FORMATS[suffix]


class Shown:
    """What every result can do."""

    def __str__(self) -> str:
        from fourfold.render.text import plain_text

        return plain_text(self)  # type: ignore[arg-type]

    __repr__ = __str__

    def to_dict(self, *, curves: bool = False) -> dict[str, Any]:
        """The result as strict JSON data, described in docs/json.md. `curves` adds the points of the curves.

        >>> import fourfold as ff
        >>> ff.from_counts(tp=20, fp=50, fn=5, tn=1000).to_dict()["metrics"]["recall"]["value"]
        0.8
        """
        from fourfold.render.data import as_data

        return as_data(self, curves=curves)  # type: ignore[arg-type]

    def to_json(self, *, curves: bool = False) -> str:
        """`to_dict` as text.

        >>> import json, fourfold as ff
        >>> json.loads(ff.from_counts(tp=20, fp=50, fn=5, tn=1000).to_json())["rows"]
        1075
        """
        import json

        # Indenting takes several times the time and memory, and nobody reads megabytes.
        data = self.to_dict(curves=curves)
        large = any(
            len(part.get(key, ())) > 500 for part in (data, data.get("report", {})) for key in ("groups", "classes")
        )
        return json.dumps(data, indent=None if large else 1, allow_nan=False)

    def to_html(self) -> str:
        """One page that needs no other file and no network.

        >>> import fourfold as ff
        >>> ff.from_counts(tp=20, fp=50, fn=5, tn=1000).to_html()[:15]
        '<!doctype html>'
        """
        from fourfold.render.page.document import page

        return page(self)  # type: ignore[arg-type]

    def _repr_html_(self) -> str:
        from fourfold.render.page.document import notebook_fragment

        return notebook_fragment(self)  # type: ignore[arg-type]

    def to_markdown(self) -> str:
        """What `print` shows, as Markdown for a pull request.

        >>> import fourfold as ff
        >>> print(ff.from_counts(tp=20, fp=50, fn=5, tn=1000, metrics="recall").to_markdown().splitlines()[-1])
        | recall | 0.800 | 0.609 to 0.911 |
        """
        from fourfold.render.markdown import markdown
        from fourfold.render.text import sections_of

        return markdown(sections_of(self))  # type: ignore[arg-type]

    def to_frame(self, library: Literal["pandas", "polars", "pyarrow"] | None = None) -> Any:
        """A tidy table: a row for each estimate, difference or condition. In pandas if installed, else in Polars.

        >>> import fourfold as ff
        >>> ff.from_counts(tp=20, fp=50, fn=5, tn=1000, metrics="recall").to_frame("polars").row(0)[:2]
        ('recall', 0.8)
        """
        from fourfold.render.frame import as_frame

        return as_frame(self, library)  # type: ignore[arg-type]

    def save(self, path: PathName, *, curves: bool = False) -> None:
        """Write the result whole, in the format that the name's ending asks for, and never over an input.

        >>> import os, tempfile, fourfold as ff
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     ff.from_counts(tp=20, fp=50, fn=5, tn=1000).save(f"{folder}/report.html")
        ...     os.listdir(folder)
        ['report.html']
        """
        inputs = getattr(self, "report", self).source.paths  # type: ignore[union-attr]
        method = format_of(path)
        content = self.to_json(curves=curves) if method == "to_json" else getattr(self, method)()
        write_whole(path, content + "\n", inputs=inputs)


class Report(Shown, Plots, Findings):
    """One model's results. ``report["recall"]`` is an `Estimate`, and ``print(report)`` shows them all.

    >>> import fourfold as ff
    >>> report = ff.evaluate([0, 0, 1, 1], y_score=[0.1, 0.6, 0.4, 0.9])
    >>> report["roc_auc"].value, report.threshold, report.confusion.tolist()
    (0.75, 0.5, [[1, 1], [1, 1]])
    """


class Comparison(Shown, ComparisonPlots, Compared):
    """Models against a baseline: `reports` by name, and `difference(metric, model)`.

    >>> import fourfold as ff
    >>> result = ff.compare([0, 0, 1, 1], y_score={"old": [0.1, 0.6, 0.4, 0.9], "new": [0.1, 0.2, 0.8, 0.9]})
    >>> result.difference("roc_auc", "new").value, result.reports["new"]["roc_auc"].value
    (0.25, 1.0)
    """

    reports: dict[str, Report]  # type: ignore[assignment]


class Check(Shown, Checked):
    """A gate's outcome. It is true only if it passed, so ``assert ff.check(...)`` works and prints the conditions.

    >>> import fourfold as ff
    >>> ff.check([0, 1] * 100, [0, 1] * 100, min={"recall": 0.9}).status
    'pass'
    """

    report: Report
    comparison: Comparison | None

    def save_plots(self, directory: PathName, *, format: Literal["png", "svg", "pdf"] = "png") -> "list[Path]":
        """Write the figures of the comparison, or of the report if there was no baseline.

        >>> import tempfile, fourfold as ff
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     ff.check([0, 1] * 9, [0, 1] * 9, min={"recall": 0.5}).save_plots(folder)[0].name
        'confusion.png'
        """
        return (self.comparison or self.report).save_plots(directory, format=format)


def as_report(findings: Findings) -> Report:
    return Report(**vars(findings))


def as_comparison(compared: Compared) -> Comparison:
    return Comparison(
        **{**vars(compared), "reports": {name: as_report(each) for name, each in compared.reports.items()}}
    )


def as_check(checked: Checked) -> Check:
    comparison = checked.comparison and as_comparison(checked.comparison)
    return Check(checked.status, checked.conditions, as_report(checked.report), comparison)
