"""ByMetric for new rows: corrected for a chosen threshold, and restated at the given prevalence."""

from collections.abc import Sequence

from fourfold.decisions.optimism import OptimismCorrection
from fourfold.decisions.prevalence import at_prevalence, restate
from fourfold.evaluation.findings import CASES, ByMetric, Decision
from fourfold.evaluation.plan import Plan
from fourfold.inference.cells import cells_of, stack_cells
from fourfold.inference.estimates import estimate, estimate_cells
from fourfold.inference.testing import two_sided
from fourfold.metrics.counting import cost
from fourfold.metrics.kinds import CountMetric
from fourfold.results import Estimate
from fourfold.summaries.confusion import Counts
from fourfold.summaries.summary import Summary

# The correction for a chosen threshold has noise of its own, which adds about this much to a standard error.
_WIDENING = 1.17


def expect(plan: Plan, summaries: Sequence[Summary], observed: Sequence[dict[str, Estimate]]) -> list[ByMetric]:
    """Estimate each metric on new rows, for the whole or for each segment. `observed` holds those on these rows."""
    expected = [ByMetric() for _ in observed]
    if not plan.has_expected:
        return expected
    optimism, confidence = plan.optimism or OptimismCorrection(), plan.settings.confidence
    if confidence.interval == "bootstrap" and plan.goal:  # replicates would not show the noise of the choice
        confidence = confidence._replace(interval="auto")
    widening = _WIDENING if plan.goal else 1.0
    widened = confidence._replace(level=1 - max(two_sided(widening * confidence.z), 1e-15)) if plan.goal else confidence
    cells = optimism.shifted(stack_cells([cells_of(each) for each in summaries])) if plan.summary.has_labels else None
    prefix = "cross-fitted " if plan.goal else ""
    for metric in plan.metrics:
        restated, own = at_prevalence(metric, plan.settings.prevalence), [each[metric.name] for each in observed]
        if isinstance(restated, CountMetric) and cells is not None and confidence.interval != "bootstrap":
            own = [each._replace(method=prefix + each.method) for each in estimate_cells(restated, cells, widened)[0]]
        elif metric.cost_of == "model" and metric.average is None and not isinstance(restated, CountMetric):
            own = [_moved(each, optimism.cost_shift, widening)._replace(method=prefix + each.method) for each in own]
        elif restated is None and (metric.cost_of != "constant" or metric.average):
            continue
        elif restated is not None and restated is not metric:
            own = [each.metrics[metric.name] for each in estimate([restated], summaries, confidence)]
        for estimates, each in zip(expected, own, strict=True):
            estimates[metric.name] = each
    return expected


def _moved(estimate: Estimate, shift: float, widening: float) -> Estimate:
    """A cost moved by its optimism, with its interval widened."""
    ends = estimate.value, estimate.low, estimate.high
    value, low, high = (max(estimate.value + shift + widening * (each - estimate.value), 0.0) for each in ends)
    return Estimate(value, low, high)


def decision(plan: Plan) -> Decision:
    """Describe the threshold: its goal, its prices, and its outcomes on new cases."""
    summary, settings, optimism = plan.summary, plan.settings, plan.optimism or OptimismCorrection()
    prices = settings.completed(cost).arguments if settings.priced and not summary.priced_by_row else {}
    outcomes = None
    if summary.task == "binary" and summary.has_labels:
        counts = restate(Counts(*optimism.shifted(cells_of(summary)).mass), settings.prevalence)
        if (total := sum(counts)) == total:
            outcomes = Counts(*(float(cell * CASES / total) for cell in counts))
    goal = None if plan.goal is None else str(plan.goal)
    return Decision(
        goal, optimism.threshold_low, optimism.threshold_high, settings.prevalence, outcomes=outcomes, **prices
    )
