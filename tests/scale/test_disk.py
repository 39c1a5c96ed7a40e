"""Rows in parts on disk give the answers of rows in memory."""

import mmap
import weakref

import numpy as np
import polars as pl
import pytest

import fourfold as ff
from fourfold.api.jobs import run_report
from fourfold.api.loading import open_job
from fourfold.api.request import Caller, parse_request
from fourfold.evaluation.settings import parse_settings
from fourfold.sources.selection import one_model
from fourfold.summaries.slabs import UnweightedSlab

PAIR = {"y_true": "y", "y_score": ["old", "new"]}
CLASSES = {"y_true": "animal", "y_proba": "p_*"}
JOBS = {
    "plain": (ff.evaluate, {"y_true": "y", "y_score": "old"}),
    "weights and counts": (ff.evaluate, {"y_true": "y", "y_score": "old", "sample_weight": "w", "count": "n"}),
    "equal weights": (ff.evaluate, {"y_true": "y", "y_score": "old", "sample_weight": "even", "by": "site"}),
    "equal weights and counts": (ff.compare, {**PAIR, "sample_weight": "even", "count": "n"}),
    "weights equal in each part": (ff.evaluate, {"y_true": "y", "y_score": "old", "sample_weight": "even_by_part"}),
    "chosen threshold": (ff.evaluate, {"y_true": "y", "y_score": "logit", "subject_to": "precision>=0.6"}),
    "prevalence": (ff.evaluate, {"y_true": "y", "y_score": "new", "cost_fn": 4, "prevalence": 0.02, "count": "n"}),
    "whole numbers": (ff.evaluate, {"y_true": "y", "y_score": "grade", "maximize": "f1"}),
    "one heavy tie": (ff.evaluate, {"y_true": "y", "y_score": "spiked", "sample_weight": "w", "threshold": 0}),
    "all tied": (ff.evaluate, {"y_true": "y", "y_score": "constant"}),
    "other metrics": (
        ff.evaluate,
        {"y_true": "y", "y_score": "old", "metrics": ["ks", "partial_auc", "precision_at_k", "f1_macro"]},
    ),
    "segments": (ff.evaluate, {"y_true": "y", "y_score": "old", "by": ["site", "shop"], "maximize": "mcc"}),
    "many segments": (ff.evaluate, {"y_true": "y", "y_score": "old", "by": "many", "metrics": ["auc", "recall"]}),
    "many labels": (ff.evaluate, {"y_true": "many", "y_pred": "guess", "sample_weight": "w", "by": "shop"}),
    "probabilities": (ff.evaluate, {**CLASSES, "count": "n", "costs": [[0, 1, 2], [3, 0, 1], [1, 5, 0]]}),
    "compare": (ff.compare, {**PAIR, "by": "site"}),
    "compare weighted ties": (ff.compare, {"y_true": "y", "y_score": ["grade", "spiked"], "sample_weight": "w"}),
    "compare calibration": (
        ff.compare,
        {**PAIR, "sample_weight": "w", "by": "shop", "metrics": ["calibration_slope", "ici", "ece", "net_benefit"]},
    ),
    "compare alike": (ff.compare, {"y_true": "y", "y_score": ["old", "old"]}),
    "compare labels": (ff.compare, {"y_true": "many", "y_pred": ["guess", "other_guess"], "count": "n"}),
    "compare probabilities": (ff.compare, {**CLASSES, "y_proba": ["p_*", "q_*"], "sample_weight": "w"}),
    "check": (
        ff.check,
        {"y_true": "y", "y_score": "new", "baseline": "old", "min": {"recall": 0.5}, "max_drop": {"ap": 0.01}},
    ),
}


@pytest.mark.parametrize("name", JOBS)
def test_the_whole_result_is_that_of_memory(name, parquet, shrink, assert_same, tmp_path):
    run, options = JOBS[name]
    if "costs" in options:
        options = {**options, "labels": ["cat", "dog", "eel"]}
    expected = run(data=parquet, **options).to_dict(curves=True)
    shrink()
    assert_same(run(data=parquet, spill_dir=tmp_path, **options).to_dict(curves=True), expected)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("order", ["old", "y", "site"])
