import json
import math
import random

import polars as pl
import pytest

import fourfold as ff
from fourfold.errors import InputError
from fourfold.inputs.table import Categorical
from fourfold.sources.files import open_table


def as_list(values):
    return (values.decoded() if isinstance(values, Categorical) else values).tolist()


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
    [found] = read(save(column(cells)), "v", "", rows=rows, alike=["v"])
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
def test_missing_values_are_handed_on_to_be_dropped(rows, save):
    name = save("y,s,g\nNA,NA,a\n1,5,\n,1,b\nnan,2,a\n0,,a\n")
    with open_table(name) as table:
        chunks = list(table.chunks([("y", "label"), ("s", "number"), ("g", "label")], drop_missing=True, rows=rows))
    found = [
        [cell for column in columns for cell in as_list(column.values)]
        for columns in zip(*(chunk.values() for chunk in chunks), strict=True)
    ]
    assert found == [[None, 1, None, None, 0], [None, 5, 1, 2, None], ["a", None, "b", "a", "a"]]


def test_dropped_rows_are_counted(save):
    report = ff.evaluate("y", "p", data=save("y,p\n1,1\nNA,0\n0,\n0,0\n0,1\n"), missing="drop")
    assert (report.rows, report["accuracy"].value) == (3, 2 / 3)
    assert "missing value: 2" in str(report)


def test_dropping_every_row_is_refused(save):
    with pytest.raises(InputError, match="no rows"):
        ff.evaluate("y", y_score="s", data=save("y,s\n,1\n,2\n"), missing="drop")


@pytest.mark.parametrize(("last", "spelt"), [("300", int), ("007", str)])
def test_many_ids(last, spelt, save, read):
    cells = [*map(str, range(300)), last]
    assert read(save(column(cells)), "v", "") == [list(map(spelt, cells))]


@pytest.mark.parametrize("rows", [None, 1, 2])
@pytest.mark.parametrize("word", ["NA", "null", "?"])
def test_na_among_numeric_labels_is_missing(save, read, word, rows):
    path = save(f"y,s\n{word},1\n1,2\n,3\n0,4\n{word},5\n")
    assert read(path, rows=rows, drop_missing=True) == [[1, 0], [2, 4]]
    with pytest.raises(InputError, match="line 3, column 'y': the value is missing"):
        read(save(f"y,s\n1,1\n{word},2\n0,3\n"), rows=rows)


@pytest.mark.parametrize("rows", [None, 1])
@pytest.mark.parametrize("labels", [["NA", "1", "EU"], ["NA", "NA", "NA"], ["none", "1", "2"]])
def test_na_among_words_is_a_label(save, read, labels, rows):
    path = save("y,s\n" + "".join(f"{label},1\n" for label in labels))
    assert read(path, rows=rows, drop_missing=True) == [labels, [1, 1, 1]]


def test_a_line_is_found_after_both_kinds_of_missing_value(save, cli):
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


def test_predictions_that_are_all_na_are_missing(save, read):
    with pytest.raises(InputError, match="column 'p': the value is missing"):
        read(save("y,p\n1,NA\n0,NA\n"), "y p", "", alike=["y", "p"])


@pytest.mark.parametrize("rows", [None, 1])
@pytest.mark.parametrize("word", ["None", "-"])
def test_a_declared_label_is_not_a_missing_value(word, rows, save):
    with open_table(save(f"y\n1\n2\n{word}\n")) as table:
        chunks = table.chunks([("y", "label")], labels=["1", "2", word], rows=rows)
        assert [label for chunk in chunks for label in chunk["y", "label"].values.decoded()] == ["1", "2", word]


def stored(save, kind, **columns):
    if kind == "parquet":
        pl.DataFrame(columns).write_parquet(name := save("", "p.parquet"))
        return name
    records = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    return save(json.dumps(records) if kind == "json" else "\n\n".join(map(json.dumps, records)), f"p.{kind}")


@pytest.mark.parametrize("kind", ["parquet", "json", "jsonl"])
@pytest.mark.parametrize("labels", [["1.10", "1.1"], ["1", "1.0", "NA"], ["true", "TRUE"], list(map(str, range(300)))])
@pytest.mark.parametrize("alike", [[], ["y"]])
def test_what_a_format_stores_as_text_stays_text(kind, labels, alike, save, read):
    assert read(stored(save, kind, y=labels), "y", "", alike=alike) == [labels]


