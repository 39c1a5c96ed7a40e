"""The input forms and options, each as a job with its peers. `FEATURES` says through which interfaces it is timed."""

from functools import partial
from itertools import chain

import numpy as np
import peers
import polars as pl
import polars_ds as pds
import scripts
import sklearn.metrics as sk
import statsmodels.api as sm
import torch
from interfaces import Job
from scipy.special import logit
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import MultiLabelBinarizer
from statsmodels.stats.proportion import proportion_confint
from torch.nn import functional as losses
from torchmetrics import classification as tm
from torchmetrics.functional import classification as tmf

_CLASSES, _TAGS = 12, np.array(["O", "B-PER", "I-PER", "B-ORG", "I-ORG", "B-LOC", "I-LOC"])
_ANSWERS = np.array(["yes", "no", "maybe", "unsure"])


def _torchmetrics(function, *arguments, **options):
    return {"torchmetrics": partial(function, *arguments, **options)}


def _logits(sample, shape, classes, axis=-1, ignored=None):
    """A truth of this shape, in which 5% are ignored, and float32 logits with the classes along `axis`."""
    truth = sample.random.integers(classes, size=shape)
    logits = sample.random.standard_normal((*shape, classes), np.float32)
    np.put_along_axis(logits, truth[..., None], np.take_along_axis(logits, truth[..., None], -1) + 2, -1)
    if ignored is not None:
        truth[sample.random.random(shape) < 0.05] = ignored
    return torch.from_numpy(truth), torch.from_numpy(logits).movedim(-1, axis).contiguous()


def binary_auc(sample):
    columns = {"y_true": sample.flags, "y_logits": sample.margins}
    return Job("roc_auc", columns, {}, peers.ranking("roc_auc", *columns.values()), scripts.auc_of_logits)


def binary_loss(sample):
    truth, logits = torch.from_numpy(sample.truth), torch.from_numpy(sample.margins)
    theirs = {"PyTorch": partial(losses.binary_cross_entropy_with_logits, logits, truth.double())}
    return Job("log_loss", {"y_true": truth, "y_logits": logits}, {}, theirs)


def binary_f1(sample):
    truth, logits = torch.from_numpy(np.where(sample.groups(10), sample.truth, -100)), torch.from_numpy(sample.margins)
    theirs = _torchmetrics(tmf.binary_f1_score, logits, truth, ignore_index=-100)
    stateful = partial(tm.BinaryF1Score, ignore_index=-100)
    return Job("f1", {"y_true": truth, "y_logits": logits}, {"ignore": -100}, theirs, stateful=stateful)


def class_loss(sample):
    truth, logits = _logits(sample, (sample.rows,), _CLASSES)
    theirs = {"PyTorch": partial(losses.cross_entropy, logits, truth)}
    return Job("log_loss", {"y_true": truth, "y_logits": logits}, {}, theirs)


def class_auc(sample):
    truth, logits = _logits(sample, (sample.rows,), _CLASSES)
    theirs = {"PyTorch + scors": lambda: peers.auc_by_class(truth.numpy(), logits.softmax(1).numpy())["scors"]()}
    stateful = partial(tm.MulticlassAUROC, _CLASSES)
    return Job("roc_auc", {"y_true": truth, "y_logits": logits}, {}, theirs, stateful=stateful)


def class_f1(sample):
    truth, logits = _logits(sample, (sample.rows,), _CLASSES)
    theirs, stateful = _torchmetrics(tmf.multiclass_f1_score, logits, truth, _CLASSES), tm.MulticlassF1Score
    return Job("f1_macro", {"y_true": truth, "y_logits": logits}, {}, theirs, stateful=partial(stateful, _CLASSES))


