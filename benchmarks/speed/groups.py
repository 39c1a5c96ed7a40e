"""Means within groups and over folds, beside Polars and a loop over scikit-learn."""

from functools import partial

import numpy as np
import polars as pl
from samples import Sample
from sklearn.metrics import roc_auc_score
from timing import Case

import fourfold as ff


def polars_auc(frame):
    """The mean AUC within users, from each one's sum of ranks."""
    found, rows = pl.col("found").cast(pl.Float64), pl.col("rows")
    users = frame.group_by("user").agg(
        ranks=pl.col("score").rank().filter("truth").sum(), found=pl.col("truth").sum(), rows=pl.len()
    )
    auc = (pl.col("ranks") - found * (found + 1) / 2) / (found * (rows - found))
    return users.filter(found > 0, found < rows).select(auc.mean()).item()


def group_cases():
    sample = Sample(10**7)
    user = sample.groups(500_000)
    for kind, scores in (("probabilities", sample.scores), ("heavy ties", sample.scores.round(2))):
        frame = pl.DataFrame({"user": user, "truth": sample.flags, "score": scores})
        ours = partial(ff.roc_auc, sample.truth, scores, within=user)
        yield Case(
            f"`roc_auc` within 500,000 users, {kind}", sample.rows, ours, {"Polars": partial(polars_auc, frame)}, 5
        )

    small = Sample(10**5)
    fold, repeat = small.groups(10), small.groups(10)

    def reported():
        return ff.evaluate(small.truth, y_score=small.scores, fold=fold, repeat=repeat, metrics="roc_auc")["roc_auc"]

    def looped():
        parts = (10 * repeat + fold == each for each in range(100))
        return np.mean([roc_auc_score(small.truth[part], small.scores[part]) for part in parts])

    yield Case("`evaluate`, AUC over 100 folds", small.rows, reported, {"scikit-learn, no interval": looped}, 1)
