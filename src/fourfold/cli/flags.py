"""The commands and their flags. Each flag's destination is the keyword of the Python call."""

import argparse
import re
from collections.abc import Callable, Collection
from typing import Any, NoReturn

from fourfold.columns import ROLES
from fourfold.errors import InputError, nearest, quoted
from fourfold.version import __version__

_EXAMPLES = {
    "report": """\
fourfold report preds.csv
fourfold report preds.csv --truth outcome --positive sick --score risk
fourfold report preds.csv --cost-fn 20 --prevalence 0.01 -o report.html
fourfold report preds.csv --subject-to 'precision>=0.9' --by site
fourfold report digits.csv --truth digit --proba 'p_*'
fourfold report scores.csv --join labels.xlsx --on id
fourfold report shard1.csv --save-state shard1.ffstate
fourfold report *.ffstate --maximize f1""",
    "counts": "fourfold counts --tp 20 --fp 50 --fn 5 --tn 1000 --cost-fn 10",
    "compare": """\
fourfold compare preds.csv --truth outcome --score old --score new
fourfold compare preds.csv --pred old new --cluster patient --by site
fourfold compare september.json october.json""",
    "check": """\
fourfold check preds.csv --score new --min recall=0.9 --max fpr=0.05
fourfold check preds.csv --score new --baseline old --max-drop roc_auc=0.01
fourfold check october.csv --baseline september.json --max-drop recall=0.02
fourfold check preds.csv --by sex --max-gap recall=0.1 --min-ratio flag_rate=0.8""",
    "diagnose": """\
fourfold diagnose preds.csv --features age site
fourfold diagnose preds.csv --metric recall --cluster patient -o weak.html
fourfold diagnose preds.csv --score new --baseline old --id case --worst-rows 20""",
    "plan": """\
fourfold plan recall --recall 0.9 --prevalence 0.05 --width 0.1
fourfold plan --recall 0.9 --specificity 0.8 --prevalence 0.2 --min recall=0.85 specificity=0.75
fourfold plan auc --pilot pilot.csv --truth outcome --score risk --width 0.05""",
    "show": "fourfold show report.json\nfourfold show report.json -o report.html",
    "metrics": "fourfold metrics\nfourfold metrics mcc",
}
_SUMMARIES = {
    "report": "evaluate one model from a file of predictions",
    "counts": "evaluate a ready confusion matrix",
    "compare": "say whether models beat the first one",
    "check": "gate a model in CI",
    "diagnose": "find the segments in which a model is weak",
    "plan": "find how many rows a study needs",
    "show": "print or draw a result that was saved as JSON",
    "metrics": "list the metrics, or explain one",
}
_OPERANDS = {"counts": "--tp N --fp N --fn N --tn N", "plan": "[METRIC...]", "show": "FILE", "metrics": "[NAME]"}
_CELLS = {"tp": "positives found", "fp": "false alarms", "fn": "misses", "tn": "negatives cleared"}
_STATUS = "exit status: 0 done or passed, 1 check failed, 2 bad input or a fault, 3 inconclusive"


class _Parser(argparse.ArgumentParser):
    # The keywords that the command takes, if it shares groups of flags with commands that take more.
    keywords: Collection[str] | None = None

    def __init__(self, **settings: Any) -> None:
        super().__init__(formatter_class=argparse.RawDescriptionHelpFormatter, allow_abbrev=False, **settings)
        # So that a printed threshold such as -1.2e-05 or -inf can be typed back.
        self._negative_number_matcher = re.compile(r"-(\.?\d|inf)")

    def group(self, title: str) -> Callable[..., None]:
        """Return a function that adds a flag under this title, unless the command does not take its keyword."""
        group = self.add_argument_group(title)

        def add(*flags: str, **settings: Any) -> None:
            if self.keywords is None or settings.get("dest", flags[-1].lstrip("-").replace("-", "_")) in self.keywords:
                group.add_argument(*flags, **settings)

        return add

    def error(self, message: str) -> NoReturn:
        if message.endswith("required: FILE"):
            message = "name a file, and put it before flags such as --score, which take several values"
        raise InputError(f"{message[0].upper()}{message[1:]}. See `{self.prog} --help`.")


