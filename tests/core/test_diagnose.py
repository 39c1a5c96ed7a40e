"""Finding weak segments: what is planted is found, what is not there is not, and the figures are the held-out rows'."""

import json
import pickle
from inspect import signature
from math import inf

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.special import expit, softmax
from sklearn.metrics import roc_auc_score

import fourfold as ff
from fourfold.cli import main
from fourfold.inputs.classes import ZERO_AND_ONE
from fourfold.inputs.rows import Rows
from fourfold.subgroups.halves import split_in_half
from fourfold.summaries.in_memory import InMemorySummary

ROWS = 6000
RANDOM = np.random.default_rng(11)
TRUTH = RANDOM.random(ROWS) < 0.3
NOISE = RANDOM.normal(size=ROWS)
COLUMNS = pd.DataFrame(
    {"site": RANDOM.integers(1, 4, ROWS), "age": RANDOM.integers(20, 90, ROWS), "x": RANDOM.normal(size=ROWS)}
)
PLANTED = ((COLUMNS.site == 3) & (COLUMNS.age >= 61)).to_numpy()


def scores(weak, apart=0.0, truth=TRUTH):
    return expit(2.5 * (NOISE + np.where(weak, apart, 2.5) * (truth - 0.5)))


FRAME = COLUMNS.assign(y=1 * TRUTH, p=scores(PLANTED), old=scores(False))


def diagnose(data=FRAME, **options):
    return ff.diagnose("y", y_score="p", data=data, **{"features": list(COLUMNS), **options})


def is_planted(found):
    (segment,) = found.segments
    site, age = segment.conditions.values()
    return site == 3 and 58 <= age.low <= 64 and age.high == inf


def held_out(rows=ROWS, cluster=None):
    mask = np.zeros(rows, bool)
    mask[split_in_half(InMemorySummary(Rows(ZERO_AND_ONE, mask, cluster=cluster)), 0)[1].positions] = True
    return mask


def test_the_figures_are_those_of_the_held_out_rows():
    found = diagnose()
    assert is_planted(found)
    (segment,) = found.segments
    inside = (FRAME.site == 3) & (FRAME.age >= segment.conditions["age"].low)
    here, elsewhere = (FRAME[held_out() & each] for each in (inside, ~inside))
    assert (segment.rows, segment.held_out_rows) == (inside.sum(), len(here))
    assert segment.estimate.value == pytest.approx(roc_auc_score(here.y, here.p))
    assert segment.gap.value == pytest.approx(segment.estimate.value - roc_auc_score(elsewhere.y, elsewhere.p))
    assert segment.gap.low < segment.gap.value < segment.gap.high < 0


def test_a_weakness_that_only_the_searched_rows_have_is_not_reported():
    assert diagnose(FRAME.assign(p=scores(PLANTED & ~held_out()))).segments == []


@pytest.mark.parametrize(
    "metric",
    ["accuracy", "recall", "fpr", "f1", "mcc", "log_loss", "average_precision", "ks", "kappa_linear", "f1_macro"],
)
def test_any_metric_can_lead(metric):
    found = diagnose(metrics=[metric, "precision"])
    assert is_planted(found)
    assert list(found.segments[0].metrics) == [found.lead, "precision"]


def test_the_rest_is_taken_at_the_segments_mix_of_classes():
    (segment,) = diagnose(metrics="accuracy").segments
    inside = (FRAME.site == 3) & (FRAME.age >= segment.conditions["age"].low)
    right = ((FRAME.p >= 0.5) == FRAME.y)[held_out() & ~inside].groupby(FRAME.y).mean()
    assert segment.reference.value == pytest.approx(right @ [1 - segment.prevalence, segment.prevalence])


@pytest.mark.parametrize("metric", ["accuracy", "precision", "brier", "average_precision"])
def test_prevalence_alone_is_not_blamed(metric):
    truth = np.random.default_rng(1).random(ROWS) < np.array([0, 0.05, 0.3, 0.7])[COLUMNS.site]
    frame = FRAME.assign(y=truth, p=scores(False, truth=truth) ** 3)
    by_site = [each[metric].value for each in ff.evaluate("y", y_score="p", data=frame, by="site").groups]
    assert np.ptp(by_site) > 0.05
    assert diagnose(frame, metrics=metric).segments == []


@pytest.mark.parametrize("metric", ["oe_ratio", "calibration_in_the_large", "ece"])
@pytest.mark.parametrize("shift", [-2, 2])
def test_probabilities_that_are_too_high_or_too_low_in_a_segment(metric, shift):
    truth = np.random.default_rng(7).random(ROWS) < expit(NOISE + shift * PLANTED)
    assert is_planted(diagnose(FRAME.assign(y=truth, p=expit(NOISE)), metrics=metric))


