"""Running a request: a report, a comparison, a check, a diagnosis or the choice of a threshold."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from fourfold.accumulate.state import AccumulatorState, job_of_snapshot
from fourfold.accumulate.state_file import Snapshot
from fourfold.api.loading import open_job, stacked_files
from fourfold.api.request import Request, refuse_idle
from fourfold.api.saved_reports import baseline_report, compare_saved, refuse_saved
from fourfold.api.states import merge_states, state_paths
from fourfold.columns import BY_NAME
from fourfold.decisions.thresholds import choose
from fourfold.errors import InputError
from fourfold.evaluation.check import Check, run_check
from fourfold.evaluation.compare import Comparison, compare_models
from fourfold.evaluation.diagnosis import Diagnosis, diagnose_model
from fourfold.evaluation.gate import GateOptions, parse_gate, refuse_chosen_rows
from fourfold.evaluation.options import Options
from fourfold.evaluation.plan import find_goal
from fourfold.evaluation.report import Report, assess, values_in
from fourfold.evaluation.settings import parse_settings
from fourfold.evaluation.suitability import fit_settings
from fourfold.evaluation.worst_rows import check_row_count
from fourfold.keywords import option
from fourfold.scale.memory import check_room_for_report, threads_within
from fourfold.sources.selection import OTHER_COLUMNS, baseline_and_model, many_models, one_model
from fourfold.threads import at_most_threads
from fourfold.types import ArrayLike


def run_report(request: Request) -> Report:
    """Report on one model, from its rows or from saved states."""
    if paths := state_paths(request.data):
        return report_on_snapshot(*merge_states(paths, request))
    refuse_saved(request)
    settings = parse_settings(request.options, from_text=request.from_text)
    with open_job(request, one_model, settings) as job:
        return assess(job, "", settings)


def report_on_snapshot(snapshot: Snapshot, overrides: Options, unset: Sequence[str] = ()) -> Report:
    settings = parse_settings(snapshot.report_options.without(*unset).overridden_by(overrides))
    return assess(job_of_snapshot(snapshot, settings), "", settings)


def values_in_snapshot(snapshot: Snapshot, overrides: Options) -> dict[str, float]:
    """Only the values of the metrics in such a report."""
    settings = parse_settings(snapshot.report_options.overridden_by(overrides))
    return values_in(job_of_snapshot(snapshot, settings), settings)


def report_on_state(state: AccumulatorState, overrides: Options, unset: Sequence[str]) -> Report:
    """Report on an accumulator's rows, within its memory limit. The stored options named in `unset` are left out."""
    if (limit := state.resources.memory_limit) is None:
        return report_on_snapshot(state.snapshot(), overrides, unset)
    with at_most_threads(threads_within(limit)):
        snapshot, overflow = state.content()
        settings = parse_settings(snapshot.report_options.without(*unset).overridden_by(overrides))
        job = job_of_snapshot(snapshot, settings, overflow)
        check_room_for_report(job, settings, limit)
        return assess(job, "", settings)


def run_comparison(request: Request) -> Comparison:
    """Compare models on the same rows, or two reports that were made earlier."""
    if (saved := compare_saved(request)) is not None:
        return saved
    _refuse_states(request)
    settings = parse_settings(request.options, from_text=request.from_text)
    with open_job(request, many_models, settings) as job:
        if len(job.models) < 2 and len(job.source.paths) > 1 and request.files.join is None:
            raise InputError(f"A comparison needs two models or more. {stacked_files()}")
        return compare_models(job, settings)


def run_gate(request: Request, conditions: GateOptions) -> Check:
    """Judge a gate's conditions. The baseline, if any, is a column or an earlier report."""
    earlier = baseline_report(conditions.baseline)
    alone = conditions.baseline is None or earlier is not None
    if alone and (paths := state_paths(request.data)):
        snapshot, overrides = merge_states(paths, request)
        settings, gate = parse_gate(conditions, snapshot.report_options.overridden_by(overrides))
        job = job_of_snapshot(snapshot, settings)
        refuse_chosen_rows(job)
        return run_check(job, settings, gate, earlier)
    _refuse_states(request)
    settings, gate = parse_gate(conditions, request.options, from_text=request.from_text)
    models_of = one_model if alone else partial(baseline_and_model, conditions.baseline)
    with open_job(request, models_of, settings) as job:
        refuse_chosen_rows(job)
        return run_check(job, settings, gate, earlier)


def run_diagnosis(request: Request, baseline: ArrayLike, worst_rows: int | None) -> Diagnosis:
    """Search for weak segments: in the features named, or else in every column that has no other role."""
    for path in state_paths(request.data):
        raise InputError(f"{path} is a saved state, which has no columns to search. Give the files of rows.")
    refuse_saved(request)
    settings = parse_settings(request.options, from_text=request.from_text)
    listed = 0 if worst_rows is None else check_row_count(worst_rows, option("worst_rows"))
    request = replace(request, columns={BY_NAME["features"]: OTHER_COLUMNS, **request.columns})
    models_of = one_model if baseline is None else partial(baseline_and_model, baseline)
    with open_job(request, models_of, settings) as job:
        return diagnose_model(job, settings, listed)


def run_threshold_choice(request: Request) -> float:
    """Return the threshold that best meets the request's goal."""
    options = request.options
    settings = parse_settings(options)
    with open_job(request, one_model, settings) as job, np.errstate(all="ignore"):
        summary = job.models[""]
        goal = find_goal(summary, fit_settings(summary, settings))
        if summary.task == "multilabel":
            raise InputError("Each label has its own threshold. Call evaluate, and read its report's `thresholds`.")
        if goal is None:
            raise InputError("Say what the threshold is to achieve: maximize, subject_to or cost_fn.")
        metrics = goal.objective, *(bound.metric for bound in goal.constraints)
        used = {name for metric in metrics for name in metric.parameters}
        used |= {"costs"} if "cost_fp" in used else set()
        refuse_idle(options, list({"beta", "cost_fp", "cost_fn", "costs"} - used), "the goal does not use it")
        refuse_idle(options, [] if settings.cautious else ["confidence_level"], "the choice is not cautious")
        return settings.oriented(choose(goal, summary))


def _refuse_states(request: Request) -> None:
    refuse_saved(request)
    for path in state_paths(request.data):
        raise InputError(
            f"{path} is a saved state, and holds one model. To compare two, give the files that have both models' "
            "outputs in each row."
        )
