"""Means over folds, repeats and groups, against one ordinary call for each and the formulas written out."""

import json
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import fourfold as ff
from fourfold.metrics.catalogue import CATALOGUE

REFERENCE = Path(__file__).parents[1] / "reference"


def cross_validated(rows=200, folds=5, repeats=3, seed=0, noise=0.6):
    random = np.random.default_rng(seed)
    truth = np.arange(rows) % 3 == 0
    signal = random.normal(1.3 * truth)
    frames = []
    for repeat in range(repeats):
        fold = (random.random(rows) + truth).argsort().argsort() % folds
        a, b = (1 / (1 + np.exp(1 - signal - random.normal(0, noise, rows))) for _ in "ab")
        frames.append(pd.DataFrame({"y": truth, "a": a, "b": b, "f": fold, "r": repeat, "case": np.arange(rows)}))
    return pd.concat(frames, ignore_index=True).sample(frac=1, random_state=seed, ignore_index=True)


def each(frame, keys, function):
    return np.array([function(part) for _, part in frame.groupby(keys)])


def codes(result):
    return [note.code for note in result.notes]


def quietly(function, *arguments, **keywords):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ff.UndefinedMetricWarning)
        return function(*arguments, **keywords)


def sample(task, rows=240):
    random = np.random.default_rng(1)
    if task == "binary":
        scores = random.integers(1, 12, rows) / 12
        return random.random(rows) < scores, scores >= 0.6, scores
    scores = random.dirichlet(np.ones(3), rows).round(1) * 0.97 + 0.01
    scores /= scores.sum(1, keepdims=True)
    if task == "multiclass":
        return random.integers(0, 3, rows), scores.argmax(1), scores
    return random.random((rows, 3)) < scores, scores > 0.4, scores * 0.9


@pytest.mark.parametrize("masses", [[], ["count"], ["sample_weight", "count"]], ids=str)
@pytest.mark.parametrize(
    ("task", "average"),
    [("binary", "auto"), ("multiclass", "auto"), ("multiclass", "macro"), ("multiclass", "micro"),
     ("multilabel", "weighted"), ("multilabel", "samples")],
)  # fmt: skip
def test_every_metric_within_groups_is_the_mean_of_one_call_for_each(task, average, masses):
    truth, predicted, scores = sample(task, 60)
    random = np.random.default_rng(2)
    group = np.r_[0, 1, 1, random.integers(2, 6, len(truth) - 3)]
    mass = {"sample_weight": random.random(len(truth)) + 0.1, "count": random.integers(1, 4, len(truth))}
    compared = 0
    for name, metric in CATALOGUE.items():
        function, outputs = getattr(ff, name, None), predicted if metric.needs == "labels" else scores
        keywords = {"average": average} | ({"labels": [0, 1, 2]} if task == "multiclass" else {})
        keywords |= {"k": 2} if "k" in metric.parameters else {}

        def on(rows, function=function, outputs=outputs, keywords=keywords, **more):
            return quietly(
                function, truth[rows], outputs[rows], **{k: mass[k][rows] for k in masses}, **keywords, **more
            )

        try:
            on(slice(None))
        except (ff.InputError, TypeError):  # it does not apply to this task
            continue
        labelled = {"labels": [0, 1, 2]} if task == "multilabel" else {}
        expected = quietly(np.nanmean, [on(group == own, **labelled) for own in range(6)])
        assert on(slice(None), within=group) == pytest.approx(expected, abs=1e-12, nan_ok=True), name
        compared += 1
    assert compared > 15


