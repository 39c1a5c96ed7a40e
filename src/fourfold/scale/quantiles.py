"""Finding the edges of quantile bins for rows in parts. That takes one more reading of the input."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from itertools import compress

import numpy as np

from fourfold.inputs.batch import COUNT, Batch, Slot
from fourfold.inputs.bins import Rule, amounts_in, rule_for, rule_of_edges
from fourfold.inputs.classes import ZERO_AND_ONE
from fourfold.inputs.quantiles import nan_mask, quantile_edges
from fourfold.inputs.rows import Rows, Weights
from fourfold.scale.executor import Executor, Parts, chained
from fourfold.scale.ranges import Column, RangedRanking
from fourfold.sources.selection import Selection
from fourfold.summaries.ranking import Slab
from fourfold.types import Array

# For each column to cut, the values that are present and any counts of their rows.
_Values = Mapping[str, tuple[Array, Array | None]]
# Reads a selection, and returns parts that each hold what the function makes of one batch.
Reader = Callable[[Selection, Callable[[Batch], object]], Parts]


def with_quantile_edges(selection: Selection, executor: Executor, read: Reader) -> Selection:
    """The selection with each number of bins replaced by the edges that all the rows in one memory would give."""
    by = [slot for slot in selection.inputs if slot.role == "by"]
    rules = {slot.name: rule for slot in by if (rule := rule_for(selection.options.bins, slot.name))}
    if not (counts := {name: rule for name, rule in rules.items() if isinstance(rule, int)}):
        return selection
    # As features, the columns are carried through the checks uncut, and lose the same rows.
    inputs = {slot: given for slot, given in selection.inputs.items() if slot not in by}
    inputs |= {Slot("features", name): selection.inputs[Slot("by", name)] for name in counts}
    parts = read(replace(selection, inputs=inputs, options=replace(selection.options, bins={})), _present)
    # A column without edges has one value at most, and so no part finds any either.
    rules |= {name: _edges(executor, parts, name, count) or count for name, count in counts.items()}
    return replace(selection, options=replace(selection.options, bins=rules))


def _present(batch: Batch) -> _Values:
    found, count = {}, batch.values_of(COUNT)
    for slot, column in batch.columns.items():
        if slot.role == "features":
            present = ~nan_mask(values := amounts_in(column))
            found[slot.name] = values[present], None if count is None else count[present]
    return found


def _edges(executor: Executor, parts: Parts, name: str, bins: int) -> Rule:
    """Sort the column, and take the edges from the few values that lie around each quantile."""
    types = executor.reduce(partial(_type_of, name), chained, parts)
    if not any(occupied := [each is not None for each in types]):
        return []
    dtype = np.result_type(*compress(types, occupied))
    column = Column([list(compress(parts, occupied))], partial(_as_scores, name, dtype))
    ranking = RangedRanking(executor, column, 0, executor.part_rows, traced=False)
    rows = int(ranking.negatives)
    from_top = np.array([rows - step * rows // bins for step in range(1, bins)])
    values, repeats = map(np.concatenate, zip(*ranking.map(partial(_around, from_top)), strict=True))
    return rule_of_edges(quantile_edges(values.astype(dtype), bins, repeats=repeats))


def _type_of(name: str, part: _Values) -> list[np.dtype[np.generic] | None]:
    return [part[name][0].dtype if name in part and len(part[name][0]) else None]


def _as_scores(name: str, dtype: np.dtype[np.generic], part: _Values) -> Rows:
    values, count = part[name]
    scores = values.astype(dtype).astype({"f": np.float64, "u": np.uint64}.get(dtype.kind, np.int64))
    return Rows(ZERO_AND_ONE, np.zeros(len(scores), bool), None, scores, None if count is None else Weights(count))


def _around(from_top: Array, slab: Slab) -> tuple[Array, Array]:
    """Pool a slab's values under the highest of each pool. Those at these ranks, and the last two, stand alone."""
    levels = slab.levels()
    reached = levels.fp.searchsorted(from_top[from_top > levels.above.negatives])
    starts = np.unique(np.hstack([0, reached, reached + 1, len(levels) - 2, len(levels) - 1]).clip(0, len(levels) - 1))
    return levels.scores[starts], np.add.reduceat(levels.negatives, starts)
