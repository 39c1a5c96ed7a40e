"""Which columns hold the truth and the predictions, when their names make it obvious."""

import os
import re
import shlex
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from fourfold.errors import InputError, listed
from fourfold.inputs.classes import has_standard_labels
from fourfold.inputs.table import Categorical

_CONVENTIONAL = {
    "y_true": "y_true label labels target truth actual true_label ground_truth y_test y",
    "y_score": "y_score score scores prob proba probability y_prob y_proba pred_proba pred_prob",
    "y_pred": "y_pred prediction predictions pred predicted pred_label predicted_label y_hat",
}
_FLAGS = {
    "y_true": "--truth",
    "y_score": "--score",
    "y_pred": "--pred",
    "y_proba": "--proba",
    "pos_label": "--positive",
}
_PREDICTIONS = ("y_score", "y_pred", "y_proba")

# The values of a column, or None if they cannot be read.
Peek = Callable[[str], Categorical | None]


class UnclearColumns(InputError):
    """The names allow no reading, or several. `suggestion` is a likely one, by keyword."""

    def __init__(self, message: str, suggestion: Mapping[str, str] | None = None) -> None:
        super().__init__(message)
        self.suggestion = dict(suggestion or {})

    def command(self, typed: Sequence[str]) -> str:
        """The words that the user typed and the suggested flags, quoted for a shell."""
        words = list(typed)
        for role, name in self.suggestion.items():
            words += [f"{_FLAGS[role]}={name}"] if name.startswith("-") else [_FLAGS[role], name]
        return shlex.join(words)


def guess_columns(
    columns: Sequence[str], given: Mapping[str, object], peek: Peek | None = None, *, has_positive: bool = False
) -> dict[str, str]:
    """Columns for the roles that `given` leaves open: y_true, and y_score or y_pred or both.

    `given` maps keywords (y_true, y_score, by, ...) to a column, a list of columns or None. The columns
    it names are not taken again, and no prediction is guessed once any is given. Only names decide; the
    values, by `peek`, just make the suggested command one that will run.

    >>> guess_columns(["id", "Label", "prob"], {})
    {'y_true': 'Label', 'y_score': 'prob'}
    >>> try:
    ...     guess_columns(["id", "final outcome", "score"], {})
    ... except UnclearColumns as unclear:
    ...     print(unclear.command(["fourfold", "report", "run 1.csv"]))
    fourfold report 'run 1.csv' --truth 'final outcome' --score score
    """
    named = {
        role: [str(name) for name in (value if isinstance(value, list | tuple) else [value])]
        for role, value in given.items()
        if value is not None
    }
    taken = {name.strip().casefold() for names in named.values() for name in names}
    free = [column for column in columns if column.casefold() not in taken]
    needs_truth = not named.get("y_true")
    needs_prediction = not any(map(named.get, _PREDICTIONS))
    open_roles = ["y_true"] * needs_truth + ["y_score", "y_pred"] * needs_prediction
    found = {role: names for role in open_roles if (names := _conventional(role, free))}

    doubts = [f"{_FLAGS[role]} could be any of {listed(names)}" for role, names in found.items() if names[1:]]
    suggestion = {role: names[0] for role, names in found.items()}
    spare = [name for name in free if name not in suggestion.values() and not _is_identifier(name)]
    if needs_truth and "y_true" not in found:
        doubts.append("no name marks the right answers (--truth)")
        suggestion = {"y_true": spare.pop(0) if spare else "COLUMN", **suggestion}
    if needs_prediction and found.keys().isdisjoint(_PREDICTIONS):
        doubts.append("no name marks the predictions (--score, --pred or --proba)")
        suggestion["y_score"] = spare[-1] if spare else "COLUMN"
    # Beside a predicted label, a plain "score" is often the confidence in that label, whichever it is.
    if {"y_score", "y_pred"} <= found.keys() and _plain(suggestion["y_score"])[0] != "y":
        doubts.append(f"the predictions could be either of {listed(found['y_score'][:1] + found['y_pred'][:1])}")
        del suggestion["y_pred"]
    if doubts:
        if peek is not None:
            settled = {role: names[0] for role, names in found.items() if role in suggestion}
            candidates = {name: own for name in free if not _is_identifier(name) and (own := peek(name))}
            truth = peek(named["y_true"][0]) if not needs_truth else None
            suggestion = _by_values(suggestion, settled, candidates, truth, has_positive)
        raise UnclearColumns(
            f"Say which columns to use: {'; '.join(doubts)}. The columns are {listed(columns, 30)}.",
            suggestion,
        )
    return suggestion


def _by_values(
    by_place: Mapping[str, str],
    settled: Mapping[str, str],
    columns: dict[str, Categorical],
    truth: Categorical | None,
    named: bool,
) -> dict[str, str]:
    """The truth has the fewest labels; a score has fractions, and a prediction the truth's labels."""
    suggestion = dict(by_place)
    fractions = [name for name, coded in columns.items() if any(isinstance(each, float) for each in coded.values)]
    labels = [name for name, coded in columns.items() if name not in fractions and len(coded.values) > 1]
    labels = [name for name in labels if name not in settled.values()]
    if "y_true" in suggestion and "y_true" not in settled and labels:
        suggestion["y_true"] = min(labels, key=lambda name: len(columns[name].values))
    truth = truth or columns.get(suggestion.get("y_true", ""))
    if truth is None:
        return suggestion
    if "y_score" in suggestion and "y_score" not in settled:
        alike = [
            name for name in labels if name != suggestion.get("y_true") and {*columns[name].values} <= {*truth.values}
        ]
        if fractions and len(truth.values) == 2:
            suggestion["y_score"] = fractions[0]
        elif alike:
            del suggestion["y_score"]
            suggestion["y_pred"] = alike[0]
        elif len(fractions) == len(truth.values) and (prefix := os.path.commonprefix(fractions)):
            del suggestion["y_score"]
            suggestion["y_proba"] = f"{prefix}*"
    if len(truth.values) == 2 and not named and not has_standard_labels(truth.values):
        suggestion["pos_label"] = str(truth.values[int(np.bincount(truth.codes).argmin())])  # the rarer, as a rule
    return suggestion


def _plain(name: str) -> str:
    return re.sub(r"[\s_.-]", "", name.casefold())


def _conventional(role: str, columns: Sequence[str]) -> list[str]:
    known = set(map(_plain, _CONVENTIONAL[role].split()))
    return [column for column in columns if _plain(column) in known]


def _is_identifier(name: str) -> bool:
    return bool(re.fullmatch(r"(.*[\s_])?id|index|column \d+|unnamed: \d+", name.casefold()))
