"""`fourfold.torch.Metric` beside torchmetrics' own, in one process and in two."""

import multiprocessing
import os
import sys

import numpy as np
import pytest

import fourfold as ff

torch = pytest.importorskip("torch")
torchmetrics = pytest.importorskip("torchmetrics")
Metric = pytest.importorskip("fourfold.torch").Metric

RANDOM = np.random.default_rng(3)
MASKS = torch.tensor(RANDOM.choice([0, 1, 2, 255], (5, 6, 7)))
LOGITS = torch.tensor(RANDOM.normal(size=(5, 4, 6, 7)), dtype=torch.float32)
TRUTH, SCORES = (MASKS == 1).ravel().long(), LOGITS[:, 0].ravel()


@pytest.mark.parametrize("keep", [None, "labels"])
def test_miou_and_dice_are_those_of_torchmetrics_in_one_collection(keep):
    theirs = {"task": "multiclass", "num_classes": 4, "ignore_index": 255, "average": "macro"}
    collection = torchmetrics.MetricCollection(
        {
            "their_iou": torchmetrics.JaccardIndex(**theirs),
            "their_dice": torchmetrics.F1Score(**theirs),
            "one": Metric("iou", ignore=255, keep=keep),
            "many": Metric(metrics=["dice", "accuracy"], ignore=255, keep=keep, prefix="our_"),
        }
    ).clone()
    collection.update(LOGITS, MASKS.flip(1))
    collection.reset()
    first = collection(LOGITS[:2], MASKS[:2])
    collection.update(LOGITS[2:], MASKS[2:])
    for values in (first, collection.compute()):
        assert values["one"].item() == pytest.approx(values["their_iou"].item(), abs=1e-6)
        assert values["our_dice"].item() == pytest.approx(values["their_dice"].item(), abs=1e-6)


def test_whether_floats_are_logits_is_decided_over_all_batches():
    metric = Metric(metrics=["log_loss"])
    metric.update(torch.tensor([0.25, 0.75]), torch.tensor([0, 1]))
    assert metric.compute()["log_loss"].item() == pytest.approx(-np.log(0.75))
    metric.update(torch.tensor([-3.0]), torch.tensor([0]))
    assert metric.report()["log_loss"].value == pytest.approx(np.log1p(np.exp([0.25, -0.75, -3])).mean())


def test_the_keywords_of_an_accumulator_serve_too():
    metric = Metric("roc_auc")
    metric.update(TRUTH[:99], y_logits=SCORES[:99])
    metric.update(y_true=TRUTH[99:], y_logits=SCORES[99:])
    assert metric.compute().item() == ff.roc_auc(TRUTH, SCORES)


def _in_a_process(rank, folder, answers):
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    torch.distributed.init_process_group("gloo", f"file://{folder}/store", world_size=2, rank=rank)
    images, masks, auc = (slice(2), slice(2, None))[rank], Metric(metrics="iou", ignore=255), Metric("roc_auc")
    masks.update(LOGITS.numpy()[images], MASKS.numpy()[images])
    if rank:  # the other process has no rows
        auc.update(SCORES, TRUTH)
    answers.put((masks.report().to_dict()["metrics"], auc.compute().item()))
    torch.distributed.destroy_process_group()


@pytest.mark.skipif(sys.platform != "linux", reason="forks, to spare importing PyTorch twice more")
@pytest.mark.filterwarnings("ignore:.*fork", "ignore:The ``compute`` method")
def test_two_processes_give_what_one_would(tmp_path):
    context = multiprocessing.get_context("fork")
    answers = context.Queue()
    processes = [context.Process(target=_in_a_process, args=(rank, tmp_path, answers), daemon=True) for rank in (0, 1)]
    for process in processes:
        process.start()
    found = [answers.get(timeout=60) for _ in processes]
    for process in processes:
        process.join()
    masks = ff.evaluate(MASKS, y_logits=LOGITS, ignore=255, metrics="iou").to_dict()["metrics"]
    assert found == [(masks, ff.roc_auc(TRUTH, SCORES))] * 2
