"""Labels that are valid as given, but most likely mark rows to ignore or are counted from another base."""

import numpy as np
import polars as pl
import pytest

import fourfold as ff

CLASSES = np.arange(60) % 3
PREDICTED = np.where(np.arange(60) % 10 == 3, 1, CLASSES)
MARKED = np.where(np.arange(60) % 7 == 2, -1, CLASSES)
KEPT = MARKED != -1


@pytest.mark.parametrize("outputs", [{"y_pred": PREDICTED}, {"y_proba": np.eye(3)[PREDICTED]}])
def test_a_truth_of_minus_one_that_no_output_has_is_refused(outputs):
    with pytest.raises(ff.InputError, match=r"holds -1, which usually marks rows to ignore, at row 2 .* ignore=-1"):
        ff.evaluate(MARKED, **outputs)
    assert ff.evaluate(MARKED, **outputs, ignore=-1)["accuracy"] == np.mean(PREDICTED[KEPT] == CLASSES[KEPT])


def test_it_is_refused_by_plain_functions_accumulators_and_files(tmp_path):
    total = ff.Accumulator()
    total.update(MARKED, PREDICTED)
    pl.DataFrame({"y_true": MARKED, "y_pred": PREDICTED}).write_csv(tmp_path / "rows.csv")
    for job in (lambda: ff.accuracy(MARKED, PREDICTED), total.report, lambda: ff.evaluate(data=tmp_path / "rows.csv")):
        with pytest.raises(ff.InputError, match="marks rows to ignore"):
            job()


def test_minus_one_is_a_class_where_anything_says_so():
    wrong_on_marked = np.mean(PREDICTED == MARKED)
    assert ff.accuracy(MARKED, PREDICTED, labels=[-1, 0, 1, 2]) == wrong_on_marked
    assert ff.evaluate(MARKED, PREDICTED, y_proba=np.eye(4)[PREDICTED + 1])["accuracy"] == wrong_on_marked
    assert ff.accuracy(CLASSES - 1, PREDICTED - 1) == np.mean(PREDICTED == CLASSES)
    assert ff.accuracy(CLASSES - 1, np.zeros(60, int)) == 1 / 3  # a constant answer
    assert ff.accuracy([-1, 0, 1], [0, 0, 1]) == 2 / 3  # too few rows to tell


@pytest.mark.parametrize("swapped", [False, True])
def test_a_shift_by_one_is_refused_when_the_top_class_is_absent(swapped):
    from_one, from_zero = CLASSES + 1, np.where(np.arange(60) % 10 == 3, 3, CLASSES)
    with pytest.raises(ff.InputError, match="counts the classes from 0 and the other from 1"):
        ff.evaluate(*(from_one, from_zero)[:: -1 if swapped else 1])
    assert ff.accuracy(from_one, np.where(np.arange(60) % 10 == 3, 0, from_one)) == 0.9
