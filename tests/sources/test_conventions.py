import shlex

import numpy as np
import pytest

from fourfold.inputs.table import Categorical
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


def suggested(columns, given=None, peek=None):
    with pytest.raises(UnclearColumns) as caught:
        guess_columns(columns, given or {}, peek)
    return shlex.split(caught.value.command([]))


@pytest.mark.parametrize(
    ("columns", "given", "expected"),
    [
        ("1 0.070", {}, "--truth COLUMN --score COLUMN"),
        ("TripId submission.Late answers.Late", {}, "--truth COLUMN --score COLUMN"),
        ("humidity spoiled prediction_label prediction_score", {"y_true": "spoiled"}, "--score COLUMN"),
        ("label score gold", {}, "--truth COLUMN --score COLUMN"),
        ("label score Human_Label", {}, "--truth COLUMN --score COLUMN"),
        ("id label Late", {}, "--truth COLUMN --score COLUMN"),
        ("target score prob", {}, "--truth target --score COLUMN"),
        ("label prediction score", {}, "--truth label --pred prediction"),
    ],
)
def test_a_suggestion_is_certain_or_a_placeholder(columns, given, expected):
    assert suggested(columns.split(), given) == expected.split()


def test_a_label_beside_its_confidence_is_not_the_truth():
    values = {"label": ["POS", "NEG"], "score": [0.51, 0.99], "mood": ["neg", "pos"], "text": ["a", "b", "c"]}

    def peek(name):
        return Categorical(np.arange(len(values[name])), values[name])

    assert suggested(list(values), peek=peek)[:2] == ["--truth", "COLUMN"]
    values["score"] = [0.2, 0.99]
    assert guess_columns(list(values), {}, peek) == {"y_true": "label", "y_score": "score"}


def test_a_first_row_of_data_is_pointed_out():
    with pytest.raises(UnclearColumns, match="header=False"):
        guess_columns(["1", "0.070"], {})


def test_a_list_is_guessed_by_its_own_name():
    assert guess_columns(["y_true", "proba[0]", "proba[1]"], {}) == {"y_true": "y_true", "y_score": "proba"}


def test_the_command_survives_a_shell():
    with pytest.raises(UnclearColumns) as caught:
        guess_columns(["it's $x", "y score"], {})
    words = shlex.split(caught.value.command(["fourfold", "report", "a b.csv"]))
    assert words == ["fourfold", "report", "a b.csv", "--truth", "COLUMN", "--score", "y score"]
