"""Comparing models on the same rows. The first is the baseline."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations, groupby, product
from math import isnan

import numpy as np

import fourfold.messages as messages
from fourfold.decisions.dominance import Dominance, dominance
from fourfold.decisions.prevalence import at_prevalence
from fourfold.errors import InputError, listed, quoted
from fourfold.evaluation.averaging import rows_in_one_repeat
from fourfold.evaluation.differences import Contrast, Difference, judge
from fourfold.evaluation.findings import Source, shown_name
from fourfold.evaluation.job import Job
from fourfold.evaluation.naming import ordering
from fourfold.evaluation.notes import source_notes
from fourfold.evaluation.paired import Tested, paired_tests
from fourfold.evaluation.plan import Plan, make_plan
from fourfold.evaluation.report import Report, report_on
from fourfold.evaluation.segments import worst_first
from fourfold.evaluation.settings import Settings
from fourfold.inference.estimates import Confidence
from fourfold.inference.many import JointEstimate, contenders
from fourfold.inference.paired import p_values
from fourfold.inference.testing import holm, holm_levels
from fourfold.keywords import option
from fourfold.metrics.catalogue import MetricLike
from fourfold.metrics.kinds import CountMetric
from fourfold.metrics.metric import Metric
from fourfold.metrics.ranked import roc_auc
from fourfold.render.outputs import Outputs
from fourfold.render.plots import ComparisonPlots
from fourfold.results import Estimate, Message, Note
from fourfold.summaries.pair import Pair
from fourfold.summaries.summary import Summary
from fourfold.types import Label

# With more models, only the best is set against the baseline in full: in words, in a table and by its ROC curve.
_MOST_MODELS_IN_DETAIL = 4


@dataclass(frozen=True, repr=False)
class PairedResults:
    """Every model against the baseline, on all rows or on those of the segment `by`."""

    by: dict[str, Label]
    rows: int
    differences: list[Difference]
    dominance: list[Dominance]

    def difference(self, metric: MetricLike, model: str | None = None) -> Difference:
        """Return one model's difference from the baseline in one metric.

        `metric` is any of its names. `model` may be left out when there is only one besides the baseline.

        >>> import fourfold as ff
        >>> ff.compare([0, 1] * 20, y_pred={"old": [0] * 40, "new": [0, 1] * 20}).difference("recall").value
        1.0
        """
        models = list(dict.fromkeys(each.model for each in self.differences))
        if model not in models and (model is not None or len(models) > 1):
            raise InputError(f"model is {quoted(model)}. Name one of those set against the baseline: {listed(models)}.")
        own = {each.metric: each for each in self.differences if model in (None, each.model)}
        return own[shown_name(metric, own)]


@dataclass(frozen=True, kw_only=True, repr=False)
class Comparison(Outputs, ComparisonPlots, PairedResults):
    """Models on the same rows: `reports` by name, their `ranking`, and `difference(metric, model, other)`.

    The verdict goes by the metric `lead`. So do `ranking`, best first, and `contenders`: the models that cannot be
    ruled out as the best. `family` says what Holm's correction covered, and `groups` holds the
    differences in each segment, worst first. Averages are over the classes in the truth, in `reports` too.
    It is not `paired` if `compare_reports` made it; `rows` then counts those of both reports.

    >>> import fourfold as ff
    >>> result = ff.compare([0, 0, 1, 1], y_score={"old": [0.1, 0.6, 0.4, 0.9], "new": [0.1, 0.2, 0.8, 0.9]})
    >>> result.difference("roc_auc", "new").value, result.reports["new"]["roc_auc"].value
    (0.25, 1.0)
    """

    baseline: str
    lead: str
    sentences: Sequence[str]
    family: str
    confidence_level: float
    reports: dict[str, Report]
    groups: list[PairedResults]
    notes: list[Note]
    source: Source
    ranking: list[str]
    contenders: list[str]
    joint: dict[str, JointEstimate]
    paired: bool = True

    def difference(self, metric: MetricLike, model: str | None = None, other: str | None = None) -> Difference:
        """Return the value of `model` less that of `other`, which is the baseline unless named, in one `metric`.

        A pair without the baseline has Holm's correction for all pairs, since it may have been picked afterwards.

        >>> import fourfold as ff
        >>> answers = {"none": [0] * 40, "half": [0, 1, 0, 0] * 10, "all": [0, 1] * 20}
        >>> ff.compare([0, 1] * 20, y_pred=answers).difference("recall", "all", "half").value
        0.5
        """
        if other in (None, self.baseline):
            return super().difference(metric, model)
        names = list(self.reports)
        if model not in names or other not in names or model == other:
            raise InputError(f"Name two different models of {listed(names)}, not {quoted(model)} and {quoted(other)}.")
        assert model is not None and other is not None  # noqa: PT018
        if model == self.baseline:
            return super().difference(metric, other).reversed()
        if (name := super().difference(metric, model).metric) not in self.joint:
            raise InputError(
                f"This result holds differences from {quoted(self.baseline)} only. Compare the models again."
            )
        return self._between(name, names.index(model), names.index(other))

    @np.errstate(all="ignore")
    def _between(self, metric: str, model: int, other: int) -> Difference:
        joint, names = self.joint[metric], list(self.reports)
        pairs = list(combinations(range(len(names)), 2))
        raw, at = p_values([joint.paired(*pair) for pair in pairs]), pairs.index((min(model, other), max(model, other)))
        adjusted = holm(raw)
        about = self.reports[self.baseline].about[metric]
        level = self.confidence_level if about.untested else holm_levels(adjusted, self.confidence_level)[at]
        rows, test = rows_in_one_repeat(self.rows, self.reports[self.baseline].averaging), joint.paired(model, other)
        test = test._replace(span=about.high - about.low)
        return judge([Contrast(names[model], names[other], metric, about, rows, test, raw[at], adjusted[at], level)])[0]

    @property
    def verdict(self) -> str:
        """The summary in words."""
        return " ".join(self.sentences)

    def title(self, name: str) -> str:
        """Return the name to show for the metric held under this `name`.

        >>> import fourfold as ff
        >>> ff.compare([0, 1], y_pred={"old": [0, 0], "new": [0, 1]}, metrics="sensitivity").title("recall")
        'sensitivity'
        """
        return self.reports[self.baseline].title(name)


@np.errstate(all="ignore")
def compare_models(job: Job, settings: Settings) -> Comparison:
    """Report on each of the job's models, and test each against the first, on all rows and in each segment."""
    if len(job.models) < 2:
        raise InputError(f"A comparison needs two models or more, as in {option('y_score', ['old', 'new'])}.")
    return compare_plans(job, plan_models(job, settings), settings)


