"""Populations to draw samples from. Each has two models, old and new, so that it serves differences too."""

import csv
import os
from dataclasses import dataclass, field, fields
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit, ndtr, ndtri, softmax

# The folder of real predictions. Settings whose file is not there are skipped.
DATA = Path(os.environ.get("FOURFOLD_DATA", Path(__file__).resolve().parents[2] / "examples"))
EVERYBODY = 1_000_000


class Sample(NamedTuple):
    truth: np.ndarray
    old: np.ndarray
    new: np.ndarray
    weight: np.ndarray | None = None
    cluster: np.ndarray | None = None
    price: np.ndarray | None = None

    def take(self, rows):
        return Sample(*(None if each is None else each[rows] for each in self))


@dataclass(frozen=True)
class Population:
    """How rows are drawn. `alike` is the correlation of scores within each of the `clusters`."""

    clusters: int = field(default=0, kw_only=True)
    alike: float = field(default=0.0, kw_only=True)
    uneven: float = field(default=0.0, kw_only=True)

    # Whether the two models are known to be equally good, and whether the rows are at hand.
    equally_good, available = False, True

    def __str__(self):
        given = (f"{each.name}={own}" for each in fields(self) if (own := getattr(self, each.name)) != each.default)
        return " ".join([type(self).__name__.lower(), *given])

    def draw(self, random, rows):
        return self.rows(random, rows, self._members(rows))

    def everybody(self, random):
        """So many independent rows that their metrics are the true ones."""
        return self.rows(random, EVERYBODY, None)

    def _members(self, rows):
        if not self.clusters:
            return None
        sizes = np.exp(self.uneven * ndtri((np.arange(self.clusters) + 0.5) / self.clusters))
        member = (sizes.cumsum() / sizes.sum()).searchsorted((np.arange(rows) + 0.5) / rows)
        return np.unique(member, return_inverse=True)[1]


def _normal(random, shape, member, correlation):
    """Standard normal values, with the rows along the last axis, that are correlated within clusters."""
    own = random.standard_normal(shape)
    if member is None:
        return own
    shared = random.standard_normal((*shape[:-1], member[-1] + 1))[..., member]
    return np.sqrt(correlation) * shared + np.sqrt(1 - correlation) * own


@dataclass(frozen=True)
class Binormal(Population):
    """Two classes with normal scores. The positives' have `spread` times the negatives' standard deviation.

    The hard cases: a share of labels is `flipped`; of negatives is `on_top` of all positives; of positives is
    `at_bottom`; of all rows is `broken` in the new model. `boldness` above 1 makes the probabilities overconfident.
    """

    auc: float
    new_auc: float = 0.0
    prevalence: float = 0.2
    correlation: float = 0.8
    spread: float = 1.0
    levels: int = 0
    flipped: float = 0.0
    on_top: float = 0.0
    at_bottom: float = 0.0
    broken: float = 0.0
    boldness: float = 1.0
    weights: str = ""
    same_class: float = 0.0
    hard_and_easy: bool = False
    prices: float = 0.0

    @property
    def equally_good(self):
        return not (self.new_auc or self.broken)

    def rows(self, random, rows, member):
        if self.weights != "score":
            return self._rows(random, rows, member)
        # Rows with the lowest four fifths of the scores are sampled at one in eight.
        many = self._rows(random, 4 * rows if rows < EVERYBODY else rows, None)
        if rows == EVERYBODY:
            return many
        weight = np.where(many.old < self._top_fifth, 8.0, 1.0)
        return many._replace(weight=weight).take((random.random(len(weight)) * weight < 1).nonzero()[0][:rows])

    @cached_property
    def _top_fifth(self):
        return np.quantile(self._rows(np.random.default_rng(0), 20_000, None).old, 0.8)

    def _rows(self, random, rows, member):
        odds = self.prevalence / (1 - self.prevalence) * (10 if self.weights == "class" else 1)
        truth = _normal(random, (rows,), member, self.same_class) < ndtri(odds / (1 + odds))
        first, other = _normal(random, (2, rows), member, self.alike)
        noise = np.array([first, self.correlation * first + np.sqrt(1 - self.correlation**2) * other])
        noise *= np.where(truth, self.spread, -1 if self.hard_and_easy else 1)
        shift = ndtri([[self.auc], [self.new_auc or self.auc]]) * np.hypot(1, self.spread)
        scores = noise + shift * (truth - 0.5)
        if self.levels:
            scores = np.clip(np.floor(scores + self.levels / 2), 0, self.levels - 1) - (self.levels - 1) / 2
        logits = (self.boldness * np.maximum(shift, 0.1) * scores / self.spread + logit(self.prevalence)).clip(-30, 30)
        luck = random.random((3, rows))
        logits[:, ~truth & (luck[0] < self.on_top)] = 31 if self.boldness > 1 else 16
        logits[:, truth & (luck[0] < self.at_bottom)] = -31 if self.boldness > 1 else -16
        logits[1, luck[1] < self.broken] = -32
        truth ^= luck[2] < self.flipped
        weight = None
        if self.weights in ("random", "class") and (rows < EVERYBODY or self.weights == "class"):
            weight = np.exp(0.8 * _normal(random, (rows,), member, 0.5))
            weight = np.where(truth, 1.0, 10.0) if self.weights == "class" else weight
        price = random.lognormal(0, self.prices, rows) if self.prices else None
        return Sample(truth, *expit(logits), weight, member, price)


