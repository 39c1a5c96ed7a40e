"""Whole reports at their extremes, beside our own plain functions: many classes, many models, few rows."""

from functools import partial

import numpy as np
from samples import Sample
from scipy.special import expit
from timing import Case

import fourfold as ff


def report_cases():
    truth, proba = Sample(50_000).probabilities(1000)
    auc = {"our `roc_auc`": partial(ff.roc_auc, truth, proba)}
    yield Case("`evaluate`, 1,000 classes", len(truth), partial(ff.evaluate, truth, y_score=proba), auc, 1 / 5, None)

    sample = Sample(100_000)
    tags = sample.random.random((sample.rows, 500)) < 0.01
    scores = expit(sample.random.standard_normal(tags.shape, np.float32) + 3 * tags - 3)
    precision = {"our `average_precision`": partial(ff.average_precision, tags, scores)}
    yield Case(
        "`evaluate`, 500 labels", sample.rows, partial(ff.evaluate, tags, y_score=scores), precision, 1 / 5, None
    )

    models = {f"m{at}": expit(sample.margins + 0.5 * sample.random.normal(size=sample.rows)) for at in range(50)}
    each = {"our 50 `roc_auc`": lambda: [ff.roc_auc(sample.truth, own) for own in models.values()]}
    ranked = partial(ff.compare, sample.truth, y_score=models, metrics="roc_auc")
    yield Case("`compare`, AUC of 50 models", sample.rows, ranked, each, 1 / 15, None)
