"""The one resampler. A replicate only reweights rows, cells or clusters, so nothing is sorted twice."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial

import numpy as np

from fourfold.inputs.quantiles import bin_codes
from fourfold.inputs.rows import Rows
from fourfold.metrics.calibration import CalibrationMetric
from fourfold.metrics.kinds import RankingMetric, RowMetric
from fourfold.metrics.metric import Metric
from fourfold.summaries import units
from fourfold.summaries.aggregate import join_rows, pool_models, rows_of_cells, rows_of_levels
from fourfold.summaries.batched import ReplicateBatch
from fourfold.summaries.design import design_of
from fourfold.summaries.grid import threshold_grid
from fourfold.summaries.in_memory import InMemorySummary
from fourfold.summaries.summary import Summary
from fourfold.threads import BLOCK, parallel_map
from fourfold.types import Array

_TABLED_MEANS = 16


def resample(rows: Rows, statistic: Callable[[Array], Array], resamples: int, seed: int) -> Array:
    """Compute a statistic of each replicate, along the first axis. It is given each replicate's amount of each row.

    This is the Poisson bootstrap: each of the design's units is drawn a Poisson(1) number of times. Each replicate
    has its own place in one random stream, so threads change nothing. Batches have a fixed size, so memory does not
    follow `resamples`.
    """
    means, member, scale = design_of(rows).resampling(rows)
    tabled = (means < _TABLED_MEANS) & (means == np.floor(means))
    offsets, others = (means * tabled).astype(np.intp) << 16, (~tabled).nonzero()[0]
    size = max(1, BLOCK // len(rows))

    def batch(start: int) -> Array:
        count, words = min(size, resamples - start), -(-len(means) // 4)
        bits = np.random.PCG64(seed).advance(start * words).random_raw((count, words)).view(np.uint16)
        drawn = _poisson_table().take(bits[:, : len(means)] + offsets).astype(np.int64)
        if len(others):
            drawn[:, others] = np.random.default_rng([seed, start]).poisson(means[others], (count, len(others)))
        amounts = drawn if member is None else drawn.take(member, 1)
        return statistic(amounts if scale is None else amounts * scale)

    # The first batch runs alone, to fill the caches that the others share.
    return np.concatenate([batch(0), *parallel_map(batch, range(size, resamples, size))])


@cache
def _poisson_table() -> Array:
    """For each small whole mean, a draw for each 16 random bits: ten times as fast as NumPy's sampler."""
    draws, means = np.arange(64), np.arange(_TABLED_MEANS)[:, None]
    chances = np.exp(-means) * np.where(draws, means / np.maximum(draws, 1), 1).cumprod(1)
    widths = np.diff(np.rint(chances.cumsum(1) * 65536).astype(int), prepend=0)
    return np.tile(draws.astype(np.uint8), _TABLED_MEANS).repeat(widths.ravel())


def replicate(
    metrics: Sequence[Metric], summary: Summary, resamples: int, seed: int
) -> list[tuple[Array, Array | None]]:
    """Each metric's replicates: of its value, and of each class's if it has those."""
    widths: list[int] = []

    def statistic(amounts: Array) -> Array:
        replicates = ReplicateBatch(summary, amounts)
        columns = [_columns(metric, replicates) for metric in metrics]
        widths[:] = [column.shape[1] for column in columns]
        return np.hstack(columns)

    drawn = resample(summary.in_memory().rows, statistic, resamples, seed)
    return [
        (part[:, 0], part[:, 1:] if part.shape[1] > 1 else None)
        for part in np.hsplit(drawn, np.cumsum(widths[:-1], dtype=int))
    ]


def _columns(metric: Metric, replicates: Summary) -> Array:
    measured = metric.measure(replicates)
    each = metric.class_values(replicates, measured.each)
    return np.column_stack([measured.value] if each is None else [measured.value, each])


def for_variance(metric: Metric, summary: Summary, *, paired: bool) -> Summary:
    """The rows to resample for the variance of a ranking metric or a table's. If `paired`, models draw the same units.

    Many units that must be told apart are dealt into random groups, and each group's rows are pooled.
    """
    by_class = isinstance(metric, RankingMetric) and summary.task != "binary"
    if by_class or (summary.design.rows_are_units and not paired):
        return smallest_for(metric, summary, whole=False)
    if not uses_random_groups(summary):
        return _in_one_memory(summary)
    thresholds = summary.grids[0].thresholds[::-1] if isinstance(metric, RankingMetric) else None
    rows = summary.reduce(partial(_in_groups, thresholds, summary.count), _pooled_groups, summary.first_units)
    pooled = InMemorySummary(rows)
    pooled.count = summary.count
    return pooled


def uses_random_groups(summary: Summary) -> bool:
    """Whether the units are many, and can be dealt. A row that stands for several, or for a share of one, cannot."""
    weights, grouping = summary.kind.weights, summary.design.grouping
    uneven = (weights is not None and weights.count is not None) or (grouping is not None and grouping.copies != 1)
    return summary.count > units.FEW_ROWS and not (uneven and summary.design.rows_are_units)


def _in_one_memory(summary: Summary) -> Summary:
    """The summary itself, or, if it is in parts and small, one of all its rows."""
    if isinstance(summary, InMemorySummary) or summary.size > units.FEW_ROWS:
        return summary.in_memory()

    def numbered(part: InMemorySummary, first_unit: int) -> Rows:
        rows = part.rows.take(np.arange(part.size))  # a copy, which does not hold the part in memory
        return rows if part.design.rows_are_units else replace(rows, cluster=units.unit_numbers(rows, first_unit, 0))

    return InMemorySummary(summary.reduce(numbered, join_rows, summary.first_units))


def _in_groups(thresholds: Array | None, job_rows: int, part: InMemorySummary, first_unit: int) -> Rows:
    """A part's rows with their random groups as clusters, and with either their predictions or their grid cells."""
    rows = part.rows
    outputs = (rows.predicted, None) if thresholds is None else (None, bin_codes(rows.known_scores, thresholds))
    predicted, scores = (each if each is None or each.dtype == bool else each.astype(np.int32) for each in outputs)
    group = units.unit_numbers(rows, first_unit, job_rows)
    return _pooled_groups([Rows(rows.classes, rows.truth, predicted, scores, rows.weights, group)])


def _pooled_groups(parts: Sequence[Rows]) -> Rows:
    rows = join_rows(parts)
    output = rows.known_scores if rows.predicted is None else rows.predicted
    return pool_models([rows], [(output, int(output.max()) + 1)])[0]


def smallest_for(metric: Metric, summary: Summary, *, whole: bool) -> Summary:
    """The fewest rows whose resampling is the same as that of the real ones, as far as this metric can tell.

    Without `whole`, a ranking's threshold grid stands in for it.
    """
    if (
        not summary.design.rows_are_units
        or summary.task == "multilabel"
        or isinstance(metric, RowMetric | CalibrationMetric)
    ):
        return summary
    if not isinstance(metric, RankingMetric):
        table = summary.confusion
        truth, predicted = (
            each.astype(bool if summary.task == "binary" else int) for each in (table.truth, table.predicted)
        )
        return InMemorySummary(rows_of_cells(summary.classes, truth, table.mass, table.squares, predicted=predicted))
    if summary.task != "binary":
        return summary
    summary = summary.unsaturated
    grid = threshold_grid(summary.rankings()[0], whole=np.inf) if whole else summary.grids[0]
    pooled = InMemorySummary(replace(rows_of_levels(grid.levels()), classes=summary.classes))
    pooled.count = summary.count
    return pooled
