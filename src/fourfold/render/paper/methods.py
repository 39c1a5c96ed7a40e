"""The methods paragraph. It is worded from the result alone, so it says only what was run."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from math import isnan
from typing import NamedTuple

from fourfold.evaluation.compare import Comparison
from fourfold.evaluation.report import Report
from fourfold.render.paper.measures import in_sentence, measures_of
from fourfold.version import __version__
from fourfold.words import joined_with_and, percent

REFERENCES = {
    "agresti": "Agresti A, Min Y. Simple improved confidence intervals for comparing matched proportions. "
    "Statistics in Medicine 2005;24:729-740.",
    "austin": "Austin PC, Steyerberg EW. The Integrated Calibration Index (ICI) and related metrics for quantifying "
    "the calibration of logistic regression models. Statistics in Medicine 2019;38. doi:10.1002/sim.8281.",
    "carpenter": "Carpenter J, Bithell J. Bootstrap confidence intervals: when, which, what? A practical guide for "
    "medical statisticians. Statistics in Medicine 2000;19:1141-1164.",
    "cleveland": "Cleveland WS. Robust locally weighted regression and smoothing scatterplots. Journal of the "
    "American Statistical Association 1979;74:829-836.",
    "clopper": "Clopper CJ, Pearson ES. The use of confidence or fiducial limits illustrated in the case of the "
    "binomial. Biometrika 1934;26:404-413.",
    "delong": "DeLong ER, DeLong DM, Clarke-Pearson DL. Comparing the areas under two or more correlated receiver "
    "operating characteristic curves: a nonparametric approach. Biometrics 1988;44:837-845.",
    "fagerland": "Fagerland MW, Lydersen S, Laake P. The McNemar test for binary matched-pairs data: mid-p and "
    "asymptotic are better than exact conditional. BMC Medical Research Methodology 2013;13:91.",
    "holm": "Holm S. A simple sequentially rejective multiple test procedure. Scandinavian Journal of Statistics "
    "1979;6:65-70.",
    "kumar": "Kumar A, Liang P, Ma T. Verified uncertainty calibration. Advances in Neural Information Processing "
    "Systems 2019;32.",
    "nadeau": "Nadeau C, Bengio Y. Inference for the generalization error. Machine Learning 2003;52:239-281.",
    "van calster": "Van Calster B, Nieboer D, Vergouwe Y, De Cock B, Pencina MJ, Steyerberg EW. A calibration "
    "hierarchy for risk models was defined: from utopia to empirical data. Journal of Clinical Epidemiology "
    "2016;74:167-176.",
    "vickers": "Vickers AJ, Elkin EB. Decision curve analysis: a novel method for evaluating prediction models. "
    "Medical Decision Making 2006;26:565-574.",
    "wilson": "Wilson EB. Probable inference, the law of succession, and statistical inference. Journal of the "
    "American Statistical Association 1927;22:209-212.",
}

# In these texts, a reference is cited by its key in braces.
_SCORE = "fourfold's extension of Wilson's score interval {wilson}"
_UNSEEN = "with an allowance for errors that the sample may lack"
_OVER_GROUPS = {
    "nadeau-bengio": "the corrected resampled t method {nadeau}, kept at least as wide as the interval of the cases",
    "pooled nadeau-bengio": "the variance of all cases pooled, inflated by Nadeau and Bengio's factor {nadeau}",
    "rows and repeats": "a t interval on the sum of the variances from the cases and from the repeats",
    "pooled rows and repeats": "the variance of all cases pooled",
    "over groups": "a score interval on the variance between the groups",
}
_INTERVALS = {
    "wilson": "Wilson's score method {wilson}",
    "modified-wilson": "Wilson's score method {wilson}, with a continuity correction if hits or misses were under five",
    "clopper-pearson": "the exact method of Clopper and Pearson {clopper}",
    "delong": "the method of DeLong and others {delong}",
    "bootstrap": "the percentile bootstrap {carpenter}",
    "score": f"{_SCORE} to the variance of the infinitesimal jackknife, {_UNSEEN}",
    "resampled-score": f"{_SCORE} to a bootstrap variance, {_UNSEEN}",
} | _OVER_GROUPS
_TESTS = _OVER_GROUPS | {
    "mcnemar-mid-p": "McNemar's mid-p test {fagerland}",
    "mcnemar-exact": "McNemar's exact test {fagerland}",
    "mover": "the recovery of variances from the two models' own intervals",
    "delong": "the test of DeLong and others {delong}",
    "bootstrap": "the paired percentile bootstrap {carpenter}",
    "score": f"a score interval {{wilson}} on the paired variance of the infinitesimal jackknife, {_UNSEEN}, "
    "after Agresti and Min {agresti}",
    "resampled-score": f"a score interval {{wilson}} on a paired bootstrap variance, {_UNSEEN}",
}
_DEFINITIONS = {
    "calibration_slope": "The calibration slope is that of a logistic regression of the outcome on the logit of the "
    "predicted probability {van calster}.",
    "calibration_in_the_large": "Calibration-in-the-large is the intercept of a logistic regression with the logit as "
    "an offset {van calster}.",
    "ici": "The integrated calibration index {austin} uses a lowess curve {cleveland} with a span of 2/3 and no "
    "robustness iterations.",
    "ece": "The expected calibration error uses ten bins of equal width, and is shrunk in proportion to a debiased "
    "estimate of its root mean square {kumar}.",
    "net_benefit": "Net benefit weighs a false positive by the odds of the threshold probability {vickers}, and was "
    "not tested for significance.",
}
_DESIGNS = {
    "weights": "Estimates and intervals allow for sampling weights.",
    "clusters": "Clusters of cases, not cases, were taken as the independent units of all variances.",
}


class Methods(NamedTuple):
    """A paragraph, and the references that it cites by number."""

    paragraph: str
    references: list[str]

    def __str__(self) -> str:
        return "\n".join([self.paragraph, *[""] * bool(self.references), *self.references])


class _Citations(dict[str, int]):
    """Numbers the references in the order in which they are first cited."""

    def cite(self, text: str) -> str:
        """Put numbers in place of the keys. Only our own texts may be passed, since a user's may hold braces."""
        return re.sub(r"\{(.+?)\}", lambda key: f"[{self.setdefault(key[1], len(self) + 1)}]", text)


