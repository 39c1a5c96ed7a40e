"""The protocol of a summary: everything that metrics and inference may ask about one model's rows.

It gives no access to the rows, which may be in memory, on disk or on other machines. Each answer is computed when it
is first asked for.
"""

from collections.abc import Callable, Hashable, Sequence
from enum import Enum, auto
from typing import TYPE_CHECKING, Any, ClassVar, TypeAlias, TypeVar, cast

import numpy as np

from fourfold.errors import InputError
from fourfold.inputs.classes import Grades
from fourfold.inputs.rows import ANSWERED, Rows
from fourfold.summaries.abstentions import Counting
from fourfold.summaries.confusion import Confusion, Counts, binary_confusion
from fourfold.summaries.design import design_of
from fourfold.summaries.grid import ThresholdGrid, threshold_grid
from fourfold.summaries.ranking import Ranking
from fourfold.summaries.row_ranks import LevelFormula
from fourfold.summaries.score_counts import ScoreCounts
from fourfold.summaries.sizes import ClassSizes
from fourfold.summaries.sums import Sums
from fourfold.threads import BLOCK, lazy, parallel_map
from fourfold.types import Array

if TYPE_CHECKING:
    from fourfold.summaries.in_memory import InMemorySummary

RowFormula = Callable[[Rows], Array]
# A value for each row, kept where the rows are: in memory, an array. Only `reduce` and `by_row` look inside.
PerRow: TypeAlias = Any
Result = TypeVar("Result")
MOST_CLASSES_WITH_CURVES = 30


class Capability(Enum):
    """Something that a job may need, and that not every kind of summary supports."""

    ROW_PRICES = auto()
    OTHER_VIEWS = auto()  # `both_classes` and `top_label`
    FLATTENING = auto()  # `flattened`
    GRID_RESAMPLING = auto()
    ROW_RESAMPLING = auto()


