"""Every function and kind of input. From 1e5 rows up the aim is twice the fastest peer; below, no slower."""

import re
from functools import cache, partial
from itertools import product

import numpy as np
import pandas as pd
import peers
import polars as pl
import polars_ds as pds
import rapidstats
import sklearn.calibration
import sklearn.metrics as sk
import torch
import torchmetrics
from calls import CALLS
from features import FEATURES
from interfaces import INTERFACES
from MLstatkit import Delong_test
from samples import Sample
from timing import Case

import fourfold as ff
import fourfold.sklearn
from fourfold.metrics.catalogue import CATALOGUE

tm = torchmetrics.functional.classification
# Jobs with a column a class, or slow peers alone, stop at these sizes.
_MOST_ROWS_WITH_CLASSES, _MOST_ROWS_FOR_SLOW_PEERS = 10**6, 10**6


def sweep_cases(parts, sizes, pattern, seed):
    """The cases of the named `PARTS`. Features whose names do not match `pattern` are not even set up."""
    for part, size in product(parts, sizes):
        for rows, name, ours, others, *tolerance in PARTS[part](size, pattern, seed):
            read = partial(_one_pass, getattr(ours, "args", ())) if part == "basics" else None
            yield Case(
                name, rows, ours, others, 2 if rows >= 1e5 else 1, *tolerance or [1e-6], one_pass=read, part=part
            )


def _basics(size, _, seed):
    sample = Sample(size, seed=seed)
    for family in (
        _count_functions,
        _score_functions,
        _score_shapes,
        _containers,
        _classes,
        _jobs,
        _drop_in,
        _commands,
    ):
        for name, ours, *rest in family(sample):
            yield getattr(ours, "rows", size), name, ours, *rest


def _features(size, pattern, seed):
    for feature, make, fewest, most, letters in FEATURES:
        job_of = cache(lambda rows, make=make: make(Sample(rows, seed=seed)))
        for name, interface in map(INTERFACES.get, letters):
            # To keep the sweep short, only functions, `evaluate` and commands go beyond 1e6 rows. Below that, a
            # command's time is that of its imports, so one size is enough.
            is_command = name.startswith("`fourfold")
            rows = int(min(size, most, size if is_command or name in ("function", "`evaluate`") else 1e6))
            is_wanted = _fits(size, fewest, most) and not (is_command and 1000 != rows < 1e6)
            if is_wanted and re.search(pattern, name := f"{feature}: {name}"):
                yield rows, name, *interface(job_of(rows)), job_of(rows).tolerance


def _calls(size, _, seed):
    for family, fewest, most in CALLS:
        if _fits(size, fewest, most):
            for case in family(Sample(rows := int(min(size, most)), seed=seed)):
                yield rows, *case


def _fits(size, fewest, most):
    """Whether a job runs at this size. One that stops at 1e6 rows runs there in place of any larger size."""
    return fewest <= size and (size <= most or most >= 1e6)


PARTS = {"basics": _basics, "features": _features, "calls": _calls}


def _one_pass(inputs):
    return [each.max() for each in inputs if isinstance(each, np.ndarray) and each.dtype.kind in "bif"]


def _sized(call, rows):
    call.rows = rows
    return call


def _count_functions(sample):
    fields = {
        "accuracy": "acc",
        "recall": "tpr",
        "specificity": "tnr",
        "f1": "fbeta",
        "youden": "informedness",
        "jaccard": "threat_score",
        "fowlkes_mallows": "folkes_mallows_index",
        "positive_likelihood_ratio": "plr",
        "negative_likelihood_ratio": "nlr",
        "diagnostic_odds_ratio": "dor",
        "flag_rate": "ppr",
        "subset_accuracy": "acc",
    }
    tensors = torch.from_numpy(sample.predicted), torch.from_numpy(sample.truth)
    for name, metric in CATALOGUE.items():
        if metric.needs != "labels":
            continue

        def table(field=fields.get(name, name)):  # noqa: B008
            # Its table gives the rest for nothing, so it stands for a metric that it lacks.
            return getattr(rapidstats.metrics.confusion_matrix(sample.flags, sample.flagged), field, np.nan)

        others = {"rapidstats": table}
        if hasattr(tm, f"binary_{name}"):
            others["torchmetrics"] = partial(getattr(tm, f"binary_{name}"), *tensors)
        yield (
            f"`{name}`",
            partial(getattr(ff, name), sample.truth, sample.predicted),
            others,
            None if np.isnan(table()) else 1e-6,
        )
    others = {"rapidstats": partial(rapidstats.metrics.confusion_matrix, sample.flags, sample.flagged)}
    others["torchmetrics"] = partial(tm.binary_confusion_matrix, *tensors)
    yield "`confusion_matrix`", partial(ff.confusion_matrix, sample.truth, sample.predicted), others, None


