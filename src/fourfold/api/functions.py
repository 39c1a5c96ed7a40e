"""Every catalogue metric as a plain function, each with its value on the rows in its docstring.

Those rows have tp 3, fp 2, fn 1 and tn 4.
"""

from math import log as _log
from math import sqrt as _sqrt

from fourfold.api import signatures as _types
from fourfold.api.plain import export as _export
from fourfold.api.plain import metric as metric

accuracy: _types.LabelMetric = _export("accuracy", 7 / 10)
baseline_accuracy: _types.LabelMetric = _export("baseline_accuracy", 6 / 10)
balanced_accuracy: _types.LabelMetric = _export("balanced_accuracy", 17 / 24)
precision: _types.LabelMetric = _export("precision", 3 / 5)
ppv = precision
recall: _types.LabelMetric = _export("recall", 3 / 4)
sensitivity = tpr = recall
specificity: _types.LabelMetric = _export("specificity", 4 / 6)
tnr = specificity
npv: _types.LabelMetric = _export("npv", 4 / 5)
fpr: _types.LabelMetric = _export("fpr", 2 / 6)
fnr: _types.LabelMetric = _export("fnr", 1 / 4)
fdr: _types.LabelMetric = _export("fdr", 2 / 5)
false_omission_rate: _types.LabelMetric = _export("false_omission_rate", 1 / 5)
prevalence: _types.LabelMetric = _export("prevalence", 4 / 10)
flag_rate: _types.LabelMetric = _export("flag_rate", 5 / 10)
jaccard: _types.LabelMetric = _export("jaccard", 3 / 6)
iou = jaccard
f1: _types.LabelMetric = _export("f1", 6 / 9)
dice = f1
fbeta: _types.FBetaMetric = _export("fbeta", 6 / 9)
pr_mean: _types.LabelMetric = _export("pr_mean", 27 / 40)
pr_min: _types.LabelMetric = _export("pr_min", 3 / 5)
fowlkes_mallows: _types.LabelMetric = _export("fowlkes_mallows", _sqrt(9 / 20))
g_mean: _types.LabelMetric = _export("g_mean", _sqrt(1 / 2))
youden: _types.LabelMetric = _export("youden", 5 / 12)
markedness: _types.LabelMetric = _export("markedness", 2 / 5)
mcc: _types.LabelMetric = _export("mcc", 10 / _sqrt(600))
kappa: _types.LabelMetric = _export("kappa", 2 / 5)
kappa_linear: _types.LabelMetric = _export("kappa_linear", 2 / 5)
kappa_quadratic: _types.LabelMetric = _export("kappa_quadratic", 2 / 5)
positive_likelihood_ratio: _types.LabelMetric = _export("positive_likelihood_ratio", 9 / 4)
negative_likelihood_ratio: _types.LabelMetric = _export("negative_likelihood_ratio", 3 / 8)
diagnostic_odds_ratio: _types.LabelMetric = _export("diagnostic_odds_ratio", 12 / 2)
lift: _types.LabelMetric = _export("lift", 3 / 2)
cost: _types.CostMetric = _export("cost", 3 / 10)
baseline_cost: _types.CostMetric = _export("baseline_cost", 4 / 10)
subset_accuracy: _types.LabelMetric = _export("subset_accuracy", 7 / 10)
hamming_loss: _types.LabelMetric = _export("hamming_loss", 3 / 10)
answer_rate: _types.LabelMetric = _export("answer_rate", 1.0)

roc_auc: _types.ScoreMetric = _export("roc_auc", 19.5 / 24)
auc = roc_auc
roc_auc_ovo: _types.ScoreMetric = _export("roc_auc_ovo", 19.5 / 24)
gini: _types.ScoreMetric = _export("gini", 15 / 24)
average_precision: _types.ScoreMetric = _export("average_precision", (1 + 1 + 3 / 5 + 4 / 7) / 4)
ks: _types.ScoreMetric = _export("ks", 1 / 2)
equal_error_rate: _types.ScoreMetric = _export("equal_error_rate", 3 / 10)
partial_auc: _types.MaxFprMetric = _export("partial_auc", 0.1 / 2)
partial_auc_mcclish: _types.MaxFprMetric = _export("partial_auc_mcclish", 14 / 19)
partial_auc_recall: _types.MinRecallMetric = _export("partial_auc_recall", 0.1 / 2)
partial_auc_recall_mcclish: _types.MinRecallMetric = _export("partial_auc_recall_mcclish", 14 / 19)
recall_at_fpr: _types.AtFprMetric = _export("recall_at_fpr", 2 / 4)
recall_at_precision: _types.AtPrecisionMetric = _export("recall_at_precision", 2 / 4)
precision_at_recall: _types.AtRecallMetric = _export("precision_at_recall", 4 / 7)
precision_at_k: _types.TopKMetric = _export("precision_at_k", 4 / 10)
top_k_accuracy: _types.TopKMetric = _export("top_k_accuracy", 2 / 3)
brier: _types.ScoreMetric = _export("brier", 1.77 / 10)
log_loss: _types.ScoreMetric = _export(
    "log_loss", -_log(0.9 * 0.8 * 0.6 * 0.3 * 0.3 * 0.4 * 0.6 * 0.8 * 0.9 * 0.9) / 10
)
# The values of the three fits are R's, from glm and lowess.
calibration_slope: _types.ScoreMetric = _export("calibration_slope", 1.06827240)
calibration_in_the_large: _types.ScoreMetric = _export("calibration_in_the_large", -0.40771450)
ici: _types.ScoreMetric = _export("ici", 0.09842134)
oe_ratio: _types.ScoreMetric = _export("oe_ratio", 4 / 4.7)
ece: _types.ScoreMetric = _export("ece", 0.0)
scaled_brier: _types.ScoreMetric = _export("scaled_brier", 1 - 0.177 / 0.24)
net_benefit: _types.AtThresholdMetric = _export("net_benefit", (3 - 2) / 10)
