"""The decision curve, against Vickers and Elkin's formula worked row by row."""

import numpy as np
import pytest

import fourfold as ff
from fourfold.render.charts.curves import decision_curve_chart


def by_hand(truth, risk, weight, at):
    flagged = risk >= at
    return (weight[flagged & truth].sum() - weight[flagged & ~truth].sum() * at / (1 - at)) / weight.sum()


@pytest.mark.parametrize("rows", [300, 9000], ids=["every score", "thinned"])
def test_every_point_is_exact(rows):
    random = np.random.default_rng(rows)
    risk, weight = random.beta(1, 4, rows), random.random(rows)
    truth, models = random.random(rows) < risk, {"good": risk, "high": np.sqrt(risk)}
    chart = decision_curve_chart(ff.compare(truth, y_score=models, sample_weight=weight))
    lines = {line.label: line for line in chart.lines}
    for name, own in {**models, "treat all": np.ones(rows), "treat none": np.full(rows, -1)}.items():
        x, y = (np.asarray(each)[::23] for each in lines[name][:2])
        x, y = x[y == y], y[y == y]
        np.testing.assert_allclose(y, [by_hand(truth, own, weight, at) for at in x], atol=1e-9)
    assert not chart.areas


def test_it_is_at_the_stated_prevalence_and_on_the_page():
    report = ff.evaluate([0, 0, 1, 1], y_score=[0.1, 0.6, 0.4, 0.9], prevalence=0.02)
    assert [line.y[0] for line in decision_curve_chart(report).lines] == pytest.approx([0.02, 0.02, 0])
    assert "treat none" in report.to_html()


@pytest.mark.parametrize("scores", [[-1, 2, 1, 3], np.eye(3)[[0, 1, 2, 1]]], ids=["margins", "classes"])
def test_it_needs_two_class_probabilities(scores):
    truth = [0, 0, 1, 1] if np.ndim(scores) == 1 else [0, 1, 2, 2]
    with pytest.raises(ff.InputError, match="needs probabilities, and two classes"):
        ff.evaluate(truth, y_score=scores).plot_decision_curve()
