"""Time fourfold beside its peers, after checking that they agree.

python benchmarks/speed                  the headline targets
python benchmarks/speed further          targets for particular jobs
python benchmarks/speed sweep            every function, kind of input and feature, at four sizes
python benchmarks/speed features -k "folds.*compare" --rows 1e5      some of one part of the sweep
"""

import argparse
import csv
import re
import sys
import warnings

from further import further_cases
from headline import headline_cases
from sweep import PARTS, sweep_cases
from timing import HEADER, Result, measure

TARGETS = {"headline": headline_cases, "further": further_cases}

parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
parser.add_argument("suite", nargs="?", choices=(*TARGETS, "sweep", *PARTS), default="headline")
parser.add_argument("-k", dest="only", default="", help="only the cases whose name matches this regular expression")
parser.add_argument("--rows", nargs="+", type=float, default=[1e2, 1e3, 1e5, 1e7], help="the sweep's sizes")
parser.add_argument("--seed", type=int, default=2, help="of the sweep's inputs")
parser.add_argument("--csv", help="also write the results here")
options = parser.parse_args()
warnings.simplefilter("ignore")

if options.suite in TARGETS:
    cases = TARGETS[options.suite]()
else:
    parts = PARTS if options.suite == "sweep" else [options.suite]
    cases = sweep_cases(parts, map(int, options.rows), options.only, options.seed)
results = []
print(HEADER)
for case in cases:
    if re.search(options.only, case.name):
        results.append(measure(case))
        print(results[-1].line(), flush=True)

missed = sorted((each for each in results if not each.met), key=lambda each: each.ratio / each.target)
print(f"\n{len(results) - len(missed)} of {len(results)} met.", *(each.line() for each in missed), sep="\n")
if options.csv:
    with open(options.csv, "w", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows([Result._fields, *(each.rounded() for each in results)])
sys.exit(1 if missed else 0)
