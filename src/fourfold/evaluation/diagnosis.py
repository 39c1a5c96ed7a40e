"""A diagnosis: the segments in which a model is weak, found by a search and confirmed on other rows."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, get_args

import numpy as np

import fourfold.messages as messages
from fourfold.errors import InputError
from fourfold.evaluation.compare import comparable_plan
from fourfold.evaluation.findings import ByMetric, Scored, Source
from fourfold.evaluation.job import Job
from fourfold.evaluation.notes import source_notes
from fourfold.evaluation.plan import Plan
from fourfold.evaluation.report import Report, report_on
from fourfold.evaluation.settings import Settings
from fourfold.evaluation.tables import prevalence_of
from fourfold.evaluation.worst_rows import Listing, RowKind, RowLister, check_row_count
from fourfold.inference.estimates import estimate
from fourfold.inference.paired import paired
from fourfold.inputs.batch import ROW_ID
from fourfold.inputs.encoding import encode
from fourfold.inputs.repetition import recurring_ids
from fourfold.inputs.table import Matrix, Values
from fourfold.keywords import command, option
from fourfold.render.outputs import Outputs
from fourfold.results import Estimate, Message, Note
from fourfold.subgroups.confirmation import Detectable, Finding, HeldOut
from fourfold.subgroups.features import FEWEST_ROWS, Feature, Range, Requirement, Screen, Unfit, make_feature, screen_of
from fourfold.subgroups.halves import split_in_half, true_classes
from fourfold.subgroups.residuals import each_direction, residuals_of
from fourfold.subgroups.search import MOST_PAIRED, Candidate, find_candidates, rows_meeting
from fourfold.summaries.in_memory import InMemorySummary
from fourfold.summaries.pair import Pair
from fourfold.summaries.summary import Summary
from fourfold.threads import parallel_map

if TYPE_CHECKING:
    from fourfold.render.frame import Library


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class WeakSegment(Scored):
    """A segment in which the model is weak. Every figure but `rows` comes from the held-out rows.

    Attributes
    ----------
    conditions
        What each of one or two columns holds: a value, a `Range`, or None for a missing value.
    rows, held_out_rows
        How many rows meet the conditions: of all, and of those that took no part in the search.
    estimate, metrics
        The lead metric in the segment, and all the metrics that were named.
    reference
        The lead metric on the other rows at the segment's mix of classes; or the baseline's, in the segment.
    gap, p_adjusted
        `estimate` less `reference`, and its p-value. Both allow for all the candidates that were tested.

    >>> import numpy as np, fourfold as ff
    >>> truth, site = np.arange(900) % 2, np.arange(900) // 300
    >>> guess = np.where((site == 2) & (np.arange(900) % 5 < 2), 1 - truth, truth)
    >>> weak = ff.diagnose(truth, guess, features={"site": site}).segments[0]
    >>> weak.conditions, weak.rows, weak.gap.high < 0
    ({'site': 2}, 300, True)
    """

    conditions: dict[str, Requirement]
    rows: int
    held_out_rows: int
    prevalence: float | None
    metrics: ByMetric
    reference: Estimate
    gap: Estimate
    p_adjusted: float

    @property
    def estimate(self) -> Estimate:
        """The lead metric in the segment."""
        return next(iter(self.metrics.values()))

    @property
    def name(self) -> str:
        """The conditions in words, such as ``site = 3 and age >= 71``."""
        return " and ".join(
            messages.in_range(column=column, low=held.low, high=held.high)
            if isinstance(held, Range)
            else messages.has_value(column=column, value=held)
            for column, held in self.conditions.items()
        )

    def __repr__(self) -> str:
        return f"<WeakSegment {self.name}: {self.rows:,} rows, gap {self.gap.value:+.3g}>"


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Diagnosis(Outputs):
    """Where a model is weak by the metric `lead`: `segments`, the clearest first, which is empty if nothing held up.

    Attributes
    ----------
    report, change
        The model on all the rows, and its change from the baseline there, if it has one.
    searched, left_out
        The columns that were searched, and why each of the others was not: 'id', 'constant', 'lists', or that it
        gives away the 'truth' or the model's 'answer'.
    candidates
        How many segments the search put forward to be tested.
    detectable
        For segments of a few sizes, as a `share` of the rows, the smallest `gap` that would probably have been found.
    listed
        The worst rows, if the call asked for them.

    >>> import fourfold as ff
    >>> found = ff.diagnose([0, 1] * 99, [0, 1, 1] * 66, features={"case": range(198)})
    >>> found.segments, found.left_out
    ([], {'case': 'id'})
    """

    lead: str
    baseline: str | None
    segments: list[WeakSegment]
    report: Report
    change: Estimate | None
    searched: list[str]
    left_out: dict[str, Unfit]
    searched_rows: int
    held_out_rows: int
    candidates: int
    detectable: list[Detectable]
    listed: Listing
    notes: list[Note]
    _lister: RowLister | None = None

    @property
    def source(self) -> Source:
        """What was read."""
        return self.report.source

    @property
    def sentences(self) -> Sequence[str]:
        """The verdict, a sentence at a time."""
        return list(_sentences(self))

    @property
    def verdict(self) -> str:
        """The summary in words."""
        return " ".join(self.sentences)

    def worst_rows(self, count: int = 20, kind: RowKind | None = None, library: "Library | None" = None) -> Any:
        """Return a frame of at most `count` rows, the worst first, with their ids, outputs and features.

        `kind` is 'errors', the most confident first; or, by default with a baseline, 'disagreements', starting with
        the rows that the model broke. `library` is as in `to_frame`.

        >>> import fourfold as ff
        >>> found = ff.diagnose([0, 1, 1], y_score=[0.6, 0.1, 0.9], features=[4, 5, 6], row_id=["a", "b", "c"])
        >>> found.worst_rows(library="polars").select("row_id", "truth", "score").rows()
        [('b', 1, 0.1), ('a', 0, 0.6)]
        """
        count = check_row_count(count, "count")
        if self._lister is not None:
            return self._as_frame(self._lister.worst(count, kind, with_features=True), library)
        if not self.listed or kind is not None:
            raise InputError(f"A saved diagnosis holds only the rows it listed. Run {command('diagnose')} again.")
        return self._as_frame({name: cells[:count] for name, cells in self.listed.items()}, library)

    def __getstate__(self) -> dict[str, object]:
        """A pickle, like every other format, holds no rows but those asked for."""
        return vars(self) | {"_lister": None}


@np.errstate(all="ignore")
def diagnose_model(job: Job, settings: Settings, rows_to_list: int = 0) -> Diagnosis:
    """Search half of the job's rows for weak segments of its last model, and test them on the other half."""
    job = _with_copies_together(job)
    *baseline, plan = plans = [_plan(job, name, settings) for name in job.models]
    metric, confidence, models = plan.lead, settings.confidence, [each.summary.in_memory() for each in plans]
    columns = {slot.name: column.values for slot, column in job.carried.items() if slot != ROW_ID}
    classes = true_classes(models[-1].rows)
    searched, held = split_in_half(models[-1], confidence.seed)
    features: list[Feature] = []
    left_out: dict[str, Unfit] = {}
    candidates: list[Candidate] = []
    segments, detectable = [], []
    if min(searched.rows, held.rows) >= 2 * FEWEST_ROWS:
        features, left_out = _features(columns, screen_of(models[-1], classes, searched.sample()))
    if features:
        residuals = residuals_of(metric, list(map(searched.of, models)), classes[searched.positions])
        for direction in each_direction(metric, residuals):
            candidates += find_candidates(features, searched.positions, direction)
        del residuals, direction
        held_out = HeldOut(metric, list(map(held.of, models)), classes[held.positions], confidence)
        findings = held_out.confirm([rows_meeting(each)[held.positions] for each in candidates])
        segments = [_weak_segment(plan, candidates[each.number], each) for each in findings]
        detectable = held_out.detectable()
    source = replace(job.source, columns={key: name for key, name in job.source.columns.items() if key != "features"})
    report = report_on(replace(job, source=source), plan)
    listable = {name: values for name, values in columns.items() if not isinstance(values, Matrix)}
    lister = RowLister(plan, baseline[0] if baseline else None, *_ids(job), listable)
    return Diagnosis(
        lead=metric.name,
        baseline=next(iter(job.models)) if baseline else None,
        segments=segments,
        report=report,
        change=paired(metric, Pair(*models), confidence).estimate(confidence.level) if baseline else None,
        searched=[each.name for each in features],
        left_out=left_out,
        searched_rows=searched.rows,
        held_out_rows=held.rows,
        candidates=len(candidates),
        detectable=detectable,
        listed=lister.worst(rows_to_list) if rows_to_list else {},
        notes=list(_notes(job.source, left_out, len(features))),
        _lister=lister,
    )


