"""The headline targets. A target below 1x bounds our time by a multiple of another call's."""

from functools import partial

import numpy as np
import peers
import rapidstats
import sklearn.metrics as sk
import torch
import torchmetrics
from MLstatkit import Delong_test
from samples import Sample
from timing import Case, Process

import fourfold as ff
import fourfold.sklearn


def headline_cases():
    small, medium, million, large = (Sample(10**power) for power in (3, 5, 6, 7))
    yield from _rankings(small, medium, large)
    yield from _labels(million, large)
    yield from _many_rankings(million)
    yield from _inference(medium, million)
    yield from _beside_our_own_auc(large)
    yield from _drop_in(million)
    yield _batches()
    for sample, suffix, script, target in (
        (small, "csv", peers.pandas_script, 3),
        (large, "csv", peers.polars_script, 2),
        (large, "parquet", peers.polars_script, 2),
    ):
        path = sample.file(suffix)
        yield Case(f"`fourfold report`, {suffix}", sample.rows, peers.our_command("report", path), script(path), target)
    imports = [Process("-c", f"import {name}", read=str) for name in ("fourfold", "numpy")]
    yield Case("`import fourfold`", 0, imports[0], {"numpy": imports[1]}, 2 / 3, None)


def _rankings(small, medium, large):
    for name, kind, sample, scores, weights, target in (
        ("roc_auc", "probabilities", large, large.scores, None, 10),
        ("roc_auc", "margins of both signs", large, large.margins, None, 8),
        ("roc_auc", "float32", large, large.scores.astype(np.float32), None, 8),
        ("roc_auc", "heavy ties", large, large.scores.round(2), None, 8),
        ("roc_auc", "weighted", large, large.scores, large.weights, 4),
        ("roc_auc", "probabilities", medium, medium.scores, None, 4),
        ("roc_auc", "probabilities", small, small.scores, None, 1),
        ("average_precision", "probabilities", large, large.scores, None, 8),
    ):
        ours = partial(getattr(ff, name), sample.truth, scores, sample_weight=weights)
        yield Case(
            f"`{name}`, {kind}", sample.rows, ours, peers.ranking(name, sample.flags, scores, weights), target, 1e-7
        )


def _labels(million, large):
    ours = partial(ff.f1, large.truth, large.predicted)
    from_booleans = {"rapidstats": lambda: rapidstats.metrics.confusion_matrix(large.flags, large.flagged).fbeta}
    yield Case("`f1`, int64 labels", large.rows, ours, from_booleans, 3)
    yield Case(
        "`f1`, int64 labels", large.rows, ours, {"scikit-learn": partial(sk.f1_score, large.truth, large.predicted)}, 50
    )
    truth, predicted = million.classes(10)
    tensors = torch.from_numpy(predicted), torch.from_numpy(truth)
    unchecked = partial(torchmetrics.functional.classification.multiclass_f1_score, *tensors, 10, validate_args=False)
    ours = partial(ff.f1, truth, predicted, average="macro")
    yield Case("`f1`, macro over 10 classes", million.rows, ours, {"torchmetrics, unchecked": unchecked}, 1, 1e-6)


def _many_rankings(sample):
    truth, proba = sample.probabilities(10)
    yield Case(
        "`roc_auc`, 10 classes", sample.rows, partial(ff.roc_auc, truth, proba), peers.auc_by_class(truth, proba), 5
    )
    segment = sample.groups(1000)

    def by_segment():
        report = ff.evaluate(sample.truth, y_score=sample.scores, by=segment, metrics="roc_auc")
        return np.mean([group["roc_auc"].value for group in report.groups])

    yield Case(
        "AUC in 1,000 segments, with intervals", sample.rows, by_segment, peers.auc_by_segment(sample, segment), 10
    )


def _inference(medium, million):
    models = {"old": million.scores, "new": million.rival}

    def delong():
        return ff.compare(million.truth, y_score=models, metrics="roc_auc", interval="delong").difference("auc").value

    def their_delong():
        return np.diff(Delong_test(million.truth, *models.values(), return_ci=False)[2:])[0]

    yield Case("paired DeLong", million.rows, delong, {"MLstatkit": their_delong}, 20)
    samplers = {
        "multinomial": rapidstats.Bootstrap(1000, seed=0),
        "Poisson": rapidstats.Bootstrap(1000, sampling_method="poisson", seed=0, chunksize=100),  # else it crashes
    }
    for name, outputs, theirs, target in (
        ("roc_auc", {"y_score": medium.scores}, lambda each: each.roc_auc(medium.flags, medium.scores)[0], 15),
        (
            "f1",
            {"y_pred": medium.predicted},
            lambda each: each.confusion_matrix(medium.flags, medium.flagged).fbeta[0],
            50,
        ),
    ):

        def ours(name=name, outputs=outputs):
            return ff.evaluate(medium.truth, **outputs, metrics=name, interval="bootstrap", resamples=1000)[name].low

        others = {f"rapidstats, {how}": partial(theirs, each) for how, each in samplers.items()}
        yield Case(f"1,000 bootstrap replicates of `{name}`", medium.rows, ours, others, target, 1e-3)


def _beside_our_own_auc(sample):
    auc = {"our `roc_auc`": partial(ff.roc_auc, sample.truth, sample.scores)}
    evaluate = partial(ff.evaluate, sample.truth, y_score=sample.scores)
    for name, ours, times in (
        ("`evaluate`, everything with intervals", evaluate, 4),
        ("`choose_threshold`", partial(ff.choose_threshold, sample.truth, sample.scores, maximize="f1"), 2),
        ("`evaluate`, chosen threshold and `expected`", partial(evaluate, maximize="f1"), 5),
    ):
        yield Case(name, sample.rows, ours, auc, 1 / times, None)


def _drop_in(sample):
    truth, predicted = (np.array(["healthy", "sick"])[each] for each in (sample.truth, sample.predicted))
    for name, call, target in (
        ("`sklearn.f1_score`, text labels", lambda module: module.f1_score(truth, predicted, pos_label="sick"), 15),
        ("`sklearn.roc_curve`", lambda module: module.roc_curve(sample.truth, sample.scores)[1].sum(), 5),
    ):
        yield Case(
            name, sample.rows, partial(call, fourfold.sklearn), {"scikit-learn": partial(call, sk)}, target, 1e-6
        )


def _batches(count=20_000, size=32):
    sample = Sample(count * size)
    truth, scores = (torch.from_numpy(each).split(size) for each in (sample.truth, sample.scores.astype(np.float32)))

    def ours():
        total = ff.Accumulator()
        for own, given in zip(truth, scores, strict=True):
            total.update(own, y_score=given)
        return total.report(metrics="roc_auc", interval="none")["roc_auc"].value

    def theirs():
        total = torchmetrics.classification.BinaryAUROC()
        for own, given in zip(truth, scores, strict=True):
            total.update(given, own)
        return total.compute()

    return Case(f"`Accumulator`, batches of {size}", sample.rows, ours, {"torchmetrics": theirs}, 2, 1e-5)
