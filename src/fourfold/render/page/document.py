"""Filling the templates: a whole document, or a fragment for a notebook."""

from base64 import b64encode
from functools import cache
from hashlib import sha256
from importlib.resources import files
from math import isnan
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from fourfold import words
from fourfold.evaluation.check import Check
from fourfold.evaluation.diagnosis import Diagnosis
from fourfold.render import comparison_blocks, diagnosis_blocks, report_blocks, segment_blocks
from fourfold.render.charts import heat, marks, ranges, trends
from fourfold.render.page import cases, content, explorer, first_screen, formulas, paths, rerun
from fourfold.render.text import Result
from fourfold.version import __version__

_MOST_ROWS = 300


def page(result: Result) -> str:
    """Render the result as a whole HTML document."""
    digest = b64encode(sha256(_script().encode()).digest()).decode()
    return _render("document.html", result, notebook=False, script_digest=digest)


def notebook_fragment(result: Result) -> str:
    """Render the result for a notebook cell. It has no ids and no global names, so any number can share a notebook."""
    return _render("frame.html", result, notebook=True)


def _render(template: str, result: Result, **context: Any) -> str:
    kind = type(result).__name__.lower()
    subject = result.report if isinstance(result, Diagnosis) else result
    subject = (subject.comparison or subject.report) if isinstance(subject, Check) else subject
    headline, deck = content.opening(result)
    context |= {"kind": kind, "result": result, "subject": subject, "headline": headline, "deck": deck}
    return _environment().get_template(template).render(context, style=Markup(_style()), script=Markup(_script()))


def _asset(name: str) -> str:
    lines = (files(__package__) / "assets" / name).read_text("utf-8").splitlines()
    return "\n".join(filter(None, map(str.strip, lines)))


@cache
def _style() -> str:
    colours = (f".c{index} {{ --colour: light-dark({', '.join(pair)}); }}" for index, pair in enumerate(marks.COLOURS))
    return "\n".join([*map(_asset, ("page.css", "tables.css", "charts.css")), ".fourfold {", *colours, "}"])


@cache
def _script() -> str:
    return "\n".join(
        ["(() => {", formulas.javascript(), *map(_asset, ("explorer.js", "sorting.js", "start.js")), "})();"]
    )


def _as_text(value: Any) -> Any:
    """Everything that a template prints passes through here, before it is escaped."""
    return words.printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("fourfold.render.page"),
        autoescape=True,
        finalize=_as_text,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
        optimized=False,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    environment.tests.update(known=lambda value: not isnan(value))
    environment.filters.update(
        across=lambda value, axis: f"{100 * axis.share(value):.4g}%",
        down=lambda value, axis: f"{100 - 100 * axis.share(value):.4g}%",
        colour=lambda index: "grey" if index is None else f"c{index % len(marks.COLOURS)}",
        amount=words.amount,
        people=words.people,
        percent=words.percent,
        line_path=paths.line_path,
        area_path=paths.area_path,
    )
    environment.globals.update(
        cases=cases,
        content=content,
        first_screen=first_screen,
        ranges=ranges,
        diagnosis_blocks=diagnosis_blocks,
        trend_charts=trends.trend_charts,
        gap_summary=segment_blocks.gap_summary,
        explorer_of=explorer.explorer_of,
        rerun_of=rerun.rerun_of,
        explored_metrics=formulas.SHOWN,
        heat_map=heat.heat_map,
        dominance_text=comparison_blocks.dominance_text,
        what_was_read=report_blocks.what_was_read,
        grid=paths.GRID,
        most_rows=_MOST_ROWS,
        version=__version__,
    )
    return environment