def methods_of(result: Report | Comparison) -> Methods:
    """Word the methods paragraph, and number the references that it cites."""
    reports = result.reports if isinstance(result, Comparison) else {"": result}
    citations = _Citations()
    sentences = [f"Performance was estimated with fourfold {__version__}.", *_decisions(reports)]
    sentences += _estimates(reports, citations)
    if isinstance(result, Comparison):
        sentences += _tests(result, citations)
    return Methods(" ".join(sentences), [f"[{number}] {REFERENCES[key]}" for key, number in citations.items()])


def _decisions(reports: Mapping[str, Report]) -> Iterator[str]:
    """Which rows were used, and how their scores became predictions."""
    report = next(iter(reports.values()))
    if dropped := report.source.dropped:
        yield f"Cases with a missing value ({dropped:,}) were left out."
    if ignored := report.source.ignored:
        yield f"Cases whose outcome was marked to be ignored ({ignored:,}) were left out."
    if unmatched := report.source.unmatched:
        yield f"Cases that could not be paired between files ({unmatched:,}) were left out."
    rules = {model: each.shown_threshold for model, each in reports.items() if each.threshold is not None}
    if len(rules) == len(reports) and len(set(rules.values())) == 1:
        rules = {"": report.shown_threshold}
    if rules:
        thresholds = joined_with_and(
            f"{threshold!r}{f' for {model}' * bool(model)}" for model, threshold in rules.items()
        )
        side = "most" if report.lower_is_positive else "least"
        yield f"A case was classed as positive at a score of at {side} {thresholds}."
    if report.thresholds:
        yield "Each label had a threshold of its own."
        if any(note.code == "label_thresholds_chosen" for note in report.notes):
            yield "Those were chosen on these same cases, and the estimates were not corrected for that choice."
    if goals := [each.decision.goal for each in reports.values() if each.decision.goal]:
        yield (
            f"Thresholds were chosen on these same cases for {joined_with_and(goals)}. The estimates for new cases "
            "were corrected for that choice by repeated ten-fold cross-fitting, and their intervals were widened "
            "for it."
        )
    if prevalence := report.decision.prevalence:
        yield (
            f"Estimates for new cases were restated at a prevalence of {percent(prevalence)}, on the assumption that "
            "sensitivity and specificity stay the same."
        )


