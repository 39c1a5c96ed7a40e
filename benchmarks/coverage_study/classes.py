"""Three to ten classes: macro averages, MCC and kappa, alone and paired.

Scores are the softmax of normal logits, the right class's raised by `skill`. The truth is that of a million rows.
"""

from functools import cache, partial
from itertools import product

import numpy as np
from scipy.special import ndtr

from coverage_study import judging
from coverage_study.populations import BOTH, CLUSTERED, INDEPENDENT, WEIGHTED, normal
from coverage_study.running import COVERAGE, Case
from fourfold.inputs.classes import Classes
from fourfold.inputs.rows import Rows, Weights
from fourfold.metrics.catalogue import find_metric
from fourfold.summaries.summary import Summary

NAMES = ("recall", "precision", "f1", "mcc", "kappa", "roc_auc", "average_precision")
# Classes, the largest one's size over the smallest's, and sizes of the smallest.
LAYOUTS = ((3, 1, (10, 40, 1000)), (3, 8, (10, 100)), (10, 1, (10, 40, 1000)), (10, 8, (10,)))
SKILLS = ((0, 0), (1, 0.7), (2, 2), (3.3, 2.5))  # a skill of 3.3 is an AUC near 0.995
_TRUTH_ROWS, _TRUTH_SAMPLES = 250_000, 4


def cases():
    for (classes, ratio, sizes), skills in product(LAYOUTS, SKILLS):
        for smallest in sizes:
            if classes * smallest < 10_000 or skills == SKILLS[-1]:
                yield _case(INDEPENDENT, classes, ratio, smallest, skills)
    for design, skills in product((WEIGHTED, CLUSTERED, BOTH), SKILLS[1:]):
        yield _case(design, 4, 3, 30, skills)


def _case(design, classes, ratio, smallest, skills):
    sizes = np.geomspace(1, ratio, classes)
    targets = judging.questions(NAMES, skills[0] == skills[1])
    return Case(
        design.family if design is INDEPENDENT else "weights, clusters or both",
        f"{design.name}, {classes} classes of {smallest} to {smallest * ratio}, skill {skills[0]} against {skills[1]}",
        targets | {"roc_auc_ovo": COVERAGE} if ratio > 1 else targets,
        partial(_draw, design, tuple(sizes / sizes.sum()), round(smallest * sizes.sum()), skills),
        smallest >= 1000,
        most=1000 if classes * smallest >= 3000 else 2500,
    )


def sample(design, shares, rows, skills, random):
    member, classes = design.members(rows), Classes(tuple(range(len(shares))))
    truth = np.cumsum(shares[:-1]).searchsorted(ndtr(normal(random, (rows,), member, design.same_class)))
    first, other = normal(random, (2, len(shares), rows), member, design.alike)
    mass = design.weights and Weights(weight=np.exp(0.7 * normal(random, (rows,), member, 0.5)))
    summaries = []
    for skill, noise in zip(skills, (first, 0.8 * first + 0.6 * other), strict=False):
        logits = noise + np.log(shares)[:, None] / 2
        logits[truth, np.arange(rows)] += skill
        odds = np.exp(logits)
        summaries.append(Summary(Rows(classes, truth, logits.argmax(0), (odds / odds.sum(0)).T, mass, member)))
    return summaries


@cache
def _true_values(shares, skill):
    random, names, values = np.random.default_rng(0), (*NAMES, "roc_auc_ovo"), []
    for _ in range(_TRUTH_SAMPLES):
        (summary,) = sample(INDEPENDENT, shares, _TRUTH_ROWS, [skill], random)
        values.append([find_metric(name).measure(summary).value for name in names])
    return dict(zip(names, np.mean(values, 0), strict=True))


def _draw(design, shares, rows, skills, random, count, wanted):
    samples = [sample(design, shares, rows, skills, random) for _ in range(count)]
    # A sample that lacks a class averages over the others, and says so: it estimates something else.
    samples = [models for models in samples if models[0].support.all()]
    outcomes = {}
    for question in wanted:
        metric, paired = judging.metric_of(question)
        truths = [_true_values(shares, skill)[metric.name] for skill in skills]
        outcomes[question] = judging.of_summaries(metric, samples, truths, paired)
    return outcomes
