"""Type names shared by every layer."""

from typing import Any, TypeAlias

import numpy as np

Array: TypeAlias = np.ndarray[Any, np.dtype[Any]]
Label: TypeAlias = str | int | float | bool
# Lists, NumPy arrays, data frame columns, tensors: whatever `inputs` can turn into an array.
ArrayLike: TypeAlias = Any
