"""A ranking of rows in parts, by a sample sort: rows are shuffled into ranges of scores, and each is sorted."""

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from functools import partial
from itertools import islice
from math import ceil
from typing import Any, NamedTuple, cast

import numpy as np

from fourfold.inputs.classes import ZERO_AND_ONE
from fourfold.inputs.encoding import look_up
from fourfold.inputs.rows import Rows, Weights
from fourfold.scale.executor import SAMPLES_A_RANGE, Executor, Parts, Result, chained
from fourfold.summaries.aggregate import join_rows, pool
from fourfold.summaries.grid import WHOLE
from fourfold.summaries.ranking import Ranking, Slab, slabs_of, stack_slabs
from fourfold.summaries.row_ranks import LevelFormula, at_rows_of_slabs
from fourfold.summaries.score_counts import ScoreCounts, Totals
from fourfold.summaries.slabs import UnweightedSlab, WeightedSlab
from fourfold.summaries.sort import Ordered, PackedScores, sort_with_flags, sort_with_rows
from fourfold.threads import lazy
from fourfold.types import Array

_Slabs = Sequence[UnweightedSlab | WeightedSlab]


class Column(NamedTuple):
    """The scores to rank. `read` takes one part of each of the `parts`, and returns two-class rows."""

    parts: Sequence[Parts]
    read: Callable[..., Rows]


class RankingInParts(Ranking):
    """A ranking whose slabs an executor holds. `few_levels` says that a threshold grid can keep every score."""

    few_levels: bool

    def __init__(self, totals: Totals, rows: int) -> None:
        super().__init__((), totals, rows)
        self._values: dict[Hashable, Any] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle the totals alone, which are all that a formula needs on a worker."""
        return Ranking, ((), Totals(self.positives, self.negatives), self.rows)

    def apply(self, formula: Callable[..., Any], arguments: Mapping[str, float]) -> Any:
        if (key := (formula, *arguments.items())) not in self._values:  # each value takes a pass
            self._values[key] = super().apply(formula, arguments)
        return self._values[key]

    def at_levels(self, formula: LevelFormula) -> Parts:
        """Look up the formula's value for each row, in the order of the rows in their parts."""
        raise NotImplementedError


class _Piece(NamedTuple):
    """What one part sends to one range: its rows above the range's cut, and those tied with it, pooled by class."""

    inside: Rows | PackedScores | None
    tied: Rows | None


class _Stretch(NamedTuple):
    """The sorted rows of either kind in a range. Unless they are packed, `ends` says where each part's rows ended."""

    slabs: _Slabs
    ends: Array


_Range = tuple[_Stretch, _Stretch]


class _Contents(NamedTuple):
    """One range: each slab's own mass, its highest and lowest score, and its distinct scores, up to a grid's worth."""

    slabs: list[Totals]
    ends: list[float]
    levels: int


class _Stacked:
    def __init__(self, own: Totals) -> None:
        self.own, self.above = own, Totals()


