"""What a reader is told in words, in text and on the page."""

import html
import re

import numpy as np
import pytest
from render.samples import GOOD, SITES, TRUTH, WEAK, WEIGHTS, sample

import fourfold as ff
from fourfold.render.charts.heat import heat_map
from fourfold.render.charts.ranges import difference_ranges
from fourfold.render.page.content import charts_among, opening
from fourfold.render.page.first_screen import against_doing_nothing

NO = "does not beat doing nothing if all errors cost the same: it makes no fewer errors than flagging nobody."


def words_of(result):
    page = re.sub(r"<(style|script)>.*?</\1>", "", result.to_html(), flags=re.S)
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", page)).split())


def test_two_values_in_a_sentence_show_the_digit_that_differs():
    report = ff.from_counts(tp=3, fp=7, fn=1153, tn=19027)
    assert report.sentences[0] == "Accuracy 0.9425 is below the best constant answer's 0.9427."
    assert "0.9425 does not beat the best constant answer's 0.9427" in report.notes[0].message
    assert "0.900 only equals the best constant answer's 0.900" in ff.from_counts(tp=1, fp=1, fn=1, tn=17).verdict
    check = ff.check([1] * 10_000 + [0], np.arange(10_001) < 8_999, min={"recall": 0.9}, interval="none")
    assert "0.8999" in str(check)


def test_the_verdict_says_when_the_default_threshold_flags_almost_nobody():
    def said(**options):
        return "flags almost nobody: have one chosen with maximize='f1'" in ff.evaluate(TRUTH, **options).verdict

    assert said(y_score=GOOD / 2)
    assert said(y_score=GOOD / 2, metrics="recall")
    assert not any([said(y_score=GOOD), said(y_score=GOOD / 2, threshold=0.5), said(y_score=GOOD / 2, metrics="auc")])


def test_a_note_on_several_models_is_said_once():
    notes = ff.compare(TRUTH, y_score={"a": GOOD / 2, "b": WEAK / 2}).notes
    assert [note.message[:25] for note in notes if note.code == "flags_almost_nobody"] == ["Both models: The default "]
    notes = ff.compare(TRUTH, y_score={"a": -GOOD, "b": GOOD, "c": -WEAK}, metrics="auc").notes
    assert [note.message[:13] for note in notes if note.code == "worse_than_chance"] == ["a, c: The AUC"]


def test_a_metric_is_shown_under_the_name_it_was_asked_by():
    options = {"by": SITES, "metrics": "sensitivity"}
    total = ff.Accumulator(metrics="sensitivity")
    total.update(TRUTH, GOOD > 0.5)
    total.merge(ff.Accumulator(metrics="recall"))
    results = [
        total.report(),
        ff.evaluate(TRUTH, GOOD > 0.5, **options),
        ff.evaluate(SITES, SITES[::-1], **options),
        ff.compare(TRUTH, y_pred={"a": WEAK > 0.5, "b": GOOD > 0.5, "c": GOOD > 0.4}, **options),
        ff.check(TRUTH, GOOD > 0.5, min={"sensitivity": 0.9}),
    ]
    for result in results:
        for text in (str(result), result.to_markdown(), words_of(result)):
            assert "sensitivity" in text
            assert "recall" not in text.replace("precision, recall, F and AUC", "")
    assert list(results[1].to_dict()["metrics"]) == ["recall"]


@pytest.mark.parametrize(
    ("options", "answer"),
    [
        ({"tp": 90, "fp": 10}, "beats doing nothing: it makes fewer errors than flagging nobody."),
        ({"tp": 12, "fp": 10}, "does not clearly beat doing nothing: it makes fewer errors than flagging nobody, but"),
        ({"tp": 20, "fp": 50}, f"{NO} It does once a miss costs more than 2.5 false alarms"),
        ({"tp": 0, "fp": 10}, f"{NO} Rows"),
        ({"tp": 90, "fp": 10, "prevalence": 0.001}, f"{NO} It does once"),
        ({"tp": 90, "fp": 90, "cost_fn": 20}, "beats doing nothing: its errors cost less than flagging everybody."),
        (
            {"tp": 9, "fp": 90, "cost_fn": 2},
            "does not beat doing nothing: its errors cost no less than flagging nobody",
        ),
    ],
)
def test_the_first_screen_says_whether_the_model_beats_doing_nothing(options, answer):
    words = words_of(ff.from_counts(fn=10, tn=900, **options))
    assert f"This model {answer}" in words[: words.index("Positive class")]


def test_models_that_stand_alike_share_a_sentence():
    result = ff.compare(SITES, y_pred={"a": SITES, "b": SITES, "c": SITES * 0})
    assert against_doing_nothing(result) == [
        "a and b beat doing nothing: they make fewer errors than always giving the commonest answer.",
        f"c {NO.replace('flagging nobody', 'always giving the commonest answer')}",
    ]


def test_a_comparison_keeps_its_models_apart():
    result = sample("comparison")
    assert "baseline's" not in words_of(result)
    assert "What another threshold would do for new" in words_of(result)
    charts = charts_among(result.reports["new"], result.reports)
    assert {mark.colour for chart in charts for mark in (*chart.lines, *chart.areas, *chart.dots)} == {None, 1}
    table = difference_ranges(result, "new")
    cells = dict(zip(table.header[1:], table.rows[0].cells, strict=True))
    assert [cells[name] for name in ("old", "new")] == [f"{result.reports[name]['auc']:.3f}" for name in ("old", "new")]


def test_segments_come_worst_first_whichever_rival_does_worst():
    scores = {"old": GOOD, "same": GOOD, "odd": np.where(SITES == 2, WEIGHTS / 2, GOOD)}
    assert ff.compare(TRUTH, y_score=scores, by={"site": SITES}, metrics="auc").groups[0].by == {"site": 2}


def test_a_check_names_its_models_and_its_shortfall():
    data = {"y": TRUTH, "champion": GOOD, "challenger": WEAK}
    check = ff.check("y", y_score="challenger", baseline="champion", max_drop={"auc": 0.01}, data=data)
    change = check.conditions[0].estimate
    assert opening(check)[1] == f"auc drop <= 0.01: at {change:.3f}, it misses the bound by {-change - 0.01:.3f}."
    assert "Model challenger Baseline champion" in words_of(check)
    check = ff.check("y", y_score="champion", min={"auc": 0.94}, data=data)
    assert f"may miss the bound by up to {0.94 - check.conditions[0].estimate.low:.3f}" in opening(check)[1]
    assert "Model champion" in words_of(check)


def test_many_classes_are_not_explained_in_the_words_of_two():
    meanings = " ".join(about.meaning for about in sample("classes").about.values())
    assert re.findall("positive|negative|alarm|all-clear", meanings) == []


def test_rare_errors_are_tinted_and_the_commonest_deeply():
    depth = heat_map(ff.from_counts([[9_999, 1, 0], [0, 920, 80], [0, 0, 50]])).depth
    assert depth[0, 2] == 0
    assert 0.15 <= depth[0, 1] < 0.3
    assert depth[1, 2] >= 0.85
