"""Metrics of the four counts on independent rows, alone and paired."""

from functools import partial
from itertools import product

import numpy as np
from scipy.stats import binom

from coverage_study import judging
from coverage_study.running import COVERAGE, Case, Outcomes
from fourfold.inference.cells import POSITIVE_CELLS, Cells, difference_of
from fourfold.metrics.counting import recall

NAMES = ("recall", "precision", "f1", "mcc", "kappa")
POSITIVES, PREVALENCES = (10, 25, 100, 1000, 5000), (0.01, 0.1, 0.5)


def cases():
    for rows, share in product((10, 15, 25, 41, 100, 300, 1000, 5000), np.geomspace(0.005, 0.5, 60).round(4)):
        draw = partial(_proportion, rows, share)
        yield Case("independent", f"{share} of {rows} rows", {"proportion": COVERAGE}, draw, rows >= 1000, exact=True)
    for positives, prevalence, found, alarms in product(
        POSITIVES, PREVALENCES, (0.3, 0.5, 0.8, 0.95, 0.99), (0.5, 0.3, 0.1, 0.01)
    ):
        label = f"{positives} positives, prevalence {prevalence}, recall {found}, FPR {alarms}"
        shares = np.array([found, alarms, 1 - found, 1 - alarms]) * np.tile([prevalence, 1 - prevalence], 2)
        draw = partial(_tables, round(positives / prevalence), shares)
        yield Case("independent", label, dict.fromkeys(NAMES[1:], COVERAGE), draw, positives >= 1000, 1000, 20_000)
        if alarms == 0.5 or found == 0.3 or positives == 5000:
            continue
        for agreement, (kept, cut) in product((0, 0.8), ((1, 1), (0.85, 1), (0.9, 0.5))):
            joint = _joint(found, found * kept, agreement), _joint(alarms, alarms * cut, agreement)
            shares = (np.stack(joint, -1) * [prevalence, 1 - prevalence]).ravel()
            yield Case(
                "independent",
                f"{label} against {found * kept:.3g} and {alarms * cut:.3g}, agreement {agreement}",
                {each: target for each, target in judging.questions(NAMES, kept == 1).items() if each not in NAMES},
                partial(_tables, round(positives / prevalence), shares),
                positives >= 1000,
                500,
                10_000,
            )


def _joint(first, second, agreement):
    """The chances of being flagged by both models, the second alone, the first alone and neither."""
    both = agreement * min(first, second) + (1 - agreement) * first * second
    return np.maximum([both, second - both, first - both, 1 - first - second + both], 0)


def _proportion(rows, share, random, count, wanted):
    hits = np.arange(binom.ppf(1e-9, rows, share), binom.isf(1e-9, rows, share) + 1)
    mass = np.array([hits, np.ones_like(hits), rows - hits, np.ones_like(hits)])
    outcomes, chances = judging.of_cells(recall, Cells(mass, mass), share), binom.pmf(hits, rows, share)
    return {"proportion": Outcomes(*(chances @ each for each in outcomes[:4]))}


def _tables(rows, shares, random, count, wanted):
    mass = random.multinomial(rows, shares, count).T.astype(float, order="C")
    positive = np.tile(POSITIVE_CELLS, len(shares) // 4)
    mass = mass[:, mass[positive].any(0) & mass[~positive].any(0)].copy()
    cells, outcomes = Cells(mass, mass, positive), {}
    for question in wanted:
        metric, paired = judging.metric_of(question)
        if paired:
            outcomes[question] = judging.of_paired_cells(metric, cells, difference_of(metric)(*shares))
        else:
            outcomes[question] = judging.of_cells(metric, cells, metric.raw(*shares))
    return outcomes
