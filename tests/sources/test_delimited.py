import bz2
import csv
import gzip
import io
import lzma
import random
import sys
import zipfile
from importlib import import_module

import pytest

from fourfold.errors import InputError
from fourfold.sources.files import open_table

zstandard = import_module("compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd")

CLEAN = "y,s\nsick,0.5\nwell,0.25\nsick,0.125\n"
EXPECTED = [["sick", "well", "sick"], [0.5, 0.25, 0.125]]
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")


def zipped(text):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr("p.csv", text)
    return buffer.getvalue()


def zstd(text):
    return zstandard.compress(text.encode())


SAME_AS_CLEAN = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "decimal commas": EUROPEAN,
    "quoted decimal commas": 'y,s\nsick,"0,5"\nwell,"0,25"\nsick,"0,125"\n',
    "declared separator": "sep=;\n" + EUROPEAN,
    "CR LF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "CR CR LF": CLEAN.replace("\n", "\r\r\n"),
    "no last line end": CLEAN[:-1],
    "UTF-8 mark": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.replace("\n", "\r\n").encode("utf-16"),
    "UTF-16 without a mark": CLEAN.encode("utf-16-be"),
    "title": "Results\n" + CLEAN,
    "title with a comma": "Results, March\n" + EUROPEAN,
    "padded title": "Results;\n;\n" + EUROPEAN,
    "settings above": "Model,forest\nSeed,7\n\n" + CLEAN,
    "comments above": "# made by a, b\n" + CLEAN,
    "savetxt header": "# " + CLEAN,
    "empty rows": "\ny,s\nsick,0.5\n\n,\n  \nwell,0.25\n , \nsick,0.125\n\n\n",
    "a row of separators": CLEAN + ",\n",
    "trailing separators": CLEAN.replace("\n", ",,\n"),
    "trailing separators in rows only": "y,s\nsick,0.5,\nwell,0.25,\nsick,0.125,\n",
    "trailing separator in the header only": CLEAN.replace("y,s", "y,s,"),
    "pandas index": ",y,s\n0,sick,0.5\n1,well,0.25\n2,sick,0.125\n",
    "case and padding": ' Y , S \n sick ,0.5 \nwell\xa0, 0.25\n "sick",0.125\n',
    "exponents and percent": "y,s\nsick,5E-1\nwell,25 %\nsick,12.5%\n",
    "free text": 'y,t,s\nsick,"a, ""b""\nc",0.5\nwell,,0.25\nsick,x,0.125\n',
    "inch marks": 'y,t,s\nsick,5" disk,0.5\nwell,3" disk,0.25\nsick,x,0.125\n',
    "empty last column": "y,s,note\nsick,0.5,\nwell,0.25,\nsick,0.125,late\n",
    "spaces": CLEAN.replace(",", " "),
    "aligned by spaces": "   y      s\nsick    0.5 \nwell   0.25 \nsick  0.125 \n",
    "savetxt with spaces": "# " + CLEAN.replace(",", " "),
    "R's row names": '"y","s"\n"1","sick",0.5\n"2","well",0.25\n"3","sick",0.125\n',
    "R's write.table": '"y" "s"\n"a 1" "sick" 0.5\n"b 1" "well" 0.25\n"c 1" "sick" 0.125\n',
    "row names without quotes": "y\ts\n7\tsick\t0.5\n2\twell\t0.25\n30\tsick\t0.125\n",
    "a NUL in an unused column": "y,t,s\nsick,a\0b,0.5\nwell,,0.25\nsick,x,0.125\n",
    "indented code in a cell": 'y\ts\tt\nsick\t0.5\t"if a:\n\t\tb"\nwell\t0.25\tx\nsick\t0.125\tx\n',
    "gzip": gzip.compress(CLEAN.encode()),
    "bzip2": bz2.compress(CLEAN.encode()),
    "bzip2, fast": bz2.compress(CLEAN.encode(), 1),
    "xz": lzma.compress(CLEAN.encode()),
    "zip": zipped(CLEAN),
    "zstd": zstd(CLEAN),
}


@pytest.mark.parametrize("form", SAME_AS_CLEAN)
def test_reads_like_the_clean_file(form, save, read):
    assert read(save(SAME_AS_CLEAN[form])) == EXPECTED


