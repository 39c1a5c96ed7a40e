"""Print a sweep's results with a column for each size: python benchmarks/speed/grid.py RESULTS.csv"""

import csv
import sys
from collections import defaultdict

with open(sys.argv[1]) as file:
    by_name = defaultdict(dict)
    for row in csv.DictReader(file):
        by_name[row["name"]][int(row["rows"])] = row


def cell(row):
    if row is None:
        return ""
    ratio = float(row["peer_seconds"]) / float(row["seconds"])
    text = f"{ratio:.{2 if ratio < 2 else 1 if ratio < 10 else 0}f}"
    return text if row["met"] == "True" else f"**{text}**"


print("| Work | 1e2 | 1e3 | 1e5 | 1e7 | Peer, at the largest | Our time | Our memory | Growth |")
print("|---|--:|--:|--:|--:|---|--:|--:|--:|")
for name, rows in by_name.items():
    most, medium = max(rows), rows[10**5]
    largest = rows[most]
    growth = (float(largest["seconds"]) / float(medium["seconds"])) ** (1 if most == 10**6 else 0.5)
    cells = [cell(rows.get(size)) for size in (100, 1000, 10**5, most)]
    facts = largest["peer"], f"{1e3 * float(largest['seconds']):,.1f} ms", f"{int(largest['peak_bytes']) / 1e6:,.0f} MB"
    print(f"| {name}{' †' * (most < 10**7)} | {' | '.join([*cells, *facts])} | {growth:.1f} |")