def plan_models(job: Job, settings: Settings) -> dict[str, Plan]:
    """Settle each model's threshold and metrics."""
    return {name: comparable_plan(job, name, settings) for name in job.models}


def compare_plans(job: Job, plans: Mapping[str, Plan], settings: Settings) -> Comparison:
    """Compare the planned models. Call it with NumPy's warnings for division off."""
    reports = {name: report_on(job, plan) for name, plan in plans.items()}
    baseline, *rivals = plans
    metrics, confidence = shared_metrics(list(plans.values()), settings), settings.confidence
    with_curves = all(plan.computes(roc_auc) for plan in plans.values())
    parts = paired_tests(job, plans, reports, metrics)
    found = _differences(parts, metrics, reports, confidence)
    by_name = {metric.name: metric for metric in metrics}
    lead = by_name.get(plans[baseline].lead.name) or (by_name[roc_auc.name] if with_curves else metrics[0])
    joint = {metric.name: each for metric, each in zip(metrics, parts[0].joint, strict=False)}
    ranking, kept = _ranked(found[0], reports, lead, joint.get(lead.name), confidence)
    detailed = rivals_in_detail(list(plans), ranking)
    if with_curves:
        summaries = [plans[name].summary for name in (baseline, *detailed)]
        of_parts = partial(_dominances, [baseline, *detailed], settings)
        curves = of_parts(*([summary] for summary in summaries)) + job.map_segments(of_parts, *summaries)
        found = [replace(own, dominance=each) for own, each in zip(found, curves, strict=True)]
    whole, *segments = found
    sentences = [each for name in detailed for each in _sentences(whole.difference(lead.name, name), lead.title)]
    if joint and not lead.untested:
        best = reports[ranking[0]].on_new_rows(lead.name).value
        sentences = [*_ranking_sentences(ranking, kept, lead.title, best), *sentences]
    change = replace(lead, ideal=None)  # its differences are of distances already
    segments.sort(
        key=lambda segment: min(worst_first(segment.difference(lead.name, name).value, change) for name in rivals)
    )
    _, place = ordering(job.segments, settings.bins, job.source.categories)
    segments.sort(key=lambda segment: place(segment.by))
    tested = any(not isnan(each.p_value) for part in found for each in part.differences)
    named = plans[baseline].metrics if settings.metrics else []
    unrestated = [each.title for each in named if _cannot_restate(each, settings)]
    return Comparison(
        **vars(whole),
        baseline=baseline,
        lead=lead.name,
        sentences=sentences,
        family=messages.holm_family(rivals=len(rivals), segments=len(segments)) if tested else messages.no_tests(),
        confidence_level=confidence.level,
        reports=reports,
        groups=segments,
        notes=list(_notes(reports, job.source, settings, unrestated)),
        source=job.source,
        ranking=ranking,
        contenders=kept,
        joint=joint,
    )


