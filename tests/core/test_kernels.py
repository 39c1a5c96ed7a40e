"""The sorting and thinning behind rankings, against slow and obvious versions."""

import gc

import numpy as np
import pytest

import fourfold as ff
from fourfold.inputs.rows import Weights
from fourfold.summaries.grid import threshold_grid
from fourfold.summaries.ranking import rank
from fourfold.summaries.sort import sort_each_line
from fourfold.summaries.summary import Summary

RANDOM = np.random.default_rng(5)


@pytest.mark.parametrize(
    "scores",
    [
        RANDOM.normal(size=(40, 30)),
        RANDOM.normal(size=(30, 40)).astype(np.float32).T,
        1 + RANDOM.integers(50, size=(40, 30)) * 2.0**-52,
        2**62 + RANDOM.integers(50, size=(40, 30)),
        RANDOM.choice([-np.inf, -0.0, 0.0, 1.0, np.inf], (40, 30)),
        np.ones((3, 1)),
    ],
    ids=["plain", "transposed", "last_bits", "beyond_floats", "special", "narrow"],
)
def test_each_line_is_sorted(scores):
    order, ordered = sort_each_line(scores)
    assert np.array_equal(ordered, np.sort(scores)[:, ::-1])
    assert np.array_equal(scores.ravel()[order], ordered)
    assert np.array_equal(np.sort(order).ravel(), np.arange(scores.size))


@pytest.mark.parametrize("rows", [5000, 300_000])
@pytest.mark.parametrize(("prevalence", "signal"), [(0.3, 1.5), (0.001, 1), (0.999, 0), (0.5, 50), (0.5, -50), (0, 0)])
def test_single_rows_make_the_grid_that_rows_counted_once_do(rows, prevalence, signal):
    random = np.random.default_rng(rows)
    flags = random.random(rows) < prevalence
    scores = random.normal(size=rows) + signal * flags
    plain, counted = (threshold_grid(rank(scores, flags, mass)) for mass in (None, Weights(np.ones(rows, int))))
    for own, other in zip(plain[:-1], counted[:-1], strict=True):
        np.testing.assert_allclose(own, other, rtol=1e-12)
    some = plain.thresholds[::40, None]
    assert np.array_equal(plain.positives.cumsum()[::40], ((scores >= some) & flags).sum(1))


@pytest.mark.parametrize("options", [{}, {"cluster": np.arange(200) % 20}, {"metrics": ["ece", "ks", "f1_macro"]}])
def test_a_job_frees_its_summaries_without_the_garbage_collector(options):
    truth, first, second = RANDOM.random((3, 200))

    def alive():
        return sum(issubclass(type(each), Summary) for each in gc.get_objects(0))

    gc.collect(0)
    gc.disable()
    try:
        ff.compare(truth < 0.4, y_score={"a": first, "b": second}, **options)
        assert alive() == 0
    finally:
        gc.enable()
