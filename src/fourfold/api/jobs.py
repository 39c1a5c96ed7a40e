"""`evaluate`, `compare`, `check` and `from_counts`."""

import shlex
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Literal, Unpack

from fourfold.api.loading import open_job
from fourfold.api.options import Caller, Options, refuse_idle, settings_of
from fourfold.api.reports import Check, Comparison, Report, as_check, as_comparison, as_report
from fourfold.api.request import Models, many_models, one_model
from fourfold.api.states import job_of_states, state_paths
from fourfold.errors import InputError
from fourfold.evaluation.assess import assess
from fourfold.evaluation.check import make_gate, run_check, with_metrics
from fourfold.evaluation.compare import compare_models
from fourfold.evaluation.settings import named_metrics
from fourfold.inputs.counts import rows_of_table
from fourfold.types import ArrayLike

Bounds = Mapping[Any, float] | None
_FROM_PYTHON = Caller()
_OF_ROWS = (
    "y_score",
    "y_proba",
    "data",
    "sample_weight",
    "count",
    "cluster",
    "by",
    "missing",
    "memory_limit",
    "spill_dir",
)
_ONE_MODEL = "holds one model. To compare two, give the files that have both models' outputs in each row."


def evaluate(y_true: ArrayLike = None, y_pred: ArrayLike = None, **options: Unpack[Options]) -> Report:
    """Report on one model, from its predicted labels, its scores (`y_score`) or its probabilities (`y_proba`).

    With `data`, a data frame or a path, strings name columns; saved states (see `Accumulator`) need no names.
    docs/reference.md lists every keyword.

    >>> import fourfold as ff
    >>> truth = ["sick", "sick", "sick", "healthy", "healthy"]
    >>> report = ff.evaluate(truth, y_score=[0.9, 0.6, 0.3, 0.4, 0.1], pos_label="sick", subject_to="recall>=1")
    >>> report.threshold, report["precision"].value
    (0.3, 0.75)
    """
    return run_report({"y_true": y_true, "y_pred": y_pred, **options})


def compare(y_true: ArrayLike = None, y_pred: ArrayLike = None, **options: Unpack[Options]) -> Comparison:
    """Say whether models on the same rows are better or worse than the first, the baseline.

    Give `y_pred`, `y_score` or `y_proba` as a mapping of names to outputs, or with `data` as a list of columns.

    >>> import fourfold as ff
    >>> truth = [0, 1] * 30
    >>> print(ff.compare(truth, y_pred={"old": [0, 1, 1, 0] * 15, "new": truth}).verdict)  # doctest: +ELLIPSIS
    new is better than old: accuracy +0.500 (...).
    """
    return run_comparison({"y_true": y_true, "y_pred": y_pred, **options})


def check(
    y_true: ArrayLike = None,
    y_pred: ArrayLike = None,
    *,
    min: Bounds = None,
    max: Bounds = None,
    baseline: ArrayLike = None,
    max_drop: Bounds = None,
    inconclusive: Literal["pass", "fail"] | None = None,
    **options: Unpack[Options],
) -> Check:
    """Gate a model: a condition passes when its whole interval meets the bound, and fails when none of it does.

    `baseline` holds another model's outputs of the same kind, for `max_drop`. With `by`, each condition
    must hold in every segment too. `inconclusive` settles intervals that straddle their bound.

    >>> import fourfold as ff
    >>> ff.check([0, 1] * 5, [0, 1] * 5, min={"recall": 0.9}).status  # perfect, but on ten rows
    'inconclusive'
    """
    conditions = {"min": min, "max": max, "baseline": baseline, "max_drop": max_drop, "inconclusive": inconclusive}
    return run_gate({"y_true": y_true, "y_pred": y_pred, **options, **conditions})


def from_counts(
    matrix: ArrayLike = None,
    *,
    tp: int | None = None,
    fp: int | None = None,
    fn: int | None = None,
    tn: int | None = None,
    **options: Unpack[Options],
) -> Report:
    """Report on a ready table: four counts, or a square matrix with the truth in rows and its `labels`.

    >>> import fourfold as ff
    >>> ff.from_counts(tp=20, fp=50, fn=5, tn=1000)["recall"].value
    0.8
    >>> ff.from_counts([[30, 10], [20, 40]], labels=["cat", "dog"], pos_label="cat")["precision"].value
    0.6
    """
    return run_counts({"matrix": matrix, "tp": tp, "fp": fp, "fn": fn, "tn": tn, **options})


def run_report(options: Mapping[str, Any], caller: Caller = _FROM_PYTHON) -> Report:
    if states := state_paths(options.get("data")):
        job, settings = job_of_states(states, options, caller)
        return as_report(assess(job, "", settings).findings)
    settings = settings_of(options, caller)
    with open_job(options, one_model, settings, caller) as job:
        return as_report(assess(job, "", settings).findings)


def run_comparison(options: Mapping[str, Any], caller: Caller = _FROM_PYTHON) -> Comparison:
    if states := state_paths(options.get("data")):
        raise InputError(f"{states[0]} is a saved state, and {_ONE_MODEL}")
    settings = settings_of(options, caller)
    with open_job(options, many_models, settings, caller) as job:
        return as_comparison(compare_models(job, settings))


def run_gate(options: Mapping[str, Any], caller: Caller = _FROM_PYTHON) -> Check:
    options = dict(options)
    baseline, at_least, at_most, max_drop, inconclusive = (
        options.pop(name, None) for name in ("baseline", "min", "max", "max_drop", "inconclusive")
    )
    own_metrics = named_metrics(options.get("metrics"))
    if own_metrics:
        options["metrics"] = own_metrics  # an iterator can be read only once
    gate = make_gate(at_least, at_most, max_drop, inconclusive, own_metrics, has_baseline=baseline is not None)
    if states := state_paths(options.get("data")):
        if baseline is not None:
            raise InputError(f"{states[0]} is a saved state, and {_ONE_MODEL}")
        job, settings = job_of_states(states, options, caller)
        return as_check(run_check(job, with_metrics(settings, gate), gate))
    settings = with_metrics(settings_of(options, caller), gate)

    def models_of(options: Mapping[str, Any]) -> Models:
        own = one_model(options)[""]
        if baseline is None or not own:
            return {"": own}
        if len(own) > 1:
            raise InputError("With a baseline, give the model's outputs one way: as y_pred, y_score or y_proba.")
        ((keyword, outputs),) = own.items()
        named = isinstance(baseline, str) and isinstance(outputs, str) and baseline != outputs
        return {baseline if named else "baseline": {keyword: baseline}, outputs if named else "model": own}

    with open_job(options, models_of, settings, caller) as job:
        return as_check(run_check(job, settings, gate))


def run_counts(options: Mapping[str, Any], caller: Caller = _FROM_PYTHON) -> Report:
    options = dict(options)
    matrix, cells = options.pop("matrix", None), {name: options.pop(name, None) for name in ("tp", "fp", "fn", "tn")}
    refuse_idle(options, _OF_ROWS, "a ready table has no rows")
    rows = rows_of_table(matrix, cells, options.get("labels"), options.get("pos_label"))
    report = run_report({**options, **rows}, caller)
    return replace(report, source=replace(report.source, command=shlex.join(caller.command)))