class RangedRanking(RankingInParts):
    """Sorts a column into ranges. `cuts` holds the scores that part them, or the number of rows that each should have.

    Range i runs from below cut i - 1 down to cut i. Rows tied at a cut travel pooled, and any score common enough to
    swell a range is sampled often enough to be a cut. With `traced`, the sort notes where each row went, as
    `at_levels` needs. That takes about twice as long.
    """

    def __init__(self, executor: Executor, column: Column, rows: int, cuts: Array | int, *, traced: bool) -> None:
        self._executor, self._column, self._rows, (parts, read) = executor, column, rows, column
        self._cuts = cuts = _find_cuts(executor, column, cuts) if isinstance(cuts, int) else cuts
        places, self._ranges = executor.shuffle_and_keep(
            lambda *held: _partition(read(*held), cuts, traced), len(cuts) + 1, *parts, gather=_sorted_range
        )
        self._places = places if traced else None
        self._contents = executor.reduce(lambda own: [_contents(_slabs(own))], chained, self._ranges)
        stacked = [_Stacked(own) for each in self._contents for own in each.slabs]
        super().__init__(stack_slabs(stacked), rows)  # type: ignore[arg-type]
        self._above = self._by_range([slab.above for slab in stacked])
        self.few_levels = sum(each.levels for each in self._contents) <= WHOLE

    def map(self, function: Callable[[Slab], Result]) -> list[Result]:
        return self._executor.reduce(
            lambda own, above: list(map(function, _under(above, own))), chained, self._ranges, self._above
        )

    def map_beside(self, read: Callable[..., Rows], function: Callable[..., Result]) -> list[Result]:
        """Apply `function` to each range's levels, to those of the same rows weighed otherwise, and to their totals."""
        other = RangedRanking(self._executor, Column(self._column.parts, read), 0, self._cuts, traced=False)
        totals = Totals(other.positives, other.negatives)

        def of_range(own: _Range, above: list[Totals], others: _Range, others_above: list[Totals]) -> list[Result]:
            return [function(_levels(own, above[0]), _levels(others, others_above[0]), totals)] if above else []

        return self._executor.reduce(of_range, chained, self._ranges, self._above, other._ranges, other._above)

    def score_range(self) -> tuple[float, float]:
        ends = chained(each.ends for each in self._contents)
        return ends[-1], ends[0]

    def at_levels(self, formula: LevelFormula) -> Parts:
        """Each range works out the values of its rows, and sends them back to the parts that they came from."""
        if self._places is None:
            return self._traced.at_levels(formula)
        from_below = self._by_range(formula.from_below(self, sum(len(each.slabs) for each in self._contents)))
        answers = self._executor.shuffle(
            partial(_answers, formula, self), len(self._places), self._ranges, self._above, from_below
        )
        return self._executor.defer(lambda own, pieces: look_up(np.concatenate(pieces), own), self._places, answers)

    @lazy
    def _traced(self) -> "RangedRanking":
        return RangedRanking(self._executor, self._column, self._rows, self._cuts, traced=True)

    def _by_range(self, by_slab: Any) -> Parts:
        waiting = iter(by_slab)
        return self._executor.scatter([list(islice(waiting, len(each.slabs))) for each in self._contents])


def _find_cuts(executor: Executor, column: Column, range_rows: int) -> Array:
    rate, (parts, read) = SAMPLES_A_RANGE / range_rows, column
    sample = executor.reduce(lambda *held: _sample(read(*held), rate), np.concatenate, *parts)
    return np.unique(np.sort(sample)[SAMPLES_A_RANGE::SAMPLES_A_RANGE])[::-1]


def _sample(rows: Rows, rate: float) -> Array:
    """Draw scores at random, since rows at even steps could be in step with the data."""
    return rows.known_scores[np.random.default_rng(len(rows)).integers(len(rows), size=ceil(rate * len(rows)))]


def count_above(descending: Array, cuts: Array) -> tuple[Array, Array]:
    """Count the sorted scores that are above each cut, and those that are above it or tied with it."""
    ascending, size = descending[::-1], len(descending)
    return size - ascending.searchsorted(cuts, "right"), size - ascending.searchsorted(cuts, "left")


def _stretches(ties: Array, ends: Array, size: int) -> Iterator[tuple[slice, slice]]:
    """For each range, the positions of the sorted rows that lie inside it, and of those tied with its cut."""
    ties, ends = np.append(ties, size), np.append(ends, size)
    return zip(map(slice, [0, *ends.tolist()], ties.tolist()), map(slice, ties.tolist(), ends.tolist()), strict=True)


def _partition(rows: Rows, cuts: Array, traced: bool) -> list[object]:
    """Return each row's position among the rows sent, if `traced`, and then a piece for each range."""
    if rows.weights is None and not traced:
        return [None, *_packed_pieces(sort_with_flags(rows.known_scores, rows.truth), cuts)]
    orders = sort_with_rows(rows.known_scores, rows.truth)
    order, flags = np.concatenate([each.rows for each in orders]), np.concatenate([each.flags for each in orders])
    del orders
    scores, weights = look_up(rows.known_scores, order), rows.weights and rows.weights.take(order)
    rows = Rows(ZERO_AND_ONE, flags, scores=scores, weights=weights)
    # Each sorted row is sent after the one before it, but for those that are pooled.
    pieces, places, count = [], np.empty(len(rows), np.uint32), 0
    for inside, tied in _stretches(*count_above(scores, cuts), len(rows)):
        own, pooled = rows.take(inside), _pooled(rows.take(tied)) if tied.stop > tied.start else None
        if traced:
            places[order[inside]] = np.arange(count, count := count + len(own), dtype=places.dtype)
        if traced and pooled:
            places[order[tied]] = count + (flags[tied] & (len(pooled) == 2))
            count += len(pooled)
        pieces.append(_Piece(own or None, pooled))
    return [places if traced else None, *pieces]


def _pooled(tied: Rows) -> Rows:
    """Pool rows that have one score into a negative and then a positive, leaving out a class that has none."""
    example, mass = pool([(tied.truth, 2)], tied.weights)
    return Rows(ZERO_AND_ONE, tied.truth[example], scores=tied.known_scores[example], weights=mass)


