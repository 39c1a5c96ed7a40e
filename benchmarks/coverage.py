"""Measure the coverage, width and power of the default intervals. results/coverage.md has the results.

python benchmarks/coverage.py [--seed N] [--out FILE] [--summarise]
"""

import argparse
import csv
import sys
from pathlib import Path

from coverage_study.measuring import Result
from coverage_study.settings import runs
from coverage_study.tables import markdown


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seed", type=int, default=2031)
    parser.add_argument("--out", type=Path, default=Path(__file__).with_suffix(".csv"), help="the full table")
    parser.add_argument("--summarise", action="store_true", help="only summarise the table that is there")
    options = parser.parse_args()
    if not options.summarise:
        with options.out.open("w", newline="") as file:
            writer = csv.writer(file, lineterminator="\n")
            writer.writerow(Result._fields)
            for index, run in enumerate(runs()):
                for result in run([options.seed, index]):
                    writer.writerow(
                        f"{each:.4g}".replace("nan", "") if isinstance(each, float) else each for each in result
                    )
                print(".", end="", file=sys.stderr, flush=True)
    print(markdown(options.out))


if __name__ == "__main__":
    main()
