"""Tags, pipeline results and abstentions, beside the glue that scikit-learn needs for them."""

from functools import partial

import numpy as np
from sklearn import metrics as sk
from sklearn.preprocessing import MultiLabelBinarizer
from timing import Case

import fourfold as ff

ROWS = 100_000


def row_cases():
    random, names = np.random.default_rng(0), np.array(list("abcdefghij"))
    tags, guesses = ([set(names[row].tolist()) for row in random.random((ROWS, 10)) < 0.2] for _ in range(2))

    def binarized():
        binarizer = MultiLabelBinarizer().fit(tags + guesses)
        return sk.f1_score(binarizer.transform(tags), binarizer.transform(guesses), average="macro")

    ours = partial(ff.f1, tags, guesses, average="macro")
    yield Case("`f1`, sets of tags", ROWS, ours, {"scikit-learn": binarized}, 1)

    truth, said = (names[random.integers(size, size=ROWS)].tolist() for size in (3, 4))
    peer = partial(sk.f1_score, truth, said, labels=names[:3], average="macro")
    ours = partial(ff.f1, truth, said, abstain="d", average="macro")
    yield Case("`f1`, answers with abstentions", ROWS, ours, {"scikit-learn": peer}, 10)

    proba = random.dirichlet([1, 1, 1], ROWS).tolist()
    results = [[{"label": name, "score": p} for name, p in zip("abc", row, strict=True)] for row in proba]

    def glued():
        matrix = [[each["score"] for each in sorted(row, key=lambda each: each["label"])] for row in results]
        return sk.log_loss(truth, matrix)

    yield Case(
        "`log_loss`, a pipeline's results", ROWS, partial(ff.log_loss, truth, results), {"scikit-learn": glued}, 1
    )