def test_shuffled_columns_seldom_give_a_finding():
    random = np.random.default_rng(2)
    frames = (COLUMNS.sample(800, random_state=random).assign(y=TRUTH[:800], p=FRAME.p[:800].values) for _ in range(40))
    assert sum(bool(diagnose(frame).segments) for frame in frames) <= 2


def test_without_a_finding_it_says_what_it_could_have_missed():
    many, few = (diagnose(FRAME.assign(p=FRAME.old)[:rows]) for rows in (ROWS, 1000))
    assert many.segments == few.segments == []
    assert "could have been missed" in many.verdict
    assert few.detectable[0].gap < many.detectable[0].gap < many.detectable[-1].gap < 0
    assert len(many.to_frame()) == 0


def test_two_weak_segments_are_both_found_and_their_near_duplicates_are_not():
    frame = FRAME.assign(p=scores(PLANTED | (COLUMNS.x < -1.3)), months=12 * COLUMNS.age + RANDOM.integers(0, 12, ROWS))
    found = diagnose(frame, features=[*COLUMNS, "months"])
    assert sorted(len(each.conditions) for each in found.segments) == [1, 2]


def test_with_a_baseline_it_finds_where_the_model_got_worse():
    always_hard = COLUMNS.x.to_numpy() > 0.8
    found = diagnose(FRAME.assign(p=scores(PLANTED | always_hard), old=scores(always_hard)), baseline="old")
    first = found.segments[0]
    assert set(first.conditions) == {"site", "age"}
    assert first.gap.value == pytest.approx(first.estimate.value - first.reference.value)
    assert "got worse" in found.verdict


@pytest.mark.parametrize(
    ("new", "old"),
    [(scores(True, 1.5), scores(False)), (scores(PLANTED, 1.5), scores(True, 1.0))],
    ids=["worse everywhere alike", "less improved"],
)
def test_a_segment_must_have_lost_and_lost_more_than_the_rest(new, old):
    assert diagnose(FRAME.assign(p=new, old=old), baseline="old").segments == []