class _Once(argparse.Action):
    """Refuses a repeated flag, which argparse would let silently replace the first."""

    def __call__(self, parser: Any, namespace: argparse.Namespace, values: Any, flag: str | None = None) -> None:
        if getattr(namespace, self.dest) is not None:
            parser.error(f"{flag} is given twice")
        setattr(namespace, self.dest, values)


def number(text: str) -> float:
    """Read a number. Whole numbers stay exact, and 2% is 0.02."""
    return int(text) if re.fullmatch(r"-?\d+", text) else float(f"{text[:-1]}e-2" if text.endswith("%") else text)


def price(text: str) -> float | str:
    try:
        return number(text)
    except ValueError:
        return text


def threshold(text: str) -> float | tuple[str, float]:
    """Read a number, or NAME=number for one label or model."""
    name, sign, value = text.rpartition("=")
    try:
        return (name, number(value)) if sign else number(text)
    except ValueError:
        raise argparse.ArgumentTypeError(f"invalid number: {quoted(value)}") from None


def renaming(text: str) -> tuple[str, str | int]:
    """Read OLD=NEW. The old label may hold = itself, as <=50K does."""
    old, sign, new = text.rpartition("=")
    if not (sign and old and new):
        raise argparse.ArgumentTypeError(f"write OLD=NEW, not {quoted(text)}")
    return old, int(new) if re.fullmatch(r"0|-?[1-9]\d*", new) else new


