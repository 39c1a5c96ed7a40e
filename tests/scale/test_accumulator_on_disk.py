"""An accumulator under a memory limit reports what one without does."""

import pickle

import numpy as np
import pytest

import fourfold as ff
from fourfold.scale.memory import Budget


def filled(batches, **options):
    total = ff.Accumulator(**options)
    for batch in batches:
        total.update(**batch)
    return total


def images(frame):
    masks, scores = (frame[each].to_numpy().reshape(20, 3, 10, 10) for each in ("y", "old"))
    return [{"y_true": mask, "y_score": score} for mask, score in zip(masks, scores, strict=True)]


def partly_pooled(frame):
    tied = frame.with_columns(old=np.where(frame["id"] < 3000, frame["old"].round(1), frame["old"]))
    return [
        {"y_true": "y", "y_score": "old", "sample_weight": "w", "by": "shop", "data": each}
        for each in tied.iter_slices(700)
    ]


def small_arrays(frame):
    return [{"y_true": each["y"].to_numpy(), "y_score": each["old"].to_numpy()} for each in frame.iter_slices(50)]


@pytest.mark.parametrize("batches_of", [images, partly_pooled, small_arrays])
def test_the_report_is_that_of_memory(batches_of, frame, shrink, assert_same, tmp_path):
    batches, options = batches_of(frame), {"task": "binary", "metrics": ["auc", "ap", "f1"]}
    whole = filled(batches, **options)
    shrink()
    spilled = filled(batches[:-1], **options, memory_limit="20GB", spill_dir=tmp_path)
    spilled.report(interval="none")
    spilled.update(**batches[-1])
    assert len(spilled) == len(whole)
    for total in spilled, pickle.loads(pickle.dumps(spilled)), ff.Accumulator().merge(spilled):
        assert_same(total.report().to_dict(), whole.report().to_dict())
    assert not list(tmp_path.iterdir())


def test_rows_leave_memory_and_are_not_read_back_past_the_limit(frame, shrink, monkeypatch, tmp_path):
    shrink()
    total = filled(images(frame), task="binary", memory_limit="20GB")
    assert total.nbytes <= 1000 * 10
    monkeypatch.setattr("fourfold.accumulate.overflow.budget_within", lambda _: Budget(10**9, 10**4))
    with pytest.raises(ff.InputError, match=r"on disk, and to save.*Raise memory_limit"):
        total.save(tmp_path / "all.ffstate")
    with pytest.raises(ff.InputError, match="The bootstrap needs all the rows in one memory"):
        total.report(interval="bootstrap")


def test_a_failed_write_changes_nothing(frame, shrink, tmp_path):
    shrink()
    (folder := tmp_path / "spill").mkdir()
    batches = images(frame)
    total = filled(batches[:3], task="binary", memory_limit="20GB", spill_dir=folder)
    folder.rmdir()
    with pytest.raises(ff.InputError, match="Cannot write temporary files"):
        total.update(**batches[3])
    assert total.report(interval="none").rows == 900
