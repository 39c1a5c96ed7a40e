"""The search: which one or two conditions pick out the rows with the lowest residuals.

Every pair of columns is counted once, in coarse bins. The best few cells are refined in fine bins, and the winner's
effect is taken out of the residuals, so that the next round finds something else and not its near-duplicates.
"""

from collections.abc import Iterator, Sequence
from math import log
from typing import NamedTuple, TypeAlias

import numpy as np

from fourfold.inputs.encoding import look_up
from fourfold.subgroups.features import FEWEST_ROWS, Feature, OrderedFeature, ordered_runs
from fourfold.subgroups.residuals import Residuals
from fourfold.summaries.aggregate import add_up
from fourfold.threads import BLOCK, parallel_map
from fourfold.types import Array

#: Beyond this many columns, only the most promising ones are paired.
MOST_PAIRED = 60
_MOST_CANDIDATES = 10
# Each candidate raises the bar for the others, so few are put forward whose score chance could explain.
_MOST_DOUBTFUL, _CLEAR_SCORE = 3, 4.0
_REFINED_SINGLES, _REFINED_PAIRS, _REFINING_PASSES = 1, 3, 3
_LARGEST_SHARE, _FEWEST_OF_A_CLASS = 0.75, 5
# Where a column with more bins than this is cut for pairing: at octiles, and near both ends.
_MOST_COARSE_BINS, _COARSE_CUTS = 32, np.array([1, 4, 8, 12, 16, 20, 24, 28, 31]) / 32
# What a range's second cut must add to the score.
_SECOND_CUT = 5.0


class BinRange(NamedTuple):
    """A feature's bins from `first` to `last`."""

    feature: Feature
    first: int
    last: int

    def holds(self, codes: Array) -> Array:
        """Which of the feature's codes meet it."""
        return np.asarray((codes >= self.first) & (codes <= self.last))


Candidate: TypeAlias = tuple[BinRange, ...]


def rows_meeting(candidate: Candidate) -> Array:
    """A mask over all the job's rows."""
    return np.asarray(np.logical_and.reduce([each.holds(each.feature.codes) for each in candidate]))


class _Grid(NamedTuple):
    """A feature's codes in the rows searched, and the runs to try on them with what each costs.

    `starts` has the feature's own first bin for each of these bins, and then its number of bins.
    """

    feature: Feature
    codes: Array
    starts: Array
    first: Array
    last: Array
    costs: Array

    @property
    def bins(self) -> int:
        return len(self.starts) - 1

    def condition(self, run: int) -> BinRange:
        return BinRange(self.feature, int(self.starts[self.first[run]]), int(self.starts[self.last[run] + 1]) - 1)


class _Panel(NamedTuple):
    """The bins of several grids side by side, and all their runs. `owner` is each run's grid."""

    grids: Sequence[_Grid]
    first: Array
    last: Array
    costs: Array
    owner: Array

    def condition(self, run: int) -> BinRange:
        owner = int(self.owner[run])
        return self.grids[owner].condition(run - int(self.owner.searchsorted(owner)))


def _panel(grids: Sequence[_Grid]) -> _Panel:
    owner = np.arange(len(grids)).repeat([len(each.first) for each in grids])
    offsets = np.cumsum([0, *(each.bins for each in grids)])[owner]
    runs = ((grid.first, grid.last, grid.costs) for grid in grids)
    first, last, costs = (np.concatenate(each) for each in zip(*runs, strict=True))
    return _Panel(grids, first + offsets, last + offsets, costs, owner)


def _over_runs(table: Array, first: Array, last: Array, axis: int) -> Array:
    """Add up the cells of each run along one axis."""
    running = table.cumsum(axis)
    return np.asarray(running.take(last, axis) - (running - table).take(first, axis))


class _Scorer:
    """Scores segments from their sums in each group, which lie along the first axis.

    A sum is a complex number, the residuals plus i times their variances, so that one pass over the rows gives both.
    """

    def __init__(self, residuals: Residuals) -> None:
        group, groups = residuals.group, int(residuals.group.max()) + 1
        self.variances, self.rows = (add_up(group, groups, each) for each in (residuals.variances, residuals.rows))
        self._skews = np.maximum(-add_up(group, groups, residuals.values**2 * residuals.values / residuals.rows**2), 0)
        self.gain, self._area = residuals.gain, residuals.area

    def __call__(self, sums: Array) -> Array:
        """About twice the log-likelihood ratio for being worse than the rest: Bernstein's bound, which allows for skew.

        It is minus infinity for a segment that is no worse, or is too small or too large.
        """
        shares = [each.imag / variance for each, variance in zip(sums, self.variances, strict=True)]
        means = [each.real / share for each, share in zip(sums, shares, strict=True)]
        rows = sum(share * size for share, size in zip(shares, self.rows, strict=True))
        fits = (rows >= FEWEST_ROWS) & (rows <= _LARGEST_SHARE * self.rows.sum())
        gap = variance = skew = np.zeros(())
        for mean, share, size, total, third in zip(means, shares, self.rows, self.variances, self._skews, strict=True):
            rest = 1 - share
            fits &= np.minimum(share, rest) >= _FEWEST_OF_A_CLASS / size
            gap, variance, skew = gap + mean / rest, variance + total / (share * rest), skew + third / (share * share)
        if self.gain is not None:  # it must also be worse than the baseline
            gap = np.maximum(gap, self.gain + sum(means))
        if self._area is not None and len(means) == 2:
            gap = gap * _without_shift(self._area, *means)
        return np.where(fits & (gap < 0), gap * gap / (variance - gap * skew / (3 * variance)), -np.inf)


