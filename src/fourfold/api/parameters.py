"""What each keyword means. The public calls share these texts, so each is written once."""

import textwrap
from collections.abc import Callable, Collection
from functools import cache, wraps
from inspect import cleandoc, signature
from typing import Any, TypeVar, cast

from fourfold.columns import ROLES
from fourfold.errors import InputError, nearest

Function = TypeVar("Function", bound=Callable[..., Any])

_OF_ROLES = {
    role.keyword: f"{role.summary[0].upper()}{role.summary[1:]}."
    + " One number, or one for each row. Given one price, the other is 1." * role.or_number
    for role in ROLES
}
DESCRIPTIONS = _OF_ROLES | {
    "bins": "How to cut `by` columns of numbers or dates, as in {'age': 4, 'day': 'week'}: a number of quantile bins, "
    "a list of edges, or 'day', 'week', 'month', 'quarter' or 'year'. A bin holds its lower edge.",
    "data": "A data frame, a dict of columns, a list of records, or the path or pattern of files. With it, a string "
    "in place of an array names a column, and conventional names such as y_true and y_score need not be given.",
    "reference": "The segment that the others are set against; by default the largest. With several `by` columns, "
    "give their values in order or by column.",
    "pos_label": "The positive class. Needed unless the labels are 0 and 1, -1 and 1, or booleans.",
    "labels": "All the classes, in order. Unnamed columns of scores follow this order.",
    "ignore": "Leave out the rows whose truth is this label, or one of these, such as -100 or 255.",
    "background": "A class, or several, that averages over classes leave out, such as a mask's background or the O "
    "tag. Its rows still count against the other classes.",
    "keep": "'labels' reduces scores to predictions at once, so that memory does not grow with the rows.",
    "task": "'binary', 'multiclass' or 'multilabel', where the shapes allow more than one. With the first two, "
    "nested labels such as tokens and masks are flattened.",
    "class_axis": "The axis of the outputs that holds the classes, where the shapes do not tell.",
    "abstain": "Predictions that are no answer, such as 'unsure', or '' for a missing one. Such a row is wrong for its "
    "true class, and a prediction of no class.",
    "recode": "Rename labels in the truth and the predictions before anything else, as in {-1: 0}.",
    "label_separator": "The text between the labels in a cell, such as '|', for a multilabel job.",
    "threshold": "Positive means score >= threshold; 0.5 if all scores lie in [0, 1]. Several models may each have "
    "their own, by name or in order, and so may the labels of a multilabel job.",
    "lower_is_positive": "Positive means score <= threshold, as for a distance. Thresholds stay in the scores' units.",
    "metrics": "Compute only these: names such as 'f1_macro' or 'partial_auc@0.2', formulas such as "
    "'profit=5*tp-fp', or functions of tp, fp, fn and tn. The first leads the result.",
    "beta": "How many times as much recall counts as precision, in fbeta.",
    "costs": "A table of prices with the true classes in rows: nested dicts, a matrix, a pandas frame or a file.",
    "maximize": "Choose the threshold that is best for this metric of the four counts.",
    "subject_to": "Choose the threshold under one or more constraints, such as 'precision>=0.9'.",
    "cautious": "Make the constraints hold for their whole confidence interval, and so on new rows.",
    "prevalence": "The share of positives where the model will run. Results are restated for it.",
    "confidence_level": "The level of the confidence intervals; 0.95 by default.",
    "interval": "'auto' by default; 'wilson', 'exact' or 'delong' for the textbook method where it applies; "
    "'bootstrap'; or 'none'.",
    "resamples": "The number of replicates under interval='bootstrap'; 2,000 by default.",
    "random_state": "The seed of all resampling; 0 by default, so the same call gives the same answer.",
    "missing": "'drop' leaves out the rows with a missing value, and counts them. By default they are refused.",
    "sheet": "The sheet of a workbook, if it has several.",
    "encoding": "The text encoding of the files, if it is not UTF-8.",
    "header": "False if the files have no header. The columns are then 'column 1', 'column 2' and so on.",
    "join": "More files, whose rows are paired with those of `data`.",
    "on": "The id column of the join, or 'left=right' if the two sides name it differently.",
    "in_order": "Pair the rows of the join by position. The lengths must agree.",
    "unmatched": "'drop' keeps only the rows that the join matched, and counts the rest. By default they are refused.",
    "memory_limit": "Bytes, or a size such as '1GB', for the whole process. Rows beyond it spill to disk.",
    "spill_dir": "The folder for temporary files.",
    "scheduler": "A Dask client, or the address of a scheduler, whose workers do the job.",
}
# What the command line and other libraries call them.
_OTHER_NAMES = {role.flag[2:].replace("-", "_"): role.keyword for role in ROLES} | {
    "positive": "pos_label",
    "ignore_index": "ignore",
    "sensitivity": "recall",
    "seed": "random_state",
    "groups": "cluster",
    "weights": "sample_weight",
    "min_recall": "subject_to",
    "min_precision": "subject_to",
}


class MisplacedKeyword(InputError, TypeError):
    """A keyword of other fourfold calls was given to one that does not take it."""


def documented(misplaced: str = "Leave it out.", **own: str) -> Callable[[Function], Function]:
    """Add a Parameters section to a public function's docstring, and explain keywords that it does not take.

    `own` describes the parameters that are particular to it. `misplaced` is the remedy for a keyword of other calls.
    """

    def decorate(function: Function) -> Function:
        names = [name for name in signature(function).parameters if name != "self"]

        @wraps(function)
        def call(*arguments: object, **keywords: object) -> object:
            try:
                return function(*arguments, **keywords)
            except TypeError:
                refuse_unknown(keywords, names, misplaced)
                raise

        call.__doc__ = with_parameters(function.__doc__, {name: own.get(name) or DESCRIPTIONS[name] for name in names})
        return cast(Function, call)

    return decorate


def with_parameters(docstring: str | None, descriptions: dict[str, str]) -> str:
    """A docstring with a Parameters section, in NumPy's style, before its examples."""
    text, prompt, examples = cleandoc(docstring or "").partition(">>>")
    entries = "".join(f"{name}\n{_indented(meaning)}\n" for name, meaning in descriptions.items())
    return f"{text}Parameters\n----------\n{entries}\nExamples\n--------\n{prompt}{examples}\n"


def refuse_unknown(keywords: Collection[str], known: Collection[str], misplaced: str = "Leave it out.") -> None:
    for name in (name for name in keywords if name not in known):
        from fourfold.evaluation.gate import GateOptions  # not before, since plain functions need no gate

        if name in DESCRIPTIONS:
            raise MisplacedKeyword(f"{name} is not a keyword of this call. {misplaced}") from None
        if name in GateOptions._fields and name != "baseline":  # diagnose has a baseline too
            raise MisplacedKeyword(f"{name} is not a keyword of this call. Set bounds with ff.check.") from None
        raise TypeError(f"There is no keyword {name!r}.{nearest(_OTHER_NAMES.get(name, name), known)}") from None


@cache
def _indented(text: str) -> str:
    return textwrap.fill(text, 100, initial_indent="    ", subsequent_indent="    ")
