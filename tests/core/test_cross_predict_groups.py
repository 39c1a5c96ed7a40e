"""Groups given to `cross_predict` never lie on both sides of a split."""

import numpy as np
import pytest

import fourfold as ff

neighbors = pytest.importorskip("sklearn.neighbors")


def test_a_number_of_folds_keeps_groups_whole():
    # A row's twin gives its class away, and nothing else does.
    random = np.random.default_rng(0)
    features, truth = np.tile(random.normal(size=(200, 2)), (2, 1)), np.tile(random.integers(0, 2, 200), 2)
    rows = ff.cross_predict(neighbors.KNeighborsClassifier(1), features, truth, groups=np.tile(np.arange(200), 2))
    assert len(rows) == 400
    assert ff.evaluate(data=rows)["accuracy"] < 0.65
