"""With many classes, rankings are kept as runs of negatives. Nothing that is reported may depend on it."""

import numpy as np
import pytest
from sklearn.metrics import average_precision_score, roc_auc_score

import fourfold as ff
from fourfold.summaries import in_memory

CLASSES, ROWS = 34, 1500


def job(task, extra):
    rng = np.random.default_rng(3)
    if task == "multiclass":
        truth = rng.integers(CLASSES, size=ROWS)
        flags = truth[:, None] == np.arange(CLASSES)
    else:
        truth = flags = rng.random((ROWS, CLASSES)) < 0.05
    scores = np.round(rng.random(flags.shape) + 0.4 * flags, 2 if extra == "ties" else 9)
    given = {"weights": {"sample_weight": rng.random(ROWS)}, "clusters": {"cluster": rng.integers(200, size=ROWS)}}
    return flags, {"y_true": truth, "y_score": scores, **given.get(extra, {})}


@pytest.mark.parametrize("extra", ["plain", "ties", "weights", "clusters"])
@pytest.mark.parametrize("task", ["multiclass", "multilabel"])
def test_runs_give_what_every_level_gives(task, extra, monkeypatch):
    flags, given = job(task, extra)
    by_runs = ff.evaluate(**given, metrics=["roc_auc", "average_precision"])
    monkeypatch.setattr(in_memory, "MOST_CLASSES_WITH_CURVES", CLASSES)
    by_levels = ff.evaluate(**given, metrics=["roc_auc", "average_precision"])
    for name, theirs in (("roc_auc", roc_auc_score), ("average_precision", average_precision_score)):
        expected = theirs(flags, given["y_score"], sample_weight=given.get("sample_weight"))
        assert by_runs[name].value == pytest.approx(expected)
        assert tuple(by_runs[name]) == pytest.approx(tuple(by_levels[name]), nan_ok=True)