def _packed_pieces(packed: PackedScores, cuts: Array) -> Iterator[_Piece]:
    """Cut sorted keys into pieces as they are. That spares unpacking them, and a byte a row."""
    keys, split, dtype = packed
    ties = ends = np.empty(0, np.intp)
    if len(cuts):
        marks, upper, _ = sort_with_flags(cuts, np.zeros(len(cuts), bool))
        # A key's last bit is its flag, so a score has two keys.
        halves = (keys[:split], marks[:upper], 0), (keys[split:], marks[upper:], split)
        ties = np.concatenate([first + half.searchsorted(own) for half, own, first in halves])
        ends = np.concatenate([first + half.searchsorted(own | 1, "right") for half, own, first in halves])
    for index, (inside, tied) in enumerate(_stretches(ties, ends, len(keys))):
        own, pooled = keys[inside], None
        if size := tied.stop - tied.start:
            positives = np.count_nonzero(PackedScores(keys[tied], 0, dtype).flags())
            count = np.array([size - positives, positives])
            truth = count.nonzero()[0].astype(bool)
            pooled = Rows(ZERO_AND_ONE, truth, None, cuts[index].repeat(len(truth)), Weights(count[count > 0]))
        yield _Piece(PackedScores(own, max(split - inside.start, 0), dtype) if len(own) else None, pooled)


def _sorted_range(pieces: list[_Piece]) -> _Range:
    inside, tied = map(_sorted_stretch, zip(*pieces, strict=True))
    return inside, tied


def _sorted_stretch(pieces: Sequence[Rows | PackedScores | None]) -> _Stretch:
    ends = np.cumsum([len(each) if isinstance(each, Rows) else 0 for each in pieces])
    if packed := [each for each in pieces if isinstance(each, PackedScores)]:
        higher, lower = [each.keys[: each.split] for each in packed], [each.keys[each.split :] for each in packed]
        keys, split = np.concatenate(higher + lower), sum(map(len, higher))
        keys[:split].sort()
        keys[split:].sort()
        slabs = [UnweightedSlab(own, own.flags()) for own in PackedScores(keys, split, packed[0].dtype).cut()]
        for slab in slabs:
            slab.lasts()  # it notes if there are no ties, and most passes then read only its flags
        return _Stretch(slabs, ends)
    if not ends[-1]:
        return _Stretch([], ends)
    rows = join_rows([each for each in pieces if isinstance(each, Rows)])
    orders = [each._replace(rows=each.rows.astype(np.int32)) for each in sort_with_rows(rows.known_scores, rows.truth)]
    return _Stretch(slabs_of(orders, rows.weights), ends)


def _slabs(own: _Range) -> _Slabs:
    return [*own[0].slabs, *own[1].slabs]


def _contents(slabs: _Slabs) -> _Contents:
    levels = 0
    for slab in slabs:
        levels += len(slab) if levels <= WHOLE else 0
    ends = [slabs[0].ends()[0].item(), slabs[-1].ends()[1].item()] if slabs else []
    return _Contents([slab.own for slab in slabs], ends, levels)


def _under(above: Sequence[Totals], own: _Range) -> _Slabs:
    """A range's slabs, each told the mass above it in the whole ranking."""
    for slab, totals in zip(slabs := _slabs(own), above, strict=True):
        slab.above = totals
    return slabs


def _levels(own: _Range, above: Totals) -> ScoreCounts:
    """The levels of all of a range's slabs together."""
    each = ((one.scores, one.positives, one.negatives) for one in (slab.levels() for slab in _slabs(own)))
    scores, positives, negatives = map(np.concatenate, zip(*each, strict=True))
    return ScoreCounts(scores.take, positives, negatives, above)


def _answers(
    formula: LevelFormula, ranking: Ranking, own: _Range, above: Sequence[Totals], from_below: Sequence[Array]
) -> Iterator[Array]:
    """For each part, the formula's values for the rows that it sent to this range."""
    _under(above, own)
    by_part, start = [], 0
    for slabs, ends in own:
        orders = [cast(Ordered, slab.order) for slab in slabs]
        added = from_below[start : (start := start + len(slabs))]
        values = at_rows_of_slabs(formula, orders, slabs, added, ranking) if slabs else np.empty(0)
        by_part.append(np.split(values, ends[:-1]))
    return (np.append(inside, tied) if len(tied) else inside for inside, tied in zip(*by_part, strict=True))
