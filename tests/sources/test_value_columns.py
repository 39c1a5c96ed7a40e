"""Columns that are cut into bins or searched are read as the file writes its numbers."""

import pytest

import fourfold as ff


def binned(tmp_path, *incomes):
    path = tmp_path / "german.csv"
    path.write_text("label;score;income\n" + "".join(f"{at % 2};0,8;{each}\n" for at, each in enumerate(incomes * 10)))
    report = ff.evaluate(data=path, by="income", bins=[1000, 10_000])
    return {group.by["income"]: group.rows for group in report.groups}


@pytest.mark.parametrize("largest", ["1.200.000", "12.000,50"])
def test_points_between_thousands_are_no_decimal_points(tmp_path, largest):
    assert binned(tmp_path, "1.500", "250", largest) == {"(-inf, 1000)": 10, "[1000, 10000)": 10, "[10000, inf)": 10}


def test_a_point_that_could_be_either_is_refused(tmp_path):
    with pytest.raises(ff.InputError, match=r"line 2, column 'income': '1\.500' could be a fraction"):
        binned(tmp_path, "1.500", "250", "NA")