@pytest.mark.parametrize("kind", ["close floats", "huge integers", "small integers", "float32", "signed zeros"])
def test_scores_that_share_their_top_bits_are_still_ranked_exactly(kind):
    random = np.random.default_rng(3)
    rows = 300_000
    group, truth, ranks = random.integers(0, 20_000, rows), random.random(rows) < 0.4, random.integers(0, 9, rows)
    scores = {
        "close floats": (0.5 + np.r_[np.arange(5) * 2.0**-53, 0.1, 0.2, 0.3, 0.4])[ranks],
        "huge integers": np.r_[-(2**62), 2**62 + np.arange(8)][ranks],
        "small integers": ranks - 4,
        "float32": ranks.astype(np.float32),
        "signed zeros": np.array([-np.inf, -1, -1e-300, 0, 1e-300, 1, 2, 3, np.inf])[ranks],
    }[kind]
    if kind == "signed zeros":
        scores[::2] = np.where(scores[::2] == 0, -0.0, scores[::2])
    frame = pd.DataFrame({"group": group, "truth": truth, "rank": pd.Series(ranks).groupby(group).rank() * truth})
    sums = frame.groupby("group").agg(ranks=("rank", "sum"), p=("truth", "sum"), n=("truth", "size"))
    expected = ((sums.ranks - sums.p * (sums.p + 1) / 2) / (sums.p * (sums.n - sums.p)))[sums.p.between(1, sums.n - 1)]
    with pytest.warns(ff.UndefinedMetricWarning, match=f"undefined in {len(sums) - len(expected):,} of"):
        assert ff.roc_auc(truth, scores, within=group) == pytest.approx(expected.mean(), abs=1e-13)


def test_each_folds_auc_is_that_of_cvauc():
    expected = json.loads((REFERENCE / "folds.json").read_text())
    report = ff.evaluate("truth", y_score="score", fold="fold", repeat="repeat", data=REFERENCE / "folds.csv")
    assert report.averaging.values["roc_auc"] == pytest.approx(expected["fold_auc"], abs=1e-12)
    assert report["roc_auc"].value == pytest.approx(expected["cv_auc"], abs=1e-12)


@pytest.mark.parametrize(("folds", "repeats"), [(5, 1), (10, 1), (5, 4)])
def test_the_interval_and_the_test_are_nadeau_and_bengios(folds, repeats):
    frame = cross_validated(600, folds, repeats)
    result = ff.compare("y", y_score=["a", "b"], fold="f", repeat="r", data=frame)
    a, b = (each(frame, ["r", "f"], lambda part, name=name: ff.roc_auc(part.y, part[name])) for name in "ab")
    df = min(len(a) - 1, 10)
    for values, found in ((a, result.reports["a"]["roc_auc"]), (b - a, result.difference("roc_auc"))):
        error = np.sqrt(values.var(ddof=1) * (1 / len(a) + 1 / (folds - 1)))
        assert (found.value, found.method) == (pytest.approx(values.mean()), "nadeau-bengio")
        assert found.high - found.value == pytest.approx(stats.t.ppf(0.975, df) * error, rel=0.01)
    assert found.p_value == pytest.approx(2 * stats.t.sf(abs(values.mean()) / error, df), rel=0.03)
    assert result.reports["a"].averaging.pooled["roc_auc"] == pytest.approx(ff.roc_auc(frame.y, frame.a))


def test_folds_that_agree_by_luck_leave_the_interval_of_the_rows():
    truth, fold = [0, 1] * 50, np.arange(100) // 20
    folded, plain = (ff.evaluate(truth, truth, fold=each)["accuracy"] for each in (fold, None))
    assert folded.low == pytest.approx(plain.low)
    assert folded.low < 0.97


@pytest.mark.parametrize("design", [{"repeat": "r"}, {"repeat": "r", "fold": "f"}])
def test_exact_copies_of_the_rows_add_no_certainty(design):
    once = cross_validated(300, repeats=1)
    stacked = pd.concat([once.assign(r=repeat) for repeat in range(10)], ignore_index=True)
    plain, report = ff.evaluate("y", y_score="a", data=once), ff.evaluate("y", y_score="a", data=stacked, **design)
    for name in ("roc_auc", "accuracy", "brier"):
        assert report[name].high - report[name].low > 0.97 * (plain[name].high - plain[name].low)
    assert report.curves.band_inputs[0] == pytest.approx(plain.curves.band_inputs[0])
    assert report.confusion.tolist() == (10 * plain.confusion).tolist()


