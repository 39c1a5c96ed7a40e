"""Reducing each batch to predictions gives what the scores would, in memory that does not follow the pixels."""

import numpy as np
import pytest
from scipy.special import expit

import fourfold as ff
from fourfold.accumulate.argmax import argmax

RANDOM = np.random.default_rng(1)
MASKS = RANDOM.integers(4, size=(4, 64, 70))
# Rounded, so that classes tie. No pixel has the fifth class or is given it.
LOGITS = np.round(RANDOM.normal(size=(4, 5, 64, 70)) + 2 * np.moveaxis(np.eye(5)[MASKS], -1, 1), 1).astype(np.float32)
LOGITS[:, 4] = -9
VOID = np.where(RANDOM.random(MASKS.shape) < 0.1, 255, MASKS)
YES = MASKS == 1


def figures(report):
    ends = [[each.value, each.low, each.high] for each in report.metrics.values()]
    return (
        report.task,
        report.rows,
        report.source.ignored,
        list(report.labels),
        pytest.approx(np.ravel(ends), nan_ok=True),
    )


@pytest.mark.parametrize(
    ("truth", "rows", "options"),
    [
        (VOID, {"y_logits": LOGITS}, {"ignore": 255}),
        (VOID, {"y_logits": np.moveaxis(LOGITS, 1, -1).copy(), "by": np.arange(4) % 2}, {"ignore": 255}),
        (MASKS[:, 0], {"y_logits": LOGITS[:, :, 0], "sample_weight": expit(LOGITS[:, 0, 0])}, {}),
        (MASKS[:, 0], {"y_logits": LOGITS[:, :, 0].tolist()}, {}),
        (np.array(list("dcba"))[MASKS[0, 0]], {"y_score": LOGITS[0, :4, 0].T}, {"labels": list("dcba")}),
        (YES, {"y_logits": LOGITS[:, :2]}, {}),
        (YES, {"y_logits": LOGITS[:, 1::-1]}, {"labels": [True, False]}),
        (YES, {"y_logits": LOGITS[:, 1:2]}, {"threshold": 0.8}),
        (YES[0], {"y_proba": expit(LOGITS[0, 1])}, {"task": "multilabel"}),
        (np.eye(4)[MASKS[0, 0]], {"y_logits": LOGITS[0, :4, 0].T}, {"task": "multiclass"}),
    ],
)
def test_the_report_is_that_of_the_scores(truth, rows, options, tmp_path):
    options = {"metrics": ["accuracy", "iou"], **options}
    first, second = (ff.Accumulator(keep="labels", **options) for _ in range(2))
    for total, part in ((first, slice(1)), (second, slice(1, 3)), (second, slice(3, None))):
        total.update(truth[part], **{name: values[part] for name, values in rows.items()})
    second.save(tmp_path / "second.ffstate")
    found = figures(first.merge(ff.Accumulator.load(tmp_path / "second.ffstate")).report())
    expected = figures(ff.evaluate(truth, **rows, **options))
    assert found[:4] == expected[:4]
    assert found[4].expected == expected[4]


def test_memory_follows_the_images_and_not_their_pixels():
    total = ff.Accumulator(keep="labels", ignore=255)
    total.update(VOID, y_logits=LOGITS)
    assert total.nbytes < 4 * 16 * 6


@pytest.mark.parametrize("shape", [(2, 3, 9000), (2, 300, 260), (50, 4), (3, 4, 5)])
def test_argmax_is_numpys_with_a_mark_for_nan(shape):
    scores = RANDOM.choice([np.nan, -np.inf, 0, 1, np.inf], shape, p=[0.002, 0.3, 0.4, 0.29, 0.008])
    assert np.array_equal(argmax(scores, 1), np.where(np.isnan(scores).any(1), shape[1], scores.argmax(1)))


def test_a_tensor_that_numpy_cannot_read_is_reduced_where_it_lives():
    torch = pytest.importorskip("torch")
    scores = torch.tensor([[1, 3, 3], [0, np.nan, 2]], dtype=torch.bfloat16, requires_grad=True)
    assert argmax(scores, 1).tolist() == [1, 3]


def test_nan_matters_only_where_the_truth_is_not_ignored():
    truth, logits, total = MASKS.copy(), LOGITS.copy(), ff.Accumulator(keep="labels", ignore=255)
    logits[2, 1, 5, 6] = np.nan
    with pytest.raises(ff.InputError, match=r"y_logits is missing .* position \[2, 5, 6\]"):
        total.update(truth, y_logits=logits)
    truth[2, 5, 6] = 255
    total.update(truth, y_logits=logits)
    assert len(total) == truth.size - 1


@pytest.mark.parametrize(
    ("options", "rows", "message"),
    [
        ({"metrics": "roc_auc"}, {}, "needs the scores"),
        ({}, {"y_true": VOID, "y_logits": LOGITS}, r"holds 255, an unknown class, at position \[0, "),
        ({}, {"y_true": [0, 1], "y_score": [-3.0, 2.0]}, "Set a threshold"),
        ({}, {"y_true": YES[0], "y_logits": LOGITS[0, 1]}, "must know whether"),
    ],
)
def test_what_cannot_be_decided_at_once_is_refused(options, rows, message):
    with pytest.raises(ff.InputError, match=message):
        ff.Accumulator(keep="labels", **options).update(**rows)
