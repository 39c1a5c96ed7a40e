"""One job, called through each interface: a plain function, a report, an accumulator or the command line."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
import scripts
import torch
from samples import FOLDER
from timing import Process

import fourfold as ff
from fourfold.columns import BY_KEYWORD
from fourfold.torch import Metric


@dataclass
class Job:
    """A metric of some `columns`, of which the truth is first and the outputs second.

    `script` is a function of scripts.py, which joins the `peers` and is the command's peer. `stateful` makes a metric
    of torchmetrics, which is the peer where rows come in batches; without it, the peers get all rows at once. `read`
    finds the peers' number in a report, and `gate` is the condition for `check`.
    """

    metric: str
    columns: dict
    options: dict = field(default_factory=dict)
    peers: Mapping[str, Callable] = field(default_factory=dict)
    script: Callable | None = None
    stateful: Callable | None = None
    read: Callable | None = None
    gate: dict | None = None
    tolerance: float | None = 1e-5

    def __post_init__(self):
        self.truth, self.outputs, *_ = self.columns.values()
        self.keyword = list(self.columns)[1]
        self.read = self.read or (lambda report: report[self.metric].value)
        self.gate = self.gate or {"min": {self.metric: 0.01}}
        if self.script:
            self.frame = pl.DataFrame(self.columns)
            self.peers = {**self.peers, "Polars script": partial(self.script, self.frame)}


def function(job):
    name, average = re.fullmatch("(.*?)(?:_(macro|micro))?", job.metric).groups("auto")
    return partial(getattr(ff, name), **job.columns, **job.options, average=average), job.peers


def evaluate(job):
    return lambda: job.read(ff.evaluate(**job.columns, **job.options, metrics=job.metric)), job.peers


def check(job):
    return lambda: job.read(ff.check(**job.columns, **job.options, **job.gate).report), job.peers


def compare(job):
    """The second model has the first's outputs, with a tenth of them moved to other rows. The peers run twice."""
    outputs, moved = job.outputs, -(-len(job.outputs) // 10)
    join = {list: lambda parts: parts[0] + parts[1], torch.Tensor: torch.cat, pl.Series: pl.concat}
    rival = join.get(type(outputs), np.concatenate)([outputs[-moved:], outputs[moved:]])
    columns = job.columns | {job.keyword: {"old": outputs, "new": rival}}
    twice = {name: lambda peer=peer: [peer(), peer()][0] for name, peer in job.peers.items()}
    return lambda: job.read(ff.compare(**columns, **job.options, metrics=job.metric).reports["old"]), twice


def _batches(job):
    """Up to 200 batches, of at least 1,024 rows."""
    items, rows = len(job.truth), job.truth.numel() if torch.is_tensor(job.truth) else len(job.truth)
    step = max(1024 * items // rows, items // 200, 1)
    return [{name: each[at : at + step] for name, each in job.columns.items()} for at in range(0, items, step)]


def _in_batches(make, batches):
    metric = make()
    for truth, outputs in (batch.values() for batch in batches):
        metric.update(outputs, truth)
    return metric.compute()


def accumulator(job, batches=None, **options):
    batches = batches or _batches(job)

    def ours():
        total = ff.Accumulator(**job.options, **options, metrics=job.metric)
        for batch in batches:
            total.update(**batch)
        return job.read(total.report())

    return ours, {"torchmetrics": partial(_in_batches, job.stateful, batches)} if job.stateful else job.peers


def torch_metric(job, batches=None, **options):
    batches, ours = batches or _batches(job), partial(Metric, job.metric, **job.options, **options)
    return partial(_in_batches, ours, batches), {"torchmetrics": partial(_in_batches, job.stateful, batches)}


def command(job, name="report"):
    path = Path(FOLDER.name, "job.parquet")
    job.frame.write_parquet(path)
    words = [word for keyword in job.columns for word in (BY_KEYWORD[keyword].flag, keyword)]
    options = job.options | (job.gate if name == "check" else {"metric": job.metric})
    for keyword, value in options.items():
        values = [f"{old}={new}" for old, new in value.items()] if isinstance(value, dict) else [value]
        words += [f"--{keyword.replace('_', '-')}", *(each for each in values if each is not True)]
    saved = path.with_suffix(".json")
    settled = ["--inconclusive", "pass"] * (name == "check")

    def read(text):
        saved.write_text(text)
        return job.read(getattr(result := ff.load(saved), "report", result))

    ours = Process("-m", "fourfold", name, path, *words, *settled, "--json", read=read)
    return ours, {"Polars script": Process(scripts.__file__, job.script.__name__, path)}


# By the letters that features.py uses.
INTERFACES = {
    "f": ("function", function),
    "e": ("`evaluate`", evaluate),
    "c": ("`compare`", compare),
    "k": ("`check`", check),
    "a": ("`Accumulator`", accumulator),
    "l": ('`Accumulator(keep="labels")`', partial(accumulator, keep="labels")),
    "t": ("`torch.Metric`", torch_metric),
    "T": ('`torch.Metric(keep="labels")`', partial(torch_metric, keep="labels")),
    "R": ("`fourfold report`", command),
    "K": ("`fourfold check`", partial(command, name="check")),
}