def test_seeds_that_disagree_widen_the_interval():
    random = np.random.default_rng(0)
    truth = random.random(4000) < 0.5
    scores = [random.normal(skill * truth) for skill in (0.5, 1.0, 1.5, 2.0)]
    values = [ff.roc_auc(truth, each) for each in scores]
    auc = ff.evaluate(np.tile(truth, 4), y_score=np.concatenate(scores), repeat=np.arange(4).repeat(4000))["roc_auc"]
    assert auc.value == pytest.approx(np.mean(values))
    assert auc.value - auc.low == pytest.approx(stats.t.ppf(0.975, 3) * stats.sem(values), rel=0.05)


def test_folds_on_different_scales_get_a_note():
    frame = cross_validated(1000, repeats=1)
    assert "scales_differ" not in codes(ff.evaluate("y", y_score="a", fold="f", data=frame))
    shifted = ff.evaluate(frame.y, y_score=frame.a + frame.f, fold=frame.f)
    assert "scales_differ" in codes(shifted)
    assert shifted["roc_auc"].value == pytest.approx(each(frame, "f", lambda part: ff.roc_auc(part.y, part.a)).mean())


def test_folds_of_one_row_are_pooled_and_the_report_says_so():
    frame = cross_validated(60, repeats=1)
    report, plain = (ff.evaluate("y", y_score="a", fold=fold, data=frame) for fold in ("case", None))
    for name in ("roc_auc", "f1", "accuracy"):
        assert report[name].value == pytest.approx(plain[name].value)
        assert report[name].low < plain[name].low
    assert report["roc_auc"].method == "pooled nadeau-bengio"
    assert "accuracy" in report.averaging.values
    assert "roc_auc" not in report.averaging.values
    assert "pooled rows" in " ".join(str(report).split())


def test_a_chosen_threshold_is_judged_on_the_other_folds():
    frame = cross_validated(120, repeats=2)

    def held_out(part, name):
        others = frame[(frame.r == part.r.iloc[0]) & (frame.f != part.f.iloc[0])]
        return ff.f1(part.y, part[name] >= ff.choose_threshold(others.y, y_score=others[name], maximize="f1"))

    a, b = (each(frame, ["r", "f"], lambda part, name=name: held_out(part, name)).mean() for name in "ab")
    result = ff.compare("y", y_score=["a", "b"], fold="f", repeat="r", maximize="f1", data=frame)
    assert result.reports["a"].expected["f1"].value == pytest.approx(a)
    assert result.difference("f1").value == pytest.approx(b - a)
    assert result.reports["a"]["f1"].value > a


def test_segments_classes_weights_and_clusters_are_averaged_too():
    truth, _, scores = sample("multiclass", 600)
    fold, site, weight = np.arange(600) % 4, np.arange(600) // 300, 1.0 + np.arange(600) % 7
    report = ff.evaluate(truth, y_proba=scores, fold=fold, by=site, sample_weight=weight, cluster=np.arange(600) % 60)
    assert report.design == ("weights", "clusters", "folds")

    def mean(rows, **keywords):
        parts = (rows & (fold == own) for own in range(4))
        return np.mean([ff.roc_auc(truth[p], scores[p], sample_weight=weight[p], **keywords) for p in parts], axis=0)

    assert [own["roc_auc"].value for own in report.classes.values()] == pytest.approx(mean(site < 2, average=None))
    for segment in report.groups:
        assert segment["roc_auc"].value == pytest.approx(mean(site == segment.by["by"]))


