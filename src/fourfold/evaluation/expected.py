"""Estimates for new rows: corrected for a chosen threshold, and restated at the given prevalence."""

from collections.abc import Sequence
from dataclasses import replace
from math import hypot, isfinite

from fourfold.decisions.costs import mean_prices
from fourfold.decisions.held_out import held_out
from fourfold.decisions.optimism import OptimismCorrection
from fourfold.decisions.prevalence import at_prevalence, restate
from fourfold.evaluation.findings import CASES, ByMetric, Decision
from fourfold.evaluation.plan import Plan
from fourfold.evaluation.scores import short_threshold
from fourfold.inference.cells import Cells, cells_of, stack_cells
from fourfold.inference.estimates import estimate, estimate_counts
from fourfold.metrics.counting import cost, fnr, fpr, recall, specificity
from fourfold.metrics.kinds import CountMetric
from fourfold.metrics.metric import Metric
from fourfold.results import Estimate
from fourfold.summaries.confusion import Counts
from fourfold.summaries.summary import Summary


def expect(plan: Plan, summaries: Sequence[Summary], observed: Sequence[dict[str, Estimate]]) -> list[ByMetric]:
    """Estimate each metric on new rows, for the whole or for each segment. `observed` holds those on these rows."""
    expected = [ByMetric() for _ in observed]
    if not plan.has_expected:
        return expected
    if plan.summary.design.grouping is not None:
        return _averaged(plan, summaries)
    optimism, confidence = plan.optimism or OptimismCorrection(), plan.settings.confidence
    if confidence.interval == "bootstrap" and plan.goal:  # replicates would not show the noise of the choice
        confidence = confidence._replace(interval="auto")
    cells = stack_cells([cells_of(each) for each in summaries]) if plan.summary.has_labels else None
    for metric in plan.metrics:
        restated, own = at_prevalence(metric, plan.settings.prevalence), [each[metric.name] for each in observed]
        if isinstance(restated, CountMetric) and cells is not None and confidence.interval != "bootstrap":
            own = _of_cells(plan, restated, cells)
        elif metric.cost_of == "model" and metric.average is None and not isinstance(restated, CountMetric):
            if plan.goal:
                own = [_corrected(metric, _moved(each, optimism.cost_shift), each.value, confidence.z) for each in own]
        elif restated is None and (metric.cost_of != "constant" or metric.average):
            continue
        elif restated is not None and restated is not metric:
            own = [each.metrics[metric.name] for each in estimate([restated], summaries, confidence)]
        for estimates, each in zip(expected, own, strict=True):
            estimates[metric.name] = each
    return expected


def _of_cells(plan: Plan, metric: CountMetric, cells: Cells) -> list[Estimate]:
    """A count metric on new rows, for each entry of the cells."""
    confidence = plan.settings.confidence
    found = estimate_counts([metric], (plan.optimism or OptimismCorrection()).shifted(cells), confidence)[0][0]
    if not plan.goal:
        return found
    observed = metric.guarded(Counts(*cells.mass))[0].tolist()
    return [_corrected(metric, *each, confidence.z) for each in zip(found, observed, strict=True)]


def _averaged(plan: Plan, summaries: Sequence[Summary]) -> list[ByMetric]:
    """The means over folds or groups, each judged by a threshold that the others chose."""
    prevalence = plan.settings.prevalence
    restated = (each if prevalence is None else at_prevalence(each, prevalence) for each in plan.metrics)
    if not (metrics := [each for each in restated if each is not None]):
        return [ByMetric() for _ in summaries]
    found = estimate(metrics, list(map(held_out, summaries)), plan.settings.confidence, by_class=False)
    return [ByMetric(each.metrics) for each in found]


def _moved(cost: Estimate, shift: float) -> Estimate:
    value, low, high = (max(each + shift, 0.0) for each in (cost.value, cost.low, cost.high))
    return cost._replace(value=value, low=low, high=high)


def _corrected(metric: Metric, expected: Estimate, observed: float, z: float) -> Estimate:
    """Widen an interval for the noise of the correction, whose standard error is taken to be as large as itself."""
    value, low, high = expected.value, expected.low, expected.high
    if isfinite(noise := z * (value - observed)):
        low, high = value - hypot(value - low, noise), value + hypot(high - value, noise)
    return expected._replace(
        low=max(low, metric.low), high=min(high, metric.high), method=f"cross-fitted {expected.method}"
    )


def decision(plan: Plan) -> Decision:
    """Describe the threshold: its goal, its prices, and its outcomes on new cases."""
    summary, settings, optimism = plan.summary, plan.settings, plan.optimism or OptimismCorrection()
    prices = settings.completed(cost).arguments if settings.priced and not summary.priced_by_row else {}
    outcomes = None
    if summary.task == "binary" and summary.has_labels and not summary.has_abstentions:
        counts = restate(Counts(*optimism.shifted(cells_of(summary)).mass), settings.prevalence)
        if (total := sum(counts)) == total:
            outcomes = Counts(*(float(cell * CASES / total) for cell in counts))
    goal = None if plan.goal is None else str(plan.goal)
    lowest, highest = sorted(map(settings.oriented, (optimism.threshold_low, optimism.threshold_high)))
    found = Decision(
        goal,
        lowest,
        highest,
        settings.prevalence,
        prices.get("cost_fp"),
        prices.get("cost_fn"),
        outcomes,
        short_threshold=None if (short := short_threshold(plan)) is None else settings.oriented(short),
        mean_prices=mean_prices(summary, **settings.completed(cost).arguments) if summary.priced_by_row else None,
    )
    if outcomes is None or not plan.has_expected or settings.confidence.interval == "none":
        return found
    low, high = zip(*(_outcome_limits(plan, index) for index in range(len(outcomes))), strict=True)
    return replace(found, outcomes_low=Counts(*low), outcomes_high=Counts(*high))


def _outcome_limits(plan: Plan, cell: int) -> tuple[float, float]:
    """The limits of one count among the new cases. At a given prevalence, only its share of its class is unsure."""
    if (prevalence := plan.settings.prevalence) is None:
        share = CountMetric(
            name=Counts._fields[cell],
            formula=lambda *cells: cells[cell] / sum(cells),
            proportion=lambda *cells: (cells[cell], sum(cells)),
        )
        cases = float(CASES)
    else:
        share, cases = (recall, fpr, fnr, specificity)[cell], CASES * (1 - prevalence if cell % 2 else prevalence)
    (found,) = _of_cells(plan, share, stack_cells([cells_of(plan.summary)]))
    return cases * found.low, cases * found.high
