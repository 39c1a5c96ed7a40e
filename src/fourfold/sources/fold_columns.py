"""Conventions for the columns of cross-validation: our own, and those of caret, tidymodels and mlr3."""

import re
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

import numpy as np

import fourfold.messages as messages
from fourfold.errors import quoted
from fourfold.inputs.repetition import recurring_ids
from fourfold.inputs.table import Categorical
from fourfold.results import Note
from fourfold.sources.conventions import Peek, has_conventional_output, plain_name, whole_name

#: The first columns of the table that `cross_predict` returns. Each model's follow.
CROSS_PREDICTED = ("truth", "fold", "repeat")
#: Ends the name of a model's column there if it holds labels, and not scores.
LABELS_SUFFIX = "_pred"

_NAMES = {
    "fold": {"fold", "folds", "foldid", "foldidx", "foldindex", "foldnumber", "cvfold", "kfold", "resample"},
    "repeat": {"repeat", "repeats", "repeatid", "repetition", "rep", "seed", "run"},
    "row_id": {"id", "row", "rowid", "rowids", "rowindex", "sampleid", "exampleid"},
}
_KNOWN = {"iteration"}.union(*_NAMES.values())
_TIDYMODELS_SPLIT = re.compile(r"(Fold|Repeat|Resample|Bootstrap|Slice)\d+")
_FEWEST_ROWS = 20
_TOOLKIT_IDS = ("rowIndex", ".row", "row_ids")
# The columns that mark the tables of caret and of mlr3, and their names that mean something only there.
_TOOLKITS = (
    ({"obs", "pred", "Resample"}, {"y_true": "obs"}),
    ({"row_ids", "truth", "response"}, {"y_pred": "response"}),
)


class FoldColumns(NamedTuple):
    """The columns to use, by keyword, and notes on those that point to repeated rows and go unused."""

    used: dict[str, str]
    notes: list[Note]


def fold_columns(columns: Sequence[str], named: Mapping[str, Collection[str]], peek: Peek) -> FoldColumns:
    """Find the conventional columns. They are used if the user `named` no column, and otherwise pointed out."""
    taken = {name.casefold() for names in named.values() for name in names}
    free = {plain: name for name in columns if (plain := plain_name(name)) in _KNOWN and name.casefold() not in taken}
    if not free or named.keys() & {"within", "repeat"} or ("cluster" in named and "fold" not in named):
        return FoldColumns({}, [])
    found = _find(free, columns, peek, has_fold="fold" in named)
    row_id = found.pop("row_id", None)
    if "features" in named:  # a search pools the folds, and needs only to keep the copies of a row together
        if not found.pop("repeat", None) or "row_id" in named:
            found = {}
        elif row_id is None:
            return FoldColumns({}, [messages.copies_in_both_halves()])
        else:
            return FoldColumns({"row_id": row_id}, [])
    if named and found:
        return FoldColumns({}, [messages.unused_fold_columns(columns=found)])
    if row_id is None or "row_id" in named or "repeat" in found:
        return FoldColumns(found, [])
    notes = recurring_ids(f"Column {quoted(row_id)}", ids) if (ids := peek(row_id)) else []
    if not found and "fold" not in named:
        return FoldColumns({}, notes)
    # Without repeats, ids tell whether the folds share rows.
    return FoldColumns({**found, "row_id": row_id} if notes or row_id in _TOOLKIT_IDS else found, [])


def toolkit_columns(columns: Sequence[str], *, many_models: bool, sets_threshold: bool) -> dict[str, object]:
    """The truth and the outputs, by keyword, in a table that `cross_predict`, caret or mlr3 made.

    Where the job `sets_threshold`, a model's scores are used without its own labels.
    """
    if tuple(columns[:3]) == CROSS_PREDICTED:
        names = list(dict.fromkeys(map(whole_name, columns[3:])))
        models = _cross_predicted(names)
        if not models or has_conventional_output(names) or (len(models) > 1 and not many_models):
            return {}
        if sets_threshold:
            models = {name: {"y_score": name} if "y_score" in own else own for name, own in models.items()}
        keywords = {keyword for own in models.values() for keyword in own}
        by_model = {keyword: {model: own.get(keyword) for model, own in models.items()} for keyword in sorted(keywords)}
        return {**(by_model if many_models else next(iter(models.values()))), "y_true": columns[0]}
    return next((dict(roles) for marks, roles in _TOOLKITS if marks <= set(columns)), {})


def _cross_predicted(names: Sequence[str]) -> dict[str, dict[str, str]]:
    """Each model's columns by keyword: its scores, its labels, or both."""
    models: dict[str, dict[str, str]] = {}
    for name in names:
        stem = name.removesuffix(LABELS_SUFFIX)
        models.setdefault(stem if stem in names else name, {})["y_score" if stem == name else "y_pred"] = name
    return models


def _find(free: Mapping[str, str], columns: Sequence[str], peek: Peek, *, has_fold: bool) -> dict[str, str]:
    """Choose among the `free` columns, which are given by their plain names. Values can only rule one out."""
    found = {keyword: name for keyword, names in _NAMES.items() for plain, name in free.items() if plain in names}
    if "iteration" in free and "rowids" in free:  # mlr3
        found["fold"] = free["iteration"]
    elif "id" in free and "fold" not in found and (".row" in columns or _names_splits(peek(free["id"]))):
        found |= {"repeat": free["id"], "fold": "id2"} if "id2" in columns else {"fold": free["id"]}
        found = {keyword: name for keyword, name in found.items() if keyword != "row_id"}
        found |= {"row_id": ".row"} if ".row" in columns else {}
    # One fold alone is no design, unless `cross_predict` made a repeat of each split.
    folds = peek(found["fold"]) if "fold" in found and tuple(columns[:3]) != CROSS_PREDICTED else None
    if has_fold or (folds and len(folds.values) < 2):
        found.pop("fold", None)
    if "repeat" in found and not _are_repeats(peek(found["repeat"]), beside_folds=has_fold or "fold" in found):
        del found["repeat"]
    return found


def _names_splits(ids: Categorical | None) -> bool:
    return ids is not None and all(_TIDYMODELS_SPLIT.fullmatch(str(each)) for each in ids.values)


def _are_repeats(values: Categorical | None, *, beside_folds: bool) -> bool:
    """Whether a column could number repeats. Without folds it may mean much else, so each must have as many rows."""
    if values is None:
        return beside_folds
    sizes = np.bincount(values.codes)
    return len(sizes) > 1 and sizes.min() > 1 and (beside_folds or sizes.min() == sizes.max() >= _FEWEST_ROWS)
