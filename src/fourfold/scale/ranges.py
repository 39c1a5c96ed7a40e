"""A ranking in ranges of scores, each sorted into slabs and kept as one part."""

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from functools import partial
from itertools import islice
from math import ceil
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np

from fourfold.inputs.classes import ZERO_AND_ONE
from fourfold.inputs.rows import Rows
from fourfold.scale.executor import SAMPLES_A_RANGE, Executor, Parts, Result, chained
from fourfold.summaries.aggregate import factorize, join_rows, pool
from fourfold.summaries.grid import WHOLE
from fourfold.summaries.ranking import Ranking, Slab, cut_slabs, stack_slabs
from fourfold.summaries.row_ranks import LevelFormula
from fourfold.summaries.score_counts import ScoreCounts, Totals
from fourfold.summaries.slabs import UnweightedSlab, WeightedSlab
from fourfold.summaries.sort import sort_with_flags, sort_with_rows
from fourfold.types import Array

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
    """`ranked` gives a part's scores with their truth and mass. `cuts` may be the rows that a range should have.

    Range i runs from below cut i - 1 down to cut i. Rows tied at a cut travel pooled, and any score
    common enough to swell a range is sampled often enough to be a cut.
    """

    def __init__(
        self, executor: Executor, parts: Parts, ranked: Callable[[Any], Rows], rows: int, cuts: Array | int
    ) -> None:
        self._executor, self._parts, self._ranked = executor, parts, ranked
        self._cuts = cuts = _find_cuts(executor, parts, ranked, cuts) if isinstance(cuts, int) else cuts
        shuffled = executor.shuffle(lambda part: _partition(ranked(part), cuts), len(cuts) + 1, parts)
        self._ranges = executor.map(_sorted_range, shuffled)
        del shuffled
        self._contents = executor.reduce(lambda slabs: [_contents(slabs)], chained, self._ranges)
        stacked = [_Stacked(own) for each in self._contents for own in each.slabs]
        super().__init__((), stack_slabs(stacked), rows)  # type: ignore[arg-type]
        self._above = self._by_range([slab.above for slab in stacked])
        self._asked: tuple[Parts, Parts] | None = None
        self._values: dict[Hashable, Any] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        """Formulas take their ranking along to the workers, which need only its totals."""
        return Ranking, ((), Totals(self.positives, self.negatives), self.rows)

    @property
    def few_levels(self) -> bool:
        return sum(each.levels for each in self._contents) <= WHOLE

    def apply(self, formula: Callable[..., Any], arguments: Mapping[str, float]) -> Any:
        if (key := (formula, *arguments.items())) not in self._values:  # each value takes a pass
            self._values[key] = super().apply(formula, arguments)
        return self._values[key]

    def map(self, function: Callable[[Slab], Result]) -> list[Result]:
        return self._executor.reduce(
            lambda slabs, above: list(map(function, _under(above, slabs))), chained, self._ranges, self._above
        )

    def map_beside(self, ranked: Callable[[Any], Rows], function: Callable[..., Result]) -> list[Result]:
        """Apply `function` to each range's levels, to those of the same rows weighed otherwise, and to their totals."""
        other = RangedRanking(self._executor, self._parts, ranked, 0, self._cuts)
        totals = Totals(other.positives, other.negatives)

        def of_range(own: _Slabs, above: list[Totals], others: _Slabs, others_above: list[Totals]) -> list[Result]:
            return [function(_levels(own, above[0]), _levels(others, others_above[0]), totals)] if own else []

        return self._executor.reduce(of_range, chained, self._ranges, self._above, other._ranges, other._above)

    def score_range(self) -> tuple[float, float]:
        ends = chained(each.ends for each in self._contents)
        return ends[-1], ends[0]

    def at_levels(self, formula: LevelFormula) -> Parts:
        """Each part asks the ranges about its distinct scores. The questions are kept for the next formula."""
        executor, ranked, cuts = self._executor, self._ranked, self._cuts
        if self._asked is None:
            row_ranks = executor.map(lambda part: _place(ranked(part)), self._parts)
            questions = executor.shuffle(partial(_questions, cuts), len(cuts) + 1, row_ranks)
            self._asked = executor.map(itemgetter(0), row_ranks), executor.map(_located, questions)
            del row_ranks, questions
        cells, questions = self._asked
        from_below = self._by_range(formula.from_below(self, sum(len(each.slabs) for each in self._contents)))
        answers = executor.shuffle(
            partial(_answers, formula, self), len(cells), self._ranges, self._above, from_below, questions
        )
        return executor.defer(lambda own, pieces: np.concatenate(pieces).take(own), cells, answers)

    def _by_range(self, by_slab: Any) -> Parts:
        waiting = iter(by_slab)
        return self._executor.scatter([list(islice(waiting, len(each.slabs))) for each in self._contents])


