"""Finding the class with the highest score, where NumPy's argmax is slow: in short rows, or across planes."""

import numpy as np

from fourfold.inputs.encoding import code_type
from fourfold.threads import BLOCK, NARROW, map_blocks
from fourfold.types import Array

# For fewer rows, the calls around a search by columns cost more than it saves.
_LEAST_ROWS = 256


def argmax_of_rows(matrix: Array) -> Array:
    """The index of each row's first highest score, or the number of columns where the row has a NaN."""
    classes = matrix.shape[1]
    best = np.empty(len(matrix), code_type(classes + 1))
    countdown = np.arange(classes, 0, -1, dtype=best.dtype)[:, None]
    is_by_column = abs(matrix.strides[0]) < abs(matrix.strides[1])

    def by_columns(rows: slice) -> None:
        columns = matrix[rows].T if is_by_column else matrix[rows].T.copy()
        hits = (columns == columns.max(0)).view(np.uint8)  # NaN equals nothing
        np.subtract(classes, (hits * countdown).max(0), best[rows])

    def by_rows(rows: slice) -> None:
        block = matrix[rows]
        found = block.argmax(1)  # it stops at the first NaN
        highest = block[np.arange(len(block)), found]
        best[rows] = np.where(highest == highest, found, classes)

    fill = by_columns if len(matrix) >= _LEAST_ROWS and (is_by_column or classes <= NARROW) else by_rows
    map_blocks(fill, len(matrix), max(2 * BLOCK // classes, 4 * _LEAST_ROWS))
    return best
