"""Comparing reports on different rows, given as they are or as the files that they were saved to."""

import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import TypeAlias

from fourfold.api.loading import names_files, with_origin
from fourfold.api.opening import is_saved, load
from fourfold.api.request import Request
from fourfold.errors import InputError
from fourfold.evaluation.check import Check
from fourfold.evaluation.compare import Comparison
from fourfold.evaluation.findings import Source
from fourfold.evaluation.options import Metrics
from fourfold.evaluation.report import Report
from fourfold.evaluation.settings import several
from fourfold.evaluation.unpaired import compare_unpaired
from fourfold.keywords import command, option
from fourfold.output import PathName

ReportLike: TypeAlias = Report | Check | PathName


def compare_reports(old: ReportLike, new: ReportLike, *, metrics: Metrics | None = None) -> Comparison:
    """Say whether a report is better or worse than another on different rows, such as last month's.

    `old` and `new` are reports, checks, or the JSON files that they were saved to. `metrics` picks some of those that
    both hold, and the first leads. For models on the same rows, `compare` tells far smaller differences.

    >>> import fourfold as ff
    >>> september, october = (ff.from_counts(tp=found, fp=50, fn=200 - found, tn=750) for found in (160, 120))
    >>> change = ff.compare_reports(september, october).difference("recall")
    >>> round(change.value, 3), change.verdict
    (-0.2, 'worse')
    """
    return _compared({"old": old, "new": new}, metrics)


def compare_saved(request: Request) -> Comparison | None:
    """The comparison of the saved reports that a request names. None if it names rows."""
    if request.columns or not _saved_paths(request):
        return None
    paths = several(request.data)
    if len(paths) != 2:
        raise InputError(f"{command('compare')} takes two saved reports, the older first. Name just those.")
    for name in (*request.row_keywords(), *request.options.without("metrics").to_dict()):
        raise InputError(f"These are saved reports, so {option(name)} cannot apply. Give it when you make them.")
    names = next((own for own in ([Path(each).stem for each in paths], paths) if own[0] != own[1]), ["old", "new"])
    result = _compared(dict(zip(map(str, names), paths, strict=True)), request.options.metrics)
    return replace(result, source=with_origin(result.source, request, result.source.paths))


def refuse_saved(request: Request) -> None:
    """Refuse a saved result where rows are needed."""
    for path in _saved_paths(request):
        raise InputError(
            f"{path} is a saved result, and holds no rows. Give the file that it was made from, or open it with "
            f"{command('load')}."
        )


def _saved_paths(request: Request) -> list[PathName]:
    return list(filter(is_saved, several(request.data))) if names_files(request.data) else []


def baseline_report(baseline: object) -> Report | None:
    """The report that a gate's baseline is, or names. None if it is a model's outputs."""
    is_path = isinstance(baseline, os.PathLike) or (isinstance(baseline, str) and baseline.lower().endswith(".json"))
    return _report_of(baseline) if is_path or isinstance(baseline, Report | Check | Comparison) else None


def _compared(given: Mapping[str, ReportLike], metrics: Metrics | None) -> Comparison:
    reports = {name: _report_of(each) for name, each in given.items()}
    paths = tuple(path for report in reports.values() for path in report.source.paths)
    return compare_unpaired(reports, several(metrics), source=Source(paths=paths))


def _report_of(given: object) -> Report:
    """A report that was opened here knows its file, so that no output replaces it."""
    path = given if isinstance(given, str | os.PathLike) else None
    result = given if path is None else load(path)
    report = result.report if isinstance(result, Check) else result
    if not isinstance(report, Report):
        raise InputError(
            f"{path or 'The argument'} is a {type(report).__name__}, not one model's report. "
            f"Give what {command('evaluate')} or {command('check')} makes."
        )
    if path is None:
        return report
    return replace(report, source=replace(report.source, paths=(os.path.abspath(os.path.expanduser(path)),)))
