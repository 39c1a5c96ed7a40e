"""The verdict and the notes of a report, in words."""

from collections.abc import Iterator, Mapping, Sequence
from math import inf, isnan

from fourfold.decisions.costs import worthwhile_prices
from fourfold.errors import listed
from fourfold.evaluation.findings import Decision, Group, Source
from fourfold.evaluation.plan import Plan
from fourfold.inference.design import too_few_clusters
from fourfold.inputs.classes import similar_spellings
from fourfold.results import Estimate, Note
from fourfold.summaries.confusion import Counts
from fourfold.types import Label
from fourfold.words import between, number, p_value, people, percent, segment_name

CHANCE, GOOD = 0.5, 0.9


def verdict(
    plan: Plan, metrics: Mapping[str, Estimate], decision: Decision, p: float | None, binomial: float | None
) -> str:
    sentences = []
    if plan.foresees and decision.outcomes is not None:
        found, alarms, missed, _ = map(people, decision.outcomes)
        at = "" if decision.prevalence is None else f" at {percent(decision.prevalence)} prevalence"
        sentences.append(f"Of 10,000 new cases{at}: {found} found, {missed} missed, {alarms} false alarms.")
    elif p is not None:
        accuracy, baseline = metrics["accuracy"].value, metrics["baseline_accuracy"].value
        sentences.append(_against_baseline(accuracy, baseline, p, binomial, plan.settings.confidence.level))
    if "cost" in metrics and "baseline_cost" in metrics and not plan.foresees:
        own, constant = (number(metrics[name].value) for name in ("cost", "baseline_cost"))
        sentences.append(f"Its errors cost {own} a row, against {constant} for the cheapest constant answer.")
    if "roc_auc" in metrics and not isnan((auc := metrics["roc_auc"]).value):
        sentences.append(
            f"{'AUC' if plan.summary.task == 'binary' else 'Mean AUC'} {number(auc.value)} {_reading(auc)}."
        )
    if not sentences:
        lead = metrics[plan.lead]
        interval = "" if isnan(lead.low) else f" ({between(lead.low, lead.high)})"
        sentences.append(f"{plan.lead} is {number(lead.value)}{interval}.")
    return " ".join(sentences)


def _against_baseline(accuracy: float, baseline: float, p: float, binomial: float | None, level: float) -> str:
    constant = f"the best constant answer's {number(baseline)}"
    if accuracy <= baseline + 1e-12:
        return f"Accuracy {number(accuracy)} {'is below' if accuracy < baseline - 1e-12 else 'only equals'} {constant}."
    tests = p_value(p)
    if binomial is not None and p_value(binomial) != tests:
        tests += f"; binomial {p_value(binomial)}"
    return f"Accuracy {number(accuracy)} {'beats' if p < 1 - level else 'is not clearly above'} {constant} ({tests})."


def _reading(auc: Estimate) -> str:
    low, high = (auc.value, auc.value) if isnan(auc.low) else (auc.low, auc.high)
    if high < CHANCE:
        return "is worse than chance (0.5)"
    if low <= CHANCE:
        return "cannot be told from chance (0.5)"
    if low > GOOD:
        return "is above 0.9, which is commonly called good"
    reach = "and may reach" if high > GOOD else "but short of"
    return f"is better than chance (0.5), {reach} the 0.9 commonly called good"


