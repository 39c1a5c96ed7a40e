"""Numbering a job's independent units, so that resampling draws the same wherever the rows are.

Many units are dealt at random into a few groups, which are resampled in their place. Groups of independent units are
independent too, and their totals fit in one memory however many rows there are. This is the method of random groups.
"""

import numpy as np

from fourfold.inputs.rows import Rows
from fourfold.summaries.design import design_of
from fourfold.types import Array

# Up to so many rows, the units themselves are resampled.
FEW_ROWS = 1 << 18
# So many groups put about 6% of noise on a standard error, which is less than a hundred replicates do.
GROUPS = 128


def unit_numbers(rows: Rows, first: int, job_rows: int) -> Array:
    """Each row's unit, counting from the part's `first`. In a job of many rows, the group that the unit is in."""
    unit = first + design_of(rows).unit_of_row(rows).astype(np.intp, copy=False)
    return unit if job_rows <= FEW_ROWS else np.where(unit < GROUPS, unit, _scrambled(unit) % GROUPS)


def _scrambled(numbers: Array) -> Array:
    """A hash of each number. Dealing them in turn could be in step with the data."""
    bits = numbers.astype(np.uint64)
    for _ in range(2):
        bits *= np.uint64(0x9E3779B97F4A7C15)
        bits ^= bits >> np.uint64(32)
    return np.asarray((bits >> np.uint64(1)).view(np.int64))
