"""The summaries of many reweightings of the same rows."""

from collections.abc import Hashable
from dataclasses import replace

import numpy as np

from fourfold.summaries.cells import add_up
from fourfold.summaries.confusion import Confusion, Counts, binary_confusion, count_indicators
from fourfold.summaries.levels import dot
from fourfold.summaries.ranking import Ranking, ranking_of
from fourfold.summaries.summary import RowFormula, Summary
from fourfold.summaries.sums import Sums
from fourfold.threads import lazy
from fourfold.types import Array


class Replicates(Summary):
    """`amounts` has a row for each replicate, and every value a leading axis to match."""

    def __init__(self, original: Summary, amounts: Array) -> None:
        super().__init__(original.rows)
        self.original, self.amounts, self.count = original, amounts, original.count

    @lazy
    def confusion(self) -> Confusion:
        if self.task == "binary":
            return binary_confusion(self.counts, self.counts)
        original = self.original.confusion
        return replace(original, mass=add_up(self.original.cell, len(original.mass), self.amounts))

    @property
    def support(self) -> Array:
        if self.task == "multiclass":
            return add_up(self.rows.truth, len(self.classes.labels), self.amounts)
        return np.stack([ranking.positives for ranking in self.rankings()], -1)

    def rankings(self, balanced: bool = False) -> list[Ranking]:
        if balanced not in self._rankings:
            amounts = self.amounts
            if balanced and self.task == "multiclass":
                amounts = np.nan_to_num(amounts / self.support[:, self.rows.truth])
            levels = (self.original.placed(index).reweighted(amounts) for index in self._ranked())
            self._rankings[balanced] = [ranking_of(each, self.count) for each in levels]
        return self._rankings[balanced]

    def sums(self, key: Hashable, formula: RowFormula) -> Sums:
        values = formula(self.rows)
        defined = ~np.isnan(values)
        return Sums(dot(self.amounts, defined), dot(self.amounts, np.where(defined, values, 0)))

    @lazy
    def both_classes(self) -> Summary:
        return Replicates(self.original.both_classes, self.amounts)

    @lazy
    def flattened(self) -> Summary:
        return Replicates(self.original.flattened, self.amounts.repeat(len(self.classes.labels), axis=1))

    @lazy
    def _binary(self) -> tuple[Counts, Counts]:
        counts = Counts(*add_up(self.original.cell, 4, self.amounts).T)
        return counts, counts

    @lazy
    def _label_counts(self) -> Counts:
        return count_indicators(self.rows.truth, self.rows.predicted, self.amounts)