class Summary:
    """One model's rows, summarised. `kind` is rows with the same fields, and perhaps none of the values."""

    supports: ClassVar[frozenset[Capability]]
    # How many segments lie along the leading axis of every value. Only a `SegmentBatch` has any.
    stacked = 0
    # Set before ranking if each row's influence will be asked for, so that one sort may serve both.
    wants_influences = False

    def __init__(self, kind: Rows) -> None:
        self.kind, self.classes, self.task, self.design = kind, kind.classes, kind.task, design_of(kind)
        self.threshold: float | None = None
        self._sums: dict[Hashable, Sums] = {}
        self._remembered: dict[Hashable, Any] = {}

    # What each implementation provides.

    @lazy
    def count(self) -> Any:
        """How many rows these stand for."""
        raise NotImplementedError

    @property
    def size(self) -> int:
        """How many rows are held, each counted once."""
        raise NotImplementedError

    @lazy
    def sizes(self) -> ClassSizes:
        """The total weight of each class, and what its variance needs."""
        raise NotImplementedError

    @lazy
    def score_range(self) -> tuple[float, float]:
        """The lowest and the highest score."""
        raise NotImplementedError

    @lazy
    def holds_probabilities(self) -> bool:
        """Whether all scores lie in [0, 1], and, one class a row among many, add up to 1."""
        raise NotImplementedError

    def rankings(self, balanced: bool = False) -> Sequence[Ranking]:
        """One ranking for two classes, else each class against the rest; `balanced` gives the classes equal weight."""
        raise NotImplementedError

    def sums(self, key: Hashable, formula: RowFormula) -> Sums:
        """The sums of a value that each row has, remembered under `key`."""
        raise NotImplementedError

    def reduce(self, function: Callable[..., Result], merge: Callable[..., Any], *aligned: Any) -> Result:
        """Apply `function` to each part of the rows, and merge the results. Rows in memory are one part.

        It gets the part's `InMemorySummary`, then the same part of each aligned summary or `PerRow`.
        """
        raise NotImplementedError

    def by_row(self, function: Callable[..., Array], *aligned: Any) -> PerRow:
        """Like `reduce`, for a function that gives a value for each row or unit."""
        raise NotImplementedError

    def stored(self, values: PerRow) -> PerRow:
        """The same values, kept for several uses. Rows in parts may otherwise compute them again for each."""
        return values

    def at_levels(self, index: int, formula: LevelFormula, *, balanced: bool) -> PerRow:
        """Look up each row's value of a formula over the distinct scores of one ranking."""
        raise NotImplementedError

    def map_levels(self, amounts: RowFormula, function: Callable[..., Result]) -> list[Result]:
        """Apply `function` to each range of a two-class ranking, from the highest scores down.

        It gets the range's `ScoreCounts`, the same with `amounts` as the rows' weights, and the `Totals` of those.
        """
        raise NotImplementedError

    @lazy
    def first_units(self) -> PerRow:
        """How many units come before each part, to be passed to `reduce`. Clusters are in the order of their keys."""
        return 0

    def with_rows(self, change: Callable[["InMemorySummary", int], Rows]) -> "Summary":
        """A summary of the rows that `change` makes of each part, such as a subset. It gets `first_units` too."""
        whole = self.in_memory()
        return whole.like(change(whole, 0))

    def decide(self, threshold: float | None) -> "Summary":
        """This summary with predictions made from its scores: by a threshold, or by the highest."""
        raise NotImplementedError

    def decide_each(self, thresholds: Sequence[float]) -> "Summary":
        """This summary of multilabel rows with predictions made by a threshold for each label."""
        raise NotImplementedError

    def of_label(self, index: int) -> "Summary":
        """One label's scores against the rest, as two classes."""
        raise NotImplementedError

    @lazy
    def both_classes(self) -> "Summary":
        """Two-class predictions with neither class singled out, for averages over both."""
        raise NotImplementedError

    def with_abstentions_as(self, counting: Counting) -> "Summary":
        """These predictions with an answer in place of each abstention."""
        raise NotImplementedError

    @lazy
    def top_label(self) -> "Summary":
        """Of many classes, the highest score as a forecast that its class is the right one."""
        raise NotImplementedError

    @lazy
    def _by_log_odds(self) -> "Summary":
        raise NotImplementedError

    def _multiclass_confusion(self) -> Confusion:
        raise NotImplementedError

    @lazy
    def _binary(self) -> tuple[Counts, Counts]:
        """The four cells of two classes, and their sums of squared weights."""
        raise NotImplementedError

    # What only some support. Jobs that need it are refused beforehand, by `supports`.

    def in_memory(self) -> "InMemorySummary":
        """This summary, as one that gives its rows."""
        raise InputError("This needs all the rows in one memory. Allow more memory, or evaluate fewer rows.")

    @lazy
    def flattened(self) -> "Summary":
        """Each (row, class) pair as a two-class row of its own, for micro averages. Rows become clusters."""
        return self.in_memory().flattened

    @lazy
    def _label_counts(self) -> Counts:
        return self.in_memory()._label_counts

    @lazy
    def _label_squares(self) -> Counts:
        return self.in_memory()._label_squares

    # What follows from those.

    @property
    def unit(self) -> float:
        """What a weight of 1 is in the user's own weights."""
        return 1.0 if self.kind.weights is None else self.kind.weights.unit

    @property
    def priced_by_row(self) -> bool:
        return self.kind.cost_fp is not None or self.kind.cost_fn is not None

    @property
    def block_rows(self) -> int:
        """How many rows have their scores or labels fit the processor's cache."""
        is_dense = self.task == "multilabel" and any(
            isinstance(each, np.ndarray) for each in (self.kind.truth, self.kind.predicted)
        )
        is_wide = is_dense or (self.task != "binary" and self.has_scores)
        return max(BLOCK // len(self.classes.labels), 64) if is_wide else BLOCK // 2

    @property
    def has_labels(self) -> bool:
        return self.kind.predicted is not None

    @property
    def has_scores(self) -> bool:
        return self.kind.scores is not None

    @property
    def unsaturated(self) -> "Summary":
        """The summary to rank. Where logits were given, its scores are log-odds, which never round to 0 or 1."""
        return self if self.kind.log_odds is None else self._by_log_odds

    @property
    def has_confidences(self) -> bool:
        """Whether, of many classes, only the predicted one's probability is known. It gives `top_label`."""
        return "confidence" in self.kind.side

    @property
    def has_abstentions(self) -> bool:
        """Whether the model may have left rows unanswered. Its predictions then hold a wrong class there."""
        return ANSWERED in self.kind.side

    @property
    def is_graded(self) -> bool:
        """Whether the rows say only if each answer was right, so that the classes are stand-ins."""
        return isinstance(self.classes, Grades)

    @lazy
    def confusion(self) -> Confusion:
        """The confusion table; multilabel rows have none. With two classes, index 1 is the positive one."""
        return binary_confusion(*self._binary) if self.task == "binary" else self._multiclass_confusion()

    @property
    def counts(self) -> Counts:
        """The four cells: scalars for two classes, otherwise an entry for each class or label."""
        if self.task == "binary":
            return self._binary[0]
        return self.confusion.counts if self.task == "multiclass" else self._label_counts

    @lazy
    def squares(self) -> Counts:
        """The sum of the squared weights in each of those cells."""
        if not self.design.weighted:
            return self.counts
        if self.task == "binary":
            return self._binary[1]
        return self.confusion.of_squares().counts if self.task == "multiclass" else self._label_squares

    @property
    def support(self) -> Array:
        """The total weight of each class or label; with two classes, of the positive one alone."""
        return self.sizes.mass

    @lazy
    def grids(self) -> list[ThresholdGrid]:
        """The threshold grid of each ranking."""
        keep = [] if self.threshold is None else [self.threshold]
        return parallel_map(lambda ranking: threshold_grid(ranking, keep), self.rankings(), self.size)

    @lazy
    def grid_counts(self) -> list[ScoreCounts]:
        """The counts at the thresholds of each grid."""
        return [each.levels() for each in self.grids]

    def grid_is_complete(self, index: int) -> bool:
        """Whether one ranking's grid has every distinct score."""
        return self.grids[index].whole

    def remember(self, key: Hashable, compute: Callable[[], Result]) -> Result:
        """Compute something from these rows once, for an upper layer."""
        if key not in self._remembered:
            self._remembered[key] = compute()
        return cast(Result, self._remembered[key])

    def entries(self, index: int) -> int | slice:
        """Where one ranking's values lie in a vector with an entry for each class, or for each stacked segment."""
        return slice(None) if self.stacked else index

    def _ranked(self) -> range:
        return range(1 if self.task == "binary" else len(self.classes.labels))
