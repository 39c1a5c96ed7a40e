"""Comparing models on the same rows. The first is the baseline."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import product
from math import ceil, floor, inf, isfinite, log10
from typing import NamedTuple

import numpy as np

from fourfold.decisions.dominance import Dominance, dominance
from fourfold.decisions.prevalence import at_prevalence
from fourfold.errors import InputError
from fourfold.evaluation.assess import Assessed, assess
from fourfold.evaluation.comparison import Compared, Difference, Differences, Verdict
from fourfold.evaluation.job import Job
from fourfold.evaluation.settings import Settings
from fourfold.evaluation.wording import source_notes
from fourfold.inference.estimates import Confidence
from fourfold.inference.paired import Paired, paired
from fourfold.inference.testing import holm
from fourfold.metrics.metric import Metric
from fourfold.results import Note
from fourfold.summaries.pair import Pair
from fourfold.summaries.summary import Summary
from fourfold.words import between, p_value, percent, signed

_OF_THE_DATA = ("baseline_accuracy", "baseline_cost", "prevalence")
# The normal quantile for an 80% chance of detecting a difference.
_POWER = 0.8416


@np.errstate(all="ignore")
def compare_models(job: Job, settings: Settings) -> Compared:
    if len(job.models) < 2:
        raise InputError("A comparison needs two models or more, as in y_score={'old': a, 'new': b} (--score old new).")
    assessed = {name: assess(job, name, settings) for name in job.models}
    baseline, *rivals = assessed
    metrics, confidence = _shared_metrics(list(assessed.values()), settings), settings.confidence
    summaries = [each.plan.summary for each in assessed.values()]
    test_parts = partial(_test_parts, metrics, list(assessed), settings)
    # Part 0 is all the rows; the segments follow.
    parts = test_parts(*([summary] for summary in summaries)) + job.map_segments(test_parts, *summaries)
    found = [Differences(by, own.rows, [], own.dominance) for by, own in zip([{}, *job.segments], parts, strict=True)]
    for index, metric in enumerate(metrics):
        tests = [part.tests[name][index] for part in parts for name in rivals]
        adjusted = holm([test.p_value for test in tests])
        for (own, name), test, p_adjusted in zip(product(found, rivals), tests, adjusted, strict=True):
            own.differences.append(_judged(name, baseline, metric, test, p_adjusted, own.rows, confidence))
    whole, *groups = found
    lead = next((each for each in metrics if each.name == assessed[baseline].plan.lead), None)
    lead = lead or next((each for each in metrics if each.name == "roc_auc"), metrics[0])
    groups.sort(key=lambda group: _merit(group.difference(lead.name, rivals[0]).value, lead))
    return Compared(
        **vars(whole),
        baseline=baseline,
        lead=lead.name,
        verdict=" ".join(_sentence(whole.difference(lead.name, name)) for name in rivals),
        family=_family(len(rivals), len(groups)),
        confidence_level=confidence.level,
        reports={name: each.findings for name, each in assessed.items()},
        groups=groups,
        notes=[*source_notes(job.source), *_notes(assessed, settings)],
        source=job.source,
    )


class _Tested(NamedTuple):
    """All the rows or one segment: each rival's test of each metric, and how its curve lies."""

    rows: int
    tests: dict[str, list[Paired]]
    dominance: list[Dominance]


def _test_parts(
    metrics: Sequence[Metric], names: Sequence[str], settings: Settings, *models: Sequence[Summary]
) -> list[_Tested]:
    """`models` holds each model's summary of each part."""
    by_auc, parts = "roc_auc" in [metric.name for metric in metrics], []
    for first, *rivals in zip(*models, strict=True):
        part = _Tested(first.count, {}, [])
        for name, rival in zip(names[1:], rivals, strict=True):
            pair = Pair(first, rival)
            part.tests[name] = [paired(metric, pair, settings.confidence) for metric in metrics]
            if by_auc and first.task == "binary" and 0 < first.support[0] < first.sizes.total:
                part.dominance.append(dominance(pair, (names[0], name), settings.prevalence, settings.confidence))
        parts.append(part)
    return parts


def _shared_metrics(assessed: Sequence[Assessed], settings: Settings) -> list[Metric]:
    """Those that every model has, restated at the prevalence if one was given."""
    shared = [
        at_prevalence(metric, settings.prevalence) if settings.prevalence else metric
        for metric in assessed[0].plan.metrics
        if metric.name not in _OF_THE_DATA and all(metric.name in each.findings.metrics for each in assessed)
    ]
    if not any(shared):
        raise InputError(
            "These models have no metric in common that can be compared. Give each the same kind of output."
        )
    return [metric for metric in shared if metric is not None]


def _merit(value: float, metric: Metric) -> float:
    return inf if value != value else round(value if metric.higher_is_better else -value, 12)


def _judged(
    model: str, baseline: str, metric: Metric, test: Paired, adjusted: float, rows: int, confidence: Confidence
) -> Difference:
    value, low, high, method, reason = test.estimate
    verdict: Verdict = "inconclusive"
    needed = None
    if adjusted < 1 - confidence.level and (low > 0 or high < 0):
        verdict = "better" if _merit(value, metric) > 0 else "worse"
    elif abs(value) > 1e-12 and isfinite(high - low):
        # Holm's correction raises the bar, and the rows needed with it.
        strict = confidence._replace(
            level=1 - (1 - confidence.level) * max(test.p_value, 1e-300) / max(adjusted, 1e-300)
        )
        exact = max(rows * ((strict.z + _POWER) * (high - low) / (2 * confidence.z * value)) ** 2, rows + 1)
        step = 10 ** max(floor(log10(exact)) - 1, 0)
        needed = ceil(exact / step) * step
    return Difference(
        model,
        baseline,
        metric.name,
        *test.values,
        value,
        low,
        high,
        test.p_value,
        adjusted,
        method,
        verdict,
        needed,
        reason,
    )


def _sentence(difference: Difference) -> str:
    model, baseline = difference.model, difference.baseline
    figures = f"{difference.metric} {signed(difference.value)}"
    if difference.p_adjusted == difference.p_adjusted:
        figures += f" ({between(difference.low, difference.high)}, {p_value(difference.p_adjusted)})"
    if difference.verdict != "inconclusive":
        return f"{model} is {difference.verdict} than {baseline}: {figures}."
    more = (
        f" About {difference.rows_needed:,} rows would settle a difference of this size."
        if difference.rows_needed
        else ""
    )
    return f"{model} against {baseline} is inconclusive: {figures}.{more}"


def _family(rivals: int, segments: int) -> str:
    if rivals == 1 and not segments:
        return "Each metric is a single test, so Holm's correction changes nothing."
    models = "1 model" if rivals == 1 else f"{rivals} models"
    where = f", on all rows and in {segments:,} segments" if segments else ""
    tests = rivals * (segments + 1)
    return f"Holm's correction covers {tests:,} tests of each metric: {models} against the baseline{where}."


def _notes(assessed: dict[str, Assessed], settings: Settings) -> Iterator[Note]:
    if any(each.plan.goal for each in assessed.values()):
        yield Note(
            "chosen_thresholds",
            "Each model's threshold was chosen on these rows, which flatters both. The differences hold the "
            "thresholds fixed; each model's report has what to expect on new rows.",
        )
    if settings.prevalence is not None:
        yield Note("restated", f"The differences are restated at {percent(settings.prevalence)} prevalence.")
    for name, each in assessed.items():
        for note in each.findings.notes:
            if note.code not in ("dropped_rows", "unmatched_rows", "segment_differs"):
                yield Note(note.code, f"{name}: {note.message}")
