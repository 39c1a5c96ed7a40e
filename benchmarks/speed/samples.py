"""Made-up predictions, in the forms that each contender takes most cheaply."""

from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl
from scipy.special import expit, softmax

# Holds the files that commands read, until the process ends.
FOLDER = TemporaryDirectory()


class Sample:
    def __init__(self, rows, prevalence=0.3, seed=0):
        self.rows, self.seed, self.random = rows, seed, np.random.default_rng([seed, rows])
        self.flags = self.random.random(rows) < prevalence
        self.flags[:2] = True, False
        self.truth = self.flags.astype(np.int64)
        self.margins = self.random.normal(size=rows) + 1.5 * self.truth - 0.75
        self.scores = expit(self.margins)

    @cached_property
    def flagged(self):
        return self.scores >= 0.5

    @cached_property
    def predicted(self):
        return self.flagged.astype(np.int64)

    @cached_property
    def rival(self):
        return expit(self.margins + 0.5 * self.random.normal(size=self.rows))

    @cached_property
    def weights(self):
        return self.random.lognormal(size=self.rows)

    def groups(self, count):
        return self.random.integers(count, size=self.rows)

    def classes(self, count):
        """True and predicted classes, right about seven times in ten."""
        truth = self.random.permutation(np.arange(self.rows) % count)
        return truth, np.where(self.random.random(self.rows) < 0.7, truth, self.groups(count))

    def probabilities(self, count):
        truth = self.classes(count)[0]
        logits = self.random.normal(size=(self.rows, count))
        logits[np.arange(self.rows), truth] += 2
        return truth, softmax(logits, axis=1)

    def file(self, suffix, rival=False):
        path = Path(FOLDER.name, f"{self.rows}-{self.seed}{'-two' * rival}.{suffix}")
        if not path.exists():
            frame = pl.DataFrame(
                {"label": self.truth, "score": self.scores, **({"rival": self.rival} if rival else {})}
            )
            (frame.write_csv if suffix == "csv" else frame.write_parquet)(path)
        return path
