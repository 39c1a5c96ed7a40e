"""Comparing reports on different rows, such as two months. It needs only the reports, so saved ones serve."""

from collections.abc import Iterator, Mapping, Sequence
from math import isnan, nan

import numpy as np

import fourfold.messages as messages
from fourfold.errors import InputError, listed, quoted
from fourfold.evaluation.compare import Comparison, PairedResults
from fourfold.evaluation.differences import Difference, verdict_of
from fourfold.evaluation.findings import Segment, Source, shown_name
from fourfold.evaluation.gaps import METHOD
from fourfold.evaluation.report import Report
from fourfold.inference.independent import Family, Intervals, intervals_of, welch_test
from fourfold.inference.limits import normal_quantile
from fourfold.inputs.classes import read_label
from fourfold.keywords import option
from fourfold.metrics.catalogue import MetricLike
from fourfold.results import Estimate, Note
from fourfold.types import Array, Label

Part = Report | Segment
# A part of the baseline's report, and the same part of another.
Match = tuple[Part, Part]


@np.errstate(all="ignore")
def compare_unpaired(reports: Mapping[str, Report], wanted: Sequence[MetricLike] = (), *, source: Source) -> Comparison:
    """Set the second of two reports against the first, in the `wanted` metrics or in all that they share."""
    (baseline, old), (model, new) = reports.items()
    _check_comparable(old, new)
    names, segments = _shared_metrics(old, new, wanted), matched_segments(old, new)
    lead = names[0] if wanted or new.lead not in names else new.lead
    whole = PairedResults({}, old.rows + new.rows, [], [])
    groups = [PairedResults(later.by, earlier.rows + later.rows, [], []) for earlier, later in segments]
    for name in names:
        whole.differences.extend(differences(reports, [(old, new)], name))
        for group, found in zip(groups, differences(reports, segments, name, together=True), strict=True):
            group.differences.append(found)
    sign = 1 if new.about[lead].higher_is_better else -1
    if not new.ordered_by:
        groups.sort(key=lambda group: (isnan(value := group.difference(lead).value), sign * value))
    found = whole.difference(lead)
    ranking = [model, baseline] if sign * found.value > 0 else [baseline, model]
    change = Estimate(found.value, found.low, found.high)
    compared = messages.compared(metric=lead, ideal=found.ideal)
    facts = {"model": model, "baseline": baseline, "metric": compared, "verdict": found.verdict}
    return Comparison(
        **vars(whole),
        baseline=baseline,
        lead=lead,
        sentences=[messages.difference(**facts, change=change, p=found.p_adjusted)],
        family=messages.unpaired_family(segments=len(groups)),
        confidence_level=new.confidence_level,
        reports=dict(reports),
        groups=groups,
        notes=list(_notes(reports, whole.differences, len(groups))),
        source=source,
        paired=False,
        ranking=ranking,
        contenders=ranking if found.verdict in ("inconclusive", "untested") else ranking[:1],
        joint={},
    )


def matched_segments(old: Report, new: Report) -> list[tuple[Segment, Segment]]:
    """The segments that both reports hold. They match as text, which is all that release 0.1.0 saved of them."""

    def key(segment: Segment) -> frozenset[tuple[str, str]]:
        return frozenset((column.casefold(), str(value)) for column, value in segment.by.items())

    earlier = {key(segment): segment for segment in old.groups}
    return [(earlier[key(segment)], segment) for segment in new.groups if key(segment) in earlier]


@np.errstate(all="ignore")
def differences(
    reports: Mapping[str, Report], matches: Sequence[Match], name: str, *, together: bool = False
) -> list[Difference]:
    """One metric's change in each matched part. Intervals and tests that hold `together` allow for their number."""
    if not matches:
        return []
    (baseline, old), (model, new) = reports.items()
    earlier, later = zip(*matches, strict=True)
    before, after, about = _intervals(old, earlier, name), _intervals(new, later, name), new.about[name]
    tests = np.count_nonzero(~np.isnan(before.reaches.down + after.reaches.down)) if together else 1
    family, alone = Family(max(int(tests), 1), new.confidence_level), Family(1, new.confidence_level)
    limits = family.reaches(after).minus(family.reaches(before))
    p_values = {each: each.p_adjusted(after, before) for each in {alone, family}}
    table = np.array([*limits, p_values[alone], p_values[family]]).T.tolist()
    moved = _prevalence_differs(reports, matches, name) & (not about.prevalence_free)
    found = []
    for index, (match, (value, low, high, p_value, adjusted)) in enumerate(zip(matches, table, strict=True)):
        first, second = (part.on_new_rows(name) for part in match)
        method = "none" if isnan(low) else METHOD
        if first.method == second.method == "delong":
            rows = match[1].rows, match[0].rows
            low, high, p_value = welch_test(after.take(index), before.take(index), rows, family.each_level)
            method, adjusted = "delong", min(p_value * family.tests, 1.0)
        if (verdict := verdict_of(about, value, low, high)) == "untested":
            p_value, adjusted = nan, nan
        figures = first.value, second.value, value if np.isfinite(value) else nan, low, high, p_value, adjusted
        reason, moves = first.reason or second.reason, bool(moved[index])
        found.append(
            Difference(
                model,
                baseline,
                name,
                *figures,
                method,
                verdict,
                reason=reason,
                ideal=about.ideal,
                moves_with_prevalence=moves,
            )
        )
    return found


