"""Targets for particular jobs. One below 1x bounds our time by a multiple of another call's."""

from functools import partial

import calls
import features
import interfaces
import numpy as np
from samples import Sample
from scipy.special import expit
from timing import Case

import fourfold as ff


def further_cases():
    yield from _wide_reports()
    large = Sample(10**7)
    auc = {"our `roc_auc`": partial(ff.roc_auc, large.truth, large.scores)}
    yield Case("`calibration`", large.rows, partial(ff.calibration, large.truth, large.scores), auc, 1 / 5, None)
    for kind, decimals in (("probabilities", None), ("heavy ties", 2)):
        contenders = interfaces.function(features.within(large, decimals=decimals))
        yield Case(f"`roc_auc` within 500,000 users, {kind}", large.rows, *contenders, 5)
    masks = features.masks(large, (8, 512, 512), 21)
    for name, interface in map(interfaces.INTERFACES.get, "lT"):
        contenders = interface(masks, batches=[masks.columns])
        yield Case(f"{name}, mIoU of logits (8, 21, 512, 512)", masks.truth.numel(), *contenders, 5, 1e-6)
    for (name, ours, theirs, _), target in zip(calls.diagnosis(Sample(50_000, seed=5), 30), (5, 1, 1), strict=False):
        yield Case(name, 50_000, ours, theirs, target, None)
    # Time is linear in the rows: ten times as many may take at most twelve times as long.
    frames = (calls.frame_with_a_weak_segment(10**power, 30) for power in (6, 7))
    tenth, whole = (partial(ff.diagnose, "y", y_score="p", data=frame) for frame in frames)
    yield Case("`diagnose` by roc_auc, 30 columns", 10**7, whole, {"a tenth of the rows": tenth}, 1 / 12, None)


def _wide_reports():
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
