import numpy as np
import pytest

import fourfold as ff


def leaves(data, path=""):
    if isinstance(data, dict | list):
        for key, value in data.items() if isinstance(data, dict) else enumerate(data):
            yield from leaves(value, f"{path}/{key}")
    else:
        yield path, data


@pytest.fixture(scope="session")
def assert_same():
    """Two reports, or their JSON, agree in all but their source: counts exactly, and sums to rounding."""

    def check(found, expected):
        found, expected = (
            dict(leaves({**(each if isinstance(each, dict) else each.to_dict()), "source": None}))
            for each in (found, expected)
        )
        assert found.keys() == expected.keys()
        close = {path: pytest.approx(x, rel=1e-7) if isinstance(x, float) else x for path, x in expected.items()}
        assert {path: (x, expected[path]) for path, x in found.items() if x != close[path]} == {}

    return check


@pytest.fixture(scope="session")
def accumulate():
    """An accumulator of these columns' rows, fed the given groups of row numbers."""

    def build(columns, groups, **settings):
        total = ff.Accumulator(**settings)
        for rows in groups:
            total.update(**{name: np.asarray(values)[rows] for name, values in columns.items()})
        return total

    return build
