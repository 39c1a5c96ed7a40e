"""Populations, and the out-of-fold predictions of each learner on samples from them."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from folds_study.learners import LEARNERS

FOLDS, REPEATS = (5, 10), 10


class Population(NamedTuple):
    """Normal features. Positives are moved by `shift` and scaled by `spread`."""

    seed: int
    prevalence: float
    shift: tuple[float, ...]
    spread: float
    stratified: bool
    samples: dict[int, int]  # by number of rows


POPULATIONS = {
    # The method was chosen on the first two, and the published figures come from the others.
    "trial-weak": Population(1, 0.5, (0.6, 0.4, 0.3, 0.0), 1.0, True, {100: 300, 600: 200}),
    "trial-strong": Population(2, 0.3, (1.5, 1.0, 0.5, 0.0), 0.8, False, {150: 300, 600: 200}),
    "overlapping": Population(3, 0.4, (0.9, 0.6, 0.3, 0.0), 1.2, False, {100: 400, 400: 300}),
    "separated": Population(4, 0.25, (1.4, 1.0, 0.6, 0.0), 1.0, True, {100: 400, 400: 300, 2000: 200}),
}


def draw(population, rows, generator):
    """The truth, and twin sets of features that are alike and equally good: a learner has no true winner on them."""
    truth = generator.random(rows) < population.prevalence
    shared, *own = generator.standard_normal((3, rows, len(population.shift)))
    twins = [(shared + each) / np.sqrt(2) for each in own]
    return truth, [np.where(truth[:, None], each * population.spread + population.shift, each) for each in twins]


def split(truth, folds, stratified, generator):
    """Each row's fold in each repeat."""
    order = (generator.random((REPEATS, len(truth))) + stratified * truth).argsort(1)
    return (order.argsort(1) % folds).astype(np.int8)


def predictions(name, rows, cache):
    """Truths by sample; folds by sample, number of folds and repeat; scores by those, with learner and twin third."""
    path = Path(cache, f"{name}-{rows}.npz")
    if not path.exists():
        population = POPULATIONS[name]
        generator, samples = np.random.default_rng([population.seed, rows]), []
        for _ in range(population.samples[rows]):
            truth, twins = draw(population, rows, generator)
            splits = [split(truth, folds, population.stratified, generator) for folds in FOLDS]
            scores = [[[fit(each, truth, fold) for each in twins] for fit in LEARNERS.values()] for fold in splits]
            samples.append((truth, splits, np.array(scores, np.float32)))
        path.parent.mkdir(parents=True, exist_ok=True)
        np.savez(path, *map(np.array, zip(*samples, strict=True)))
    with np.load(path) as saved:
        return [saved[key] for key in saved.files]
