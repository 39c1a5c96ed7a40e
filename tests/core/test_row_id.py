"""Row ids are accepted wherever rows are, and change no result."""

import numpy as np
import pandas as pd
import pytest

import fourfold as ff

ROWS = 20_000
RANDOM = np.random.default_rng(0)
FRAME = pd.DataFrame(
    {"y": RANDOM.integers(0, 2, ROWS), "a": RANDOM.integers(0, 2, ROWS), "b": RANDOM.integers(0, 2, ROWS)}
).assign(case=[None, *(f"case {at}" for at in range(1, ROWS))])


@pytest.mark.parametrize("missing", [None, "drop"])
def test_an_id_changes_no_figure_and_may_be_missing(missing, tmp_path):
    FRAME.to_csv(path := tmp_path / "rows.csv", index=False)
    expected = ff.evaluate("y", "a", data=FRAME).to_dict()["metrics"]
    for data in (FRAME, path):
        assert ff.evaluate("y", "a", data=data, row_id="case", missing=missing).to_dict()["metrics"] == expected
    assert ff.compare("y", ["a", "b"], data=FRAME, row_id="case").rows == ROWS
    assert ff.check("y", "a", data=FRAME, row_id="case", min={"accuracy": 0.4}).passed


def test_an_accumulator_still_pools_its_rows():
    total = ff.Accumulator()
    total.update("y", "a", data=FRAME, row_id="case")
    total.update(FRAME.y.to_numpy(), FRAME.a.to_numpy(), row_id=np.arange(ROWS))
    assert (len(total), total.nbytes < 100) == (2 * ROWS, True)


def test_ids_must_be_as_many_as_the_rows():
    with pytest.raises(ff.InputError, match="row_id has 1"):
        ff.evaluate([0, 1], [0, 1], row_id=[7])
