"""Simulate how often fourfold's default intervals, tests and forecasts hold. docs/coverage.md has the results."""

import argparse
import json
import os
import sys
import time
from importlib import import_module

PARTS = ("counts", "rankings", "designs", "classes", "sizes", "thresholds", "others")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--part", action="append", choices=PARTS, help="only this part (repeats)")
    parser.add_argument("--match", default="", help="only the cells whose description holds this text")
    parser.add_argument("--seed", type=int, default=2028)
    parser.add_argument("--effort", type=float, default=1, help="multiplies the fewest and the most samples of a cell")
    parser.add_argument("--json", metavar="FILE", help="also write every cell's result")
    options = parser.parse_args()
    os.environ.setdefault("FOURFOLD_THREADS", "1")  # the samples are too small to share between threads
    from coverage_study.running import run
    from coverage_study.tables import markdown

    found = {}
    for part in options.part or PARTS:
        start = time.process_time()
        cases = [case for case in import_module(f"coverage_study.{part}").cases() if options.match in case.label]
        found[part] = [result for case in cases for result in run(case, options.seed, options.effort)]
        print(f"## {part.capitalize()}\n\n{markdown(found[part])}\n", flush=True)
        print(f"{part}: {len(cases)} cells, {time.process_time() - start:.0f} s of processor time", file=sys.stderr)
    if options.json:
        with open(options.json, "w") as file:
            json.dump({part: [each._asdict() for each in results] for part, results in found.items()}, file)


if __name__ == "__main__":
    main()