def _score_functions(sample):
    truth, flags, scores = sample.truth, sample.flags, sample.scores
    frame, tensors = (
        pl.DataFrame({"y": truth.astype(np.uint32), "s": scores}),
        (torch.tensor(scores), torch.tensor(truth)),
    )
    auc, curve = (
        peers.ranking("roc_auc", flags, scores),
        {"polars-ds": lambda: frame.select(pds.query_tpr_fpr("y", "s"))},
    )
    curve["torchmetrics"] = partial(tm.binary_roc, *tensors)
    agreeing = {
        "roc_auc": auc,
        "roc_auc_ovo": auc,
        "average_precision": peers.ranking("average_precision", flags, scores),
        "ks": {"rapidstats": partial(rapidstats.metrics.max_ks, flags, scores)},
        "partial_auc_mcclish": {"scors": partial(peers.scors.roc_auc, flags, scores, max_fpr=0.1)},
        "brier": {"rapidstats": partial(rapidstats.metrics.brier_loss, flags, scores)},
        "log_loss": {"polars-ds": lambda: frame.select(pds.query_log_loss("y", "s")).item()},
    }
    for name, others in agreeing.items():
        yield f"`{name}`", partial(getattr(ff, name), truth, scores), others
    # No peer has these as such; each would start from the peer's curve.
    from_curve = (
        "gini equal_error_rate partial_auc partial_auc_recall partial_auc_recall_mcclish recall_at_fpr "
        "recall_at_precision precision_at_recall precision_at_k roc_curve pr_curve det_curve gain_curve lift_curve "
        "roc_hull cost_curve decision_curve"
    )
    for name in from_curve.split():
        yield f"`{name}`", partial(getattr(ff, name), truth, scores), curve, None
    at_thresholds = {
        "rapidstats": partial(rapidstats.metrics.confusion_matrix_at_thresholds, flags, scores, metrics=["fbeta"])
    }
    yield "`metric_curve`", partial(ff.metric_curve, truth, scores, "f1"), at_thresholds, None
    yield "`choose_threshold`", partial(ff.choose_threshold, truth, scores, maximize="f1"), at_thresholds, None

    def their_calibration():
        sklearn.calibration.calibration_curve(truth, scores, n_bins=10)
        sklearn.isotonic.IsotonicRegression().fit(scores, truth)
        sklearn.linear_model.LogisticRegression(C=np.inf).fit(sample.margins[:, None], truth)

    yield "`calibration`", partial(ff.calibration, truth, scores), {"scikit-learn": their_calibration}, None


def _score_shapes(sample):
    order, rare, even = sample.scores.argsort(), Sample(sample.rows, 0.001), Sample(sample.rows, 0.5)
    shapes = {
        "float32": (sample.flags, sample.scores.astype(np.float32)),
        "margins": (sample.flags, sample.margins),
        "integer scores": (sample.flags, (sample.margins * 100 + 600).astype(np.int64)),
        "heavy ties": (sample.flags, sample.scores.round(1)),
        "sorted rows": (sample.flags[order], sample.scores[order]),
        "reversed rows": (sample.flags[order[::-1]], sample.scores[order[::-1]]),
        "0.1% positives": (rare.flags, rare.scores),
        "50% positives": (even.flags, even.scores),
        "weights": (sample.flags, sample.scores, sample.weights),
        "weights and integer scores": (sample.flags, (sample.margins * 100).astype(np.int64), sample.weights),
    }
    for shape, (flags, scores, *weights) in shapes.items():
        ours = partial(ff.roc_auc, flags, scores, sample_weight=weights[0] if weights else None)
        yield f"`roc_auc`, {shape}", ours, peers.ranking("roc_auc", flags, scores, *weights), 1e-4


def _containers(sample):
    forms = {"lists": np.ndarray.tolist, "pandas": pd.Series, "Polars": pl.Series}
    for name, form in forms.items():
        truth, scores, predicted = form(sample.truth), form(sample.scores), form(sample.predicted)
        others = {
            "rapidstats": partial(rapidstats.metrics.roc_auc, truth, scores),
            "scors": lambda truth=truth, scores=scores: peers.scors.roc_auc(
                np.asarray(truth, bool), np.asarray(scores)
            ),
        }
        yield f"`roc_auc`, {name}", partial(ff.roc_auc, truth, scores), others
        others = {"rapidstats": lambda a=truth, b=predicted: rapidstats.metrics.confusion_matrix(a, b).fbeta}
        yield f"`f1`, {name}", partial(ff.f1, truth, predicted), others
    rows = min(sample.rows, _MOST_ROWS_FOR_SLOW_PEERS)
    words = [np.array(["healthy", "sick"])[each[:rows]] for each in (sample.truth, sample.predicted)]
    forms = {
        "NumPy text": np.asarray,
        "lists of text": np.ndarray.tolist,
        "pandas text": pd.Series,
        "Polars text": pl.Series,
    }
    for name, form in {**forms, "categorical": partial(pd.Series, dtype="category")}.items():
        given = [form(each) for each in words]
        others = {"scikit-learn": partial(sk.f1_score, *given, pos_label="sick")}
        yield f"`f1`, {name}", _sized(partial(ff.f1, *given, pos_label="sick"), rows), others


