"""How often the true best model is among the contenders, how many are kept, and whether the winner's margin holds.

python benchmarks/contenders.py [--samples 400] [--seed 2027]

Scores are binormal, so each model's true AUC and accuracy are known. Holm's column keeps a model unless one of its
one-sided paired tests against the others is significant after Holm's correction.
"""

import argparse
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

import fourfold as ff


class Setting(NamedTuple):
    """The last model is the best. The others' separation of the classes falls evenly, by up to `spread`."""

    models: int
    rows: int
    separation: float
    spread: float
    families: int = 1
    metric: str = "roc_auc"
    cluster_size: int = 1


SETTINGS = [
    Setting(3, 100, 1.2, 0.0),
    Setting(3, 500, 1.2, 0.3),
    Setting(6, 200, 3.0, 0.0),
    Setting(6, 600, 1.2, 0.0, cluster_size=15),
    Setting(10, 300, 1.5, 0.0, metric="accuracy"),
    Setting(10, 1000, 1.5, 0.3, metric="accuracy"),
    Setting(21, 500, 1.2, 0.0),
    Setting(21, 1000, 1.2, 0.3),
    Setting(21, 1000, 1.2, 0.3, families=3),
]


def draw(setting, random):
    """The truth, each model's scores and true value, and the clusters. A family's models are near copies."""
    models, rows, separation, spread, families, metric, size = setting
    truth, cluster = random.random(rows) < 0.3, np.arange(rows) // size
    shifts = separation - spread * np.linspace(1, 0, models)
    own = 0.6 * random.normal(size=(models, rows))
    if families > 1:
        own = 0.99 * own[np.arange(models) * families // models] + 0.6 * 0.141 * random.normal(size=(models, rows))
    if size > 1:
        own = (own + 0.6 * random.normal(size=(models, rows))[:, cluster]) / 2**0.5
    scores = shifts[:, None] * (truth - 0.5) + 0.8 * random.normal(size=rows) + own
    true = [NormalDist().cdf(shift / (2**0.5 if metric == "roc_auc" else 2)) for shift in shifts]
    return truth, {str(at): each for at, each in enumerate(scores)}, true, cluster if size > 1 else None


def kept_by_holm(joint):
    count = len(joint.values)
    with np.errstate(all="ignore"):
        strict = NormalDist().inv_cdf(1 - 0.05 / (count - 1))
        return sum(not np.any(joint.difference(np.arange(count), at).limits(strict)[0] > 0) for at in range(count))


def measure(setting, samples, random):
    outcomes = []
    for _ in range(samples):
        truth, scores, true, cluster = draw(setting, random)
        threshold = None if setting.metric == "roc_auc" else 0
        result = ff.compare(truth, y_score=scores, metrics=setting.metric, cluster=cluster, threshold=threshold)
        winner = next(name for name in result.ranking if name != "0")
        margin = result.difference(setting.metric, winner)
        holds = margin.low <= true[int(winner)] - true[0] <= margin.high
        kept = str(setting.models - 1) in result.contenders, len(result.contenders)
        outcomes.append((*kept, kept_by_holm(result.joint[setting.metric]), holds))
    return np.mean(outcomes, 0)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--samples", type=int, default=400)
    parser.add_argument("--seed", type=int, default=2027)
    options = parser.parse_args()
    print("| Setting | Best is kept | Contenders | By Holm | Winner's margin holds |\n|---|--:|--:|--:|--:|")
    for index, setting in enumerate(SETTINGS):
        best, ours, holm, holds = measure(setting, options.samples, np.random.default_rng([options.seed, index]))
        print(f"| {setting} | {best:.1%} | {ours:.2f} | {holm:.2f} | {holds:.1%} |", flush=True)
