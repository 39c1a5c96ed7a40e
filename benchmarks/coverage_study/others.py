"""A brief look at the rest: losses, metrics of one part of the ROC curve, many classes, and the curves' bands."""

from functools import cache, partial
from itertools import product

import numpy as np
from scipy.special import expit, ndtri

from coverage_study import judging, rankings
from coverage_study.populations import TWO, Population
from coverage_study.running import COVERAGE, SIZE, Case, Outcomes
from fourfold.decisions.prevalence import at_prevalence
from fourfold.inference.bands import BandInputs, precision_band, roc_band
from fourfold.inputs.classes import Classes
from fourfold.inputs.rows import Rows, Weights
from fourfold.metrics.catalogue import find_metric
from fourfold.metrics.curves import sweep
from fourfold.summaries.summary import Summary

SIZES = ((10, 0.1), (50, 0.5), (200, 0.1))
AT_A_BOUND = ("precision_at_recall@0.9", "recall_at_precision@0.5")
BANDS = {"ROC band": (0.01, 0.1, 0.5), "precision band": (0.1, 0.5, 0.9)}


def cases():
    for (positives, prevalence), auc, boldness in product(SIZES, (0.7, 0.99), (1, 3)):
        label = f"AUC {auc}, logits times {boldness}, {positives} positives, prevalence {prevalence}"
        draw = partial(_losses, round(positives / prevalence), prevalence, auc, boldness)
        yield Case("independent", label, dict.fromkeys(("brier", "log_loss"), COVERAGE), draw)
    for (positives, prevalence), shape, auc in product(SIZES, ("wide", "narrow"), (0.5, 0.8, 0.98)):
        population = Population(shape, auc)
        points = rankings.case("independent", ("ks", "partial_auc", "recall_at_fpr"), population, positives, prevalence)
        yield points._replace(most=400)
        for restated in (None, prevalence / 20):
            draw = partial(_at_a_bound, population, positives, prevalence, restated)
            label = points.label + ", restated at a twentieth" * bool(restated)
            yield Case("independent", label, dict.fromkeys(AT_A_BOUND, COVERAGE), draw, most=400)
        targets = {f"{band} at {x}": COVERAGE for band, xs in BANDS.items() for x in xs}
        yield Case("independent", points.label, targets, partial(_bands, population, positives, prevalence), most=1000)
    for (classes, each), accuracy in product(((100, 5), (100, 20), (1000, 5), (1000, 50)), (0.6, 0.95)):
        targets = dict.fromkeys(("f1_macro", "precision_macro", "recall_macro"), COVERAGE)
        label = f"{classes} classes of {each}, accuracy {accuracy}"
        yield Case("many classes", label, targets, partial(_many_classes, classes, each, accuracy), most=400)
    for rows, correlation in product((100, 300, 1000), (0.6, 0.9)):
        targets = {f"{name} test": 1 - SIZE for name in ("ks", "recall_at_fpr", "recall_at_precision")}
        label = f"{rows} rows, prevalence 0.2, correlation {correlation}"
        yield Case("independent", label, targets, partial(_equal_models, rows, correlation), most=400)


def _many_classes(classes, each, accuracy, random, count, wanted):
    """Errors fall evenly, so every class's precision, recall and F1 are the accuracy."""
    rows, samples = classes * each, []
    for truth in random.integers(classes, size=(count, rows)):
        wrong = (truth + random.integers(1, classes, rows)) % classes
        predicted = np.where(random.random(rows) < accuracy, truth, wrong)
        samples.append([Summary(Rows(Classes(tuple(range(classes))), truth, predicted))])
    return {name: judging.of_summaries(find_metric(name), samples, [accuracy], False) for name in wanted}


def _equal_models(rows, correlation, random, count, wanted):
    samples = []
    for first, other in random.standard_normal((count, 2, rows)):
        truth, second = random.random(rows) < 0.2, correlation * first + (1 - correlation**2) ** 0.5 * other
        samples.append([Summary(Rows(TWO, truth, scores=1.5 * truth + noise)) for noise in (first, second)])
    return {name: judging.of_summaries(judging.metric_of(name)[0], samples, [0, 0], True) for name in wanted}


def _forecasts(truth, noise, prevalence, auc, boldness, mass=None):
    """Calibrated probabilities if `boldness` is 1, and overconfident ones above that."""
    shift = ndtri(auc) * np.sqrt(2)
    logits = shift * (noise + shift * (truth - 0.5)) + np.log(prevalence / (1 - prevalence))
    return Summary(Rows(TWO, truth, scores=expit(boldness * logits), weights=mass))


@cache
def _true_loss(name, prevalence, *model):
    noise, truth = np.tile(np.linspace(-8, 8, 4001), 2), np.repeat([True, False], 4001)
    mass = Weights(weight=np.exp(-(noise**2) / 2) * np.where(truth, prevalence, 1 - prevalence))
    return find_metric(name).measure(_forecasts(truth, noise, prevalence, *model, mass)).value


def _losses(rows, prevalence, auc, boldness, random, count, wanted):
    model = prevalence, auc, boldness
    samples = [
        [_forecasts(random.random(rows) < prevalence, random.standard_normal(rows), *model)] for _ in range(count)
    ]
    return {
        name: judging.of_summaries(find_metric(name), samples, [_true_loss(name, *model)], False) for name in wanted
    }


def _at_a_bound(population, positives, prevalence, restated, random, count, wanted):
    samples = [[population.sample(random, positives, prevalence)] for _ in range(count)]
    truths = {name: rankings.true_value(name, population, restated or prevalence) for name in wanted}
    return {
        name: judging.of_summaries(at_prevalence(find_metric(name), restated), samples, [truths[name]], False)
        for name in wanted
    }


def _bands(population, positives, prevalence, random, count, wanted):
    sweeps = [sweep(population.sample(random, positives, prevalence).rankings()[0]) for _ in range(count)]
    given = [(each, BandInputs(each.tp[-1], each.fp[-1], judging.Z)) for each in sweeps]
    bands = {
        "ROC band": [roc_band(*each) for each in given],
        "precision band": [precision_band(*each) for each in given],
    }
    outcomes = {}
    for question in wanted:
        name, x = question.split(" at ")
        x = float(x)
        tp, fp, _, _ = population.cells(-(x if name == "ROC band" else population.tails(x)), prevalence)
        low, high = np.array([[np.interp(x, band.x, side) for side in band[1:]] for band in bands[name]]).T
        outcomes[question] = Outcomes(judging.holds(low, high, tp / (prevalence if name == "ROC band" else tp + fp)))
    return outcomes
