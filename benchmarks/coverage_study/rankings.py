"""The AUC and average precision of one model on independent rows, over many shapes of scores."""

from functools import cache, partial
from itertools import product

from coverage_study import judging
from coverage_study.populations import CUTS, Population
from coverage_study.running import COVERAGE, Case
from fourfold.metrics.catalogue import find_metric

NAMES = ("roc_auc", "average_precision")
SHAPES = ("equal", "very wide", "very narrow", "skewed right", "skewed left", "mixture", *CUTS)
SIZES = [*product((10, 25, 100), (0.01, 0.1, 0.5)), *product((300, 1000), (0.01, 0.5)), (5000, 0.5)]


def cases():
    for shape, auc in product(SHAPES, (0.5, 0.7, 0.9, 0.99)):
        if auc == 0.5 and shape in ("skewed right", "skewed left", "mixture"):
            continue  # at chance these are all "equal"
        population = Population(shape, auc)
        for positives, prevalence in SIZES:
            if positives < 5000 or auc == 0.99:
                yield case("independent", NAMES, population, positives, prevalence)


def case(family, names, population, positives, prevalence, most=4000):
    label = f"{population}, {positives} positives, prevalence {prevalence}"
    draw = partial(_draw, population, positives, prevalence)
    return Case(family, label, dict.fromkeys(names, COVERAGE), draw, positives >= 1000, most=most)


@cache
def true_value(name, population, prevalence):
    return float(find_metric(name).measure(population.everybody(prevalence)).value)


def _draw(population, positives, prevalence, random, count, wanted):
    samples = [[population.sample(random, positives, prevalence)] for _ in range(count)]
    return {
        name: judging.of_summaries(find_metric(name), samples, [true_value(name, population, prevalence)], False)
        for name in wanted
    }
