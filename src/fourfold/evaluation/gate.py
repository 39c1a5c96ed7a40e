"""A gate's conditions, parsed and checked before any row is read."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal, NamedTuple, TypeAlias

from fourfold.decisions.constraints import Constraint, constraint, read_number
from fourfold.errors import InputError, listed, quoted
from fourfold.evaluation.job import Job
from fourfold.evaluation.options import Options
from fourfold.evaluation.settings import Settings, parse_settings
from fourfold.keywords import option
from fourfold.metrics.catalogue import MetricLike, MetricSet
from fourfold.types import ArrayLike
from fourfold.words import segment_name

Status = Literal["pass", "fail", "inconclusive"]
# Metrics with a number each; or texts such as 'recall=0.9'.
Bounds: TypeAlias = Mapping[Any, float | str] | str | Sequence[str]


class GateOptions(NamedTuple):
    """The arguments that only `check` takes, as given."""

    min: Bounds | None = None
    max: Bounds | None = None
    baseline: ArrayLike = None
    max_drop: Bounds | None = None
    inconclusive: Literal["pass", "fail"] | None = None
    max_gap: Bounds | None = None
    min_ratio: Bounds | None = None


class Gate(NamedTuple):
    """Bounds on the model's metrics, bounds on its change from the baseline, and the status of an undecided one.

    `spreads` bound the gap between segments from above, or their ratio from below.
    """

    bounds: list[Constraint]
    changes: list[Constraint]
    inconclusive: Status = "inconclusive"
    spreads: Sequence[Constraint] = ()


def parse_gate(given: GateOptions, options: Options, *, from_text: bool = False) -> tuple[Settings, Gate]:
    """The gate, and settings that compute the metrics that it names before any others that were asked for."""
    known = MetricSet()
    settings = parse_settings(options, from_text=from_text, known=known)
    bounds = parse_bounds(given.min, given.max, known)
    changes = [_allowed_drop(name, drop, known) for name, drop in _pairs(given.max_drop, "max_drop", "<")]
    spreads = [_allowed_gap(name, gap, known) for name, gap in _pairs(given.max_gap, "max_gap", "<")]
    spreads += [_allowed_ratio(name, ratio, known) for name, ratio in _pairs(given.min_ratio, "min_ratio", ">")]
    if not (bounds or changes or spreads):
        raise InputError(f"There is nothing to check. Give a condition, as in {option('min', {'recall': 0.9})}.")
    if bool(changes) != (given.baseline is not None):
        raise InputError(
            f"{option('max_drop')} and {option('baseline')} go together, as in {option('baseline', 'old')} "
            f"with {option('max_drop', {'roc_auc': 0.01})}."
        )
    if given.inconclusive not in (None, "pass", "fail"):
        raise InputError(f"inconclusive is {quoted(given.inconclusive)}. Give 'pass' or 'fail'.")
    named = [*(each.metric for each in (*bounds, *changes, *spreads)), *(settings.metrics or ())]
    settings = replace(settings, metrics=tuple({metric.name: metric for metric in named}.values()))
    return settings, Gate(bounds, changes, given.inconclusive or "inconclusive", spreads)


def parse_bounds(lowest: Bounds | None, highest: Bounds | None, known: MetricSet) -> list[Constraint]:
    """The conditions that `min` and `max` give."""
    bounds = [constraint(name, ">=", bound, known) for name, bound in _pairs(lowest, "min", ">")]
    return bounds + [constraint(name, "<=", bound, known) for name, bound in _pairs(highest, "max", "<")]


def refuse_chosen_rows(job: Job) -> None:
    """Refuse to gate a model on the rows that it chose to answer, or without a segment that lost all its rows."""
    if unanswered := job.excluded.unanswered:
        raise InputError(
            f"{unanswered:,} rows were left out that may have a truth but no output, and a gate must not judge a "
            f"model on the rows that it chose. Give each an output; a label named in {option('abstain')} "
            "counts as wrong."
        )
    present = {tuple(key.values()) for key in job.segments}
    if job.segments and (lost := job.excluded.segments - present):
        names = sorted(segment_name(dict(zip(job.segments[0], key, strict=True))) for key in lost)
        raise InputError(
            f"Every row of {listed(names, 4)} has a missing value, so the conditions cannot be checked there. "
            "Fill them in, or take that segment out of the data."
        )


def _allowed_drop(wanted: MetricLike, given: object, known: MetricSet) -> Constraint:
    metric, drop = known.find(wanted), read_number(given)
    if drop is None or not 0 <= drop < metric.high - metric.low:
        raise InputError(f"The drop allowed in {metric.name} is {quoted(given)}. Give a small amount, such as 0.01.")
    return Constraint(metric, ">=", -drop) if metric.higher_is_better else Constraint(metric, "<=", drop)


def _allowed_gap(wanted: MetricLike, given: object, known: MetricSet) -> Constraint:
    metric, gap = known.find(wanted), read_number(given)
    if gap is None or not 0 < gap < metric.high - metric.low:
        raise InputError(f"The gap allowed in {metric.name} is {quoted(given)}. Give a small amount, such as 0.1.")
    return Constraint(metric, "<=", gap)


def _allowed_ratio(wanted: MetricLike, given: object, known: MetricSet) -> Constraint:
    metric, ratio = known.find(wanted), read_number(given)
    if metric.low < 0:
        raise InputError(f"{metric.name} can be negative, so a ratio means nothing. Use {option('max_gap')}.")
    if ratio is None or not 0 < ratio < 1:
        raise InputError(
            f"The ratio asked of {metric.name} is {quoted(given)}. It is the lowest segment's value over the "
            "highest's: give a share below 1, such as 0.8."
        )
    return Constraint(metric, ">=", ratio)


def _pairs(given: Bounds | None, keyword: str, sign: str) -> list[tuple[MetricLike, object]]:
    """Each metric and its bound: from a mapping, or from texts such as 'recall=0.9' or 'recall>=0.9'."""
    if given is None or isinstance(given, Mapping):
        return list((given or {}).items())
    pairs: list[tuple[MetricLike, object]] = []
    for text in given if isinstance(given, list | tuple) else [given]:
        if not (isinstance(text, str) and (pair := re.fullmatch(rf"([^<>]+?)\s*{sign}?=([^<>=]*)", text))):
            raise InputError(
                f"Cannot read {option(keyword)} {quoted(text)}. Write a metric and a bound, as in recall=0.9."
            )
        pairs.append((pair[1], pair[2]))
    return pairs