def _find_cuts(executor: Executor, parts: Parts, ranked: Callable[[Any], Rows], range_rows: int) -> Array:
    rate = SAMPLES_A_RANGE / range_rows
    sample = executor.reduce(lambda part: _sample(ranked(part), rate), np.concatenate, parts)
    return np.unique(np.sort(sample)[SAMPLES_A_RANGE::SAMPLES_A_RANGE])[::-1]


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


def _levels(slabs: _Slabs, above: Totals) -> ScoreCounts:
    """The levels of all of a range's slabs together."""
    each = ((own.scores, own.positives, own.negatives) for own in (slab.levels() for slab in slabs))
    scores, positives, negatives = map(np.concatenate, zip(*each, strict=True))
    return ScoreCounts(scores.take, positives, negatives, above)


class _Distinct(NamedTuple):
    """Rows in descending order of score, of which no two neighbours are alike."""

    scores: Array
    flags: Array


def _place(rows: Rows) -> tuple[Array, _Distinct]:
    """A part's rows without their repeats, and each row's index among those."""
    index, scores, flags, found = np.empty(len(rows), np.min_scalar_type(len(rows))), [], [], 0
    for order in sort_with_rows(rows.known_scores, rows.truth):
        if order.starts is None:
            firsts, own = np.arange(len(order.rows)), order.flags
            index[order.rows] = found + firsts
        else:
            cells, position = factorize(2 * order.levels() + order.flags, 2 * len(order.starts))
            firsts, own = order.starts[cells >> 1], (cells & 1).astype(bool)
            index[order.rows] = found + position
        scores.append(order.scores(firsts))
        flags.append(own)
        found += len(firsts)
    return index, _Distinct(np.concatenate(scores), np.concatenate(flags))


def _questions(cuts: Array, row_ranks: tuple[Array, _Distinct]) -> Iterator[_Distinct]:
    ends = _count_above(row_ranks[1].scores, cuts, tied_too=True)
    return map(_Distinct, *(np.split(each, ends) for each in row_ranks[1]))


def _located(questions: list[_Distinct]) -> tuple[Array, Array]:
    """Where each question's answer is in the range's table of levels, and where each part's questions end."""
    scores, flags = map(np.concatenate, zip(*questions, strict=True))
    # Every score of the range is asked about, so the questions have the same levels as its slabs.
    cell, levels = np.empty(len(scores), np.min_scalar_type(2 * len(scores))), 0
    for order in sort_with_rows(scores, flags) if len(scores) else ():
        own = order.levels(levels)
        cell[order.rows], levels = 2 * own + ~order.flags, own[-1] + 1
    return cell, np.cumsum([len(each.scores) for each in questions])


def _answers(
    formula: LevelFormula,
    ranking: Ranking,
    slabs: _Slabs,
    above: Sequence[Totals],
    from_below: Sequence[Array],
    questions: tuple[Array, Array],
) -> Iterator[Array]:
    cell, ends = questions
    table, start = np.empty((len(cell), 2)), 0  # no more levels than questions
    for slab, added in zip(_under(above, slabs), from_below, strict=True):
        own = formula.within(slab.levels(), ranking)
        for side in (0, 1):
            np.add(own[side], added[side], table[start : start + own.shape[1], side])
        start += own.shape[1]
    return map(table.take, np.split(cell, ends[:-1]))
