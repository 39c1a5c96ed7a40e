"""State files of version 2 stay readable, and are written only where version 1 would be misread."""

import json
from pathlib import Path

import numpy as np
import pytest
from scipy.sparse import csr_array

import fourfold as ff

HERE = Path(__file__).parent
ROW = np.arange(24).reshape(3, 2, 4)


def test_masks_and_logits(assert_same):
    masks, logits = np.where(ROW == 5, 255, ROW % 3), np.stack([ROW * k % 5 for k in (1, 2, 3)], 1) / 2
    report = ff.Accumulator.load(HERE / "version2.ffstate").report()
    assert_same(report, ff.evaluate(masks, y_logits=logits, ignore=255, background=0))
    assert (report.source.ignored, report.design) == (1, ff.evaluate(masks, masks, ignore=255).design)


def test_sparse_labels(assert_same):
    report = ff.Accumulator.load(HERE / "version2-sparse.ffstate").report()
    assert_same(report, ff.evaluate(ROW[:, 0] % 3 == 0, ROW[:, 0] % 2 == 0))


@pytest.mark.parametrize(
    ("options", "rows", "version"),
    [
        ({"threshold": 0.3}, {"y_true": [0, 1], "y_score": [0.1, 0.7], "cluster": [1, 2]}, 1),
        ({}, {"y_true": [0, 1], "y_logits": [0.1, 0.7]}, 2),
        ({"ignore": 9}, {"y_true": [0, 1], "y_pred": [0, 1]}, 2),
        ({}, {"y_true": ROW % 3, "y_pred": ROW % 2}, 2),
        ({}, {"y_true": csr_array(np.eye(3)), "y_pred": np.eye(3)}, 2),
    ],
)
def test_the_version_is_the_lowest_that_holds_the_state(options, rows, version, tmp_path):
    total = ff.Accumulator(**options)
    total.update(**rows)
    total.save(tmp_path / "a.ffstate")
    with np.load(tmp_path / "a.ffstate") as archive:
        assert json.loads(archive["fourfold-state.json"])["version"] == version