@pytest.mark.parametrize(
    ("encoding", "name", "labels"),
    [
        ("cp1251", "Диагноз", ["болен", "здоров"]),
        ("cp1251", "y", ["да", "нет"]),
        ("cp1251", "Класс", ["a", "b"]),
        ("cp1251", "Факт", ["кошка", "собака"]),
        ("cp1251", "y", ["спам", "не спам"]),
        ("cp1252", "Qualité", ["élevée", "médiocre"]),
        ("cp1252", "Größe", ["schön", "übel"]),
        ("cp1252", "y", ["sí", "no"]),
        ("cp1252", "y", ["não", "sim"]),
        ("cp1250", "Třída", ["nemocný", "zdravý člověk"]),
        ("cp1253", "Διάγνωση", ["άρρωστος", "υγιής"]),
        ("utf-8", "y", ["sí", "no"]),
    ],
)
def test_code_pages(encoding, name, labels, save, read):
    text = f"{name};s\r\n" + "".join(f"{label};0,5\r\n" for label in labels * 300)
    assert read(save(text.encode(encoding)), name, "") == [labels * 300]


def test_accents_that_first_appear_late(save, read, small_blocks):
    text = "y,s\n" + "a,0.5\n" * 200 + "здоровый,0.5\n"
    assert read(save(text.encode("cp1251")))[0][-1] == "здоровый"


def test_a_named_encoding_is_obeyed(save, read):
    name = save("y,s\na,1\nда,2\n".encode("koi8-r"))
    assert read(name, encoding="koi8-r")[0] == ["a", "да"]
    with pytest.raises(InputError, match="line 3: this is not utf-8"):
        read(name, encoding="utf8")
    with pytest.raises(InputError, match="no encoding 'klingon'"):
        read(name, encoding="klingon")


def test_the_description_says_what_was_notable(save):
    with open_table(save("Отчёт о модели\nДиагноз;s\nболен;0,5\nздоров;0,7\n".encode("cp1251"))) as table:
        assert table.reading.description == "p.csv (CSV, cp1251, semicolons, decimal commas, title skipped)"


@pytest.mark.parametrize(
    ("last", "message"),
    [
        ("sick,", "column 's': the value is missing"),
        ("sick,NaN", "column 's': the value is missing"),
        (",0.5", "column 'y': the value is missing"),
        ("sick,#DIV/0!", "column 's': '#DIV/0!' is a spreadsheet error"),
        ("#N/A,0.5", "column 'y': '#N/A' is a spreadsheet error"),
        ("sick,high", "column 's': 'high' is not a number"),
        ("y,s", "column 's': 's' is not a number"),
        ("Total,150", "column 'y': 'Total' marks a totals row"),
        ("Итого:,150", "marks a totals row"),
        ("sick", "the row 'sick' ends before column 's'"),
        ("sick,0,5", "the row 'sick,0,5' goes on after the last column"),
        ("sick\nsick,0.5,1", "ends before column 's'"),
        ('sick,"0.', "a quotation mark opens"),
        ('"sick,0.5\nwell,0.5\n"sick,0.5', "a quotation mark opens"),
    ],
)
def test_a_fault_in_the_last_row_is_placed(last, message, save, read, small_blocks):
    name = save("Title\n\ny,s\n" + '"two\nlines",0.5\n\n' + "well,0.5\n" * 100 + last)
    with pytest.raises(InputError, match=rf"^p\.csv, line 107\b.*{message}"):
        read(name)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("\n \n,,\n", "is empty"),
        ("y,s\n", "has no rows"),
        ("y,s,y\n1,2,3\n", "line 1: the column name 'y' is repeated"),
        ("y,score\n1,2\n", "no column 's'"),
        ("1,0.5\n0,0.25\n", "add a first line that names the columns"),
        ("y,s\n1,0,5\n0,0,25\n", "line 2: the row '1,0,5' goes on"),
        ("y,s,t\n1,0.5,a\n1,0.5\n0,0.5,a,b\n", "line 3: .* ends before column 't'"),
        (gzip.compress(CLEAN.encode())[:-9], "cut short"),
        (lzma.compress(CLEAN.encode())[:-9], "cut short"),
        (zipped(CLEAN)[:-30], "cut short"),
        (bytes(range(256)) * 4, "binary data|is not .* text"),
    ],
    ids=lambda value: value if isinstance(value, str) else "bytes",
)
def test_unusable_files(content, message, save, read):
    with pytest.raises(InputError, match=message):
        read(save(content))


