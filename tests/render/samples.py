"""One result of every kind that can be shown."""

from functools import cache

import numpy as np

import fourfold as ff

AWKWARD = [
    "</script><img src=x onerror=alert(1)>",
    "_$x^2$ | *b* [c](d) `e` &amp; \\frac",
    "{{ 7*7 }} '\" @someone #12 :tada: www.example.com",
    "Очень длинное название класса, которое не помещается ни в одну строку таблицы",
    "x" * 120,
]


def scored(rows=300, seed=0):
    """The truth, a model's probabilities and a weaker model's."""
    random = np.random.default_rng(seed)
    truth = random.random(rows) < 0.3
    return truth, *(1 / (1 + np.exp(1.5 - skill * truth - random.normal(size=rows))) for skill in (2, 1))


def classified(labels, rows=300):
    random = np.random.default_rng(1)
    truth = np.arange(rows) % len(labels)
    odds = np.exp(random.normal(size=(rows, len(labels))) + 2 * np.eye(len(labels))[truth])
    return np.array(labels)[truth], odds / odds.sum(1, keepdims=True)


TRUTH, GOOD, WEAK = scored()
SITES = np.arange(300) % 3
WEIGHTS = np.random.default_rng(2).random(300) + 0.1
ANIMALS = ["cat", "dog", "fox"]
_KINDS, _ODDS = classified(ANIMALS)
_TWO = np.where(TRUTH, *AWKWARD[:2])

# Those that have an explorer: the truth, and the keywords that give the same rows again.
EXPLORED = {
    "scores": (TRUTH, {"y_score": GOOD}),
    "weights": (TRUTH, {"y_score": GOOD, "sample_weight": WEIGHTS}),
    "float32": (TRUTH, {"y_score": GOOD.astype(np.float32)}),
    "no threshold": (TRUTH, {"y_score": np.log(GOOD) * 1e-7}),
    "lower is positive": (TRUTH, {"y_score": -np.log(GOOD), "lower_is_positive": True}),
    "infinite": ([0, 1, 0, 1, 1, 0], {"y_score": [-np.inf, np.inf, 1, 2, 0, np.inf]}),
    "huge integers": ([0, 1, 0, 1, 1], {"y_score": np.array([0, 5, 2, 3, 1]) + 2**62}),
    "one score": ([0, 1, 0], {"y_score": [7.0] * 3}),
    "thinned": (scored(20_000)[0], {"y_score": scored(20_000)[1]}),
}
_OTHERS = {
    "counts": lambda: ff.from_counts(tp=20, fp=50, fn=5, tn=1000),
    "chosen": lambda: ff.evaluate(TRUTH, y_score=GOOD, cost_fn=5, prevalence=0.05, by=SITES),
    "flag nobody": lambda: ff.evaluate([0, 0, 0, 1] * 5, y_score=[0.9, 0.2, 0.7, 0.1] * 5, cost_fp=9),
    "one class": lambda: ff.evaluate([0, 0, 0], y_score=[0.1, 0.2, 0.7]),
    "no intervals": lambda: ff.evaluate(TRUTH, y_score=GOOD, interval="none", by=SITES),
    "odd metrics": lambda: ff.evaluate([0, 1, 1], [0, 1, 0], metrics=["lr+", "profit=5*tp-fp"], by=[1, 1, 2]),
    "prices by row": lambda: ff.evaluate(TRUTH, y_score=GOOD, cost_fn=WEIGHTS * 9),
    "labels and scores": lambda: ff.evaluate(TRUTH, WEAK > 0.4, y_score=GOOD),
    "vast": lambda: ff.evaluate([0, 1, 0, 1], y_score=[-1.7e308, 1.7e308, 5e-324, 0], sample_weight=[1e200] * 4),
    "classes": lambda: ff.evaluate(_KINDS, y_proba=_ODDS, labels=ANIMALS, by=SITES),
    "many classes": lambda: ff.evaluate(np.arange(400) % 40, np.arange(400) % 41),
    "multilabel": lambda: ff.evaluate(np.c_[TRUTH, ~TRUTH, SITES == 0], y_proba=np.c_[GOOD, WEAK, WEIGHTS / 2]),
    "comparison": lambda: ff.compare(TRUTH, y_score={"old": WEAK, "new": GOOD, "odd": WEIGHTS / 2}, by=SITES),
    "comparison of classes": lambda: ff.compare(_KINDS, y_proba={"a": _ODDS, "b": _ODDS[::-1]}, labels=ANIMALS),
    "check": lambda: ff.check(TRUTH, y_score=GOOD, min={"recall": 0.9}, max={"fpr": 0.5}, by=SITES),
    "check of a drop": lambda: ff.check(TRUTH, y_score=WEAK, baseline=GOOD, max_drop={"roc_auc": 0.01}),
    "awkward classes": lambda: ff.evaluate(AWKWARD * 9, sorted(AWKWARD * 9), by=sorted(AWKWARD * 9, key=len)),
    "awkward models": lambda: ff.compare(
        _TWO, y_score=dict(zip(AWKWARD, [GOOD, WEAK] * 3, strict=False)), pos_label=AWKWARD[0]
    ),
}
KINDS = [*EXPLORED, *_OTHERS]


@cache
def sample(kind):
    return ff.evaluate(EXPLORED[kind][0], **EXPLORED[kind][1]) if kind in EXPLORED else _OTHERS[kind]()
