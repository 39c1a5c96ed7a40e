"""Chosen thresholds: `expected` against what each one really does on new rows, and the cautious form's promise."""

from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import product

import numpy as np

from coverage_study import judging
from coverage_study.populations import CLUSTERED, FEW_CLUSTERS, INDEPENDENT, WEIGHTED, Population
from coverage_study.running import COVERAGE, Case, Outcomes
from fourfold.decisions.prevalence import count_metric_at
from fourfold.decisions.thresholds import choose
from fourfold.errors import InputError
from fourfold.evaluation.expected import expect
from fourfold.evaluation.options import Options
from fourfold.evaluation.plan import find_goal, make_plan
from fourfold.evaluation.settings import parse_settings
from fourfold.inference.cells import cells_of, stack_cells
from fourfold.metrics.catalogue import find_metric
from fourfold.summaries.summary import Summary

# The options, and the metrics that they are about.
GOALS = {
    "least cost": ({"cost_fn": 5}, ("cost", "recall", "precision")),
    "least cost at prevalence 0.05": ({"cost_fn": 20, "prevalence": 0.05}, ("cost", "recall", "precision")),
    "most f1": ({"maximize": "f1"}, ("f1", "recall", "precision")),
    "most youden": ({"maximize": "youden"}, ("youden", "recall", "specificity")),
    "precision>=0.7": ({"subject_to": "precision>=0.7"}, ("recall", "precision")),
    "recall>=0.8": ({"subject_to": "recall>=0.8"}, ("recall", "precision")),
}
PROMISES = (
    {"subject_to": "recall>=0.8"},
    {"subject_to": "precision>=0.7"},
    {"subject_to": "precision>=0.3", "prevalence": 0.05},
    {"subject_to": "flag_rate<=0.1"},
    {"subject_to": ["recall>=0.5", "fpr<=0.2"], "maximize": "f1"},
)
_GOOD, _FAIR = Population("equal", 0.9), Population("wide", 0.8)
# A design, a population, positives and prevalence.
SAMPLES = (
    (INDEPENDENT, _GOOD, 20, 0.2),
    (INDEPENDENT, _FAIR, 57, 0.1),
    (INDEPENDENT, _GOOD, 200, 0.3),
    (WEIGHTED, _GOOD, 100, 0.2),
    (CLUSTERED, _FAIR, 100, 0.2),
    (FEW_CLUSTERS, _GOOD, 100, 0.2),
)


def cases():
    for (design, *given), (goal, (options, names)) in product(SAMPLES, GOALS.items()):
        targets = {f"expected {name}": COVERAGE for name in names}
        draw = partial(_expected, parse_settings(Options(**options, metrics=names)), design, *given)
        yield Case(design.family, _label(goal, design, *given), targets, draw, batch=600, most=2400)
    for (design, *given), options in product(SAMPLES, PROMISES):
        label = _label(", ".join(f"{name} {value}" for name, value in options.items()), design, *given)
        draw = partial(_promised, options, design, *given)
        yield Case(design.family, label, {"cautious constraint": 0.95}, draw, most=1000)


def _label(goal, design, population, positives, prevalence):
    return f"{goal}, {design.name}, {population}, {positives} positives, prevalence {prevalence}"


def _summaries(design, population, positives, prevalence, random, count):
    for bare, latent in design.sample(random, count, round(positives / prevalence), prevalence):
        yield Summary(replace(bare, scores=population.scores(bare.truth, latent[0])))


def _expected(settings, design, population, positives, prevalence, random, count, wanted):
    plans = []
    for summary in _summaries(design, population, positives, prevalence, random, count):
        with suppress(InputError):  # no threshold meets the constraint, so nothing is claimed
            plans.append(make_plan(summary, settings))
    # A threshold that flags nobody has no true precision, and the truth of its other metrics is known.
    plans = [plan for plan in plans if np.isfinite(plan.summary.threshold)]
    expected = [expect(plan, [plan.summary], [dict.fromkeys(each.name for each in plan.metrics)])[0] for plan in plans]
    cells = stack_cells([cells_of(plan.summary) for plan in plans])
    shares = population.cells([plan.summary.threshold for plan in plans], settings.prevalence or prevalence).T
    outcomes = {}
    for question in wanted:
        metric = settings.completed(find_metric(question.split()[1]))
        truth = metric.raw(*shares)
        value, low, high = np.array([each[metric.name][:3] for each in expected]).T
        usual = judging.of_cells(count_metric_at(metric, settings.prevalence), cells, truth)
        held = judging.holds(low, high, truth)
        outcomes[question] = Outcomes(held, usual.held, high - low, usual.width, value - truth, usual.error)
    return outcomes


def _promised(options, design, population, positives, prevalence, random, count, wanted):
    """A refusal promises nothing, so it breaks no promise."""

    def kept(summary, cautious):
        settings = parse_settings(Options(**options, cautious=cautious))
        try:
            threshold = choose(find_goal(summary, settings), summary)
        except InputError:
            return True
        shares = population.cells(threshold, settings.prevalence or prevalence)
        return all(each.met_by(each.metric.raw(*shares)) for each in settings.constraints)

    samples = _summaries(design, population, positives, prevalence, random, count)
    return {wanted[0]: Outcomes(*np.array([[kept(each, True), kept(each, False)] for each in samples]).T)}