def test_a_class_called_total_is_kept(save, read):
    assert read(save("y,s\ntotal,1\ntax,2\ntotal,3\n"))[0] == ["total", "tax", "total"]


def test_a_header_repeated_among_labels(save, read):
    with pytest.raises(InputError, match=r"line 3.*header is repeated"):
        read(save("y,p\na,b\ny,p\nb,b\n"), "y p", "")


def test_the_line_limit(save, read, monkeypatch, small_blocks):
    monkeypatch.setattr("fourfold.sources.text.LONGEST_LINE", 1000)
    with pytest.raises(InputError, match="line longer than"):
        read(save("y,s\n" + "a,1\n" * 100 + "x" * 5000 + ",1\n"))


@pytest.mark.parametrize("seed", range(12))
def test_rows_and_lines_agree_with_what_the_csv_module_wrote(seed, save, small_blocks):
    rng = random.Random(seed)
    stream = io.StringIO()
    writer = csv.writer(
        stream,
        delimiter=rng.choice(",;\t"),
        lineterminator=rng.choice(["\n", "\r\n"]),
        quoting=rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    )
    writer.writerow(["y", "s", "note"])
    expected = []
    for _ in range(150):
        label, score = rng.choice(["a", "x^b", 'c"d', "é,f"]), rng.random()
        expected.append((label, score, f"p.csv, line {stream.getvalue().count(chr(10)) + 1}"))
        writer.writerow([label, score, rng.choice(["", "x", "x", "x", "p\nq;\n\n,r"])])
        if rng.random() < 0.03:
            writer.writerow(rng.choice([[], ["", "", ""]]))
    found = []
    with open_table(save(stream.getvalue().encode(rng.choice(["utf-8", "utf-16"])))) as table:
        for chunk in table.chunks([("y", "label"), ("s", "number")], rows=37):
            labels, scores = chunk.values()
            places = map(scores.place, range(len(scores.values)))
            found += zip(labels.values.decoded(), scores.values, places, strict=True)
    assert found == expected


@pytest.mark.parametrize("before", [0, 200])
@pytest.mark.parametrize("order", [1, -1])
def test_utf8_with_a_bad_byte_is_refused_with_its_line(before, order, save, read, small_blocks):
    first, last = ["café,1\n".encode(), b"b\xffd,1\n"][::order]
    line = 2 if order < 0 else before + 3
    with pytest.raises(InputError, match=f"line {line}: this is not utf-8"):
        read(save(b"y,s\n" + first + b"a,1\n" * before + last))


@pytest.mark.parametrize(
    ("encoding", "words"),
    [
        ("big5", "陽性 陰性 貓 狗 正常 異常 良性 惡性"),
        ("euc_jp", "陽性 陰性 猫 犬 正常 異常 はい いいえ"),
        ("gbk", "阳性 阴性 猫 狗 正常 异常 良性 恶性"),
        ("cp932", "陽性 陰性 猫 犬 正常 異常 はい いいえ"),
        ("cp949", "양성 음성 고양이 개 정상 비정상 예 아니오"),
    ],
)
def test_east_asian_encodings_are_right_or_refused(encoding, words, save, read):
    outcomes = []
    for labels in zip(words.split()[::2], words.split()[1::2], strict=True):
        name = save(("y\n" + "\n".join(labels)).encode(encoding))
        assert read(name, "y", "", encoding=encoding) == [list(labels)]
        try:
            outcomes.append("right" if read(name, "y", "") == [list(labels)] else "garbled")
        except InputError as error:
            outcomes.append("refused" if "encoding=" in str(error) else str(error))
    assert {"right"} <= set(outcomes) <= {"right", "refused"}