@pytest.mark.parametrize("kind", ["parquet", "json", "jsonl"])
def test_stored_numbers_against_stored_text_are_refused(kind, save, read):
    with pytest.raises(InputError, match=r"column 'y' as numbers .* column 'p' as text"):
        read(stored(save, kind, y=[1, 0], p=["1", "0"]), "y p", "", alike=["y", "p"])


@pytest.mark.parametrize("rows", [None, 1])
@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1.1", "2", "1.10"], ["1.1", "2", "1.10"]),
        (["1.1", "NA", "1.10"], ["1.1", "1.10"]),
        (["+49", "49"], ["+49", "49"]),
        (["0.5", "2.0", "2"], [0.5, 2, 2]),
    ],
)
def test_segments_keep_a_spelling_that_numbers_would_lose(cells, expected, rows, save, read):
    assert read(save(column(cells)), "v", "", rows=rows, drop_missing=True) == [expected]


def test_a_boolean_spelt_two_ways_beside_words_is_refused(save, read):
    with pytest.raises(InputError, match="'true' where column 'y' has 1"):
        read(save("y,p\n1,true\n0,unsure\n"), "y p", "", alike=["y", "p"])


@pytest.mark.parametrize("blank", ["", "\n"])
def test_r_writes_a_missing_word_as_a_bare_na(blank, save, read, small_blocks):
    rows = '"EU",NA,1\n"NA","a",2\n' + blank + 'NA,"b",3\n"US","b",4\n'
    name = save('"y","p","s"\n' + rows * 40)
    assert read(name, "y p", drop_missing=True) == [["NA", "US"] * 40, ["a", "b"] * 40, [2, 4] * 40]
    with pytest.raises(InputError, match="line 2, column 'p': the value is missing"):
        read(name, "y p")


def test_na_beside_words_that_needed_their_quotes_is_a_label(save, read):
    assert read(save('y,s\n"a,b",1\nNA,2\n'))[0] == ["a,b", "NA"]


@pytest.mark.parametrize(
    "text",
    [
        "y,p,s\na,a,10\na,b,5\nb,b,15\nAll,All,30\n",
        "y,p,s\na,a,10\na,b,5\na,All,15\nb,b,15\nb,All,15\nAll,a,10\nAll,b,20\nAll,All,30\n",
        "firm,y,p,s\nx,1,1,0.5\nz,0,1,0.2\nw,1,0,0.9\nTotal,2,2,1.6\n",
        "firm,y,p,s\nx,1,1,0.5\nz,0,1,0.2\nw,1,0,0.9\nMean,0.67,0.67,0.53\n",
        "firm,y,p,s\n" + "x,1,1,0.5\nz,0,1,0.2\n" * 900 + "Total,900,1800,630\n",
        "firm,y,p,s\nx,a,a,0.5\nz,b,a,0.2\nTotal,,,7\n",
    ],
    ids=range(6),
)
def test_totals_and_margins_are_refused(text, save, read):
    with pytest.raises(InputError, match="marks a totals row"):
        read(save(text), "y p", drop_missing=True)


@pytest.mark.parametrize(
    "text",
    [
        "id,y,p\n1,good,good\n2,poor,good\n3,good,poor\n4,average,average\n",
        "id,y,p\n1,good,good\n2,poor,good\n3,average,average\n",
        "firm,sales,y,p\nShell,3,1,1\nBP,4,0,1\nEni,5,0,0\nTotal,12,1,0\n",
        "firm,y,p\n" + "x,1,1\nz,0,1\n" * 900 + "Total,1,0\n",
        "id,y,p\n1,AML,AML\n2,AML,CML\n3,ALL,ALL\n",
    ],
    ids=range(5),
)
def test_a_last_row_that_only_has_such_a_word_is_kept(text, save, read):
    assert len(read(save(text), "y p", "")[0]) == text.count("\n") - 1


@pytest.mark.parametrize("rows", [None, 70])
def test_labels_that_keep_coming(rows, save, read, small_blocks):
    cells = ["a", "b"] * 200 + [f"id{number % 450}" for number in range(900)] + ["b", "c"] * 50
    assert read(save(column(cells)), "v", "", rows=rows) == [cells]