def _with_copies_together(job: Job) -> Job:
    """Where rows look repeated, make a cluster of each id, since a copy of a searched row is no test."""
    if not job.source.cautions:
        return job
    ids = job.carried.get(ROW_ID)
    if ids is None or isinstance(ids.values, Matrix) or not recurring_ids(ids.name, coded := encode(ids.values)):
        return replace(job, source=replace(job.source, cautions=(messages.copies_in_both_halves(),)))
    rows = {name: replace(each.in_memory().rows, cluster=coded.codes) for name, each in job.models.items()}
    models: dict[str, Summary] = {name: InMemorySummary(own) for name, own in rows.items()}
    return replace(job, models=models, source=replace(job.source, cautions=(messages.ids_as_clusters(),)))


def _plan(job: Job, model: str, settings: Settings) -> Plan:
    """A plan for the metrics that were named, or else for the lead metric alone."""
    plan = comparable_plan(job, model, settings)
    if plan.lead.describes_data:
        raise InputError(f"{plan.lead.name} describes the rows, not the model. Name another as {option('metrics')}.")
    if settings.metrics is not None:
        return plan
    return replace(plan, metrics=[plan.lead], settings=replace(plan.settings, metrics=(plan.lead,)))


def _features(columns: Mapping[str, Values], screen: Screen) -> tuple[list[Feature], dict[str, Unfit]]:
    """The columns that can be searched, and why each of the others cannot."""

    def made(name: str) -> Feature | Unfit:
        feature = make_feature(name, columns[name], screen.sample)
        return (isinstance(feature, Feature) and screen.unfit(feature)) or feature

    each = dict(zip(columns, parallel_map(made, list(columns), len(screen.sample)), strict=True))
    left_out = {name: why for name, why in each.items() if not isinstance(why, Feature)}
    return [feature for feature in each.values() if isinstance(feature, Feature)], left_out


