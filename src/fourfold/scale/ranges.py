"""A ranking in ranges of scores, each sorted into slabs and kept as one part."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import islice
from math import ceil
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np

from fourfold.inputs.classes import ZERO_AND_ONE
from fourfold.inputs.rows import Rows
from fourfold.scale.executor import Executor, Parts, Result, chained
from fourfold.summaries.aggregate import factorize, join_rows, pool
from fourfold.summaries.grid import WHOLE
from fourfold.summaries.ranking import Ranking, Slab, cut_slabs, stack_slabs
from fourfold.summaries.row_ranks import LevelFormula, place
from fourfold.summaries.score_counts import Totals
from fourfold.summaries.slabs import UnweightedSlab, WeightedSlab
from fourfold.summaries.sort import sort_with_flags, sort_with_rows
from fourfold.types import Array

# With so many sampled scores to each, no range is likely to be a third larger than planned.
_SAMPLES_A_RANGE = 256

_Slabs = Sequence[UnweightedSlab | WeightedSlab]


class _Contents(NamedTuple):
    """One range: each slab's own mass, its highest and lowest score, and its distinct scores, up to a grid's worth."""

    slabs: list[Totals]
    ends: list[float]
    levels: int


class _Stacked:
    def __init__(self, own: Totals) -> None:
        self.own, self.above = own, Totals()


class RangedRanking(Ranking):
    """`ranked` gives a part's scores with their truth and mass.

    Range i runs from below cut i - 1 down to cut i. Rows tied at a cut travel pooled, and any score
    common enough to swell a range is sampled often enough to be a cut.
    """

    def __init__(self, executor: Executor, parts: Parts, ranked: Callable[[Any], Rows], rows: int) -> None:
        self._executor, self._parts, self._ranked = executor, parts, ranked
        rate = _SAMPLES_A_RANGE / executor.part_rows
        sample = executor.reduce(lambda part: _sample(ranked(part), rate), np.concatenate, parts)
        self._cuts = cuts = np.unique(np.sort(sample)[_SAMPLES_A_RANGE::_SAMPLES_A_RANGE])[::-1]
        shuffled = executor.shuffle(lambda part: _partition(ranked(part), cuts), len(cuts) + 1, parts)
        self._ranges = executor.map(_sorted_range, shuffled)
        del shuffled
        self._contents = executor.reduce(lambda slabs: [_contents(slabs)], chained, self._ranges)
        stacked = [_Stacked(own) for each in self._contents for own in each.slabs]
        super().__init__((), stack_slabs(stacked), rows)  # type: ignore[arg-type]
        self._above = self._by_range([slab.above for slab in stacked])
        self._asked: tuple[Parts, Parts] | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        """Formulas take their ranking along to the workers, which need only its totals."""
        return Ranking, ((), Totals(self.positives, self.negatives), self.rows)

    @property
    def few_levels(self) -> bool:
        return sum(each.levels for each in self._contents) <= WHOLE

    def map(self, function: Callable[[Slab], Result]) -> list[Result]:
        return self._executor.reduce(
            lambda slabs, above: list(map(function, _under(above, slabs))), chained, self._ranges, self._above
        )

    def score_range(self) -> tuple[float, float]:
        ends = chained(each.ends for each in self._contents)
        return ends[-1], ends[0]

    def at_levels(self, formula: LevelFormula, *, again: bool) -> Parts:
        """Each part asks the ranges about its distinct scores. The questions are kept if they will be put `again`."""
        executor, ranked, cuts = self._executor, self._ranked, self._cuts
        if (asked := self._asked) is None:
            row_ranks = executor.map(lambda part: _place(ranked(part)), self._parts)
            asked = (
                executor.map(itemgetter(0), row_ranks),
                executor.shuffle(partial(_questions, cuts), len(cuts) + 1, row_ranks),
            )
            self._asked = asked if again else None
            del row_ranks
        cells, questions = asked
        from_below = self._by_range(formula.from_below(self, sum(len(each.slabs) for each in self._contents)))
        answers = executor.shuffle(
            partial(_answers, formula, self), len(cells), self._ranges, self._above, from_below, questions
        )
        return executor.map(
            lambda own, pieces: np.concatenate(chained(zip(*pieces, strict=True))).take(own), cells, answers
        )

    def _by_range(self, by_slab: Any) -> Parts:
        waiting = iter(by_slab)
        return self._executor.scatter([list(islice(waiting, len(each.slabs))) for each in self._contents])


def _sample(rows: Rows, rate: float) -> Array:
    """At random, since rows at even steps could be in step with the data."""
    return rows.known_scores[np.random.default_rng(len(rows)).integers(len(rows), size=ceil(rate * len(rows)))]


def _count_above(descending: Array, cuts: Array, *, tied_too: bool) -> list[int]:
    return list(len(descending) - descending[::-1].searchsorted(cuts, "left" if tied_too else "right"))


def _partition(rows: Rows, cuts: Array) -> Iterator[tuple[Rows, Rows | None]]:
    """For each range, the rows inside it, and those at its cut pooled by class."""
    if rows.weights is None:
        keys = sort_with_flags(rows.known_scores, rows.truth)
        rows = Rows(ZERO_AND_ONE, keys.flags(), scores=keys.scores(np.arange(len(rows))))
    else:
        rows = rows.take(np.concatenate([ordered.rows for ordered in sort_with_rows(rows.known_scores)]))
    ties, ends = (_count_above(rows.known_scores, cuts, tied_too=each) for each in (False, True))
    for start, tie, end in zip([0, *ends], [*ties, len(rows)], [*ends, len(rows)], strict=True):
        yield rows.take(slice(start, tie)), _pooled(rows.take(slice(tie, end))) if tie < end else None


def _pooled(tied: Rows) -> Rows:
    example, mass = pool([(tied.truth, 2)], tied.weights)
    return Rows(ZERO_AND_ONE, tied.truth[example], scores=tied.known_scores[example], weights=mass)


def _sorted_range(pieces: list[tuple[Rows, Rows | None]]) -> _Slabs:
    stretches = ([rows for rows in each if rows] for each in zip(*pieces, strict=True))
    joined = (join_rows(stretch) for stretch in stretches if stretch)
    return [slab for rows in joined for slab in cut_slabs(rows.known_scores, rows.truth, rows.weights)]


def _contents(slabs: _Slabs) -> _Contents:
    levels = 0
    for slab in slabs:
        levels += len(slab) if levels <= WHOLE else 0
    ends = [slabs[0].ends()[0].item(), slabs[-1].ends()[1].item()] if slabs else []
    return _Contents([slab.own for slab in slabs], ends, levels)


def _under(above: Sequence[Totals], slabs: _Slabs) -> _Slabs:
    for slab, totals in zip(slabs, above, strict=True):
        slab.above = totals
    return slabs


def _place(rows: Rows) -> tuple[Array, list[Array]]:
    """Each row's index into the distinct scores of the positives and then of the negatives, and those two."""
    scores, cell = place(sort_with_rows(rows.known_scores, rows.truth))
    cells, index = factorize(cell, 2 * len(scores))
    by_class = np.split(scores.take(cells, mode="wrap"), [cells.searchsorted(len(scores))])
    return index.astype(np.min_scalar_type(len(cells))), by_class


def _questions(cuts: Array, row_ranks: tuple[Array, list[Array]]) -> Iterator[tuple[Array, ...]]:
    return zip(*(np.split(scores, _count_above(scores, cuts, tied_too=True)) for scores in row_ranks[1]), strict=True)


def _answers(
    formula: LevelFormula,
    ranking: Ranking,
    slabs: _Slabs,
    above: Sequence[Totals],
    from_below: Sequence[Array],
    questions: list[tuple[Array, ...]],
) -> Iterator[list[Array]]:
    scores, values = [questions[0][0][:0]], [np.empty((2, 0))]
    for slab, added in zip(_under(above, slabs), from_below, strict=True):
        levels = slab.levels()
        scores.append(levels.scores)
        values.append(formula.within(levels, ranking) + added)
    ascending, table = np.concatenate(scores)[::-1], np.concatenate(values, 1)
    del scores, values
    for asked in questions:
        levels_asked = (len(ascending) - 1 - ascending.searchsorted(own[::-1])[::-1] for own in asked)
        yield list(map(np.take, table, levels_asked))
