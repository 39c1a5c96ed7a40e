"""The keywords that `evaluate`, `compare` and `check` share."""

import os
from collections.abc import Callable, Mapping, Sequence
from inspect import signature
from typing import Any, Literal, NamedTuple, TypedDict

from fourfold.errors import InputError, nearest, quoted
from fourfold.evaluation.settings import Settings, check_settings
from fourfold.metrics.catalogue import MetricLike
from fourfold.output import PathName
from fourfold.types import ArrayLike


class Options(TypedDict, total=False):
    """Each is described in docs/reference.md. With `data`, a string in place of an array names a column."""

    y_score: ArrayLike
    y_proba: ArrayLike
    data: Any
    pos_label: Any
    labels: Sequence[Any] | None
    threshold: float | None
    metrics: MetricLike | Sequence[MetricLike] | None
    beta: float | None
    cost_fp: float | ArrayLike
    cost_fn: float | ArrayLike
    costs: Any
    maximize: MetricLike | None
    subject_to: Any
    cautious: bool
    prevalence: float | None
    sample_weight: ArrayLike
    count: ArrayLike
    cluster: ArrayLike
    by: ArrayLike
    confidence_level: float
    interval: Literal["auto", "wilson", "exact", "delong", "bootstrap", "none"]
    resamples: int | None
    random_state: int | None
    missing: Literal["refuse", "drop"]
    sheet: str | None
    encoding: str | None
    join: PathName | Sequence[PathName] | None
    on: str | None
    unmatched: Literal["refuse", "drop"]
    memory_limit: int | str | None
    spill_dir: PathName | None
    scheduler: str | None


class Caller(NamedTuple):
    """What the command line adds to a call: the words typed, whose labels are all text, and a progress bar."""

    command: Sequence[str] = ()
    progress: Callable[[int, int | None], None] | None = None


_OF_SETTINGS = frozenset(signature(check_settings).parameters)


def is_per_row(price: Any) -> bool:
    """Whether a price is a column or an array, and not one number."""
    return isinstance(price, str) or hasattr(price, "__len__")


def settings_of(options: Mapping[str, Any], caller: Caller) -> Settings:
    for name in options.keys() - Options.__annotations__.keys() - {"y_true", "y_pred"}:
        raise TypeError(f"There is no keyword {name!r}.{nearest(name, Options.__annotations__)}")
    if options.get("missing") not in (None, "refuse", "drop"):
        raise InputError(f"missing is {quoted(options['missing'])}. Give 'drop', or leave it out to refuse gaps.")
    own = {name: value for name, value in options.items() if name in _OF_SETTINGS and value is not None}
    own = {name: value for name, value in own.items() if not (name in ("cost_fp", "cost_fn") and is_per_row(value))}
    if isinstance(own.get("costs"), str | os.PathLike):
        from fourfold.sources.prices import read_price_table

        own["costs"] = read_price_table(own["costs"])
    return check_settings(**own, typed=bool(caller.command))
