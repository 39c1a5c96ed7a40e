import math
import random

import pytest

from fourfold.errors import InputError
from fourfold.sources.files import open_table


def column(cells):
    return "id\tv\n" + "".join(f"{row}\t{cell}\n" for row, cell in enumerate(cells))


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["9007199254740993", "-1"], [2**53 + 1, -1]),
        (["inf", "-Infinity", "1e-320"], [math.inf, -math.inf, 1e-320]),
        (["−0.5", "+.5", "1."], [-0.5, 0.5, 1.0]),
        (["1.1%", "0.07 %", "100%"], [0.011, 0.0007, 1.0]),
        (["0,5", "1,234", "1,5E-3"], [0.5, 1.234, 0.0015]),
        (["1,234.5", "1,234", "0.5"], [1234.5, 1234.0, 0.5]),
        (["1.234,5", "1.234", "0,5"], [1234.5, 1234.0, 0.5]),
        (["1,234,567", "1,234"], [1234567, 1234]),
        (["1\xa0234,5", "2 000"], [1234.5, 2000.0]),
        (["TRUE", "false"], [1, 0]),
    ],
)
def test_numbers(cells, expected, save, read):
    [found] = read(save(column(cells)), "", "v")
    assert found == expected
    assert type(found[0]) is type(expected[0])


@pytest.mark.parametrize("cells", [["1,234", "12"], ["1,234", "0.5"], ["1.234", "0,5", "0,7"]])
def test_a_mark_that_could_mean_thousands_is_refused(cells, save, read):
    with pytest.raises(InputError, match=f"line 2, column 'v': '{cells[0]}' could be a fraction or"):
        read(save(column(cells)), "", "v")


@pytest.mark.parametrize("mark", ".,")
def test_scores_keep_every_digit(mark, save, read):
    rng = random.Random(0)
    scores = [rng.random() * 10.0 ** rng.randint(-30, 30) for _ in range(2000)]
    assert read(save(column(repr(score).replace(".", mark) for score in scores)), "", "v") == [scores]


def test_fractions_after_many_whole_numbers(save, read, small_blocks):
    assert read(save(column([1] * 300 + [0.5])), "", "v") == [[1] * 300 + [0.5]]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1", "1.0", " 0 ", "+1", "1.000000000000000000e+00"], [1, 1, 0, 1, 1]),
        (["1,0", "0,00"], [1, 0]),
        (["TRUE", "false", "True"], [True, False, True]),
        (["ИСТИНА", "ЛОЖЬ"], [True, False]),
        (["TRUE", "0"], [1, 0]),
        (["0.5", "0.50"], [0.5, 0.5]),
        (["true", "half-true"], ["true", "half-true"]),
        (["NA", "None", "null"], ["NA", "None", "null"]),
        (["caf\u00e9", " cafe\u0301 "], ["caf\u00e9", "caf\u00e9"]),
        (["1", "1.0", "other"], ["1", "1", "other"]),
        (["007", "7"], ["007", "7"]),
        (["12e3", "12000"], ["12e3", "12000"]),
        (["9007199254740993", "9007199254740992"], [2**53 + 1, 2**53]),
        (["9999999999999999998", "9999999999999999999"], ["9999999999999999998", "9999999999999999999"]),
    ],
)
@pytest.mark.parametrize("rows", [None, 1])
def test_labels(cells, expected, rows, save, read):
    [found] = read(save(column(cells)), "v", "", rows=rows)
    assert found == expected
    assert list(map(type, found)) == list(map(type, expected))


@pytest.mark.parametrize("rows", [None, 2])
def test_compared_columns_share_a_type_and_others_do_not(rows, save, read):
    name = save("y,p,site\n1,1,1\n2,2.0,2\nother,1,2\n")
    found = read(name, "y p site", "", rows=rows, alike=["y", "p"])
    assert found == [["1", "2", "other"], ["1", "2", "1"], [1, 2, 2]]


def test_compared_columns_that_differ_in_leading_zeros(save, read):
    with pytest.raises(InputError, match="'01' where column 'p' has 1"):
        read(save("y,p\n01,1\n02,2\n"), "y p", "", alike=["y", "p"])


def test_a_column_wanted_both_ways(save, read):
    assert read(save("g\n1\n2.0\n"), "g", "g") == [[1, 2], [1.0, 2.0]]