def test_sorted_arrays(order, frame, shrink, assert_same):
    options = {**PAIR, "data": frame.sort(order), "by": "site", "metrics": ["auc", "ap", "f1"]}
    expected = ff.compare(**options).to_dict()
    shrink()
    assert_same(ff.compare(**options).to_dict(), expected)


@pytest.mark.parametrize("score", ["old", "spiked", "constant", "grade"])
def test_no_range_outgrows_a_part_by_much(score, frame, shrink):
    shrink(500)
    options = {"y_true": "y", "y_score": score, "data": frame.sort(score)}
    request = parse_request(options, Caller())
    with open_job(request, one_model, parse_settings(request.options)) as job:
        (ranking,) = job.models[""].rankings()
        sizes = ranking.map(lambda slab: len(slab.flags if isinstance(slab, UnweightedSlab) else slab.order.rows))
        assert max(sizes) < 670


def test_what_only_the_last_rows_show(tmp_path, shrink, assert_same):
    """Labels become text, scores fractions, and weights huge, after parts have been written."""
    early = [f"{row % 2},{row % 7},1" for row in range(300)]
    (tmp_path / "a.csv").write_text("\n".join(["y,s,w", *early, *[",1,1"] * 250]))
    (tmp_path / "b.csv").write_text("y,s,w\n1,2.5,1e100\n0,0.5,2e100\n")
    (tmp_path / "c.csv").write_text("\n".join(["y,p", *(f"{row % 3},{row % 2}" for row in range(300)), "x,1"]))
    jobs = [
        {"data": tmp_path / "[ab].csv", "y_score": "s", "sample_weight": "w", "missing": "drop", "threshold": 2},
        {"data": tmp_path / "c.csv", "y_pred": "p"},
    ]
    expected = [ff.evaluate("y", **job).to_dict() for job in jobs]
    shrink(100)
    assert_same([ff.evaluate("y", **job).to_dict() for job in jobs], expected)


def test_join(frame, tmp_path, shrink, assert_same):
    frame.select("id", "old").write_parquet(tmp_path / "scores.parquet")
    frame.select("id", "y").reverse()[7:].write_csv(tmp_path / "truth.csv")
    options = {"data": tmp_path / "scores.parquet", "join": tmp_path / "truth.csv", "on": "id", "unmatched": "drop"}
    expected = ff.evaluate("y", y_score="old", **options).to_dict()
    shrink()
    assert_same(ff.evaluate("y", y_score="old", **options).to_dict(), expected)


@pytest.mark.parametrize("keyword", ["y_proba", "y_score"])
def test_two_columns_are_judged_by_their_rows(keyword, shrink, assert_same):
    truth, second = np.arange(1000) % 2, np.arange(1, 1001) % 13 / 13
    both = np.c_[1 - second, second]
    expected = ff.evaluate(truth, **{keyword: both}).to_dict()
    shrink()
    assert_same(ff.evaluate(truth, **{keyword: both}).to_dict(), expected)
    both[[700, 950]] = 0.2
    with pytest.raises(ff.InputError, match=r"add.? up to .*1, at row 700\b"):
        ff.evaluate(truth, **{keyword: both})


def test_counted_labels_that_are_no_totals(shrink, assert_same):
    truth, count = np.array([0, 1, 3])[np.arange(1000) % 3], 1 + np.arange(1000) % 4
    expected = ff.evaluate(truth, truth[::-1], count=count).to_dict()
    shrink()
    assert_same(ff.evaluate(truth, truth[::-1], count=count).to_dict(), expected)


