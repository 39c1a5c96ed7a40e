"""A result that is saved as JSON and opened again is the same result."""

import csv
import dataclasses
import datetime
import io
import json
from math import inf, isnan, nan
from pathlib import Path
from typing import Literal, NamedTuple

import narwhals as nw
import numpy as np
import pytest
from render.samples import GOOD, KINDS, SITES, TRUTH, WEAK, sample

import fourfold as ff
from fourfold.cli.commands import main
from fourfold.render.data import as_data, from_data
from fourfold.render.outputs import Outputs
from fourfold.types import Array, Label

OLD = Path(__file__).parent / "saved_by_0.1.0"
ROWS = {"y_true": "y", "data": {"y": TRUTH, "old": WEAK, "new": GOOD, "site": SITES}}
MORE_KINDS = {
    "folds": lambda: ff.compare(y_score=["old", "new"], fold="site", **ROWS),
    "gaps in bins": lambda: ff.check(y_score="new", by="old", bins={"old": 3}, max_gap={"recall": 0.1}, **ROWS),
    "diagnosis": lambda: ff.diagnose(y_score="new", features=["site", "old"], **ROWS),
    "reports compared": lambda: ff.compare_reports(sample("scores"), sample("thinned")),
}


def reopened(result, folder, **options):
    result.save(folder / "result.json", **options)
    return ff.load(folder / "result.json")


@pytest.mark.parametrize("kind", [*KINDS, *MORE_KINDS])
def test_a_reopened_result_gives_the_same_text_json_and_page(kind, tmp_path):
    result = MORE_KINDS[kind]() if kind in MORE_KINDS else sample(kind)
    again = reopened(result, tmp_path)
    assert type(again) is type(result)
    assert (str(again), again.to_json(), again.to_csv()) == (str(result), result.to_json(), result.to_csv())
    again = reopened(result, tmp_path, curves=True)
    assert again.to_dict(curves=True) == result.to_dict(curves=True)
    assert again.to_html() == result.to_html()


def test_labels_and_infinities_come_back_as_they_were(tmp_path):
    report = ff.evaluate([0, 1, 2] * 2, [0, 1, 1] * 2, by={"a": ["1"] * 6, "b": [True] * 6}, metrics=["lr+", "f1"])
    again = reopened(report, tmp_path)
    assert (again.labels, again.mistakes, again.groups[0].by) == ((0, 1, 2), [(2, 1, 2)], {"a": "1", "b": True})
    assert again.classes[0].metrics == report.classes[0].metrics
    assert again.classes[0]["lr+"].value == inf


class Span(NamedTuple):
    low: float
    high: float


@dataclasses.dataclass(frozen=True, repr=False)
class Novel(Outputs):
    conditions: dict[str, Span | Label]
    by_fold: dict[Label, ff.Estimate]
    pair: tuple[str, int]
    table: Array
    maybe: float | None
    side: Literal["left", "right"] | None
    later: list[str]


def test_a_new_kind_of_result_needs_no_code_of_its_own():
    conditions = {"age": Span(-inf, 4.5), "site": 3, "day": datetime.date(2020, 1, 2)}
    table = np.array([[1, nan], [inf, 0]])
    data = as_data(Novel(conditions, {2: ff.Estimate(1, 0, inf)}, ("a", np.int64(1)), table, nan, "left", ["x"]))
    data = json.loads(json.dumps(data, allow_nan=False, sort_keys=True))
    del data["later"]
    again = from_data(data)
    assert again.conditions == conditions | {"day": "2020-01-02"}
    assert (again.by_fold, again.pair, again.side, again.later) == ({2: ff.Estimate(1, 0, inf)}, ("a", 1), "left", [])
    np.testing.assert_array_equal(again.table, table)
    assert isnan(again.maybe)


def holds(new, old):
    """Whether `new` has everything in `old`, perhaps with more keys."""
    if isinstance(old, dict):
        return all(key in new and holds(new[key], each) for key, each in old.items())
    return all(holds(*pair) for pair in zip(new, old, strict=True)) if isinstance(old, list) else new == old


@pytest.mark.parametrize("path", sorted(OLD.iterdir()), ids=lambda path: path.stem)
def test_files_of_the_first_release_open_whole(path):
    result = ff.load(path)
    assert holds(result.to_dict(curves=True), json.loads(path.read_text()))
    assert result.to_html().endswith("</html>")