def notes(
    plan: Plan,
    source: Source,
    metrics: Mapping[str, Estimate],
    expected: Mapping[str, Estimate],
    decision: Decision,
    groups: Sequence[Group],
) -> Iterator[Note]:
    summary = plan.summary
    yield from source_notes(source)
    spelt: dict[str, Sequence[Label]] = {"classes": summary.classes.labels} if summary.task == "multiclass" else {}
    spelt |= {
        f"values of {name}": list({group.by[name]: 0 for group in groups}) for name in (groups[0].by if groups else ())
    }
    for things, labels in spelt.items():
        if alike := similar_spellings(labels):
            sets = "; ".join(listed(sorted(each)) for each in sorted(alike, key=min)[:4]) + "; ..." * (len(alike) > 4)
            yield Note("similar_labels", f"{sets} count as different {things}. If they are one, correct them.")
    if "accuracy" in metrics and "baseline_accuracy" in metrics:
        accuracy, baseline = metrics["accuracy"].value, metrics["baseline_accuracy"].value
        if accuracy <= baseline + 1e-12:
            price = f" {_worthwhile(summary.counts)}" if summary.task == "binary" and not plan.foresees else ""
            subject = "On these rows, accuracy" if plan.foresees else "Accuracy"
            message = f"{subject} {number(accuracy)} does not beat the baseline's {number(baseline)}.{price}"
            yield Note("below_baseline", message)
    yield from _bounds_in_doubt(plan, expected)
    yield from _no_better(plan, expected or metrics, decision)
    if "roc_auc" in metrics and metrics["roc_auc"].value < CHANCE:
        yield Note(
            "worse_than_chance", "The AUC is below 0.5. Check the positive class, and that higher scores mean it."
        )
    if too_few_clusters(summary):
        yield Note("few_clusters", "The rows are worth two clusters at most, so nothing can be said of others.")
    if not summary.has_labels:
        yield Note(
            "no_threshold",
            "The scores do not all lie in [0, 1], so there is no default threshold. Set one with --threshold, "
            "or have one chosen with --maximize, --subject-to or --cost-fn.",
        )
    for side in ("worse", "better"):
        if unlike := [segment_name(group.by) for group in groups if group.differs == side]:
            yield Note(
                "segment_differs", f"{plan.lead} is {side} than in the rest, beyond chance, for {listed(unlike, 4)}."
            )


def source_notes(source: Source) -> Iterator[Note]:
    if source.dropped:
        yield Note("dropped_rows", f"Rows left out for a missing value: {source.dropped:,}.")
    if source.unmatched:
        yield Note("unmatched_rows", f"Rows left out for having no match in the join: {source.unmatched:,}.")


def _bounds_in_doubt(plan: Plan, expected: Mapping[str, Estimate]) -> Iterator[Note]:
    for bound in plan.goal.constraints if plan.goal else ():
        ahead = expected.get(bound.metric.name)
        if ahead is not None and not bound.met_by(round(ahead.value, 2)) and not bound.met_by(ahead.value):
            message = f"{bound} holds on these rows, but on new ones expect {number(ahead.value)}."
            yield Note("bound_in_doubt", f"{message} Add --cautious for a threshold that keeps to it.")


def _no_better(plan: Plan, metrics: Mapping[str, Estimate], decision: Decision) -> Iterator[Note]:
    if plan.summary.threshold == inf:
        yield Note("flag_nobody", f"Flagging nobody gives {decision.goal}, so the model is of no use for this goal.")
    elif "cost" in metrics and "baseline_cost" in metrics:
        own, constant = metrics["cost"].value, metrics["baseline_cost"].value
        if own >= constant * (1 - 1e-12):
            message = f"The model is no better than a constant answer: {number(own)} a row against {number(constant)}."
            yield Note("no_better_than_constant", message)
    elif plan.foresees and (outcomes := decision.outcomes) is not None:
        low, high = worthwhile_prices(outcomes)
        if not low < 1 < high:
            answer = "nobody" if low >= 1 else "everybody"
            yield Note(
                "no_better_than_constant",
                f"On new cases it makes no fewer errors than flagging {answer}. {_worthwhile(outcomes)}",
            )


def _worthwhile(counts: Counts) -> str:
    low, high = worthwhile_prices(counts)
    if low >= high:
        return "At no price of a miss is the model cheaper than a constant answer."
    if low >= 1:
        return f"The model is cheaper than the constant answer once a miss costs more than {_false_alarms(low)}."
    return f"The model is cheaper than the constant answer while a miss costs less than {_false_alarms(high)}."


def _false_alarms(price: float) -> str:
    shown = f"{price:,.0f}" if price >= 100 else f"{price:.3g}"
    return f"{shown} false alarm{'s' * (shown != '1')}"
