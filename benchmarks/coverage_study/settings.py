"""The study's settings, each with its number of samples.

The method was developed on other populations and seeds. Those of the family "development" are the exception: they
were looked at while it was built, so they are reported apart.
"""

from functools import partial
from itertools import product

from coverage_study import decisions
from coverage_study.measuring import Setting, measure
from coverage_study.populations import Binormal, Labels, Patients, Real, Reseeded, Softmax
from fourfold.metrics.catalogue import CATALOGUE

RANKINGS = ("roc_auc", "average_precision")
USUAL = (*RANKINGS, "accuracy", "precision", "recall", "f1", "mcc", "balanced_accuracy", "brier", "log_loss")
PAIRED = (*RANKINGS, "accuracy", "f1", "brier", "log_loss")
DESIGNED = (*RANKINGS, "accuracy", "recall", "mcc", "brier")
OF_CLASSES = (*RANKINGS, "accuracy", "precision", "f1", "mcc", "log_loss", "top_k_accuracy", "roc_auc_ovo")
# Precision at k has no value in a population: k is a number of rows.
THE_REST = tuple(name for name in CATALOGUE if name not in (*USUAL, "precision_at_k", "top_k_accuracy"))

FOREST = Real("breast_cancer.csv", "diagnosis", "malignant", "forest")
AGAINST_FOREST = Real("breast_cancer.csv", "diagnosis", "malignant", "logistic", "forest")
RANDHIE = Real("randhie.csv", "heavy_user", "1", "champion", "challenger")
PEOPLE = Real("randhie.csv", "heavy_user", "1", "champion", "challenger", "person")
ASAH = Real("aSAH.csv", "outcome", "Poor", "s100b", "wfns")
TWO_CLASS = Real("two_class_example.csv", "truth", "Class1", "Class1")
DIGITS = Real("digits.csv", "digit", "0 1 2 3 4 5 6 7 8 9", " ".join(f"p_{digit}" for digit in range(10)))
JOBS = Real("hpc_cv.csv", "obs", "VF F M L", "VF F M L")


def _one_model():
    smooth = [
        Binormal(0.65, prevalence=0.4),
        Binormal(0.78, prevalence=0.15, spread=1.5),
        Binormal(0.87, prevalence=0.6, spread=0.6),
        Binormal(0.93, prevalence=0.1),
        Binormal(0.975, prevalence=0.3, spread=1.3),
        Binormal(0.99, prevalence=0.25),
        Binormal(0.85, prevalence=0.3, levels=4),
    ]
    faults = {"flipped": 0.01}, {"on_top": 0.003}, {"at_bottom": 0.02}
    hard = [
        Binormal(auc, prevalence=share, **fault)
        for (auc, share), fault in product(((0.96, 0.35), (0.99, 0.25)), faults)
    ]
    families = {"smooth": smooth, "hard": hard, "real": [FOREST, RANDHIE, ASAH, TWO_CLASS]}
    for family, populations in families.items():
        for population in populations:
            yield from (Setting(family, population, rows, USUAL, 2000) for rows in (100, 500))
            yield Setting(family, population, 5000, (*RANKINGS, "mcc", "log_loss"), 1000)
    for population, rows in ((smooth[1], 150), (smooth[4], 600), (TWO_CLASS, 250)):
        yield Setting("other metrics", population, rows, THE_REST, 600)
    for population, rows in ((Softmax(4, 1.5, ratio=3), 120), (Softmax(8, 2.5), 400), (DIGITS, 300), (JOBS, 300)):
        yield Setting("many classes", population, rows, OF_CLASSES, 600)
    for population in (Labels(30, 0.85, 0.03), Labels(30, 0.85, 0.1)):
        yield Setting("many classes", population, 200, ("average_precision",), 200)
    for spread, rows in product((1.2, 1.7), (300, 2000)):
        yield Setting("hard", Binormal(0.88, prevalence=0.15, prices=spread), rows, ("row_cost",), 2000)


def _designs():
    for weights, auc, rows in product(("random", "class", "score"), (0.82, 0.96), (200, 800)):
        population = Binormal(auc, prevalence=0.25 if weights == "random" else 0.08, weights=weights)
        yield Setting("weights", population, rows, DESIGNED, 2000)
    for population, rows in (
        (Binormal(0.8, prevalence=0.35, clusters=10, alike=0.2, hard_and_easy=True), 600),
        (Binormal(0.88, prevalence=0.25, clusters=12, alike=0.15, same_class=0.1), 1200),
        (Binormal(0.93, prevalence=0.4, clusters=25, alike=0.25, hard_and_easy=True), 750),
        (Binormal(0.8, prevalence=0.4, clusters=50, alike=0.6, same_class=1.0), 500),
        (Binormal(0.78, prevalence=0.3, clusters=20, alike=0.2, uneven=0.6, hard_and_easy=True), 800),
        (Binormal(0.9, prevalence=0.3, clusters=60, alike=0.3, weights="random"), 600),
        (PEOPLE, 600),
    ):
        yield Setting("clusters", population, rows, DESIGNED, 1000)
    yield Setting("clusters", Patients(0.04, 0.015, clusters=60), 1200, ("table_cost", "accuracy", "brier"), 1000)


