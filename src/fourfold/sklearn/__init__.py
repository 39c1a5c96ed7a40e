"""scikit-learn's classification metrics, with its signatures and conventions, over fourfold's summaries.

>>> from fourfold.sklearn import f1_score
>>> f1_score([0, 1, 1, 1], [0, 1, 0, 0])
0.5
"""

from fourfold.sklearn.areas import auc, average_precision_score, roc_auc_score
from fourfold.sklearn.confusion import (
    balanced_accuracy_score,
    class_likelihood_ratios,
    cohen_kappa_score,
    confusion_matrix,
    matthews_corrcoef,
    multilabel_confusion_matrix,
)
from fourfold.sklearn.curves import confusion_matrix_at_thresholds, det_curve, precision_recall_curve, roc_curve
from fourfold.sklearn.margins import hinge_loss, top_k_accuracy_score
from fourfold.sklearn.mistakes import accuracy_score, hamming_loss, zero_one_loss
from fourfold.sklearn.probabilities import brier_score_loss, d2_brier_score, d2_log_loss_score, log_loss
from fourfold.sklearn.ratios import (
    f1_score,
    fbeta_score,
    jaccard_score,
    precision_recall_fscore_support,
    precision_score,
    recall_score,
)
from fourfold.sklearn.report import classification_report

__all__ = [
    "accuracy_score",
    "auc",
    "average_precision_score",
    "balanced_accuracy_score",
    "brier_score_loss",
    "class_likelihood_ratios",
    "classification_report",
    "cohen_kappa_score",
    "confusion_matrix",
    "confusion_matrix_at_thresholds",
    "d2_brier_score",
    "d2_log_loss_score",
    "det_curve",
    "f1_score",
    "fbeta_score",
    "hamming_loss",
    "hinge_loss",
    "jaccard_score",
    "log_loss",
    "matthews_corrcoef",
    "multilabel_confusion_matrix",
    "precision_recall_curve",
    "precision_recall_fscore_support",
    "precision_score",
    "recall_score",
    "roc_auc_score",
    "roc_curve",
    "top_k_accuracy_score",
    "zero_one_loss",
]
