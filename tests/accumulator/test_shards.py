"""Saving and merging states on the command line."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import fourfold as ff

COLUMNS = ["--truth", "outcome", "--score", "risk", "--by", "site", "--weight", "w"]
SETTINGS = ["--positive", "sick", "--missing", "drop"]


@pytest.fixture
def shards(tmp_path, monkeypatch, cli):
    """Three tables and their states. The first has no positives, and only the last has a site that is text."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("fourfold.api.states._BATCH_ROWS", 25)
    random = np.random.default_rng(0)
    sick = np.append(np.zeros(60, int), random.integers(0, 2, 120))
    frame = pd.DataFrame({"outcome": np.array(["well", "sick"])[sick], "risk": (sick + 2 * random.random(180)) / 3})
    frame = frame.assign(site=["1", "2"] * 80 + ["2b"] * 20, w=random.integers(1, 4, 180), other=0.5)
    frame.loc[[5, 100], "risk"] = np.nan
    for index in range(3):
        frame[60 * index : 60 * index + 60].to_csv(f"{index}.csv", index=False)
        saving = cli("report", f"{index}.csv", *COLUMNS, *SETTINGS, "--save-state", f"{index}.ffstate")
        assert saving == (0, "", f"Saved {59 + index // 2} rows to {index}.ffstate.\n")


def answer(cli, *words):
    status, output, errors = cli(*words, "--json")
    assert status == 0, errors
    return json.loads(output)


@pytest.mark.parametrize("flags", [[], ["--subject-to", "recall>=0.9"], ["--labels", "sick,well", "--cost-fn", "4"]])
def test_merged_states_report_as_their_tables_do(shards, cli, flags, assert_same):
    whole = answer(cli, "report", "*.csv", *COLUMNS, *SETTINGS, *flags)
    merged = answer(cli, "report", "*.ffstate", *flags)
    assert_same(merged, whole)
    assert merged["source"] == whole["source"] | {"description": "3 saved states"}


def test_states_merge_into_a_state_and_serve_python_and_check(shards, cli, assert_same):
    merged = answer(cli, "report", "*.ffstate", "--threshold", "0.4", "--save-state", "all.bin")
    assert_same(ff.Accumulator.load("all.bin").report(), merged)
    assert_same(ff.evaluate(data="*.ffstate", threshold=0.4), merged)
    assert "2 rows were left out" in cli("check", "all.bin", "--min", "recall=0.1")[2]
    assert cli("check", "2.ffstate", "--min", "recall=0.05")[0] == 0
    assert cli("check", "2.ffstate", "--max", "roc_auc=0.05")[0] == 1


def test_typed_labels_are_saved_as_the_values_that_they_name(tmp_path, cli):
    (tmp_path / "a.csv").write_text("label,pred\n3,3\n3,3\n")
    assert cli("report", tmp_path / "a.csv", "--positive", "7", "--save-state", tmp_path / "a.ffstate")[0] == 0
    total = ff.Accumulator(pos_label=7)
    total.update([7, 7, 7], [7, 7, 3])
    total.save(tmp_path / "b.ffstate")
    assert answer(cli, "report", tmp_path / "*.ffstate")["confusion"] == [[2, 0], [1, 2]]
    assert answer(cli, "report", tmp_path / "*.ffstate", "--positive", "3")["confusion"] == [[2, 1], [0, 2]]


def test_what_cannot_apply_is_refused(shards, cli):
    before = {path: path.read_bytes() for path in Path().iterdir()}
    flags = ["--truth a", "--pred a", "--score a", "--proba a", "--weight a", "--count a", "--cluster a", "--by a"]
    flags += ["--cost-fn a", "--missing drop", "--join 0.csv", "--sheet a", "--encoding utf-8", "--memory-limit 1GB"]
    refused = {f"report *.ffstate {flag}": f"{flag.split()[0]} cannot apply" for flag in flags} | {
        "report 0.ffstate 1.csv": "1.csv is not",
        "report 0.ffstate *.ffstate": "given twice",
        "compare *.ffstate": "holds one model",
        "check *.ffstate --baseline other --max-drop f1=0.1": "holds one model",
        "report *.csv --save-state 1.csv": "it is the input file",
        "report *.ffstate --save-state 1.ffstate": "it is the input file",
        "report 0.csv --save-state a.json -o a.json": "same file name",
        "report 0.csv --save-state a.ffstate --memory-limit 1GB": "cannot apply",
        "report 0.csv --truth outcome --score risk --save-state a.ffstate": "missing",
    }
    for command, message in refused.items():
        status, output, errors = cli(*command.split())
        assert (status, output, message in errors) == (2, "", True), (command, errors)
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_unlike_states_are_refused_unless_the_report_settles_the_difference(shards, cli):
    assert cli("report", "2.csv", *COLUMNS, "--positive", "well", "--save-state", "2.ffstate")[0] == 0
    status, _, errors = cli("report", "*.ffstate")
    assert status == 2
    assert "Cannot merge 2.ffstate. The set-ups differ: --positive is 'sick' in one and 'well'" in errors
    assert answer(cli, "report", "*.ffstate", "--positive", "sick")["rows"] == 178
    other = [word.replace("risk", "other") for word in COLUMNS]
    assert cli("report", "2.csv", *other, "--positive", "sick", "--save-state", "2.ffstate")[0] == 0
    assert "the column 'risk' in one and 'other'" in cli("report", "*.ffstate")[2]