def _classes(sample):
    for count in (10, 1000):
        if sample.rows >= 5 * count:
            truth, predicted = sample.classes(count)
            tensors = torch.from_numpy(predicted), torch.from_numpy(truth), count
            others = {"torchmetrics": partial(tm.multiclass_f1_score, *tensors)}
            yield f"`f1`, {count:,} classes", partial(ff.f1, truth, predicted, average="macro"), others, 1e-5
            others = {"torchmetrics": partial(tm.multiclass_matthews_corrcoef, *tensors)}
            yield f"`mcc`, {count:,} classes", partial(ff.mcc, truth, predicted), others, 1e-4
    rows = min(sample.rows, _MOST_ROWS_WITH_CLASSES)
    truth, proba = Sample(rows).probabilities(10)
    tensors = torch.from_numpy(proba), torch.from_numpy(truth), 10
    for name, others in {
        "roc_auc": peers.auc_by_class(truth, proba),
        "roc_auc_ovo": {"scikit-learn": partial(sk.roc_auc_score, truth, proba, multi_class="ovo")},
        "log_loss": {"scikit-learn": partial(sk.log_loss, truth, proba)},
        "top_k_accuracy": {"torchmetrics": partial(tm.multiclass_accuracy, *tensors, "micro", 2)},
    }.items():
        yield f"`{name}`, 10 classes", _sized(partial(getattr(ff, name), truth, proba), rows), others, 1e-5


def _jobs(sample):
    truth, flags, scores = sample.truth, sample.flags, sample.scores

    def their_report():
        rapidstats.metrics.confusion_matrix(flags, scores >= 0.5)
        for metric in (rapidstats.metrics.roc_auc, rapidstats.metrics.average_precision, rapidstats.metrics.brier_loss):
            metric(flags, scores)

    bare = {"rapidstats, no intervals": their_report}
    yield "`evaluate`", partial(ff.evaluate, truth, y_score=scores), bare, None
    yield (
        "`evaluate`, clusters",
        partial(ff.evaluate, truth, y_score=scores, cluster=sample.groups(sample.rows // 10)),
        bare,
        None,
    )
    yield "`check`", partial(ff.check, truth, y_score=scores, min={"roc_auc": 0.5, "f1": 0.5}), bare, None
    count = min(10_000, sample.rows // 50)
    segment = sample.groups(count)
    ours = partial(ff.evaluate, truth, y_score=scores, by=segment, metrics="roc_auc")
    yield "`evaluate`, AUC by segment", ours, peers.auc_by_segment(sample, segment), None
    small = Sample(min(sample.rows, _MOST_ROWS_FOR_SLOW_PEERS))
    ours = partial(ff.compare, small.truth, y_score={"old": small.scores, "new": small.rival}, metrics="roc_auc")
    others = {"MLstatkit": partial(Delong_test, small.truth, small.scores, small.rival)}
    yield "`compare`, AUC", _sized(ours, small.rows), others, None
    batches = [torch.from_numpy(each).split(1024) for each in (truth, scores)]

    def accumulate(total, update, finish):
        for pair in zip(*batches, strict=True):
            update(total, *pair)
        return finish(total)

    def ours():
        return accumulate(
            ff.Accumulator(metrics="auc"), lambda a, t, s: a.update(t, y_score=s), lambda a: a.report()["auc"].value
        )

    def theirs():
        return accumulate(
            torchmetrics.classification.BinaryAUROC(), lambda a, t, s: a.update(s, t), lambda a: a.compute()
        )

    yield "`Accumulator`", ours, {"torchmetrics": theirs}, 1e-5


def _drop_in(sample):
    sample = Sample(min(sample.rows, _MOST_ROWS_FOR_SLOW_PEERS))
    of_scores = (
        "average_precision_score brier_score_loss confusion_matrix_at_thresholds d2_brier_score d2_log_loss_score "
        "det_curve hinge_loss log_loss precision_recall_curve roc_auc_score roc_curve top_k_accuracy_score"
    )
    for name in fourfold.sklearn.__all__:
        if not hasattr(sk, name):
            continue
        given = (np.sort(sample.scores), sample.rival) if name == "auc" else (sample.truth, sample.predicted)
        given = (sample.truth, sample.scores) if name in of_scores.split() else given
        options = {"fbeta_score": {"beta": 2}, "top_k_accuracy_score": {"k": 1}}.get(name, {})
        ours, theirs = (partial(getattr(module, name), *given, **options) for module in (fourfold.sklearn, sk))
        tolerance = 1e-9 if isinstance(ours(), float) else None  # the tests compare the other return types
        yield f"`sklearn.{name}`", _sized(ours, sample.rows), {"scikit-learn": theirs}, tolerance


def _commands(sample):
    one, two = sample.file("csv"), sample.file("parquet", rival=True)
    script = peers.pandas_script if sample.rows <= 1e5 else peers.polars_script
    # At 1e7 rows the paired test would take the peer half a minute, so there it only measures both models.
    pair = peers.delong_script(two) if sample.rows <= 1e5 else peers.polars_script(two, ("score", "rival"))
    for name, words, others in (
        ("report", [one], script(one)),
        ("check", [one, "--min", "roc_auc=0.5"], script(one)),
        ("compare", [two, "--score", "score", "rival"], pair),
    ):
        yield f"`fourfold {name}`", peers.our_command(name, *words), others
