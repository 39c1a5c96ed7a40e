"""Running a command. Results go to standard output; progress and errors go to standard error."""

import io
import json
import os
import sys
from collections.abc import Sequence
from typing import Any

from fourfold.cli.flags import parse
from fourfold.errors import InputError
from fourfold.keywords import using_flags
from fourfold.sources.conventions import UnclearColumns
from fourfold.threads import set_threads
from fourfold.words import printable

BAD_INPUT, INTERRUPTED, CLOSED_PIPE = 2, 130, 141
# The catalogue is a list to scroll or search, so its formulas are not cut to fit a screen.
_CATALOGUE_WIDTH = 120


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command line, and return its exit status."""
    words = ["fourfold", *(sys.argv[1:] if arguments is None else arguments)]
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        options = parse(words[1:])
        command = options.pop("command")
        with using_flags():
            status = _list_metrics(options) if command == "metrics" else _run(command, options, words)
        sys.stdout.flush()
        return status
    except InputError as error:
        print(f"fourfold: {printable(error)}", file=sys.stderr)
        if isinstance(error, UnclearColumns):
            print(f"Try:\n  {printable(error.command(words))}", file=sys.stderr)
        return BAD_INPUT
    except MemoryError:
        print("fourfold: Memory ran out. Set --memory-limit below what is free.", file=sys.stderr)
        return BAD_INPUT
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError:
        # Python would otherwise complain again when it flushes on exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return CLOSED_PIPE


def _run(command: str, options: dict[str, Any], words: Sequence[str]) -> int:
    from fourfold.api import jobs
    from fourfold.api.options import Caller
    from fourfold.api.reports import format_of
    from fourfold.api.states import save_state
    from fourfold.cli.terminal import progress_bar, show
    from fourfold.render.text import sections_of

    as_json, curves, outputs = options.pop("json"), options.pop("curves"), options.pop("output", [])
    state = options.pop("save_state", None)
    _check_destinations([*outputs, *([] if state is None else [state])], options)
    for path in outputs:
        format_of(path)
    if curves and not as_json and "to_json" not in map(format_of, outputs):
        raise InputError("--curves adds to the JSON. Add --json, or -o with a .json file.")
    plots = options.pop("plots", None)
    if plots is not None:
        import fourfold.render.figures.canvas  # noqa: F401  (refuses now, not after the work, if Matplotlib is missing)
    if "threads" in options:
        set_threads(options.pop("threads"))
    run = {"report": jobs.run_report, "counts": jobs.run_counts, "compare": jobs.run_comparison, "check": jobs.run_gate}
    options = _keywords(command, options)
    if state is not None:
        with progress_bar() as progress:
            rows = save_state(state, options, Caller(words, progress))
        print(f"Saved {rows:,} row{'s' * (rows != 1)} to {printable(state)}.", file=sys.stderr)
        # A shard alone may be too one-sided to report on, so its report is made only if asked for.
        if not (as_json or outputs or plots):
            return 0
        options = {"data": [state]}
    with progress_bar() as progress:
        result: Any = run[command](options, Caller(words, progress))
    for path in outputs:
        result.save(path, curves=curves)
    if plots is not None:
        result.save_plots(plots)
    if as_json:
        print(result.to_json(curves=curves))
    else:
        show(sections_of(result))
    return int(getattr(result, "exit_code", 0))


def _check_destinations(paths: Sequence[str], options: dict[str, Any]) -> None:
    """Before any work, and with patterns such as '*.csv' spelt out."""
    from fourfold.output import check_destination
    from fourfold.sources.paths import expand

    if not paths:
        return
    inputs = [path for name in ("data", "join", "costs") if name in options for path in expand(options[name])]
    for path in paths:
        check_destination(path, inputs=inputs)
    if len(set(map(os.path.realpath, paths))) < len(paths):
        raise InputError("Two outputs have the same file name. Give each its own.")


def _keywords(command: str, options: dict[str, Any]) -> dict[str, Any]:
    """Where a flag's words differ in shape from the keyword's value."""
    if len(labels := options.get("labels", ())) == 1:
        options["labels"] = labels[0].split(",")
    if command != "report" and len(options.get("threshold", ())) == 1:
        (options["threshold"],) = options["threshold"]
    if groups := options.get("y_proba"):
        if command != "compare":
            options["y_proba"] = [column for group in groups for column in group]
        elif len(groups) == 1 or all(len(group) == 1 for group in groups):
            options["y_proba"] = [pattern for group in groups for pattern in group]
        else:
            options["y_proba"] = {" ".join(group): group for group in groups}
    if command != "compare":
        for name in ("y_pred", "y_score", "y_proba", "baseline"):
            if len(options.get(name, ())) == 1:
                options[name] = options[name][0]
    return options


def _list_metrics(options: dict[str, Any]) -> int:
    from fourfold.cli.terminal import show
    from fourfold.metrics.catalogue import CATALOGUE, find_metric
    from fourfold.render.catalogue import catalogue_sections, metric_data, metric_sections

    metrics = [find_metric(options["name"])] if "name" in options else list(CATALOGUE.values())
    if options["json"]:
        print(json.dumps(list(map(metric_data, metrics)), indent=1))
    elif "name" in options:
        show(metric_sections(metrics[0]))
    else:
        show(catalogue_sections(), _CATALOGUE_WIDTH)
    return 0