def _differences(
    parts: Sequence[Tested], metrics: Sequence[Metric], reports: Mapping[str, Report], confidence: Confidence
) -> list[PairedResults]:
    """Judge the tests of each part, after Holm's correction."""
    baseline, *rivals = reports
    about, averaging = reports[baseline].about, reports[baseline].averaging
    found = [PairedResults(part.by, part.rows, [], []) for part in parts]
    keys = list(product(range(len(metrics)), range(len(parts)), rivals))
    tests = [parts[part].tests[name][index] for index, part, name in keys]
    raw, adjusted, levels = p_values(tests), list[float](), list[float]()
    # For each metric, the tests on all the rows are one family, and those in the segments another.
    for _, family in groupby(zip(keys, raw, strict=True), lambda each: (each[0][0], each[0][1] > 0)):
        adjusted += (own := holm([p_value for _, p_value in family]))
        levels += holm_levels(own, confidence.level)
    rows, names = [rows_in_one_repeat(part.rows, averaging) for part in parts], [metric.name for metric in metrics]
    contrasts = [
        Contrast(name, baseline, names[index], about[names[index]], rows[part], *outcome)
        for (index, part, name), outcome in zip(keys, zip(tests, raw, adjusted, levels, strict=True), strict=True)
    ]
    for (_, part, _), difference in zip(keys, judge(contrasts), strict=True):
        found[part].differences.append(difference)
    return found


def rivals_in_detail(models: Sequence[str], ranking: Sequence[str]) -> Sequence[str]:
    """The models that are set against the baseline in full: all of a few, or the best of many."""
    return (
        models[1:] if len(models) <= _MOST_MODELS_IN_DETAIL else [next(name for name in ranking if name != models[0])]
    )


def _ranked(
    whole: PairedResults,
    reports: Mapping[str, Report],
    lead: Metric,
    joint: JointEstimate | None,
    confidence: Confidence,
) -> tuple[list[str], list[str]]:
    """The models from best to worst, and those that may be the best. Of two, the verdict says which."""
    names = list(reports)
    first = whole.difference(lead.name, names[1])
    values = [first.of_baseline, first.of_model]
    if joint is not None:  # a difference covers only the groups where both of its models have a value
        values = [report.on_new_rows(lead.name).value for report in reports.values()]
    order = sorted(range(len(names)), key=lambda at: (isnan(values[at]), -worst_first(values[at], lead)))
    if lead.untested:
        kept = [True] * len(names)
    elif joint is None:
        kept = [first.verdict != "better", first.verdict != "worse"]
    else:
        kept = contenders(joint, confidence.level, confidence.seed, higher_is_better=lead.higher_is_better)
        kept[order[0]] = True
        # Those tests are one-sided. A model stays if the verdict's own test cannot tell it from the leader.
        ranking = [names[at] for at in order]
        for rival in rivals_in_detail(names, ranking):
            found = whole.difference(lead.name, rival)
            if ranking[0] in (names[0], rival) and found.low <= 0 <= found.high:
                kept[0] = kept[names.index(rival)] = True
    return [names[at] for at in order], [names[at] for at in order if kept[at]]


