"""Gaps between segments: their values, their intervals, and how they are shown."""

import re
from itertools import permutations

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.optimize import brentq
from scipy.stats import norm

import fourfold as ff
from fourfold.inference.independent import Reaches, extremes, intervals_of


def counted(cells, **options):
    """A report on segments that are each given by their (tp, fp, fn, tn)."""
    size = len(cells)
    rows = {"count": np.ravel(list(cells.values())), "by": {"site": np.repeat(list(cells), 4)}}
    return ff.evaluate([1, 0, 1, 0] * size, [1, 1, 0, 0] * size, **rows, **options)


def test_one_gap_has_newcombes_interval():
    # Newcombe (1998), "Interval estimation for the difference between independent proportions": 56/70 - 48/80.
    gap = counted({"a": (56, 0, 14, 0), "b": (48, 0, 32, 0)}, metrics="recall").gap("sensitivity", "a")
    assert (gap.value, gap.low, gap.high) == pytest.approx((0.2, 0.0524, 0.3339), abs=5e-5)
    assert (gap.ratio.value, gap.verdict) == (pytest.approx(4 / 3), "better")


def test_wilsons_interval_moves_to_any_level():
    at_95, at_999 = (
        ff.from_counts(tp=20, fp=50, fn=7, tn=99, confidence_level=level)["recall"] for level in (0.95, 0.999)
    )
    with np.errstate(all="ignore"):
        value, down, up = intervals_of([at_95], [None], 0.95, 0, 1).at(norm.isf(0.0005))
    assert [*(value - down), *(value + up)] == pytest.approx([at_999.low, at_999.high])


def test_the_ratios_limits_solve_their_equation():
    top, bottom = Reaches(*np.array([0.3, 0.05, 0.08])), Reaches(*np.array([0.5, 0.1, 0.07]))
    low = brentq(lambda r: 0.3 - r * 0.5 - np.hypot(0.05, r * 0.07), 0, 1)
    high = brentq(lambda r: 0.3 - r * 0.5 + np.hypot(0.08, r * 0.1), 0, 9)
    assert top.over(bottom) == pytest.approx((0.6, low, high))


def test_intervals_ratios_p_values_and_verdicts_agree():
    rng = np.random.default_rng(0)
    cells = {f"s{k}": rng.multinomial(rng.integers(30, 400), rng.dirichlet([3, 3, 2, 9])) for k in range(60)}
    gaps = [gap for gap in counted(cells).gaps if gap.reason is None]
    assert 20 < sum(gap.verdict != "inconclusive" for gap in gaps) < len(gaps) - 20
    for gap in gaps:
        clear = gap.verdict != "inconclusive"
        assert (gap.low > 0 or gap.high < 0) == (gap.ratio.low > 1 or gap.ratio.high < 1) == clear
        assert (gap.p_adjusted < 0.05) == clear


def test_the_p_value_is_where_the_interval_reaches_zero():
    cells = {"a": (300, 90, 100, 510), "b": (60, 30, 42, 170), "c": (70, 30, 30, 170)}
    gap = counted(cells).gap("recall", "b")
    assert 0.01 < gap.p_adjusted < 0.2
    assert counted(cells, confidence_level=1 - gap.p_adjusted).gap("recall", "b").high == pytest.approx(0, abs=1e-6)


def test_a_broken_segment_makes_no_other_better():
    cells = dict.fromkeys("abcdef", (400, 100, 100, 400)) | {"a": (200, 300, 300, 200)}
    report = counted(cells)
    assert {group.by["site"]: group.differs for group in report.groups} == dict.fromkeys(cells) | {"a": "worse"}
    assert report.reference == {"site": "b"}
    assert {gap.by["site"] for gap in report.gaps if gap.verdict != "inconclusive"} == {"a"}
    assert [group.differs for group in counted({k: cells[k] for k in "ab"}).groups] == ["worse", "better"]


def test_a_segment_that_differs_is_never_cut_from_the_table():
    cells = {f"s{k:02}": (400, 100 + k, 100, 400) for k in range(30)} | {"odd": (300, 0, 200, 500)}
    text = str(counted(cells))
    assert "more segments" in text
    assert [line.split()[1:3] for line in text.splitlines() if line.endswith("worse")] == [
        ["recall", "-0.200"],
    ]
    assert re.search(r"site=odd +0.600\*", text)
    assert "within chance" in text


