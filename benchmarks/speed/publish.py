"""Write the published figures from four runs: python benchmarks/speed/publish.py FOLDER

The folder holds headline.csv, avx2.csv, further.csv and sweep.csv. This rewrites benchmarks/results/speed.md, the
README's chart and the two tables of docs/speed.md, which it also prints.
"""

import csv
import re
import sys
from collections import defaultdict
from math import log10
from pathlib import Path

from chart import draw
from timing import HEADER, Result

ROOT = Path(__file__).parents[2]
_PAGE = """# Speed

[The manual](../../docs/speed.md) has the method, the machine and the headline targets. A ratio is how many times as
fast as the fastest peer we are, and is **bold** where it misses.

## Further targets

From `python benchmarks/speed further`. A target below 1x is a bound on our time: 0.2x allows five times the other call.

{further}

## The sweep

From `python benchmarks/speed sweep`. The aim is 1x below 1e5 rows and 2x from there up. A plain function of two vectors
also passes within 1.5 times one pass over them. The largest size is 1e7 rows, or 1e6 where marked †; a row without one
stops at 1e5. The last four columns are for a row's largest size. "Growth" is the mean factor in our time for ten times
the rows, from 1e5 up. It may pass 10 where 1e5 rows fit the processor's cache and more do not.

| Cells that miss | Why |
|---|---|
| few rows | checks and calls to NumPy have a fixed cost. scors does not check: it returns an AUC for NaN |
| reports, and commands | they add intervals, tests and curves to the peer's one number |
| text, tags and pipeline results | every value is checked and encoded |
| log loss of logits | ours is in float64, and keeps every class's log-odds |
| sums such as `net_benefit`; `load`; `plan` | the scripts do little more than read their input |

### Functions and kinds of input

Where no peer has a function, the peer's time is that of the table or curve it would start from. Up to 1e5 rows, the
peers of the commands are scripts with pandas and scikit-learn, or for `compare` with MLstatkit's paired test; most of
their time goes on imports. Segments have 50 rows each, and 1,000 at 1e7.

{basics}

### Features, through each interface

A peer gives one number. So do a function and `torch.Metric`, but the other interfaces make a report on that metric:
with its interval, with gaps where there are segments, and with curves where there are scores. A "script" is a few lines
of Polars or NumPy that check nothing. Beside `compare`, the peer runs once for each model and tests nothing.

Accumulators get up to 200 batches of at least 1,024 rows. So does torchmetrics where it has a class for the job; any
other peer gets all rows at once. Commands read Parquet. Rows are tokens or pixels where the input has those. Only
functions, `evaluate` and commands are timed beyond 1e6 rows.

{features}

### Other calls

`cross_predict` spends its time fitting, as its peer does. Saved reports have a segment for each 1,000 rows, and their
peers neither check the file nor test a difference. The study that `plan` finds has about the column's rows.

{calls}
"""


def read(name):
    with Path(sys.argv[1], f"{name}.csv").open() as file:
        return [Result.parsed(texts) for texts in list(csv.reader(file))[1:]]


def grid(results):
    """A row for each case, and a column for each size."""
    by_name = defaultdict(dict)
    for each in results:
        by_name[each.name][each.rows] = each
    lines = [
        "| Work | 1e2 | 1e3 | 1e5 | Largest | Peer | Our time | Our memory | Growth |",
        "|---|--:|--:|--:|--:|---|--:|--:|--:|",
    ]
    for name, sizes in by_name.items():
        largest, medium = sizes[most := max(sizes)], sizes.get(10**5)
        cells = [sizes[size].shown_ratio() if size in sizes else "" for size in (100, 1000, 10**5, max(most, 10**6))]
        growth = f"{(largest.seconds / medium.seconds) ** (1 / log10(most / 1e5)):.1f}" if medium and most > 1e5 else ""
        facts = largest.peer, f"{1e3 * largest.seconds:,.1f} ms", f"{largest.peak_bytes / 1e6:,.0f} MB", growth
        lines.append(f"| {name}{' †' * (most == 10**6)} | {' | '.join([*cells, *facts])} |")
    return "\n".join(lines)


def tally(groups):
    """How many cells of each group meet the aim, by size."""
    lines = ["| Cells that meet the aim | Up to 1e3 rows | 1e5 rows | 1e6 or 1e7 rows |", "|---|--:|--:|--:|"]
    for title, results in groups.items():
        by_size = (
            [each.met for each in results if low <= each.rows <= high]
            for low, high in ((0, 1e3), (1e5, 1e5), (1e6, 1e7))
        )
        lines.append(f"| {title} | {' | '.join(f'{sum(own)} of {len(own)}' for own in by_size)} |")
    return "\n".join(lines)


headline, further, sweep = read("headline"), read("further"), read("sweep")
parts = {part: [each for each in sweep if each.part == part] for part in ("basics", "features", "calls")}
tables = {part: grid(results) for part, results in parts.items()}
(ROOT / "benchmarks/results/speed.md").write_text(
    _PAGE.format(further="\n".join([HEADER, *map(Result.line, further)]), **tables)
)
draw(headline, ROOT / "docs/images/speed.png")

header = HEADER.replace("Ratio |", "Ratio | Without AVX-512 |") + "--:|"
groups = {"functions and kinds of input": parts["basics"]}
for is_value, kind in ((True, "numbers"), (False, "reports")):
    for is_script, peer in ((False, "libraries"), (True, "scripts")):
        groups[f"features, {kind} against {peer}"] = [
            each
            for each in parts["features"]
            if bool(re.search(": (function|`torch)", each.name)) == is_value and ("script" in each.peer) == is_script
        ]
manual = (ROOT / "docs/speed.md").read_text()
for table in (
    "\n".join([header, *(own.line(other) for own, other in zip(headline, read("avx2"), strict=True))]),
    tally(groups | {"other calls": parts["calls"]}),
):
    print(table, end="\n\n")
    start = re.escape(table.partition("\n")[0])
    manual = re.sub(rf"{start}(\n\|.*)*", table, manual)
(ROOT / "docs/speed.md").write_text(manual)
for title, results in (
    ("headline targets", headline),
    ("without AVX-512", read("avx2")),
    ("further targets", further),
    ("cells", sweep),
):
    print(f"{title}: {sum(each.met for each in results)} of {len(results)} met")
