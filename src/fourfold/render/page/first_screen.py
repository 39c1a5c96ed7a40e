"""What the top of a page answers in plain words: whether a model beats doing nothing, and why a check did not pass."""

from collections import defaultdict
from math import inf, isnan
from typing import NamedTuple

import fourfold.messages as messages
from fourfold.columns import OUTPUT_ROLES
from fourfold.decisions.costs import worthwhile_prices
from fourfold.evaluation.check import Check, failures_first
from fourfold.evaluation.compare import Comparison
from fourfold.evaluation.findings import CASES
from fourfold.evaluation.report import Report, holds_standard
from fourfold.metrics.counting import accuracy, cost
from fourfold.metrics.ranked import SLACK
from fourfold.render.charts.curves import prices_of
from fourfold.render.charts.models import Plotted, reports_of
from fourfold.render.comparison_blocks import condition_place, condition_text, shortfall_of, shown_rivals

_MOST_CONDITIONS = 3


class _Standing(NamedTuple):
    """The facts of `messages.against_doing_nothing`."""

    outcome: messages.Outcome
    by_cost: bool
    constant: messages.Constant
    prices: tuple[float, float] | None = None


def against_doing_nothing(result: Plotted) -> list[str]:
    """Say whether each model beats the best constant answer. Models that stand alike share a sentence."""
    reports = reports_of(result)
    shown = (result.baseline, *shown_rivals(result)) if isinstance(result, Comparison) else reports
    standings = {name: own for name in shown if (own := _standing(reports[name]))}
    models = defaultdict[_Standing, list[str]](list)
    for name, own in standings.items():
        models[own._replace(prices=None) if len(standings) > 1 else own].append(name)
    return [messages.against_doing_nothing(models=names, **own._asdict()) for own, names in models.items()]


def _standing(report: Report) -> _Standing | None:
    """Judge by cost if errors have prices, and otherwise by their number."""
    outcomes, constant = report.decision.outcomes, _constant(report)
    if holds_standard(report, cost.name) and (baseline := report.about[cost.name].baseline):
        paid, bar = report.on_new_rows(cost.name), report.on_new_rows(baseline).value
        return _Standing("no" if paid >= bar * (1 - SLACK) else "yes" if paid.high < bar else "unclear", True, constant)
    if report.task == "multilabel" or report.decision.cost_fn is not None or report.priced_by_row:
        return None
    own = report.on_new_rows(accuracy.name) if holds_standard(report, accuracy.name) else None
    if outcomes is not None:
        tp, fp, fn, tn = outcomes
        right, bar = (tp + tn) / CASES, max(tp + fn, fp + tn) / CASES
    elif own is not None and accuracy.name in report.baselines:
        right, bar = own.value, report.baselines[accuracy.name]
    else:
        return None
    if right <= bar + SLACK:
        low, high = worthwhile_prices(outcomes) if outcomes else (inf, inf)
        return _Standing("no", False, constant, (low, high) if low < high else None)
    if own is None or isnan(own.low):
        return None
    # The verdict goes by this test where there is one, and the two must agree.
    p_value = None if report.expected else report.baseline_p_value
    clear = own.low > bar if p_value is None else p_value < 1 - report.confidence_level
    return _Standing("yes" if clear else "unclear", False, constant)


def _constant(report: Report) -> messages.Constant:
    """Which constant answer is the best."""
    decision = report.decision
    if decision.outcomes is None:
        return "cheapest" if cost.name in report.about else "commonest"
    (tp, fp, fn, tn), prices = decision.outcomes, prices_of(decision)
    return "nobody" if prices["cost_fn"] * (tp + fn) <= prices["cost_fp"] * (fp + tn) else "everybody"


def unmet_conditions(result: Check) -> str:
    """Name the first few conditions that did not pass, each with its shortfall."""
    unmet = [each for each in failures_first(result.conditions) if each.status != "pass"]
    sentences = [
        messages.unmet(
            condition=condition_text(result, each), segment=condition_place(each), why=shortfall_of(result, each)
        )
        for each in unmet[:_MOST_CONDITIONS]
    ]
    return " ".join(sentences)


def models_checked(result: Check) -> dict[str, str]:
    """The names of the model and of its baseline, by role, where they have names."""
    if result.comparison is not None:
        names = {"Model": list(result.comparison.reports)[-1], "Baseline": result.comparison.baseline}
        return {role: name for role, name in names.items() if name != role.lower()}
    columns = result.report.source.columns
    named = [columns[role.keyword] for role in OUTPUT_ROLES if role.keyword in columns]
    return {"Model": ", ".join(named)} if named else {}
