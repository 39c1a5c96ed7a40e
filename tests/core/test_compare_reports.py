"""Comparing reports on different rows, and gating on an earlier one."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest

import fourfold as ff
from fourfold.cli import main

SCREENING = pl.read_csv(Path(__file__).parents[1] / "reference/screening.csv")


def month(seed, rows=4000, prevalence=0.3, separation=2.0, sites="ab", **options):
    rng = np.random.default_rng(seed)
    truth = rng.random(rows) < prevalence
    columns = {
        "y_true": truth,
        "y_pred": rng.normal(separation * truth) > 1,
        "by": {"site": rng.choice([*sites], rows)},
    }
    return columns | options


def test_a_share_gets_newcombes_interval_whatever_the_reports_levels():
    # Newcombe (1998), "Interval estimation for the difference between independent proportions": 56/70 - 48/80.
    old = ff.from_counts(tp=48, fn=32, fp=9, tn=90, confidence_level=0.8)
    found = ff.compare_reports(old, ff.from_counts(tp=56, fn=14, fp=9, tn=90)).difference("recall")
    assert (found.value, found.low, found.high) == pytest.approx((0.2, 0.0524, 0.3339), abs=5e-5)
    assert (found.verdict, found.p_value < 0.05) == ("better", True)


def test_the_textbook_form_agrees_with_proc():
    # The values are those of pROC's roc.test(paired = FALSE) on the same rows.
    job = {"y_true": "outcome", "pos_label": "ill", "metrics": "roc_auc", "interval": "delong"}
    first, second = SCREENING[:50], SCREENING[50:]
    reports = ff.evaluate(**job, y_score="grade", data=first), ff.evaluate(**job, y_score="marker", data=second)
    found = ff.compare_reports(*reports).difference("auc")
    assert (found.value, found.p_value) == pytest.approx((-0.0961357454, 0.1820298581), abs=1e-9)
    assert found.method == "delong"


@pytest.mark.parametrize("prevalence", [0.3, 0.1])
def test_the_metrics_that_move_with_a_changed_prevalence_say_so(prevalence):
    result = ff.compare_reports(ff.evaluate(**month(0)), ff.evaluate(**month(1, prevalence=prevalence)))
    moved = {each.metric for each in result.differences if each.moves_with_prevalence}
    assert moved & {"precision", "recall", "balanced_accuracy"} == ({"precision"} if prevalence == 0.1 else set())
    assert (
        ("prevalence_differs" in [note.code for note in result.notes]) == ("precision*" in str(result)) == bool(moved)
    )
    restated = (ff.evaluate(**month(seed, prevalence=each), prevalence=0.2) for seed, each in enumerate([0.3, 0.1]))
    assert not ff.compare_reports(*restated).difference("precision").moves_with_prevalence


def test_saved_reports_give_the_same_as_the_reports(tmp_path, capsys):
    reports = ff.evaluate(**month(0)), ff.evaluate(**month(1, separation=1.5, sites="abc"))
    paths = [str(tmp_path / name) for name in ("old.json", "new.json")]
    for report, path in zip(reports, paths, strict=True):
        report.save(path)
    result = ff.compare_reports(*reports, metrics="recall")
    assert [(group.by, group.difference("recall").verdict) for group in result.groups].count(({"site": "a"}, "worse"))
    outputs = [word for name in ("both.json", "both.html") for word in ("-o", str(tmp_path / name))]
    assert main(["compare", *paths, "--metric", "recall", *outputs]) == 0
    assert capsys.readouterr().out.strip() == str(result) == str(ff.load(tmp_path / "both.json"))
    assert main(["compare", *paths, "--threshold", "0.2"]) == main(["compare", paths[0]]) == 2
    with pytest.raises(ff.InputError, match="input"):
        ff.compare_reports(*paths).save(paths[0])


def test_a_report_of_the_first_release_serves():
    for name in ("report.json", "classes.json", "check.json"):
        path = Path(__file__).parents[1] / "render/saved_by_0.1.0" / name
        result = ff.compare_reports(path, path)
        own, found = result.reports["old"].on_new_rows(result.lead), result.difference(result.lead)
        assert (found.value, found.high) == pytest.approx((0, np.hypot(own.high - own.value, own.value - own.low)))


def test_a_gate_on_an_earlier_report(tmp_path):
    earlier = ff.evaluate(**month(0))
    earlier.save(tmp_path / "old.json")
    for baseline in (earlier, str(tmp_path / "old.json")):
        gate = {"baseline": baseline, "max_drop": {"recall": 0.1}}
        assert ff.check(**month(1), **gate).status == "pass"
        assert ff.check(**month(1, separation=1), **gate).status == "fail"
        statuses = {str(each.by): each.status for each in ff.check(**month(1, sites="ac"), **gate).conditions}
        assert statuses == {"{}": "pass", "{'site': 'a'}": "pass", "{'site': 'c'}": "inconclusive"}
    with pytest.raises(ff.InputError, match="cannot be compared in 'jaccard'"):
        ff.check(**month(1), baseline=earlier, max_drop={"jaccard": 0.1})


@pytest.mark.parametrize(
    ("options", "message"), [({"pos_label": False}, "positive class"), ({"cost_fn": 3}, "price errors")]
)
def test_reports_that_mean_different_things_are_refused(options, message):
    with pytest.raises(ff.InputError, match=message):
        ff.compare_reports(ff.evaluate(**month(0, 50), cost_fn=2), ff.evaluate(**month(1, 50, **options)))