def _without_shift(area: float, of_negatives: Array, of_positives: Array) -> Array:
    """The share of an AUC's gap that is left when the two classes' effects are added as log odds.

    Where all scores are merely higher, the negatives lose more rank than the positives gain, yet nothing is amiss.
    """
    one, other = (np.clip(area + each, 1e-6, 1 - 1e-6) for each in (of_negatives, of_positives))
    right, wrong = one * other * (1 - area), (1 - one) * (1 - other) * area
    return np.asarray(np.clip((right / (right + wrong) - area) / (of_negatives + of_positives), 0, 1))


class _Search:
    """The rows searched, with their sums for every bin and every pair of coarse bins."""

    def __init__(self, features: Sequence[Feature], positions: Array, residuals: Residuals) -> None:
        self._group, self._scorer = residuals.group, _Scorer(residuals)
        self._groups = len(self._scorer.rows)
        self._sums = residuals.values + 1j * residuals.variances
        self._choice = 2 * log(len(features))
        self._fine = {each.name: self._fine_grid(each, look_up(each.codes, positions)) for each in features}
        self._singles = _panel(list(self._fine.values()))
        self._single_table = self._count(None, self._singles, slice(None))
        paired = [self._coarse_grid(each) for each in self._most_promising()]
        self._pairs = [(left, _panel(paired[at + 1 :])) for at, left in enumerate(paired[:-1])]
        self._pair_tables = self._count_pairs(slice(None))

    def _costs(self, feature: Feature, first: Array, last: Array) -> Array:
        """What a condition must add to the score: about the most that chance adds among so many choices."""
        choices = min(feature.bins, 8) if isinstance(feature, OrderedFeature) else feature.bins
        return np.asarray(self._choice + 2 * log(choices) + _SECOND_CUT * feature.is_two_sided(first, last))

    def _fine_grid(self, feature: Feature, codes: Array, *, two_sided: bool = False) -> _Grid:
        runs = feature.runs(two_sided=two_sided)
        return _Grid(feature, codes, np.arange(feature.bins + 1), *runs, self._costs(feature, *runs))

    def _coarse_grid(self, fine: _Grid) -> _Grid:
        if not isinstance(fine.feature, OrderedFeature) or fine.bins <= _MOST_COARSE_BINS:
            return fine
        below = add_up(fine.codes, fine.bins)[:-1].cumsum()
        starts = np.unique([0, *(1 + below.searchsorted(_COARSE_CUTS * below[-1])), fine.bins - 1, fine.bins])
        first, last = ordered_runs(len(starts) - 1, two_sided=False)
        codes = look_up(np.arange(len(starts) - 1, dtype=np.uint8).repeat(np.diff(starts)), fine.codes)
        return _Grid(
            fine.feature, codes, starts, first, last, self._costs(fine.feature, starts[first], starts[last + 1] - 1)
        )

    def _most_promising(self) -> list[_Grid]:
        best = np.full(len(self._fine), -np.inf)
        np.maximum.at(best, self._singles.owner, self._single_scores())
        return [self._singles.grids[at] for at in np.sort(np.argsort(-best, kind="stable")[:MOST_PAIRED])]

    def _count(self, left: _Grid | None, right: _Panel, rows: Array | slice) -> Array:
        """The sums of some rows by group, by the bin of `left` if there is one, and by each bin of `right`."""
        bins, stride = 1 if left is None else left.bins, max(each.bins for each in right.grids)
        tables = np.zeros((len(right.grids), self._groups * bins * stride), complex)
        sums, step = self._sums[rows], BLOCK // 4
        for start in range(0, len(sums), step):
            block = slice(start, start + step)
            own = block if isinstance(rows, slice) else rows[block]
            base = (self._group[own].astype(np.intp) * bins + (0 if left is None else left.codes[own])) * stride
            for table, grid in zip(tables, right.grids, strict=True):
                np.add.at(table, base + grid.codes[own], sums[block])
        shaped = tables.reshape(len(tables), self._groups, bins, stride)
        return np.concatenate([table[..., : grid.bins] for table, grid in zip(shaped, right.grids, strict=True)], -1)

    def _count_pairs(self, rows: Array | slice) -> list[Array]:
        return parallel_map(lambda pair: self._count(*pair, rows), self._pairs, len(self._sums) // 8)

    def _single_scores(self) -> Array:
        singles = self._singles
        return np.asarray(
            self._scorer(_over_runs(self._single_table[:, 0], singles.first, singles.last, 1)) - singles.costs
        )

    def _starts(self) -> Iterator[Candidate]:
        """The best single condition, and the best coarse cells of a few pairs of columns."""
        scores = self._single_scores()
        yield from ((self._singles.condition(run),) for run in np.argsort(-scores)[:_REFINED_SINGLES].tolist())
        best = []
        for (left, right), table in zip(self._pairs, self._pair_tables, strict=True):
            sums = _over_runs(_over_runs(table, right.first, right.last, 2), left.first, left.last, 1)
            scores = self._scorer(sums) - right.costs - left.costs[:, None]
            one, other = divmod(int(scores.argmax()), scores.shape[1])
            best.append((scores[one, other], (left.condition(one), right.condition(other))))
        yield from (pair for _, pair in sorted(best, key=lambda each: -each[0])[:_REFINED_PAIRS])

    def _inside(self, conditions: Sequence[BinRange]) -> Array | slice:
        masks = [each.holds(self._fine[each.feature.name].codes) for each in conditions]
        return np.logical_and.reduce(masks).nonzero()[0] if masks else slice(None)

    def _refined(self, start: Candidate) -> tuple[float, Candidate]:
        """Move each condition's cuts in turn to the best place for the other, or drop it if it does not pay."""
        conditions, score = list(start), -np.inf
        for _ in range(_REFINING_PASSES if len(start) > 1 else 1):
            (feature, *_), *others = conditions
            grid = self._fine_grid(feature, self._fine[feature.name].codes, two_sided=True)
            table = self._count(None, _panel([grid]), self._inside(others))[:, 0]
            paid = sum(self._costs(each.feature, *np.array([each[1:]]).T)[0] for each in others)
            scores = self._scorer(_over_runs(table, grid.first, grid.last, 1)) - grid.costs - paid
            run, without = int(scores.argmax()), self._scorer(table.sum(1, keepdims=True))[0] - paid
            dropped = others and without > scores[run]
            conditions, score = (others, without) if dropped else ([*others, grid.condition(run)], scores[run])
        order = list(self._fine)
        return float(score), tuple(sorted(conditions, key=lambda each: order.index(each.feature.name)))

    def best(self) -> tuple[float, Candidate]:
        """The best candidate as things stand, after its score less its costs."""
        return max(map(self._refined, self._starts()), key=lambda found: found[0])

    def explain(self, candidate: Candidate) -> None:
        """Take out of the residuals their mean inside the candidate, and their mean outside it."""
        rows = self._inside(candidate)
        inside, outside = np.zeros(self._groups, complex), np.zeros(self._groups, complex)
        np.add.at(inside, self._group[rows], self._sums[rows])
        np.add.at(outside, self._group, self._sums)
        outside -= inside
        elsewhere = outside.real / outside.imag
        extra = inside.real / inside.imag - elsewhere
        parts = self._count(None, self._singles, rows), *self._count_pairs(rows)
        for table, part in zip((self._single_table, *self._pair_tables), parts, strict=True):
            table.real -= elsewhere[:, None, None] * table.imag + extra[:, None, None] * part.imag
        self._sums.real -= elsewhere[self._group] * self._sums.imag
        self._sums.real[rows] -= extra[self._group[rows]] * self._sums.imag[rows]
        if self._scorer.gain is not None:
            self._scorer.gain += float(elsewhere @ self._scorer.variances)


def find_candidates(features: Sequence[Feature], positions: Array, residuals: Residuals) -> list[Candidate]:
    """The segments to test, the most promising first. `residuals` are those of the rows at `positions`."""
    # Rows that cannot move the metric, such as the negatives for recall, are not searched.
    if not (matters := residuals.variances > 0).all():
        kept = {name: getattr(residuals, name)[matters] for name in ("values", "variances", "rows", "group")}
        kept["group"] = kept["group"] - kept["group"].min(initial=1)
        positions, residuals = positions[matters], residuals._replace(**kept)
    if not features or not len(positions):
        return []
    search, doubtful = _Search(features, positions, residuals), 0
    found: list[Candidate] = []
    while len(found) < _MOST_CANDIDATES and doubtful < _MOST_DOUBTFUL:
        if found:
            search.explain(found[-1])
        score, candidate = search.best()
        if score == -np.inf:
            break
        found.append(candidate)
        doubtful += score < _CLEAR_SCORE
    return found