def _by_method(used: Iterable[tuple[str, str]], texts: Mapping[str, str], report: Report, citations: _Citations) -> str:
    """Each method with the measures that it served, from pairs of a metric's name and a method."""
    served = defaultdict[str, dict[str, None]](dict)
    for name, method in used:
        if method not in ("none", "identical"):
            served[method.removeprefix("cross-fitted ")][name] = None
    if "modified-wilson" in served:  # it is Wilson's own interval wherever the counts are not small
        served["modified-wilson"] = served.pop("wilson", {}) | served["modified-wilson"]
    return "; ".join(
        f"for {joined_with_and(in_sentence(report, names))}, "
        + (citations.cite(texts[method]) if method in texts else f"the method that fourfold's manual calls {method}")
        for method, names in served.items()
    )


def _estimates(reports: Mapping[str, Report], citations: _Citations) -> Iterator[str]:
    """The definitions and the intervals of the measures in the tables."""
    report, used = next(iter(reports.values())), []
    for each in reports.values():
        shown = measures_of(each)
        parts = [each.expected, *(part.metrics for part in (*each.groups, *each.classes.values()))]
        used += [(name, own[name].method) for own in (shown, *parts) for name in shown if name in own]
    stems = {name.partition("@")[0] for name, _ in used if not (name in report.about and report.about[name].custom)}
    yield from (citations.cite(text) for name, text in _DEFINITIONS.items() if name in stems)
    if (over := report.averaging) is not None:
        repeats = f", from {over.repeats} repeats" * (over.over == "folds" and over.repeats > 1)
        yield f"Each estimate is the mean over {over.groups:,} {over.over}{repeats}."
    if intervals := _by_method(used, _INTERVALS, report, citations):
        level = percent(report.confidence_level)
        yield f"Two-sided {level} confidence intervals were computed as follows: {intervals}."
        yield from (text for term, text in _DESIGNS.items() if term in report.design)
        if not report.design:
            yield "Cases were taken to be independent."
    if report.groups:
        yield f"Estimates were also made in each subgroup by {joined_with_and(report.groups[0].by)}."


def _tests(result: Comparison, citations: _Citations) -> Iterator[str]:
    report, rivals = result.reports[result.baseline], len(result.reports) - 1
    shown = measures_of(report)
    found = [each for part in (result, *result.groups) for each in part.differences if each.metric in shown]
    if methods := _by_method([(each.metric, each.method) for each in found], _TESTS, report, citations):
        cases = "the same cases" if result.paired else "different cases"
        others = joined_with_and(name for name in result.reports if name != result.baseline)
        yield f"We compared {others} with {result.baseline} on {cases}: {methods}."
    if all(isnan(each.p_value) for each in found):
        return
    yield "P-values are two-sided."
    families = ["the models"] * (rivals > 1) + ["the subgroups"] * bool(result.groups)
    if families and not result.paired:
        yield "Within each measure, they and the intervals of the subgroups were adjusted by Bonferroni's method."
    elif families:
        yield citations.cite(
            "Within each measure, they and the intervals of the differences were adjusted across "
            f"{joined_with_and(families)} by Holm's method {{holm}}."
        )
    if len({each.metric for each in found if not isnan(each.p_value)}) > 1:
        yield "No adjustment was made across measures."
