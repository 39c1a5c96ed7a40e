"""Logits, tokens and masks, beside torchmetrics."""

from functools import partial

import torch
from timing import Case
from torchmetrics import classification
from torchmetrics.functional.classification import multiclass_auroc, multiclass_f1_score

import fourfold as ff
from fourfold.torch import Metric


def tensor_cases():
    torch.manual_seed(0)
    logits, masks = torch.randn(8, 21, 512, 512), torch.randint(21, (8, 512, 512))
    masks[torch.rand(masks.shape) < 0.05] = 255

    def once(make):
        metric = make()
        metric.update(logits, masks)
        return metric.compute()

    def accumulated():
        total = ff.Accumulator(keep="labels", ignore=255)
        total.update(masks, y_logits=logits)
        return total.report(metrics="iou", interval="none")["iou"].value

    peer = {"torchmetrics": partial(once, partial(classification.MulticlassJaccardIndex, 21, ignore_index=255))}
    ours = partial(once, partial(Metric, "iou", keep="labels", ignore=255))
    yield Case("`Accumulator`, mIoU of logits (8, 21, 512, 512)", masks.numel(), accumulated, peer, 5, 1e-6)
    yield Case("`fourfold.torch.Metric`, mIoU of logits", masks.numel(), ours, peer, 5, 1e-6)

    scores, tags = torch.randn(2000, 128, 9), torch.randint(9, (2000, 128))
    tags[:, 100:] = -100
    for name, function, theirs in (
        ("f1", partial(ff.f1, average="macro"), multiclass_f1_score),
        ("roc_auc", ff.roc_auc, multiclass_auroc),
    ):
        peer = {"torchmetrics": partial(theirs, scores.movedim(-1, 1), tags, 9, ignore_index=-100)}
        ours = partial(function, tags, y_logits=scores, ignore=-100)
        yield Case(f"`{name}`, logits of tokens", tags.numel(), ours, peer, 1, 1e-5)