@dataclass(frozen=True)
class Softmax(Population):
    """Many classes, the largest `ratio` times the smallest. The true class's normal logit is raised by `skill`."""

    classes: int
    skill: float
    new_skill: float = 0.0
    ratio: float = 1.0

    @property
    def equally_good(self):
        return not self.new_skill

    def everybody(self, random):
        return self.rows(random, 2 * EVERYBODY // self.classes, None)

    def rows(self, random, rows, member):
        shares = np.geomspace(1, self.ratio, self.classes)
        shares /= shares.sum()
        truth = shares.cumsum()[:-1].searchsorted(ndtr(_normal(random, (rows,), member, self.alike / 2)))
        first, other = _normal(random, (2, self.classes, rows), member, self.alike)
        right = np.arange(self.classes)[:, None] == truth
        models = (
            softmax(skill * (noise + skill * right) + np.log(shares)[:, None], 0).T
            for skill, noise in ((self.skill, first), (self.new_skill or self.skill, 0.8 * first + 0.6 * other))
        )
        return Sample(truth, *models, None, member)


@dataclass(frozen=True)
class Patients(Population):
    """Three classes. A share `bad` of the clusters is 80% wrong, and the others are wrong at the rate `usual`."""

    bad: float = 0.05
    usual: float = 0.005

    def rows(self, random, rows, member):
        bad = random.random(rows) < self.bad if member is None else (random.random(member[-1] + 1) < self.bad)[member]
        truth, wrong = random.integers(3, size=rows), random.random(rows) < np.where(bad, 0.8, self.usual)
        answer = (truth + wrong * random.integers(1, 3, rows)) % 3
        scores = softmax(5 * np.eye(3)[answer] + 0.7 * random.standard_normal((rows, 3)), 1)
        return Sample(truth, scores, scores, None, member)


@dataclass(frozen=True)
class Labels(Population):
    """Multilabel rows whose labels are alike and independent, each as a `Binormal` population."""

    labels: int
    auc: float
    prevalence: float

    def everybody(self, random):
        one = Binormal(self.auc, prevalence=self.prevalence).everybody(random)
        return Sample(*(np.column_stack([each, each]) for each in one[:3]))

    def rows(self, random, rows, member):
        flat = Binormal(self.auc, prevalence=self.prevalence).rows(random, rows * self.labels, None)
        return Sample(*(each.reshape(rows, -1) for each in flat[:3]))


@dataclass(frozen=True)
class Reseeded(Population):
    """Gradient boosting with an AUC near 0.99, against the same with another seed."""

    @cached_property
    def _all(self):
        from sklearn.datasets import make_classification
        from sklearn.ensemble import GradientBoostingClassifier

        shape = {"n_informative": 6, "weights": [0.75], "class_sep": 1.3, "flip_y": 0.005}
        features, truth = make_classification(33_000, 12, **shape, random_state=3)
        models = (GradientBoostingClassifier(subsample=0.8, max_depth=4, random_state=seed) for seed in (0, 1))
        scores = (each.fit(features[:3000], truth[:3000]).predict_proba(features[3000:])[:, 1] for each in models)
        return Sample(truth[3000:] == 1, *scores)

    def everybody(self, random):
        return self._all

    def draw(self, random, rows):
        return self._all.take(random.integers(len(self._all.truth), size=rows))


@dataclass(frozen=True)
class Real(Population):
    """A file of real predictions, drawn with replacement: by rows, or by the values of the column `unit`."""

    file: str
    truth: str
    positive: str
    old: str
    new: str = ""
    unit: str = ""

    def __str__(self):
        return " ".join(filter(None, ["real", self.file, self.old * (" " not in self.old), self.new, self.unit]))

    @property
    def available(self):
        return (DATA / self.file).exists()

    @cached_property
    def _all(self):
        with (DATA / self.file).open() as file:
            table = {column[0]: np.array(column[1:]) for column in zip(*csv.reader(file), strict=True)}
        old, new = (
            np.column_stack([table[name] for name in (names or self.old).split()]).astype(float).squeeze()
            for names in (self.old, self.new)
        )
        if old.ndim == 2:
            truth = np.array([self.positive.split().index(each) for each in table[self.truth]])
            return Sample(truth, *(each / each.sum(1, keepdims=True) for each in (old, new)))
        old, new = (each if each.max() <= 1 else each / (each + np.median(each)) for each in (old, new))
        cluster = np.unique(table[self.unit], return_inverse=True)[1] if self.unit else None
        return Sample(table[self.truth] == self.positive, old, new, None, cluster)

    @cached_property
    def _units(self):
        return np.split(self._all.cluster.argsort(kind="stable"), np.bincount(self._all.cluster).cumsum()[:-1])

    def everybody(self, random):
        return self._all._replace(cluster=None)

    def draw(self, random, rows):
        if not self.unit:
            return self._all.take(random.integers(len(self._all.truth), size=rows))
        count = rows * len(self._units) // len(self._all.truth)
        chosen = [self._units[each] for each in random.integers(len(self._units), size=count)]
        cluster = np.arange(count).repeat(list(map(len, chosen)))
        return self._all.take(np.concatenate(chosen))._replace(cluster=cluster)
