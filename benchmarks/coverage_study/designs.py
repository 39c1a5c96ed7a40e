"""Two models on the same rows, under each design: independent rows, weights, clusters and both."""

from dataclasses import replace
from functools import cache, partial
from itertools import product

import numpy as np

from coverage_study import counts, judging, rankings
from coverage_study.populations import DESIGNS, INDEPENDENT, Population
from coverage_study.running import Case
from fourfold.inference.cells import cells_of, paired_cells, stack_cells
from fourfold.metrics.kinds import CountMetric
from fourfold.summaries.pair import Pair
from fourfold.summaries.summary import Summary

SIZES = ((10, 0.5), (10, 0.05), (30, 0.2), (100, 0.1), (1000, 0.5))
# A shape, each model's AUC and the correlation of their scores.
MODELS = (("wide", 0.75, 0.7, 0.9), ("narrow", 0.9, 0.9, 0.9), ("wide", 0.98, 0.98, 0.5), ("equal", 0.98, 0.9, 0.5))
MORE_MODELS = (
    ("equal", 0.5, 0.5, 0.5),
    ("skewed right", 0.9, 0.8, 0.8),
    ("skewed left", 0.99, 0.97, 0.8),
    ("5 ties", 0.8, 0.8, 0.8),
    ("2 ties", 0.95, 0.9, 0.8),
)


def cases():
    for design, (positives, prevalence) in product(DESIGNS, SIZES):
        rows = round(positives / prevalence)
        if rows < 2 * design.clusters or (design.same_class == 1 and prevalence < 0.2):
            continue
        for shape, *aucs, correlation in MODELS + MORE_MODELS * (design is INDEPENDENT):
            models = [Population(shape, auc) for auc in aucs]
            names = rankings.NAMES + counts.NAMES * (design is not INDEPENDENT)
            yield Case(
                design.family,
                f"{design.name}, {models[0]} against {aucs[1]}, {positives} positives, prevalence {prevalence}",
                judging.questions(names, aucs[0] == aucs[1]),
                partial(draw, design, models, correlation, rows, prevalence),
                positives >= 1000,
            )


@cache
def balanced_threshold(population):
    """Where a positive and a negative are as likely to be misjudged."""
    thresholds = -np.geomspace(1e-4, 1, 2000)
    _, fp, fn, _ = population.cells(thresholds, 0.5).T
    return thresholds[abs(fp - fn).argmin()].item()


def sample(design, models, correlation, rows, prevalence, random, count):
    """Each sample's summaries, one a model, with scores and with predictions."""
    samples = []
    for bare, latent in design.sample(random, count, rows, prevalence, correlation):
        scores = [model.scores(bare.truth, own) for model, own in zip(models, latent, strict=False)]
        samples.append(
            [
                Summary(replace(bare, scores=own, predicted=own >= balanced_threshold(model)))
                for model, own in zip(models, scores, strict=True)
            ]
        )
        for summary in samples[-1][1:]:
            summary.sizes = samples[-1][0].sizes
    return samples


def draw(design, models, correlation, rows, prevalence, random, count, wanted):
    samples = sample(design, models, correlation, rows, prevalence, random, count)
    prevalence = design.true_prevalence(prevalence)

    @cache
    def cells(paired):
        each = [paired_cells(Pair(*both)) if paired else cells_of(both[0]) for both in samples]
        return stack_cells([_without_last_axis(one) for one in each] if paired else each)

    outcomes = {}
    for question in wanted:
        metric, paired = judging.metric_of(question)
        if not isinstance(metric, CountMetric):
            truths = [rankings.true_value(metric.name, model, prevalence) for model in models]
            outcomes[question] = judging.of_summaries(metric, samples, truths, paired)
            continue
        first, second = (metric.raw(*model.cells(balanced_threshold(model), prevalence)) for model in models)
        if paired:
            outcomes[question] = judging.of_paired_cells(metric, cells(paired), second - first)
        else:
            outcomes[question] = judging.of_cells(metric, cells(paired), first)
    return outcomes


def _without_last_axis(cells):
    covariance = None if cells.covariance is None else cells.covariance[..., 0]
    return cells._replace(mass=cells.mass[:, 0], squares=cells.squares[:, 0], covariance=covariance)
