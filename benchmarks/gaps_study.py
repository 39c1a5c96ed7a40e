"""Simulate how often gaps between segments, and differences between reports, mislead.

Usage: python benchmarks/gaps_study.py [SAMPLES [SEED]]
"""

import sys
from dataclasses import dataclass

import numpy as np

import fourfold as ff


@dataclass(frozen=True)
class Population:
    """Binormal scores in segments of unequal size. `shifts` lower the positives' scores in the first few segments.

    Clusters shift their rows' scores and chances of being positive. They lie "within" segments or "across" them, or
    are "opposed": across them, with a shift that changes its sign from one segment to the next.
    """

    rows: int
    segments: int = 1
    prevalence: float = 0.3
    separation: float = 1.5
    shifts: tuple[float, ...] = ()
    weighted: bool = False
    clusters: int = 0
    layout: str = ""
    metrics: tuple[str, ...] | None = None

    def draw(self, rng, times=1):
        rows, clusters = self.rows * times, max(self.clusters, 1) * times
        shares = np.linspace(1, 2, self.segments)
        cluster = rng.integers(clusters, size=rows)
        segment = rng.choice(self.segments, rows, p=shares / shares.sum())
        if self.layout == "within":
            segment = cluster % self.segments
        sign = (-1) ** segment if self.layout == "opposed" else 1
        effect, risk = sign * rng.normal(0, 0.5 * bool(self.clusters), (2, clusters))[:, cluster]
        truth = rng.random(rows) < self.prevalence * (1 + np.tanh(risk) / 2)
        separation = self.separation - np.pad(self.shifts, (0, self.segments - len(self.shifts)))[segment]
        logit = self.separation * (rng.normal(separation * truth + effect) - self.separation / 2)
        return {
            "y_true": truth,
            "y_score": 1 / (1 + np.exp(-logit) * (1 / self.prevalence - 1)),
            "by": segment if self.segments > 1 else None,
            "sample_weight": rng.lognormal(0, 0.8, rows) if self.weighted else None,
            "cluster": cluster if self.clusters else None,
            "metrics": self.metrics,
        }


EQUAL = {
    "2 segments, recall alone": Population(1000, 2, metrics=("recall",)),
    "5 segments, flag rate alone": Population(5000, 5, metrics=("flag_rate",)),
    "4 segments": Population(2000, 4),
    "12 segments, 8% positive": Population(3000, 12, 0.08, 2.5),
    "300 segments of 50 rows, FPR and AUC": Population(15_000, 300, 0.2, 2.5, metrics=("fpr", "roc_auc")),
    "4 segments, weights": Population(2000, 4, weighted=True),
    "40 segments, weights, flag rate alone": Population(4000, 40, weighted=True, metrics=("flag_rate",)),
    "3 segments of 8 clusters each": Population(1500, 3, clusters=24, layout="within"),
    "3 segments, 40 clusters across them": Population(1500, 3, clusters=40, layout="across"),
    "2 segments, 60 opposed clusters": Population(3000, 2, clusters=60, layout="opposed"),
}
SEVEN = ("roc_auc", "average_precision", "recall", "precision", "f1", "mcc", "brier")
CHANGES = {
    "150 and 400 rows": (Population(150, metrics=SEVEN), Population(400, separation=1.1, metrics=SEVEN)),
    "AUC 0.98, 10% positive": (Population(500, 1, 0.1, 3, metrics=SEVEN), Population(2000, 1, 0.1, 2.6, metrics=SEVEN)),
    "weights": (Population(600, weighted=True, metrics=SEVEN), Population(600, 1, 0.15, weighted=True, metrics=SEVEN)),
    "25 clusters": (
        Population(750, clusters=25, metrics=SEVEN),
        Population(750, 1, 0.3, 1, clusters=25, metrics=SEVEN),
    ),
}


def any_false_gap(population, rng):
    report = ff.evaluate(**population.draw(rng))
    return any(note.code in ("segment_gap", "segment_differs") for note in report.notes)


def one_broken(population, rng):
    """Whether the broken segment is found, and whether any other is called better."""
    report = ff.evaluate(**population.draw(rng))
    found = report.gap("roc_auc", 0).verdict == "worse"
    return found, any(group.differs == "better" for group in report.groups)


def spread_covers(population, truth, rng):
    gate = ff.check(**population.draw(rng), max_gap={"recall": 0.5}, min_ratio={"flag_rate": 0.5})
    return [each.estimate.low <= true <= each.estimate.high for each, true in zip(gate.conditions, truth, strict=True)]


def change_covers(populations, truth, rng):
    result = ff.compare_reports(*(ff.evaluate(**each.draw(rng)) for each in populations))
    return [each.low <= true <= each.high for each, true in zip(result.differences, truth, strict=True)]


def true_report(population, rng):
    columns = population.draw(rng, 1_000_000 // population.rows) | {"cluster": None, "sample_weight": None}
    return ff.evaluate(**columns, interval="none")


def main(samples=400, seed=2027):
    rng = np.random.default_rng(seed)

    def share(trial, *arguments):
        means = np.mean([trial(*arguments, rng) for _ in range(samples)], 0)
        return ", ".join(f"{each:.1%}" for each in np.ravel(means))

    print("Equal segments: any false gap")
    for name, population in EQUAL.items():
        print(f"  {name}: {share(any_false_gap, population)}", flush=True)
    print("One broken segment of 6: it is found; another is called better")
    print(f"  {share(one_broken, Population(6000, 6, shifts=(0.8,), metrics=('roc_auc',)))}")
    print("Coverage of the largest gap in recall; of the least ratio of flag rates")
    for name, shifts in {"4 equal segments": (), "4 unequal segments": (0.6, 0.3)}.items():
        population = Population(1200, 4, shifts=shifts, metrics=("recall", "flag_rate"))
        groups = true_report(population, rng).groups
        recalls, rates = ([group[metric].value for group in groups] for metric in population.metrics)
        truth = (np.ptp(recalls), min(rates) / max(rates)) if shifts else (0, 1)
        print(f"  {name}: {share(spread_covers, population, truth)}", flush=True)
    print(f"Coverage of the change between two reports: {', '.join(SEVEN)}")
    for name, populations in CHANGES.items():
        old, new = (true_report(each, rng) for each in populations)
        print(f"  {name}: {share(change_covers, populations, [new[each] - old[each] for each in SEVEN])}", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
