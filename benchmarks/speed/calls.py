"""The calls that are jobs of their own: many models, cross-validation, diagnosis, saved reports and planning.

pysubgroup asks for NumPy 1 and runs on 2, so install it with pip's --no-deps.
"""

import json
import sys
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd
from MLstatkit import Delong_test
from samples import FOLDER
from scipy.special import expit
from sklearn.model_selection import cross_val_predict
from sklearn.naive_bayes import GaussianNB
from statsmodels.stats.proportion import proportion_confint
from timing import Process

import fourfold as ff

_SEARCH_SCRIPT = """
import sys, pandas, pysubgroup as ps
data = pandas.read_csv(sys.argv[1])
data["wrong"] = (data.pop("p") >= 0.5) != data.pop("y")
space = ps.create_selectors(data, ignore=["wrong"])
task = ps.SubgroupDiscoveryTask(data, ps.BinaryTarget("wrong", True), space, depth=2, qf=ps.StandardQF(0.5))
print(ps.BeamSearch().execute(task).results[0][0])
"""


def many_models(sample):
    models = {f"m{at}": expit(sample.margins + 0.5 * sample.random.normal(size=sample.rows)) for at in range(8)}
    first, *others = models.values()
    theirs = {"MLstatkit": lambda: [Delong_test(sample.truth, first, own, return_ci=False) for own in others]}
    yield (
        "`compare`, AUC of 8 models",
        partial(ff.compare, sample.truth, y_score=models, metrics="roc_auc"),
        theirs,
        None,
    )


def cross_validation(sample):
    features = sample.random.normal(size=(sample.rows, 5)) + sample.truth[:, None]
    given = GaussianNB(), features, sample.truth
    theirs = {"scikit-learn": lambda: cross_val_predict(*given, method="predict_proba")[:, 1].mean()}
    yield "`cross_predict`, naive Bayes", lambda: ff.cross_predict(*given)["GaussianNB"].mean(), theirs


def frame_with_a_weak_segment(rows, columns, seed=5):
    random = np.random.default_rng(seed)
    features = {"site": random.integers(1, 5, rows), "age": random.integers(18, 92, rows)}
    features |= {f"x{at}": random.normal(size=rows) for at in range(columns - 2)}
    truth, weak = random.random(rows) < 0.3, (features["site"] == 3) & (features["age"] >= 71)
    scores = expit(random.normal(np.where(weak, 0.58, 1.81) * (truth - 0.5)))
    return pd.DataFrame(features | {"y": truth, "p": scores}, copy=False)


def diagnosis(sample, columns=9):
    """Our search and confirmation, beside pysubgroup's search alone among pairs of its default five bins."""
    if not find_spec("pysubgroup"):
        print("pysubgroup is not installed, so diagnose is not timed.", file=sys.stderr)
        return
    import pysubgroup

    frame = frame_with_a_weak_segment(sample.rows, columns, sample.seed)
    data = frame.drop(columns=["y", "p"]).assign(wrong=(frame.p >= 0.5) != frame.y)

    def search(algorithm):
        space = pysubgroup.create_selectors(data, ignore=["wrong"])
        target, quality = pysubgroup.BinaryTarget("wrong", True), pysubgroup.StandardQF(0.5)
        return algorithm().execute(pysubgroup.SubgroupDiscoveryTask(data, target, space, depth=2, qf=quality))

    theirs = {f"pysubgroup {each.__name__}": partial(search, each) for each in (pysubgroup.DFS, pysubgroup.BeamSearch)}
    for metric in ("accuracy", "roc_auc"):
        ours = partial(ff.diagnose, "y", y_score="p", data=frame, metrics=metric)
        yield f"`diagnose` by {metric}, {columns} columns", ours, theirs, None
    if 1000 < sample.rows <= 1e5:
        frame.to_csv(path := Path(FOLDER.name, "subgroups.csv"), index=False)
        ours = Process("-m", "fourfold", "diagnose", path, "--score", "p", read=str)
        theirs = {"pandas + pysubgroup": Process("-c", _SEARCH_SCRIPT, path, read=str)}
        yield f"`fourfold diagnose`, {columns} columns", ours, theirs, None


def saved_reports(sample):
    """Reports with a segment for each 1,000 rows. The script takes each difference, and adds its errors in squares."""
    paths, segment = (
        [Path(FOLDER.name, f"{name}.json") for name in ("old", "new")],
        sample.groups(sample.rows // 1000 + 1),
    )
    for path, scores in zip(paths, (sample.scores, sample.rival), strict=True):
        ff.evaluate(sample.truth, y_score=scores, by=segment).save(path)

    def differences():
        old, new = (json.loads(path.read_bytes()) for path in paths)
        pairs = zip(*([report, *report["groups"]] for report in (old, new)), strict=True)
        return [
            (two["value"] - one["value"], np.hypot(one["high"] - one["low"], two["high"] - two["low"]) / 2)
            for before, after in pairs
            for one, two in zip(before["metrics"].values(), after["metrics"].values(), strict=True)
            if None not in (one["low"], two["low"])
        ]

    yield "`load`", partial(ff.load, paths[0]), {"`json` alone": lambda: json.loads(paths[0].read_bytes())}, None
    yield "`compare_reports`", partial(ff.compare_reports, *paths), {"`json` + NumPy script": differences}, None


def planning(sample):
    """A study that needs about as many rows as the sample has. The script bisects, with 2,000 studies of each size."""
    width = 2 * 1.96 * (0.9 * 0.1 / (0.3 * sample.rows)) ** 0.5

    def simulated():
        low, high = 1, 10**9
        while high > 1.01 * low + 1:
            positives = np.maximum(sample.random.binomial(rows := round((low * high) ** 0.5), 0.3, 2000), 1)
            limits = proportion_confint(sample.random.binomial(positives, 0.9), positives, method="wilson")
            low, high = (low, rows) if np.mean(limits[1] - limits[0] <= width) >= 0.8 else (rows, high)
        return np.log(high)

    def ours():
        return np.log(ff.plan("recall", recall=0.9, prevalence=0.3, width=width, interval="wilson").rows)

    yield "`plan`, recall", ours, {"statsmodels script": simulated}, 0.1


# Each with the fewest and the most rows.
CALLS = (
    (many_models, 0, 1e5),
    (cross_validation, 0, 1e6),
    (diagnosis, 1e3, 1e6),
    (saved_reports, 0, 1e6),
    (planning, 0, 1e7),
)