@pytest.mark.parametrize("reference", [("f", 2), {"ward": 2, "sex": "f"}, "f,2", "sex=f, ward=2"])
def test_the_reference_may_be_named_in_several_ways(reference):
    by = {"sex": ["f", "m"] * 4, "ward": [1, 1, 2, 2] * 2}
    total = ff.Accumulator(reference=reference)
    total.update([1] * 8, [1, 1, 0, 1, 1, 1, 1, 1], by=by)
    report = total.report()
    assert report.reference == {"sex": "f", "ward": 2}
    gap = report.gap("recall", ("m", 1))
    assert (gap.value, gap.verdict, gap.reason is None) == (0.5, "inconclusive", False)
    with pytest.raises(ff.InputError, match="no segment"):
        total.report(reference="x")


@pytest.mark.parametrize(
    "sizes",
    [
        pd.Series(pd.Categorical(["L", "S", None, "M"] * 2, ["S", "M", "L"], ordered=True), name="size"),
        pl.Series("size", ["L", "S", None, "M"] * 2, pl.Enum(["S", "M", "L"])),
    ],
)
def test_ordered_categories_keep_their_order(sizes, tmp_path):
    truth, said = [0, 1] * 4, [1, 1, 0, 1, 1, 1, 0, 0]
    total = ff.Accumulator()
    total.update(truth, said, by=sizes)
    total.save(tmp_path / "a.ffstate")
    comparison = ff.compare(truth, {"a": said, "b": truth}, by=sizes)
    for result in (ff.evaluate(truth, said, by=sizes), ff.evaluate(data=tmp_path / "a.ffstate"), comparison):
        assert [group.by["size"] for group in result.groups] == ["S", "M", "L", "(missing)"]


def test_bins_are_in_order_and_drawn_as_a_trend(tmp_path):
    age = np.arange(600)
    report = ff.evaluate(age % 2, (age % 2) * (age < 450), by={"age": age}, bins=[90, 100, 450])
    assert [group.by["age"] for group in report.groups] == ["(-inf, 90)", "[90, 100)", "[100, 450)", "[450, inf)"]
    assert "recall by age" in report.to_html()
    report.save(tmp_path / "a.json")
    again = ff.load(tmp_path / "a.json")
    assert (str(again), again.gap("f1", "[450, inf)")) == (str(report), report.gap("f1", "[450, inf)"))
    frame = report.to_frame("polars").filter(metric="recall", age="[450, inf)")
    assert frame.select("gap", "ratio", "verdict").rows() == [(-1.0, 0.0, "worse")]


def test_hundreds_of_tiny_segments_suggest_bins():
    age = np.arange(600)
    notes = ff.evaluate(age % 2, age % 2, by={"age": age // 3}).notes
    assert any("bins={'age': 5}" in note.message for note in notes)


def test_no_extreme_pair_is_pruned_away():
    rng = np.random.default_rng(1)
    for size in (2, 3, 5, 40):
        reaches = Reaches(rng.random(size), *rng.random((2, size)) ** 3)
        pairs = np.array(list(permutations(range(size), 2)))
        kept = np.isin(pairs[:, 0], extremes(reaches, highest=True))
        kept &= np.isin(pairs[:, 1], extremes(reaches, highest=False))
        limits = np.array(reaches.take(pairs[:, 0]).minus(reaches.take(pairs[:, 1])))
        assert limits[:, kept].max(1).tolist() == limits.max(1).tolist()


@pytest.mark.parametrize(("other", "factor"), [(0, 1), (1, 2)])
def test_clusters_that_move_two_segments_apart_widen_their_gap(other, factor):
    # Each cluster has a row in each segment. Their answers are alike, or opposite: a correlation of 1 or -1.
    first = np.arange(400) % 2
    rows = {"y_true": [1] * 800, "y_pred": [*first, *first ^ other], "by": np.repeat(["a", "b"], 400)}
    shared, apart = (ff.evaluate(**rows, cluster=np.arange(800) % each, metrics="recall") for each in (400, 800))
    assert [group.variance_factor for group in shared.groups] == pytest.approx([factor] * 2)
    assert shared.gap("recall", "b").high == pytest.approx(apart.gap("recall", "b").high * factor**0.5, rel=0.01)