def _two_models():
    for population, rows in (
        (Binormal(0.72, 0.76, 0.4, 0.85), 100),
        (Binormal(0.72, 0.74, 0.4, 0.95), 500),
        (Binormal(0.88, 0.92, 0.15, 0.7, spread=1.5), 300),
        (Binormal(0.96, 0.975, 0.3, 0.95), 150),
        (Binormal(0.97, 0.98, 0.3, 0.9), 600),
        (Binormal(0.85, 0.0, 0.25, 0.6), 100),
        (Binormal(0.97, 0.0, 0.15, 0.9), 400),
        (Binormal(0.85, 0.88, 0.3, weights="random"), 500),
        (Binormal(0.85, 0.0, 0.3, clusters=15, alike=0.2, hard_and_easy=True), 600),
        (Softmax(4, 1.5, 1.7, ratio=3), 200),
    ):
        yield Setting("smooth", population, rows, PAIRED, 1000, "difference")
    for population, rows in ((RANDHIE, 500), (ASAH, 113)):
        yield Setting("real", population, rows, PAIRED, 1000, "difference")
    yield from (Setting("smooth", Reseeded(), rows, ("roc_auc",), 1000, "gate") for rows in (500, 1000))


def _development():
    for population in (Binormal(0.98, 0.985, correlation=0.99), Binormal(0.8, 0.81, correlation=0.99)):
        yield Setting("development", population, 500, PAIRED, 1000, "difference")
    yield Setting("development", Binormal(0.98, 0.985, correlation=0.99), 500, ("roc_auc",), 1000, "gate")
    for rows in (200, 300, 500, 1000):
        yield Setting("development", Binormal(0.95, correlation=1.0, broken=0.02), rows, ("roc_auc",), 1000, "gate")
    yield Setting("development", Patients(clusters=40), 2000, ("table_cost", "accuracy", "brier", "roc_auc"), 1000)


def _decisions():
    for population, rows in (
        (Binormal(0.85, 0.88, 0.25), 120),
        (Binormal(0.93, 0.95, 0.1, spread=1.4), 600),
        (Binormal(0.85, 0.88, 0.3, clusters=25, alike=0.25), 500),
    ):
        for check, name, options in (
            (decisions.expected, "f1", {"maximize": "f1"}),
            (decisions.expected, "precision", {"subject_to": "precision>=0.7"}),
            (decisions.rule_against_score, "f1", {}),
            (decisions.cautious, "recall", {"bound": 0.8}),
            (decisions.no_odd_segment, "roc_auc", {}),
            (decisions.no_false_lead, "accuracy", {}),
            (decisions.roc_band, "recall", {"fpr": 0.1}),
        ):
            yield partial(decisions.measure_decision, check, population, rows, name, options, 600)
    for population, name in product((Binormal(0.75, 0.76, 0.3), Binormal(0.97, 0.972, 0.3, 0.98)), PAIRED):
        yield partial(decisions.measure_rows_needed, population, 300, name, 100)


def _known_misses():
    """Settings of the development in which an interval falls short."""
    naive = Real("breast_cancer.csv", "diagnosis", "malignant", "logistic", "naive_bayes")
    uneven = Binormal(0.85, prevalence=0.3, clusters=30, alike=0.3, uneven=0.8, hard_and_easy=True)
    yield Setting("development", Binormal(0.95, on_top=0.003), 500, ("average_precision", "log_loss"), 2000)
    yield Setting("development", Binormal(0.98, on_top=0.003), 1000, ("average_precision",), 2000)
    yield Setting("development", Binormal(0.6), 100, ("ks", "recall_at_precision@0.8"), 600)
    yield Setting("development", uneven, 1000, ("roc_auc", "brier"), 1000)
    yield from (Setting("development", each, 500, RANKINGS, 1000, "difference") for each in (naive, AGAINST_FOREST))


def _run(setting):
    return partial(measure, setting) if setting.population.available else lambda seed: []


def runs():
    """Each is a function of a seed that gives a list of results. Their order fixes their seeds."""
    yield from map(_run, (*_one_model(), *_designs(), *_two_models(), *_development()))
    yield from _decisions()
    yield from map(_run, _known_misses())