def parse(words: list[str]) -> dict[str, Any]:
    """The command, and the value of each flag given, by keyword."""
    examples = "\n".join(text.splitlines()[0] for text in _EXAMPLES.values())
    parser = _Parser(prog="fourfold", description="How good is this classifier, really?", epilog=_epilog(examples))
    parser.add_argument("--version", action="version", version=f"fourfold {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, summary in _SUMMARIES.items():
        usage = f"fourfold {name} {_OPERANDS.get(name, 'FILE...')} [options]"
        command = commands.add_parser(
            name, help=summary, description=f"{summary.capitalize()}.", usage=usage, epilog=_epilog(_EXAMPLES[name])
        )
        command.prog = f"fourfold {name}"
        if name in words:  # the others' flags would only slow the start
            command.register("action", None, _Once)
            command.keywords = _keywords_of_diagnose() if name == "diagnose" else None
            _add_flags(command, name)
    options, unknown = parser.parse_known_args(words or ["--help"])
    if unknown:
        command = commands.choices[options.command]
        hint = nearest(unknown[0].partition("=")[0], command._option_string_actions) if unknown[0][:1] == "-" else ""
        raise InputError(f"{command.prog} does not take {quoted(unknown[0])}.{hint} See `{command.prog} --help`.")
    return {name: value for name, value in vars(options).items() if value is not None}


def _epilog(examples: str) -> str:
    return "examples:\n" + "".join(f"  {line}\n" for line in examples.splitlines()) + f"\n{_STATUS}"


def _add_flags(command: _Parser, name: str) -> None:
    if name == "metrics":
        command.add_argument("name", nargs="?", metavar="NAME", help="explain this metric")
        command.add_argument("--json", action="store_true", help="print JSON")
        return
    if name == "plan":
        _plan_flags(command)
        return
    if name == "show":
        command.add_argument("data", metavar="FILE", help="a .json result; it has curves if saved with --curves")
        _output_flags(command.add_argument)
        return
    if name == "counts":
        add = command.group("counts")
        for cell, meaning in _CELLS.items():
            add(f"--{cell}", type=number, required=True, metavar="N", help=meaning)
    else:
        _column_flags(command, name)
    if name == "check":
        _condition_flags(command)
    if name == "diagnose":
        _search_flags(command)
    _decision_flags(command, name)
    _result_flags(command, saves=name == "report")
    if name != "counts":
        _file_flags(command)


def _keywords_of_diagnose() -> set[str]:
    from inspect import signature

    from fourfold.api.calls import diagnose

    return {*signature(diagnose).parameters, "json", "output", "threads"}


def _many(metavar: str) -> dict[str, Any]:
    return {"action": "extend", "nargs": "+", "metavar": metavar}


def _column_flags(command: _Parser, name: str) -> None:
    add = command.group("columns")
    add("data", nargs="+", metavar="FILE", help="CSV, TSV, Parquet, JSON, Excel and more; - is standard input")
    for role in (role for role in ROLES if role.only_for in (None, name)):
        shape: dict[str, Any] = {"metavar": "COL"}
        note = "; one for each model" * (name == "compare" and role.scope == "model")
        if role.or_number:
            shape, note = {"metavar": "X", "type": price}, ", as a number or a column"
        elif role.scope == "model":  # each use of the flag stays apart, since it may stand for one model
            shape |= {"action": "append", "nargs": "+"}
        elif role.may_be_matrix or role.scope == "many":
            shape = _many("COL")
        add(role.flag, dest=role.keyword, help=role.summary + note, **shape)
    add("--bins", **_many("COL=HOW"), help="cut a --by column: age=4 (quantiles), age=18,40,65 or day=week")
    add("--reference", metavar="VALUE", help="the segment that the others are set against (the largest)")


def _plan_flags(command: _Parser) -> None:
    add = command.group("goal")
    add("metric", nargs="*", metavar="METRIC", help="any metric of the four counts, or auc")
    add("--width", type=number, metavar="X", help="the greatest width of its interval, from limit to limit")
    add("--min", **_many("[METRIC=]X"), help="or a gate to pass: the whole interval at least this")
    add("--max", **_many("[METRIC=]X"), help="the whole interval at most this")
    add("--power", type=number, metavar="X", help="the chance of meeting the goal (0.8)")
    add = command.group("guesses")
    for name in ("prevalence", "recall", "specificity", "auc"):
        add(f"--{name}", *["--sensitivity"] * (name == "recall"), type=number, metavar="X", help=f"the true {name}")
    add = command.group("or a pilot study")
    add("--pilot", metavar="FILE", help="its predictions")
    for role in ROLES:
        if role.keyword in ("y_true", "y_pred", "y_score"):
            add(role.flag, dest=role.keyword, metavar="COL", help=role.summary)
    add("--positive", dest="pos_label", metavar="LABEL", help="the positive class, unless it is 1 or true")
    add("--threshold", type=number, metavar="X", help="positive means score >= X (0.5 for probabilities)")
    add = command.group("results")
    for role in (role for role in ROLES if role.or_number):
        add(role.flag, dest=role.keyword, type=number, metavar="X", help=role.summary)
    add("--confidence", dest="confidence_level", type=number, metavar="X", help="the intervals' level (0.95)")
    add("--interval", metavar="NAME", help="auto, wilson, exact or delong")
    add("--seed", dest="random_state", type=int, metavar="N", help="the seed of the simulation (0)")
    add("--json", action="store_true", help="print JSON")


def _condition_flags(command: _Parser) -> None:
    add = command.group("conditions")
    add("--min", **_many("METRIC=X"), help="the whole interval must be at least this")
    add("--max", **_many("METRIC=X"), help="the whole interval must be at most this")
    add("--baseline", **_many("COL"), help="another model's outputs, of the same kind; or a saved .json report")
    add("--max-drop", **_many("METRIC=X"), help="how much worse than the baseline it may be")
    add("--max-gap", **_many("METRIC=X"), help="how far apart any two segments may be")
    add("--min-ratio", **_many("METRIC=X"), help="the lowest segment as a share of the highest, such as flag_rate=0.8")
    add("--inconclusive", choices=("pass", "fail"), help="settle intervals that straddle their bound")


def _search_flags(command: _Parser) -> None:
    add = command.group("search")
    add("--baseline", **_many("COL"), help="another model's outputs: find where this one got worse")
    add("--worst-rows", type=int, metavar="N", help="also list so many of the worst rows")


def _decision_flags(command: _Parser, name: str) -> None:
    with_rows, each = name != "counts", "; may repeat for each model" * (name in ("compare", "check", "diagnose"))
    add = command.group("classes and decisions")
    add("--positive", dest="pos_label", metavar="LABEL", help="the positive class, unless it is 1 or true")
    add("--labels", **_many("LABEL"), help="the classes, in order")
    for role in () if with_rows else (role for role in ROLES if role.or_number):
        add(role.flag, dest=role.keyword, type=number, metavar="X", help=role.summary)
    add("--prevalence", type=number, metavar="X", help="the share of positives where the model will run")
    if with_rows:
        add("--background", **_many("LABEL"), help="classes that averages leave out, such as the O tag")
        add("--costs", metavar="FILE", help="a table of prices: true classes down, decisions across")
        add(
            "--threshold",
            type=threshold,
            action="append",
            metavar="X",
            help=f"positive means score >= X (0.5 for probabilities){each}; or LABEL=X for each of several labels",
        )
        add("--lower-is-positive", action="store_true", default=None, help="positive means score <= the threshold")
        add("--maximize", metavar="METRIC", help="choose the threshold that is best for this")
        add("--subject-to", **_many("BOUND"), help="choose it under a bound, such as 'precision>=0.9'")
        add("--cautious", action="store_true", default=None, help="make the bounds hold on new rows too")


def _result_flags(command: _Parser, *, saves: bool) -> None:
    add = command.group("results")
    add("--metric", dest="metrics", **_many("NAME"), help="compute only these; see `fourfold metrics`")
    add("--beta", type=number, metavar="X", help="for fbeta")
    add("--confidence", dest="confidence_level", type=number, metavar="X", help="the intervals' level (0.95)")
    add("--interval", metavar="NAME", help="auto, wilson, exact, delong, bootstrap or none")
    add("--resamples", type=number, metavar="N", help="bootstrap replicates (2000)")
    add("--seed", dest="random_state", type=int, metavar="N", help="the seed of all resampling (0)")
    _output_flags(add)
    if saves:
        add("--save-state", metavar="FILE", help="save the rows as a .ffstate file, to merge and report on later")


def _output_flags(add: Callable[..., object]) -> None:
    add("--json", action="store_true", help="print JSON")
    add("--curves", action="store_true", help="add the curves' points to the JSON")
    add(
        "-o",
        "--output",
        action="append",
        metavar="FILE",
        help="also write .html, .md, .json, .csv, .tex, .docx or .txt",
    )
    add("--plots", metavar="DIR", help="also write the figures there (needs Matplotlib)")


def _file_flags(command: _Parser) -> None:
    add = command.group("reading")
    add("--task", choices=("binary", "multiclass", "multilabel"), help="where the columns allow more than one")
    add("--ignore", **_many("LABEL"), help="leave out the rows with this truth, such as -100, and count them")
    add("--abstain", **_many("LABEL"), help="predictions that are no answer, and so wrong; '' is an empty cell")
    add("--recode", **_many("OLD=NEW"), type=renaming, help="rename labels in the truth and the predictions first")
    add("--label-separator", metavar="TEXT", help="a cell holds several labels, with this between them")
    add("--missing", choices=("refuse", "drop"), help="drop leaves out rows with missing values, and counts them")
    add("--join", action="append", metavar="FILE", help="pair the rows with those of this file")
    add("--on", metavar="ID", help="the join's id column, or left=right")
    add("--in-order", action="store_true", default=None, help="pair the rows of the join by position")
    add("--unmatched", choices=("refuse", "drop"), help="drop keeps only matched rows, and counts the rest")
    add("--no-header", dest="header", action="store_false", default=None, help="columns are 'column 1', and so on")
    add("--sheet", metavar="NAME", help="a workbook's sheet")
    add("--encoding", metavar="NAME", help="the text encoding, if it was guessed wrongly")
    add("--memory-limit", metavar="SIZE", help="spill to disk beyond this, such as 1GB")
    add("--spill-dir", metavar="DIR", help="where temporary files go")
    add("--scheduler", metavar="ADDRESS", help="do the work on this Dask cluster")
    add("--threads", type=int, metavar="N", help="how many threads to use (all cores)")
