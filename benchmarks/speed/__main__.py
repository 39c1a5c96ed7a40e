"""Time fourfold beside its peers, after checking that they agree.

python benchmarks/speed                  the headline targets
python benchmarks/speed sweep            every function and kind of input, at four sizes
python benchmarks/speed sweep -k float32 --rows 1e7
"""

import argparse
import csv
import sys
import warnings
from tempfile import TemporaryDirectory

from sweep import sweep_cases
from targets import target_cases
from timing import Result, measure

parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
parser.add_argument("suite", nargs="?", choices=("targets", "sweep"), default="targets")
parser.add_argument("-k", dest="only", default="", help="only the cases whose name matches this regular expression")
parser.add_argument("--rows", nargs="+", type=float, default=[1e2, 1e3, 1e5, 1e7], help="the sweep's sizes")
parser.add_argument("--csv", help="also write the results here")
options = parser.parse_args()
warnings.simplefilter("ignore")

results = []
print("| Work | Rows | fourfold | Fastest peer | Ratio | Target | Peak memory |\n|---|--:|--:|---|--:|--:|--:|")
with TemporaryDirectory() as folder:
    cases = target_cases(folder) if options.suite == "targets" else sweep_cases(map(int, options.rows), folder)
    for case in cases:
        if case.matches(options.only):
            results.append(measure(case))
            print(results[-1].line(), flush=True)

missed = sorted((each for each in results if not each.met), key=lambda each: each.ratio / each.target)
print(f"\n{len(results) - len(missed)} of {len(results)} met.", *(each.line() for each in missed), sep="\n")
if options.csv:
    with open(options.csv, "w", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows([Result._fields, *(each.rounded() for each in results)])
sys.exit(1 if missed else 0)
