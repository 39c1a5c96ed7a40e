"""Ranking the rows inside each of many groups, so that one call of a formula serves thousands of groups.

Groups whose rankings are about equally long are stacked in a *lot*: a `Ranking` with a leading axis of groups. The
shorter ones end in empty levels.
"""

from collections.abc import Callable, Iterator, Mapping
from itertools import pairwise, zip_longest
from typing import NamedTuple

import numpy as np

from fourfold.inputs.encoding import code_type, look_up
from fourfold.inputs.rows import Weights
from fourfold.summaries.aggregate import split_rows
from fourfold.summaries.ranking import Ranking, rank_each_row
from fourfold.summaries.score_counts import ScoreCounts, Totals
from fourfold.summaries.slabs import no_scores
from fourfold.summaries.sort import descending_bits, lowest_bits, pieces, sort_in_place
from fourfold.threads import BLOCK, map_blocks, parallel_map
from fourfold.types import Array

Lot = tuple[Array, Ranking]
# So many empty levels take about as long as the calls for another lot.
_MOST_PADDING = 2048


class GroupRanking(Ranking):
    """A ranking for each group. `lots` pairs the numbers of some groups with their stacked rankings."""

    __slots__ = ("lots", "sizes")

    def __init__(self, lots: list[Lot], sizes: Array) -> None:
        super().__init__((), Totals(), 0)
        self.lots, self.sizes = lots, sizes

    def apply(self, formula: Callable[..., Array], arguments: Mapping[str, float]) -> Array:
        values = np.full(len(self.sizes), np.nan)

        def fill(lot: Lot) -> None:
            with np.errstate(all="ignore"):
                values[lot[0]] = formula(lot[1], **arguments)

        parallel_map(fill, self.lots, len(values))
        return values


def rank_groups(scores: Array, flags: Array, mass: Weights | None, group: Array, groups: int) -> GroupRanking:
    """Rank each group's rows, exactly. `group` holds codes below `groups`."""
    if mass is None:
        return _rank_unweighted(scores, flags, group, groups)
    order, starts = split_rows(group, groups)
    sizes = np.diff(starts)

    def ranked(members: Array) -> Lot:
        at, is_real = _positions(starts[members], sizes[members])
        lines = order.take(at)
        ranking = rank_each_row(scores[lines], flags[lines], Weights(weight=mass.total[lines] * is_real))
        ranking.rows = sizes[members] if mass.count is None else (mass.count[lines] * is_real).sum(1)
        return members, ranking

    return GroupRanking(parallel_map(ranked, list(_lots(sizes, sizes > 0)), len(scores)), sizes)


