"""Measure how often `ff.diagnose` finds what is not there, and how often it finds what is.

python benchmarks/diagnosis.py              both tables of results/diagnosis.md, in about three minutes
python benchmarks/diagnosis.py --runs 50 --seed 7
"""

import argparse
from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np
from scipy.special import expit, ndtri, softmax

import fourfold as ff

# A finding is the planted segment if they share this much of the rows that either has.
SAME_SEGMENT = 0.5
# Each takes 7% of the rows.
PLANTED = {
    "category and range": lambda x: (x["region"] == "north") & (x["age"] >= 65),
    "two ranges": lambda x: (x["income"] < 29_000) & (x["noise 0"] > 0.675),
    "one category": lambda x: x["device"] == 4,
    "middle range and missing": lambda x: np.isnan(x["lab"]) & (abs(x["noise 1"]) < 0.454),
}


@dataclass
class Setting:
    """A population. `weak` is the AUC in the planted segment, against 0.90 elsewhere."""

    name: str
    planted: Callable = PLANTED["category and range"]
    weak: float = 0.66
    rows: int = 12_000
    columns: int = 20
    prevalence: float = 0.3
    options: dict = field(default_factory=dict)
    shuffled: bool = False
    classes: int = 2
    cluster_size: int = 1
    weighted: bool = False
    baseline: bool = False
    # The segment has three times the odds of being positive, and the model knows it or not.
    riskier: str | None = None
    # The model is a logistic regression on five of the columns.
    fitted: bool = False