def test_what_the_first_release_did_not_record_is_worked_out():
    nobody, usual, curves = (ff.load(OLD / f"{name}.json") for name in ("nobody", "usual", "curves"))
    assert (nobody.threshold, nobody.flags_nobody, nobody.priced_by_row, nobody.lead) == (inf, True, True, "cost")
    assert (nobody.about["profit"].custom, nobody.about["cost"].higher_is_better) == (True, False)
    assert (usual.lead, usual.flags_nobody, usual.priced_by_row, usual.by_weight) == ("roc_auc", False, False, False)
    assert str(usual).count("undefined: the rows hold only one class") == 1
    assert (curves["lr+"].value, curves.curves.sweep.thresholds[0]) == (inf, inf)
    assert len(curves.curves.roc_band.low) > 0
    assert ff.load(OLD / "classes.json").by_weight
    assert [each.split()[0] for each in ff.load(OLD / "report.json").sentences] == ["Of", "AUC"]
    assert ff.load(OLD / "comparison.json").sentences[0].count("Grad. boost") == 1
    assert ff.load(OLD / "check.json").exit_code == 3


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda text: text[:200], "not whole JSON"),
        (lambda text: "truth,score\n1,0.5\n", "not a saved result"),
        (lambda text: '{"truth": [1]}', "not a saved result"),
        (lambda text: '{"format": 1}', "damaged"),
        (lambda text: text.replace('"format": 1', '"format": 2'), "later release"),
        (lambda text: text.replace('"binary"', '"<b>"'), "damaged: /task is not"),
        (lambda text: text.replace('"rows"', '"gone"'), "damaged: /rows is missing"),
        (lambda text: text.replace('"positive": "', '"positive": [], "x": "'), "damaged: /positive"),
    ],
)
def test_a_file_that_is_no_result_is_refused(spoil, message, tmp_path):
    (tmp_path / "bad.json").write_text(spoil(sample("counts").to_json()))
    with pytest.raises(ff.InputError, match=message):
        ff.load(tmp_path / "bad.json")


def test_show_prints_and_converts_a_saved_result(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    result = sample("check of a drop")
    result.save("gate.json", curves=True)
    assert main(["show", "gate.json", "-o", "gate.html", "-o", "gate.csv"]) == 0
    assert capsys.readouterr().out == f"{result}\n"
    assert Path("gate.html").read_text("utf-8") == f"{result.to_html()}\n"
    assert Path("gate.csv").read_text() == f"{result.to_csv()}\n"
    assert main(["show", "gate.json", "-o", "gate.json"]) == main(["show", "absent.json"]) == 2


def test_large_results_are_not_indented_wherever_they_lie():
    rows = np.arange(501)
    result = ff.check(rows, rows, baseline=rows, max_drop={"accuracy": 0.1}, interval="none")
    assert "\n" not in result.to_json() + result.comparison.to_json()
    assert "\n" in sample("comparison").to_json()


@pytest.mark.parametrize("library", ["pandas", "polars", "pyarrow"])
def test_a_frame_has_a_column_for_each_segment_key(library):
    by = {"site": SITES + 2**60, "value": np.where(SITES, "x", "y")}
    for result in (
        ff.evaluate(TRUTH, y_score=WEAK, by=by, metrics="auc"),
        ff.check(TRUTH, y_score=WEAK, by=by, min={"auc": 0.5}),
    ):
        table = nw.from_native(result.to_frame(library))
        assert table.filter(site=2**60)["by_value"].to_list() == ["y"]
        assert table["site"].null_count() == 1


def test_text_in_a_csv_is_never_a_formula():
    names = ["=1+1", " @SUM(A1)", "-2+3", "a;=2", "-1", 'say "é",\nthen']
    text = ff.evaluate(names, names, by={"+site": names}, metrics="recall").to_csv()
    rows = list(csv.DictReader(io.StringIO(text.removeprefix("\ufeff"))))
    safe = {"", "'=1+1", "' @SUM(A1)", "'-2+3", "a;'=2", "-1", 'say "é",\\nthen'}
    assert {row["label"] for row in rows} == {row["'+site"] for row in rows} == safe
    assert text.startswith("\ufeff")
    assert float(rows[0]["value"]) == 1
