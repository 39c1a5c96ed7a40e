"""Rows whose truth is ignored are absent, by every way in."""

import json

import numpy as np
import pytest

import fourfold as ff

TRUTH = np.array([-100, 0, 0, -100, 1, 1, 1, 0, -100, 1])
SCORES = np.array([np.nan, 0.1, 0.6, 0.9, 0.8, 0.4, 0.7, 0.2, 0.5, 0.9])
KEPT = TRUTH != -100


def figures(report):
    return report.to_dict()["metrics"]


def expected():
    return figures(ff.evaluate(TRUTH[KEPT], y_score=SCORES[KEPT]))


def test_nothing_else_in_an_ignored_row_is_looked_at():
    assert figures(ff.evaluate(TRUTH, y_score=SCORES, ignore=-100)) == expected()
    assert ff.roc_auc(TRUTH, SCORES, ignore=[-100, 255]) == 11 / 12
    assert ff.accuracy(["a", "pad", "b", "c"], ["a", "x", "b", "b"], ignore="pad") == 2 / 3


def test_an_accumulator_ignores_in_its_buffer_and_keeps_the_option_in_its_file(tmp_path):
    total = ff.Accumulator(ignore=-100)
    for start in range(0, 10, 2):
        total.update(TRUTH[start : start + 2], y_score=SCORES[start : start + 2])
    total.save(tmp_path / "a.ffstate")
    loaded = ff.Accumulator.load(tmp_path / "a.ffstate")
    loaded.update([-100], y_score=[0.3])
    assert figures(loaded.report()) == expected()


def test_the_command_line_reads_the_label_like_the_column(cli, tmp_path):
    (path := tmp_path / "p.csv").write_text("y_true,y_score\n" + "".join(map("{},{}\n".format, TRUTH[1:], SCORES[1:])))
    assert json.loads(cli("report", str(path), "--ignore", "-100", "--json")[1])["metrics"] == expected()


@pytest.mark.parametrize(
    ("truth", "ignore", "message"),
    [([0, 1, 255], "255", "numbers never match text"), ([7, 7, 7], 7, "3 were ignored"), ([0, 1, 1], np.nan, "drop")],
)
def test_an_ignore_that_cannot_work_is_refused(truth, ignore, message):
    with pytest.raises(ff.InputError, match=message):
        ff.evaluate(truth, [0, 1, 1], ignore=ignore)