def draw_columns(random, rows, count):
    columns = {
        "region": random.choice(["north", "south", "east", "west", "centre"], rows),
        "age": random.integers(26, 86, rows),
        "income": random.lognormal(10.625, 0.6, rows).round(),
        "device": np.minimum(random.integers(0, 100, rows) // 7, 12),
        "lab": np.where(random.random(rows) < 0.2, np.nan, random.gamma(2, size=rows)),
        "day": np.datetime64("2024-01-01") + random.integers(0, 700, rows),
    }
    return columns | {f"noise {at}": random.normal(size=rows) for at in range(count - len(columns))}


def draw(setting, random):
    """The arguments of one call, and a mask of the planted segment."""
    rows, size = setting.rows, setting.cluster_size
    cluster = np.arange(rows) // size
    columns = draw_columns(random, rows // size, setting.columns)
    planted = setting.planted(columns)[cluster]
    order = random.permutation(rows // size)[cluster] if setting.shuffled else cluster
    columns = {name: values[order] for name, values in columns.items()}
    usual = ndtri(0.9) * 2**0.5
    apart = np.where(planted, ndtri(setting.weak) * 2**0.5, usual)
    if size > 1:  # some clusters are harder than others
        apart = apart + random.normal(0, 0.7, rows // size)[cluster]
    call = {"features": columns, "cluster": cluster if size > 1 else None, **setting.options}
    if setting.weighted:
        call["sample_weight"] = random.lognormal(0, 0.7, rows)
    if setting.classes > 2:
        truth = random.integers(0, setting.classes, rows)
        logits = random.normal(size=(rows, setting.classes)) + apart[:, None] * np.eye(setting.classes)[truth]
        return call | {"y_true": truth, "y_proba": softmax(usual * logits, axis=1)}, planted
    prior = np.log(setting.prevalence / (1 - setting.prevalence))
    risk = prior + np.log(3) * planted * bool(setting.riskier)
    if setting.fitted:
        risk = prior = prior + 0.4 * sum(columns[f"noise {at}"] for at in range(2, 7))
    truth = random.random(rows) < expit(risk)
    noise, known = random.normal(size=rows), risk if setting.riskier == "known" else prior
    call |= {"y_true": truth, "y_score": expit(usual * (noise + apart * (truth - 0.5)) + known)}
    if setting.baseline:
        other = 0.8 * noise + 0.6 * random.normal(size=rows)
        call["baseline"] = expit(usual * (other + usual * (truth - 0.5)) + known)
    return call, planted


def rows_of(segment, columns):
    meets = True
    for name, held in segment.conditions.items():
        values = columns[name]
        if isinstance(held, ff.Range):
            low, high = (np.datetime64(end) if isinstance(end, str) else end for end in held)
            meets = meets & (low == -np.inf or values >= low) & (high == np.inf or values <= high)
        else:
            meets = meets & (values != values if held is None else values.astype(type(held)) == held)
    return meets


def is_planted(segment, columns, planted):
    found = rows_of(segment, columns)
    return (found & planted).sum() >= SAME_SEGMENT * (found | planted).sum()


NOTHING_THERE = [
    Setting("AUC", shuffled=True),
    Setting("accuracy", shuffled=True, options={"metrics": "accuracy"}),
    Setting("F1, 600 rows", shuffled=True, rows=600, options={"metrics": "f1"}),
    Setting("log loss, 3% positive", shuffled=True, prevalence=0.03, options={"metrics": "log_loss"}),
    Setting("AUC, weights", shuffled=True, weighted=True),
    Setting("accuracy, 120 clusters", shuffled=True, cluster_size=100, options={"metrics": "accuracy"}),
    Setting("macro F1, 8 classes, 2,000 rows", shuffled=True, rows=2000, classes=8, options={"metrics": "f1"}),
    Setting("AUC against a better baseline", shuffled=True, baseline=True),
    Setting(
        "accuracy, not shuffled: only prevalence differs", weak=0.9, riskier="unknown", options={"metrics": "accuracy"}
    ),
    Setting("log loss, likewise, and the model knows it", weak=0.9, riskier="known", options={"metrics": "log_loss"}),
]
SOMETHING_THERE = [
    *(Setting(name, planted) for name, planted in PLANTED.items()),
    Setting("10% positive", prevalence=0.1),
    Setting("5% positive", prevalence=0.05),
    Setting("the model uses five of the columns", fitted=True),
    Setting("by accuracy", options={"metrics": "accuracy"}),
    Setting("weights", weighted=True),
    Setting("1,200 clusters", cluster_size=10),
    Setting("4 classes", classes=4),
    Setting("against a baseline", baseline=True),
]


def just_detectable(seed):
    """Settings whose segment is as weak as a search without findings says that it could have missed."""
    sound = Setting("", weak=0.9)
    ((found, *_),) = runs_of(sound, 1, seed)
    for share, gap in found.detectable:
        cut = ndtri(1 - 2 * share)
        name = f"{share:.0%} of the rows, at the detectable gap of {-gap:.3f}"
        yield replace(
            sound, name=name, weak=0.9 + gap, planted=lambda x, cut=cut: (x["age"] > 55) & (x["noise 0"] > cut)
        )


def runs_of(setting, runs, seed):
    random = np.random.default_rng([seed, *setting.name.encode()])
    for _ in range(runs):
        call, planted = draw(setting, random)
        yield ff.diagnose(**call), call["features"], planted


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--runs", type=int, default=80, help="samples with a segment; three times as many without")
    parser.add_argument("--seed", type=int, default=2024)
    options = parser.parse_args()
    print("| Nothing is weak | Finds something |\n|---|--:|")
    for setting in NOTHING_THERE:
        rate = np.mean([bool(found.segments) for found, *_ in runs_of(setting, 3 * options.runs, options.seed)])
        print(f"| {setting.name} | {rate:.1%} |", flush=True)
    print("\n| A segment is weak | It comes first | Finds something | Finds several |\n|---|--:|--:|--:|")
    for setting in (*SOMETHING_THERE, *just_detectable(options.seed)):
        outcomes = [
            (
                any(is_planted(each, *drawn) for each in found.segments[:1]),
                bool(found.segments),
                len(found.segments) > 1,
            )
            for found, *drawn in runs_of(setting, options.runs, options.seed)
        ]
        print(f"| {setting.name} |", *(f"{rate:.0%} |" for rate in np.mean(outcomes, axis=0)), flush=True)


if __name__ == "__main__":
    main()
