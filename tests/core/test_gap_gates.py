"""Gates on the gaps between segments."""

import numpy as np
import pytest

import fourfold as ff
from fourfold.cli import main


def sample(rows, shifts, seed=0):
    rng = np.random.default_rng(seed)
    truth, group = rng.random(rows) < 0.4, rng.integers(len(shifts), size=rows)
    return truth, rng.normal(2 * truth + np.take(shifts, group)) > 1, group


@pytest.mark.parametrize("weighted", [False, True])
def test_values_agree_with_fairlearn(weighted):
    fair = pytest.importorskip("fairlearn.metrics")
    truth, said, group = sample(600, [0, 0.3, -0.4, 0.1])
    weight = np.random.default_rng(1).uniform(1, 3, 600) if weighted else None
    bounds = dict.fromkeys(["recall", "fpr", "flag_rate"], 0.5)
    gate = ff.check(truth, said, by=group, sample_weight=weight, max_gap=bounds, min_ratio=bounds)
    values = [each.estimate.value for each in gate.conditions]
    for form, (recall, fpr, flag_rate), worse in (("difference", values[:3], max), ("ratio", values[3:], min)):
        theirs = [
            getattr(fair, f"{name}_{form}")(truth, said, sensitive_features=group, sample_weight=weight)
            for name in ("equal_opportunity", "equalized_odds", "demographic_parity")
        ]
        assert [recall, worse(recall, fpr), flag_rate] == pytest.approx(theirs)


@pytest.mark.parametrize(
    ("rows", "shifts", "status"), [(40_000, [0] * 4, "pass"), (200, [0] * 4, "inconclusive"), (4000, [0, -1], "fail")]
)
def test_the_whole_interval_decides(rows, shifts, status):
    truth, said, group = sample(rows, shifts)
    gap, ratio = ff.check(truth, said, by=group, max_gap="recall=0.1", min_ratio="flag_rate=80%").conditions
    assert (gap.status, ratio.status) == (status, status)
    assert (gap.estimate.low == 0) == (ratio.estimate.high == 1) == (status != "fail")


def test_a_reference_is_one_of_each_pair():
    truth, said, group = sample(5000, [0, 0.5, -0.5])
    recall = [said[truth & (group == each)].mean() for each in range(3)]
    for reference, pair in ((None, (2, 1)), (0, (2, 0))):
        (found,) = ff.check(truth, said, by=group, reference=reference, max_gap={"recall": 0.1}).conditions
        assert found.between == tuple({"by": each} for each in pair)
        assert found.estimate.value == pytest.approx(recall[pair[1]] - recall[pair[0]])


@pytest.mark.parametrize(("shift", "evidence"), [(0, "inconclusive"), (-2, "fail")])
def test_a_segment_without_positives_never_passes(shift, evidence):
    truth, said, group = sample(9000, [0, shift, 0])
    gate = ff.check(truth & (group < 2), said, by=group, max_gap={"recall": 0.2}, inconclusive="pass")
    assert (gate.status, gate.conditions[0].evidence) == ("fail", evidence)


def test_the_command_line_names_the_two_segments(tmp_path, capsys):
    rows = "".join(f"{y:d},{p:d},{'fm'[g]}\n" for y, p, g in zip(*sample(2000, [-1, 0]), strict=True))
    (tmp_path / "a.csv").write_text(f"y_true,y_pred,sex\n{rows}")
    words = ["check", str(tmp_path / "a.csv"), "--by", "sex", "--min-ratio", "flag_rate=0.8"]
    assert main([*words, "-o", str(tmp_path / "a.json"), "-o", str(tmp_path / "a.html")]) == 1
    assert "FAIL  flag_rate ratio >= 0.8  sex=f vs m" in capsys.readouterr().out
    assert ff.load(tmp_path / "a.json").conditions[0].between == ({"sex": "f"}, {"sex": "m"})


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"max_gap": "recall=0.1"}, "two values or more"),
        ({"max_gap": "recall=10", "by": [0, 1]}, "small amount"),
        ({"min_ratio": "flag_rate=1.25", "by": [0, 1]}, "below 1"),
        ({"min_ratio": "mcc=0.8", "by": [0, 1]}, "can be negative"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(ff.InputError, match=message):
        ff.check([0, 1], [0, 1], **options)
