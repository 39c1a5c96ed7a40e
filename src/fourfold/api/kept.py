"""The settings that an accumulator keeps: in one spelling, so that they can be compared and saved."""

import json
from collections.abc import Mapping, Sequence
from inspect import signature
from typing import Any

import numpy as np

from fourfold.api.options import Caller, is_per_row, settings_of
from fourfold.errors import InputError, quoted
from fourfold.evaluation.settings import check_settings, several
from fourfold.inputs.arrays import library_of
from fourfold.inputs.classes import check_named_labels, read_label
from fourfold.inputs.encoding import plain_label
from fourfold.metrics.catalogue import find_metric
from fourfold.types import Label

_DEFAULTS = {name: each.default for name, each in signature(check_settings).parameters.items() if name != "typed"}
_DEFAULTS |= {"missing": "refuse"}
SETTINGS = frozenset(_DEFAULTS)
_CHOOSING = ("maximize", "subject_to", "cautious")
# Giving one of these to a report sets aside the kept settings that would contradict it.
_REPLACES = {
    "threshold": _CHOOSING,
    "maximize": ("threshold",),
    "subject_to": ("threshold",),
    "costs": ("cost_fp", "cost_fn"),
    "cost_fp": ("costs",),
    "cost_fn": ("costs",),
    "interval": ("resamples",),
}


def is_setting(name: str, value: Any) -> bool:
    """False for rows, for where they come from, and for a price that each row has."""
    return name in SETTINGS and not (name in ("cost_fp", "cost_fn") and is_per_row(value))


def keep(given: Mapping[str, Any]) -> dict[str, Any]:
    """Checked copies of the settings that differ from their defaults: plain data, but for the user's own functions."""
    options = {name: value for name, value in given.items() if value is not None}
    if "labels" in options:
        options["labels"] = check_named_labels(options["labels"])
    if "metrics" in options:
        options["metrics"] = list(map(_metric, several(options["metrics"])))
    settings = settings_of(options, Caller())
    for name in (name for name, value in options.items() if not is_setting(name, value)):
        raise InputError(f"{name} is about rows, and is not a setting. Pass it to update.")
    if "maximize" in options:
        options["maximize"] = _metric(options["maximize"])
    if "subject_to" in options:
        options["subject_to"] = [_constraint(*each) for each in settings.constraints] or None
    if settings.thresholds is not None:
        options["threshold"] = settings.thresholds
    if "costs" in options:
        options["costs"] = _table(settings.costs)
    if "pos_label" in options:
        options["pos_label"] = plain_label(options["pos_label"])
    plain = {name: value.item() if isinstance(value, np.generic) else value for name, value in options.items()}
    return {name: value for name, value in plain.items() if value != _DEFAULTS[name]}


def overridden(kept: Mapping[str, Any], given: Mapping[str, Any]) -> dict[str, Any]:
    aside = {other for name, value in given.items() if value is not None for other in _REPLACES.get(name, ())}
    if given.get("interval") == "bootstrap":
        aside.remove("resamples")
    return {name: value for name, value in kept.items() if name not in aside} | dict(given)


def check_alike(mine: Mapping[str, Any], theirs: Mapping[str, Any]) -> None:
    """Gaps were dealt with as the rows came, so `missing` may differ."""
    for name in sorted(SETTINGS - {"missing"}):
        if mine.get(name) != theirs.get(name):
            first, second = (quoted(each[name]) if name in each else "not set" for each in (mine, theirs))
            raise InputError(f"The set-ups differ: {name} is {first} in one and {second} in the other. Set it alike.")


def check_savable(kept: Mapping[str, Any]) -> None:
    for name, value in kept.items():
        try:
            json.dumps(value)
        except TypeError:
            raise InputError(
                f"{name} cannot be saved: a file holds numbers and text, never code. Pass it to report instead."
            ) from None


def read_typed(options: Mapping[str, Any], like: Sequence[Label]) -> dict[str, Any]:
    """The options, with the labels of a command line read as the same sort of value as those in the data."""
    read = dict(options)
    if "pos_label" in read:
        read["pos_label"] = read_label(read["pos_label"], like)
    if "labels" in read:
        read["labels"] = [read_label(label, like) for label in read["labels"]]
    return read


def _metric(wanted: Any) -> Any:
    """Its name, if that is enough to find it again."""
    metric = find_metric(wanted)
    try:
        named = find_metric(metric.name)
    except InputError:
        return wanted
    return metric.name if named == metric or (isinstance(wanted, str) and "=" not in wanted) else wanted


def _constraint(metric: Any, sign: str, bound: float) -> Any:
    name = _metric(metric)
    return f"{name}{sign}{bound!r}" if isinstance(name, str) else (metric, sign, bound)


def _table(costs: Any) -> Any:
    """Keys become text, which is how a table of costs is matched to the classes anyway."""
    if library_of(costs) == "pandas" and costs.ndim == 2:
        costs = costs.to_dict("index")
    if isinstance(costs, Mapping):
        return {str(plain_label(key)): _table(value) for key, value in costs.items()}
    try:
        return np.asarray(costs, float).tolist()
    except (TypeError, ValueError):
        raise InputError("costs must be a table of numbers, with the true classes in rows.") from None