@pytest.mark.parametrize("rows", [None, 1, 4])
def test_dropped_rows_are_counted_and_have_no_say_in_the_labels(rows, save):
    name = save("y,s\nNA,NA\n1,0.5\n,0.1\nnan,0.2\n0,\n0,0.25\n")
    with open_table(name) as table:
        for _ in range(2):
            chunks = list(table.chunks([("y", "label"), ("s", "number")], drop_missing=True, rows=rows))
            columns = [chunk["y", "label"] for chunk in chunks]
            found = [(value, each.place(row)) for each in columns for row, value in enumerate(each.values)]
            assert found == [(1, "p.csv, line 3"), (0, "p.csv, line 7")]
            assert table.reading.dropped == 4


def test_dropping_every_row_is_refused(save, read):
    with pytest.raises(InputError, match="none is left"):
        read(save("y,s\n,1\n,2\n"), drop_missing=True)


@pytest.mark.parametrize(("last", "spelt"), [("300", int), ("007", str)])
def test_many_ids(last, spelt, save, read):
    cells = [*map(str, range(300)), last]
    assert read(save(column(cells)), "v", "") == [list(map(spelt, cells))]


@pytest.mark.parametrize("rows", [None, 1, 2])
@pytest.mark.parametrize("word", ["NA", "null", "?"])
def test_na_among_numeric_labels_is_a_gap(save, read, word, rows):
    path = save(f"y,s\n{word},1\n1,2\n,3\n0,4\n{word},5\n")
    assert read(path, rows=rows, drop_missing=True) == [[1, 0], [2, 4]]
    with pytest.raises(InputError, match="line 3, column 'y': the value is missing"):
        read(save(f"y,s\n1,1\n{word},2\n0,3\n"), rows=rows)


@pytest.mark.parametrize("rows", [None, 1])
@pytest.mark.parametrize("labels", [["NA", "1", "EU"], ["NA", "NA", "NA"], ["none", "1", "2"]])
def test_na_among_words_is_a_label(save, read, labels, rows):
    path = save("y,s\n" + "".join(f"{label},1\n" for label in labels))
    assert read(path, rows=rows, drop_missing=True) == [labels, [1, 1, 1]]


def test_a_line_is_found_after_both_kinds_of_gap(save, cli):
    path = save("label,pred,w\n1,1,1\nNA,0,1\n,1,1\n0,NA,1\n0,1,-1\n")
    assert "line 6" in cli("report", path, "--weight", "w", "--missing", "drop")[2]


def test_thousands_dots_between_semicolons_are_not_taken_for_fractions(save, read):
    with pytest.raises(InputError, match="could be a fraction or a number of thousands"):
        read(save("y;s\n1;1.000\n0;12.000\n1;250\n"))
    assert read(save("y;s\n1;1.000\n0;0.5\n")) == [[1, 0], [1, 0.5]]
    assert read(save("y;s\n1;1.000\n0;1.000\n")) == [[1, 0], [1, 1]]


@pytest.mark.parametrize("last", ["Total,Total,9", "Total (2 rows),,9"])
def test_a_table_of_counts_may_not_end_in_its_total(save, read, last):
    with pytest.raises(InputError, match="marks a totals row"):
        read(save(f"y,p,s\na,a,4\nb,a,5\n{last}\n"))


@pytest.mark.parametrize("last", ["average,average,0.7\n", "average,average,12\n" * 300])
def test_a_class_may_be_called_average(save, read, last):
    assert read(save("y,p,s\n" + "good,poor,0.5\n" * 300 + last))[0][-1] == "average"


def test_predictions_that_are_all_na_are_gaps(save, read):
    with pytest.raises(InputError, match="column 'p': the value is missing"):
        read(save("y,p\n1,NA\n0,NA\n"), "y p", "", alike=["y", "p"])


@pytest.mark.parametrize("rows", [None, 1])
@pytest.mark.parametrize("word", ["None", "-"])
def test_a_declared_label_is_not_a_missing_value(word, rows, save):
    with open_table(save(f"y\n1\n2\n{word}\n")) as table:
        chunks = table.chunks([("y", "label")], labels=["1", "2", word], rows=rows)
        assert [label for chunk in chunks for label in chunk["y", "label"].values.decoded()] == ["1", "2", word]
