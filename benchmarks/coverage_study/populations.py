"""Populations whose true metrics are known, and samples from them.

A row's score is minus its tail: the share of negatives that score at least as high. So negatives'
tails are uniform, and a shape of scores is only the quantile function of the positives' tails.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.optimize import brentq
from scipy.special import ndtr, ndtri

from fourfold.inputs.classes import Classes
from fourfold.inputs.rows import Rows, Weights
from fourfold.summaries.aggregate import rows_of_cells
from fourfold.summaries.summary import Summary

TWO = Classes((0, 1), 1)
# The positives' standard deviation, where the negatives' is 1.
SPREADS = {"equal": 1, "wide": 2, "very wide": 3, "narrow": 1 / 2, "very narrow": 1 / 3}
CUTS = {"5 ties": np.array([1.5, 0.5, -0.5, -1.5]), "2 ties": np.zeros(1)}
_QUANTILES = (np.arange(50_000) + 0.5) / 50_000


@dataclass(frozen=True)
class Population:
    shape: str
    auc: float

    def __str__(self):
        return f"{self.shape}, AUC {self.auc}"

    def tails(self, ranks):
        """The tails of positives with these ranks, from 0 (the best) to 1."""
        auc = self.auc
        if self.shape in SPREADS:
            spread = SPREADS[self.shape]
            return ndtr(spread * ndtri(ranks) - ndtri(auc) * np.hypot(1, spread))
        if self.shape == "skewed right":
            return ranks ** (auc / (1 - auc))
        if self.shape == "skewed left":
            return -np.expm1(np.log1p(-ranks) * (1 - auc) / auc)
        if self.shape == "mixture":  # half of the error comes from positives that look like negatives
            hidden = 1 - auc
            others = Population("equal", (auc - hidden / 2) / (1 - hidden))
            return np.where(ranks > auc, (ranks - auc) / hidden, others.tails(np.minimum(ranks / auc, 1)))
        edges, recalls = self._ties
        return edges[recalls.searchsorted(ranks)]

    def scores(self, truth, latent):
        """From standard normal values, through which rows can be made alike."""
        tails = ndtr(-latent)
        own = self.tails(tails[truth])
        if self.shape in CUTS:
            tails = self._ties[0][self._ties[0].searchsorted(tails)]
        tails[truth] = own
        return -tails

    def cells(self, threshold, prevalence):
        """The shares of tp, fp, fn and tn at a threshold that is a possible score, or infinite."""
        fpr = np.maximum(-np.asarray(threshold), 0)
        recall = self._sorted_tails.searchsorted(-np.asarray(threshold), "right") / len(_QUANTILES)
        return np.array([recall, fpr, 1 - recall, 1 - fpr]).T * np.tile([prevalence, 1 - prevalence], 2)

    def everybody(self, prevalence):
        """The whole population, as a summary whose metrics are the true ones."""
        return self._pooled(self._sorted_tails, prevalence / len(_QUANTILES), lambda gaps: gaps * (1 - prevalence))

    def sample(self, random, positives, prevalence):
        """Independent rows. Negatives between two positives are pooled, as no ranking metric tells them apart."""
        rows = round(positives / prevalence)
        positives = min(max(random.binomial(rows, prevalence), 1), rows - 1)
        tails = np.sort(self.tails(random.random(positives)))
        return self._pooled(tails, 1, lambda gaps: random.multinomial(rows - positives, gaps))

    def _pooled(self, tails, each_positive, negatives_in):
        edges = self._ties[0] if self.shape in CUTS else np.append(tails, 1)
        gaps = np.diff(edges, prepend=0)
        scores = -np.append(tails, edges if self.shape in CUTS else edges - gaps / 2)
        mass = np.append(np.full(len(tails), each_positive), negatives_in(gaps))
        return Summary(rows_of_cells(TWO, np.arange(len(mass)) < len(tails), mass, mass, scores=scores))

    @cached_property
    def _sorted_tails(self):
        return np.sort(self.tails(_QUANTILES))

    @cached_property
    def _ties(self):
        """The FPR and the recall at each tied level: normal scores, cut around the middle of the classes."""

        def curve(shift):
            return [np.append(ndtr(side * shift / 2 - CUTS[self.shape]), 1) for side in (-1, 1)]

        def area(shift):
            return np.trapezoid(*(np.append(0, each) for each in curve(shift)[::-1]))

        return curve(brentq(lambda shift: area(shift) - self.auc, -1, 9))


@dataclass(frozen=True)
class Design:
    """How rows are drawn. Within a cluster, `alike` is the correlation of scores and `same_class` that of classes."""

    name: str
    weights: str | None = None
    clusters: int = 0
    alike: float = 0.4
    same_class: float = 0.2
    uneven: bool = False
    hard_and_easy: bool = False

    @property
    def family(self):
        return {(False, False): "independent", (True, False): "weights", (False, True): "clusters"}.get(
            (self.weights is not None, self.clusters > 0), "weights and clusters"
        )

    def true_prevalence(self, sampled):
        return sampled / (sampled + 10 * (1 - sampled)) if self.weights == "by class" else sampled

    def members(self, rows):
        """Each row's cluster."""
        if not self.clusters:
            return None
        sizes = np.exp(0.8 * self.uneven * ndtri((np.arange(self.clusters) + 0.5) / self.clusters))
        member = (sizes.cumsum() / sizes.sum()).searchsorted((np.arange(rows) + 0.5) / rows)
        return np.unique(member, return_inverse=True)[1]

    def sample(self, random, count, rows, prevalence, correlation=0.0):
        """For `count` samples that hold both classes: their rows without outputs, and two models' latent scores."""
        member = self.members(rows)
        truth = normal(random, (count, rows), member, self.same_class) < ndtri(prevalence)
        truth = truth[truth.any(1) & ~truth.all(1)]
        first, other = (normal(random, truth.shape, member, self.alike) for _ in range(2))
        weight = None
        if self.weights == "by score":  # high scores are sampled more often, and the weights undo that
            first += 0.5
            weight = np.exp(-0.5 * first)
        elif self.weights == "by class":
            weight = np.where(truth, 1, 10) * np.exp(0.3 * random.standard_normal(truth.shape))
        elif self.weights:
            weight = np.exp((0.7 if self.clusters else 1) * normal(random, truth.shape, member, 0.5))
        latent = np.stack([first, correlation * first + np.sqrt(1 - correlation**2) * other], 1)
        if self.hard_and_easy:
            latent *= np.where(truth, 1, -1)[:, None]
        for index, flags in enumerate(truth):
            mass = None if weight is None else Weights(weight=weight[index])
            yield Rows(TWO, flags, weights=mass, cluster=member), latent[index]


def normal(random, shape, member, correlation):
    """Standard normal values, with the rows along the last axis, that are correlated within clusters."""
    own = random.standard_normal(shape)
    if member is None:
        return own
    shared = random.standard_normal((*shape[:-1], member[-1] + 1))[..., member]
    return np.sqrt(correlation) * shared + np.sqrt(1 - correlation) * own


INDEPENDENT = Design("independent rows")
WEIGHTED = Design("lognormal weights", "random")
CLUSTERED = Design("100 clusters, hard and easy", clusters=100, hard_and_easy=True)
FEW_CLUSTERS = Design("30 clusters", clusters=30)
BOTH = Design("100 weighted clusters", "random", 100)
DESIGNS = (
    INDEPENDENT,
    WEIGHTED,
    Design("weights by class", "by class"),
    Design("weights by score", "by score"),
    FEW_CLUSTERS,
    Design("30 uneven clusters", clusters=30, uneven=True),
    Design("30 clusters of one class", clusters=30, same_class=1.0),
    CLUSTERED,
    BOTH,
)
