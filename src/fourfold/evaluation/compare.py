"""Comparing models on the same rows. The first is the baseline."""

from collections.abc import Iterator, Sequence
from math import ceil, floor, inf, isfinite, log10

import numpy as np

from fourfold.decisions.dominance import dominance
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
    # Part 0 is all the rows; the segments follow.
    parts = {name: [each.plan.summary, *each.segments] for name, each in assessed.items()}
    pairs = {
        (part, name): job.pair(own, parts[name][part]) for part, own in enumerate(parts[baseline]) for name in rivals
    }
    found = [Differences(by, own.count, [], []) for by, own in zip([{}, *job.segments], parts[baseline], strict=True)]
    for metric in metrics:
        tests = [paired(metric, pair, confidence) for pair in pairs.values()]
        for (part, name), test, adjusted in zip(pairs, tests, holm([test.p_value for test in tests]), strict=True):
            found[part].differences.append(
                _judged(name, baseline, metric, test, adjusted, found[part].rows, confidence)
            )
    if "roc_auc" in [metric.name for metric in metrics] and parts[baseline][0].task == "binary":
        for (part, name), pair in pairs.items():
            if 0 < pair.first.support[0] < pair.first.sizes.total:
                found[part].dominance.append(dominance(pair, (baseline, name), settings.prevalence, confidence))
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
        model, baseline, metric.name, value, low, high, test.p_value, adjusted, method, verdict, needed, reason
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
