"""How often the intervals of the calibration metrics cover, and what a perfect model's calibration error reads.

python benchmarks/calibration_coverage.py [SAMPLES [SEED]]
"""

import sys
from typing import NamedTuple

import numpy as np

import fourfold as ff

METRICS = ["calibration_slope", "calibration_in_the_large", "oe_ratio", "scaled_brier", "ici", "ece", "net_benefit@0.2"]


class Setting(NamedTuple):
    """True logits are normal. The model's are `shift` + `boldness` times those, without any cluster's own part."""

    name: str
    rows: int
    mean: float = -1.0
    spread: float = 1.3
    shift: float = 0.0
    boldness: float = 1.0
    cluster_size: int = 1
    weighted: bool = False

    def draw(self, random, rows):
        logit, extra = random.normal(self.mean, self.spread, rows), {}
        cluster = np.arange(rows) // self.cluster_size
        shared = random.normal(0, 0.7, cluster[-1] + 1)[cluster] * (self.cluster_size > 1)
        truth = random.logistic(size=rows) < logit + shared
        if self.cluster_size > 1:
            extra["cluster"] = cluster
        if self.weighted:
            extra["sample_weight"] = random.lognormal(0, 0.7, rows)
        models = {"old": logit + random.normal(0, 0.5, rows), "new": self.shift + self.boldness * logit}
        return truth, {name: 1 / (1 + np.exp(-own)) for name, own in models.items()}, extra


SETTINGS = [
    Setting("calibrated", 100),
    Setting("calibrated", 500),
    Setting("calibrated", 5000),
    Setting("overconfident", 100, boldness=1.6),
    Setting("overconfident", 1000, boldness=1.6),
    Setting("a little high", 500, shift=0.25),
    Setting("rare, too high", 1000, mean=-4, shift=0.5),
    Setting("nearly separable", 300, mean=0, spread=6, boldness=0.7),
    Setting("weights", 500, boldness=1.3, weighted=True),
    Setting("30 clusters", 900, cluster_size=30),
]


def main(samples=400, seed=0):
    print("| Setting | Rows |", " | ".join(METRICS), "| ece: mean; true |")
    print("|---" * (len(METRICS) + 3) + "|")
    for setting in SETTINGS:
        random = np.random.default_rng(seed)
        truth, models, _ = setting.draw(random, 600_000)
        true = ff.compare(truth, y_score=models, metrics=METRICS, interval="none")
        covered, errors = [], []
        for _ in range(samples):
            truth, models, extra = setting.draw(random, setting.rows)
            found = ff.compare(truth, y_score=models, metrics=METRICS, **extra)
            pairs = [
                [
                    (found.reports["new"][name], true.reports["new"][name]),
                    (found.difference(name), true.difference(name)),
                ]
                for name in METRICS
            ]
            covered.append([[own.low <= real.value <= own.high for own, real in each] for each in pairs])
            errors.append(found.reports["new"]["ece"].value)
        cells = [f"{alone:.0%}; {paired:.0%}" for alone, paired in np.mean(covered, 0)]
        error = f"{np.mean(errors):.3f}; {true.reports['new']['ece'].value:.3f}"
        print(f"| {setting.name} | {setting.rows:,} |", " | ".join([*cells, error]), "|", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
