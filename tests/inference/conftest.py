import sys
from pathlib import Path

import numpy as np
import pytest

# Last, so that benchmarks/coverage.py cannot hide the package of that name.
sys.path.append(str(Path(__file__).resolve().parents[2] / "benchmarks"))


@pytest.fixture(autouse=True)
def quiet_division():
    """The layers under the public functions expect NumPy's warnings to be off."""
    with np.errstate(all="ignore"):
        yield