def _lots(lengths: Array, wanted: Array) -> Iterator[Array]:
    """The wanted groups, shortest first, in lots that fill at most a block. Those of length 0 stay apart."""
    order, starts = split_rows((lengths + 1) * wanted, int(lengths.max()) + 2)
    occurring, first, padding = np.diff(starts[1:]).nonzero()[0].tolist(), int(starts[1]), 0
    for length, following in zip_longest(occurring, occurring[1:], fillvalue=0):
        end = int(starts[length + 2])
        padding += (following - length) * (end - first)
        if padding > _MOST_PADDING or not (length and following):
            most = max(BLOCK // max(length, 1), 1)
            yield from (order[start : min(start + most, end)] for start in range(first, end, most))
            first, padding = end, 0


def _positions(firsts: Array, lengths: Array) -> tuple[Array, Array | int]:
    """A line for each group of a lot, with its last position repeated to fill it; and 1 where it is no such repeat."""
    offsets = np.arange(lengths[-1])
    if lengths[0] == lengths[-1]:
        return firsts[:, None] + offsets, 1
    return firsts[:, None] + np.minimum(offsets, lengths[:, None] - 1), offsets < lengths[:, None]


class _Steps(NamedTuple):
    """The steps of the groups' ROC curves, one group after another, and the keys of those steps that hold a tie."""

    # A line for each step, so that one fetch gets it all: tp, fp, and the positives and negatives at its own score.
    counts: Array
    tied_keys: Array
    # One entry for each group:
    steps: Array
    sizes: Array
    total_positives: Array


def _rank_unweighted(scores: Array, flags: Array, group: Array, groups: int) -> GroupRanking:
    """One sort of keys that hold the group, the top bits of the score and the flag. Then only positives take work."""
    shift = 64 - groups.bit_length()
    lost_bits = max(8 * scores.itemsize - (shift - 1), 0)
    if lost_bits and scores.dtype.kind != "f" and int(scores.max()) - int(scores.min()) < 1 << 32:
        scores, lost_bits = (scores - scores.min()).astype(np.uint32), max(32 - (shift - 1), 0)
    keys = np.empty(len(scores), np.uint64)

    def pack(rows: slice) -> None:
        keys[rows] = _keys(descending_bits(scores[rows]) >> lost_bits, flags[rows], group[rows], shift)

    map_blocks(pack, len(keys))
    sort_in_place([keys])
    found = _count_steps(keys, shift, groups)
    if lost_bits and len(suspects := _falsely_tied(found.tied_keys, scores, group, groups, shift, lost_bits)):
        chosen = np.zeros(groups, bool)
        chosen[suspects] = True
        rows = look_up(chosen, group).nonzero()[0]
        ranks = np.unique(descending_bits(scores[rows]), return_inverse=True)[1].astype(np.uint64)
        keys[chosen.repeat(found.sizes)] = np.sort(_keys(ranks, flags[rows], group[rows], shift))
        found = _count_steps(keys, shift, groups)
    firsts, whole = found.steps.cumsum() - found.steps, np.int32 if len(keys) < 1 << 31 else np.int64

    def stacked(members: Array) -> Lot:
        # A group without positives has no step. It gets an empty one, since formulas need a level to look at.
        at, is_real = _positions(firsts[members], found.steps[members])
        if not at.size:
            tp = fp = positives = negatives = np.zeros((len(members), 1), np.int64)
        elif len(found.tied_keys) or type(is_real) is not int:
            counts: Array = found.counts.take(at, axis=0).transpose(2, 0, 1).astype(whole, "C")
            counts[2:] *= is_real
            tp, fp, positives, negatives = counts
        else:
            fp, running = found.counts[:, 1][at].astype(whole), np.arange(1, at.shape[1] + 1)
            tp, positives, negatives = (np.broadcast_to(each, at.shape) for each in (running, 1, 0))
        sizes, own = found.sizes[members], found.total_positives[members]
        levels = ScoreCounts(no_scores, positives, negatives, running=(tp, fp))
        return members, Ranking((levels,), Totals(own, sizes - own), sizes)

    lots = parallel_map(stacked, list(_lots(found.steps, found.sizes > 0)), len(scores))
    return GroupRanking(lots, found.sizes)


def _keys(ranks: Array, flags: Array, group: Array, shift: int) -> Array:
    """Turn `ranks`, which fall as the scores rise, into keys. Among tied rows the negatives sort first."""
    ranks += ranks
    ranks |= flags
    ranks |= np.left_shift(group, shift, dtype=np.uint64, casting="unsafe")
    return ranks


def _count_steps(keys: Array, shift: int, groups: int) -> _Steps:
    """Find the steps in sorted keys, in cache-sized pieces that each hold whole groups."""

    def count(piece: tuple[slice, tuple[int, int]]) -> _Steps:
        own, (first, end) = keys[piece[0]], piece[1]
        starts = own.searchsorted(np.arange(first, end + 1, dtype=np.uint64) << np.uint64(shift))
        at = lowest_bits(own).nonzero()[0]
        earlier_positives, step_keys = at.searchsorted(starts), own.take(at)
        tp, positives, earlier_steps = np.arange(1, len(at) + 1), np.ones(len(at), np.int64), earlier_positives
        if not (last := np.append(step_keys[1:] != step_keys[:-1], True)).all():
            kept = last.nonzero()[0]
            at, step_keys, tp = at.take(kept), step_keys.take(kept), kept + 1
            positives, earlier_steps = np.diff(tp, prepend=0), at.searchsorted(starts)
        before = at - positives
        is_tied = own.take(before) == step_keys - 1
        negatives, tied = is_tied.astype(np.int64), is_tied.nonzero()[0]
        # Most ties hold one negative, and need no search for where they begin.
        tied = tied[own.take(before[tied] - 1) == step_keys[tied] - 1]
        negatives[tied] = before[tied] + 1 - own.searchsorted(step_keys[tied] - 1)
        steps = np.diff(earlier_steps)
        fp = at - tp - (starts - earlier_positives - 1)[:-1].repeat(steps)
        tp -= earlier_positives[:-1].repeat(steps)
        tied_keys = step_keys[is_tied | (positives > 1)]
        sizes = np.diff(starts)
        counts = np.stack([tp, fp, positives, negatives], 1, dtype=code_type(int(sizes.max()) + 1), casting="unsafe")
        return _Steps(counts, tied_keys, steps, sizes, np.diff(earlier_positives))

    ranges = pieces(keys, shift)
    firsts = [0, *(int(keys[each.start]) >> shift for each in ranges[1:]), groups]
    parts = parallel_map(count, list(zip(ranges, pairwise(firsts), strict=True)))
    return _Steps._make(parallel_map(np.concatenate, list(zip(*parts, strict=True)), len(keys)))


def _falsely_tied(tied_keys: Array, scores: Array, group: Array, groups: int, shift: int, lost_bits: int) -> Array:
    """The groups with a tie that may be none, since distinct scores share the top bits that its key holds."""
    if not len(tied_keys):
        return tied_keys
    tied_groups, has_tie = (tied_keys >> np.uint64(shift)).view(np.int64), np.zeros(groups, bool)
    has_tie[tied_groups] = True
    mostly = np.count_nonzero(has_tie) > groups // 4  # then picking their rows costs more than it saves

    def distinct_in(rows: slice) -> Array:
        return _distinct(scores[rows] if mostly else scores[rows][has_tie.take(group[rows])])

    tops = descending_bits(_distinct(np.concatenate(map_blocks(distinct_in, len(scores))))) >> lost_bits
    if not len(shared := tops[1:][tops[1:] == tops[:-1]]):
        return np.empty(0, np.intp)
    return np.asarray(tied_groups[np.isin((tied_keys & np.uint64((1 << shift) - 1)) >> 1, shared)])


def _distinct(values: Array) -> Array:
    """The distinct values in order, by sorting: `np.unique` hashes, which is slower when they are many."""
    ordered = np.sort(values)
    return np.asarray(np.append(ordered[:1], ordered[1:][ordered[1:] != ordered[:-1]]))
