"""How often real studies of the size that `ff.plan` gives meet their goal. It should be 75% to 90%.

Each study draws its own rows, and goes through `ff.evaluate` or `ff.check`.

python benchmarks/planned_studies.py [STUDIES [SEED]]
"""

import sys
from pathlib import Path
from statistics import NormalDist

import numpy as np
import polars as pl

import fourfold as ff

TEST = {"recall": 0.85, "specificity": 0.7, "prevalence": 0.3}
GUESSED = [
    ("recall", {"recall": 0.9, "prevalence": 0.05}, {"width": 0.1}),
    ("recall", {"recall": 0.98, "prevalence": 0.4}, {"min": 0.9}),
    ("recall", {"recall": 0.6, "prevalence": 0.5}, {"width": 0.3, "interval": "exact"}),
    ("specificity", {"specificity": 0.995, "prevalence": 0.02}, {"min": 0.99}),
    ("fpr", {"specificity": 0.9, "prevalence": 0.2}, {"max": 0.15, "confidence_level": 0.99}),
    ("precision", TEST, {"width": 0.08}),
    ("npv", TEST, {"min": 0.88}),
    ("accuracy", TEST, {"width": 0.12}),
    ("f1", TEST, {"min": 0.6}),
    ("mcc", {"recall": 0.7, "specificity": 0.97, "prevalence": 0.04}, {"width": 0.15}),
    ("positive_likelihood_ratio", TEST, {"min": 2.2}),
    ("diagnostic_odds_ratio", TEST, {"width": 12}),
    (None, TEST, {"min": {"recall": 0.75, "specificity": 0.62}}),
    ("roc_auc", {"auc": 0.8, "prevalence": 0.018}, {"width": 0.1}),
    ("roc_auc", {"auc": 0.8, "prevalence": 0.018}, {"width": 0.1, "interval": "delong"}),
    ("roc_auc", {"auc": 0.65, "prevalence": 0.5}, {"width": 0.15}),
    ("roc_auc", {"auc": 0.97, "prevalence": 0.1}, {"width": 0.03}),
    ("roc_auc", {"auc": 0.88, "prevalence": 0.25}, {"min": 0.8}),
    ("roc_auc", {"auc": 0.995, "prevalence": 0.3}, {"min": 0.98}),
]
PILOTS = [
    ("recall", "naive_bayes", {"width": 0.06}),
    ("kappa", "forest", {"min": 0.88}),
    ("roc_auc", "naive_bayes", {"width": 0.02}),
    ("roc_auc", "logistic", {"min": 0.985}),
]


def drawn(random, rows, prevalence, recall=0.5, specificity=0.5, auc=None):
    truth = random.random(rows) < prevalence
    if auc is not None:
        return truth, {"y_score": random.normal(size=rows) + truth * 2**0.5 * NormalDist().inv_cdf(auc)}
    return truth, {"y_pred": random.random(rows) < np.where(truth, recall, 1 - specificity)}


def succeeds(metric, goal, truth, outputs):
    options = {name: value for name, value in goal.items() if name != "width"}
    if "width" in goal:
        found = ff.evaluate(truth, **outputs, metrics=metric, **options)[metric]
        return found.high - found.low <= goal["width"]
    bounds = {side: {metric: options[side]} for side in ("min", "max") if side in options and metric}
    return ff.check(truth, **outputs, **options | bounds).passed


def main(studies=600, seed=1):
    random, pilot = np.random.default_rng(seed), pl.read_csv(Path(__file__).parents[1] / "examples/breast_cancer.csv")
    print("| Metric | From | Goal | Rows | Planned | Succeeded |\n|---|---|---|---|---|---|")

    def row(metric, source, goal, size, samples):
        share = np.mean([succeeds(metric, goal, *sample) for sample in samples])
        print(f"| {metric or 'two'} | {source} | {goal} | {size.rows:,} | {size.power:.0%} | {share:.0%} |", flush=True)

    for metric, guesses, goal in GUESSED:
        size = ff.plan(metric, **guesses, **goal)
        row(metric, guesses, goal, size, (drawn(random, size.rows, **guesses) for _ in range(studies)))
    truth = (pilot["diagnosis"] == "malignant").to_numpy()
    for metric, model, goal in PILOTS:
        scores = pilot[model].to_numpy()
        size = ff.plan(metric, pilot=ff.evaluate(truth, y_score=scores), **goal)
        picks = (random.integers(len(truth), size=size.rows) for _ in range(studies))
        row(metric, f"pilot: {model}", goal, size, ((truth[own], {"y_score": scores[own]}) for own in picks))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
