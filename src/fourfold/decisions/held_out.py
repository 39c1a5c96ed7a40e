"""Judging a chosen threshold on the folds, or the groups, that did not choose it."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import groupby

import numpy as np

from fourfold.decisions.optimism import OptimismCorrection
from fourfold.decisions.thresholds import Goal, choose
from fourfold.errors import InputError
from fourfold.inputs.grouping import group_of
from fourfold.inputs.rows import Rows
from fourfold.summaries.aggregate import split_rows
from fourfold.summaries.in_memory import InMemorySummary
from fourfold.summaries.score_counts import at_least
from fourfold.summaries.summary import Summary
from fourfold.summaries.units import unit_numbers

# The names in `Rows.side` of each row's block, and of its prediction by a threshold that it had no part in.
_BLOCK, _HELD_OUT = "block", "held_out"
# More folds or groups than this are dealt into so many blocks, and a block is held out at a time.
_MOST_BLOCKS = 10


def with_held_out(
    goal: Goal, summary: Summary, optimism: OptimismCorrection, seed: int
) -> tuple[Summary, OptimismCorrection]:
    """Add held-out predictions to a summary with groups and a chosen threshold, and correct `optimism` by them."""
    blocked = _in_blocks(summary, seed)
    blocks = blocked.reduce(lambda part: np.unique(part.rows.side[_BLOCK]), lambda own: np.unique(np.hstack(own)))
    thresholds: dict[int, float] = {}
    for test_set, own in groupby(blocks.tolist(), lambda block: block // _MOST_BLOCKS):
        members = blocked.with_rows(partial(_in_test_set, test_set))
        for block in own:
            with suppress(InputError):  # if the others alone cannot meet the goal, the overall threshold stands
                if (others := members.with_rows(partial(_outside_block, block))).size:
                    thresholds[block] = choose(goal, others)
    marked = blocked.with_rows(partial(_with_predictions, thresholds))
    before, after, mass = summary.counts, held_out(marked).counts, summary.sizes
    shifts = (after.tp - before.tp) / mass.mass[0], (after.fp - before.fp) / (mass.total - mass.mass[0])
    return marked, optimism._replace(recall_shift=shifts[0], fpr_shift=shifts[1])


def held_out(summary: Summary) -> Summary:
    """The summary with its held-out predictions in place of the others, if it has any."""
    if _HELD_OUT not in summary.kind.side:
        return summary
    return summary.remember(
        held_out, lambda: summary.with_rows(lambda part, _: replace(part.rows, predicted=part.rows.side[_HELD_OUT]))
    )


def _in_blocks(summary: Summary, seed: int) -> Summary:
    """Give each row a block to be held out with. The blocks of one test set, which holds no row twice, are adjacent.

    A test set is a repeat, whose blocks are its folds. Where test sets overlap, as those of several seeds do, each
    has its rows or clusters dealt at random.
    """
    grouping, size = summary.design.grouping, summary.size
    assert grouping is not None
    in_folds = grouping.over == "groups" or grouping.copies == grouping.repeats <= grouping.groups / 2
    repeat_of, dealt = grouping.repeat_of or [0], None
    if not (in_folds and grouping.over == "folds"):
        last = summary.reduce(lambda part, first: unit_numbers(part.rows, first, size).max(), max, summary.first_units)
        dealt = np.random.default_rng(seed).permutation(last + 1)

    def with_blocks(part: InMemorySummary, first_unit: int) -> Rows:
        rows, group = part.rows, group_of(part.rows).astype(np.intp)
        test_set = np.take(repeat_of, group, mode="clip") if in_folds else group
        block = group if dealt is None else dealt[unit_numbers(rows, first_unit, size)]
        return replace(rows, side={**rows.side, _BLOCK: test_set * _MOST_BLOCKS + block % _MOST_BLOCKS})

    return summary.with_rows(with_blocks)


def _in_test_set(test_set: int, part: InMemorySummary, _: int) -> Rows:
    return part.rows.take(np.flatnonzero(part.rows.side[_BLOCK] // _MOST_BLOCKS == test_set))


def _outside_block(block: int, part: InMemorySummary, _: int) -> Rows:
    return part.rows.take(np.flatnonzero(part.rows.side[_BLOCK] != block))


def _with_predictions(thresholds: Mapping[int, float], part: InMemorySummary, _: int) -> Rows:
    """The rows with held-out predictions, by each block's threshold, in place of their blocks."""
    rows, side = part.rows, dict(part.rows.side)
    assert rows.predicted is not None
    blocks, predicted = side.pop(_BLOCK), rows.predicted.copy()
    order, starts = split_rows(blocks, max(int(blocks.max(initial=0)), *thresholds, 0) + 1)
    for block, threshold in thresholds.items():
        tested = order[starts[block] : starts[block + 1]]
        predicted[tested] = at_least(rows.known_scores[tested], threshold)
    return replace(rows, side={**side, _HELD_OUT: predicted})