def _ids(job: Job) -> tuple[str, Values | None]:
    """The heading of the ids in a listing, and the ids."""
    column = job.carried.get(ROW_ID)
    if column is not None and isinstance(column.values, Matrix):
        raise InputError(f"{column.name} has several values a row. Give one id for each row.")
    heading = job.source.columns.get(ROW_ID.keyword) or (ROW_ID.keyword if column and column.name else "row")
    return heading, column and column.values


def _weak_segment(plan: Plan, candidate: Candidate, finding: Finding) -> WeakSegment:
    confidence, weights = plan.settings.confidence, plan.summary.in_memory().rows.weights
    (inside,) = estimate(plan.metrics, [finding.inside], confidence, by_class=False)
    (reference,) = estimate([plan.lead], [finding.reference], confidence, by_class=False)
    meets = rows_meeting(candidate)
    return WeakSegment(
        conditions={feature.name: feature.requirement(first, last) for feature, first, last in candidate},
        rows=int((meets if weights is None or weights.count is None else weights.count[meets]).sum()),
        held_out_rows=finding.inside.count,
        prevalence=prevalence_of(finding.inside),
        metrics=ByMetric(inside.metrics),
        reference=reference.metrics[plan.lead.name],
        gap=finding.gap,
        p_adjusted=finding.p_adjusted,
    )


def _sentences(found: Diagnosis) -> Iterator[Message]:
    metric = found.report.title(found.lead)
    if found.segments:
        first = found.segments[0]
        yield messages.weak_segment(
            metric=metric,
            where=first.name,
            value=first.estimate.value,
            reference=first.reference.value,
            baseline=found.baseline,
        )
        if len(found.segments) > 1:
            yield messages.more_weak_segments(count=len(found.segments) - 1)
    elif not found.searched:
        yield messages.nothing_searched(too_few_rows=not found.left_out)
    else:
        yield messages.no_weak_segment(metric=metric, baseline=found.baseline)
        yield messages.could_have_missed(gaps=dict(found.detectable))
    yield messages.on_all_rows(metric=metric, estimate=found.report[found.lead], change=found.change)


def _notes(source: Source, left_out: Mapping[str, Unfit], searched: int) -> Iterator[Note]:
    yield from source_notes(source)
    for why in get_args(Unfit):
        if names := [name for name in left_out if left_out[name] == why]:
            yield messages.columns_left_out(columns=names, why=why)
    if searched > MOST_PAIRED:
        yield messages.only_some_paired(most=MOST_PAIRED)
