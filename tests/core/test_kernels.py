"""The sorting and thinning behind rankings, against slow and obvious versions."""

import gc
from collections import Counter

import numpy as np
import pytest

import fourfold as ff
from fourfold.inputs.rows import Weights
from fourfold.summaries.aggregate import pool
from fourfold.summaries.grid import threshold_grid
from fourfold.summaries.ranking import rank
from fourfold.summaries.row_ranks import reached
from fourfold.summaries.sort import sort_each_line, sort_with_rows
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


@pytest.mark.parametrize("sizes", [(2, 2, 2), (16, 16), (256, 256), (3, 70_000), (2**40, 2**40)])
def test_pooled_rows_stand_for_all_that_share_their_keys(sizes):
    keys = [(RANDOM.integers(max(size - 40, 0), size, 300_000), size) for size in sizes]
    keys[0][0][:-1] = np.maximum(keys[0][0][:-1], 1)  # a combination may first occur in the last row
    keys[0][0][-1] = 0
    example, mass = pool(keys, None)
    expected = Counter(zip(*(codes.tolist() for codes, _ in keys), strict=True))
    found = zip(*(codes[example].tolist() for codes, _ in keys), strict=True)
    assert list(zip(found, mass.count.tolist(), strict=True)) == sorted(expected.items())


@pytest.mark.parametrize("rows", [1, 256, 257, 200_000])
def test_each_row_is_told_the_thresholds_that_it_reaches(rows):
    scores = RANDOM.normal(size=rows).round(3)
    thresholds = np.unique(RANDOM.choice(scores, 40))
    assert np.array_equal(reached(sort_with_rows(scores), thresholds), thresholds.searchsorted(scores, "right"))
