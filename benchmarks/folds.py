"""Measure how often the intervals of cross-validation cover, with learners refitted on every fold.

    python benchmarks/folds.py [--trial] [--cache DIR]

It prints the table of results/folds.md in about five minutes. A learner's true value is its mean over all samples and
folds of a setting. Twins are one learner on two equally good sets of features, so any winner between them is false.
"""

import argparse
import tempfile
from itertools import product

import numpy as np
import pandas as pd
from folds_study.learners import LEARNERS
from folds_study.samples import FOLDS, POPULATIONS, predictions
from scipy.special import stdtrit

from fourfold.evaluation.findings import Source
from fourfold.evaluation.job import job_in_memory
from fourfold.inference.estimates import Confidence, estimate
from fourfold.inference.paired import paired
from fourfold.inputs.batch import TRUTH, Slot
from fourfold.inputs.checking import check_batch
from fourfold.inputs.class_spec import ClassSpec
from fourfold.inputs.table import Column
from fourfold.metrics.counting import accuracy
from fourfold.metrics.grouped import group_values
from fourfold.metrics.ranked import roc_auc
from fourfold.summaries.pair import Pair

METRICS, REPEATS, CONFIDENCE = (roc_auc, accuracy), (1, 3, 10), Confidence()
RIVALS = [("linear", "neighbours"), ("linear", "tree"), ("tree", "boosting")]


def summaries(truth, fold, scores):
    """Each learner's and twin's summary, as `compare` makes them. Its curves and bands would only take time."""
    columns = {TRUTH: np.tile(truth, len(fold)), Slot("fold"): fold.ravel()}
    columns[Slot("repeat")] = np.arange(len(fold)).repeat(len(truth))
    for (name, twins), twin in product(zip(LEARNERS, scores, strict=True), (0, 1)):
        columns[Slot("score", name + "'" * twin)] = twins[twin].ravel()
    batch = check_batch({slot: Column(slot.role, values) for slot, values in columns.items()})
    return {name: each.decide(0.5) for name, each in job_in_memory(batch, ClassSpec(), Source()).models.items()}


def intervals(models, folds):
    """Our interval for each question, and Nadeau and Bengio's, written out here."""
    questions = [("one model", None, name) for name in LEARNERS] + [("difference", *pair) for pair in RIVALS]
    for (kind, old, new), metric in product(questions + [("twins", name, name + "'") for name in LEARNERS], METRICS):
        values = group_values(metric, models[new]).values
        if old is None:
            found = estimate([metric], [models[new]], CONFIDENCE)[0].metrics[metric.name]
        else:
            found = paired(metric, Pair(models[old], models[new]), CONFIDENCE).estimate(CONFIDENCE.level)
            values = values - group_values(metric, models[old]).values
        values = values[values == values]
        error = np.sqrt(values.var(ddof=1) * (1 / len(values) + 1 / (folds - 1)))
        reach = stdtrit(len(values) - 1, 0.975) * error
        learner = f"{new} less {old}" if kind == "difference" else old or new
        yield kind, learner, metric.name, values.mean(), found.low, found.high, reach


def measure(name, rows, cache):
    """A line for each setting of one population and size."""
    records = []
    for truth, splits, scores in zip(*predictions(name, rows, cache), strict=True):
        for (index, folds), repeats in product(enumerate(FOLDS), REPEATS):
            models = summaries(truth, splits[index, :repeats], scores[index, :, :, :repeats])
            records += [(folds, repeats, *each) for each in intervals(models, folds)]
    setting = ["folds", "repeats", "kind", "learner", "metric"]
    found = pd.DataFrame(records, columns=[*setting, "mean", "low", "high", "reach"])
    true = found.groupby(["folds", "kind", "learner", "metric"])["mean"].transform("mean") * (found.kind != "twins")
    found["covers"], found["theirs"] = true.between(found.low, found.high), abs(found["mean"] - true) <= found.reach
    found["width"] = (found.high - found.low) / 2
    table = found.groupby(setting)[["covers", "theirs", "width", "reach"]].mean().reset_index()
    return table.assign(population=name, rows=rows, samples=len(found) // len(table), ratio=table.width / table.reach)


def summarised(table, by):
    groups = table.groupby(by)
    ours, theirs = (groups[each].agg(["mean", "min"]).map("{:.1%}".format) for each in ("covers", "theirs"))
    return pd.concat({"ours": ours, "theirs": theirs, "width": groups.ratio.mean().round(2)}, axis=1)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--trial", action="store_true", help="the populations that the method was chosen on")
    parser.add_argument("--cache", default=f"{tempfile.gettempdir()}/fourfold-folds", help="keeps the predictions")
    given = parser.parse_args()
    names = [name for name in POPULATIONS if name.startswith("trial") == given.trial]
    with np.errstate(all="ignore"):
        table = pd.concat(measure(name, rows, given.cache) for name in names for rows in POPULATIONS[name].samples)
    table.to_csv(f"{given.cache}/{'trial' if given.trial else 'published'}.csv", index=False)
    for by in (["kind", "repeats"], "metric", ["population", "rows"], np.full(len(table), f"all {len(table)}")):
        print(summarised(table, by), end="\n\n")
    print(table.nsmallest(6, "covers").drop(columns=["width", "reach"]).to_string(index=False))


if __name__ == "__main__":
    main()