def tokens(sample):
    truth, logits = _logits(sample, (sample.rows // 50, 50), len(_TAGS), ignored=-100)
    theirs = _torchmetrics(
        tmf.multiclass_f1_score, logits.flatten(0, 1), truth.flatten(), len(_TAGS), ignore_index=-100
    )
    return Job("f1_macro", {"y_true": truth, "y_logits": logits}, {"ignore": -100}, theirs)


def sentences(sample):
    cuts = np.unique(sample.groups(sample.rows)[: sample.rows // 20] + 1)[:-1]
    truth, said = ([part.tolist() for part in np.split(_TAGS[each], cuts)] for each in sample.classes(len(_TAGS)))

    def flattened():
        return scripts.macro_f1(pl.DataFrame({"y_true": list(chain(*truth)), "y_pred": list(chain(*said))}))

    return Job("f1_macro", {"y_true": truth, "y_pred": said}, {"task": "multiclass"}, {"Polars script": flattened})


def masks(sample, shape=None, classes=19):
    side = min(250, int(sample.rows**0.5 / 2))
    truth, logits = _logits(sample, shape or (round(sample.rows / side**2), side, side), classes, 1, ignored=255)
    theirs = _torchmetrics(tmf.multiclass_jaccard_index, logits, truth, classes, ignore_index=255)
    stateful = partial(tm.MulticlassJaccardIndex, classes, ignore_index=255)
    options = {"ignore": 255, "class_axis": 1}
    return Job("iou_macro", {"y_true": truth, "y_logits": logits}, options, theirs, stateful=stateful)


def label_masks(sample):
    job = masks(sample, classes=8)
    truth, said = job.truth, job.outputs.argmax(1)
    theirs = _torchmetrics(tmf.multiclass_jaccard_index, said, truth, 8, ignore_index=255)
    return Job("iou_macro", {"y_true": truth, "y_pred": said}, {"ignore": 255}, theirs)


def lists_in_cells(sample):
    truth, proba = sample.probabilities(4)
    cells = pl.Series(proba).arr.to_list()
    theirs = {"scikit-learn": lambda: sk.log_loss(truth, cells.list.to_array(4).to_numpy())}
    return Job("log_loss", {"y_true": truth, "y_proba": cells}, {}, theirs)


def confidences(sample):
    said, confidence = sample.flagged, np.maximum(sample.scores, 1 - sample.scores)
    theirs = {"NumPy + scors": lambda: peers.scors.roc_auc(sample.flags, np.where(said, confidence, 1 - confidence))}
    columns = {"y_true": sample.flags, "y_pred": said, "y_confidence": confidence}
    return Job("roc_auc", columns, {}, theirs, scripts.auc_of_confidences)


def distances(sample):
    distance = np.exp(-sample.margins)
    theirs = {"scors": lambda: peers.scors.roc_auc(sample.flags, -distance)}
    columns = {"y_true": sample.flags, "y_score": distance}
    return Job("roc_auc", columns, {"lower_is_positive": True}, theirs, scripts.auc_of_distances)


def _answers(sample, spellings):
    truth, said = sample.classes(3)
    odd = np.array(spellings)[sample.groups(len(spellings))]
    return {"y_true": pl.Series(_ANSWERS[truth]), "y_pred": pl.Series(np.where(sample.groups(10), _ANSWERS[said], odd))}


def abstentions(sample):
    return Job("f1_macro", _answers(sample, ["unsure"]), {"abstain": "unsure"}, script=scripts.macro_f1)


def spellings(sample):
    columns = _answers(sample, list(scripts.SPELLINGS))
    return Job("accuracy", columns, {"recode": scripts.SPELLINGS}, script=scripts.recoded_accuracy)


def pipeline_scores(sample):
    truth, proba = sample.probabilities(3)
    names = sorted(_ANSWERS[:3].tolist())
    truth = [names[each] for each in truth]
    results = [
        [{"label": names[at], "score": row[at]} for at in order]
        for row, order in zip(proba.tolist(), (-proba).argsort().tolist(), strict=True)
    ]

    def glued():
        return sk.log_loss(
            truth, [[each["score"] for each in sorted(row, key=lambda each: each["label"])] for row in results]
        )

    def picked():
        return -np.log(
            [each["score"] for own, row in zip(truth, results, strict=True) for each in row if each["label"] == own]
        ).mean()

    return Job("log_loss", {"y_true": truth, "y_proba": results}, {}, {"scikit-learn": glued, "NumPy script": picked})


def pipeline_answers(sample):
    truth, said = (_ANSWERS[each].tolist() for each in sample.classes(3))
    results = [
        {"label": label, "score": score} for label, score in zip(said, (0.5 + sample.scores / 2).tolist(), strict=True)
    ]

    def glued():
        return scripts.macro_f1(pl.DataFrame({"y_true": truth, "y_pred": [each["label"] for each in results]}))

    return Job("f1_macro", {"y_true": truth, "y_pred": results}, {}, {"Polars script": glued})


def _tags(sample):
    """Two columns of one to three tags among 30."""
    codes = [sample.random.zipf(1.5, (sample.rows, 3)) % 30 for _ in range(2)]
    codes[1] = np.where(sample.random.random(codes[0].shape) < 0.7, *codes)
    return [pl.Series(each).cast(pl.List(pl.String)).list.unique().list.eval("tag" + pl.element()) for each in codes]


def tag_sets(sample):
    truth, said = (list(map(set, each.to_list())) for each in _tags(sample))

    def binarized():
        binarizer = MultiLabelBinarizer(sparse_output=True).fit(truth + said)
        return sk.f1_score(binarizer.transform(truth), binarizer.transform(said), average="micro")

    return Job("f1_micro", {"y_true": truth, "y_pred": said}, {}, {"scikit-learn": binarized})


def tag_text(sample):
    columns = dict(zip(("y_true", "y_pred"), (each.list.join("|") for each in _tags(sample)), strict=True))
    return Job("f1_micro", columns, {"label_separator": "|"}, script=scripts.micro_f1_of_tags)


def folds(sample, folds=5, repeats=1):
    group = sample.random.permutation(np.arange(sample.rows) % (folds * repeats))
    columns = {"y_true": sample.flags, "y_score": sample.scores, "fold": group % folds}
    columns |= {"repeat": group // folds} if repeats > 1 else {}
    frame = pl.DataFrame({"y": sample.truth.astype(np.uint32), "s": sample.scores, "g": group})

    def looped(auc):
        parts = np.split(group.astype(np.uint8).argsort(kind="stable"), np.bincount(group).cumsum()[:-1])
        return np.mean([auc(sample.flags[part], sample.scores[part]) for part in parts])

    theirs = {
        "NumPy + scors": partial(looped, peers.scors.roc_auc),
        "NumPy + rapidstats": partial(looped, peers.rapidstats.metrics.roc_auc),
        "polars-ds": lambda: frame.group_by("g").agg(auc=pds.query_roc_auc("y", "s"))["auc"].mean(),
    }
    # With 20 rows a fold, some fold lacks a class, and we pool the folds.
    tolerance = 1e-5 if sample.rows > 50 * folds * repeats else None
    return Job("roc_auc", columns, {}, theirs, scripts.mean_auc, tolerance=tolerance)


def within(sample, size=20, decimals=None):
    scores = sample.scores if decimals is None else sample.scores.round(decimals)
    columns = {"y_true": sample.flags, "y_score": scores, "within": sample.groups(sample.rows // size)}
    return Job("roc_auc", columns, script=scripts.mean_auc)


def _gaps(sample, by, script, **options):
    def gap(report):
        return np.ptp([group["recall"].value for group in report.groups if group["recall"].value >= 0])

    columns, gate = {"y_true": sample.flags, "y_pred": sample.flagged, "by": by}, {"max_gap": {"recall": 0.99}}
    return Job(
        "recall", columns, options, {}, script, read=gap, gate=gate, tolerance=0.01 if sample.rows > 1e4 else None
    )


def gaps(sample, count=4):
    return _gaps(sample, sample.groups(count), scripts.recall_gap)


def months(sample):
    return _gaps(sample, np.datetime64("2024-01-01") + sample.groups(730), scripts.recall_gap_by_month, bins="month")


def quintiles(sample):
    return _gaps(sample, sample.random.gamma(9, 5, sample.rows), scripts.recall_gap_by_quintile, bins=5)


def grades(sample):
    def wilson():
        right = np.count_nonzero(sample.flags)
        return proportion_confint(right, sample.rows, method="wilson") and right / sample.rows

    return Job("accuracy", {"y_true": None, "correct": sample.flags}, {}, {"statsmodels": wilson})


def calibration(metric, sample):
    y, p = sample.truth, sample.scores

    def slope():
        return LogisticRegression(C=np.inf, solver="newton-cholesky", tol=1e-8).fit(logit(p)[:, None], y).coef_[0, 0]

    def intercept():
        return sm.Logit(y, np.ones(len(y)), offset=logit(p)).fit(disp=0).params[0]

    def ici():
        return abs(sm.nonparametric.lowess(y, p, it=0, delta=0.01 * np.ptp(p), return_sorted=False) - p).mean()

    def benefit():
        flagged = p >= 0.5
        return (2 * np.count_nonzero(flagged & sample.flags) - np.count_nonzero(flagged)) / len(y)

    def skill():
        return 1 - peers.rapidstats.metrics.brier_loss(sample.flags, p) / (y.mean() * (1 - y.mean()))

    theirs, tolerance = {
        "calibration_slope": ({"scikit-learn": slope}, 1e-4),
        "calibration_in_the_large": ({"statsmodels": intercept}, 1e-4),
        "ici": ({"statsmodels": ici}, 1e-3),
        # Ours takes the noise out, so the two differ.
        "ece": (_torchmetrics(tmf.binary_calibration_error, torch.from_numpy(p), torch.from_numpy(y), 10), None),
        "oe_ratio": ({"NumPy script": lambda: y.sum() / p.sum()}, 1e-6),
        "scaled_brier": ({"rapidstats": skill, "NumPy script": lambda: 1 - np.mean((y - p) ** 2) / y.var()}, 1e-6),
        "net_benefit": ({"NumPy script": benefit}, 1e-6),
    }[metric]
    return Job(metric, {"y_true": y, "y_score": p}, {}, theirs, tolerance=tolerance)


_CALIBRATION = "calibration_slope calibration_in_the_large ici ece oe_ratio scaled_brier net_benefit"
# The name, the job, the fewest and the most rows, and the letters of `INTERFACES`.
FEATURES = (
    ("AUC of logits", binary_auc, 0, 1e7, "fecaR"),
    ("log loss of logits", binary_loss, 0, 1e7, "fe"),
    ("F1 of logits, some ignored", binary_f1, 0, 1e7, "feat"),
    ("log loss of logits, 12 classes", class_loss, 0, 1e6, "fe"),
    ("AUC of logits, 12 classes", class_auc, 1e3, 1e6, "fet"),
    ("F1 of logits, 12 classes", class_f1, 1e3, 1e6, "fealT"),
    ("F1 of token logits", tokens, 0, 1e6, "fecl"),
    ("F1 of lists of tokens", sentences, 0, 1e6, "fea"),
    ("mIoU of masks", masks, 1e3, 1e6, "feclT"),
    ("mIoU of masks of labels", label_masks, 1e3, 1e6, "fe"),
    ("log loss of a Polars column of lists", lists_in_cells, 0, 1e6, "fe"),
    ("AUC of `y_confidence`", confidences, 0, 1e7, "eaR"),
    ("AUC with `lower_is_positive`", distances, 0, 1e7, "fecaR"),
    ("F1 with `abstain`", abstentions, 0, 1e6, "feckaR"),
    ("accuracy with `recode`", spellings, 0, 1e6, "feaR"),
    ("accuracy of `correct`", grades, 0, 1e7, "e"),
    ("log loss of a pipeline's scores", pipeline_scores, 0, 1e5, "fea"),
    ("F1 of a pipeline's answers", pipeline_answers, 0, 1e5, "ea"),
    ("F1 of sets of tags", tag_sets, 0, 1e5, "feca"),
    ("F1 with `label_separator`", tag_text, 0, 1e6, "feaR"),
    ("AUC over 5 folds", folds, 0, 1e7, "eckaR"),
    ("AUC over 10 repeats of 10 folds", partial(folds, folds=10, repeats=10), 1e3, 1e6, "ec"),
    ("AUC within groups of 20", within, 0, 1e7, "fecaR"),
    ("recall gap, 4 segments", gaps, 0, 1e7, "ekcaK"),
    ("recall gap, 1,000 segments", partial(gaps, count=1000), 1e5, 1e7, "ek"),
    ("recall gap by month", months, 0, 1e7, "eaR"),
    ("recall gap by quintile", quintiles, 0, 1e7, "eR"),
    *((f"`{name}`", partial(calibration, name), 0, 1e6, "fe") for name in _CALIBRATION.split()),
)