@pytest.mark.parametrize("module", [gzip, bz2, lzma, zstandard])
def test_later_streams_are_read_or_refused(module, save, read):
    first, second = module.compress(b"y,s\nsick,0.5\n"), module.compress(b"well,0.25\nsick,0.125\n")
    assert read(save(first + second)) == EXPECTED
    if module is not zstandard:
        assert read(save(first + bytes(20_000) + second + bytes(4))) == EXPECTED
    for damaged in b"junk" + second, b"\xff" + second[1:], second[:12] + bytes(6) + second[18:], second[:-5]:
        with pytest.raises(InputError, match="damaged"):
            read(save(first + damaged))


@pytest.mark.parametrize("separator", "\t;,")
@pytest.mark.parametrize("blank", ["", "\n"])
def test_two_stray_quotes_do_not_swallow_rows(separator, blank, save, read):
    text = 'y,t,s\na,x,0.1\nb,"so,0.2\na,x,0.3\nb,he said",0.4\na,x,0.5\n' + blank
    with pytest.raises(InputError, match=r"line 3: a quotation mark opens .* closes on line 5"):
        read(save(text.replace(",", separator)))


def test_nuls_that_matter_are_refused(save, read, small_blocks):
    with pytest.raises(InputError, match=r"line 3, column 'y'.* NUL"):
        read(save("y,s\na,1\na\0,2\n"))
    with pytest.raises(InputError, match="damaged"):
        read(save("y,t,s\n" + "a,x,1\n" * 100 + "a,x" + "\0" * 512 + ",2\n"))


def test_long_cells_leave_the_csv_modules_limit_alone(save, read):
    assert read(save(f"y,t,s\n\na,{'x' * 200_000},1\n\n")) == [["a"], [1]]
    assert csv.field_size_limit() == 131_072


HEADLESS = {
    "1,0.07\n0,0.5\n1,0.25\n": [1, 0, 1],
    "1 0\n0 0\n1 1\n": [1, 0, 1],
    "0,1\n0,0\n1,1\n": [0, 0, 1],
    "1,1\n0,0\n0,1\n": [1, 0, 0],
    "cat\tdog\ndog\tdog\ncat\tcat\n": ["cat", "dog", "cat"],
    "cat,0.5\ndog,0.2\ndog,0.1\n": ["cat", "dog", "dog"],
    "img_1,1\nimg_2,0\nimg_3,1\n": ["img_1", "img_2", "img_3"],
    "# run 7\n1,0.5,\n0,0.2,x\n1,0.1,x\n": [1, 0, 1],
}


@pytest.mark.parametrize("text", HEADLESS)
def test_a_file_without_a_header(text, save, read):
    with open_table(save(text), header=False) as table:
        [chunk] = table.chunks([("column 1", "label")])
    values = chunk["column 1", "label"].values
    assert (values.decoded() if hasattr(values, "decoded") else values).tolist() == HEADLESS[text]
    with pytest.raises(InputError, match="header=False"):
        read(save(text))


@pytest.mark.parametrize(
    "text", ["0,1\n1,0.5\n0,0.2\n", "0,1,2\n1,1,0\n0,1,1\n", "truth,0,1\n0,0,1\n1,5,0\n", "x,1,2\na,0,1\nb,5,0\n"]
)
def test_numbers_may_name_columns(text, save):
    with open_table(save(text)) as table:
        assert list(table.columns) == text.partition("\n")[0].split(",")


def test_one_column_of_phrases_is_not_split_at_spaces(save, read):
    assert read(save("y\nvery good\nvery bad\nnot bad\n"), "y", "") == [["very good", "very bad", "not bad"]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("n  y error   s\n1  a   +   0.5 \n2  b       0.7 \n3  b   +   0.6\n", "line 3.*an empty cell cannot be seen"),
        ("n y s\n1 a 0.5\nb 0.7 \n3 b 0.6\n", "line 3.*an empty cell cannot be seen"),
        ("y,s\n1,0,5\n2,0,25\n3,0,1\n", "goes on after the last column"),
        ("id\ty\n1\t0\t0.5\n2\t1\t0.2\n3\t1\t0.1\n", "goes on after the last column"),
    ],
)
def test_rows_whose_cells_cannot_be_placed_are_refused(text, message, save, read):
    with pytest.raises(InputError, match=message):
        read(save(text), "y", "")
