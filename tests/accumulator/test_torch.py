"""Tensors, and the loop in the documentation."""

import re
from pathlib import Path

import pytest

import fourfold as ff

torch = pytest.importorskip("torch")


def test_the_documented_loop_runs_and_learns():
    page = (Path(__file__).parents[2] / "docs" / "accumulator.md").read_text()
    (loop,) = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    torch.manual_seed(0)
    exec(loop, names := {})
    report = names["total"].report()
    assert report.rows == 500
    assert report["roc_auc"].value > 0.95


@pytest.mark.parametrize("dtype", [torch.float64, torch.float16, torch.bfloat16])
def test_reused_tensors_that_need_gradients_are_copied(dtype, assert_same):
    torch.manual_seed(0)
    truth, scores = torch.randint(0, 2, (10, 8, 1)).float(), torch.rand(10, 8, 1).to(dtype)
    total, targets, outputs = ff.Accumulator(), torch.empty(8, 1), torch.empty(8, 1, dtype=dtype, requires_grad=True)
    for step in range(10):
        with torch.no_grad():
            targets.copy_(truth[step])
            outputs.copy_(scores[step])
        total.update(targets, y_score=outputs, sample_weight=None)
    assert_same(total.report(), ff.evaluate(truth.ravel().numpy(), y_score=scores.ravel().double().numpy()))
