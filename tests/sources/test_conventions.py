import shlex

import pytest

from fourfold.sources.conventions import UnclearColumns, guess_columns


@pytest.mark.parametrize(
    ("columns", "given", "expected"),
    [
        ("id Target Prediction", {}, {"y_true": "Target", "y_pred": "Prediction"}),
        ("y_true y_score y_pred", {}, {"y_true": "y_true", "y_score": "y_score", "y_pred": "y_pred"}),
        ("label score prob", {"y_score": "prob", "y_true": None}, {"y_true": "label"}),
        ("label target score", {"by": ["target"]}, {"y_true": "label", "y_score": "score"}),
        ("outcome label score", {"y_true": "outcome"}, {"y_score": "score"}),
        ("a b", {"y_true": "a", "y_proba": ["b"]}, {}),
    ],
)
def test_one_reading(columns, given, expected):
    assert guess_columns(columns.split(), given) == expected


@pytest.mark.parametrize(
    "columns", ["label target score", "label score prob", "label prediction score", "a score", "label a"]
)
def test_several_readings_or_none(columns):
    with pytest.raises(UnclearColumns, match=", ".join(map(repr, columns.split()))):
        guess_columns(columns.split(), {})


def test_the_command_survives_a_shell():
    with pytest.raises(UnclearColumns) as caught:
        guess_columns(["id", "it's $x", "-p"], {})
    words = shlex.split(caught.value.command(["fourfold", "report", "a b.csv"]))
    assert words == ["fourfold", "report", "a b.csv", "--truth", "it's $x", "--score=-p"]
