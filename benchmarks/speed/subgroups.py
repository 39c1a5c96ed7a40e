"""`diagnose`, search and confirmation together, beside pysubgroup's search alone.

pysubgroup asks for NumPy 1 and runs on 2, so install statsmodels, and then it with pip's --no-deps.
"""

import sys
from functools import partial
from importlib.util import find_spec

import numpy as np
import pandas as pd
from scipy.special import expit
from timing import Case, Process

import fourfold as ff

COLUMNS = 30
_PEER_SCRIPT = """
import sys, pandas, pysubgroup as ps
data = pandas.read_csv(sys.argv[1])
data["wrong"] = (data.pop("p") >= 0.5) != data.pop("y")
space = ps.create_selectors(data, ignore=["wrong"])
task = ps.SubgroupDiscoveryTask(data, ps.BinaryTarget("wrong", True), space, depth=2, qf=ps.StandardQF(0.5))
print(ps.DFS().execute(task).results[0][0])
"""


def frame_with_a_weak_segment(rows):
    random = np.random.default_rng(5)
    columns = {"site": random.integers(1, 5, rows), "age": random.integers(18, 92, rows)}
    columns |= {f"x{at}": random.normal(size=rows) for at in range(COLUMNS - 2)}
    truth, weak = random.random(rows) < 0.3, (columns["site"] == 3) & (columns["age"] >= 71)
    scores = expit(random.normal(np.where(weak, 0.58, 1.81) * (truth - 0.5)))
    return pd.DataFrame(columns | {"y": truth, "p": scores}, copy=False)


def _searches(frame):
    """pysubgroup's algorithms, looking for errors among pairs of its default five bins."""
    import pysubgroup

    data = frame.drop(columns=["y", "p"]).assign(wrong=(frame.p >= 0.5) != frame.y)

    def search(algorithm):
        space = pysubgroup.create_selectors(data, ignore=["wrong"])
        target, quality = pysubgroup.BinaryTarget("wrong", True), pysubgroup.StandardQF(0.5)
        return algorithm().execute(pysubgroup.SubgroupDiscoveryTask(data, target, space, depth=2, qf=quality))

    return {f"pysubgroup {each.__name__}": partial(search, each) for each in (pysubgroup.DFS, pysubgroup.BeamSearch)}


def subgroup_cases(folder):
    if not find_spec("pysubgroup"):
        print("pysubgroup is not installed, so diagnose is not timed.", file=sys.stderr)
        return
    frame = frame_with_a_weak_segment(50_000)
    for metric, target in (("accuracy", 5), ("roc_auc", 1)):
        ours = partial(ff.diagnose, "y", y_score="p", data=frame, metrics=metric)
        yield Case(f"`diagnose` by {metric}, {COLUMNS} columns", len(frame), ours, _searches(frame), target, None)
    frame.to_csv(path := f"{folder}/subgroups.csv", index=False)
    ours, script = (
        Process("-m", "fourfold", "diagnose", path, "--score", "p", read=str),
        Process("-c", _PEER_SCRIPT, path, read=str),
    )
    yield Case("`fourfold diagnose`, csv", len(frame), ours, {"pandas and pysubgroup": script}, 1, None)
    # Time is linear in the rows: ten times as many may take at most twelve times as long.
    small, large = (partial(ff.diagnose, "y", y_score="p", data=frame_with_a_weak_segment(10**each)) for each in (6, 7))
    yield Case(f"`diagnose` by roc_auc, {COLUMNS} columns", 10**7, large, {"a tenth of the rows": small}, 1 / 12, None)
