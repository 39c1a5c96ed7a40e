"""Planning a study, against the binomial distribution and against studies that are really run."""

import json
from pathlib import Path

import numpy as np
import pytest
from scipy.stats import binom, binomtest

import fourfold as ff

EXAMPLE = str(Path(__file__).parents[2] / "examples" / "breast_cancer.csv")


def test_a_gate_passes_as_often_as_the_binomial_distribution_says():
    size = ff.plan("accuracy", recall=0.9, specificity=0.9, prevalence=0.3, min=0.85, interval="exact")
    least = next(
        hits
        for hits in range(int(0.85 * size.rows), size.rows)
        if binomtest(hits, size.rows).proportion_ci().low >= 0.85
    )
    assert binom.sf(least - 1, size.rows, 0.9) == pytest.approx(size.power, abs=0.03)
    assert 0.8 <= size.power < 0.86
    assert size.positives == np.ceil(0.3 * size.rows - 1e-9)


def test_studies_of_the_aucs_size_are_narrow_enough_four_times_in_five():
    size, random, narrow = ff.plan("auc", auc=0.8, prevalence=0.2, width=0.15), np.random.default_rng(0), []
    for _ in range(300):
        truth = random.random(size.rows) < 0.2
        found = ff.evaluate(truth, y_score=random.normal(size=size.rows) + 1.1902 * truth, metrics="auc")["auc"]
        narrow.append(found.high - found.low <= 0.15)
    assert 0.73 < np.mean(narrow) < 0.9


def test_a_pilot_plans_as_its_own_rates_would(cli):
    report = ff.evaluate("diagnosis", y_score="forest", pos_label="malignant", data=EXAMPLE)
    guessed = ff.plan("recall", recall=report["recall"].value, prevalence=report.prevalence, width=0.05)
    words = ["--pilot", EXAMPLE, "--truth", "diagnosis", "--score", "forest", "--positive", "malignant"]
    status, output, _ = cli("plan", "recall", *words, "--width", "5%", "--json")
    assert (status, json.loads(output)["pilot_rows"]) == (0, 569)
    assert json.loads(output)["rows"] == ff.plan("recall", pilot=report, width=0.05).rows
    assert json.loads(output)["rows"] == pytest.approx(guessed.rows, rel=0.03)


@pytest.mark.parametrize(
    ("metric", "options", "message"),
    [
        ("precision", {"recall": 0.9, "prevalence": 0.1, "width": 0.1}, "a guess of the specificity"),
        ("recall", {"recall": 0.9, "width": 0.1}, "a guess of the prevalence"),
        ("recall", {"recall": 0.9, "prevalence": 0.1, "min": 0.9}, "No number of rows"),
        ("recall", {"recall": 0.9, "prevalence": 0.1}, "one goal"),
        ("recall", {"recall": 0.9, "prevalence": 0.1, "width": 0.1, "min": 0.8}, "one goal"),
        ("recall", {"recall": 90, "prevalence": 0.1, "width": 0.1}, "a share from 0 to 1"),
        ("recall", {"recall": 0.9, "prevalence": 0.1, "width": 1e-7}, "would not do"),
        ("recall", {"auc": 0.9, "prevalence": 0.1, "width": 0.1}, "auc would change nothing"),
        ("brier", {"prevalence": 0.1, "width": 0.1}, "Cannot plan for brier"),
        ("ks", {"auc": 0.8, "prevalence": 0.1, "width": 0.1}, "Cannot plan for ks"),
        ("recall", {"pilot": ff.evaluate([0, 1] * 9, [0, 1] * 9, cluster=range(18)), "width": 0.1}, "has clusters"),
    ],
)
def test_refusals(metric, options, message):
    with pytest.raises(ff.InputError, match=message):
        ff.plan(metric, **options)
