"""Features: columns cut into bins so that they can be searched, or the reason why one is not."""

import re
from dataclasses import dataclass
from math import inf
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from fourfold.inputs.encoding import code_type, encode, look_up
from fourfold.inputs.quantiles import bin_codes, quantile_edges, sorted_present
from fourfold.inputs.table import Categorical, Matrix, Values
from fourfold.inputs.values import as_ordered
from fourfold.subgroups.halves import units_of
from fourfold.summaries.aggregate import add_up
from fourfold.summaries.in_memory import InMemorySummary
from fourfold.types import Array, Label

# Why a column is left out: it holds lists, one value or ids, or it gives away the truth or the model's answer.
Unfit: TypeAlias = Literal["lists", "constant", "id", "truth", "answer"]

#: A segment has at least this many of the rows searched, and about as many of the others.
FEWEST_ROWS = 15
_QUANTILES, _MOST_VALUES, _MOST_CATEGORIES = 64, 128, 254
# An edge may move by this share of a bin to become a round number.
_SLACK = 0.25
_ID_NAME = re.compile(r"(^|[\W_])(?i:id|uuid|key)$|[a-z]I[Dd]$")
# A column gives the classes away if it removes this share of the doubt about them: if it names 95% of rows rightly.
_GIVES_TRUTH, _GIVES_ANSWER = 0.8, 0.95


class Range(NamedTuple):
    """The values from `low` to `high`, both included. An open end is infinite. Dates are ISO text.

    >>> import fourfold as ff
    >>> 75 in ff.Range(71, float("inf"))
    True
    """

    low: float | str
    high: float | str

    def __contains__(self, value: object) -> bool:
        low, high = self
        return bool((low == -inf or low <= value) and (high == inf or value <= high))  # type: ignore[operator]


# What a column must hold: a value, a range of them, or None for a missing value.
Requirement: TypeAlias = Label | Range | None


@dataclass(frozen=True)
class Feature:
    """A column as bins, of which `codes` has each row's. The last bin holds the missing values."""

    name: str
    codes: Array

    @property
    def bins(self) -> int:
        raise NotImplementedError

    def runs(self, *, two_sided: bool) -> tuple[Array, Array]:
        """The first and last bin of each run that a condition may name."""
        raise NotImplementedError

    def is_two_sided(self, first: Array, last: Array) -> Array:
        """Which of these runs take two cuts to name."""
        return np.zeros(len(first), bool)

    def requirement(self, first: int, last: int) -> Requirement:
        """A run of bins in the column's own values."""
        raise NotImplementedError


@dataclass(frozen=True)
class Categories(Feature):
    """A bin for each of the commonest `labels`, then one for all others, which no condition names."""

    labels: list[Label]

    @property
    def bins(self) -> int:
        return len(self.labels) + 2

    def runs(self, *, two_sided: bool) -> tuple[Array, Array]:
        named = np.delete(np.arange(self.bins), -2)
        return named, named

    def requirement(self, first: int, last: int) -> Requirement:
        return self.labels[first] if first < len(self.labels) else None


@dataclass(frozen=True)
class OrderedFeature(Feature):
    """Numbers or dates, cut at `edges`. `discrete` says that each value has a bin of its own."""

    values: Array
    edges: Array
    discrete: bool

    @property
    def bins(self) -> int:
        return len(self.edges) + 2

    def runs(self, *, two_sided: bool) -> tuple[Array, Array]:
        return ordered_runs(self.bins, two_sided=two_sided)

    def is_two_sided(self, first: Array, last: Array) -> Array:
        return np.asarray((first > 0) & (last < len(self.edges)) & ((first < last) | (not self.discrete)))

    def requirement(self, first: int, last: int) -> Requirement:
        if first > len(self.edges):
            return None
        inside = self.values[(self.codes >= first) & (self.codes <= last)]
        lowest, highest = inside.min(), inside.max()
        if lowest == highest:
            return _shown(lowest)
        if last == len(self.edges):
            return Range(_shown(self.edges[first - 1]) if first else -inf, inf)
        # The next bin starts at its edge, so that can end this one only if no row has it.
        edge = self.edges[last]
        high = edge if edge.dtype.kind == "f" and not (self.values == edge).any() else highest
        return Range(_shown(self.edges[first - 1]) if first else -inf, _shown(high))


def ordered_runs(bins: int, *, two_sided: bool) -> tuple[Array, Array]:
    """Runs of ordered bins: single ones, those that reach an end, and perhaps all. The missing values stand alone."""
    first, last = np.triu_indices(bins - 1)
    kept = slice(None) if two_sided else (first == 0) | (last == bins - 2) | (first == last)
    return np.append(first[kept], bins - 1), np.append(last[kept], bins - 1)


def _shown(value: np.generic) -> float | str:
    """A number as the shortest decimal that names it, or a date as ISO text."""
    if isinstance(value, np.datetime64):
        return str(np.datetime_as_string(value, "auto"))
    if isinstance(value, np.timedelta64):
        return str(value.astype("m8[us]").item())
    return int(str(value)) if isinstance(value, np.integer) else _whole_if_so(float(str(value)))