def comparable_plan(job: Job, model: str, settings: Settings) -> Plan:
    """One model's plan, with averages over the truth's classes: a stray prediction must not add a class to one."""
    plan = make_plan(job.models[model], settings.for_model(model, list(job.models)))
    is_averaged = plan.summary.task != "binary"
    metrics = [
        replace(each, true_classes_only=True)
        if isinstance(each, CountMetric) and (is_averaged or each.average)
        else each
        for each in plan.metrics
    ]
    return replace(plan, metrics=metrics)


def _dominances(names: Sequence[str], settings: Settings, *models: Sequence[Summary]) -> list[list[Dominance]]:
    """How each rival's ROC curve lies against the baseline's. `models` holds each model's summary of each part."""
    return [
        [
            dominance(Pair(first, rival), (names[0], name), settings.prevalence, settings.confidence)
            for name, rival in zip(names[1:], rivals, strict=True)
            if first.task == "binary" and 0 < first.support[0] < first.sizes.total
        ]
        for first, *rivals in zip(*models, strict=True)
    ]


def shared_metrics(plans: Sequence[Plan], settings: Settings) -> list[Metric]:
    """The metrics that every model has, restated at the prevalence if one was given."""
    at_thresholds = {(each.name, each.arguments.get("threshold")) for plan in plans for each in plan.metrics}
    if uneven := [name for name, count in Counter(name for name, _ in at_thresholds).items() if count > 1]:
        raise InputError(f"{uneven[0]} needs one threshold probability for all models. Name it, as in {uneven[0]}@0.2.")
    if settings.metrics and _cannot_restate(lead := plans[0].lead, settings):
        raise InputError(
            f"{lead.title} cannot be restated at another prevalence, so the verdict cannot go by it. "
            f"Leave out {option('prevalence')}, or name another metric first."
        )
    common = set.intersection(*({metric.name for metric in plan.metrics} for plan in plans))
    shared = [
        at_prevalence(metric, settings.prevalence) if settings.prevalence else metric
        for metric in plans[0].metrics
        if metric.name in common and not metric.describes_data
    ]
    if not any(shared):
        raise InputError(
            "These models have no metric in common that can be compared. Give each the same kind of output."
        )
    return [metric for metric in shared if metric is not None]


def _cannot_restate(metric: Metric, settings: Settings) -> bool:
    """Whether a prevalence was given at which this metric has no value."""
    return settings.prevalence is not None and at_prevalence(metric, settings.prevalence) is None


def _ranking_sentences(ranking: Sequence[str], kept: Sequence[str], title: str, best: float) -> Iterator[Message]:
    """Name the leader of many models, whose value is `best`, and the others that cannot be ruled out."""
    others = [name for name in kept if name != ranking[0]]
    yield messages.best_of_many(model=ranking[0], models=len(ranking), metric=title, value=best, alone=not others)
    if others:
        yield messages.other_contenders(models=others, ruled_out=len(ranking) - len(kept))


def _sentences(found: Difference, title: str) -> Iterator[Message]:
    yield messages.difference(
        model=found.model,
        baseline=found.baseline,
        metric=messages.compared(metric=title, ideal=found.ideal),
        change=Estimate(found.value, found.low, found.high),
        p=found.p_adjusted,
        verdict=found.verdict,
    )
    if found.rows_needed:
        yield messages.rows_needed(rows=found.rows_needed)


def _notes(
    reports: Mapping[str, Report], source: Source, settings: Settings, unrestated: Sequence[str]
) -> Iterator[Note]:
    """The notes on the rows and on the comparison, then the models' own, each said once, but for those on segments."""
    shared = list(source_notes(source))
    yield from shared
    if any(report.decision.goal for report in reports.values()):
        yield messages.chosen_thresholds()
    if settings.prevalence is not None:
        yield messages.restated(prevalence=settings.prevalence, left_out=unrestated)
    models_by_note = defaultdict[Note, list[str]](list)
    for name, report in reports.items():
        own = [note for note in report.notes if note not in shared and note.code not in messages.ON_SEGMENTS]
        if (warning := messages.flags_almost_nobody()) in report.sentences:
            own.insert(0, Note(warning.code, warning))
        for note in messages.merge_alike(own):
            models_by_note[note].append(name)
    for (code, message), names in models_by_note.items():
        if len(names) == len(reports):
            yield Note(code, messages.of_every_model(models=len(names), message=message))
        else:
            yield Note(code, messages.of_model(model=", ".join(names), message=message))
