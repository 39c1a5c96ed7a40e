"""Calibration."""

from functools import partial

import numpy as np
from samples import Sample
from sklearn.linear_model import LogisticRegression
from timing import Case

import fourfold as ff


def clinical_cases():
    large, million = Sample(10**7), Sample(10**6)
    auc = {"our `roc_auc`": partial(ff.roc_auc, large.truth, large.scores)}
    yield Case("`calibration`", large.rows, partial(ff.calibration, large.truth, large.scores), auc, 1 / 5, None)
    truth, scores = million.truth, million.scores

    def their_slope():
        logit = np.log(scores / (1 - scores))[:, None]
        return LogisticRegression(C=np.inf, solver="newton-cholesky", tol=1e-8).fit(logit, truth).coef_[0, 0]

    ours = partial(ff.calibration_slope, truth, scores)
    yield Case("`calibration_slope`", million.rows, ours, {"scikit-learn": their_slope}, 1, 1e-5)