@pytest.mark.parametrize(("rows", "each"), [(1000, 2), (300_000, None)])
def test_a_row_of_totals_is_found_among_parts(rows, each, shrink):
    labels = np.append(np.arange(rows) % 2, rows // 2 * (each or 1))
    count = each and np.append(np.full(rows, each), 1)
    shrink(rows // 3)
    with pytest.raises(ff.InputError, match=f"looks like a total of its 0s and 1s, at row {rows}\\b"):
        ff.evaluate(labels, labels, count=count)


@pytest.mark.parametrize(("line", "says"), [("2,0.5,1", "a third class"), ("1,,1", "missing"), ("1,0.5,-1", "-1")])
@pytest.mark.parametrize("at", [0, 351])
def test_errors_name_the_file_line_and_column(line, says, at, tmp_path, shrink):
    lines = [f"{row % 2},0.{row},1" for row in range(500)]
    lines.insert(at, line)
    (tmp_path / "p.csv").write_text("\n".join(["y,s,w", *lines]))
    options = {"y_score": "s", "sample_weight": "w", "data": tmp_path / "p.csv", "spill_dir": tmp_path}
    with pytest.raises(ff.InputError, match=says) as in_memory:
        ff.evaluate("y", **options)
    shrink(100)
    with pytest.raises(ff.InputError, match=f"p.csv, line {at + 2}\\b") as on_disk:
        ff.evaluate("y", **options)
    assert str(on_disk.value) == str(in_memory.value)
    assert [path.name for path in tmp_path.iterdir()] == ["p.csv"]


@pytest.mark.parametrize(
    ("run", "options", "says"),
    [
        (ff.evaluate, {"y_true": "y", "y_score": "old", "interval": "bootstrap", "resamples": 9}, "The bootstrap"),
        (ff.evaluate, {**CLASSES, "metrics": "ks"}, "The interval of ks over many classes"),
        (ff.compare, {**PAIR, "metrics": "ks", "count": "n"}, "The interval of ks in a comparison with count"),
    ],
)
def test_refusals_come_before_any_row_is_read(run, options, says, parquet, shrink, monkeypatch):
    assert run(data=parquet, **options).to_dict()
    shrink()
    monkeypatch.delattr("fourfold.sources.selection.Selection.batches")
    with pytest.raises(ff.InputError, match=f"^{says} needs all the rows in one memory.*Raise memory_limit"):
        run(data=parquet, **options)


def test_a_file_longer_than_it_looked_still_spills(tmp_path, monkeypatch, assert_same):
    rows = pl.DataFrame({"y": np.arange(3000) % 2, "s": np.arange(3000) % 11})
    rows.write_parquet(tmp_path / "p.parquet")
    expected = ff.evaluate("y", y_score="s", data=tmp_path / "p.parquet").to_dict()
    monkeypatch.setattr(
        "fourfold.sources.stack.StackedFiles.estimated_rows", property(lambda _: 10, lambda *_: None), raising=False
    )
    monkeypatch.setattr("fourfold.scale.memory.Budget.rows", lambda *_: 1000)
    monkeypatch.delattr("fourfold.scale.spilling.job_in_memory")
    assert_same(ff.evaluate("y", y_score="s", data=tmp_path / "p.parquet").to_dict(), expected)


def test_progress_tells_of_rows_in_every_pass(parquet, frame, shrink):
    shrink(250)
    told = []
    options = {"y_true": "y", "y_score": "old", "data": parquet}
    run_report(parse_request(options, Caller(progress=lambda *each: told.append(each))))
    assert {total for _, total in told} == {len(frame)}
    assert told.count((len(frame), len(frame))) > 3
    assert any(0 < rows < len(frame) for rows, _ in told)


@pytest.mark.parametrize("extra", [{}, {"sample_weight": "w"}, {"by": "site"}, {"maximize": "f1"}])
@pytest.mark.parametrize("run", [ff.evaluate, ff.compare])
def test_no_result_keeps_a_part_in_memory(run, extra, frame, shrink, monkeypatch):
    """A view of one number would hold its whole file."""
    alive, counts = weakref.WeakSet(), []

    class Counted(mmap.mmap):
        def __init__(self, *_, **__):
            alive.add(self)
            counts.append(len(alive))

    monkeypatch.setattr(mmap, "mmap", Counted)
    monkeypatch.setattr("fourfold.scale.disk._LEAST_MAPPED_BYTES", 0)
    shrink(300)
    run("y", y_score="old" if run is ff.evaluate else PAIR["y_score"], data=frame, **extra)
    assert 0 < max(counts) <= 8
