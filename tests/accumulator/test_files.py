"""The state file."""

import io
import json
import os
import pickle
import zipfile
from pathlib import Path

import numpy as np
import pytest
from sklearn import metrics as sk

import fourfold as ff

HERE = Path(__file__).parent
VERSION_1 = HERE / "version1.ffstate"


def version_1_rows():
    """What the fixture was made from, with pos_label='sick' and threshold=0.4."""
    row = np.arange(3000)
    sick = row % 7 < 2
    return {
        "y_true": np.where(sick, "sick", "well"),
        "y_score": (row % 5 + 3 * sick) / 8,
        "sample_weight": 1 + row % 11 / 4,
        "by": {"site": row % 2},
    }


def rewritten(path, change_header=None, compression=zipfile.ZIP_STORED, **arrays):
    """The fixture with valid checksums and other content."""
    with zipfile.ZipFile(VERSION_1) as old, zipfile.ZipFile(path, "w", compression) as new:
        header = json.loads(old.read("fourfold-state.json"))
        if change_header:
            change_header(header)
        new.writestr("fourfold-state.json", json.dumps(header))
        for index, name in enumerate(old.namelist()[1:]):
            array = np.load(io.BytesIO(old.read(name)))
            change = arrays.get(header["columns"][index]["role"]) if arrays else None
            with new.open(name, "w") as member:
                np.save(member, change(array) if change else array)
    return path


def test_a_version_1_file_gives_the_report_it_gave_when_written(assert_same):
    report, rows = ff.Accumulator.load(VERSION_1).report(), version_1_rows()
    expected = json.loads((HERE / "version1.json").read_text())
    assert (report.rows, report.positive, report.threshold) == (3000, "sick", 0.4)
    assert report.confusion.tolist() == [pytest.approx(row) for row in expected["confusion"]]
    assert {name: report[name].value for name in expected["values"]} == pytest.approx(expected["values"])
    auc = sk.roc_auc_score(rows["y_true"] == "sick", rows["y_score"], sample_weight=rows["sample_weight"])
    assert expected["values"]["roc_auc"] == pytest.approx(auc)
    assert_same(report, ff.evaluate(**rows, pos_label="sick", threshold=0.4))


def test_the_file_can_be_read_as_documented_with_numpy_alone():
    with np.load(VERSION_1) as archive:
        header = json.loads(archive["fourfold-state.json"])
        arrays = {column["role"]: archive[str(index)] for index, column in enumerate(header["columns"])}
    weights = version_1_rows()["sample_weight"]
    assert header["version"] == 1
    assert arrays["count"] @ arrays["sample_weight"] == pytest.approx(weights.sum())
    assert arrays["count"] @ arrays["rms_weight"] ** 2 == pytest.approx(weights @ weights)


def test_every_truncation_is_refused(tmp_path):
    content, path = VERSION_1.read_bytes(), tmp_path / "cut.ffstate"
    for length in [*range(60), *range(60, len(content) - 30, 7), *range(len(content) - 30, len(content))]:
        path.write_bytes(content[:length])
        with pytest.raises(ff.InputError, match="cut short"):
            ff.Accumulator.load(path)


def test_a_changed_byte_is_refused_or_changes_nothing(tmp_path):
    content, path, refused = VERSION_1.read_bytes(), tmp_path / "changed.ffstate", 0
    expected = pickle.dumps(ff.Accumulator.load(VERSION_1))
    for at in range(0, len(content), 5):
        path.write_bytes(content[:at] + bytes([content[at] ^ 1 << at % 8]) + content[at + 1 :])
        try:
            assert pickle.dumps(ff.Accumulator.load(path)) == expected
        except ff.InputError:
            refused += 1
    assert refused > len(content) / 10


def test_foreign_files_are_refused(tmp_path):
    np.savez(tmp_path / "arrays.npz", scores=np.ones(3))
    (tmp_path / "pickled").write_bytes(pickle.dumps(ff.Accumulator()))
    (tmp_path / "table").write_text("label,score\n0,0.5\n")
    for path in tmp_path.iterdir():
        with pytest.raises(ff.InputError, match="not a fourfold state"):
            ff.Accumulator.load(path)
    with pytest.raises(ff.InputError, match="Cannot read"):
        ff.Accumulator.load(tmp_path)


def test_a_newer_file_is_refused(tmp_path):
    path = rewritten(tmp_path / "new", lambda header: header.update(version=3, columns="elsewhere"))
    with pytest.raises(ff.InputError, match=r"version 3 .* Upgrade"):
        ff.Accumulator.load(path)


@pytest.mark.parametrize(
    "damage",
    [
        {"compression": zipfile.ZIP_DEFLATED},
        {"change_header": lambda header: header.update(version="1")},
        {"change_header": lambda header: header.pop("source")},
        {"change_header": lambda header: header["settings"].update(colour="red")},
        {"change_header": lambda header: header["settings"].update(costs="prices.csv")},
        {"change_header": lambda header: header["settings"].update(pos_label="absent")},
        {"change_header": lambda header: header["columns"][0].update(role="y_pred")},
        {"change_header": lambda header: header["columns"][0].update(values=[["a"], "b"])},
        {"y_true": lambda codes: codes + 1},
        {"y_score": lambda scores: scores[1:]},
        {"y_score": lambda scores: scores * np.nan},
        {"y_score": lambda scores: scores.astype(object)},
        {"sample_weight": np.negative},
    ],
)
def test_content_that_makes_no_sense_is_refused(damage, tmp_path):
    assert len(ff.Accumulator.load(rewritten(tmp_path / "sound"))) == 3000
    with pytest.raises(ff.InputError, match="damaged"):
        ff.Accumulator.load(rewritten(tmp_path / "damaged", **damage))


@pytest.mark.parametrize(
    "settings",
    [
        {"pos_label": np.int64(0), "labels": np.array([1, 0]), "threshold": np.inf, "beta": np.float32(2)},
        {"subject_to": [(ff.recall, ">=", 0.75)], "metrics": [ff.f1, "gain=tp-fp", "fbeta@2"], "prevalence": 0.1},
        {"costs": {0: {0: 0, 1: 1}, 1: {0: 5, 1: 0}}},
        {"costs": np.array([[0, 1], [5, 0]]), "interval": "none"},
    ],
)
def test_settings_are_saved(settings, tmp_path, assert_same):
    rows = {"y_true": [0, 0, 1, 1, 0], "y_score": [0.1, 0.6, 0.4, 0.9, 0.2]}
    ff.Accumulator(**settings).save(tmp_path / "state")
    total = ff.Accumulator.load(tmp_path / "state")
    total.update(**rows)
    total.save(tmp_path / "state")
    loaded = ff.Accumulator.load(tmp_path / "state").merge(ff.Accumulator(**settings))
    assert_same(loaded.report(), ff.evaluate(**rows, **settings))


def test_a_function_is_not_saved(tmp_path):
    with pytest.raises(ff.InputError, match="maximize cannot be saved"):
        ff.Accumulator(maximize=lambda tp, fp, fn, tn: tp - fp).save(tmp_path / "state")
    assert not list(tmp_path.iterdir())


def test_a_failed_save_leaves_the_old_file(tmp_path, monkeypatch):
    def no_room(_):
        raise OSError(28, "No space left on device")

    (tmp_path / "state").write_bytes(b"old")
    monkeypatch.setattr(os, "fsync", no_room)
    with pytest.raises(ff.InputError, match="No space left"):
        ff.Accumulator.load(VERSION_1).save(tmp_path / "state")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"]