def _whole_if_so(number: float) -> float:
    return int(number) if number.is_integer() and abs(number) < 1e15 else number


def make_feature(name: str, values: Values, sample: Array) -> Feature | Unfit:
    """Cut a column into bins, going by the rows at the positions `sample`."""
    if isinstance(values, Matrix):
        return "lists"
    try:
        values = as_ordered(values)
    except TypeError:
        return "lists"
    if isinstance(values, Categorical):
        return _categories(name, values, sample)
    present = sorted_present(values[sample])
    distinct = present[np.append(True, present[1:] != present[:-1])[: len(present)]]
    if len(distinct) + (len(present) < len(sample)) < 2:
        return "constant"
    if values.dtype.kind in "iuf" and (distinct == np.floor(distinct)).all():
        if _ID_NAME.search(name):
            return _categories(name, encode(values), sample)
        # Whole numbers of which none repeats, where chance alone would have repeated many.
        if len(distinct) == len(present) > 20 * (float(distinct[-1]) - float(distinct[0])) / len(present):
            return "id"
    discrete = len(distinct) <= min(_MOST_VALUES, len(present) / 2)
    edges = distinct[1:] if discrete else quantile_edges(present, _QUANTILES, slack=_SLACK)
    return OrderedFeature(name, bin_codes(values, edges), values, edges, discrete)


def _categories(name: str, coded: Categorical, sample: Array) -> Categories | Unfit:
    counts = add_up(coded.codes[sample], len(coded.values))
    if np.count_nonzero(counts) < 2:
        return "constant"
    missing = coded.values.index(None) if None in coded.values else None
    common = [code for code in np.argsort(-counts, kind="stable")[:_MOST_CATEGORIES].tolist() if code != missing]
    if 2 * np.count_nonzero(counts) > counts[counts > 0].sum() - (0 if missing is None else counts[missing]) > 2:
        return "id"
    common = [code for code in common if counts[code] >= FEWEST_ROWS]
    if not common and np.count_nonzero(counts) > FEWEST_ROWS:
        return "id"
    bins = np.full(len(counts), len(common), code_type(len(common) + 2))
    bins[common] = np.arange(len(common))
    if missing is not None:
        bins[missing] = len(common) + 1
    return Categories(name, look_up(bins, coded.codes), [coded.values[code] for code in common])


class Screen(NamedTuple):
    """What no feature should give away, for the rows at the positions `sample`: each as a code for each row."""

    sample: Array
    truth: Array
    answer: Array
    wrong: Array | None
    units: Array | None

    def unfit(self, feature: Feature) -> Unfit | None:
        """Why the feature must be left out, if it must."""
        codes = feature.codes[self.sample].astype(np.intp)
        if _association(codes, feature.bins, self.truth) >= _GIVES_TRUTH:
            return "truth"
        if _association(codes, feature.bins, self.answer) >= _GIVES_ANSWER:
            return "answer"
        # A flag that says whether the model was right.
        if self.wrong is not None and feature.bins <= 4 and _association(codes, feature.bins, self.wrong) > 1 - 1e-9:
            return "truth"
        if self.units is not None and isinstance(feature, Categories) and len(feature.labels) > 1:
            # No value that was searched could then be among the clusters held out.
            example = np.zeros(feature.bins, self.units.dtype)
            example[codes] = self.units
            if (example[codes] == self.units)[codes < len(feature.labels)].all():
                return "id"
        return None


def screen_of(model: InMemorySummary, classes: Array, sample: Array) -> Screen:
    """What to screen features for, given a model and each row's true class."""
    answer: Array = np.zeros(len(sample), np.uint8)
    wrong, own, units = None, model.rows.take(sample), units_of(model)
    if own.task != "multilabel" and own.predicted is not None:
        answer, wrong = own.predicted, own.predicted != own.truth
    elif own.task == "binary":
        answer = own.known_scores > np.median(own.known_scores)
    return Screen(sample, classes[sample], answer, wrong, None if units is None else units[sample])


def _association(codes: Array, bins: int, classes: Array) -> float:
    """Goodman and Kruskal's tau: 1 if the bin tells the class, and about 0 if it tells nothing.

    Classes count equally, so that a rare one can be given away. Each row is judged by the others in its bin.
    """
    width = int(classes.max()) + 1
    if width > 2 * bins:
        return 0.0
    table = np.bincount(codes * width + classes, minlength=bins * width).reshape(bins, width)
    table = table[:, table.sum(0) > 1]
    sizes, even = table.sum(0), 1 / max(table.shape[1], 1)
    own, others = (table - 1) / (sizes - 1), (table / sizes).sum(1, keepdims=True) - table / sizes
    right = np.where(own + others > 1e-12, own / (own + others), even)
    return float(((right * table / sizes).sum() * even - even) / (1 - even)) if even < 1 else 0.0
