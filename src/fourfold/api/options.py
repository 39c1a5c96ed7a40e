"""The keywords that `evaluate`, `compare` and `check` share."""

import os
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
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
    threshold: float | Mapping[str, float] | Sequence[float] | None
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


_KEYWORDS = frozenset({*Options.__annotations__, "y_true", "y_pred"})
# What the command line and other libraries call them.
_OTHER_NAMES = {
    "positive": "pos_label",
    "seed": "random_state",
    "groups": "cluster",
    "truth": "y_true",
    "weight": "sample_weight",
    "weights": "sample_weight",
    "min_recall": "subject_to",
    "min_precision": "subject_to",
}
_OF_SETTINGS = frozenset(signature(check_settings).parameters)


def is_per_row(price: Any) -> bool:
    """Whether a price is a column or an array, and not one number."""
    return isinstance(price, str) or hasattr(price, "__len__")


def refuse_unknown(options: Iterable[str], known: Collection[str]) -> None:
    for name in (name for name in options if name not in known):
        meant = _OTHER_NAMES.get(name, name)
        raise TypeError(f"There is no keyword {name!r}.{nearest(meant, known)}")


def refuse_idle(options: Mapping[str, Any], names: Iterable[str], why: str) -> None:
    for name in (name for name in sorted(names) if options.get(name) is not None):
        raise InputError(f"{name} would change nothing, since {why}. Leave it out, or use evaluate.")


def settings_of(options: Mapping[str, Any], caller: Caller) -> Settings:
    refuse_unknown(options, _KEYWORDS)
    if options.get("missing") not in (None, "refuse", "drop"):
        raise InputError(f"missing is {quoted(options['missing'])}. Give 'drop', or leave it out to refuse gaps.")
    own = {name: value for name, value in options.items() if name in _OF_SETTINGS and value is not None}
    own = {name: value for name, value in own.items() if not (name in ("cost_fp", "cost_fn") and is_per_row(value))}
    if isinstance(own.get("costs"), str | os.PathLike):
        from fourfold.sources.prices import read_price_table

        own["costs"] = read_price_table(own["costs"])
    return check_settings(**own, typed=bool(caller.command))