def test_clusters_stay_whole_and_their_ids_are_not_searched():
    patient = np.arange(ROWS) // 100
    assert not set(patient[held_out(cluster=patient)]) & set(patient[~held_out(cluster=patient)])
    frame = FRAME.assign(patient=patient, name=[f"p{each}" for each in patient])
    found = diagnose(frame, cluster="patient", features=[*COLUMNS, "name"])
    assert is_planted(found)
    assert (found.left_out, found.held_out_rows) == ({"name": "id"}, ROWS // 2)


def test_copies_of_a_row_stay_in_one_half():
    stacked = pd.concat([FRAME[:500].assign(id=range(500), repeat=each, fold=np.arange(500) % 5) for each in range(8)])
    found, unnamed = diagnose(stacked), diagnose(stacked.drop(columns="id"))
    assert (found.report.design, found.held_out_rows) == (("clusters",), 2000)
    assert "could be chance" in unnamed.notes[0].message
    assert diagnose(FRAME.assign(fold=np.arange(ROWS) % 5)).notes == []


def test_clusters_that_move_a_segment_and_the_rest_apart_widen_the_gap():
    cluster, side = np.arange(ROWS) // 50, np.arange(ROWS) % 2
    tilt = np.random.default_rng(5).uniform(-0.25, 0.25, ROWS // 50)[cluster]
    wrong = np.random.default_rng(6).random(ROWS) < np.where(side, 0.6 + tilt, 0.3 - tilt)
    (segment,) = ff.diagnose(TRUTH, TRUTH ^ wrong, features={"side": side}, cluster=cluster).segments
    by_cluster = pd.DataFrame({"cluster": cluster, "gap": 2.0 * wrong * (1 - 2 * side)})[held_out(cluster=cluster)]
    error = by_cluster.groupby("cluster").gap.mean().sem()
    assert segment.gap.high - segment.gap.low > 2 * 1.96 * error


def test_weights_count():
    weight = np.where(PLANTED & (COLUMNS.x > 0), 0.0, RANDOM.uniform(1, 3, ROWS))
    (segment,) = diagnose(sample_weight=weight, metrics="accuracy").segments
    present = FRAME.assign(w=weight)[weight > 0]
    here = present[held_out(len(present))]
    here = here[
        [
            all(row[name] in held if name == "age" else row[name] == held for name, held in segment.conditions.items())
            for row in here.to_dict("records")
        ]
    ]
    assert segment.estimate.value == pytest.approx(np.average((here.p >= 0.5) == here.y, weights=here.w))


def test_rows_with_counts_are_split_too():
    table = FRAME.assign(guess=FRAME.p >= 0.5, old=FRAME.age >= 61).groupby(["y", "guess", "site", "old"]).size()
    found = ff.diagnose("y", "guess", count="n", data=table.reset_index(name="n"))
    assert (found.segments[0].conditions, found.segments[0].rows) == ({"site": 3, "old": True}, PLANTED.sum())
    assert found.searched_rows + found.held_out_rows == ROWS


@pytest.mark.parametrize("metric", [None, "accuracy", "f1", "roc_auc_micro"])
def test_many_classes(metric):
    random = np.random.default_rng(3)
    truth = random.integers(0, 5, ROWS)
    proba = softmax(random.normal(size=(ROWS, 5)) + 2.5 * ~PLANTED[:, None] * np.eye(5)[truth], axis=1)
    found = ff.diagnose(truth, y_proba=proba, features=COLUMNS.assign(kind=truth % 2), metrics=metric)
    assert is_planted(found)


def test_many_labels():
    random = np.random.default_rng(4)
    truth = random.random((ROWS, 3)) < 0.4
    found = ff.diagnose(truth, truth ^ (random.random((ROWS, 3)) < 0.05 + 0.4 * PLANTED[:, None]), features=COLUMNS)
    assert is_planted(found)
    assert found.worst_rows(1).truth.tolist() != found.worst_rows(1).predicted.tolist()


WEAK = np.arange(ROWS) % 5 == 0
DAYS = np.datetime64("2024-01-01") + np.where(WEAK, 60, np.arange(ROWS) % 60) + WEAK * (np.arange(ROWS) % 3)
KINDS = {
    "text": (np.where(WEAK, "a, b", np.where(NOISE > 9, "", "c")), "a, b"),
    "flag": (WEAK, True),
    "missing number": (np.where(WEAK, np.nan, COLUMNS.x), None),
    "missing whole number": (pd.array([None if each else 7 for each in WEAK], "Int64"), None),
    "missing text": (np.where(WEAK, None, "c"), None),
    "fractions": (np.where(WEAK, 0.5, 1.1) + np.arange(ROWS) % 2 / 10, ff.Range(-inf, 0.6)),
    "middle": (np.where(WEAK, 2, 4 * (COLUMNS.site // 2)) + np.arange(ROWS) % 2, ff.Range(2, 3)),
    "dates": (DAYS, ff.Range("2024-03-01", inf)),
    "codes": (np.where(WEAK, "007", "7"), "007"),
}


@pytest.mark.parametrize("kind", KINDS)
def test_columns_of_any_type_from_any_source(kind, tmp_path):
    values, expected = KINDS[kind]
    frame = pd.DataFrame({"y": TRUTH, "p": scores(WEAK), "column": values})[:2000]
    frame.to_csv(tmp_path / "a.csv", index=False)
    frame.to_csv(tmp_path / "b.csv", index=False, sep=";", decimal=",")
    frame.to_parquet(tmp_path / "a.parquet")
    for data in (frame, pl.from_pandas(frame), *tmp_path.iterdir()):
        (segment,) = diagnose(data, features=None).segments
        assert (segment.conditions, segment.rows) == ({"column": expected}, 400), data


def test_ids_and_columns_that_give_away_the_truth_are_left_out_and_named():
    extra = {
        "case": RANDOM.permutation(3 * ROWS)[:ROWS],
        "name": [f"n{at}" for at in range(ROWS)],
        "patient_id": np.arange(ROWS) // 3,
        "outcome": np.where(TRUTH, "died", "lived"),
        "bill": TRUTH + RANDOM.normal(0, 0.15, ROWS),
        "treated on": np.where(TRUTH, DAYS, np.datetime64("NaT")),
        "correct": (FRAME.p >= 0.5) == TRUTH,
        "logit": np.log(FRAME.p / (1 - FRAME.p)),
        "tokens": [[1] * (at % 3) for at in range(ROWS)],
        "version": 2,
    }
    found = diagnose(FRAME.drop(columns="old").assign(**extra), features=None)
    reasons = ["id"] * 3 + ["truth"] * 4 + ["answer", "lists", "constant"]
    assert (found.left_out, found.searched) == (dict(zip(extra, reasons, strict=True)), list(COLUMNS))
    assert all(repr(name) in " ".join(note.message for note in found.notes) for name in extra)
    assert is_planted(found)


def test_the_worst_rows_are_the_most_confident_errors():
    frame = FRAME.assign(case=[f"c{at}" for at in range(ROWS)])
    worst = diagnose(frame, row_id="case").worst_rows(20)
    expected = frame.loc[(frame.y - frame.p).abs().nlargest(20).index]
    assert (worst.case.tolist(), worst.age.tolist()) == (expected.case.tolist(), expected.age.tolist())


def test_listed_rows_show_what_was_given():
    features = np.column_stack([[1.0, 2.5, 3.0], [7, 8, 9]])
    lower = ff.diagnose([1, 0, 1], y_score=[9, 2, 1], features=features, threshold=5, lower_is_positive=True)
    assert lower.worst_rows(library="polars").rows() == [(0, 1, 0, 9, 1.0, 7), (1, 0, 1, 2, 2.5, 8)]
    unsure = ff.diagnose(["a", "b", "c"], ["?", "a", "c"], abstain="?", features=features)
    assert unsure.worst_rows(library="polars")["predicted"].to_list() == [None, "a"]


def test_it_takes_every_keyword_of_a_report_that_can_apply():
    of_report, own = (set(signature(each).parameters) for each in (ff.evaluate, ff.diagnose))
    averaging = {"by", "bins", "reference", "fold", "repeat", "within", "prevalence"}
    assert of_report - own == averaging | {"interval", "resamples", "scheduler"}


def test_rows_without_ids_keep_their_positions_when_others_are_dropped():
    frame = FRAME.assign(p=FRAME.p.mask(COLUMNS.x > 1))
    worst = diagnose(frame, missing="drop").worst_rows(5)
    assert worst.row.tolist() == (frame.y - frame.p).abs().nlargest(5).index.tolist()


def test_disagreements_start_with_the_rows_that_the_model_broke():
    found = diagnose(baseline="old")
    rows = found.worst_rows(ROWS)
    assert sorted(rows.row) == np.flatnonzero((FRAME.p >= 0.5) != (FRAME.old >= 0.5)).tolist()
    assert (rows.predicted == rows.truth).is_monotonic_increasing
    assert found.worst_rows(3, "errors").row.tolist() == diagnose().worst_rows(3).row.tolist()


def test_no_output_holds_rows_unless_asked_and_text_stays_text(tmp_path):
    frame = FRAME.assign(case=[f"<i>secret {at}" for at in range(ROWS)]).rename(columns={"site": "<b>site"})
    silent, listing = (diagnose(frame, features=["<b>site"], row_id="case", worst_rows=each) for each in (None, 5))
    for found, holds in ((silent, False), (listing, True)):
        outputs = str(found), found.to_json(), found.to_html(), found.to_markdown(), str(pickle.dumps(found))
        assert ["secret" in each for each in outputs] == [holds] * 5
        assert not {"<b>site", "<i>secret"} & {part for part in ("<b>site", "<i>secret") if part in found.to_html()}
    listing.save(tmp_path / "found.json")
    again = ff.load(tmp_path / "found.json")
    assert (str(again), again.segments[0].conditions) == (str(listing), listing.segments[0].conditions)
    assert again.worst_rows(2).case.tolist() == listing.worst_rows(2).case.tolist()


def test_the_command_gives_what_the_call_does(tmp_path, capsys):
    FRAME.to_parquet(path := str(tmp_path / "rows.parquet"))
    flags = f"--score p --baseline old --threshold 0.5 --worst-rows 3 --json -o {tmp_path}/found.html"
    assert main(["diagnose", path, *flags.split()]) == 0
    shown, expected = json.loads(capsys.readouterr().out), diagnose(baseline="old", worst_rows=3).to_dict()
    assert (shown["segments"], shown["listed"]) == (expected["segments"], expected["listed"])
    assert main(["diagnose", path, "--score", "p", "--by", "site"]) == 2
    assert "does not take '--by'" in capsys.readouterr().err


@pytest.mark.parametrize("rows", [1, 2, 40, 100])
@pytest.mark.parametrize("one_class", [False, True])
def test_too_little_to_go_on_gives_no_finding(rows, one_class):
    found = diagnose(FRAME.assign(y=FRAME.y | one_class)[:rows])
    assert found.segments == []
    assert found.verdict in found.to_json()
    assert "<h1" in found.to_html()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ff.diagnose([0, 1], [0, 1]), "no other columns"),
        (lambda: diagnose(features=["agee"]), "Did you mean 'age'"),
        (lambda: diagnose(metrics="baseline_accuracy"), "describes the rows"),
        (lambda: diagnose(worst_rows=0), "how many rows"),
        (lambda: diagnose(by="site"), "not a keyword of this call"),
        (lambda: diagnose().worst_rows(5, "disagreements"), "need two models"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(ff.InputError, match=message):
        call()