def _intervals(report: Report, parts: Sequence[Part], name: str) -> Intervals:
    about, df = report.about[name], [part.df if isinstance(part, Segment) else None for part in parts]
    estimates = [part.on_new_rows(name) for part in parts]
    if about.ideal is None:
        return intervals_of(estimates, df, report.confidence_level, about.low, about.high)
    return intervals_of([_distance(each, about.ideal) for each in estimates], df, report.confidence_level, 0, np.inf)


def _distance(estimate: Estimate, ideal: float) -> Estimate:
    """How far an estimate lies from the ideal, and the least and the most that its interval allows."""
    below, above = ideal - estimate.low, estimate.high - ideal
    low, high = np.maximum(-min(below, above), 0), max(below, above)
    return estimate._replace(value=abs(estimate.value - ideal), low=float(low), high=high)


def _shared_metrics(old: Report, new: Report, wanted: Sequence[MetricLike]) -> list[str]:
    """The metrics of the model that both reports hold. A user's formula never matches the catalogue's metric."""
    shared = [
        name
        for name, about in new.about.items()
        if name in old.about and about.custom == old.about[name].custom and not about.describes_data
    ]
    names = list(dict.fromkeys(shown_name(each, new.metrics) for each in wanted)) or shared
    if not names or not set(names) <= set(shared):
        lacking = listed([name for name in names if name not in shared]) or "any metric"
        raise InputError(
            f"The reports cannot be compared in {lacking}. The first has {listed(old.metrics, 30)}. "
            f"Make both with the same {option('metrics')}."
        )
    return names


def _check_comparable(old: Report, new: Report) -> None:
    if old.task != new.task:
        raise InputError(f"One report is {old.task} and the other {new.task}, so their metrics mean different things.")
    if _as_saved(old.positive) != _as_saved(new.positive):
        raise InputError(
            f"The positive class is {quoted(old.positive)} in one report and {quoted(new.positive)} in the other. "
            f"Make both with the same {option('pos_label')}."
        )
    prices = {(each.decision.cost_fp, each.decision.cost_fn) for each in (old, new)} - {(None, None)}
    if len(prices) > 1:
        raise InputError(
            f"The reports price errors differently. Give both the same {option('cost_fp')} and {option('cost_fn')}."
        )


def _as_saved(label: Label | None) -> Label:
    return read_label(str(label), [0])


def _prevalence(report: Report, part: Part, name: str) -> tuple[float, float]:
    """The share of positives that a metric is given at, and the rows behind it: endlessly many if it was stated."""
    if report.decision.prevalence is not None and name in part.expected:
        return report.decision.prevalence, np.inf
    return nan if part.prevalence is None else part.prevalence, part.rows


def _prevalence_differs(reports: Mapping[str, Report], matches: Sequence[Match], name: str) -> Array:
    """Whether each match's share of positives differs beyond chance; of many classes, any one's share of all rows."""
    old, new = reports.values()
    if new.task == "binary":
        first = np.array([_prevalence(old, earlier, name) for earlier, _ in matches]).T
        second = np.array([_prevalence(new, later, name) for _, later in matches]).T
        return _shares_differ(first[0], first[1], second[0], second[1], new.confidence_level)
    supports = [{str(label): own.support for label, own in each.classes.items()} for each in (old, new)]
    labels = supports[0].keys() | supports[1].keys()
    first, second = (np.array([own.get(label, 0) for label in labels]) for own in supports)
    # A row may have any number of labels, so their shares are of the rows, where those are not weighted.
    of_rows = new.task == "multilabel" and not (old.by_weight or new.by_weight)
    totals = (old.rows, new.rows) if of_rows else (first.sum(), second.sum())
    level = Family(max(len(labels), 1), new.confidence_level).each_level
    return np.full(len(matches), _shares_differ(first / totals[0], old.rows, second / totals[1], new.rows, level).any())


def _shares_differ(
    first: Array, first_rows: Array | int, second: Array, second_rows: Array | int, level: float
) -> Array:
    error = np.sqrt(first * (1 - first) / first_rows + second * (1 - second) / second_rows)
    return np.asarray(abs(second - first) > normal_quantile(level) * error)


def _notes(reports: Mapping[str, Report], found: Sequence[Difference], matched: int) -> Iterator[Note]:
    """What else changed between the two, which may explain a difference."""
    old, new = reports.values()
    if moved := [each.metric for each in found if each.moves_with_prevalence]:
        shares = [_prevalence(each, each, moved[0])[0] for each in (old, new)]
        steady = [each.metric for each in found if new.about[each.metric].prevalence_free]
        yield messages.prevalence_differs(old=shares[0], new=shares[1], moving=moved, steady=steady)
    if changed := set(map(str, old.classes)) ^ set(map(str, new.classes)):
        yield messages.classes_differ(labels=sorted(changed))
    if old.threshold != new.threshold:
        yield messages.thresholds_differ()
    if unmatched := len(old.groups) + len(new.groups) - 2 * matched:
        yield messages.unmatched_segments(segments=unmatched)
    for name, report in reports.items():
        for note in (note for note in report.notes if note.code not in messages.ON_SEGMENTS):
            yield Note(note.code, messages.of_model(model=name, message=note.message))
