"""Judging a chosen threshold on the folds, or the groups, that did not choose it."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np

from fourfold.decisions.optimism import OptimismCorrection
from fourfold.decisions.thresholds import Goal, choose
from fourfold.errors import InputError
from fourfold.inputs.grouping import group_of
from fourfold.inputs.rows import Grouping, Rows
from fourfold.summaries.aggregate import split_rows
from fourfold.summaries.design import design_of
from fourfold.summaries.score_counts import at_least
from fourfold.summaries.summary import Summary
from fourfold.types import Array

# The name in `Rows.side` of each row's prediction by a threshold that it had no part in.
_HELD_OUT = "held_out"
# More folds or groups than this are dealt into so many blocks, and a block is held out at a time.
_MOST_BLOCKS = 10


def with_held_out(
    goal: Goal, summary: Summary, optimism: OptimismCorrection, seed: int
) -> tuple[Summary, OptimismCorrection]:
    """Add held-out predictions to a summary with groups and a chosen threshold, and correct `optimism` by them."""
    whole = summary.in_memory()
    rows, grouping = whole.rows, summary.design.grouping
    assert grouping is not None
    assert rows.predicted is not None
    predicted = rows.predicted.copy()
    for members, block in _blocks(rows, grouping, seed):
        for held in np.unique(block):
            tested, others = members[block == held], members[block != held]
            with suppress(InputError):  # if the others alone cannot meet the goal, the overall threshold stands
                if len(others):
                    own = choose(goal, whole.like(rows.take(others)))
                    predicted[tested] = at_least(rows.known_scores[tested], own)
    marked = whole.like(replace(rows, side={**rows.side, _HELD_OUT: predicted}))
    before, after, mass = whole.counts, held_out(marked).counts, whole.sizes
    shifts = (after.tp - before.tp) / mass.mass[0], (after.fp - before.fp) / (mass.total - mass.mass[0])
    return marked, optimism._replace(recall_shift=shifts[0], fpr_shift=shifts[1])


def held_out(summary: Summary) -> Summary:
    """The summary with its held-out predictions in place of the others, if it has any."""
    if (predicted := summary.kind.side.get(_HELD_OUT)) is None:
        return summary
    whole = summary.in_memory()
    return whole.remember(held_out, lambda: whole.like(replace(whole.rows, predicted=predicted)))


def _blocks(rows: Rows, grouping: Grouping, seed: int) -> Iterator[tuple[Array, Array]]:
    """Each set of rows that holds no row twice, and the block of each of its rows.

    Such a set is a repeat, whose blocks are its folds. Where test sets overlap, as those of several seeds do, it is
    one test set, whose rows or clusters are dealt at random.
    """
    group = group_of(rows)
    in_folds = grouping.over == "groups" or grouping.copies == grouping.repeats <= grouping.groups / 2
    part = np.take(grouping.repeat_of or [0], group, mode="clip") if in_folds else group
    order, starts = split_rows(part, int(part.max()) + 1)
    if in_folds and grouping.over == "folds":
        block = group
    else:
        unit = design_of(rows).unit_of_row(rows)
        block = np.random.default_rng(seed).permutation(int(unit.max()) + 1)[unit]
    return ((members, block[members] % _MOST_BLOCKS) for members in np.split(order, starts[1:-1]))
