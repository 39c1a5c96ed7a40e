"""Tokens and masks give what their flattened rows give, with the first axis as the cluster."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.special import softmax

import fourfold as ff

RANDOM = np.random.default_rng(0)
MASKS = RANDOM.integers(3, size=(6, 4, 5))
PROBA = softmax(RANDOM.normal(size=(6, 4, 5, 3)) + 1.5 * np.eye(3)[MASKS], -1)
GUESS, IMAGE = PROBA.argmax(-1), np.arange(6).repeat(20)
FEW = {"metrics": ["accuracy", "iou"]}


def figures(report):
    found = json.loads(report.to_json(), parse_float=lambda text: round(float(text), 10))
    return {name: found[name] for name in ("task", "rows", "metrics", "groups")}


def flat(**more):
    return figures(ff.evaluate(MASKS.ravel(), GUESS.ravel(), **{"cluster": IMAGE, **FEW, **more}))


@pytest.mark.parametrize(
    ("truth", "outputs"),
    [
        (MASKS, {"y_pred": GUESS}),
        (MASKS, {"y_proba": PROBA}),
        (MASKS, {"y_proba": np.moveaxis(PROBA, -1, 1)}),
        (MASKS, {"y_proba": np.moveaxis(PROBA, -1, 2), "class_axis": 2}),
        (MASKS[:, None], {"y_proba": np.moveaxis(PROBA, -1, 1)}),
        (np.eye(3)[MASKS], {"y_proba": PROBA}),
        (MASKS.reshape(6, 20), {"y_proba": PROBA.reshape(6, 20, 3)}),
        (MASKS.reshape(6, 20).tolist(), {"y_pred": GUESS.reshape(6, 20).tolist(), "task": "multiclass"}),
        (pd.Series(list(MASKS.reshape(6, 20))), {"y_pred": list(GUESS.reshape(6, 20)), "task": "multiclass"}),
        ([*MASKS[:5], MASKS[5].T], {"y_proba": [*PROBA[:5], PROBA[5].swapaxes(0, 1)]}),
    ],
)
def test_every_shape_gives_the_flat_result(truth, outputs):
    assert figures(ff.evaluate(truth, **outputs, **FEW)) == flat()


def test_weights_segments_and_clusters_may_be_by_image_or_by_pixel():
    weights, site = RANDOM.uniform(1, 2, MASKS.shape), ["a", "b"] * 3
    found = ff.evaluate(MASKS, GUESS, sample_weight=weights, by=site, cluster=[0, 0, 1, 2, 3, 4], **FEW)
    assert figures(found) == flat(sample_weight=weights.ravel(), by=np.repeat(site, 20), cluster=(IMAGE - 1).clip(0))
    found = ff.evaluate(MASKS, GUESS, sample_weight=weights[:, 0, 0], by=weights > 1.5, **FEW)
    assert figures(found) == flat(sample_weight=weights[:, 0, 0].repeat(20), by=weights.ravel() > 1.5)


def test_ragged_tags_and_ignored_padding():
    truth, guess = [["O", "B"], [], ["B", "I", "O"]], [["O", "O"], [], ["B", "I", "O"]]
    assert ff.accuracy(truth, guess, task="multiclass") == 4 / 5
    report = ff.evaluate([[0, 1, -100], [1, 2, 0]], [[0, 0, 2], [1, 2, 0]], ignore=-100)
    assert report["accuracy"].value == 4 / 5


@pytest.mark.parametrize(
    ("truth", "outputs", "message"),
    [
        (MASKS[:, 0, :3], {"y_proba": PROBA[:, 0, :3]}, "class_axis=1 or class_axis=-1"),
        (MASKS > 0, {"y_score": PROBA[..., 1]}, "task='binary'"),
        (MASKS, {"y_pred": GUESS[:, :3]}, r"has shape \(6, 3, 5\), but the truth has \(6, 4, 5\)"),
        ([[0, 1], [2]], {"y_pred": [[0], [1, 2]], "task": "multiclass"}, "An item of y_pred"),
        (MASKS, {"y_score": np.where(IMAGE.reshape(6, 4, 5, 1) == 2, np.nan, PROBA)}, r"position \[2, 0, 0\]"),
        (MASKS, {"y_pred": GUESS, "task": "binary"}, "a third class"),
        ([0, 1], {"y_pred": [0, 1], "task": "multilabel"}, "one label a row"),
    ],
)
def test_shapes_with_two_readings_or_none_are_refused(truth, outputs, message):
    with pytest.raises(ff.InputError, match=message):
        ff.evaluate(truth, **outputs)


def test_each_image_of_each_batch_and_accumulator_is_its_own_cluster(tmp_path):
    first, second = ff.Accumulator(**FEW), ff.Accumulator(**FEW)
    for total, images in ((first, slice(2)), (first, slice(2, 4)), (second, slice(4, 5))):
        total.update(MASKS[images], GUESS[images])
    second.save(tmp_path / "second.ffstate")
    merged = pickle.loads(pickle.dumps(first)).merge(ff.Accumulator.load(tmp_path / "second.ffstate"))
    merged.update(MASKS[5:], GUESS[5:])
    assert figures(merged.report()) == flat()
    with pytest.raises(ff.InputError, match="Only some batches"):
        merged.update(MASKS, GUESS, cluster=range(6))


def test_earlier_batches_settle_a_length_that_equals_the_number_of_classes():
    total = ff.Accumulator()
    for tokens in (slice(2), slice(2, 5)):
        total.update(MASKS[:, 0, tokens], y_proba=PROBA[:, 0, tokens])
    assert total.report()["accuracy"].value == (MASKS == GUESS)[:, 0].mean()


def test_sparse_labels_stay_sparse_in_an_accumulator_and_its_file(tmp_path):
    truth, guess = (sparse.random_array((300, 2000), density=0.002, rng=seed).astype(bool).tocsr() for seed in (1, 2))
    guess, total = guess + truth[::-1] + truth.multiply(np.arange(2000) % 2).astype(bool), ff.Accumulator()
    for rows in (slice(100), slice(100, 299)):
        total.update(truth[rows], guess[rows])
    total.update(truth[299:].toarray(), guess[299:].toarray())
    total.save(path := tmp_path / "tags.ffstate")
    assert max(total.nbytes, path.stat().st_size) < 60_000
    found = ff.Accumulator.load(path).report(metrics="f1_micro")["f1_micro"].value
    assert found == 2 * truth.multiply(guess).sum() / (truth.sum() + guess.sum())


def test_tensors_serve_as_options():
    torch = pytest.importorskip("torch")
    truth, scores = torch.tensor([3, 3, 7, 7]), torch.tensor([0.1, 0.3, 0.2, 0.9])
    options = {"pos_label": truth[2], "labels": truth.unique(), "threshold": scores[1]}
    total = ff.Accumulator(**options)
    total.update(truth, y_score=scores)
    for report in (total.report(), ff.evaluate(truth, y_score=scores, **options)):
        assert (report.positive, report.confusion.tolist()) == (7, [[1, 1], [1, 1]])
    assert ff.roc_auc(truth, scores, pos_label=truth[2], labels=truth.unique()) == 0.75
