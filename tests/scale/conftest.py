import numpy as np
import polars as pl
import pytest

from fourfold.scale.memory import Budget

ROWS = 6000


@pytest.fixture(scope="session")
def frame():
    random = np.random.default_rng(8)
    truth, animal = random.random(ROWS) < 0.3, random.integers(3, size=ROWS)

    def probabilities(prefix):
        odds = np.exp(random.normal(size=(ROWS, 3)) + np.eye(3)[animal])
        return {f"{prefix}_{name}": odds[:, k] / odds.sum(1) for k, name in enumerate(("cat", "dog", "eel"))}

    # The models' curves cross: one spreads its positives more.
    old, new = (truth + random.normal(size=ROWS) * (1 + spread * truth) for spread in (0, 0.8))
    many = random.integers(300, size=ROWS)
    return pl.DataFrame(
        {
            "id": np.arange(ROWS),
            "y": truth.astype(np.int8),
            "old": 1 / (1 + np.exp(-old)),
            "new": 1 / (1 + np.exp(-new)),
            "logit": old.astype(np.float32),
            "grade": np.rint(2 * old).astype(int),
            "spiked": np.where(random.random(ROWS) < 0.8, random.choice([0.0, -0.0], ROWS), new),
            "constant": np.full(ROWS, 0.25),
            "w": random.exponential(size=ROWS) * (random.random(ROWS) < 0.95),
            "n": random.integers(0, 5, ROWS),
            "even": np.full(ROWS, 2.5),
            "even_by_part": 1.0 + np.arange(ROWS) // 1000,
            "site": random.choice(["north", "south", "east", "west", "isle"], ROWS, p=[0.6, 0.3, 0.05, 0.048, 0.002]),
            "shop": random.integers(2, size=ROWS),
            "animal": np.array(["cat", "dog", "eel"])[animal],
            "many": many,
            "guess": np.where(random.random(ROWS) < 0.7, many, random.integers(320, size=ROWS)),
            "other_guess": np.where(random.random(ROWS) < 0.6, many, 0),
            **probabilities("p"),
            **probabilities("q"),
        }
    )


@pytest.fixture(scope="session")
def parquet(frame, tmp_path_factory):
    path = tmp_path_factory.mktemp("scale") / "rows.parquet"
    frame.write_parquet(path)
    return path


@pytest.fixture
def shrink(monkeypatch):
    """Call it, and from then on no rows fit in memory."""

    def shrink(part_rows=1000):
        monkeypatch.setattr(Budget, "rows", lambda *_: 0)
        monkeypatch.setattr(Budget, "parts", lambda *_: (part_rows, 2))

    return shrink


@pytest.fixture(scope="session")
def assert_same():
    """Of two results as dicts: whole numbers and text identical, and other numbers equal but for rounding."""

    def assert_same(found, expected, path=""):
        if isinstance(expected, dict):
            assert list(found) == list(expected), path
            for key in expected:
                assert_same(found[key], expected[key], f"{path}/{key}")
        elif isinstance(expected, list):
            assert len(found) == len(expected), path
            for index, pair in enumerate(zip(found, expected, strict=True)):
                assert_same(*pair, f"{path}/{index}")
        elif isinstance(expected, float):
            # Intervals take numerical gradients, and p-values are found by a search: both magnify rounding.
            tolerance = 1e-10 if path.endswith("value") and not path.endswith("p_value") else 1e-5
            assert abs(found - expected) <= 1e-12 + tolerance * abs(expected), (path, found, expected)
        else:
            assert found == expected, path

    return assert_same
