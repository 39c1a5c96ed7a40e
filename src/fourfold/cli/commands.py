"""Running a command. Results go to standard output; progress and errors go to standard error."""

import atexit
import gc
import io
import json
import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any, TextIO

from fourfold.cli.flags import parse
from fourfold.columns import OUTPUT_ROLES
from fourfold.errors import InputError
from fourfold.keywords import using_flags
from fourfold.sources.conventions import UnclearColumns
from fourfold.threads import set_threads
from fourfold.words import printable

if TYPE_CHECKING:
    from fourfold.api.request import Caller
    from fourfold.render.text import Result

FAULT, INTERRUPTED, CLOSED_PIPE = 2, 130, 141
# The catalogue is a list to scroll or search, so its formulas are not cut to fit a screen.
_CATALOGUE_WIDTH = 120


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command line, and return its exit status. It is 1 only if a check's condition failed."""
    words = ["fourfold", *(sys.argv[1:] if arguments is None else arguments)]
    if arguments is None:
        _spare_garbage_collection()
    try:
        if sys.stdout is None:
            raise InputError("Standard output is closed. Send it to a file, or to /dev/null.")
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")
        with using_flags():
            options = parse(words[1:])
            command = options.pop("command")
            without_job = {"metrics": _list_metrics, "plan": _plan_study}.get(command)
            status = without_job(options) if without_job else _run(command, options, words)
        sys.stdout.flush()
        return status
    except UnclearColumns as error:
        with using_flags():
            return _complain(printable(error), "Try:", f"  {printable(error.command(words))}")
    except InputError as error:
        return _complain(printable(error))
    except MemoryError:
        return _complain("Memory ran out. Set --memory-limit below what is free.")
    except SystemExit:
        raise
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError:
        _discard(sys.stdout)
        return CLOSED_PIPE
    except OSError as error:
        _discard(sys.stdout)
        return _complain(
            f"Cannot read or write {printable(error.filename or 'the output')}: {error.strerror or error}."
        )
    except BaseException as error:  # noqa: BLE001  (Python would exit with 1, and Polars' panics are no Exception)
        return _complain(f"An unexpected fault stopped the job: {type(error).__name__}: {printable(error)}")


def _spare_garbage_collection() -> None:
    """Collect cycles less often, and not at exit. Searching the imported modules takes a quarter of a small job."""
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)


def _complain(message: str, *more: str) -> int:
    _tell("\n".join([f"fourfold: {message}", *more]))
    return FAULT


def _tell(message: str) -> None:
    """Write to standard error, whose failure must not change the exit status."""
    try:
        if sys.stderr is not None:
            print(message, file=sys.stderr, flush=True)
    except OSError:
        _discard(sys.stderr)


def _discard(stream: TextIO) -> None:
    """Point a stream at nothing, or Python would fail again when it flushes on exit."""
    with suppress(OSError):
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def _run(command: str, options: dict[str, Any], words: Sequence[str]) -> int:
    from fourfold.api.request import Caller, parse_request
    from fourfold.api.states import save_state
    from fourfold.cli.destinations import check_destinations
    from fourfold.cli.terminal import progress_bar, show
    from fourfold.render.outputs import format_of
    from fourfold.render.text import sections_of

    as_json, curves, outputs = options.pop("json"), options.pop("curves", False), options.pop("output", [])
    state, plots = options.pop("save_state", None), options.pop("plots", None)
    inputs = [options[name] for name in ("data", "join", "costs") if name in options]
    inputs += filter(os.path.isfile, options.get("baseline", ()))  # a saved report, unless it names a column
    check_destinations(outputs, state, inputs, words)
    if "to_json" not in list(map(format_of, outputs)) and curves and not as_json:
        raise InputError("--curves adds to the JSON. Add --json, or -o with a .json file.")
    if plots is not None:
        import fourfold.render.figures.canvas  # noqa: F401  (refuses now, not after the work, if Matplotlib is missing)
    if "threads" in options:
        set_threads(options.pop("threads"))
    arguments = _as_keywords(command, options)
    if state is not None:
        with progress_bar() as progress:
            rows = save_state(state, parse_request(arguments, Caller(words, progress)))
        _tell(f"Saved {rows:,} row{'s' * (rows != 1)} to {printable(state)}.")
        # A shard alone may be too one-sided to report on, so its report is made only if asked for.
        if not (as_json or outputs or plots):
            return 0
        arguments = {"data": [state]}
    with progress_bar() as progress:
        result = _result(command, arguments, Caller(words, progress))
    if plots is not None:
        if not hasattr(result, "save_plots"):
            raise InputError("A diagnosis has no figures. Write its page with -o and a .html file.")
        result.save_plots(plots)
    for path in outputs:
        result.save(path, curves=curves)
    if as_json:
        print(result.to_json(curves=curves))
    else:
        show(sections_of(result))
    return 0 if command == "show" else int(getattr(result, "exit_code", 0))


def _result(command: str, arguments: dict[str, Any], caller: "Caller") -> "Result":
    from fourfold.api import jobs
    from fourfold.api.opening import load
    from fourfold.api.request import parse_request
    from fourfold.evaluation.gate import GateOptions
    from fourfold.inputs.counts import rows_of_table

    if command == "show":
        return load(arguments["data"])  # type: ignore[no-any-return]
    if command == "counts":
        cells = {name: arguments[name] for name in ("tp", "fp", "fn", "tn")}
        arguments |= rows_of_table(None, cells, arguments.get("labels"), arguments.get("pos_label"))
    request = parse_request(arguments, caller)
    if command == "diagnose":
        return jobs.run_diagnosis(request, arguments.get("baseline"), arguments.get("worst_rows"))
    if command == "check":
        return jobs.run_gate(request, GateOptions._make(map(arguments.get, GateOptions._fields)))
    return jobs.run_comparison(request) if command == "compare" else jobs.run_report(request)


def _as_keywords(command: str, options: dict[str, Any]) -> dict[str, Any]:
    """Reshape the flags whose words differ from the keyword's value."""
    if len(labels := options.get("labels", ())) == 1:
        options["labels"] = labels[0].split(",")
    if named := [each for each in options.get("threshold", ()) if isinstance(each, tuple)]:
        if len(dict(named)) < len(options["threshold"]):
            raise InputError("Give each --threshold a different name, as in --threshold cat=0.3, or give none a name.")
        options["threshold"] = [dict(named)]
    elif command == "report" and len(options.get("threshold", ())) > 1:
        raise InputError("--threshold is given twice. To give each label its own, write --threshold LABEL=X.")
    for name in ("threshold", "baseline"):
        if len(options.get(name, ())) == 1:
            (options[name],) = options[name]
    for role in (role for role in OUTPUT_ROLES if role.keyword in options):
        uses = options[role.keyword]
        columns = [column for use in uses for column in use]
        if command != "compare":
            options[role.keyword] = columns if len(columns) > 1 else columns[0]
        elif len(uses) > 1 and len(columns) > len(uses) and role.content not in ("labels", "scores"):
            options[role.keyword] = {" ".join(use): use for use in uses}  # each use lists one model's classes
        else:
            options[role.keyword] = columns
    return options


def _plan_study(options: dict[str, Any]) -> int:
    from fourfold.api.planning import plan
    from fourfold.cli.terminal import show
    from fourfold.render.blocks import Paragraph

    as_json, metrics = options.pop("json"), options.pop("metric")
    size = plan(metrics or None, **options)
    if as_json:
        print(json.dumps(size.to_dict(), indent=1))
    else:
        answer, basis = size.sentences
        show([[Paragraph(answer, "strong"), Paragraph(basis, "faint")]])
    return 0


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