def test_the_interval_within_groups_is_over_groups_or_their_clusters():
    random = np.random.default_rng(0)
    user = np.arange(1000).repeat(6)
    frame = pd.DataFrame({"user": user, "town": user // 20, "y": random.random(6000) < 0.3})
    frame["a"], frame["b"] = (random.normal(frame.y * random.uniform(0, 2, 50)[frame.town]) for _ in "ab")
    usable = frame[frame.groupby("user").y.transform("nunique") == 2]
    a, b = (each(usable, "user", lambda part, name=name: ff.roc_auc(part.y, part[name])) for name in "ab")
    result = ff.compare("y", y_score=["a", "b"], within="user", data=frame)
    for values, found in ((a, result.reports["a"]["roc_auc"]), (b - a, result.difference("roc_auc"))):
        assert (found.low, found.high) == pytest.approx(
            values.mean() + 1.963 * stats.sem(values) * np.r_[-1, 1], abs=1e-3
        )
    assert result.reports["a"].averaging.left_out["roc_auc"] == 1000 - len(a)
    clustered = ff.evaluate("y", y_score="a", within="user", cluster="town", data=frame)["roc_auc"]
    totals = np.bincount(usable.groupby("user").town.first(), a - a.mean()) / len(a)
    assert clustered.high - clustered.low == pytest.approx(2 * 2.01 * np.sqrt(50 / 49 * totals @ totals), rel=0.02)


@pytest.mark.parametrize("design", [{"fold": "f", "repeat": "r"}, {"within": "f"}])
def test_an_accumulator_a_saved_state_and_a_saved_report_give_the_same(design, tmp_path):
    frame = cross_validated().assign(a=lambda rows: rows.a.round(1))
    report, total = ff.evaluate("y", y_score="a", data=frame, **design), ff.Accumulator()
    for start in range(0, len(frame), 50):
        rows = frame[start : start + 50]
        total.update(rows.y.values, y_score=rows.a.values, **{key: rows[name].values for key, name in design.items()})
    total.save(tmp_path / "total.ffstate")
    for other in (total.report(), ff.evaluate(data=tmp_path / "total.ffstate")):
        for name in report.metrics:
            assert other[name][:3] == pytest.approx(report[name][:3]), name
    (tmp_path / "report.json").write_text(report.to_json())
    assert ff.load(tmp_path / "report.json").averaging == report.averaging


def test_a_gate_goes_by_the_folds():
    frame = cross_validated(repeats=10, noise=0.1)
    bound = {"roc_auc": ff.roc_auc(frame.y, frame.a) - 0.04}
    assert ff.check("y", y_score="a", min=bound, data=frame).status == "pass"
    assert ff.check("y", y_score="a", min=bound, fold="f", repeat="r", data=frame).status == "inconclusive"
    assert ff.check("y", y_score="a", baseline="b", max_drop={"roc_auc": 0.05}, fold="f", repeat="r", data=frame)


def test_repeats_are_read_from_carets_names_and_from_ids():
    frame = cross_validated()
    frame["name"] = [f"Fold{fold + 1:02}.Rep{repeat + 1}" for fold, repeat in zip(frame.f, frame.r, strict=True)]
    frame["split"] = 5 * frame.r + frame.f
    expected = ff.evaluate("y", y_score="a", fold="f", repeat="r", data=frame)["roc_auc"]
    for design in ({"fold": "name"}, {"fold": "split", "row_id": "case"}):
        assert ff.evaluate("y", y_score="a", data=frame, **design)["roc_auc"][:3] == pytest.approx(expected[:3])


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"within": "case", "fold": "f"}, "Give one of them"),
        ({"within": "f", "cluster": "case"}, "cut across"),
        ({"fold": "f", "interval": "bootstrap"}, "means over folds"),
    ],
)
def test_what_has_no_known_interval_is_refused(keywords, message):
    with pytest.raises(ff.InputError, match=message):
        ff.evaluate("y", y_score="a", data=cross_validated(), **keywords)
